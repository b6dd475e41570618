package sh.tenon.functions;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.Digest;
import sh.tenon.core.explain.ControllerHealth;
import sh.tenon.core.metrics.Exposition;
import sh.tenon.core.metrics.Metric;
import sh.tenon.core.metrics.Sample;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.functions.consumer.PrometheusEndpoint;
import sh.tenon.infra.Gzip;
import tools.jackson.databind.JsonNode;

class PrometheusEndpointTest {
    private static final String TOKEN = "0123456789abcdef0123456789abcdef";
    private static final String NEXT_TOKEN = TOKEN.toUpperCase(Locale.ROOT);

    private final HandlerHarness bench = new HandlerHarness();

    private static JsonNode scrape(PrometheusEndpoint endpoint, String cluster, Map<String, String> headers) {
        byte[] event = HandlerHarness.JSON.writeValueAsBytes(
                Map.of("pathParameters", Map.of("cluster", cluster), "headers", headers));
        return HandlerHarness.JSON.readTree(endpoint.answer(event, HandlerHarness.A_MINUTE));
    }

    private PrometheusEndpoint onTheTable(String... tokens) {
        String hashes = Stream.of(tokens).map(token -> Digest.of(token, 64)).collect(Collectors.joining(","));
        return PrometheusEndpoint.of(bench.dependencies, Map.of("TENON_TOKEN_SHA256", hashes));
    }

    private PrometheusEndpoint serving(List<Sample.PodState> pods) {
        var controller =
                new ControllerHealth(ClusterRegistration.of("tenon", "lab"), new StoredState(List.of()), bench.now);
        var exposition = new Exposition(controller, List.of(new Sample(List.of(), pods, List.of())));
        return new PrometheusEndpoint(List.of(Digest.of(TOKEN, 64)), cluster -> Optional.of(exposition), bench.log);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "Bearer", "Bearer ", "Bearer short", TOKEN, "Basic " + TOKEN, "Bearer x" + TOKEN})
    void readsLogsAndGivesNothingWithoutTheToken(String header) {
        for (PrometheusEndpoint endpoint : List.of(onTheTable(TOKEN), onTheTable("", "short"), onTheTable())) {
            JsonNode reply = scrape(endpoint, "lab", header.isEmpty() ? Map.of() : Map.of("authorization", header));

            assertThat(reply.path("statusCode").asInt()).isEqualTo(401);
            assertThat(reply.toString()).doesNotContain("karpenter", "lab");
        }
        assertThat(bench.requests("GetItem")).isEmpty();
        assertThat(bench.lines()).isEmpty();
    }

    @Test
    void takesEitherOfTwoTokensButNotTheirHash() {
        assertThat(List.of(TOKEN, NEXT_TOKEN, Digest.of(TOKEN, 64)))
                .map(token -> scrape(
                                onTheTable(TOKEN, NEXT_TOKEN), "unknown", Map.of("authorization", "Bearer " + token))
                        .path("statusCode")
                        .asInt())
                .containsExactly(404, 404, 401);
    }

    @Test
    void failsTheScrapeWhileTheTableCannotBeRead() {
        bench.replies.put("GetItem", request -> "{\"__type\":\"AccessDeniedException\"}");

        assertThat(scrape(onTheTable(TOKEN), "lab", Map.of("authorization", "Bearer " + TOKEN))
                        .path("statusCode")
                        .asInt())
                .isEqualTo(503);
    }

    @Test
    void keepsNamesInsideTheirLabels() {
        var endpoint = serving(List.of(new Sample.PodState("shop", "a\"} 9\nb\\", "", false, null)));

        assertThat(new String(
                        scrape(endpoint, "lab", Map.of("authorization", "Bearer " + TOKEN))
                                .path("body")
                                .binaryValue(),
                        UTF_8))
                .contains(",name=\"a\\\"} 9\\nb\\\\\"} 1\n");
    }

    @Test
    void compressesWhatLambdaCouldNotOtherwiseReturn() throws IOException {
        var endpoint = serving(IntStream.range(0, 40_000)
                .mapToObj(n -> new Sample.PodState("shop", "web-" + n, "node", true, null))
                .toList());

        JsonNode plain = scrape(endpoint, "lab", Map.of("authorization", "Bearer " + TOKEN));
        JsonNode packed =
                scrape(endpoint, "lab", Map.of("authorization", "Bearer " + TOKEN, "accept-encoding", "gzip"));

        assertThat(plain.path("statusCode").asInt()).isEqualTo(406);
        assertThat(packed.at("/headers/content-encoding").asString()).isEqualTo("gzip");
        assertThat(new String(Gzip.open(packed.path("body").binaryValue()).readAllBytes(), UTF_8)
                        .lines()
                        .filter(line -> line.startsWith("karpenter_pods_state{"))
                        .count())
                .isEqualTo(40_000);
    }

    @Test
    void theManualNamesEveryMetricAndTheDashboardNoOther() throws IOException {
        Path home = Path.of(System.getProperty("tenon.home"));
        List<String> names = Stream.of(Metric.values()).map(Metric::metricName).toList();

        assertThat(Files.readString(home.resolve("docs/signals.md"))).contains(names);
        assertThat(Pattern.compile("(karpenter|tenon)_\\w+")
                        .matcher(Files.readString(home.resolve("grafana/tenon.json")))
                        .results()
                        .map(MatchResult::group))
                .isNotEmpty()
                .isSubsetOf(names);
    }
}
