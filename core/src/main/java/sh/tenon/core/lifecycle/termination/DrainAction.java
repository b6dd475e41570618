package sh.tenon.core.lifecycle.termination;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.port.Cluster;
import sh.tenon.core.state.Termination;

/**
 * What to do next to empty a node.
 *
 * @param evict through the Eviction API, which honours PodDisruptionBudgets
 * @param delete outright, by the grace period that each still gets, because the deadline is that near
 * @param remaining the pods that the drain is waiting for
 */
record DrainAction(List<Pod> evict, Map<Duration, List<Pod>> delete, List<Pod> remaining) {
    /** Covers the time between two steps, and the kubelet's own. */
    private static final Duration MARGIN = Duration.ofSeconds(10);

    /** Before a deadline of Tenon's own, which is the pod's time to run, only the time that a pass takes to wake is allowed for. */
    private static final Duration WAKE_MARGIN = Duration.ofSeconds(2);

    /** A pod still there this long after its grace period is held by a finalizer or a dead kubelet. */
    private static final Duration STUCK = Duration.ofMinutes(1);

    /** Never zero, which would free a StatefulSet's name while its pod may still be running. */
    private static final Duration MIN_GRACE = Duration.ofSeconds(1);

    static DrainAction of(List<Pod> pods, Termination termination, Instant now) {
        Instant deadline = termination.deadline();
        List<Pod> remaining = pods.stream()
                .filter(pod -> holdsUp(pod, termination.cause(), now))
                .toList();
        int wave = remaining.stream().mapToInt(DrainAction::waveOf).min().orElse(0);
        var evict = new ArrayList<Pod>();
        var delete = new TreeMap<Duration, List<Pod>>();
        for (Pod pod : remaining) {
            if (deadline != null && mustGo(pod, termination.cause(), deadline, now)) {
                Duration left = Duration.between(now, deadline).truncatedTo(ChronoUnit.SECONDS);
                Duration grace = Collections.max(List.of(MIN_GRACE, Collections.min(List.of(left, pod.gracePeriod()))));
                delete.computeIfAbsent(grace, key -> new ArrayList<>()).add(pod);
            } else if (pod.deletedAt() == null && waveOf(pod) == wave && !pod.doNotDisrupt(now)) {
                evict.add(pod);
            }
        }
        return new DrainAction(evict, delete, remaining);
    }

    /**
     * Static pods stay to the end, and so do DaemonSet pods that tolerate the disrupted taint, which would only come back.
     * Other pods that tolerate it are evicted, unless EC2 is about to take the node anyway.
     */
    private static boolean holdsUp(Pod pod, Termination.Cause cause, Instant now) {
        boolean stuck = pod.deletedAt() != null && now.isAfter(pod.deletedAt().plus(STUCK));
        if (pod.finished() || stuck) return false;
        if (!pod.ownedBy(Owner.NODE) && !pod.spec().tolerates(Taint.DISRUPTED)) return true;
        return !cause.interruption() && (!pod.belongsToNode() || pod.doNotDisrupt(now));
    }

    private static boolean mustGo(Pod pod, Termination.Cause cause, Instant deadline, Instant now) {
        if (pod.deletedAt() != null)
            return pod.deletedAt()
                    .isAfter(Collections.max(List.of(deadline, now)).plus(MARGIN));
        return !now.isBefore(lastMoment(pod, cause, deadline));
    }

    /** When the pod has to be deleted to get its whole grace period. */
    static Instant lastMoment(Pod pod, Termination.Cause cause, Instant deadline) {
        return deadline.minus(pod.gracePeriod()).minus(cause.interruption() ? MARGIN : WAKE_MARGIN);
    }

    /** Workloads go before the DaemonSets that they lean on, and critical pods last. */
    private static int waveOf(Pod pod) {
        return (pod.critical() ? 2 : 0) + (pod.ownedBy(Owner.DAEMON_SET) ? 1 : 0);
    }

    /** Without the eviction of these pods, which the drain still waits for. */
    DrainAction except(Predicate<Pod> later) {
        return new DrainAction(evict.stream().filter(later.negate()).toList(), delete, remaining);
    }

    /** Returns why evictions were refused, by pod key. */
    Map<String, String> applyTo(Cluster cluster, Node node) {
        delete.forEach((grace, pods) -> cluster.delete(pods, grace));
        return NodeDrainer.evict(cluster, node, evict, remaining);
    }
}
