package sh.tenon.core.reconcile;

import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import sh.tenon.core.GoDuration;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.state.PassStatus;

/**
 * How long a pass waits for the list of all pods. In a large cluster, a cold function reads the list for a few seconds
 * in each pass, and does what is urgent in between. Passes that keep landing on other execution environments might
 * never finish the list, so after some minutes one waits for it.
 */
final class PodListTimeout {
    private static final String READ_ALL = "read-all";
    private static final Duration USUAL = Duration.ofSeconds(4);
    private static final Duration LONG = Duration.ofSeconds(45);
    private static final Duration LONG_AFTER = Duration.ofMinutes(3);
    private static final Duration ALARM_AFTER = Duration.ofMinutes(10);

    private PodListTimeout() {}

    static Duration of(PassStatus last, Instant now, Instant deadline) {
        boolean overdue =
                now.isAfter(last.taskTimes().getOrDefault(READ_ALL, now).plus(LONG_AFTER));
        return Collections.min(
                List.of(overdue ? LONG : USUAL, Duration.between(now, deadline).dividedBy(2)));
    }

    static Instant lastWholeRead(PassStatus last) {
        return last.taskTimes().getOrDefault(READ_ALL, Instant.EPOCH);
    }

    /** Notes how the read went among the tasks done, and has the next pass go on with one that is unfinished. */
    static void note(ReconcileContext pass, Map<String, Instant> done) {
        if (!pass.snapshot().cluster().partial()) {
            done.put(READ_ALL, pass.now());
            return;
        }
        pass.wakeIn(Duration.ZERO);
        if (pass.now()
                .isAfter(done.computeIfAbsent(READ_ALL, task -> pass.now()).plus(ALARM_AFTER))) {
            pass.alarm("no pass has read every pod in %s, so only urgent work is being done; the API server is too slow"
                    .formatted(GoDuration.format(ALARM_AFTER)));
        }
    }
}
