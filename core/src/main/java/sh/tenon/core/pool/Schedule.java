package sh.tenon.core.pool;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.util.Optional;

/**
 * Opens whenever a {@link Cron} expression fires, and stays open for a duration. The duration is on the wall clock too, so
 * 19:00 and twelve hours end at 07:00 even on a night when the clocks change.
 */
public record Schedule(String schedule, Duration duration) {
    private static final int MAX_OVERLAPS = 50;

    /** Why this is not the name of a time zone, if it is not. */
    public static Optional<String> timeZoneProblem(String name) {
        return problemOf(() -> Cron.zone(name));
    }

    static Optional<String> problemOf(Runnable reading) {
        try {
            reading.run();
            return Optional.empty();
        } catch (IllegalArgumentException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    /** In this time zone, unless it names its own or the name is empty. */
    public Schedule in(String timeZone) {
        return new Schedule(Cron.in(timeZone, schedule), duration);
    }

    /** Why the schedule cannot be read, if it cannot. */
    public Optional<String> problem() {
        return problemOf(() -> new Cron(schedule));
    }

    /** Throws {@link IllegalArgumentException} if the schedule has a {@link #problem}. */
    public boolean openAt(Instant now) {
        var cron = new Cron(schedule);
        return open(cron, cron.wallClock(now));
    }

    /** When it next closes, however many of its openings overlap. Empty if there seems to be no end to them. */
    public Optional<Instant> closesAt(Instant now) {
        var cron = new Cron(schedule);
        LocalDateTime end = cron.wallClock(now);
        if (!open(cron, end)) return Optional.of(now);
        for (int openings = 0; open(cron, end); openings++) {
            if (openings == MAX_OVERLAPS) return Optional.empty();
            end = cron.lastUpTo(end).orElseThrow().plus(duration);
        }
        return Optional.of(cron.instantOf(end, now));
    }

    private boolean open(Cron cron, LocalDateTime time) {
        return cron.firstAfter(time.minus(duration).withNano(0))
                .filter(fired -> !fired.isAfter(time))
                .isPresent();
    }
}
