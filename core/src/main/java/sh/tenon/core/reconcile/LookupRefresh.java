package sh.tenon.core.reconcile;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.Connection;
import sh.tenon.core.port.LookupCache;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatusBuilder;
import sh.tenon.core.state.SavedLookups;

/** The last step of a pass: it refreshes the saved look-ups when they are due, so that no launch or drain has to. */
final class LookupRefresh {
    private static final String TASK = "lookups";
    private static final String STALE = "stale-lookups";

    /** Free addresses and reservations are counted on being under a minute old while nodes start. */
    private static final Duration WHILE_BUSY = Duration.ofSeconds(45);

    private static final Duration WHILE_IDLE = Duration.ofMinutes(5);
    private static final Duration ALARM_AFTER = Duration.ofMinutes(30);

    private LookupRefresh() {}

    /**
     * Returns the look-ups to store, and notes in the status whether they are stale.
     *
     * @param read the control plane, if the pass could read the cluster. If not, the address that is saved may be the cause.
     */
    static SavedLookups run(
            Connection connection,
            StoredState state,
            CloudProvider.@Nullable ControlPlane read,
            PassStatusBuilder status,
            Instant now) {
        LookupCache cache = connection.cloud().lookups();
        Instant staleSince = state.lookups().staleSince();
        if (read != null && !due(state, read, status, now)) return new SavedLookups(cache.answers(), staleSince);
        if (read != null) cache.forgetUnwanted();
        Optional<String> failure =
                cache.refresh(connection.cluster()::together).stream().findFirst();
        Instant since = requireNonNullElse(staleSince, now);
        StatusReporter.notice(
                status,
                STALE,
                failure.map(why -> "A look-up has been failing since %s, so its last answer is in use: %s"
                        .formatted(since.truncatedTo(ChronoUnit.SECONDS), why)));
        var times = new TreeMap<>(status.taskTimes());
        times.put(TASK, now);
        status.taskTimes(times);
        return new SavedLookups(cache.answers(), failure.isPresent() ? since : null);
    }

    /** An outage that passes by itself wakes nobody. */
    static Optional<String> alarm(StoredState state, Instant now) {
        Instant since = state.lookups().staleSince();
        return Optional.ofNullable(state.status().notices().get(STALE))
                .filter(any -> since != null && now.isAfter(since.plus(ALARM_AFTER)));
    }

    private static boolean due(
            StoredState state, CloudProvider.ControlPlane controlPlane, PassStatusBuilder status, Instant now) {
        boolean busy = status.waiting().stream().anyMatch(entry -> entry.kind() != Unschedulable.Kind.ASLEEP)
                || controlPlane.zonalShifts() != null
                || state.lookups().staleSince() != null
                || state.all(NodeClaim.class).stream()
                        .anyMatch(claim -> now.isBefore(claim.createdAt().plus(WHILE_IDLE)));
        return PeriodicTasks.due(status.taskTimes(), TASK, busy ? WHILE_BUSY : WHILE_IDLE, now);
    }
}
