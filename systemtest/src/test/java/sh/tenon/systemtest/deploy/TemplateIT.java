package sh.tenon.systemtest.deploy;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.infra.manifest.yaml.Yaml;
import sh.tenon.infra.stack.StackResources;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.Shell;
import sh.tenon.testkit.Manual;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The templates, as the real SAM CLI builds, checks and transforms them. It runs late, so that CI need not wait for SAM to install. */
@Order(Integer.MAX_VALUE - 1)
class TemplateIT {
    private static final String CLUSTER_TEMPLATE = "infra/src/main/resources/sh/tenon/infra/stack/cluster.yaml";
    private static final List<String> FUNCTIONS =
            List.of("WebhookFunction", "RouterFunction", "ReconcilerFunction", "CatalogFunction", "PrometheusFunction");
    private static final Map<String, String> CONSUMERS =
            Map.of("RouterFunction", "EventQueue", "ReconcilerFunction", "WorkQueue");

    private static Sam sam;
    private static JsonNode template;

    @BeforeAll
    static void transform(@TempDir Path settings) throws IOException {
        sam = new Sam(settings, Map.of());
        template = JsonMapper.shared().readTree(sam.run("python", Shell.script("transform.py"), "template.yaml"));
    }

    private static JsonNode properties(String id) {
        return template.required("Resources").required(id).required("Properties");
    }

    private static List<JsonNode> all(String type) {
        return template.path("Resources")
                .valueStream()
                .filter(resource -> resource.path("Type").asString().equals(type))
                .map(resource -> resource.path("Properties"))
                .toList();
    }

    private static JsonNode only(String type, String mentioning) {
        List<JsonNode> found = all(type).stream()
                .filter(resource -> resource.toString().contains(mentioning))
                .toList();
        assertThat(found).as("%s of %s", type, mentioning).hasSize(1);
        return found.get(0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"template.yaml", CLUSTER_TEMPLATE})
    void passesTheLinter(String file) {
        assertThat(sam.run("sam", "validate", "--lint", "--template", file)).contains("is a valid");
    }

    @Test
    void buildsEveryFunctionFromThePackagedJarsWithinLambdasLimit(@TempDir Path build) throws IOException {
        Path packaged = SharedLab.HOME.resolve("functions/target/function/lib/sh.tenon.tenon-functions.jar");
        Object before = Files.getAttribute(packaged, "unix:ctime");

        sam.run("sam", "build", "--build-dir", build);

        assertThat(Files.getAttribute(packaged, "unix:ctime"))
                .as("what Maven has just packaged is not built again")
                .isEqualTo(before);
        for (String function : FUNCTIONS) {
            Path lib = build.resolve(function).resolve("lib");
            assertThat(lib.resolve(packaged.getFileName())).hasSameBinaryContentAs(packaged);
            try (Stream<Path> jars = Files.list(lib)) {
                assertThat(jars.mapToLong(jar -> jar.toFile().length()).sum()).isLessThan(250_000_000);
            }
        }
    }

    @Test
    void everyCallerReachesASnapStartAlias() {
        for (String function : FUNCTIONS) {
            assertThat(properties(function).at("/SnapStart/ApplyOn/Fn::If").valueStream())
                    .map(JsonNode::asString)
                    .containsExactly("UsesSnapStart", "PublishedVersions", "None");
            assertThat(only("AWS::Lambda::Alias", function)
                            .path("FunctionVersion")
                            .toString())
                    .contains(function + "Version");
        }
        Stream<JsonNode> callers = Stream.of(
                        "AWS::Lambda::EventSourceMapping",
                        "AWS::Events::Rule",
                        "AWS::ApiGatewayV2::Api",
                        "AWS::Lambda::Permission")
                .flatMap(type -> all(type).stream());
        assertThat(callers.flatMap(caller -> Pattern.compile(
                                "(?:Webhook|Router|Reconciler|Catalog|Prometheus)Function(?:Aliaslive)?\\b")
                        .matcher(caller.toString())
                        .results()))
                .map(match -> match.group())
                .isNotEmpty()
                .allMatch(name -> name.endsWith("Aliaslive"));
    }

    @Test
    void changingOnlyAParameterPublishesAVersion() {
        Set<String> parameters = Set.copyOf(template.path("Parameters").propertyNames());
        assertThat(properties("ReconcilerFunction").findValuesAsString("Ref"))
                .contains("ReconcilerMemory", "SubnetIds");
        for (String function : FUNCTIONS) {
            // SnapStart and Dashboard reach functions through conditions.
            List<String> used = Stream.concat(
                            properties(function).toString().contains("DashboardLacksMetrics")
                                    ? Stream.of("SnapStart", "Dashboard")
                                    : Stream.of("SnapStart"),
                            properties(function).findValuesAsString("Ref").stream())
                    .filter(parameters::contains)
                    .toList();

            assertThat(only("AWS::Lambda::Version", function)
                            .path("Description")
                            .findValuesAsString("Ref"))
                    .as(function)
                    .hasSameElementsAs(used);
        }
    }

    @Test
    void thereIsNoPrometheusEndpointUnlessATokenIsGiven() {
        assertThat(template.at("/Parameters/PrometheusTokenSha256/Default").asString())
                .isEmpty();
        assertThat(template.path("Resources")
                        .propertyStream()
                        .filter(entry -> entry.getKey().startsWith("Prometheus")))
                .hasSizeGreaterThan(5)
                .allMatch(entry -> entry.getValue().path("Condition").asString().equals("HasPrometheus"));
        assertThat(only("AWS::Lambda::Version", "ReconcilerFunction")
                        .path("Description")
                        .toString())
                .contains("HasPrometheus");
    }

    @Test
    void everyRoleTakesThePermissionsBoundary() {
        assertThat(all("AWS::IAM::Role"))
                .hasSameSizeAs(FUNCTIONS)
                .allMatch(role -> role.path("PermissionsBoundary").toString().contains("PermissionsBoundaryArn"));
    }

    @Test
    void noSnapshotGoesUncalledForFourteenDays() {
        for (String target : List.of(
                "WebhookFunction", "ReconcilerFunction", "CatalogFunction", "PrometheusFunction", "\"EventQueue\"")) {
            assertThat(all("AWS::Events::Rule"))
                    .as(target)
                    .anyMatch(rule -> rule.path("Targets").toString().contains(target)
                            && rule.path("ScheduleExpression").asString("").matches("rate\\(1 (minute|hour|day)\\)"));
        }
    }

    @Test
    void reservesNoConcurrencyAndThrottlesTheWebhookInstead() {
        assertThat(template.toString())
                .doesNotContain("ReservedConcurrentExecutions", "ProvisionedConcurrency", "MaximumConcurrency");
        JsonNode stage = all("AWS::ApiGatewayV2::Stage").get(0);
        assertThat(stage.at("/DefaultRouteSettings/ThrottlingRateLimit").asInt())
                .isBetween(1, 5);
        assertThat(stage.has("AccessLogSettings"))
                .as("an access log would hold the secret")
                .isFalse();
        assertThat(template.at("/Parameters/ReconcilerMemory/Default").asInt()).isLessThanOrEqualTo(3008);
    }

    @Test
    void consumersMayWakeThemselvesWaitForNoWindowAndFailByRecord() {
        CONSUMERS.forEach((function, queue) -> {
            JsonNode mapping = only("AWS::Lambda::EventSourceMapping", function);
            int timeout = properties(function).path("Timeout").asInt();

            assertThat(properties(function).path("RecursiveLoop").asString()).isEqualTo("Allow");
            assertThat(mapping.has("MaximumBatchingWindowInSeconds")).isFalse();
            assertThat(mapping.path("FunctionResponseTypes").toString()).contains("ReportBatchItemFailures");
            assertThat(properties(queue).path("VisibilityTimeout").asInt()).isBetween(timeout + 1, timeout + 15);
            assertThat(properties(queue).at("/RedrivePolicy/maxReceiveCount").asInt())
                    .isGreaterThanOrEqualTo(5);
            JsonNode deadLetters = properties(properties(queue)
                    .at("/RedrivePolicy/deadLetterTargetArn/Fn::GetAtt/0")
                    .asString());
            assertThat(deadLetters.path("FifoQueue"))
                    .isEqualTo(properties(queue).path("FifoQueue"));
        });
    }

    @Test
    void eventBridgeMaySendForEveryRuleThatTargetsTheQueue() {
        List<String> rules = template.path("Resources")
                .propertyStream()
                .filter(entry ->
                        entry.getValue().at("/Properties/Targets").toString().contains("Queue\""))
                .map(Map.Entry::getKey)
                .toList();

        assertThat(rules)
                .hasSize(4)
                .allMatch(rule -> properties(rule)
                        .at("/Targets/0/Arn/Fn::GetAtt/0")
                        .asString()
                        .equals("EventQueue"));
        assertThat(properties("EventQueuePolicy").toString()).contains(rules).contains("events.amazonaws.com");
        assertThat(properties("EventQueue").has("KmsMasterKeyId"))
                .as("EventBridge cannot use AWS's own key")
                .isFalse();
    }

    @Test
    void theTableOutlivesTheStackAndLogsDoNotLastForEver() {
        assertThat(template.at("/Resources/Table/DeletionPolicy").asString()).startsWith("Retain");
        assertThat(properties("Table").has("TableName"))
                .as("a name would block the next stack")
                .isFalse();
        assertThat(properties("Table")
                        .at("/PointInTimeRecoverySpecification/PointInTimeRecoveryEnabled")
                        .asBoolean())
                .isTrue();
        assertThat(properties("Table")
                        .at("/TimeToLiveSpecification/AttributeName")
                        .asString())
                .isEqualTo("expiresAt");
        for (String function : FUNCTIONS) {
            assertThat(properties(properties(function)
                                    .at("/LoggingConfig/LogGroup/Ref")
                                    .asString())
                            .has("RetentionInDays"))
                    .isTrue();
        }
    }

    @Test
    void theManualNamesEveryParameterAndOutput() {
        String manual = Manual.text("docs/deploy.md") + Manual.text("docs/connect.md");
        for (JsonNode each : List.of(
                template,
                Yaml.parse(StackResources.clusterTemplate().replaceAll("![A-Z]\\w+", ""))
                        .get(0))) {
            assertThat(manual)
                    .contains(each.path("Parameters").propertyNames())
                    .contains(each.path("Outputs").propertyNames());
        }
    }
}
