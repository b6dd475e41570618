package sh.tenon.core.pool;

import com.cronutils.model.CronType;
import com.cronutils.model.definition.CronDefinition;
import com.cronutils.model.definition.CronDefinitionBuilder;
import com.cronutils.model.time.ExecutionTime;
import com.cronutils.parser.CronParser;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.time.zone.ZoneOffsetTransition;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A five-field cron expression, read on the wall clock of a time zone: UTC, or the one named by a leading {@code CRON_TZ=}.
 *
 * <p>When the clocks go from 02:00 to 03:00, whatever was due in between happens at 03:00. When they go back from 03:00 to
 * 02:00, nothing happens a second time. An expression that fires in every hour names no time of day, and simply goes on.
 */
final class Cron {
    private static final Pattern ZONED = Pattern.compile("\\s*(?:CRON_)?TZ=(\\S*)\\s+(.*)");
    private static final int HOUR = 1;
    private static final CronDefinition UNIX = CronDefinitionBuilder.instanceDefinitionFor(CronType.UNIX);
    private static final int WEEKDAY = 4;
    private static final String VALUE = "(?:\\d{1,2}|[A-Za-z]{3})";
    private static final Pattern ENTRY = Pattern.compile("(?:\\*|" + VALUE + "(?:-" + VALUE + ")?)(?:/\\d{1,2})?");
    private static final Map<String, String> NICKNAMES = Map.of(
            "@annually",
            "0 0 1 1 *",
            "@yearly",
            "0 0 1 1 *",
            "@monthly",
            "0 0 1 * *",
            "@weekly",
            "0 0 * * 0",
            "@daily",
            "0 0 * * *",
            "@midnight",
            "0 0 * * *",
            "@hourly",
            "0 * * * *");

    private final ExecutionTime times;
    private final ZoneId zone;
    private final boolean everyHour;

    /** Throws {@link IllegalArgumentException} if it cannot be read. */
    Cron(String text) {
        Matcher zoned = ZONED.matcher(text);
        zone = zoned.matches() ? zone(zoned.group(1)) : ZoneOffset.UTC;
        String expression = zoned.matches() ? zoned.group(2) : text;
        String[] fields = NICKNAMES
                .getOrDefault(expression, expression)
                .replace('?', '*')
                .strip()
                .split("\\s+");
        for (int at = 0; at < fields.length; at++) fields[at] = forTheLibrary(fields[at], at == WEEKDAY);
        times = ExecutionTime.forCron(new CronParser(UNIX).parse(String.join(" ", fields)));
        everyHour = fields[HOUR].equals("*");
    }

    /** Only the names of the time zone database: an offset would not follow daylight saving. */
    static ZoneId zone(String name) {
        if (!ZoneId.getAvailableZoneIds().contains(name))
            throw new IllegalArgumentException(
                    "\"%s\" is not the name of a time zone, such as Europe/Berlin".formatted(name));
        return ZoneId.of(name);
    }

    /** The expression in this time zone, unless it names its own. */
    static String in(String timeZone, String text) {
        return timeZone.isEmpty() || ZONED.matcher(text).matches() ? text : "CRON_TZ=" + timeZone + " " + text;
    }

    ZoneId zone() {
        return zone;
    }

    /** When it first fires after this time. */
    Optional<Instant> next(Instant time) {
        return firstAfter(wallClock(time)).map(local -> instantOf(local, time));
    }

    /** When it last fired, up to and including this time. */
    Optional<Instant> last(Instant time) {
        return lastUpTo(wallClock(time)).map(local -> instantOf(local, time));
    }

    Optional<LocalDateTime> firstAfter(LocalDateTime local) {
        return times.nextExecution(local.atZone(ZoneOffset.UTC)).map(ZonedDateTime::toLocalDateTime);
    }

    Optional<LocalDateTime> lastUpTo(LocalDateTime local) {
        return times.lastExecution(local.plusSeconds(1).atZone(ZoneOffset.UTC)).map(ZonedDateTime::toLocalDateTime);
    }

    /** The latest time that the wall clock has shown, to the second. It stands still during a repeated hour. */
    LocalDateTime wallClock(Instant time) {
        LocalDateTime local = LocalDateTime.ofInstant(time.truncatedTo(ChronoUnit.SECONDS), zone);
        ZoneOffsetTransition change = zone.getRules().getTransition(local);
        return everyHour || change == null || time.isBefore(change.getInstant())
                ? local
                : change.getDateTimeBefore().minusSeconds(1);
    }

    /** When the wall clock first shows this time or a later one, as reckoned now. */
    Instant instantOf(LocalDateTime local, Instant now) {
        if (everyHour) return local.toInstant(zone.getRules().getOffset(now));
        ZoneOffsetTransition change = zone.getRules().getTransition(local);
        return change != null && change.isGap()
                ? change.getInstant()
                : local.atZone(zone).toInstant();
    }

    /** Spells the field so that the library reads it as Karpenter would. */
    private static String forTheLibrary(String field, boolean weekday) {
        List<String> entries = List.of(field.split(",", -1));
        // It indexes past the end of some malformed fields, such as a lone comma.
        for (String entry : entries) {
            if (!ENTRY.matcher(entry).matches()) {
                throw new IllegalArgumentException("\"%s\" is not a value, a range or a step".formatted(entry));
            }
        }
        // A star in one kind of day leaves the choice to the other kind, which it sees only if the star is alone.
        if (entries.contains("*") || entries.contains("*/1")) return "*";
        // Its week ends with a second Sunday, which an open step would reach and from which no range can start.
        return weekday ? field.replaceAll("(^|,)(?!7)(\\w+)/", "$1$2-6/").replaceAll("(?i)sun-", "0-") : field;
    }
}
