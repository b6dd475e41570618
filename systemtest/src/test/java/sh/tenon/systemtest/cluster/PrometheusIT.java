package sh.tenon.systemtest.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.Proxy;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import sh.tenon.lab.local.support.ChildProcess;
import sh.tenon.lab.local.support.Disk;
import sh.tenon.lab.local.support.Loopback;
import sh.tenon.systemtest.command.OperatorCommands;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestLab;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * A real Prometheus scrapes the lab, and answers the queries of Tenon's dashboard. {@code -Dprometheus} names its binary.
 * {@code -Dkarpenter.dashboard} adds the JSON of Karpenter's capacity dashboard.
 */
@EnabledIfSystemProperty(named = "prometheus", matches = ".+")
@ExtendWith(SharedLab.class)
class PrometheusIT {
    /** The node exporter's, and not Karpenter's. */
    private static final String NOT_APPLYING = "node_boot_time_seconds";

    private final URI prometheus = Loopback.url("http", Loopback.freePort());

    @Test
    void everyQueryOfTheDashboardsReturnsData(TestLab lab, @TempDir Path folder) {
        Path config = lab.prometheusConfig();
        String job = Disk.read(config).replace("15s", "2s");
        String tokenless = job.replace("scrape_configs:\n", "")
                .replace("karpenter", "tokenless")
                .replaceFirst(" +authorization: .*\n", "");
        List<String> command = List.of(
                System.getProperty("prometheus"),
                "--config.file=" + Disk.write(config.resolveSibling("two-jobs.yml"), job + tokenless),
                "--storage.tsdb.path=" + folder.resolve("data"),
                "--web.listen-address=" + prometheus.getAuthority());
        try (ChildProcess server = ChildProcess.start(command, Map.of(), folder.resolve("log"))) {
            String pool = Samples.nodeClass("default")
                    + Samples.pool("default", List.of("spot"), "", "limits: {cpu: 100, memory: 400Gi}");
            lab.cluster().apply(pool + Samples.deployment("web", 2, "1", "1Gi"));
            lab.cluster().awaitRunning("default", 2);
            lab.cluster().kubectl("delete", "deployment", "web");
            lab.tickUntil("the empty node to go", () -> lab.cluster().nodes().isEmpty());
            lab.cluster()
                    .apply(Samples.deployment("shop", 3, "1", "1Gi") + Samples.deployment("huge", 1, "900", "1Gi"));
            lab.cluster().awaitRunning("default", 3);
            OperatorCommands.bringSampleForward(lab);
            server.awaitReady(() -> Disk.read(folder.resolve("log")).contains("Server is ready"));
            lab.tickUntil(
                    "a scrape of the new pods",
                    () -> value("count(karpenter_pods_state{name=~'shop-.*',phase='Running'})")
                            .equals("3"));

            List<String> queries = Stream.concat(
                            Stream.of(SharedLab.HOME.resolve("grafana/tenon.json")),
                            Stream.ofNullable(System.getProperty("karpenter.dashboard"))
                                    .map(Path::of))
                    .flatMap(file -> queries(JsonMapper.shared().readTree(Disk.read(file))))
                    .toList();
            assertThat(queries).hasSizeGreaterThan(20).allSatisfy(query -> {
                JsonNode result = query(query);
                System.out.printf("%3d series: %s%n", result.size(), query.replaceAll("\\s+", " "));
                assertThat(result.isEmpty()).as(query).isEqualTo(query.contains(NOT_APPLYING));
            });
            assertThat(value("sum(karpenter_nodes_total_pod_requests{resource_type='pods'})"))
                    .isEqualTo(Long.toString(
                            lab.cluster().running("default") + lab.cluster().running("kube-system")));
            assertThat(value("sum(karpenter_nodes_created_total)"))
                    .isEqualTo(Integer.toString(lab.aws().allInstances().size()));
            assertThat(value("scrape_samples_scraped{job='karpenter'}"))
                    .as("no line is a duplicate")
                    .isEqualTo(value("count({__name__=~'(karpenter|tenon)_.*'})"));
            assertThat(value("up{job='tokenless'} + scrape_samples_scraped{job='tokenless'}"))
                    .isEqualTo("0");
            assertThat(get("targets").toString()).contains("401 Unauthorized");
        }
    }

    /** Those of its panels and its variables, with every variable at All. */
    private static Stream<String> queries(JsonNode dashboard) {
        Stream<String> variables = Pattern.compile("label_values\\((.+?), (\\w+)\\)")
                .matcher(dashboard.path("templating").toString().replace("\\\"", "'"))
                .results()
                .map(call ->
                        "count by (%2$s) (%1$s) unless on (%2$s) vector(0)".formatted(call.group(1), call.group(2)));
        return Stream.concat(dashboard.path("panels").findValuesAsString("expr").stream(), variables)
                .distinct()
                .map(query -> query.replaceAll("\\$__\\w*interval", "1m")
                        .replace("$cluster", "lab")
                        .replace("$distribution_filter", "instance_type")
                        .replaceAll("\\$[a-z_]+", ".+"));
    }

    private String value(String query) {
        return query(query).at("/0/value/1").asString("");
    }

    private JsonNode query(String query) {
        return get("query?query=" + URLEncoder.encode(query, UTF_8)).requiredAt("/data/result");
    }

    private JsonNode get(String path) {
        try (InputStream in = prometheus
                .resolve("/api/v1/" + path)
                .toURL()
                .openConnection(Proxy.NO_PROXY)
                .getInputStream()) {
            return JsonMapper.shared().readTree(in);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
