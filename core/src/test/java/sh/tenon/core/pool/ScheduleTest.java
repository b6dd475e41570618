package sh.tenon.core.pool;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.Tuple;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.GoDuration;

class ScheduleTest {
    private static final Instant A_MONDAY = Instant.parse("2026-01-05T00:00:00Z");

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0 9 * * mon-fri | 2026-01-05T08:59:59Z | false
            0 9 * * mon-fri | 2026-01-05T09:00:00Z | true
            0 9 * * MON-FRI | 2026-01-05T16:59:59Z | true
            0 9 * * mon-fri | 2026-01-05T17:00:00Z | false
            0 9 * * mon-fri | 2026-01-10T10:00:00Z | false
            0 22 * * 0      | 2026-01-05T05:00:00Z | true
            0 0 * * sat,sun | 2026-01-04T05:00:00Z | true
            0 0 * * sun-tue | 2026-01-05T05:00:00Z | true
            0 0 * * sun-tue | 2026-01-07T05:00:00Z | false
            0 0 * * 0-6     | 2026-01-04T05:00:00Z | true
            0 0 * * */2     | 2026-01-04T05:00:00Z | true
            0 0 * * */2     | 2026-01-05T05:00:00Z | false
            0 0 * * */2     | 2026-01-06T05:00:00Z | true
            0 0 * * mon/2   | 2026-01-04T05:00:00Z | false
            0 0 * * mon/2   | 2026-01-07T05:00:00Z | true
            0 0 *,15 * mon  | 2026-01-14T01:00:00Z | false
            0 0 15 * mon    | 2026-01-05T01:00:00Z | true
            0 0 15 * mon    | 2026-01-15T01:00:00Z | true
            0 0 15 * mon    | 2026-01-14T01:00:00Z | false
            0 0 ? jan *     | 2026-01-14T01:00:00Z | true
            @daily          | 2026-01-14T07:59:00Z | true
            @monthly        | 2026-01-14T01:00:00Z | false
            0 0 30 2 *      | 2026-03-02T01:00:00Z | false
            """)
    void isOpenForEightHoursAfterItFires(String schedule, Instant now, boolean open) {
        assertThat(new Schedule(schedule, Duration.ofHours(8)).openAt(now)).isEqualTo(open);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "0 9 * *",
                "0 0 9 * * *",
                "61 * * * *",
                "0 9 * * someday",
                "*/0 * * * *",
                ", * * * *",
                "- * * * *",
                "/ * * * *",
                "1, * * * *",
                "0 9 * * 1#",
                "TZ=Mars/Olympus 0 9 * * *",
                "CRON_TZ=+02:00 0 9 * * *",
                "@reboot"
            })
    void saysWhyAScheduleCannotBeRead(String schedule) {
        assertThat(new Schedule(schedule, Duration.ofHours(1)).problem()).isPresent();
    }

    @Property(tries = 200)
    void agreesWithLookingBackMinuteByMinute(
            @ForAll @IntRange(max = 59) int minute,
            @ForAll @IntRange(max = 23) int hour,
            @ForAll DayOfWeek day,
            @ForAll @IntRange(min = 1, max = 6000) int minutesOpen,
            @ForAll @IntRange(max = 1_000_000) int second) {
        Instant now = A_MONDAY.plusSeconds(second);
        boolean fired = IntStream.range(0, minutesOpen)
                .mapToObj(back -> now.atZone(ZoneOffset.UTC).minusMinutes(back))
                .anyMatch(time -> time.getMinute() == minute && time.getHour() == hour && time.getDayOfWeek() == day);
        var window = new Schedule(
                "%d %d * * %d".formatted(minute, hour, day.getValue() % 7), Duration.ofMinutes(minutesOpen));
        assertThat(window.openAt(now)).isEqualTo(fired);
    }

    @Property
    void neverThrowsForAScheduleThatItAccepts(@ForAll("schedules") String schedule) {
        var window = new Schedule(schedule, Duration.ZERO);
        if (window.problem().isEmpty()) assertThat(window.openAt(A_MONDAY)).isFalse();
    }

    /** Karpenter's reading: the two kinds of day are alternatives, unless one of them is a plain star. */
    @Property
    void agreesWithLookingBackForAnyListsRangesAndSteps(@ForAll long seed) {
        var random = new Random(seed);
        Field minute = Field.any(0, 59, random);
        Field hour = Field.any(0, 23, random);
        Field date = Field.any(1, 31, random);
        Field month = Field.any(1, 12, random);
        Field weekday = Field.any(0, 6, random);
        Instant now = A_MONDAY.plusSeconds(random.nextInt(100_000_000));
        int minutesOpen = 1 + random.nextInt(random.nextBoolean() ? 90 : 6000);
        boolean fired = IntStream.range(0, minutesOpen)
                .mapToObj(back -> now.atZone(ZoneOffset.UTC).minusMinutes(back))
                .anyMatch(time -> {
                    boolean onDate = date.values().contains(time.getDayOfMonth());
                    boolean onWeekday =
                            weekday.values().contains(time.getDayOfWeek().getValue() % 7);
                    return minute.values().contains(time.getMinute())
                            && hour.values().contains(time.getHour())
                            && month.values().contains(time.getMonthValue())
                            && ((date.star() || weekday.star()) ? (onDate && onWeekday) : (onDate || onWeekday));
                });

        String schedule = String.join(" ", minute.text(), hour.text(), date.text(), month.text(), weekday.text());
        assertThat(new Schedule(schedule, Duration.ofMinutes(minutesOpen)).openAt(now))
                .as("%s for %d minutes, at %s", schedule, minutesOpen, now)
                .isEqualTo(fired);
    }

    /** Berlin's clocks go from 02:00 to 03:00 at 01:00 UTC on 29 March 2026, and back at 01:00 UTC on 25 October. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0 9 * * *  | 8h  | 2026-03-28T08:00:00Z | 2026-03-28T16:00:00Z
            0 9 * * *  | 8h  | 2026-03-29T07:00:00Z | 2026-03-29T15:00:00Z
            0 19 * * * | 12h | 2026-03-28T18:00:00Z | 2026-03-29T05:00:00Z
            0 19 * * * | 12h | 2026-10-24T17:00:00Z | 2026-10-25T06:00:00Z
            30 2 * * * | 2h  | 2026-03-29T01:00:00Z | 2026-03-29T02:30:00Z
            30 0 * * * | 2h  | 2026-03-28T23:30:00Z | 2026-03-29T01:00:00Z
            30 2 * * * | 2h  | 2026-10-25T00:30:00Z | 2026-10-25T03:30:00Z
            30 0 * * * | 2h  | 2026-10-24T22:30:00Z | 2026-10-25T00:30:00Z
            0 0 * * 0  | 24h | 2026-10-24T22:00:00Z | 2026-10-25T23:00:00Z
            """)
    void opensOnceAndClosesOnceByTheWallClock(String cron, String duration, Instant opens, Instant closes) {
        var window = new Schedule(cron, GoDuration.parse(duration).orElseThrow()).in("Europe/Berlin");
        for (Instant now = opens.minusSeconds(7200);
                now.isBefore(closes.plusSeconds(7200));
                now = now.plusSeconds(300)) {
            boolean open = !now.isBefore(opens) && now.isBefore(closes);
            assertThat(window.openAt(now)).as("at %s", now).isEqualTo(open);
            if (open) assertThat(window.closesAt(now)).contains(closes);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"2026-03-28T22:00:00Z", "2026-10-24T22:00:00Z"})
    void anHourlyScheduleGoesOnWhileTheClocksChange(Instant evening) {
        var window = new Schedule("CRON_TZ=Europe/Berlin 50 * * * *", Duration.ofMinutes(20));
        for (int minute = 0; minute < 360; minute += 5)
            assertThat(window.openAt(evening.plusSeconds(60L * minute)))
                    .as("minute %d", minute)
                    .isEqualTo((minute + 10) % 60 < 20);
    }

    @Test
    void aSchedulesOwnTimeZoneComesFirst() {
        var window = new Schedule("TZ=Asia/Kolkata @daily", Duration.ofHours(1)).in("Europe/Berlin");
        assertThat(window.closesAt(Instant.parse("2026-01-05T18:30:00Z")))
                .contains(Instant.parse("2026-01-05T19:30:00Z"));
    }

    @Test
    void aWeekOfOfficeHoursIsFiftyAwakeWhenTheClocksChangeToo() {
        var schedule = new SleepSchedule(
                "0 18 * * *", "0 8 * * mon-fri", "America/New_York", Duration.ZERO, Duration.ZERO, false);
        Instant thursday = Instant.parse("2026-03-05T05:00:00Z");
        assertThat(IntStream.range(0, 168)
                        .filter(hour -> schedule.asleepSince(thursday.plusSeconds(3600L * hour))
                                .isEmpty()))
                .hasSize(50);
        assertThat(schedule.nextWake(Instant.parse("2026-03-07T00:00:00Z")))
                .contains(Instant.parse("2026-03-09T12:00:00Z"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0 19 * * * | 0 0 30 2 * | ''     | never fires
            0 19 * * * | 5 19 * * * | ''     | would never sleep
            0 19 * * * | 0 19 * * * | ''     | would never sleep
            19:00      | 0 8 * * *  | ''     | five fields
            0 19 * * * | 0 8 * * *  | Berlin | time zone
            """)
    void saysWhyASleepScheduleCannotBeUsed(String sleep, String wake, String zone, String why) {
        assertThat(new SleepSchedule(sleep, wake, zone, SleepSchedule.DEFAULT_LEAD, Duration.ZERO, false)
                        .problem()
                        .orElseThrow())
                .contains(why);
    }

    private record Field(String text, Set<Integer> values, boolean star) {
        static Field any(int min, int max, Random random) {
            var entries = new ArrayList<String>();
            var values = new HashSet<Integer>();
            do {
                int from = random.nextInt(min, max + 1);
                int to = random.nextInt(from, max + 1);
                int step = random.nextInt(3) == 0 ? random.nextInt(1, max + 1) : 0;
                String range = List.of("*", "*", from + "-" + to, "" + from).get(random.nextInt(4));
                if (range.equals("*")) from = min;
                if (!range.contains("-")) to = range.equals("*") || step > 0 ? max : from;
                for (int value = from; value <= to; value += Math.max(1, step)) values.add(value);
                entries.add(step == 0 ? range : range + "/" + step);
            } while (random.nextInt(5) == 0);
            return new Field(String.join(",", entries), values, entries.contains("*") || entries.contains("*/1"));
        }
    }

    @Provide
    Arbitrary<String> schedules() {
        Arbitrary<String> odd =
                Arbitraries.strings().withChars("0157*/,-?L#").ofMinLength(1).ofMaxLength(4);
        return Arbitraries.frequencyOf(Tuple.of(3, Arbitraries.of("*", "1", "2-5", "*/3", "1,3")), Tuple.of(1, odd))
                .list()
                .ofSize(5)
                .map(fields -> String.join(" ", fields));
    }
}
