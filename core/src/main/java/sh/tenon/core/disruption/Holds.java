package sh.tenon.core.disruption;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import sh.tenon.core.Backoff;
import sh.tenon.core.pass.Change;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.state.Claim;
import sh.tenon.core.state.Hold;
import sh.tenon.core.state.Outage;

/** Reads and makes the holds that keep a move that went wrong from being tried again at once. */
final class Holds {
    private static final Duration REMEMBERED = Duration.ofDays(1);
    private static final Duration AT_RISK = Duration.ofHours(1);

    private static final Duration AFTER_UNDOING = Duration.ofMinutes(30);

    /** Well beyond the life of a pass and of its last request. */
    private static final Duration LATE_CALL = Duration.ofMinutes(5);

    private Holds() {}

    static Optional<Hold> find(Snapshot snapshot, Hold.Kind kind, String subject) {
        return snapshot.state().find(Hold.keyOf(kind, subject), Hold.class);
    }

    static Optional<Hold> active(Snapshot snapshot, Hold.Kind kind, String subject) {
        return find(snapshot, kind, subject).filter(hold -> inForce(hold, snapshot));
    }

    /** An unchanged cluster would lead to the same move and the same failure, so these two also wait for pods to change. */
    static boolean inForce(Hold hold, Snapshot snapshot) {
        if (hold.waived()) return false;
        if (snapshot.now().isBefore(hold.until())) return true;
        boolean undone = hold.kind() == Hold.Kind.UNDONE || hold.kind() == Hold.Kind.WORKLOAD;
        return undone
                && snapshot.claims().stream()
                        .map(Claim::lastPodChangeAt)
                        .noneMatch(at -> at != null && at.isAfter(hold.until()));
    }

    /** Why a node is not to be consolidated for now, beyond what holds it from every move. */
    static Optional<String> fromConsolidation(Claim claim, Snapshot snapshot) {
        return on(claim, snapshot).or(() -> on(Hold.Kind.UNDONE, claim, snapshot));
    }

    static Optional<String> on(Claim claim, Snapshot snapshot) {
        return on(Hold.Kind.NODE, claim, snapshot);
    }

    private static Optional<String> on(Hold.Kind kind, Claim claim, Snapshot snapshot) {
        return active(snapshot, kind, claim.name())
                .filter(hold -> hold.setup().equals(snapshot.setupOf(claim.pool())))
                .map(Hold::reason);
    }

    static Hold calledOff(Claim claim, String reason, Snapshot snapshot) {
        return node(claim, reason, Duration.ofHours(12), snapshot);
    }

    /** Nothing was launched or disturbed, so asking again costs little. */
    static Hold stuck(Claim claim, String reason, Snapshot snapshot) {
        return node(claim, reason, Duration.ofMinutes(15), snapshot);
    }

    static Hold undone(Claim claim, String reason, Snapshot snapshot) {
        return doubling(
                Hold.Kind.UNDONE,
                claim.name(),
                snapshot.setupOf(claim.pool()),
                reason,
                AFTER_UNDOING,
                Duration.ofDays(1),
                snapshot);
    }

    /** What is left of the node is worth one new plan at once. */
    static Hold halfDone(Claim claim, String reason, Snapshot snapshot) {
        return unlessFirst(undone(claim, reason, snapshot), snapshot);
    }

    /** A workload has pods on many nodes, so the first time is only remembered. */
    static Hold undone(String workload, Snapshot snapshot) {
        String reason = "the last time %s was consolidated, a node had to be bought for it again".formatted(workload);
        return unlessFirst(
                doubling(Hold.Kind.WORKLOAD, workload, "", reason, AFTER_UNDOING, Duration.ofDays(30), snapshot),
                snapshot);
    }

    private static Hold unlessFirst(Hold hold, Snapshot snapshot) {
        return hold.strikes() > 1 ? hold : hold.waivedAt(snapshot.now());
    }

    static Hold rebalanced(Claim replacement) {
        return once(
                Hold.Kind.REBALANCED,
                replacement.name(),
                replacement.createdAt().plus(Duration.ofDays(1)),
                "it was itself bought for a rebalance recommendation less than a day ago");
    }

    static Hold forgotten(Claim claim, Snapshot snapshot) {
        return once(Hold.Kind.FORGOTTEN, claim.name(), snapshot.now().plus(LATE_CALL), "it may yet be terminated");
    }

    /** Notes the offerings that EC2 has warned of, and forgets the holds that no longer matter. */
    static List<Change> upkeep(Snapshot snapshot) {
        var changes = new ArrayList<Change>();
        for (Hold hold : snapshot.state().all(Hold.class)) {
            boolean ofClaim = hold.kind() != Hold.Kind.WORKLOAD && hold.kind() != Hold.Kind.OFFERING;
            if ((snapshot.now().isAfter(hold.until().plus(REMEMBERED)) && !inForce(hold, snapshot))
                    || (ofClaim && snapshot.state().claim(hold.subject()).isEmpty())) {
                changes.add(new Change().delete(hold));
            }
        }
        for (Claim claim : snapshot.servedClaims()) {
            if (claim.rebalanceAt() == null
                    || active(snapshot, Hold.Kind.OFFERING, offeringOf(claim)).isPresent()) continue;
            Instant until = snapshot.now().plus(AT_RISK);
            changes.add(
                    new Change().put(once(Hold.Kind.OFFERING, offeringOf(claim), until, "EC2 recommended leaving it")));
        }
        return changes;
    }

    static String offeringOf(Claim claim) {
        return Outage.offering(claim.instanceType(), claim.zone(), claim.capacityType());
    }

    private static Hold once(Hold.Kind kind, String subject, Instant until, String reason) {
        return new Hold(kind, subject, "", until, 1, reason, false);
    }

    private static Hold node(Claim claim, String reason, Duration longest, Snapshot snapshot) {
        String setup = snapshot.setupOf(claim.pool());
        return doubling(Hold.Kind.NODE, claim.name(), setup, reason, Duration.ofMinutes(2), longest, snapshot);
    }

    private static Hold doubling(
            Hold.Kind kind,
            String subject,
            String setup,
            String reason,
            Duration first,
            Duration longest,
            Snapshot snapshot) {
        int strikes = 1
                + find(snapshot, kind, subject)
                        .filter(earlier -> earlier.setup().equals(setup))
                        .map(Hold::strikes)
                        .orElse(0);
        Instant until = snapshot.now().plus(Backoff.doubled(first, strikes - 1, longest));
        return new Hold(kind, subject, setup, until, strikes, reason, false);
    }
}
