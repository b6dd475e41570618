package sh.tenon.core.resource;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.From;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.LongRange;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class QuantityTest {
    @ParameterizedTest
    @CsvSource({
        "cpu, 250m, 250",
        "cpu, 1.5, 1500",
        "cpu, .5, 500",
        "cpu, 2., 2000",
        "cpu, 1k, 1000000",
        "cpu, 1n, 1",
        "cpu, 1500u, 2",
        "cpu, +1, 1000",
        "memory, 1.5Gi, 1610612736",
        "memory, 1G, 1000000000",
        "memory, 129e6, 129000000",
        "memory, 1E3, 1000",
        "memory, 1E, 1000000000000000000",
        "memory, 100m, 1",
        "memory, 0, 0",
        "memory, 9Ei, 9223372036854775807",
        "nvidia.com/gpu, 2, 2"
    })
    void readsAmountsAndRoundsThemUp(String resource, String text, long amount) {
        assertThat(Quantity.parse(resource, text)).isEqualTo(amount);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "-1", "1GB", "1gi", "1K", "1 Gi", "Gi", ".", "1e", "1,5", "1mi", "0x10", "1e999"})
    void refusesWhatIsNoQuantity(String text) {
        assertThatThrownBy(() -> Quantity.parse("memory", text))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining('"' + text + '"');
    }

    @Property
    void readsBackWhatItPrints(@ForAll @From("resources") String resource, @ForAll @LongRange(min = 0) long amount) {
        assertThat(Quantity.parse(resource, Quantity.format(resource, amount))).isEqualTo(amount);
    }

    @Property
    void givesZeroOrMoreOrRefusesWithAReason(
            @ForAll @Chars({'0', '1', '9', '.', '+', '-', 'e', 'E', 'i', 'm', 'G'}) @StringLength(max = 8)
                    String text) {
        try {
            assertThat(Quantity.parse("cpu", text)).isNotNegative();
        } catch (IllegalArgumentException refusal) {
            assertThat(refusal).hasMessageContaining("is not a quantity");
        }
    }

    @Provide
    Arbitrary<String> resources() {
        return Arbitraries.of("cpu", "memory", "hugepages-2Mi", "pods");
    }
}
