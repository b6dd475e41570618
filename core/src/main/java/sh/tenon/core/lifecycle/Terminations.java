package sh.tenon.core.lifecycle;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.fleet.Notice;
import sh.tenon.core.launch.Claims;
import sh.tenon.core.pass.Change;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.Claim;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.Outage;
import sh.tenon.core.state.Termination;

/** The decision that a node goes. Whatever the cause, {@link Teardown} takes it from here. */
public final class Terminations {
    /** Between the warning for a spot instance or an interruptible reservation, and the end. */
    private static final Duration WARNING = Duration.ofMinutes(2);

    private Terminations() {}

    /** With the deadline that the claim's {@code terminationGracePeriod} gives, if it has one. */
    public static Change start(Claim claim, Termination.Cause cause, String reason, Instant now) {
        Duration grace = claim.template().terminationGracePeriod();
        return start(claim, cause, reason, now, grace == null ? null : now.plus(grace));
    }

    /** For a node that a move has begun to empty. The trail counts its drain from then, and its grace period from now. */
    public static Change finish(Claim claim, Termination.Cause cause, String reason, Instant now, Move.Early early) {
        Duration grace = claim.template().terminationGracePeriod();
        Instant deadline = grace == null ? null : now.plus(grace);
        return going(
                claim,
                new Termination(cause, reason, early.since(), deadline, early.pods(), null, null),
                cause,
                reason,
                deadline);
    }

    /** For a claim that is going already, this can only bring its deadline forward. */
    public static Change start(
            Claim claim, Termination.Cause cause, String reason, Instant now, @Nullable Instant deadline) {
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
            return new Change();
        }
        return going(claim, next, cause, reason, deadline);
    }

    private static Change going(
            Claim claim, Termination next, Termination.Cause cause, String reason, @Nullable Instant deadline) {
        boolean fromEc2 =
                cause.interruption() || cause == Termination.Cause.MAINTENANCE || cause == Termination.Cause.IMPAIRED;
        String summary = "Node %s is going: %s".formatted(claim.hostName(), reason);
        return new Change()
                .put(claim.with().termination(next).seats(List.of()).build())
                .audit(AuditRecord.about(
                                List.of(claim),
                                fromEc2 ? AuditRecord.Kind.INTERRUPTION : AuditRecord.Kind.TERMINATION,
                                cause.label(),
                                summary)
                        .choice(Claims.option(claim))
                        .details(deadline == null ? Map.of() : Map.of("deadline", deadline.toString())));
    }

    /** What a notice about the claim's instance changes. The same notice again changes nothing. */
    public static Change onNotice(Claim claim, Notice notice, Instant now) {
        Instant end = notice.at().plus(WARNING);
        return switch (notice.kind()) {
            case SPOT_INTERRUPTION ->
                start(claim, Termination.Cause.SPOT_INTERRUPTION, "EC2 is taking the spot instance back", now, end);
            case RESERVATION_INTERRUPTION ->
                start(claim, Termination.Cause.RESERVATION_ENDED, "EC2 is taking the reserved instance back", now, end);
            case MAINTENANCE ->
                claim.terminating()
                        ? new Change()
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
                        ? new Change()
                        : new Change()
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
    public static List<Change> avoidance(Snapshot snapshot) {
        var latest = new TreeMap<String, Instant>();
        for (Claim claim : snapshot.claims()) {
            Termination termination = claim.termination();
            boolean takenBack = termination != null
                    && (termination.cause() == Termination.Cause.SPOT_INTERRUPTION
                            || termination.cause() == Termination.Cause.RESERVATION_ENDED);
            Instant since = termination != null && takenBack ? termination.startedAt() : claim.rebalanceAt();
            if (since != null && snapshot.now().isBefore(since.plus(Outage.TERM))) {
                latest.merge(
                        Outage.offering(claim.instanceType(), claim.zone(), claim.capacityType()),
                        since,
                        (a, b) -> a.isAfter(b) ? a : b);
            }
        }
        return latest.entrySet().stream()
                .map(entry -> new Change()
                        .put(new Outage(
                                Outage.Kind.AT_RISK,
                                List.of(entry.getKey()),
                                entry.getValue().plus(Outage.TERM),
                                entry.getKey() + " is avoided after word of an interruption")))
                .toList();
    }

    static boolean overdue(Termination termination, Instant now) {
        return termination.deadline() != null && !now.isBefore(termination.deadline());
    }
}
