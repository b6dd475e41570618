package sh.tenon.core.pass;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodDisruptionBudget;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.ReplicaSet;
import sh.tenon.core.cluster.ResourceQuota;
import sh.tenon.core.cluster.StatefulSet;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.core.port.Crd;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.resource.Resources;

/**
 * The Kubernetes objects that a pass has read.
 *
 * @param nodes by name
 * @param podsByNode bound pods, by node name
 * @param assumedByNode pods that hold room on a node, unbound, while a volume is made for them there
 * @param replicaSets read only while pods are waiting, moving or resized, and never for a partial view
 * @param statefulSets read only if one has a pod or has lost one
 * @param quotas read with the ReplicaSets; null if they are not known
 * @param poolCrd read only if a pool is new or missing; null if it is not known
 * @param storage read only if a pod has a volume claim
 * @param devices read only if a pod has a resource claim, or a node is new
 * @param namespaceLabels read only if a pod selects namespaces by label
 * @param loadBalancerDrain how long load balancers may still send traffic through a node that has left them; read only while a node is going
 * @param partial whether the pods are only the unbound ones and those of {@code nodesRead}. Any other node may be full,
 *     whatever {@link #podsOn} says.
 */
@Buildable
public record ClusterView(
        KarpenterResources definitions,
        Map<String, Node> nodes,
        List<Pod> pods,
        Map<String, List<Pod>> podsByNode,
        Map<String, List<Pod>> assumedByNode,
        List<DaemonSet> daemonSets,
        List<ReplicaSet> replicaSets,
        List<StatefulSet> statefulSets,
        @Nullable List<ResourceQuota> quotas,
        @Nullable Crd poolCrd,
        List<PodDisruptionBudget> podBudgets,
        Storage storage,
        ClusterDevices devices,
        Map<String, Map<String, String>> namespaceLabels,
        @Nullable String clusterDns,
        @Nullable Duration loadBalancerDrain,
        boolean partial,
        Set<String> nodesRead)
        implements ClusterViewBuilder.With {

    /** With nothing else in the cluster. */
    public static ClusterView of(KarpenterResources definitions, List<Node> nodes, List<Pod> pods) {
        return indexing(ClusterViewBuilder.builder().definitions(definitions).storage(Storage.NONE), nodes, pods)
                .build();
    }

    static ClusterViewBuilder indexing(ClusterViewBuilder view, List<Node> nodes, List<Pod> pods) {
        var byName = new TreeMap<String, Node>();
        nodes.forEach(node -> byName.put(node.name(), node));
        var byNode = new HashMap<String, List<Pod>>();
        for (Pod pod : pods) {
            if (pod.nodeName() != null)
                byNode.computeIfAbsent(pod.nodeName(), name -> new ArrayList<>())
                        .add(pod);
        }
        var assumed = new HashMap<String, List<Pod>>();
        for (Pod pod : pods) {
            if (pod.nodeName() == null && pod.movable())
                awaitedVolume(pod, view.storage(), byName)
                        .ifPresent(volume -> assumed.computeIfAbsent(volume.node(), name -> new ArrayList<>())
                                .add(pod));
        }
        if (view.devices() == null) view.devices(ClusterDevices.NONE);
        return view.nodes(byName).pods(pods).podsByNode(byNode).assumedByNode(assumed);
    }

    /** The specs of the pods that controllers will make, and of those that buffers and provisioning requests ask room for. */
    List<PodSchedulingSpec> podTemplates() {
        return Stream.of(
                        daemonSets.stream().map(DaemonSet::spec),
                        replicaSets.stream().map(ReplicaSet::template),
                        statefulSets.stream().map(StatefulSet::template),
                        definitions.buffers().stream().flatMap(buffer -> Stream.ofNullable(buffer.pod())),
                        definitions.requests().stream()
                                .flatMap(request -> request.podSets().stream())
                                .map(ProvisioningRequest.PodSet::pod))
                .flatMap(specs -> specs)
                .toList();
    }

    /** With each pod and each of the {@link #podTemplates} changed. */
    ClusterView withSpecs(UnaryOperator<Pod> ofPod, UnaryOperator<PodSchedulingSpec> ofTemplate) {
        ClusterViewBuilder changed = with().daemonSets(daemonSets.stream()
                        .map(set -> set.withSpec(ofTemplate.apply(set.spec())))
                        .toList())
                .replicaSets(replicaSets.stream()
                        .map(set -> new ReplicaSet(
                                set.name(), ofTemplate.apply(set.template()), set.replicas(), set.failing()))
                        .toList())
                .statefulSets(statefulSets.stream()
                        .map(set -> new StatefulSet(
                                set.name(),
                                ofTemplate.apply(set.template()),
                                set.replicas(),
                                set.revision(),
                                set.firstOrdinal(),
                                set.claimTemplates()))
                        .toList())
                .definitions(definitions
                        .withBuffers(definitions.buffers().stream()
                                .map(buffer ->
                                        buffer.pod() == null ? buffer : buffer.withPod(ofTemplate.apply(buffer.pod())))
                                .toList())
                        .withRequests(definitions.requests().stream()
                                .map(request -> request.withPodSets(request.podSets().stream()
                                        .map(set -> new ProvisioningRequest.PodSet(
                                                ofTemplate.apply(set.pod()), set.count()))
                                        .toList()))
                                .toList()));
        return indexing(
                        changed,
                        List.copyOf(nodes.values()),
                        pods.stream().map(ofPod).toList())
                .build();
    }

    /** The node's allocatable resources, with the devices that it has published. */
    public Resources allocatable(Node node) {
        return devices.addedTo(node.allocatable(), node.name(), podsOn(node.name()), null);
    }

    /** A volume that is being made for the node that the scheduler has picked. */
    public record AwaitedVolume(String claim, String node) {}

    public Optional<AwaitedVolume> awaitedVolume(Pod pod) {
        return awaitedVolume(pod, storage, nodes);
    }

    private static Optional<AwaitedVolume> awaitedVolume(Pod pod, Storage storage, Map<String, Node> nodes) {
        return pod.spec().volumeClaims().stream()
                .flatMap(name -> storage
                        .claim(pod.namespace(), name)
                        .map(Storage.VolumeClaim::selectedNode)
                        .filter(node -> nodes.containsKey(node)
                                && pod.spec().toleratesAll(nodes.get(node).taints()))
                        .map(node -> new AwaitedVolume(name, node))
                        .stream())
                .findFirst();
    }

    /** The pods that kube-scheduler counts on the node: those that are bound, and those that it has assumed there. */
    public List<Pod> occupying(String nodeName) {
        List<Pod> assumed = assumedByNode.get(nodeName);
        return assumed == null
                ? podsOn(nodeName)
                : Stream.concat(podsOn(nodeName).stream(), assumed.stream()).toList();
    }

    /** Whether the node's pods were read. */
    public boolean knows(String nodeName) {
        return !partial || nodesRead.contains(nodeName);
    }

    public List<Pod> podsOn(String nodeName) {
        return podsByNode.getOrDefault(nodeName, List.of());
    }
}
