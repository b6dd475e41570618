package sh.tenon.infra.aws;

import static org.assertj.core.api.Assertions.assertThat;

import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;

class WildcardsTest {
    @Property
    void agreesWithARegularExpression(
            @ForAll @Chars({'a', 'b', '*', '?'}) @StringLength(max = 6) String pattern,
            @ForAll @Chars({'a', 'b'}) @StringLength(max = 6) String text) {
        assertThat(Wildcards.matches(pattern, text))
                .isEqualTo(text.matches(pattern.replace("*", ".*").replace("?", ".?")));
    }

    @Example
    void aBackslashMakesASignPlain() {
        assertThat(Wildcards.matches("a\\*\\\\", "a*\\")).isTrue();
        assertThat(Wildcards.matches("a\\*", "ab")).isFalse();
    }

    @Example
    void manyStarsDoNotStallIt() {
        assertThat(Wildcards.matches("*a".repeat(100) + "b", "a".repeat(256))).isFalse();
    }
}
