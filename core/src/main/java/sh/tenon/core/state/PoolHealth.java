package sh.tenon.core.state;

import java.time.Instant;
import java.util.List;
import sh.tenon.core.Buildable;

/**
 * How a pool's latest launches went.
 *
 * @param failures fleet requests in a row that failed for a reason other than capacity
 * @param fruitless nodes in a row that never joined, or that did not help the pods they were bought for
 * @param retryAt the pool launches nothing before this
 * @param joined whether each of the last four nodes registered, oldest first
 */
@Buildable
public record PoolHealth(
        String pool, int failures, int fruitless, Instant retryAt, String lastError, List<Boolean> joined)
        implements Item, PoolHealthBuilder.With {
    private static final int FRUITLESS_BEFORE_PROBING = 3;

    public static PoolHealth fresh(String pool) {
        return new PoolHealth(pool, 0, 0, Instant.EPOCH, "", List.of());
    }

    @Override
    public String key() {
        return "pool#" + pool;
    }

    /** Whether the pool may have only one unproven node at a time. */
    public boolean probing() {
        return fruitless >= FRUITLESS_BEFORE_PROBING;
    }
}
