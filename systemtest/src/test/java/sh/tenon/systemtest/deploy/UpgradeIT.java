package sh.tenon.systemtest.deploy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static sh.tenon.systemtest.command.OperatorCommands.json;
import static sh.tenon.systemtest.command.OperatorCommands.texts;
import static sh.tenon.systemtest.lab.SharedLab.tenon;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.cli.Run;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.AuditRecord.Kind;
import sh.tenon.infra.dynamo.AuditQueryBuilder;
import sh.tenon.infra.dynamo.AuditTrail;
import sh.tenon.lab.local.aws.Interruption;
import sh.tenon.lab.local.aws.LabInstance;
import sh.tenon.lab.local.lambda.LabFunction;
import sh.tenon.lab.local.support.Await;
import sh.tenon.ops.connect.TenonStack;
import sh.tenon.systemtest.cluster.DisruptionIT;
import sh.tenon.systemtest.lab.Payloads;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.Shell;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;
import software.amazon.awssdk.services.cloudformation.model.Capability;

@ExtendWith(SharedLab.class)
class UpgradeIT {
    /** An unpacked archive or a built checkout of another version, to upgrade from and roll back to. */
    static final Optional<Path> OTHER =
            Optional.ofNullable(System.getProperty("tenon.lab.previous")).map(Path::of);

    private static final Duration TIMEOUT = Duration.ofSeconds(90);
    private static final String POOL = Samples.nodeClass("default")
            + Samples.pool(
                    "default",
                    List.of("spot"),
                    "",
                    "disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 1h}");
    private static final String BUDGET = """
        ---
        apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: web}
        spec: {maxUnavailable: %d, selector: {matchLabels: {app: web}}}
        """;

    @Test
    void replacingTheFunctionsInALaunchADrainAndAMoveLosesNothing(TestLab lab) {
        OTHER.ifPresent(lab::deployFunctions);
        upgradeInALaunch(lab);
        rollBackInADrain(lab);
        upgradeInAMove(lab);

        List<String> bought =
                lab.aws().allInstances().stream().map(LabInstance::id).toList();
        assertThat(bought).hasSize(3);
        assertThat(texts(json("claims").path("claims"), "instance")).containsExactly(bought.get(2));
        assertThat(lab.aws().deadLetters()).isEmpty();
        assertThat(records(lab, Kind.LAUNCH))
                .map(AuditRecord::trigger)
                .containsExactly("pending-pods", "displaced-pods", "drifted");
        for (Kind kind : List.of(Kind.LAUNCHED, Kind.REGISTERED, Kind.OPENED)) {
            assertThat(records(lab, kind))
                    .as("%s", kind)
                    .flatMap(AuditRecord::instances)
                    .isEqualTo(bought);
        }
        assertThat(records(lab, Kind.TERMINATED))
                .flatMap(AuditRecord::instances)
                .isEqualTo(bought.subList(0, 2));
        assertThat(records(lab, Kind.TERMINATED))
                .allSatisfy(record -> assertThat(record.pods()).hasSize(2))
                .map(AuditRecord::trigger)
                .containsExactly("spot-interruption", "drifted");
        assertThat(records(lab, Kind.LAUNCH_FAILED)).isEmpty();
    }

    /** The steps of the manual, from a stack, a cluster and nodes that the other version set up. */
    @Test
    void aStackAndAClusterOfTheOtherVersionKeepTheirNodes(TestLab lab) throws IOException {
        assumeTrue(OTHER.isPresent());
        deploy(lab, OTHER.get());
        TestCluster cluster = lab.addCluster("earlier");
        var environment = new HashMap<>(lab.environment());
        environment.putAll(Map.of("KUBECONFIG", cluster.kubeconfig().toString(), "TENON_CLUSTER", cluster.name()));
        Shell.run(environment, "", OTHER.get().resolve("tenon"), "connect", "--node-role-name", "earlier-node");
        cluster.apply(POOL.replace("lab-node", "earlier-node") + Samples.deployment("web", 2, "500m", "512Mi"));
        cluster.awaitRunning("default", 2);
        String instance = lab.aws().instances().get(0).id();
        List<String> pods = podUids(cluster);

        deploy(lab, SharedLab.HOME);
        cluster.apply(Samples.deployment("before-connect", 1, "30", "1Gi"));
        lab.tickUntil("a node before connect has run", () -> cluster.running("default") == 3);
        Run.tenon(environment, "", "connect").exits(0);
        cluster.apply(Samples.deployment("after-connect", 1, "60", "1Gi"));
        cluster.awaitRunning("default", 4);
        lab.tickUntil(
                "a NodeClaim for each node",
                () -> cluster.kubectl("get", "nodeclaims", "-o", "name").lines().count() == 3);

        Run.tenon(environment, "", "doctor").exits(0);
        assertThat(cluster.kubectl("get", "nodeclaims", "-o", "yaml"))
                .contains(instance)
                .doesNotContain("type: Drifted");
        assertThat(lab.aws().requests("TerminateInstances")).isEmpty();
        assertThat(podUids(cluster)).containsAll(pods);
    }

    @Test
    void aPassThatMeetsOlderRbacNamesTheCommandThatUpdatesIt(TestLab lab) {
        TestCluster cluster = lab.cluster();
        String path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/tenon:reconciler";
        var role = cluster.api().get(path).json().asObject();
        role.withArray("rules")
                .removeIf(rule -> rule.path("resources").toString().contains("daemonsets"));
        cluster.api().merge(path, role).orThrow();
        String[] allowed = {"auth", "can-i", "--list", "--as=tenon:reconciler", "--as-group=tenon:reconciler"};
        Await.until("the older role to apply", () -> !cluster.kubectl(allowed).contains("daemonsets"));

        cluster.apply(POOL + Samples.deployment("web", 1, "500m", "512Mi"));
        lab.tickUntil("the report", () -> tenon("status").out().contains("older than its code: run `tenon connect`"));
        Await.until(
                "its log line",
                () -> lab.functions().log(LabFunction.RECONCILER).contains("run `tenon connect`"));
        assertThat(lab.functions().log(LabFunction.RECONCILER)).contains("daemonsets");
        assertThat(lab.aws().allInstances()).isEmpty();

        tenon("connect").exits(0);
        lab.tickUntil("a launch", () -> !lab.aws().instances().isEmpty());
    }

    /** EC2 has launched, and the old version has yet to hear so when the new one is asked for a pass. */
    private static void upgradeInALaunch(TestLab lab) {
        CompletableFuture<Void> launched = lab.functions().holdFleetReply();
        lab.cluster().apply(POOL + BUDGET.formatted(0) + Samples.deployment("web", 2, "500m", "512Mi"));
        assertThat(launched).succeedsWithin(TIMEOUT);

        lab.deployFunctions(SharedLab.HOME);
        String request = Payloads.sample("reconciler-pass")
                .replaceFirst("\\d{4}-[\\d-]+T[\\d:.]+Z", Instant.now().toString());
        assertThat(lab.functions().invoke(LabFunction.RECONCILER, request)).contains("\"batchItemFailures\":[]");
        lab.functions().releaseFleetReply();

        lab.cluster().awaitRunning("default", 2);
        assertThat(lab.aws().allInstances()).hasSize(1);
    }

    /** The budget holds the drain, and the messages that carry it on were written by the version that goes. */
    private static void rollBackInADrain(TestLab lab) {
        TestCluster cluster = lab.cluster();
        String warned = lab.aws().instances().get(0).id();
        lab.aws().interrupt(warned, Interruption.SPOT);
        Await.until("the drain to start", () -> DisruptionIT.closedNodes(cluster) == 1);
        lab.functions().pause(LabFunction.ROUTER);
        assertThat(lab.aws().requests("SendMessage"))
                .anyMatch(
                        sent -> sent.parameters().path("MessageBody").asString().contains("\"drain\""));

        lab.deployFunctions(OTHER.orElse(SharedLab.HOME));
        assertThat(lab.aws().requests("TerminateInstances")).isEmpty();
        lab.functions().resume(LabFunction.ROUTER);
        cluster.apply(BUDGET.formatted(2));

        awaitReplacement(lab, warned);
    }

    /** The move is stored and its replacement bought. Checking it again and draining are left to the new version. */
    private static void upgradeInAMove(TestLab lab) {
        String drifted = lab.aws().instances().get(0).id();
        CompletableFuture<Void> launched = lab.functions().holdFleetReply();
        lab.cluster().apply(POOL.replace("  template:\n", "  template:\n    metadata: {labels: {team: red}}\n"));
        lab.tickUntil("the move's launch", launched::isDone);

        lab.deployFunctions(SharedLab.HOME);
        assertThat(DisruptionIT.closedNodes(lab.cluster())).isZero();
        lab.functions().releaseFleetReply();

        awaitReplacement(lab, drifted);
        assertThat(lab.cluster().nodes().get(0).getMetadata().getLabels()).containsEntry("team", "red");
    }

    private static void awaitReplacement(TestLab lab, String instance) {
        Await.until(instance + " to be replaced", () -> {
            var claims = json("claims").path("claims");
            return !texts(claims, "instance").contains(instance)
                    && texts(claims, "phase").equals(List.of("initialized"));
        });
        lab.cluster().awaitRunning("default", 2);
        lab.cluster().awaitNodes(1);
        assertThat(lab.aws().instances()).extracting(LabInstance::id).hasSize(1).doesNotContain(instance);
    }

    private static List<AuditRecord> records(TestLab lab, Kind kind) {
        return new AuditTrail(lab.aws().clients(), lab.outputs().get("TableName"), "lab")
                .find(AuditQueryBuilder.builder().build())
                .filter(record -> record.kind() == kind)
                .toList();
    }

    private static void deploy(TestLab lab, Path home) throws IOException {
        String template = Files.readString(home.resolve("template.yaml"));
        lab.aws()
                .cloudFormation()
                .updateStack(request -> request.stackName(lab.stackName())
                        .templateBody(template)
                        .capabilities(Capability.CAPABILITY_NAMED_IAM));
        assertThat(TenonStack.find(lab.aws().clients(), lab.stackName()).status())
                .isEqualTo("UPDATE_COMPLETE");
        lab.deployFunctions(home);
    }

    private static List<String> podUids(TestCluster cluster) {
        return cluster.pods("default").stream()
                .map(pod -> pod.getMetadata().getUid())
                .toList();
    }
}
