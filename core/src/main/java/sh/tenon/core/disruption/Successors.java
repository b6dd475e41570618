package sh.tenon.core.disruption;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.state.Move;

/** What has become of the pods that a move has evicted from the source that it is emptying. */
record Successors(Snapshot snapshot, Move move) {
    /** The API server's clock is not Tenon's, and it stamps pods to the second. */
    private static final Duration CLOCK_SLACK = Duration.ofSeconds(5);

    /** Whether the pod is younger than the first eviction, as a successor is, and new load too. */
    boolean isNew(Pod pod) {
        return pod.movable() && pod.createdAt().isAfter(move.evictingSince().minus(CLOCK_SLACK));
    }

    List<Pod> unready() {
        return ofWorkloads(pod -> isNew(pod) && !pod.ready()).toList();
    }

    /** How many pods the move's workloads have on nodes, old and new. */
    int bound() {
        return (int) ofWorkloads(pod -> pod.nodeName() != null && pod.movable()).count();
    }

    /** The workloads to wait for once these pods have been evicted too: those that had a ready pod. */
    List<String> workloadsWith(List<Pod> pods) {
        Stream<String> earlier = move.early() == null ? Stream.empty() : move.workloads().stream();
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
