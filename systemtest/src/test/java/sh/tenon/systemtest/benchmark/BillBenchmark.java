package sh.tenon.systemtest.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.lab.local.lambda.LabFunction;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.lab.AwsRequest;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestAws;
import sh.tenon.systemtest.lab.TestLab;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Counts what Tenon does for a cluster, on the real clock, and prices a month of it at list prices
 * in us-east-1 with no free tier. {@code -Dtenon.bill.minutes} shortens the hour.
 */
@ExtendWith(SharedLab.class)
class BillBenchmark {
    private static final double HOURS_A_MONTH = 730;
    private static final double PER_GB_SECOND = 0.0000133334;
    /** The lab cannot tell Lambda's billed time, so these are generous guesses. A pass adds its measured time. */
    private static final double SECONDS_A_CALL = 0.25;

    private static final double SECONDS_A_REFRESH = 30;
    /** Lambda's start, report and runtime lines. */
    private static final int PLATFORM_LOG_BYTES = 900;
    /** Five pollers, each with a long poll of 20 seconds. */
    private static final double POLLS_AN_HOUR = 5 * 180;

    private static final int MINUTES = Integer.getInteger("tenon.bill.minutes", 60);

    private double total;

    @Test
    void idle(TestLab lab) throws InterruptedException {
        start(lab, Samples.deployment("web", 1, "1", "1Gi"), 1);
        settle(lab);
        assertThat(month(lab, step -> {})).isLessThan(3.5);
    }

    @Test
    void asleep(TestLab lab) throws InterruptedException {
        start(lab, Samples.deployment("web", 1, "1", "1Gi"), 1);
        SharedLab.tenon("sleep", lab.cluster().name(), "--yes").exits(0);
        lab.cluster().awaitNodes(0);
        // The scheduler's first retry of a pending pod, after five minutes, makes one more hint.
        TimeUnit.MINUTES.sleep(1);
        settle(lab);
        month(lab, step -> {});
        assertThat(lab.aws().instances()).isEmpty();
    }

    /** Every 30 s one of ten Deployments is scaled, so that together they go from 100 pods to 300 and back in ten minutes. */
    @Test
    void busy(TestLab lab) throws InterruptedException {
        start(
                lab,
                IntStream.range(0, 10)
                        .mapToObj(app -> Samples.deployment("web" + app, 10, "1", "1Gi"))
                        .collect(Collectors.joining()),
                100);
        int launched = lab.aws().allInstances().size();
        month(
                lab,
                step -> lab.cluster()
                        .kubectl(
                                "scale", "deployment/web" + step % 10, "--replicas=" + (step / 10 % 2 == 0 ? 30 : 10)));
        System.out.println("Launched: " + (lab.aws().allInstances().size() - launched));
        assertThat(lab.aws().allInstances()).hasSizeGreaterThan(launched);
    }

    private static void start(TestLab lab, String workloads, int pods) {
        lab.functions().invoke(LabFunction.CATALOG, "{}");
        lab.aws().delay(TestAws.USUAL_LATENCY);
        lab.cluster().apply(Samples.nodeClass("default") + Samples.pool("default", "") + workloads);
        lab.cluster().awaitRunning("default", pods);
    }

    private static void settle(TestLab lab) throws InterruptedException {
        // Look-ups are refreshed more often for five minutes after a launch.
        TimeUnit.MINUTES.sleep(5);
        Await.until("the launch's wake-ups to end", () -> !lab.functions().busy(Duration.ofMinutes(1)));
    }

    /** Prints the bill, and returns its total. */
    private double month(TestLab lab, IntConsumer everyHalfMinute) throws InterruptedException {
        lab.schedules(false);
        int firstRequest = lab.aws().requests().size();
        int firstByte = lab.functions().log(LabFunction.RECONCILER).length();
        Map<LabFunction, Integer> before = Stream.of(LabFunction.values())
                .collect(Collectors.toMap(function -> function, lab.functions()::invocations));

        for (int step = 0; step < 2 * MINUTES; step++) {
            everyHalfMinute.accept(step);
            TimeUnit.SECONDS.sleep(30);
            if (step % 2 == 1) lab.tick();
        }
        Await.until(
                "the last pass",
                () -> lab.functions().invocations(LabFunction.RECONCILER)
                        >= before.get(LabFunction.RECONCILER) + MINUTES);
        lab.awaitQuiet();

        double scale = 60.0 / MINUTES;
        List<AwsRequest> requests = lab.aws().requests().stream()
                .skip(firstRequest)
                .filter(request -> request.caller().endsWith("Function"))
                .toList();
        String log = lab.functions().log(LabFunction.RECONCILER).substring(firstByte);
        ToDoubleFunction<LabFunction> calls =
                function -> scale * (lab.functions().invocations(function) - before.get(function));
        double passSeconds = scale
                * log.lines()
                        .filter(line -> line.startsWith("{"))
                        .mapToLong(line -> JsonMapper.shared()
                                .readTree(line)
                                .path("millis")
                                .asLong(0))
                        .sum()
                / 1e3;
        double reconciler = calls.applyAsDouble(LabFunction.RECONCILER);
        double others = calls.applyAsDouble(LabFunction.ROUTER) + calls.applyAsDouble(LabFunction.WEBHOOK);
        JsonNode resources = lab.aws().resources(lab.stackName());
        double gigabytes =
                resources.at("/ReconcilerFunction/Properties/MemorySize").asInt() / 1024.0;
        long alarms = Stream.of(resources, lab.aws().resources(lab.stackName() + "-cluster-lab"))
                .flatMap(JsonNode::valueStream)
                .filter(resource -> resource.path("Type").asString().equals("AWS::CloudWatch::Alarm"))
                .count();
        long metrics = log.lines()
                .filter(line -> line.contains("_aws"))
                .flatMap(line ->
                        JsonMapper.shared().readTree(line).at("/_aws/CloudWatchMetrics").findValues("Name").stream())
                .distinct()
                .count();
        long stateBytes = lab
                .aws()
                .dynamo()
                .queryPaginator(query -> query.tableName(lab.outputs().get("TableName"))
                        .keyConditionExpression("pk = :state")
                        .expressionAttributeValues(Map.of(":state", AttributeValue.fromS("state#lab"))))
                .items()
                .stream()
                .flatMap(item -> item.entrySet().stream())
                .mapToLong(attribute -> attribute.getKey().length()
                        + (attribute.getValue().b() != null
                                ? attribute.getValue().b().asByteArray().length
                                : attribute.getValue().toString().length()))
                .sum();

        System.out.println("Requests an hour: "
                + requests.stream()
                        .collect(Collectors.groupingBy(
                                AwsRequest::action, TreeMap::new, Collectors.summingDouble(request -> scale))));
        List<String> ofPasses = requests.stream()
                .filter(request -> request.caller().equals(LabFunction.RECONCILER.logicalId()))
                .map(AwsRequest::action)
                .toList();
        // Each pass begins by reading its registration.
        System.out.println("Calls to AWS, pass by pass: "
                + Stream.of(String.join(" ", ofPasses).split("(?=GetParameter )", -1))
                        .map(pass -> pass.strip().split(" ", -1).length)
                        .toList());
        System.out.printf("A pass takes %.2f s%n", passSeconds / reconciler);
        hourly("Lambda invocations", reconciler + others + 1, 0.20e-6);
        hourly(
                "Lambda GB-seconds",
                gigabytes * (passSeconds + reconciler * SECONDS_A_CALL) + others * SECONDS_A_CALL + SECONDS_A_REFRESH,
                PER_GB_SECOND);
        hourly("SQS requests, polls included", 2 * POLLS_AN_HOUR + 3 * (reconciler + others), 0.50e-6);
        hourly(
                "DynamoDB write units",
                scale * requests.stream().mapToDouble(BillBenchmark::writeUnits).sum() + 150,
                0.625e-6);
        hourly(
                "DynamoDB read units",
                scale
                                * requests.stream()
                                        .mapToDouble(request -> readUnits(request, stateBytes))
                                        .sum()
                        + 40,
                0.125e-6);
        hourly("Log kilobytes", (scale * log.length() + PLATFORM_LOG_BYTES * (reconciler + others + 1)) / 1e3, 0.53e-6);
        line("Metrics", (double) metrics, (double) metrics * 0.30);
        line("Alarms", (double) alarms, (double) alarms * 0.10);
        System.out.printf("Total: %.2f USD a month%n", total);
        return total;
    }

    /** By the request's size, which is more than the item's. The catalog's hourly write is added apart. */
    private static double writeUnits(AwsRequest request) {
        ToDoubleFunction<JsonNode> units = write -> Math.ceil(write.toString().length() / 1024.0);
        return switch (request.action()) {
            case "TransactWriteItems" ->
                2
                        * request.parameters()
                                .path("TransactItems")
                                .valueStream()
                                .mapToDouble(units)
                                .sum();
            case "PutItem", "UpdateItem", "BatchWriteItem" -> units.applyAsDouble(request.parameters());
            default -> 0;
        };
    }

    /** As if the catalog were 150 KB, and a cluster's state at least 16 KB. */
    private static double readUnits(AwsRequest request, long stateBytes) {
        if (!Set.of("GetItem", "Query").contains(request.action())) return 0;
        return request.parameters().toString().contains("\"catalog\"")
                ? 38
                : Math.max(4, Math.ceil((double) stateBytes / 4096));
    }

    private void hourly(String what, double count, double price) {
        line(what + " an hour", count, count * price * HOURS_A_MONTH);
    }

    private void line(String what, double count, double monthly) {
        total += monthly;
        System.out.printf("| %s | %,.0f | %.2f |%n", what, count, monthly);
    }
}
