package sh.tenon.core;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.LongRange;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class GoDurationTest {
    @ParameterizedTest
    @CsvSource({
        "0, PT0S",
        "90s, PT1M30S",
        "168h0m0s, PT168H",
        "1.5h, PT1H30M",
        "30m1h, PT1H30M",
        "250ms, PT0.25S",
        ".5s, PT0.5S",
        "3us, PT0.000003S"
    })
    void readsWhatGoDoes(String text, Duration duration) {
        assertThat(GoDuration.parse(text)).contains(duration);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "30", "7d", "-1s", "1h 30m", "h", "1H", "Never", "2562048h"})
    void refusesTheRest(String text) {
        assertThat(GoDuration.parse(text)).isEmpty();
    }

    @Property
    void readsBackWhatItPrints(@ForAll @LongRange(max = 9_000_000_000L) long seconds) {
        assertThat(GoDuration.parse(GoDuration.format(Duration.ofSeconds(seconds))))
                .contains(Duration.ofSeconds(seconds));
    }

    @Property
    void neverThrowsOrGoesNegative(
            @ForAll @Chars({'0', '9', '.', '-', 'h', 'm', 's', 'n'}) @StringLength(max = 24) String text) {
        assertThat(GoDuration.parse(text).filter(Duration::isNegative)).isEmpty();
    }
}
