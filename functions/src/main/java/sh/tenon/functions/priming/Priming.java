package sh.tenon.functions.priming;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.port.Store;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.NodeClaimBuilder;
import sh.tenon.events.Message;
import sh.tenon.events.Messages;
import sh.tenon.functions.consumer.Dependencies;
import sh.tenon.functions.consumer.EventQueueConsumer;
import sh.tenon.functions.consumer.WebhookEndpoint;
import sh.tenon.functions.consumer.WorkQueueConsumer;
import sh.tenon.functions.telemetry.JsonLog;
import sh.tenon.functions.telemetry.Telemetry;
import sh.tenon.infra.dynamo.DynamoStore;
import sh.tenon.infra.dynamo.WebhookSecrets;
import sh.tenon.infra.ec2.Ec2Priming;
import sh.tenon.infra.kubernetes.KubernetesCluster;
import sh.tenon.infra.stack.StackResources;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Runs a function's code once through before its snapshot is taken, so that the first real call finds the code loaded and
 * compiled. The shipped endpoints run against a {@link PrimingStubServer}: nothing leaves the process, and no credential is read.
 */
public enum Priming {
    WEBHOOK(40),
    ROUTER(20),
    RECONCILER(15);

    private static final String NAME = "priming";
    /** Lambda allows 130 s for all of initialisation. */
    private static final Duration BUDGET = Duration.ofSeconds(45);

    /** The first round loads and links the code, and the rest have it compiled. */
    private final int rounds;

    Priming(int rounds) {
        this.rounds = rounds;
    }

    /** A function that could not be primed is slow at first but sound, so a failure must not fail the deploy. */
    public void run(JsonLog log) {
        try (var stubServer = new PrimingStubServer()) {
            var discarded = new JsonLog(new PrintStream(OutputStream.nullOutputStream(), false, UTF_8), log.clock());
            Instant deadline = log.clock().instant().plus(BUDGET);
            if (this == RECONCILER) {
                KubernetesCluster.prime();
                Ec2Priming.run();
            }
            for (int round = 0; round < rounds && log.clock().instant().isBefore(deadline); round++)
                runOnce(stubServer, discarded);
        } catch (IOException | GeneralSecurityException | RuntimeException | LinkageError e) {
            log.write(
                    JsonLog.Level.WARN,
                    "priming failed; first calls will be slow",
                    line -> line.put("error", e.toString()));
        }
    }

    /** Everything is built anew each time, as it is after a restore. */
    public void runOnce(PrimingStubServer stubServer, JsonLog log) {
        stubServer.forgetState();
        var stack = new StackResources(NAME, NAME, "work.fifo", "events", Duration.ofDays(1));
        var dependencies = new Dependencies(
                stubServer.clients(), stack, Telemetry.Metrics.POOLS, /* prometheus= */ true, log.clock(), log);
        switch (this) {
            case WEBHOOK -> hint(dependencies);
            case RECONCILER -> launch(dependencies);
            case ROUTER -> interrupt(dependencies);
        }
    }

    private static void hint(Dependencies dependencies) {
        ObjectNode call = JsonMapper.shared().createObjectNode().put("body", """
                {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "a", "operation": "CREATE",
                 "kind": {"kind": "Event"}, "dryRun": false, "object": {"reason": "FailedScheduling"}}}""");
        call.putObject("pathParameters")
                .put("cluster", NAME)
                .put("secret", new WebhookSecrets(dependencies.aws(), NAME).rotate(NAME));
        WebhookEndpoint.of(dependencies).answer(call.toString().getBytes(UTF_8), () -> BUDGET);
    }

    /** One pass adopts a node and launches another, and the next reads their claims back. */
    private static void launch(Dependencies dependencies) {
        try (WorkQueueConsumer passes = WorkQueueConsumer.of(dependencies)) {
            for (boolean hinted : List.of(true, false)) {
                passes.answer(
                        batch(Messages.write(
                                new Message.Pass(NAME, dependencies.clock().instant(), hinted))),
                        () -> BUDGET);
            }
        }
    }

    private static void interrupt(Dependencies dependencies) {
        Instant now = dependencies.clock().instant();
        NodeClaim claim = NodeClaimBuilder.builder()
                .name(NAME)
                .clusterId(NAME)
                .pool(NAME)
                .launchId(NAME)
                .phase(NodeClaim.Phase.INITIALIZED)
                .template(NodeTemplate.of(NAME))
                .charge(Resources.NONE)
                .allocatable(Resources.NONE)
                .createdAt(now)
                .nodeName("running")
                .machine(new NodeClaim.InstanceDetails("i-0b", "ami-a", "subnet-a", List.of(), null, now))
                .build();
        new DynamoStore(dependencies.aws(), NAME, NAME, BUDGET)
                .commit(List.of(new Store.Write(claim.key(), claim, 0)), List.of(), null);
        byte[] batch = batch(
                Messages.write(new Message.Pass(NAME, now, false)),
                "{\"source\": \"aws.events\", \"detail-type\": \"Scheduled Event\"}",
                """
                {"source": "aws.ec2", "detail-type": "EC2 Spot Instance Interruption Warning", "time": "%s",
                 "detail": {"instance-id": "i-0b"}}""".formatted(now));
        try (EventQueueConsumer routing = new EventQueueConsumer(dependencies)) {
            routing.answer(batch, () -> BUDGET);
        }
    }

    public static byte[] batch(String... bodies) {
        ObjectNode event = JsonMapper.shared().createObjectNode();
        ArrayNode records = event.putArray("Records");
        for (String body : bodies) records.addObject().put("messageId", NAME).put("body", body);
        return event.toString().getBytes(UTF_8);
    }
}
