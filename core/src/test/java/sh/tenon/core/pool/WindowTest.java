package sh.tenon.core.pool;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.Tuple;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class WindowTest {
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
            0 0 15 * mon    | 2026-01-05T01:00:00Z | true
            0 0 15 * mon    | 2026-01-15T01:00:00Z | true
            0 0 15 * mon    | 2026-01-14T01:00:00Z | false
            0 0 ? jan *     | 2026-01-14T01:00:00Z | true
            @daily          | 2026-01-14T07:59:00Z | true
            @monthly        | 2026-01-14T01:00:00Z | false
            0 0 30 2 *      | 2026-03-02T01:00:00Z | false
            """)
    void isOpenForEightHoursAfterItFires(String schedule, Instant now, boolean open) {
        assertThat(new Window(schedule, Duration.ofHours(8)).openAt(now)).isEqualTo(open);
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
                "TZ=UTC 0 9 * * *",
                "@reboot"
            })
    void saysWhyAScheduleCannotBeRead(String schedule) {
        assertThat(new Window(schedule, Duration.ofHours(1)).problem()).isPresent();
    }

    @Property(tries = 200, seed = "1")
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
        var window =
                new Window("%d %d * * %d".formatted(minute, hour, day.getValue() % 7), Duration.ofMinutes(minutesOpen));
        assertThat(window.openAt(now)).isEqualTo(fired);
    }

    @Property(seed = "1")
    void neverThrowsForAScheduleThatItAccepts(@ForAll("schedules") String schedule) {
        var window = new Window(schedule, Duration.ZERO);
        if (window.problem().isEmpty()) assertThat(window.openAt(A_MONDAY)).isFalse();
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
