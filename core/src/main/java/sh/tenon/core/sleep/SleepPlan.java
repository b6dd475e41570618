package sh.tenon.core.sleep;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Digest;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.disruption.policy.DisruptionBlockers;
import sh.tenon.core.lifecycle.termination.TerminationController;
import sh.tenon.core.lifecycle.termination.TerminationDecisions;
import sh.tenon.core.pass.Effects;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;
import sh.tenon.core.state.PodRef;
import sh.tenon.core.state.Shortfall;
import sh.tenon.core.state.SleepState;
import sh.tenon.core.state.SleepStateBuilder;
import sh.tenon.core.state.Termination;

/**
 * What to do next to empty the sleeping pools, whose nodes are all tainted by now.
 *
 * <p>Pods stop in {@linkplain Wave waves}, over all nodes at once. A node is handed to the usual termination only when its pods
 * have gone. Until then nothing is decided for good, and waking has only to lift the taint.
 *
 * @param evict through the Eviction API, which honours PodDisruptionBudgets
 * @param delete outright, each with its grace period, since the deadline has passed
 * @param effects to be carried out first
 * @param done whether nothing is left to wait for
 */
record SleepPlan(List<Pod> evict, List<Pod> delete, Effects effects, boolean done) {
    private static final int MAX_PODS = 200;
    /** A pod still there this long after its grace period is held by a finalizer or a dead kubelet. */
    private static final Duration STUCK = Duration.ofMinutes(1);
    /** Without a new pod for this long, controllers have made the successors that they can. */
    private static final Duration QUIET = Duration.ofSeconds(3);
    /** Kubernetes detaches a volume by force after this long. */
    private static final Duration MAX_WAIT = Duration.ofMinutes(6);

    /** Each stops before those that it may depend on. */
    enum Wave {
        STATELESS,
        STATEFUL,
        /** Among them are DNS, and the controller that detaches volumes. */
        SYSTEM,
        /** They admit the successors of all the others. */
        WEBHOOKS;

        static Wave of(Pod pod, SleepBlockers blockers) {
            if (blockers.servesWebhook(pod)) return WEBHOOKS;
            if (blockers.system(pod)) return pod.spec().volumeClaims().isEmpty() ? SYSTEM : STATEFUL;
            return pod.ownedBy(Owner.STATEFUL_SET) || !pod.spec().volumeClaims().isEmpty() ? STATEFUL : STATELESS;
        }
    }

    /** @param attached the names of the attached volumes, by node name */
    static SleepPlan of(Snapshot snapshot, SleepBlockers blockers, Map<String, Set<String>> attached) {
        Instant now = snapshot.now();
        SleepState before = snapshot.state().sleep();
        List<NodeClaim> claims = SleepBlockers.sleeping(snapshot);
        var leaving = new LinkedHashMap<Pod, NodeClaim>();
        claims.forEach(claim -> snapshot.podsOn(claim).stream()
                .filter(pod -> leaves(pod, blockers, now) && !cameBack(pod, claim))
                .forEach(pod -> leaving.put(pod, claim)));
        // The successor of a pod that tolerates the taint would come back, so that pod goes only with its node.
        Predicate<Pod> stoppable = pod -> !pod.spec().tolerates(Taint.ASLEEP)
                || requireNonNull(leaving.get(pod)).terminating();
        Wave first = leaving.keySet().stream()
                .filter(stoppable)
                .map(pod -> Wave.of(pod, blockers))
                .min(Comparator.naturalOrder())
                .orElse(Wave.WEBHOOKS);
        boolean workloadsLeft = first.compareTo(Wave.SYSTEM) < 0;
        Instant stoppingAt = workloadsLeft ? now : before.stoppingAt();
        boolean held = !workloadsLeft
                && stoppingAt != null
                && now.isBefore(stoppingAt.plus(MAX_WAIT))
                && (detaching(claims, attached, snapshot) || successorsComing(snapshot));
        Wave wave = held ? Wave.STATEFUL : first;

        var budgets = new DisruptionBlockers(snapshot);
        Predicate<Pod> overdue = pod -> !now.isBefore(SleepBlockers.sleepOf(requireNonNull(leaving.get(pod)), snapshot)
                .deadline());
        List<Pod> stopping = leaving.keySet().stream()
                .filter(stoppable.and(pod -> pod.deletedAt() == null && Wave.of(pod, blockers) == wave))
                .filter(overdue.or(pod -> !requireNonNull(leaving.get(pod)).terminating()
                        && budgets.of(List.of(pod)).isEmpty()))
                .sorted(Comparator.comparing(Pod::key))
                .limit(MAX_PODS)
                .toList();

        SleepStateBuilder next =
                before.with().stoppingAt(stoppingAt).kept(blockers.kept()).needed(blockers.needed());
        var change = new StateChange();
        List<Pod> delete = stopping.stream().filter(overdue).toList();
        String digest = Digest.of(stopping.stream().map(Pod::uid).toList() + " " + delete.size(), 12);
        if (!stopping.isEmpty() && !digest.equals(before.stopDigest())) {
            next.stopDigest(digest);
            String summary = "Stopping %s for sleep%s"
                    .formatted(
                            TextFormat.count(stopping.size(), "pod"),
                            delete.isEmpty() ? "" : ", without waiting any longer, as the deadline has passed");
            change.audit(AuditRecord.about(
                            stopping.stream().map(leaving::get).distinct().toList(),
                            AuditRecord.Kind.SLEEP,
                            "stopping",
                            summary)
                    .pods(stopping.stream().map(PodRef::of).toList()));
        }
        var changes = new ArrayList<>(List.of(change.put(next.build())));
        Set<String> busy = leaving.keySet().stream()
                .filter(stoppable.or(
                        pod -> blockers.system(pod) && Wave.of(pod, blockers).compareTo(wave) > 0))
                .map(pod -> requireNonNull(leaving.get(pod)).name())
                .collect(Collectors.toSet());
        claims.stream()
                .filter(claim -> !blockers.kept().containsKey(claim.name()) && !busy.contains(claim.name()))
                .forEach(claim -> changes.add(remove(claim, snapshot)));
        // A move's record of evicted pods would otherwise raise an alarm, since their successors now wait for a pool to
        // wake.
        Set<String> asleep = Stream.concat(
                        leaving.keySet().stream().map(Pod::workload),
                        snapshot.state().status().waiting().stream()
                                .filter(entry -> entry.kind() == Unschedulable.Kind.ASLEEP)
                                .map(PassStatus.Waiting::workload))
                .collect(Collectors.toSet());
        snapshot.state().all(Shortfall.class).stream()
                .filter(shortfall -> before.whole() || asleep.contains(shortfall.workload()))
                .forEach(shortfall -> changes.add(new StateChange().delete(shortfall)));
        var effects = new Effects().commit(changes);
        if (!blockers.needed().equals(before.needed())) effects.wakeIn(Duration.ZERO);
        claims.stream()
                .map(claim -> SleepBlockers.sleepOf(claim, snapshot).deadline())
                .distinct()
                .filter(now::isBefore)
                .forEach(effects::wakeAt);
        return new SleepPlan(stopping.stream().filter(overdue.negate()).toList(), delete, effects, busy.isEmpty());
    }

    private static boolean leaves(Pod pod, SleepBlockers blockers, Instant now) {
        boolean stuck = pod.deletedAt() != null && now.isAfter(pod.deletedAt().plus(STUCK));
        return !pod.belongsToNode() && !pod.finished() && !stuck && !blockers.stays(pod);
    }

    /** A pod that tolerates every taint has no other node to go to, and returns to a draining one however often it is stopped. */
    private static boolean cameBack(Pod pod, NodeClaim claim) {
        Termination going = claim.termination();
        return going != null
                && pod.spec().tolerates(Taint.ASLEEP)
                && pod.scheduledAt() != null
                && pod.scheduledAt().isAfter(going.startedAt());
    }

    /** Whether a volume is still attached whose pod has gone. */
    private static boolean detaching(List<NodeClaim> claims, Map<String, Set<String>> attached, Snapshot snapshot) {
        return claims.stream()
                .anyMatch(claim -> !TerminationController.detaching(claim, attached, snapshot)
                        .isEmpty());
    }

    /** A successor that is admitted now is a pending pod at waking, and needs no webhook then. */
    private static boolean successorsComing(Snapshot snapshot) {
        return snapshot.cluster().pods().stream()
                .anyMatch(pod -> pod.nodeName() == null
                        && pod.movable()
                        && snapshot.now().isBefore(pod.createdAt().plus(QUIET)));
    }

    /**
     * The drain gets no deadline, in case a protected pod has only just been bound. If it then lasts, it is held by a pod that
     * keeps coming back, or by a DaemonSet's whose eviction a budget or a sleeping webhook refuses, and does get one.
     */
    private static StateChange remove(NodeClaim claim, Snapshot snapshot) {
        Instant now = snapshot.now();
        Termination going = claim.termination();
        SleepState.Asleep sleep = SleepBlockers.sleepOf(claim, snapshot);
        if (going == null)
            return TerminationDecisions.start(
                    claim, Termination.Cause.SLEEP, "pool %s is asleep".formatted(claim.pool()), now, null);
        if (going.drainedAt() != null
                || going.deadline() != null
                || now.isBefore(sleep.deadline())
                || now.isBefore(going.startedAt().plus(STUCK))) return new StateChange();
        Duration grace = snapshot.podsOn(claim).stream()
                .map(Pod::gracePeriod)
                .max(Comparator.naturalOrder())
                .orElse(Duration.ZERO);
        return TerminationDecisions.start(
                claim, going.cause(), going.reason(), now, now.plus(grace).plus(STUCK));
    }
}
