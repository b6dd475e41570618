package sh.tenon.core.state.cost;

import static java.util.Objects.requireNonNullElse;

import java.time.Instant;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cost.Period;
import sh.tenon.core.state.StoredItem;
import sh.tenon.core.state.Termination;

/**
 * What a node costs, and for which time. It is stored only when the node's claim is deleted, and until the
 * {@link CostMeter} has passed the node's end.
 *
 * @param name its claim's
 * @param hourlyCost USD at today's prices
 * @param onDemandHourlyCost the same for an on-demand instance
 * @param claimedHourlyCost as its claim has it, which does not move with prices
 * @param until null while it is not known when it ends
 * @param cause why it goes; null if it stays
 */
public record BilledNode(
        String name,
        String pool,
        String capacityType,
        double hourlyCost,
        double onDemandHourlyCost,
        double claimedHourlyCost,
        Instant from,
        @Nullable Instant until,
        Termination.@Nullable Cause cause)
        implements StoredItem {
    @Override
    public String key() {
        return "billed#" + name;
    }

    public boolean endedBy(Instant time) {
        return until != null && !until.isAfter(time);
    }

    /** For how long it was billed in this period. */
    public double hoursIn(Period period) {
        return new Period(from, requireNonNullElse(until, period.until()))
                .within(period)
                .hours();
    }
}
