package sh.tenon.functions;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.Digest;
import sh.tenon.core.catalog.InstanceType;
import sh.tenon.core.explain.ControllerHealth;
import sh.tenon.core.metrics.Exposition;
import sh.tenon.core.metrics.Sample;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.core.resource.Resources;
import sh.tenon.functions.consumer.PrometheusEndpoint;
import sh.tenon.infra.catalog.CatalogFile;
import sh.tenon.infra.dynamo.DynamoSamples;
import tools.jackson.databind.JsonNode;

/** The sizes of the stored sample and of a scrape, for generated clusters with 30 pods on each node. */
class PrometheusBenchmark {
    private static final String TOKEN = "t".repeat(32);

    @ParameterizedTest
    @ValueSource(ints = {10, 1000, 5000})
    void sizes(int nodes) throws IOException {
        var bench = new HandlerHarness();
        List<Sample> parts = generate(nodes, bench.now);
        new DynamoSamples(bench.dependencies.aws(), "table", () -> bench.now)
                .write(
                        "lab",
                        IntStream.range(0, Sample.PARTS).boxed().collect(Collectors.toMap(part -> part, parts::get)));
        IntSummaryStatistics rows = bench.requests("BatchWriteItem").get(0).findValues("B").stream()
                .mapToInt(packed -> packed.binaryValue().length)
                .summaryStatistics();
        var controller =
                new ControllerHealth(ClusterRegistration.of("tenon", "lab"), new StoredState(List.of()), bench.now);
        var endpoint = new PrometheusEndpoint(
                List.of(Digest.of(TOKEN, 64)), cluster -> Optional.of(new Exposition(controller, parts)), bench.log);
        byte[] event = HandlerHarness.JSON.writeValueAsBytes(Map.of(
                "pathParameters", Map.of("cluster", "lab"),
                "headers", Map.of("authorization", "Bearer " + TOKEN, "accept-encoding", "gzip")));

        long started = System.nanoTime();
        JsonNode reply = HandlerHarness.JSON.readTree(endpoint.answer(event, HandlerHarness.A_MINUTE));
        long millis = (System.nanoTime() - started) / 1_000_000;

        assertThat(rows.getMax()).isLessThan(400_000);
        assertThat(reply.path("statusCode").asInt()).isEqualTo(200);
        System.out.printf(
                "%d nodes: %d KB stored, %d series, %d KB sent, %d ms%n",
                nodes,
                rows.getSum() / 1000,
                new Exposition(controller, parts)
                        .text()
                        .filter(line -> !line.startsWith("#"))
                        .count(),
                reply.path("body").binaryValue().length / 1000,
                millis);
    }

    private static List<Sample> generate(int nodes, Instant now) {
        var random = new Random(1);
        List<Sample> parts = Stream.generate(() -> new Sample(new ArrayList<>(), new ArrayList<>(), List.of()))
                .limit(Sample.PARTS)
                .toList();
        List<InstanceType> types = CatalogFile.bundled().types();
        for (int n = 0; n < nodes; n++) {
            String name = "ip-10-%d-%d-%d.ec2.internal".formatted(random.nextInt(4), n / 20, random.nextInt(250));
            InstanceType type = types.get(random.nextInt(20) * 30);
            var labels = new TreeMap<>(Map.of(
                    "nodepool",
                    "default",
                    "zone",
                    "us-east-1" + "abc".charAt(n % 3),
                    "arch",
                    type.arch(),
                    "capacity_type",
                    "spot",
                    "instance_type",
                    type.name()));
            for (int more = 0; more < 16; more++) labels.put("instance_property_" + more, type.family());
            Resources size = Resources.of(type.vcpus() * 1000L, type.memoryMib() * Resources.MIB, 110)
                    .with(Resources.EPHEMERAL_STORAGE, 20 * Resources.GIB);
            Sample part = parts.get(n % Sample.PARTS);
            part.nodes()
                    .add(new Sample.NodeUsage(
                            name,
                            labels,
                            now.minusSeconds(random.nextInt(1_000_000)),
                            size,
                            size,
                            Resources.of(random.nextInt(400) * 10L, random.nextInt(999) * Resources.MIB, 30),
                            Resources.of(200, Resources.GIB, 3)));
            for (int pod = 0; pod < 30; pod++) {
                int workload = random.nextInt(nodes);
                part.pods()
                        .add(new Sample.PodState(
                                "team-" + workload % 40,
                                "service-%d-%s-%s"
                                        .formatted(
                                                workload,
                                                Digest.of("w" + workload, 10),
                                                Integer.toString(random.nextInt(1 << 25), 32)),
                                name,
                                true,
                                null));
            }
        }
        parts.forEach(part -> part.pods()
                .sort(Comparator.comparing(Sample.PodState::namespace).thenComparing(Sample.PodState::name)));
        return parts;
    }
}
