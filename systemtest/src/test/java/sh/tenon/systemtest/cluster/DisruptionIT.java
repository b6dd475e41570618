package sh.tenon.systemtest.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Node;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.core.Keys;
import sh.tenon.lab.local.aws.LabInstance;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.command.OperatorCommands;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;

@ExtendWith(SharedLab.class)
public class DisruptionIT {
    private static final Duration TIMEOUT = Duration.ofMinutes(4);

    @Test
    void aKubernetesUpgradeRollsTheNodesInsideTheBudgetAndKeepsASingleReplicaUp(TestLab lab) {
        TestCluster cluster = lab.cluster();
        SharedLab.tenon("connect", cluster.name(), "--allow-surge").exits(0);
        String small = "  - {key: karpenter.k8s.aws/instance-cpu, operator: In, values: ['2']}";
        cluster.apply(Samples.nodeClass("default")
                + Samples.pool(
                                "default",
                                List.of("on-demand"),
                                "",
                                "disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 1h, budgets: [{nodes: '1'}]}")
                        .replace("requirements:\n", "requirements:\n      " + small + "\n")
                + Samples.deployment("web", 1, "1200m", "256Mi")
                + Samples.deployment("solo", 1, "1200m", "256Mi")
                        .replace("metadata: {labels:", "metadata: {annotations: {tenon.sh/surge: 'true'}, labels:"));
        cluster.awaitRunning("default", 2);
        Set<String> old = instances(lab);
        assertThat(old).hasSize(2);

        cluster.version("1.33");
        OperatorCommands.bringDutiesForward(lab);
        Await.until("both nodes to be replaced", TIMEOUT, () -> {
            assertThat(closedNodes(cluster)).isLessThanOrEqualTo(1);
            assertThat(cluster.pods("default"))
                    .anyMatch(pod -> pod.getMetadata().getName().startsWith("solo-")
                            && pod.getMetadata().getDeletionTimestamp() == null
                            && "Running".equals(pod.getStatus().getPhase()));
            return Collections.disjoint(old, instances(lab));
        });

        cluster.awaitRunning("default", 2);
        assertThat(lab.aws().allInstances()).hasSize(4);
        assertThat(lab.aws().allInstances().stream().map(LabInstance::imageId).distinct())
                .hasSize(2);
    }

    @Test
    void aScaleInIsNoticedWithoutATickAndEmptiesANodeWithoutEvictions(TestLab lab) {
        TestCluster cluster = lab.cluster();
        String small = "  - {key: karpenter.k8s.aws/instance-cpu, operator: In, values: ['2']}";
        cluster.apply(Samples.nodeClass("default")
                + Samples.pool(
                                "default",
                                List.of("on-demand"),
                                "",
                                "disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 0s}")
                        .replace("requirements:\n", "requirements:\n      " + small + "\n")
                + Samples.deployment("web", 9, "600m", "128Mi"));
        cluster.awaitRunning("default", 9);
        lab.tickUntil(
                "every pod to be ranked",
                () -> cluster.pods("default").stream()
                        .allMatch(pod -> pod.getMetadata().getAnnotations().containsKey(Keys.POD_DELETION_COST)));
        assertThat(instances(lab)).hasSize(3);
        lab.schedules(false);
        // By then the passes that follow a launch have ended.
        Await.sleep(Duration.ofSeconds(15));
        lab.awaitQuiet();

        cluster.kubectl("scale", "deployment/web", "--replicas=6");

        Await.until("a node to go", () -> instances(lab).size() == 2);
        assertThat(cluster.running("default")).isEqualTo(6);
    }

    public static long closedNodes(TestCluster cluster) {
        return closed(cluster.nodes()).size();
    }

    /** The uids of those that are tainted to go. */
    public static List<String> closed(List<Node> nodes) {
        return nodes.stream()
                .filter(node -> node.getSpec().getTaints().stream()
                        .anyMatch(taint -> taint.getKey().equals(Keys.DISRUPTED_TAINT)))
                .map(node -> node.getMetadata().getUid())
                .toList();
    }

    private static Set<String> instances(TestLab lab) {
        return lab.aws().instances().stream().map(LabInstance::id).collect(Collectors.toSet());
    }
}
