package sh.tenon.core.disruption.move;

import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.disruption.policy.DisruptionBlockers;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.provisioning.reservation.WorkloadPods;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.PodRef;

/**
 * Tracks the pods that controllers make in place of those that a move has evicted: how many are bound, and which are
 * not ready.
 */
record ReplacementPods(Snapshot snapshot, Move move) {
    /** The API server's clock is not Tenon's, and it stamps pods to the second. */
    private static final Duration CLOCK_SLACK = Duration.ofSeconds(5);

    /** Whether the pod is younger than the first eviction, as a successor is, and new load too. */
    boolean isNew(Pod pod) {
        return pod.movable() && pod.createdAt().isAfter(move.evictingSince().minus(CLOCK_SLACK));
    }

    List<Pod> unready() {
        return ofWorkloads(pod -> isNew(pod) && !pod.ready()).toList();
    }

    /** The workloads of which a pod has been evicted from the source, given the pods that are on it now. */
    Set<String> tried(List<Pod> onSource) {
        if (move.evictedWaves() == null) return Set.of();
        Set<String> left = onSource.stream().filter(Pod::movable).map(Pod::key).collect(Collectors.toSet());
        return move.evictedWaves().pods().stream()
                .filter(evicted -> !left.contains(evicted.pod()))
                .map(PodRef::workload)
                .collect(Collectors.toSet());
    }

    /**
     * The pods that go ahead of a wave, to show that their controllers replace them: one of each workload that has several
     * in it and has not been tried. A protected pod cannot go ahead.
     */
    List<Pod> firstOfEach(List<Pod> wave, Set<String> tried) {
        var blockers = new DisruptionBlockers(snapshot);
        return wave.stream()
                .filter(pod -> pod.owner() != null && !tried.contains(pod.workload()))
                .filter(pod -> blockers.of(List.of(pod)).isEmpty())
                .sorted(Comparator.comparing((Pod pod) -> !pod.ready()).thenComparing(Pod::key))
                .collect(Collectors.groupingBy(Pod::workload, TreeMap::new, Collectors.toList()))
                .values()
                .stream()
                .filter(siblings -> siblings.size() > 1)
                .map(siblings -> siblings.get(0))
                .toList();
    }

    /** How many pods the move's workloads have on nodes, old and new. */
    int bound() {
        return (int) ofWorkloads(pod -> pod.nodeName() != null && pod.movable()).count();
    }

    /** Whether the move's workloads have as many pods on nodes as before, or all that they want if they have been scaled in since. */
    boolean allBound(int before) {
        return bound() >= before
                || move.workloads().stream()
                        .map(workload -> WorkloadPods.of(workload, snapshot))
                        .allMatch(WorkloadPods::allBound);
    }

    /** The workloads to wait for once these pods have been evicted too: those that had a ready pod. */
    List<String> workloadsWith(List<Pod> pods) {
        Stream<String> earlier = move.evictedWaves() == null ? Stream.empty() : move.workloads().stream();
        return Stream.concat(
                        earlier,
                        pods.stream()
                                .filter(pod -> pod.movable() && pod.ready())
                                .map(Pod::workload))
                .distinct()
                .sorted()
                .toList();
    }

    private Stream<Pod> ofWorkloads(Predicate<Pod> which) {
        Set<String> workloads = Set.copyOf(move.workloads());
        return snapshot.cluster().pods().stream().filter(which).filter(pod -> workloads.contains(pod.workload()));
    }
}
