package sh.tenon.cli.plan;

import static java.util.Objects.requireNonNullElse;

import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodAffinityTerm;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Quotas;
import sh.tenon.core.cluster.ReplicaSet;
import sh.tenon.core.cluster.ResourceQuota;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pass.ClusterDevices;
import sh.tenon.core.pass.ClusterView;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodeOverlay;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.Connection;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.infra.manifest.files.LeftOut;
import sh.tenon.infra.manifest.files.Manifests;
import sh.tenon.infra.manifest.files.Workload;

/**
 * A live cluster as it would be once some files had been applied and their rollouts had replaced the old pods.
 *
 * @param leftOut what of the files has no pods in it
 */
public record WhatIfCluster(Snapshot snapshot, List<LeftOut> leftOut) {
    private static final Comparator<Pod> KEPT_FIRST = Comparator.comparing((Pod pod) -> pod.nodeName() == null)
            .thenComparingInt(pod -> pod.name().length())
            .thenComparing(Pod::name);

    /** Changes nothing, in the cluster or the account. */
    public static WhatIfCluster of(Snapshot live, Manifests files, Connection connection) {
        ClusterView view = ClusterDevices.asWritten(live.cluster());
        var classes = new TreeMap<>(live.classes());
        List<DaemonSet> daemonSets = replaced(
                view.daemonSets(), files.daemonSets(), set -> set.spec().namespace() + "/" + set.name());
        KarpenterResources given = files.definitions().onNetworkOf(daemonSets);
        for (NodeClass nodeClass : given.classes()) {
            classes.put(
                    nodeClass.name(), connection.cloud().resolve(nodeClass, view.clusterDns(), /* mayCreate= */ false));
        }
        // A pass reads these only if the cluster's own pods need them.
        Storage storage = files.storage().claims().isEmpty()
                ? view.storage()
                : connection.cluster().storage();
        var claims = new HashMap<>(files.storage().claims());
        claims.putAll(storage.claims());
        var namespaces = new HashMap<>(connection.cluster().namespaceLabels());
        namespaces.putAll(files.namespaceLabels());

        Set<String> applied = files.workloads().stream().map(Workload::key).collect(Collectors.toSet());
        Applied pods = pods(view, files, connection.cluster().quotas().orElse(List.of()), live.now());
        ClusterView merged = ClusterView.of(
                        definitions(view.definitions(), given),
                        List.copyOf(view.nodes().values()),
                        pods.pods())
                .with()
                .daemonSets(daemonSets)
                .replicaSets(view.replicaSets().stream()
                        .filter(set -> !applied.contains(workloadOf(set)))
                        .toList())
                .statefulSets(view.statefulSets())
                .quotas(view.quotas())
                .poolCrd(view.poolCrd())
                .podBudgets(view.podBudgets())
                .storage(new Storage(claims, storage.attachLimits()))
                .devices(new ClusterDevices(connection
                        .cluster()
                        .deviceObjects(/* withClaims= */ true)
                        .applying(files.devices())))
                .namespaceLabels(namespaces)
                .clusterDns(view.clusterDns())
                .build();
        return new WhatIfCluster(
                live.with(ClusterDevices.counted(merged, classes, live.state()), classes), pods.leftOut());
    }

    private static KarpenterResources definitions(KarpenterResources live, KarpenterResources files) {
        List<KarpenterResources.Rejected> stillRejected = live.rejected().stream()
                .filter(rejected -> rejected.kind().equals(KarpenterResources.POOL)
                        ? files.pool(rejected.name()).isEmpty()
                        : files.classes().stream()
                                .noneMatch(nodeClass -> nodeClass.name().equals(rejected.name())))
                .toList();
        return new KarpenterResources(
                        replaced(live.pools(), files.pools(), NodePool::name),
                        replaced(live.classes(), files.classes(), NodeClass::name),
                        stillRejected,
                        live.foreignPools())
                .withBuffers(
                        replaced(live.buffers(), files.buffers(), buffer -> buffer.namespace() + "/" + buffer.name()))
                .pricedBy(replaced(live.overlays(), files.overlays(), NodeOverlay::name));
    }

    private record Applied(List<Pod> pods, List<LeftOut> leftOut) {}

    /** A running pod stays where it is if its workload still wants one like it. */
    private static Applied pods(ClusterView view, Manifests given, List<ResourceQuota> liveQuotas, Instant now) {
        Map<String, List<Pod>> live = view.pods().stream()
                .filter(pod -> given.daemonSets().stream()
                        .noneMatch(set -> set.owns(pod)
                                && !set.spec().requests().equals(pod.spec().requests())))
                .collect(Collectors.groupingBy(
                        pod -> pod.movable() ? pod.workload() : "", TreeMap::new, Collectors.toList()));
        // Applying a file that gives no count leaves the count as an autoscaler has set it.
        Manifests files = given.withEach(workload -> workload.replicasStated()
                ? workload
                : workload.withReplicas(Math.max(
                        workload.replicas(),
                        live.getOrDefault(workload.key(), List.of()).size())));
        var kept = new LinkedHashMap<Workload, List<Pod>>();
        for (Workload workload : files.workloads()) {
            List<Pod> old = requireNonNullElse(live.remove(workload.key()), List.of());
            kept.put(
                    workload,
                    old.stream()
                            .filter(pod -> alike(pod.spec(), workload.template().spec()))
                            .sorted(KEPT_FIRST)
                            .limit(workload.replicas())
                            .toList());
        }
        var pods = new LinkedHashMap<String, Pod>();
        Stream.concat(live.values().stream(), kept.values().stream())
                .flatMap(List::stream)
                .forEach(pod -> pods.put(pod.key(), pod));
        // The pods that go give their share of a quota back, so what is used is counted afresh.
        var room = new Quotas(
                replaced(liveQuotas, files.quotas(), quota -> quota.namespace() + "/" + quota.name()).stream()
                        .map(quota -> new ResourceQuota(
                                quota.namespace(), quota.name(), quota.hard(), Map.of(), quota.scopes()))
                        .toList());
        pods.values().forEach(pod -> room.count(pod.spec()));
        Manifests admitted = files.withinQuotas(
                room, workload -> kept.getOrDefault(workload, List.of()).size());
        Iterator<Workload> counts = admitted.workloads().iterator();
        kept.forEach((workload, staying) -> {
            int wanted = counts.next().replicas() - staying.size();
            for (int index = 0; wanted > 0; index++) {
                Pod pod = workload.pod(index)
                        .with()
                        .unschedulable(true)
                        .createdAt(now)
                        .build();
                // Further replicas belong to the running revision, whose label their rules may test.
                if (!staying.isEmpty())
                    pod = pod.withSpec(
                            staying.get(0).spec().withVolumeClaims(pod.spec().volumeClaims()));
                if (pods.putIfAbsent(pod.key(), pod) == null) wanted--;
            }
        });
        return new Applied(List.copyOf(pods.values()), admitted.leftOut());
    }

    /** Apart from what controllers and the API server add: labels of the revision, and default tolerations. */
    private static boolean alike(PodSchedulingSpec running, PodSchedulingSpec wanted) {
        return running.requests().equals(wanted.requests())
                && running.nodeSelector().equals(wanted.nodeSelector())
                && running.nodeAffinity().equals(wanted.nodeAffinity())
                && running.resourceClaims().equals(wanted.resourceClaims())
                && running.hostPorts().equals(wanted.hostPorts())
                && running.tolerations().containsAll(wanted.tolerations())
                && rulesOf(running).equals(rulesOf(wanted));
    }

    private static List<List<String>> rulesOf(PodSchedulingSpec spec) {
        return List.of(
                spec.podAffinity().stream().map(PodAffinityTerm::topologyKey).toList(),
                spec.podAntiAffinity().stream()
                        .map(PodAffinityTerm::topologyKey)
                        .toList(),
                spec.spreads().stream()
                        .map(spread -> spread.topologyKey() + spread.maxSkew() + spread.required())
                        .toList());
    }

    private static String workloadOf(ReplicaSet set) {
        return Pod.builder(set.name(), set.template())
                .owner(new Owner(Owner.REPLICA_SET, set.name()))
                .build()
                .workload();
    }

    private static <T> List<T> replaced(List<T> live, List<T> files, Function<T, String> key) {
        var byKey = new TreeMap<String, T>();
        Stream.concat(live.stream(), files.stream()).forEach(item -> byKey.put(key.apply(item), item));
        return List.copyOf(byKey.values());
    }
}
