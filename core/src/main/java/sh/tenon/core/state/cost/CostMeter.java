package sh.tenon.core.state.cost;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import sh.tenon.core.cost.CostHour;
import sh.tenon.core.state.StoredItem;

/**
 * The totals of the hour that is under way, and what the savings are measured against. The totals and the time that they
 * reach are one item, so a pass that crashes or runs twice counts no time twice.
 */
public record CostMeter(CostHour hour, Baselines baselines) implements StoredItem {
    public static final String KEY = "cost";

    /**
     * All in USD an hour, as of the last sample.
     *
     * @param staying the nodes that are neither going nor replacements in a move
     * @param changing the other nodes
     * @param consolidating those of the others that consolidation is removing
     * @param consolidated what consolidation has removed, less what has been launched since; oldest first
     * @param asleep by pool, the nodes that went when it fell asleep
     */
    public record Baselines(
            double staying,
            double changing,
            double consolidating,
            List<Removed> consolidated,
            Map<String, Double> asleep) {
        public static final Baselines NONE = new Baselines(0, 0, 0, List.of(), Map.of());
    }

    /** The nodes that consolidation removed in the hour that starts at this time. */
    public record Removed(Instant hour, double hourlyCost) {}

    @Override
    public String key() {
        return KEY;
    }

    /** The time that the totals reach. */
    public Instant until() {
        return hour.period().until();
    }
}
