package sh.tenon.systemtest.command;

import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.systemtest.command.OperatorCommands.json;
import static sh.tenon.systemtest.command.OperatorCommands.texts;
import static sh.tenon.systemtest.lab.SharedLab.tenon;

import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;
import sh.tenon.lab.local.support.Await;
import sh.tenon.lab.local.support.ChildProcess;
import sh.tenon.systemtest.lab.Consistently;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;
import tools.jackson.databind.JsonNode;

/**
 * The hand-over in both directions, with the controller of Karpenter's AWS provider running against the lab's emulator.
 * {@code -Dkarpenter.aws} is the path of its binary, and {@code -Dkarpenter.crds} that of a folder with its CRDs.
 */
@EnabledIfSystemProperty(named = "karpenter.aws", matches = ".+")
@ExtendWith(SharedLab.class)
class AdoptFromControllerIT {
    /** Several rounds of Karpenter's garbage collection and of its search for drift. */
    private static final Duration WATCHED = Duration.ofSeconds(70);

    private static final Duration TIMEOUT = Duration.ofMinutes(3);

    @Test
    void nodesOfEitherAutoscalerChangeHandsAndNoPodRestarts(
            TestLab lab, @TempDir(cleanup = CleanupMode.ON_SUCCESS) Path folder) {
        TestCluster cluster = lab.cluster();
        tenon("disconnect").exits(0);
        cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", System.getProperty("karpenter.crds"));
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all");
        String role = lab.aws()
                .iam()
                .createRole(request -> request.roleName("karpenter-node").assumeRolePolicyDocument("{}"))
                .role()
                .arn();
        lab.aws()
                .eks()
                .createAccessEntry(request ->
                        request.clusterName(cluster.name()).principalArn(role).type("EC2_LINUX"));
        cluster.apply(OperatorCommands.STILL_POOL.replace("lab-node", "karpenter-node")
                + Samples.deployment("web", 2, "1", "1Gi"));
        try (ChildProcess karpenter = startKarpenter(lab, folder)) {
            karpenter.awaitReady(() -> cluster.running("default") == 2 && ready(cluster) == 1);
            assertThat(tenon("connect", "--pass-role", role).exits(0).out()).contains("observe mode");
            assertThat(tenon("adopt", "default").exits(1).err()).contains("Karpenter is running");
        }
        releaseLease(cluster);
        List<String> first = placements(cluster);

        assertThat(json("adopt", "default").path("nodes")).hasSize(1);
        cluster.apply(Samples.deployment("batch", 1, "6", "4Gi"));
        cluster.awaitRunning("default", 3);
        Await.until(
                "both claims to settle",
                () -> texts(json("claims").path("claims"), "phase").equals(List.of("initialized", "initialized")));
        List<String> all = placements(cluster);
        assertThat(all).containsAll(first);
        assertThat(json("audit", "--kind", "move,termination").path("records")).isEmpty();

        tenon("adopt", "default", "--undo").exits(0);
        try (ChildProcess karpenter = startKarpenter(lab, folder)) {
            karpenter.awaitReady(
                    () -> cluster.kubectl("get", "lease", "-n", "kube-system").contains("karpenter"));
            Consistently.holds(
                    "the pods stay where they are",
                    WATCHED,
                    () -> placements(cluster).equals(all));
            assertThat(ready(cluster)).isEqualTo(2);
            assertThat(nodeClaims(cluster)).hasSize(2).noneMatch(claim -> has(claim, "Drifted"));
            assertThat(lab.aws().allInstances()).hasSize(2);

            // Karpenter can end both nodes, so it does own them.
            cluster.kubectl("delete", "deployment", "web", "batch");
            cluster.kubectl("patch", "nodepool", "default", "--type=merge", "-p", """
                {"spec": {"disruption": {"consolidateAfter": "0s", "budgets": [{"nodes": "100%"}]}}}""");
            Await.until(
                    "Karpenter to remove both nodes",
                    TIMEOUT,
                    () -> cluster.nodes().isEmpty() && lab.aws().instances().isEmpty());
        }
        assertThat(json("audit", "--kind", "termination").path("records")).isEmpty();
    }

    private static ChildProcess startKarpenter(TestLab lab, Path folder) {
        var environment = new HashMap<>(lab.environment());
        environment.putAll(Map.of(
                "AWS_EC2_METADATA_DISABLED", "true",
                "CLUSTER_NAME", lab.cluster().name(),
                "LEADER_ELECTION_NAMESPACE", "kube-system",
                "LOG_LEVEL", "debug"));
        return ChildProcess.start(
                List.of(System.getProperty("karpenter.aws")), environment, folder.resolve("karpenter.log"));
    }

    /** The controller gives it up when it is scaled to zero, but here it is killed. */
    private static void releaseLease(TestCluster cluster) {
        cluster.kubectl("delete", "lease", "-n", "kube-system", "karpenter-leader-election");
    }

    private static List<JsonNode> nodeClaims(TestCluster cluster) {
        return cluster.api().list("/apis/karpenter.sh/v1/nodeclaims");
    }

    private static long ready(TestCluster cluster) {
        return nodeClaims(cluster).stream().filter(claim -> has(claim, "Ready")).count();
    }

    private static boolean has(JsonNode nodeClaim, String type) {
        return nodeClaim
                .at("/status/conditions")
                .valueStream()
                .anyMatch(condition -> condition.path("type").asString().equals(type)
                        && condition.path("status").asString().equals("True"));
    }

    /** Each running pod's uid, with its node. */
    private static List<String> placements(TestCluster cluster) {
        return cluster.pods("default").stream()
                .filter(pod -> pod.getMetadata().getDeletionTimestamp() == null)
                .map(pod -> pod.getMetadata().getUid() + " on " + pod.getSpec().getNodeName())
                .sorted()
                .toList();
    }
}
