package sh.tenon.core.reconcile;

import java.time.Duration;
import java.time.Instant;
import java.util.stream.Stream;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.state.Launch;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;
import sh.tenon.core.state.SleepState;

/**
 * Decides whether a pass may leave the cluster and EC2 unread. A cluster that is all asleep and has no node left needs only a look
 * at the clock and at the operator's settings, and is read every five minutes in case anything else has changed.
 */
final class SleepingPass {
    private static final Duration READ_EVERY = Duration.ofMinutes(5);

    private SleepingPass() {}

    static boolean suffices(StoredState state, boolean hinted, Instant now) {
        SleepState sleep = state.sleep();
        PassStatus last = state.status();
        boolean followUpOwed = last.followUpAt() != null && last.at().isBefore(last.followUpAt());
        // No change in the cluster ends the sleep of the whole, but a pool's own schedule is in the cluster.
        boolean mayHaveChanged = (hinted || followUpOwed)
                && sleep.pools().values().stream().anyMatch(pool -> pool.trigger() == SleepState.Trigger.POOL_SCHEDULE);
        return sleep.whole()
                && sleep.needed().isEmpty()
                && !mayHaveChanged
                && sleep.settings().equals(state.settings().sleepOrNone())
                && sleep.wakesAt().map(now::isBefore).orElse(true)
                && Stream.of(NodeClaim.class, Launch.class, Move.class)
                        .allMatch(kind -> state.all(kind).isEmpty())
                && last.problems().isEmpty()
                && last.alarms().isEmpty()
                && Duration.between(PodListTimeout.lastWholeRead(last), now)
                                .abs()
                                .compareTo(READ_EVERY)
                        < 0;
    }
}
