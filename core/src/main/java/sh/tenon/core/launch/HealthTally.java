package sh.tenon.core.launch;

import java.util.HashMap;
import java.util.Map;
import java.util.function.UnaryOperator;
import sh.tenon.core.pass.State;
import sh.tenon.core.state.PoolHealth;

/** Pools' health while one step counts several nodes, so that each count builds on the last before any is stored. */
public final class HealthTally {
    private final State state;
    private final Map<String, PoolHealth> byPool = new HashMap<>();

    public HealthTally(State state) {
        this.state = state;
    }

    /** Returns the item to store. */
    public PoolHealth update(String pool, UnaryOperator<PoolHealth> count) {
        PoolHealth next = count.apply(byPool.computeIfAbsent(pool, state::health));
        byPool.put(pool, next);
        return next;
    }
}
