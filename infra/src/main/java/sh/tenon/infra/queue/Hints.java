package sh.tenon.infra.queue;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import sh.tenon.events.Message;

/**
 * Turns the webhook's calls into few requests for a pass.
 *
 * <p>A lone hint gets the next short slot. When they keep coming, the pass that the first one started is already
 * batching and waking itself, so the rest of them share one request for the end of each five seconds. The counts are
 * this sandbox's alone; losing them costs a pass or two.
 */
public final class Hints {
    private static final Duration BURST_SLOT = Duration.ofSeconds(5);
    /** More calls than this without a pause make a burst. */
    private static final int BURST = 20;

    private static final Duration PAUSE = Duration.ofSeconds(1);

    private record Streak(long calls, Instant lastAt, Instant requested) {}

    private final Consumer<Message.Pass> queue;
    private final InstantSource clock;
    private final Map<String, Streak> streaks = new HashMap<>();

    public Hints(Consumer<Message.Pass> queue, InstantSource clock) {
        this.queue = queue;
        this.clock = clock;
    }

    public synchronized void hint(String cluster) {
        Instant now = clock.instant();
        streaks.values().removeIf(streak -> streak.lastAt().plus(PAUSE).isBefore(now));
        Streak streak = streaks.getOrDefault(cluster, new Streak(0, now, Instant.EPOCH));
        Instant notBefore = SqsWakeups.close(now, streak.calls() < BURST ? SqsWakeups.SLOT : BURST_SLOT);
        if (!notBefore.equals(streak.requested())) queue.accept(new Message.Pass(cluster, notBefore, true));
        streaks.put(cluster, new Streak(streak.calls() + 1, now, notBefore));
    }
}
