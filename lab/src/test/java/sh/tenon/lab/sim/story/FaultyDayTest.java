package sh.tenon.lab.sim.story;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FaultyDayTest {
    private static final int FIRST = Integer.getInteger("first", 1);
    private static final int SEEDS = Integer.getInteger("seeds", 200);

    @Test
    void everyInvariantHoldsOnEverySeed() {
        var struck = new ConcurrentHashMap<Fault, Integer>();
        var done = new AtomicLong();
        var passes = new AtomicLong();
        var instances = new AtomicLong();
        List<String> broken = LongStream.range(FIRST, FIRST + (long) SEEDS)
                .parallel()
                .mapToObj(FaultyDay::run)
                .flatMap(story -> {
                    story.faults().forEach(mishap -> struck.merge(mishap.fault(), 1, Integer::sum));
                    long count = done.incrementAndGet();
                    if (count % 500 == 0) System.out.printf("%d of %d seeds%n", count, SEEDS);
                    passes.addAndGet(story.passes());
                    instances.addAndGet(story.launched());
                    return story.violations().stream()
                            .map(violation ->
                                    "tenon simulate --faults --seed %d: %s".formatted(story.seed(), violation));
                })
                .peek(System.out::println)
                .toList();
        System.out.printf(
                "%d seeds, %d passes, %d instances, %d violations, %d faults: %s%n",
                SEEDS,
                passes.get(),
                instances.get(),
                broken.size(),
                struck.values().stream().mapToInt(Integer::intValue).sum(),
                new TreeMap<>(struck));
        assertThat(broken).isEmpty();
        assertThat(struck).as("the faults that struck").containsKeys(Fault.values());
    }

    /** A call hangs for minutes: a termination while the table is lost, or a drain while its node's name is taken. */
    @ParameterizedTest
    @ValueSource(longs = {3985, 7228, 7049})
    void aCallThatArrivesVeryLateDoesNoHarm(long seed) {
        assertThat(FaultyDay.run(seed).violations()).isEmpty();
    }

    @Test
    void seedReplaysTheSameRun() {
        assertThat(FaultyDay.run(3)).isEqualTo(FaultyDay.run(3));
    }

    @Test
    void takingAnySafeguardAwayBreaksTheInvariantThatItKeeps() {
        Stream.of(Safeguard.values()).parallel().forEach(safeguard -> {
            OptionalLong caught = LongStream.concat(LongStream.of(safeguard.seed), LongStream.rangeClosed(1, 500))
                    .filter(seed -> safeguard.runWithout(seed).violations().stream()
                            .anyMatch(violation -> violation.invariant() == safeguard.keeps))
                    .findFirst();
            assertThat(caught).as("a seed that misses %s", safeguard).isPresent();
            assertThat(FaultyDay.run(caught.getAsLong()).violations())
                    .as("that seed with %s", safeguard)
                    .isEmpty();
            System.out.printf(
                    "Without %s, seed %d breaks %s%n", safeguard, caught.getAsLong(), safeguard.keeps.label());
        });
    }
}
