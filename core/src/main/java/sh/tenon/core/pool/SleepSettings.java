package sh.tenon.core.pool;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;

/**
 * What operators have said about the sleep of a whole cluster.
 *
 * @param request made by {@code tenon sleep}
 * @param wokenAt when {@code tenon wake} last ran. It ends every scheduled sleep that had begun, a pool's included
 */
@Buildable
public record SleepSettings(
        @Nullable SleepSchedule schedule,
        @Nullable Request request,
        @Nullable Instant wokenAt) implements SleepSettingsBuilder.With {
    public static final SleepSettings NONE = new SleepSettings(null, null, null);

    /**
     * An order to sleep now.
     *
     * @param until the schedule's next hour of waking, as it was then; null to sleep until {@code tenon wake}
     */
    public record Request(@Nullable Instant until, Duration deadline, boolean force) {}

    public SleepSettings sleeping(Instant now, Duration deadline, boolean force) {
        return withRequest(
                new Request(schedule == null ? null : schedule.nextWake(now).orElse(null), deadline, force));
    }

    public SleepSettings woken(Instant now) {
        return new SleepSettings(schedule, null, now);
    }

    /** Whether the schedule, the cluster's or a pool's, is in a sleep that no operator has ended. */
    public boolean asleepBy(SleepSchedule any, Instant now) {
        return any.asleepSince(now)
                .filter(began -> wokenAt == null || began.isAfter(wokenAt))
                .isPresent();
    }

    /** Whether they can stop a pod, now or later. */
    public boolean any() {
        return schedule != null || request != null;
    }
}
