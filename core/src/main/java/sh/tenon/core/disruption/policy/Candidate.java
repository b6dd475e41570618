package sh.tenon.core.disruption.policy;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.provisioning.reservation.BookedRoom;
import sh.tenon.core.provisioning.reservation.SchedulerRefusals;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;

/**
 * A node that a disruption method may consider: it is initialized, belongs to a pool that Tenon serves and that is awake, and is not
 * already going. None is chosen that is part of a move, or is booked for a ProvisioningRequest.
 */
public record Candidate(NodeClaim claim, NodePool pool, Node node, List<Pod> pods) {
    /** Pods that are deleted are often made again at once, so even {@code consolidateAfter: 0s} waits this long. */
    private static final Duration MIN_QUIET = Duration.ofSeconds(10);

    /** An agent that taints new nodes may only be preparing them. */
    private static final Duration WASTED_NODE_GRACE = Duration.ofMinutes(2);

    /** The claims that moves are about to remove. */
    public static Set<String> markedForDisruption(Snapshot snapshot) {
        return snapshot.state().all(Move.class).stream()
                .flatMap(move -> move.sources().stream())
                .collect(Collectors.toSet());
    }

    public static List<Candidate> all(Snapshot snapshot) {
        Set<String> markedForDisruption = markedForDisruption(snapshot);
        return snapshot.servedClaims().stream()
                .filter(claim -> claim.moveId() == null && !markedForDisruption.contains(claim.name()))
                .filter(claim -> BookedRoom.of(snapshot).keeping(claim).isEmpty())
                .flatMap(claim -> of(claim, snapshot).stream())
                .toList();
    }

    public static Optional<Candidate> of(NodeClaim claim, Snapshot snapshot) {
        if (claim.terminating()
                || claim.phase() != NodeClaim.Phase.INITIALIZED
                || !snapshot.serves(claim.pool())
                || snapshot.asleep(claim.pool())) {
            return Optional.empty();
        }
        return snapshot.pool(claim.pool())
                .filter(pool -> !pool.deleting())
                .flatMap(pool -> snapshot.nodeOf(claim)
                        .filter(node -> node.deletedAt() == null)
                        .map(node -> new Candidate(
                                claim, pool, node, snapshot.cluster().podsOn(node.name()))));
    }

    /** The nodes that unbound pods are waiting for, as one does while the pods that it preempted stop. */
    private record Nominations(Set<String> nodes) {
        static Nominations of(Snapshot snapshot) {
            return snapshot.derived(
                    Nominations.class,
                    same -> new Nominations(same.cluster().pods().stream()
                            .filter(pod -> pod.nodeName() == null && pod.movable())
                            .filter(pod -> !SchedulerRefusals.refusesPodsLike(pod, same)
                                    && same.cluster().awaitedVolume(pod).isEmpty())
                            .flatMap(pod -> Stream.ofNullable(pod.nominatedNodeName()))
                            .collect(Collectors.toSet())));
        }
    }

    public String name() {
        return claim.name();
    }

    public List<Pod> movable() {
        return pods.stream().filter(Pod::movable).toList();
    }

    public boolean empty() {
        return pods.stream().noneMatch(Pod::movable);
    }

    /** Whether it was bought in vain. It then goes whatever the pool says of consolidation, or probes would pile up. */
    public boolean wasted() {
        return claim.wastedAt() != null && empty();
    }

    /** Why the pool never consolidates, if it does not. */
    public Optional<Blocker> neverConsolidated() {
        if (pool.replicas() != null)
            return Optional.of(Blocker.Kind.STATIC_POOL.because("pool %s is static".formatted(pool.name())));
        return pool.disruption().consolidateAfter() == null && !wasted()
                ? Optional.of(
                        Blocker.Kind.POOL_POLICY.because("pool %s has consolidateAfter: Never".formatted(pool.name())))
                : Optional.empty();
    }

    /** When its pods will have been unchanged for {@code consolidateAfter}. */
    public Instant quietAt() {
        if (wasted()) return requireNonNull(claim.wastedAt()).plus(WASTED_NODE_GRACE);
        Duration wait = requireNonNullElse(pool.disruption().consolidateAfter(), Duration.ZERO);
        Instant since = requireNonNullElse(
                claim.lastPodChangeAt(), requireNonNullElse(claim.initializedAt(), claim.createdAt()));
        return since.plus(wait.compareTo(MIN_QUIET) > 0 ? wait : MIN_QUIET);
    }

    /** Why it may not be consolidated now, whatever that would save.  */
    public Optional<Blocker> unsettled(Snapshot snapshot) {
        Optional<Blocker> never = neverConsolidated().or(() -> DisruptionBlockers.of(node));
        if (never.isPresent()) return never;
        if (snapshot.cluster().assumedByNode().containsKey(node.name()))
            return Optional.of(Blocker.Kind.PODS_ARRIVING.because("a pod is waiting for its volume to be made there"));
        if (!claim.podReservations().isEmpty()
                || Nominations.of(snapshot).nodes().contains(node.name()))
            return Optional.of(Blocker.Kind.PODS_ARRIVING.because("pods are on their way to it"));
        if (!snapshot.now().isBefore(quietAt())) return Optional.empty();
        return Optional.of(
                requireNonNullElse(pool.disruption().consolidateAfter(), Duration.ZERO)
                                        .compareTo(MIN_QUIET)
                                > 0
                        ? new Blocker(
                                Blocker.Kind.POOL_POLICY, "its pods changed less than consolidateAfter ago", quietAt())
                        : new Blocker(Blocker.Kind.PODS_ARRIVING, "its pods have only just changed", quietAt()));
    }
}
