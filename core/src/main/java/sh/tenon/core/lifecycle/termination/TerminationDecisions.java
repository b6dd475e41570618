package sh.tenon.core.lifecycle.termination;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.fleet.InterruptionNotice;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.provisioning.launch.NodeClaimFactory;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;
import sh.tenon.core.state.UnavailableOfferings;

/** The decision that a node goes. Whatever the cause, {@link TerminationController} takes it from here. */
public final class TerminationDecisions {
    /** Between the warning for a spot instance or an interruptible reservation, and the end. */
    private static final Duration WARNING = Duration.ofMinutes(2);

    private TerminationDecisions() {}

    /** With the deadline that the claim's {@code terminationGracePeriod} gives, if it has one. */
    public static StateChange start(NodeClaim claim, Termination.Cause cause, String reason, Instant now) {
        return startWithin(claim, cause, reason, now, null);
    }

    /** @param drainLimit null for the claim's {@code terminationGracePeriod} */
    public static StateChange startWithin(
            NodeClaim claim, Termination.Cause cause, String reason, Instant now, @Nullable Duration drainLimit) {
        Duration limit = drainLimit == null ? claim.template().terminationGracePeriod() : drainLimit;
        return start(claim, cause, reason, now, limit == null ? null : now.plus(limit));
    }

    /** For a node that a move has begun to empty. The audit trail counts its drain from then, and its grace period from now. */
    public static StateChange finish(
            NodeClaim claim, Termination.Cause cause, String reason, Instant now, Move.EvictedWaves evictedWaves) {
        Duration grace = claim.template().terminationGracePeriod();
        Instant deadline = grace == null ? null : now.plus(grace);
        return going(
                claim,
                new Termination(cause, reason, evictedWaves.since(), deadline, evictedWaves.pods(), null, null),
                cause,
                reason,
                deadline);
    }

    /** For a claim that is going already, this can only bring its deadline forward. */
    public static StateChange start(
            NodeClaim claim, Termination.Cause cause, String reason, Instant now, @Nullable Instant deadline) {
        Termination running = claim.termination();
        Termination next;
        if (running == null) {
            next = new Termination(cause, reason, now, deadline, List.of(), null, null);
        } else if (running.terminatedAt() == null
                && deadline != null
                && (running.deadline() == null || deadline.isBefore(running.deadline()))
                && !overdue(running, now)) {
            next = cause == Termination.Cause.INSTANCE_GONE
                    ? running.withDeadline(deadline)
                    : running.with()
                            .cause(cause)
                            .reason(reason)
                            .deadline(deadline)
                            .build();
        } else {
            return new StateChange();
        }
        return going(claim, next, cause, reason, deadline);
    }

    private static StateChange going(
            NodeClaim claim, Termination next, Termination.Cause cause, String reason, @Nullable Instant deadline) {
        boolean fromEc2 =
                cause.interruption() || cause == Termination.Cause.MAINTENANCE || cause == Termination.Cause.IMPAIRED;
        String summary = "Node %s is going: %s".formatted(claim.hostName(), reason);
        return new StateChange()
                .put(claim.with().termination(next).podReservations(List.of()).build())
                .audit(AuditRecord.about(
                                List.of(claim),
                                fromEc2 ? AuditRecord.Kind.INTERRUPTION : AuditRecord.Kind.TERMINATION,
                                cause.label(),
                                summary)
                        .choice(NodeClaimFactory.option(claim))
                        .details(deadline == null ? Map.of() : Map.of("deadline", deadline.toString())));
    }

    /** What a notice about the claim's instance changes. The same notice again changes nothing. */
    public static StateChange onNotice(NodeClaim claim, InterruptionNotice notice, Instant now) {
        Instant end = notice.at().plus(WARNING);
        return switch (notice.kind()) {
            case SPOT_INTERRUPTION ->
                start(claim, Termination.Cause.SPOT_INTERRUPTION, "EC2 is taking the spot instance back", now, end);
            case RESERVATION_INTERRUPTION ->
                start(claim, Termination.Cause.RESERVATION_ENDED, "EC2 is taking the reserved instance back", now, end);
            case MAINTENANCE ->
                claim.terminating()
                        ? new StateChange()
                        : start(
                                claim,
                                Termination.Cause.MAINTENANCE,
                                "AWS has scheduled maintenance of the instance",
                                now);
            case STOPPED ->
                start(claim, Termination.Cause.INSTANCE_GONE, "the instance was stopped or terminated", now, now);
            case IMPAIRED ->
                start(claim, Termination.Cause.IMPAIRED, "EC2's status checks of the instance are failing", now, now);
            case REBALANCE ->
                claim.terminating() || claim.rebalanceAt() != null
                        ? new StateChange()
                        : new StateChange()
                                .put(claim.withRebalanceAt(notice.at()))
                                .audit(AuditRecord.about(
                                        List.of(claim),
                                        AuditRecord.Kind.INTERRUPTION,
                                        "rebalance-recommendation",
                                        "EC2 says that node %s is at a higher risk of interruption"
                                                .formatted(claim.hostName())));
        };
    }

    /** Keeps launches away from the offerings that EC2 has just taken back or warned of. */
    public static List<StateChange> avoidance(Snapshot snapshot) {
        var latest = new TreeMap<String, Instant>();
        for (NodeClaim claim : snapshot.claims()) {
            Termination termination = claim.termination();
            boolean takenBack = termination != null
                    && (termination.cause() == Termination.Cause.SPOT_INTERRUPTION
                            || termination.cause() == Termination.Cause.RESERVATION_ENDED);
            Instant since = termination != null && takenBack ? termination.startedAt() : claim.rebalanceAt();
            if (since != null && snapshot.now().isBefore(since.plus(UnavailableOfferings.TERM))) {
                latest.merge(
                        UnavailableOfferings.offering(claim.instanceType(), claim.zone(), claim.capacityType()),
                        since,
                        (a, b) -> a.isAfter(b) ? a : b);
            }
        }
        return latest.entrySet().stream()
                .map(entry -> new StateChange()
                        .put(new UnavailableOfferings(
                                UnavailableOfferings.Kind.AT_RISK,
                                List.of(entry.getKey()),
                                entry.getValue().plus(UnavailableOfferings.TERM),
                                entry.getKey() + " is avoided after word of an interruption")))
                .toList();
    }

    static boolean overdue(Termination termination, Instant now) {
        return termination.deadline() != null && !now.isBefore(termination.deadline());
    }
}
