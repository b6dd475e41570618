package sh.tenon.core.resource;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

class ResourcesTest {
    @Test
    void takesZeroForAbsent() {
        assertThat(Resources.of(0, 5, 0))
                .isEqualTo(new Resources(Map.of("memory", 5L)))
                .hasToString("memory=5");
    }

    @Test
    void looksOnlyAtWhatIsAskedFor() {
        Resources overcommitted = Resources.of(-100, 10, 1);
        assertThat(Resources.of(0, 10, 1).fitsIn(overcommitted)).isTrue();
        assertThat(Resources.of(1, 10, 1).fitsIn(overcommitted)).isFalse();
        assertThat(Resources.NONE.with(Resources.NVIDIA_GPU, 1).fitsIn(overcommitted))
                .isFalse();
    }

    @Test
    void neverWrapsRoundToSomethingThatFits() {
        Resources huge = Resources.of(0, 7L << 60, 0);
        assertThat(huge.plus(huge).memoryBytes()).isEqualTo(Long.MAX_VALUE);
        assertThat(Resources.sum(List.of(huge, huge, huge), each -> each).memoryBytes())
                .isEqualTo(Long.MAX_VALUE);
        assertThat(Resources.NONE.minus(huge).minus(huge).memoryBytes()).isNegative();
    }

    @Property(tries = 200)
    void addsSubtractsAndBoundsEachResourceByItself(@ForAll("amounts") Resources a, @ForAll("amounts") Resources b) {
        assertThat(a.plus(b).minus(b)).isEqualTo(a);
        assertThat(a.min(b).plus(a.max(b))).isEqualTo(a.plus(b));
        assertThat(a.fitsIn(b)).isEqualTo(a.max(b).equals(b));
    }

    @Provide
    Arbitrary<Resources> amounts() {
        return Arbitraries.maps(
                        Arbitraries.of("cpu", "memory", "pods"),
                        Arbitraries.longs().between(0, 1000))
                .ofMaxSize(3)
                .map(Resources::new);
    }
}
