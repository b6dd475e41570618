package sh.tenon.core.lifecycle.health;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import sh.tenon.core.GoDuration;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.lifecycle.registration.UncordonGate;
import sh.tenon.core.lifecycle.termination.TerminationDecisions;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.provisioning.launch.NodePoolSupplies;
import sh.tenon.core.provisioning.launch.PoolHealthUpdates;
import sh.tenon.core.provisioning.reservation.StateNodes;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PoolHealth;
import sh.tenon.core.state.Termination;

/**
 * Finds the nodes that have to go whatever the budgets say: the Node or its pool was deleted, the instance never joined
 * or initialized, or its capacity block is ending.
 */
public final class Liveness {
    private static final Duration REGISTERS_WITHIN = Duration.ofMinutes(15);

    private final Snapshot snapshot;
    private final PoolHealthUpdates health;

    private Liveness(Snapshot snapshot) {
        this.snapshot = snapshot;
        this.health = new PoolHealthUpdates(snapshot);
    }

    public static List<StateChange> of(Snapshot snapshot) {
        var liveness = new Liveness(snapshot);
        return snapshot.servedClaims().stream()
                .filter(claim -> claim.machine() != null)
                .flatMap(claim -> liveness.on(claim).stream())
                .toList();
    }

    private Optional<StateChange> on(NodeClaim claim) {
        Instant now = snapshot.now();
        Instant drainBy = snapshot.state().settings().drainBy();
        if (drainBy != null)
            return Optional.of(TerminationDecisions.start(
                    claim,
                    Termination.Cause.DISCONNECTED,
                    "the cluster is being disconnected from Tenon",
                    now,
                    drainBy));
        Termination going = claim.termination();
        if (reservationEnding(claim) && (going == null || going.deadline() == null))
            return Optional.of(TerminationDecisions.start(
                    claim,
                    Termination.Cause.RESERVATION_ENDED,
                    "its capacity block is ending",
                    now,
                    now.plus(Duration.ofMinutes(10))));
        if (going != null) return diedStarting(claim, going);
        Node node = snapshot.nodeOf(claim).orElse(null);
        if (node == null ? claim.registeredAt() != null : node.deletedAt() != null) {
            return Optional.of(
                    TerminationDecisions.start(claim, Termination.Cause.NODE_DELETED, "its Node was deleted", now));
        }

        if (!snapshot.running()) return Optional.empty();
        if (MissingPools.deleted(claim, snapshot))
            return Optional.of(TerminationDecisions.start(
                    claim, Termination.Cause.POOL_DELETED, "pool %s was deleted".formatted(claim.pool()), now));
        if (node == null) {
            if (now.isBefore(requireNonNull(claim.machine()).launchedAt().plus(REGISTERS_WITHIN)))
                return Optional.empty();
            return Optional.of(failed(
                    claim,
                    Termination.Cause.NEVER_REGISTERED,
                    "instance %s did not join within %s"
                            .formatted(claim.instanceId(), GoDuration.format(REGISTERS_WITHIN))));
        }
        // A node that cannot be written is held up by the cluster.
        if (claim.openedAt() == null || claim.problem() != null || claim.phase() == NodeClaim.Phase.INITIALIZED)
            return Optional.empty();
        // An adopted node may have worked for months in a way that its pool's template does not describe.
        boolean unused = snapshot.cluster().knows(node.name())
                && snapshot.podsOn(claim).stream().noneMatch(Pod::movable);
        if (claim.launchId().isEmpty() && !unused) return Optional.empty();
        if (now.isBefore(claim.openedAt().plus(StateNodes.INITIALIZES_WITHIN))) return Optional.empty();
        return UncordonGate.lacks(node, claim, snapshot)
                .map(lack -> failed(
                        claim,
                        Termination.Cause.NEVER_INITIALIZED,
                        "node %s did not initialize within %s: %s"
                                .formatted(node.name(), GoDuration.format(StateNodes.INITIALIZES_WITHIN), lack)));
    }

    /** Counted before its pods are planned again, and once: with no node to drain, it is marked drained here. */
    private Optional<StateChange> diedStarting(NodeClaim claim, Termination termination) {
        boolean died = termination.cause() == Termination.Cause.INSTANCE_GONE && termination.drainedAt() == null;
        if (!died
                || claim.registeredAt() != null
                || claim.launchId().isEmpty()
                || snapshot.nodeOf(claim).isPresent()) return Optional.empty();
        String reason =
                "instance %s died before it joined, as one does whose volume has a KMS key that Tenon may not use"
                        .formatted(claim.instanceId());
        return Optional.of(new StateChange()
                .put(claim.withTermination(termination.withDrainedAt(snapshot.now())))
                .put(wasted(claim, reason)));
    }

    private StateChange failed(NodeClaim claim, Termination.Cause cause, String reason) {
        return TerminationDecisions.start(claim, cause, reason, snapshot.now()).put(wasted(claim, reason));
    }

    private PoolHealth wasted(NodeClaim claim, String reason) {
        PoolHealth counted = health.wasted(claim, reason, Duration.ZERO);
        return claim.registeredAt() == null ? health.update(claim.pool(), known -> known.afterJoin(false)) : counted;
    }

    private boolean reservationEnding(NodeClaim claim) {
        String id = claim.labels().get(Keys.RESERVATION_ID);
        return id != null
                && snapshot.nodeClass(claim.template().nodeClass()).stream()
                        .flatMap(nodeClass -> nodeClass.reservations().stream())
                        .anyMatch(held -> held.reservation().id().equals(id)
                                && NodePoolSupplies.completion(held.reservation(), snapshot.now()));
    }
}
