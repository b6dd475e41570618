package sh.tenon.core.cost;

import java.time.Duration;
import java.time.Instant;

/** From one moment up to, and not including, another. It is empty if the second is no later than the first. */
public record Period(Instant from, Instant until) {
    public Period within(Period other) {
        return new Period(
                from.isAfter(other.from) ? from : other.from, until.isBefore(other.until) ? until : other.until);
    }

    /** Zero if it is empty. */
    public double hours() {
        return Math.max(0, Duration.between(from, until).toMillis()) / 3_600_000.0;
    }
}
