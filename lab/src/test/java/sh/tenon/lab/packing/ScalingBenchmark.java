package sh.tenon.lab.packing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;

/** Runs {@link PackingBenchmark}, and holds it to its scaling target. It wants a machine that is doing nothing else. */
class ScalingBenchmark {
    private static final String BYTES = "gc.alloc.rate.norm";

    @Test
    void tenTimesThePodsTakeAtMostTwelveTimesTheTimeAndMemory() throws RunnerException {
        var options = new OptionsBuilder()
                .include(PackingBenchmark.class.getName())
                .addProfiler(GCProfiler.class)
                .shouldFailOnError(true);
        Map<String, RunResult> results = new Runner(options.build())
                .run().stream()
                        .collect(Collectors.toMap(result -> result.getParams().getParam("scenario"), result -> result));
        for (String scenario : List.of("web:10000", "topology:10000", "unique:5000")) {
            RunResult small = results.get(scenario);
            RunResult large = results.get(scenario + "0");
            assertThat(large.getPrimaryResult().getScore()
                            / small.getPrimaryResult().getScore())
                    .as("the time of ten times %s", scenario)
                    .isLessThanOrEqualTo(12);
            assertThat(large.getSecondaryResults().get(BYTES).getScore()
                            / small.getSecondaryResults().get(BYTES).getScore())
                    .as("the bytes allocated for ten times %s", scenario)
                    .isLessThanOrEqualTo(12);
        }
    }
}
