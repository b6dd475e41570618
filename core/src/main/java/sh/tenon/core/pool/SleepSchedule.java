package sh.tenon.core.pool;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * When a cluster or a pool sleeps: from each time that one {@link Cron} expression fires until the other does.
 *
 * @param timeZone of both expressions; empty for UTC
 * @param lead how long before {@code wake} the nodes are launched, so that the pods run by then
 * @param deadline how long PodDisruptionBudgets may hold pods back
 * @param force whether protected pods are stopped too
 */
public record SleepSchedule(
        String sleep, String wake, String timeZone, Duration lead, Duration deadline, boolean force) {
    public static final Duration DEFAULT_LEAD = Duration.ofMinutes(10);
    public static final Duration DEFAULT_DEADLINE = Duration.ofMinutes(5);

    private static final Instant ANY_TIME = Instant.parse("2026-01-01T00:00:00Z");

    /** Enough sleeps for those of a week, on any likely schedule. */
    private static final int SLEEPS_TRIED = 15;

    /** Why it cannot be used, if it cannot. */
    public Optional<String> problem() {
        return Schedule.problemOf(() -> {
            if (!timeZone.isEmpty()) Cron.zone(timeZone);
            for (String text : List.of(sleep, wake)) {
                if (new Schedule(text, Duration.ZERO).problem().isPresent())
                    throw new IllegalArgumentException(
                            "\"%s\" is not a cron schedule of five fields, such as \"0 19 * * mon-fri\""
                                    .formatted(text));
                if (cron(text).next(ANY_TIME).isEmpty())
                    throw new IllegalArgumentException("\"%s\" never fires".formatted(text));
            }
            if (nextSleep(ANY_TIME).isEmpty())
                throw new IllegalArgumentException(
                        "it would never sleep, since waking begins no later than sleeping; change the times, or shorten the lead");
        });
    }

    /** When the present sleep began. Empty while the schedule says to be awake. */
    public Optional<Instant> asleepSince(Instant now) {
        Instant woke = cron(wake).last(now.plus(lead)).orElse(Instant.MIN);
        return cron(sleep).last(now).filter(woke::isBefore);
    }

    /** The hour by which a sleep that goes on now is to have ended. */
    public Optional<Instant> nextWake(Instant now) {
        return cron(wake).next(now.plus(lead));
    }

    public Optional<Instant> nextSleep(Instant now) {
        Cron cron = cron(sleep);
        return Stream.iterate(cron.next(now), Optional::isPresent, time -> time.flatMap(cron::next))
                .limit(SLEEPS_TRIED)
                .flatMap(Optional::stream)
                .filter(time -> asleepSince(time).isPresent())
                .findFirst();
    }

    /** The time zone in which to tell operators of it. */
    public String shownIn() {
        return cron(wake).zone().getId();
    }

    private Cron cron(String text) {
        return new Cron(Cron.in(timeZone, text));
    }
}
