package sh.tenon.lab.sim.kubernetes;

import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodDisruptionBudget;
import sh.tenon.core.cluster.ReplicaSet;
import sh.tenon.core.cluster.ResourceQuota;
import sh.tenon.core.cluster.StatefulSet;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.device.DeviceObjects;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.core.port.AdmissionWebhook;
import sh.tenon.core.port.ClassStatus;
import sh.tenon.core.port.Cluster;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.Crd;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.port.NodeClaimObject;
import sh.tenon.core.port.NodeClaimStatus;
import sh.tenon.core.port.ObjectStatus;
import sh.tenon.core.port.PoolStatus;
import sh.tenon.core.port.PortFailure;

/** The cluster port on a simulated Kubernetes. */
public final class SimCluster implements Cluster {
    private static final Duration EVENT_SILENCE = Duration.ofMinutes(5);

    private final SimKubernetes kube;
    private final Consumer<Eviction> evictions;
    private final Map<ClusterEvent, Instant> recorded = new HashMap<>();
    private final Map<String, Instant> restarted = new HashMap<>();
    private boolean writing;

    SimCluster(SimKubernetes kube, Consumer<Eviction> evictions) {
        this.kube = kube;
        this.evictions = evictions;
    }

    /** Whether the change being stored is Tenon's own, for which its webhook is not called. */
    boolean writing() {
        return writing;
    }

    @Override
    public KarpenterResources definitions() {
        if (reach().poolCrd == null) {
            throw new PortFailure(
                    PortFailure.Kind.REFUSED, "Listing NodePools: the server could not find the requested resource");
        }
        return new KarpenterResources(
                        List.copyOf(kube.pools.values()),
                        List.copyOf(kube.classes.values()),
                        List.copyOf(kube.rejected),
                        List.of())
                .withBuffers(List.copyOf(kube.buffers.values()))
                .withRequests(List.copyOf(kube.requests.values()))
                .pricedBy(List.copyOf(kube.overlays.values()));
    }

    @Override
    public List<Node> nodes() {
        return reach().api.nodes();
    }

    @Override
    public Optional<Node> node(String name) {
        return reach().api.node(name);
    }

    @Override
    public List<Pod> pods() {
        return reach().api.pods();
    }

    @Override
    public List<Pod> podsOn(String nodeName) {
        return reach().api.podsOn(nodeName);
    }

    @Override
    public Optional<List<Pod>> podsWithin(Duration timeout) {
        return Optional.of(pods());
    }

    @Override
    public List<Pod> podsOnEach(Collection<String> nodeNames) {
        return nodeNames.stream().flatMap(name -> podsOn(name).stream()).toList();
    }

    @Override
    public List<Pod> unboundPods() {
        return pods().stream().filter(pod -> pod.nodeName() == null).toList();
    }

    @Override
    public List<DaemonSet> daemonSets() {
        return reach().controllers
                .all(DaemonSetController.class)
                .map(DaemonSetController::daemonSet)
                .toList();
    }

    @Override
    public List<ReplicaSet> replicaSets() {
        return reach().controllers
                .all(DeploymentController.class)
                .flatMap(deployment -> deployment.replicaSets().stream())
                .toList();
    }

    @Override
    public Optional<List<StatefulSet>> statefulSets() {
        return Optional.of(reach().controllers
                .all(OrdinalController.class)
                .filter(set -> set.workload.kind() == Workload.Kind.STATEFUL_SET)
                .map(set -> new StatefulSet(
                        set.workload.name(),
                        set.workload.spec(),
                        set.workload.replicas(),
                        set.revision,
                        0,
                        IntStream.range(0, set.workload.claimTemplates().size())
                                .mapToObj(index -> "data"
                                        + (set.workload.spec().volumeClaims().size() + index))
                                .toList()))
                .toList());
    }

    @Override
    public Optional<List<AdmissionWebhook>> admissionWebhooks() {
        return Optional.of(List.copyOf(reach().admission.webhooks));
    }

    @Override
    public Optional<List<ResourceQuota>> quotas() {
        return Optional.of(reach().admission.quotaStatuses());
    }

    @Override
    public Optional<Crd> poolCrd() {
        return Optional.ofNullable(reach().poolCrd);
    }

    @Override
    public List<PodDisruptionBudget> podBudgets() {
        return reach().budgets.all();
    }

    @Override
    public Storage storage() {
        return reach().volumes.storage();
    }

    @Override
    public DeviceObjects deviceObjects(boolean withClaims) {
        return DeviceObjects.unavailable("the simulator has no dynamic resource allocation");
    }

    @Override
    public Map<String, Map<String, String>> namespaceLabels() {
        var labels = new TreeMap<String, Map<String, String>>();
        Stream.concat(
                        Stream.of("default"),
                        reach().workloads().stream()
                                .map(workload -> workload.spec().namespace()))
                .forEach(name -> labels.put(name, Map.of("kubernetes.io/metadata.name", name)));
        return labels;
    }

    @Override
    public Duration loadBalancerDrain() {
        return reach().loadBalancerDrain;
    }

    @Override
    public Optional<String> clusterDns() {
        reach();
        return Optional.of("172.20.0.10");
    }

    @Override
    public Map<String, Set<String>> attachedVolumes() {
        return reach().volumes.attached();
    }

    @Override
    public Optional<Node> update(Node before, Node after) {
        return reach().api
                .current(before)
                .filter(now -> now.resourceVersion().equals(before.resourceVersion()))
                .map(now -> {
                    if (kube.refusingNodeWrites) throw refused("failed calling webhook \"nodes.example.com\"");
                    if (now.deletedAt() != null && !now.finalizers().containsAll(after.finalizers())) {
                        throw refused("no finalizer can be added to an object that is being deleted");
                    }
                    writing = true;
                    Node stored = kube.api.put(now.with()
                            .labels(after.labels())
                            .annotations(after.annotations())
                            .taints(after.taints())
                            .finalizers(after.finalizers())
                            .cordoned(after.cordoned())
                            .build());
                    writing = false;
                    return stored;
                });
    }

    @Override
    public void markFull(Node node) {
        reach();
        writing = true;
        kube.api.node(node.name()).ifPresent(kube.kubelets::markFull);
        writing = false;
    }

    @Override
    public void delete(Node node) {
        reach();
        writing = true;
        kube.api.delete(node);
        writing = false;
    }

    @Override
    public Optional<String> restart(String namespace, String deployment, Instant at) {
        String key = namespace + "/" + deployment;
        if (reach().workloads().stream().noneMatch(workload -> workload.key().equals(key))) {
            return Optional.of("there is no such Deployment");
        }
        if (kube.workload(key).replicas() != 1) return Optional.of("it does not have exactly one replica");
        if (!at.equals(restarted.put(key, at))) kube.rollOut(key);
        return Optional.empty();
    }

    @Override
    public void nominate(List<Pod> pods, String nodeName) {
        reach();
        for (Pod pod : pods) {
            kube.api
                    .current(pod)
                    .filter(now ->
                            now.nodeName() == null && Objects.equals(now.nominatedNodeName(), pod.nominatedNodeName()))
                    .ifPresent(now -> kube.api.put(now.withNominatedNodeName(nodeName)));
        }
    }

    @Override
    public void setDeletionCosts(Map<Pod, Integer> costs) {
        reach();
        costs.forEach((pod, cost) -> kube.api.edit(pod, now -> {
            if (!Objects.equals(
                    now.annotations().get(Keys.POD_DELETION_COST),
                    pod.annotations().get(Keys.POD_DELETION_COST))) return now;
            var annotations = new TreeMap<>(now.annotations());
            for (String key : List.of(Keys.POD_DELETION_COST, Keys.OWN_DELETION_COST)) {
                if (cost == 0) annotations.remove(key);
                else annotations.put(key, cost.toString());
            }
            return now.withAnnotations(annotations);
        }));
    }

    @Override
    public Map<String, String> evict(List<Pod> pods) {
        reach();
        var refusals = new TreeMap<String, String>();
        for (Pod pod : pods) {
            kube.api
                    .current(pod)
                    .ifPresent(now -> kube.budgets
                            .refusal(now)
                            .ifPresentOrElse(
                                    reason -> refusals.put(now.key(), reason),
                                    () -> remove(now, now.gracePeriod(), false)));
        }
        return refusals;
    }

    @Override
    public void delete(List<Pod> pods, Duration gracePeriod) {
        reach();
        pods.forEach(pod -> kube.api.current(pod).ifPresent(now -> remove(now, gracePeriod, true)));
    }

    @Override
    public void report(List<PoolStatus> pools, List<ClassStatus> classes) {
        reach();
        for (PoolStatus pool : pools) {
            kube.poolStatuses.merge(
                    pool.name(),
                    pool,
                    (held, next) -> new PoolStatus(
                            next.name(),
                            next.generation(),
                            next.classGeneration(),
                            next.resources(),
                            keepTimes(held.conditions(), next.conditions())));
        }
        for (ClassStatus status : classes) {
            kube.classStatuses.merge(
                    status.name(),
                    status,
                    (held, next) -> new ClassStatus(
                            next.name(),
                            next.generation(),
                            next.resolved(),
                            keepTimes(held.conditions(), next.conditions())));
        }
    }

    @Override
    public void reportOthers(List<ObjectStatus> statuses) {
        reach();
        statuses.forEach(status -> kube.statuses.put(status.name(), status));
        for (ObjectStatus status : statuses) {
            if (status.kind().equals(ProvisioningRequest.KIND))
                kube.requests.computeIfPresent(
                        status.name(),
                        (name, request) -> request.withConditions(status.conditions().stream()
                                .map(condition -> request.holds(condition.type())
                                        .filter(held -> condition.isTrue())
                                        .orElse(condition))
                                .toList()));
        }
    }

    /** The simulator's pools and classes have no annotations. */
    @Override
    public void annotateHashes(List<NodePool> pools, Map<String, String> classHashes) {
        reach();
    }

    @Override
    public Optional<List<NodeClaimObject>> nodeClaims() {
        return reach().nodeClaims.list();
    }

    @Override
    public Optional<Crd> nodeClaimCrd() {
        return reach().nodeClaims.crd();
    }

    @Override
    public boolean writeNodeClaims(List<NodeClaimStatus> wanted, List<String> gone, BooleanSupplier outOfTime) {
        reach().nodeClaims.write(wanted, gone);
        return true;
    }

    @Override
    public void record(List<ClusterEvent> events) {
        if (!kube.reachable || events.isEmpty()) return;
        Instant now = kube.clock.instant();
        recorded.values().removeIf(at -> at.plus(EVENT_SILENCE).isBefore(now));
        for (ClusterEvent event : events) {
            if (recorded.putIfAbsent(event, now) == null) kube.events.add(event);
        }
    }

    private void remove(Pod pod, Duration gracePeriod, boolean forced) {
        if (pod.deletedAt() == null) evictions.accept(new Eviction(kube.clock.instant(), pod, forced));
        kube.api.delete(pod, gracePeriod);
    }

    private static List<Condition> keepTimes(List<Condition> held, List<Condition> next) {
        return next.stream()
                .map(condition -> held.stream()
                        .filter(old -> old.type().equals(condition.type())
                                && old.status().equals(condition.status()))
                        .map(old -> new Condition(
                                old.type(), old.status(), condition.reason(), condition.message(), old.since()))
                        .findFirst()
                        .orElse(condition))
                .toList();
    }

    private static PortFailure refused(String why) {
        return new PortFailure(PortFailure.Kind.REFUSED, "Patching a node: " + why);
    }

    private SimKubernetes reach() {
        if (!kube.reachable) throw new PortFailure(PortFailure.Kind.UNREACHABLE, "The API server did not answer");
        return kube;
    }
}
