package sh.tenon.functions;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import sh.tenon.core.reconcile.PassReport;
import sh.tenon.core.reconcile.PassReportBuilder;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.PassStatus;
import sh.tenon.core.state.PodRef;
import sh.tenon.functions.telemetry.Telemetry;
import sh.tenon.infra.queue.LifecycleEvents;
import sh.tenon.infra.stack.StackResources;
import tools.jackson.databind.JsonNode;

class TelemetryTest {
    private final HandlerHarness bench = new HandlerHarness();

    private PassReportBuilder report(PassReport.Outcome outcome) {
        return PassReportBuilder.builder()
                .cluster("lab")
                .passId("p1")
                .outcome(outcome)
                .longestWait(Duration.ofSeconds(7));
    }

    private AuditRecord record(int n) {
        return AuditRecord.about(List.of(), AuditRecord.Kind.LAUNCH_FAILED, "quota", "Says \"no\"\non two lines")
                .id("r" + n)
                .at(bench.now)
                .passId("p1")
                .claims(List.of("default-a"))
                .build();
    }

    private static String page(String name) throws IOException {
        return Files.readString(Path.of(System.getProperty("tenon.home"), name));
    }

    @Test
    void aPassIsOneLineThatHoldsEveryMetricThatAlarmsAndDocsName() throws IOException {
        new Telemetry(
                        "tenon",
                        Telemetry.Metrics.CLUSTERS,
                        bench.log,
                        new LifecycleEvents(bench.dependencies.aws(), "tenon"))
                .passed(
                        report(PassReport.Outcome.DONE)
                                .nodes(3)
                                .hourlyCost(0.5)
                                .alarms(List.of("probing"))
                                .build(),
                        Duration.ZERO);

        assertThat(bench.lines()).hasSize(1);
        JsonNode line = bench.lines().get(0);
        List<String> metrics = line.at("/_aws/CloudWatchMetrics/0/Metrics").findValuesAsString("Name");
        assertThat(metrics)
                .map(name -> name + "=" + line.required(name))
                .containsExactly(
                        "PassFailed=0.0", "NeedsAttention=1.0", "LongestWait=7.0", "Nodes=3.0", "HourlyCost=0.5");
        assertThat(Pattern.compile("MetricName(?:: |=\\\\\")(?!Approximate)(\\w+)")
                        .matcher(StackResources.clusterTemplate() + page("template.yaml"))
                        .results()
                        .map(match -> match.group(1)))
                .hasSameElementsAs(metrics);
        assertThat(page("docs/signals.md")).contains(metrics);
    }

    @Test
    void byDefaultPublishesOnlyWhatTheAlarmsNeed() {
        Telemetry telemetry = bench.dependencies.telemetry();
        PassReportBuilder report = report(PassReport.Outcome.DONE).nodes(3);
        telemetry.passed(report.alarms(List.of("probing")).build(), Duration.ZERO);
        telemetry.passed(report.alarms(List.of()).longestWait(Duration.ZERO).build(), Duration.ZERO);

        assertThat(bench.lines())
                .map(line -> line.at("/_aws/CloudWatchMetrics/0/Metrics").findValuesAsString("Name"))
                .containsExactly(List.of("PassFailed", "NeedsAttention", "LongestWait"), List.of("PassFailed"));
        assertThat(bench.lines()).allMatch(line -> line.required("Nodes").asInt() == 3);
    }

    @Test
    void publishesEachPoolOnlyIfAskedTo() throws IOException {
        Resources used = Resources.of(8000, Resources.GIB, 0).with(Resources.NODES, 2);
        PassReport report = report(PassReport.Outcome.DONE)
                .pools(List.of(
                        new PassStatus.PoolSummary("a", null, Map.of("cpu", 10_000L, "nodes", 10L), used, 0.25),
                        new PassStatus.PoolSummary("b", null, Map.of(), Resources.NONE, 0)))
                .build();
        for (Telemetry.Metrics wanted : Telemetry.Metrics.values())
            new Telemetry("tenon", wanted, bench.log, new LifecycleEvents(bench.dependencies.aws(), "tenon"))
                    .passed(report, Duration.ZERO);

        assertThat(bench.lines())
                .filteredOn(line -> line.has("NodePool"))
                .allMatch(line -> line.at("/_aws/CloudWatchMetrics/0/Dimensions")
                        .toString()
                        .equals("[[\"Stack\",\"Cluster\",\"NodePool\"]]"))
                .map(line -> line.path("NodePool").asString()
                        + line.at("/_aws/CloudWatchMetrics/0/Metrics").findValuesAsString("Name").stream()
                                .map(name -> name + "=" + line.required(name))
                                .toList())
                .containsExactly("a[Nodes=2.0, HourlyCost=0.25, LimitUsed=80.0]", "b[Nodes=0.0, HourlyCost=0.0]");
        assertThat(page("docs/signals.md")).contains("LimitUsed");
    }

    @Test
    void aPassThatDidNotRunDoesNotHideThatPassesHaveStopped() {
        bench.dependencies.telemetry().passed(report(PassReport.Outcome.BUSY).build(), Duration.ZERO);

        assertThat(bench.lines().get(0).has("_aws")).isFalse();
    }

    @Test
    void publishesTenAtATimeAndRepeatsThoseThatFailedInsideA200() {
        var first = new AtomicBoolean(true);
        bench.replies.put(
                "PutEvents",
                request -> request.path("Entries").size() == 2 && first.getAndSet(false)
                        ? "{\"FailedEntryCount\":1,\"Entries\":[{\"EventId\":\"a\"},{\"ErrorCode\":\"InternalFailure\"}]}"
                        : "{}");

        bench.dependencies
                .telemetry()
                .recorded("lab", IntStream.range(0, 12).mapToObj(this::record).toList());

        assertThat(bench.requests("PutEvents"))
                .extracting(request -> request.path("Entries").size())
                .containsExactlyInAnyOrder(10, 2, 1);
        assertThat(bench.requests("PutEvents"))
                .filteredOn(request -> request.path("Entries").size() == 1)
                .singleElement()
                .asString()
                .contains("r11");
        assertThat(bench.lines())
                .hasSize(12)
                .allMatch(line -> line.at("/claims/0").asString().equals("default-a")
                        && line.path("pass").asString().equals("p1"));
    }

    @Test
    void aLifecycleEventHasTheDocumentedFieldsAndStaysSmall() throws IOException {
        List<PodRef> pods = IntStream.range(0, 5000)
                .mapToObj(n -> new PodRef("a/p" + n, "a/w" + n, null))
                .toList();
        bench.dependencies.telemetry().recorded("lab", List.of(record(0).withPods(pods)));

        JsonNode detail = HandlerHarness.JSON.readTree(
                bench.requests("PutEvents").get(0).at("/Entries/0/Detail").asString());
        String schema = page("docs/signals.md").split("## Lifecycle events")[1].split("```json|```")[1];
        assertThat(detail.propertyNames())
                .hasSameElementsAs(
                        HandlerHarness.JSON.readTree(schema).path("detail").propertyNames());
        assertThat(detail.toString())
                .hasSizeLessThan(2000)
                .contains("\"pods\":5000", "\"truncated\":true", "\"kind\":\"launch-failed\"");
    }
}
