package sh.tenon.systemtest.deploy;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;
import sh.tenon.cli.Archive;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.events.Message;
import sh.tenon.events.Messages;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.queue.SqsRequeuer;
import sh.tenon.infra.stack.Registrations;
import sh.tenon.infra.stack.StackResources;
import sh.tenon.lab.local.support.Await;
import sh.tenon.ops.connect.CloudFormationStacks;
import sh.tenon.ops.connect.TenonStack;
import sh.tenon.systemtest.lab.Payloads;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.Shell;
import sh.tenon.systemtest.lab.TestTools;
import sh.tenon.systemtest.lab.Upstream;
import sh.tenon.testkit.Manual;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.services.cloudformation.model.Parameter;
import software.amazon.awssdk.services.cloudformation.model.StackResource;
import software.amazon.awssdk.services.eventbridge.model.PutEventsRequestEntry;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/**
 * The life of one stack under the manual's {@code sam} commands, on an emulator that is not the lab's: none of the lab's
 * layer is between the template and it. No function runs, and the test receives in their place.
 */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class SamDeployIT {
    private static final String STACK = "tenon";
    private static final String CLUSTER_STACK = "tenon-cluster-prod";

    private static Map<String, String> environment;
    private static AwsClients aws;
    private static Sam sam;
    private static Path template;
    private static TenonStack stack;

    @BeforeAll
    static void deploy(@TempDir Path folder) throws IOException {
        URI endpoint = Upstream.endpoint().orElseGet(() -> Upstream.localStack().endpoint());
        environment = Upstream.environment(endpoint);
        aws = AwsClients.at(endpoint, "us-east-1", () -> AwsBasicCredentials.create("testing", "testing"));
        var withoutMaven = new HashMap<>(environment);
        withoutMaven.put("PATH", folder.toString());
        sam = new Sam(folder, withoutMaven);
        // -Dquick builds no archive, and a built checkout is laid out as one is.
        template = (System.getProperty("quick") == null ? Archive.unpack(folder) : SharedLab.HOME)
                .resolve("template.yaml");
        Map<String, String> earlier = UpgradeIT.OTHER
                .map(other -> {
                    documented("deploy", "--template-file", other.resolve("template.yaml"));
                    return TenonStack.find(aws, STACK).outputs();
                })
                .orElse(Map.of());
        documented("deploy", "--template-file", template);
        stack = TenonStack.find(aws, STACK);
        assertThat(stack.outputs())
                .as("an upgrade keeps the table, the queues and the roles")
                .containsAllEntriesOf(earlier);
        for (JsonNode mapping : lambda("list-event-source-mappings").path("EventSourceMappings"))
            lambda(
                    "update-event-source-mapping",
                    "--no-enabled",
                    "--uuid",
                    mapping.path("UUID").asString());
        Await.until(
                "the mappings to stop",
                () -> lambda("list-event-source-mappings").findValuesAsString("State").stream()
                        .allMatch("Disabled"::equals));
    }

    @AfterAll
    static void nothingLeftLoopback() {
        Upstream.started().ifPresent(emulator -> assertThat(emulator.refusals()).isEmpty());
    }

    @Test
    @Order(1)
    void createsAllButTheHttpApiAndWiresEachQueueToAnAlias() {
        assertThat(stack.status()).isEqualTo(UpgradeIT.OTHER.isEmpty() ? "CREATE_COMPLETE" : "UPDATE_COMPLETE");
        assertThat(skipped(STACK)).isSubsetOf("AWS::ApiGatewayV2::Api", "AWS::ApiGatewayV2::Stage");
        assertThat(lambda("list-event-source-mappings").path("EventSourceMappings"))
                .map(mapping -> mapping.path("EventSourceArn").asString() + " "
                        + mapping.path("FunctionArn").asString())
                .anyMatch(mapping -> mapping.matches(".*-WorkQueue-\\S+ .*-ReconcilerFunction-.*:live"))
                .anyMatch(mapping -> mapping.matches(".*-EventQueue-\\S+ .*-RouterFunction-.*:live"));
    }

    @Test
    @Order(2)
    void theRulesQueueEachNoticeAndNothingElse() {
        var wanted = new ArrayList<Message>();
        for (String name : List.of("spot", "rebalance", "reservation", "state-change", "health")) {
            put(event(name));
            wanted.add(Messages.parse(event(name).toString()));
        }
        put(with(event("state-change"), "state", "running"));
        put(with(event("health"), "service", "RDS"));
        put(with(event("health"), "eventTypeCategory", "issue"));
        put(event("spot").put("source", "sh.tenon"));

        // Only the schedule can send a tick, and the first one after these events comes behind them all.
        Instant sent = Instant.now();
        var received = new ArrayList<Message>();
        Await.until("a tick", Duration.ofMinutes(3), () -> {
            boolean ticked = false;
            for (String body : take("EventQueueUrl")) {
                if (Messages.parse(body) instanceof Message.Tick)
                    ticked |= Instant.parse(JsonMapper.shared()
                                    .readTree(body)
                                    .path("time")
                                    .asString())
                            .isAfter(sent);
                else received.add(Messages.parse(body));
            }
            return ticked;
        });
        assertThat(received).containsExactlyInAnyOrderElementsOf(wanted);
    }

    @Test
    @Order(3)
    void theWorkQueueDropsRepeatsAndGivesEachClusterOnePassAtATime() {
        var requeuer = new SqsRequeuer(aws, stack.resources(), InstantSource.system());
        var first = new Message.Pass("a", Instant.EPOCH, false);
        var second = new Message.Pass("a", Instant.EPOCH.plusSeconds(1), false);
        var other = new Message.Pass("b", Instant.EPOCH, false);
        requeuer.enqueue(first);
        requeuer.enqueue(first);
        var running = receive("WorkQueueUrl");
        assertThat(running).map(message -> Messages.parse(message.body())).containsExactly(first);

        requeuer.enqueue(second);
        requeuer.enqueue(other);
        assertThat(take("WorkQueueUrl")).map(Messages::parse).containsExactly(other);
        delete("WorkQueueUrl", running.get(0));
        requeuer.enqueue(first);
        assertThat(take("WorkQueueUrl")).map(Messages::parse).containsExactly(second);
    }

    @Test
    @Order(4)
    void aWakeUpWaitsInTheEventQueueUntilItIsDue() {
        Instant asked = Instant.now();
        new SqsRequeuer(aws, stack.resources(), InstantSource.system()).drain("a", "claim", Duration.ofSeconds(3));

        Await.until(
                "the wake-up",
                () -> take("EventQueueUrl").stream()
                        .map(Messages::parse)
                        .anyMatch(new Message.Drain("a", "claim")::equals));
        assertThat(Instant.now()).isAfter(asked.plusSeconds(3));
    }

    @Test
    @Order(5)
    void aMessageThatFailsFiveTimesIsADeadLetter() {
        aws.sqs()
                .sendMessage(request ->
                        request.queueUrl(stack.output("EventQueueUrl")).messageBody("bad"));
        aws.sqs()
                .sendMessage(request -> request.queueUrl(stack.output("WorkQueueUrl"))
                        .messageBody("bad")
                        .messageGroupId("c")
                        .messageDeduplicationId("bad"));

        for (String queue : List.of("Event", "Work")) {
            var deliveries = new ArrayList<String>();
            Await.until("a dead letter", () -> {
                for (var message : receive(queue + "QueueUrl")) {
                    deliveries.add(message.body());
                    aws.sqs()
                            .changeMessageVisibility(request -> request.queueUrl(stack.output(queue + "QueueUrl"))
                                    .receiptHandle(message.receiptHandle())
                                    .visibilityTimeout(0));
                }
                return take(queue + "DeadLettersUrl").contains("bad");
            });
            assertThat(deliveries).filteredOn("bad"::equals).hasSize(5);
        }
    }

    @Test
    @Order(6)
    void aClustersTemplateImportsFromTheStackAndRegistersIt() {
        Parameter name = Parameter.builder()
                .parameterKey("ClusterName")
                .parameterValue("prod")
                .build();
        CloudFormationStacks.client(aws)
                .createStack(request -> request.stackName(CLUSTER_STACK)
                        .templateBody(StackResources.clusterTemplate())
                        .parameters(name)
                        .capabilitiesWithStrings("CAPABILITY_NAMED_IAM"));
        Await.until(
                "the stack", () -> !TenonStack.find(aws, CLUSTER_STACK).status().endsWith("IN_PROGRESS"));

        assertThat(TenonStack.find(aws, CLUSTER_STACK).status()).isEqualTo("CREATE_COMPLETE");
        assertThat(skipped(CLUSTER_STACK)).isSubsetOf("AWS::EKS::AccessEntry");
        assertThat(new Registrations(aws).all()).containsExactly(ClusterRegistration.of(STACK, "prod"));

        CloudFormationStacks.client(aws).deleteStack(request -> request.stackName(CLUSTER_STACK));
        Await.until("the registration to go", () -> new Registrations(aws).all().isEmpty());
    }

    @Test
    @Order(7)
    void changingAParameterAloneReachesTheAliasAndKeepsTheTableAndQueues() {
        JsonNode webhookVersion = live("WebhookFunction").required("Version");
        documented(
                "deploy",
                "--template-file",
                template,
                "--parameter-overrides",
                "ReconcilerMemory=2048",
                "AuditRetentionDays=7");

        TenonStack updated = TenonStack.find(aws, STACK);
        assertThat(updated.status()).isEqualTo("UPDATE_COMPLETE");
        assertThat(updated.outputs())
                .containsAllEntriesOf(Map.of(
                        "TableName", stack.output("TableName"),
                        "WorkQueueUrl", stack.output("WorkQueueUrl"),
                        "EventQueueUrl", stack.output("EventQueueUrl")));
        assertThat(live("ReconcilerFunction").path("MemorySize").asInt()).isEqualTo(2048);
        assertThat(live("RouterFunction")
                        .at("/Environment/Variables/TENON_AUDIT_RETENTION_DAYS")
                        .asString())
                .isEqualTo("7");
        assertThat(live("WebhookFunction").path("Version")).isEqualTo(webhookVersion);
    }

    /** The table cannot be checked: LocalStack deletes it, since it does not honour {@code RetainExceptOnCreate}. */
    @Test
    @Order(8)
    void deletingItLeavesNoFunctionQueueRuleOrRole() {
        documented("delete", "--no-prompts", "--region", "us-east-1");

        assertThat(lambda("list-functions").path("Functions")).isEmpty();
        assertThat(aws.sqs().listQueues().queueUrls()).isEmpty();
        assertThat(aws.eventBridge().listRules(request -> {}).rules()).isEmpty();
        assertThat(aws.iam().listRoles().roles()).isEmpty();
    }

    /** Runs the one line that the manual has for this command. */
    private static void documented(String command, Object... more) {
        List<String> lines = Manual.pages().stream()
                .flatMap(page -> Manual.blocks(page, "sh").stream())
                .flatMap(String::lines)
                .map(line -> line.replaceFirst(" +#.*", ""))
                .filter(line -> line.startsWith("sam " + command))
                .distinct()
                .toList();
        assertThat(lines).hasSize(1);
        sam.run(
                "sam",
                Stream.concat(Stream.of(lines.get(0).split(" ")).skip(1), Stream.of(more))
                        .toArray());
    }

    private static JsonNode lambda(Object... arguments) {
        Path cli = TestTools.orSkip(TestTools::awsCli, Assumptions::abort).resolve("aws");
        Object[] command = Stream.concat(Stream.of(cli, "--output", "json", "lambda"), Stream.of(arguments))
                .toArray();
        return JsonMapper.shared().readTree(Shell.run(environment, "", command));
    }

    private static JsonNode live(String function) {
        String name = resources(STACK)
                .filter(resource -> resource.logicalResourceId().equals(function))
                .findFirst()
                .orElseThrow()
                .physicalResourceId();
        return lambda("get-function", "--function-name", name, "--qualifier", "live")
                .path("Configuration");
    }

    private static Stream<StackResource> resources(String stackName) {
        return CloudFormationStacks.client(aws)
                .describeStackResources(request -> request.stackName(stackName))
                .stackResources()
                .stream();
    }

    /** The types that LocalStack reports as complete without making them. */
    private static List<String> skipped(String stackName) {
        List<String> types = resources(stackName)
                .filter(resource ->
                        String.valueOf(resource.resourceStatusReason()).contains("not supported"))
                .map(StackResource::resourceType)
                .toList();
        System.out.printf(
                "%s: %d resources, of which skipped: %s%n",
                stackName, resources(stackName).count(), types);
        return types;
    }

    private static ObjectNode event(String sample) {
        JsonMapper json = JsonMapper.shared();
        return json.readTree(json.readTree(Payloads.sample("router-" + sample))
                        .at("/Records/0/body")
                        .asString())
                .asObject();
    }

    private static ObjectNode with(ObjectNode event, String detail, String value) {
        event.withObject("/detail").put(detail, value);
        return event;
    }

    private static void put(JsonNode event) {
        PutEventsRequestEntry entry = PutEventsRequestEntry.builder()
                .source(event.path("source").asString())
                .detailType(event.path("detail-type").asString())
                .time(Instant.parse(event.path("time").asString()))
                .detail(event.path("detail").toString())
                .build();
        assertThat(aws.eventBridge()
                        .putEvents(request -> request.entries(entry))
                        .failedEntryCount())
                .isZero();
    }

    private static List<software.amazon.awssdk.services.sqs.model.Message> receive(String queue) {
        return aws.sqs()
                .receiveMessage(request -> request.queueUrl(stack.output(queue)).maxNumberOfMessages(10))
                .messages();
    }

    private static void delete(String queue, software.amazon.awssdk.services.sqs.model.Message message) {
        aws.sqs()
                .deleteMessage(request -> request.queueUrl(stack.output(queue)).receiptHandle(message.receiptHandle()));
    }

    private static List<String> take(String queue) {
        var messages = receive(queue);
        messages.forEach(message -> delete(queue, message));
        return messages.stream().map(message -> message.body()).toList();
    }
}
