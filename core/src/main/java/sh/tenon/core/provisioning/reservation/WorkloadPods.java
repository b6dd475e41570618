package sh.tenon.core.provisioning.reservation;

import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.ReplicaSet;
import sh.tenon.core.cluster.StatefulSet;
import sh.tenon.core.pass.Snapshot;

/**
 * The pods of one workload.
 *
 * @param staying those that are not stopping, and not about to be evicted by a drain
 * @param leaving the others
 * @param wanted what its ReplicaSets or its StatefulSet ask for; null for a controller that Tenon does not read
 */
public record WorkloadPods(
        List<Pod> staying, List<Pod> leaving, @Nullable Integer wanted) {
    private record Index(Map<String, List<Pod>> pods, Map<String, Integer> wanted, Set<String> drainingNodes) {
        static Index of(Snapshot snapshot) {
            var wanted = new HashMap<String, Integer>();
            for (ReplicaSet set : snapshot.cluster().replicaSets()) {
                wanted.merge(workload(Owner.REPLICA_SET, set.name(), set.template()), set.replicas(), Integer::sum);
            }
            for (StatefulSet set : snapshot.cluster().statefulSets()) {
                wanted.merge(workload(Owner.STATEFUL_SET, set.name(), set.template()), set.replicas(), Integer::sum);
            }
            return new Index(
                    snapshot.cluster().pods().stream()
                            .filter(pod -> !pod.belongsToNode() && !pod.finished())
                            .collect(Collectors.groupingBy(Pod::workload)),
                    wanted,
                    snapshot.claims().stream()
                            .filter(claim -> claim.terminating()
                                    && (claim.problem() == null || !StalledDrains.is(claim, snapshot)))
                            .flatMap(claim -> snapshot.nodeOf(claim).stream())
                            .map(Node::name)
                            .collect(Collectors.toSet()));
        }

        private static String workload(String kind, String name, PodSchedulingSpec template) {
            return Pod.builder(name, template)
                    .owner(new Owner(kind, name))
                    .build()
                    .workload();
        }
    }

    public static WorkloadPods of(String workload, Snapshot snapshot) {
        Index index = snapshot.derived(Index.class, Index::of);
        Map<Boolean, List<Pod>> stays = index.pods.getOrDefault(workload, List.of()).stream()
                .collect(Collectors.partitioningBy(
                        pod -> pod.movable() && !index.drainingNodes.contains(pod.nodeName())));
        return new WorkloadPods(
                stays.getOrDefault(true, List.of()), stays.getOrDefault(false, List.of()), index.wanted.get(workload));
    }

    public static Set<String> workloads(Snapshot snapshot) {
        return snapshot.derived(Index.class, Index::of).pods.keySet();
    }

    public Stream<Pod> all() {
        return Stream.concat(staying.stream(), leaving.stream());
    }

    /** Whether every replica that is wanted has a node. False if that number is not known. */
    public boolean allBound() {
        return wanted != null
                && staying.stream().filter(pod -> pod.nodeName() != null).count() >= wanted;
    }

    public int ready() {
        return (int) staying.stream().filter(Pod::ready).count();
    }

    public Instant newest() {
        return staying.stream()
                .map(Pod::createdAt)
                .max(Comparator.naturalOrder())
                .orElse(Instant.EPOCH);
    }

    /** An earlier count, lowered if the workload has been scaled in since. */
    public int atMostWanted(int count) {
        return wanted == null ? count : Math.min(count, wanted);
    }
}
