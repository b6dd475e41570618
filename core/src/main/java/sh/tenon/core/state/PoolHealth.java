package sh.tenon.core.state;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import sh.tenon.core.Backoff;
import sh.tenon.core.Buildable;

/**
 * How a pool's latest launches went.
 *
 * @param setup a digest of the pool and its class as they were; an edit to either ends the wait
 * @param failures fleet requests in a row that failed for a reason other than capacity
 * @param fruitless nodes in a row that never joined, or that did not help the pods they were bought for
 * @param retryAt the pool launches nothing before this
 * @param joined whether each of the last four nodes registered, oldest first
 */
@Buildable
public record PoolHealth(
        String pool, String setup, int failures, int fruitless, Instant retryAt, String lastError, List<Boolean> joined)
        implements Item, PoolHealthBuilder.With {
    private static final int FRUITLESS_BEFORE_PROBING = 3;
    private static final int JOINS_REMEMBERED = 4;

    public static PoolHealth fresh(String pool) {
        return new PoolHealth(pool, "", 0, 0, Instant.EPOCH, "", List.of());
    }

    @Override
    public String key() {
        return "pool#" + pool;
    }

    /** Whether the pool may have only one unproven node at a time. */
    public boolean probing() {
        return fruitless >= FRUITLESS_BEFORE_PROBING;
    }

    public boolean waiting(String currentSetup, Instant now) {
        return now.isBefore(retryAt) && setup.equals(currentSetup);
    }

    /** Waits 5 s after the first failed request, and twice as long after each further one, up to 5 minutes. */
    public PoolHealth afterFailure(String currentSetup, String error, Instant now) {
        if (waiting(currentSetup, now)) return this;
        Duration wait = Backoff.doubled(Duration.ofSeconds(5), failures, Duration.ofMinutes(5));
        return new PoolHealth(pool, currentSetup, failures + 1, fruitless, now.plus(wait), error, joined);
    }

    /** Once probing, waits a minute, and twice as long after each failed probe, up to 30 minutes. */
    public PoolHealth afterFruitlessNode(String currentSetup, String error, Instant boughtAt, Instant now) {
        // A node bought before the wait began is of the same failed round, and is no new evidence.
        if (probing() && boughtAt.isBefore(retryAt) && setup.equals(currentSetup)) return this;
        PoolHealth counted = new PoolHealth(pool, currentSetup, failures, fruitless + 1, retryAt, error, joined);
        if (!counted.probing()) return counted;
        return counted.withRetryAt(now.plus(Backoff.doubled(
                Duration.ofMinutes(1), counted.fruitless - FRUITLESS_BEFORE_PROBING, Duration.ofMinutes(30))));
    }

    public PoolHealth afterUsefulNode() {
        return fruitless == 0 ? this : withFruitless(0).withRetryAt(Instant.EPOCH);
    }

    public PoolHealth afterJoin(boolean registered) {
        List<Boolean> all =
                Stream.concat(joined.stream(), Stream.of(registered)).toList();
        return withJoined(all.subList(Math.max(0, all.size() - JOINS_REMEMBERED), all.size()));
    }
}
