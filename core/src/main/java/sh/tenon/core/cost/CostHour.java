package sh.tenon.core.cost;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;

/**
 * The totals of one hour of the clock, which are stored as one row.
 *
 * @param period the part of the hour that they cover
 * @param unobserved when nodes ran and no sample of their pods was taken
 */
public record CostHour(Period period, List<CostLine> lines, Savings saved, List<Period> unobserved) {
    /** The hour that is under way is stored at least this often, and otherwise only when a sample differs from the last. */
    public static final Duration STORED_EVERY = Duration.ofMinutes(10);

    public static CostHour startingAt(Instant time) {
        return new CostHour(new Period(time, time), List.of(), Savings.NONE, List.of());
    }

    /** When the hour of the clock ends. */
    public Instant end() {
        return period.from().truncatedTo(ChronoUnit.HOURS).plus(Duration.ofHours(1));
    }
}
