package sh.tenon.infra.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import sh.tenon.core.cluster.PodShape;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Reads 150,000 running pods of 1,500 Deployments, and prints the time with and without parsing their JSON. */
class PodReaderBenchmark {
    private static final int PODS = 150_000;
    private static final int DEPLOYMENTS = 1_500;

    @Test
    void readsALargeCluster() {
        String sample = Yaml.parse(Samples.resource("workloads.yaml")).get(0).toString();
        List<byte[]> texts = IntStream.range(0, DEPLOYMENTS)
                .mapToObj(app -> sample.replace("web", "web" + app).getBytes(UTF_8))
                .toList();
        for (int round = 1; round <= 3; round++) {
            var reader = new PodReader();
            Set<PodShape> shapes = Collections.newSetFromMap(new IdentityHashMap<>());
            long reading = 0;
            long start = System.nanoTime();
            for (int pod = 0; pod < PODS; pod++) {
                JsonNode json = JsonMapper.shared().readTree(texts.get(pod % DEPLOYMENTS));
                long parsed = System.nanoTime();
                shapes.add(reader.pod(json).shape());
                reading += System.nanoTime() - parsed;
            }
            System.out.printf(
                    "round %d: %d ms, of which %d ms in the reader%n",
                    round, (System.nanoTime() - start) / 1_000_000, reading / 1_000_000);
            assertThat(shapes).hasSize(DEPLOYMENTS);
        }
    }
}
