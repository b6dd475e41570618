package sh.tenon.core.disruption.move;

import java.util.List;
import java.util.stream.Stream;
import sh.tenon.core.TextFormat;
import sh.tenon.core.disruption.policy.BlockedReasons;
import sh.tenon.core.disruption.policy.Blocker;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.DisruptionBackoffs;
import sh.tenon.core.disruption.policy.DisruptionMethod;
import sh.tenon.core.disruption.policy.DriftCircuitBreaker;
import sh.tenon.core.disruption.policy.Shortfalls;
import sh.tenon.core.lifecycle.termination.TerminationDecisions;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.provisioning.launch.LimitUsage;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.DisruptionBackoff;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;

/**
 * Ends a move: as finished, called off or undone. It writes the audit record, and the back-offs that keep a failure
 * from repeating.
 */
record MoveCompletion(
        ReconcileContext pass,
        Snapshot snapshot,
        BlockedReasons blocked,
        DisruptionMethod method,
        Move move,
        List<Candidate> sources,
        List<NodeClaim> replacements) {
    void finish() {
        var change = new StateChange();
        method.whenFinished(snapshot, move, replacements).forEach(change::put);
        String summary = "Finished a move: removed %s and added %d"
                .formatted(TextFormat.count(move.removed(), "node"), replacements.size());
        end("finished", summary, release(change));
    }

    void stop() {
        end("called-off", "Called off a move, as Tenon was told to stop", new StateChange());
    }

    /** Ends the move if a node has had to be bought for its pods. */
    boolean undone() {
        ThrashDetector.Reversal undone =
                method.optional() ? ThrashDetector.of(snapshot, move).orElse(null) : null;
        if (undone == null) return false;
        String summary = "A move was undone: a node had to be bought for " + undone.boughtFor();
        pass.writer()
                .commit(Stream.concat(
                                undone.backoffs().stream(),
                                sources.stream()
                                        .filter(this::halfDone)
                                        .map(source -> DisruptionBackoffs.undone(
                                                source.claim(), "its last move was undone", snapshot)))
                        .map(backoff -> new StateChange().put(backoff))
                        .toList());
        end("undone", summary, release(new StateChange()));
        return true;
    }

    void halt(NodeClaim replacement, String error) {
        String summary = "Halted replacing nodes of pool %s: %s".formatted(replacement.pool(), error);
        snapshot.pool(replacement.pool())
                .ifPresent(pool -> pass.event(ClusterEvent.on(pool, true, "RolloutHalted", summary)));
        callOff(
                error,
                new StateChange()
                        .put(DriftCircuitBreaker.failed(snapshot, replacement.pool(), error))
                        .audit(AuditRecord.about(
                                List.of(replacement), AuditRecord.Kind.WARNING, "rollout-halted", summary)));
    }

    void callOff(String reason) {
        callOff(reason, new StateChange());
    }

    /** For a move whose replacements are wanted even though it has gone wrong. */
    void callOffKeepingReplacements(String reason) {
        callOff(reason, release(new StateChange()));
    }

    /** The sources are reopened, and unused replacements removed, as after any move that is no longer stored. */
    private void callOff(String reason, StateChange change) {
        for (Candidate source : sources) {
            String why = "its last move was called off: " + reason;
            DisruptionBackoff backoff = halfDone(source) && method.optional()
                    ? DisruptionBackoffs.halfDone(source.claim(), why, snapshot)
                    : DisruptionBackoffs.calledOff(source.claim(), why, snapshot);
            change.put(backoff);
            blocked.instead(source.claim(), Blocker.Kind.BACK_OFF.because(why));
            pass.event(ClusterEvent.on(source.node(), true, "MoveCalledOff", reason));
        }
        end("called-off", "Called off a move: " + reason, change);
    }

    /** A consolidation that has evicted some of a node's pods is not to nibble at the rest every few minutes. */
    boolean halfDone(Candidate source) {
        return move.halfWay() && source.name().equals(move.sources().get(0));
    }

    private void end(String step, String summary, StateChange change) {
        List<NodeClaim> claims = Stream.of(
                        Stream.concat(Stream.ofNullable(move.draining()), move.sources().stream())
                                .flatMap(name -> snapshot.state().claim(name).stream()),
                        replacements.stream())
                .flatMap(some -> some)
                .toList();
        if (move.removed() == 0 && snapshot.running()) giveBackExcess(change);
        pass.writer().commit(change.delete(move).audit(MoveQueue.record(move, claims, step, summary)));
    }

    /** A replacement may exceed a limit only because its source is going. If the source stays, the replacement cannot. */
    private void giveBackExcess(StateChange change) {
        for (NodeClaim claim : replacements) {
            if (claim.machine() == null || !LimitUsage.exceeded(snapshot, claim.pool())) continue;
            String reason = "the move it was bought for was called off, and a limit or the cost cap has no room for it";
            pass.writer().commit(Shortfalls.beforeEvicting(snapshot.podsOn(claim), snapshot, pass.now()));
            change.and(TerminationDecisions.start(
                    claim.withMoveId(null), Termination.Cause.ROLLED_BACK, reason, pass.now()));
        }
    }

    /** The replacements become ordinary nodes. */
    private StateChange release(StateChange change) {
        replacements.forEach(claim -> change.put(claim.withMoveId(null)));
        return change;
    }
}
