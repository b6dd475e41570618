package sh.tenon.systemtest.command;

import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.systemtest.command.OperatorCommands.json;
import static sh.tenon.systemtest.command.OperatorCommands.texts;
import static sh.tenon.systemtest.lab.SharedLab.tenon;

import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.cli.Run;
import sh.tenon.cli.Tenon;
import sh.tenon.cli.output.Terminal;
import sh.tenon.lab.local.aws.Interruption;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;
import tools.jackson.databind.JsonNode;

@ExtendWith(SharedLab.class)
class ExplainIT {
    @Test
    void saysWhyEachNodeWentAndWhereItsPodsLanded(TestLab lab) {
        TestCluster cluster = lab.cluster();
        tenon("pause").exits(0);
        cluster.apply(Samples.nodeClass("default")
                + Samples.pool("default", List.of("spot", "on-demand"), "", "disruption: {consolidateAfter: Never}")
                + Samples.deployment("web", 1, "500m", "512Mi"));
        String firstPod = Await.value(
                        "a pod", () -> cluster.pendingPods().stream().findFirst())
                .getMetadata()
                .getName();
        Await.until("a pass to see it", () -> json("status").path("waitingPods").asInt() == 1);
        assertThat(texts(json("explain", "pod", firstPod).path("causes"), "code"))
                .containsExactly("paused");
        lab.aws().fail("DescribeCluster", "ServiceUnavailableException", -1);
        Run withoutApiServer = tenon("explain", "pod", "default/" + firstPod).exits(0);
        lab.aws().clearFaults();
        assertThat(withoutApiServer.out()).contains("is pending", "tenon resume");
        assertThat(withoutApiServer.err()).contains("table alone");
        assertThat(lab.aws().allInstances()).isEmpty();

        CompletableFuture<String> followed = followUntil(lab, "spot-interruption");
        tenon("resume").exits(0);
        cluster.awaitRunning("default", 1);
        String interrupted = nodeOfWeb(cluster);
        assertThat(tenon("explain", "node", interrupted).exits(0).out()).contains("launched for 1 pod of default/web");
        lab.aws().interrupt(cluster.instanceId(interrupted), Interruption.SPOT);
        JsonNode why = awaitGone(interrupted);
        cluster.awaitRunning("default", 1);
        assertThat(texts(why.path("causes"), "code")).containsExactly("launched", "spot-interruption");
        assertThat(followed)
                .succeedsWithin(Duration.ofSeconds(90))
                .asString()
                .containsSubsequence("Paused", "Resumed", "spot-interruption")
                .containsOnlyOnce("Resumed");
        String second = nodeOfWeb(cluster);
        assertThat(tenon("explain", "node", interrupted).out()).containsPattern(firstPod + " +default/web +" + second);
        assertThat(tenon("explain", "pod", firstPod).exits(0).out()).contains("no longer exists", "spot instance back");

        // Larger pods get a node of their own. Once one of them has gone, the small pod fits there.
        cluster.apply(Samples.deployment("big", 1, "7", "8Gi")
                + Samples.deployment("anchor", 1, "3", "4Gi", "nodeSelector: {karpenter.sh/capacity-type: on-demand}"));
        cluster.awaitRunning("default", 3);
        cluster.delete(Samples.deployment("big", 1, "7", "8Gi"));
        cluster.apply(Samples.pool(
                "default",
                List.of("spot", "on-demand"),
                "",
                "disruption: {consolidateAfter: 0s, budgets: [{nodes: '100%'}]}"));
        why = awaitGone(second);
        cluster.awaitRunning("default", 2);
        assertThat(texts(why.path("causes"), "code")).containsExactly("launched", "underutilized");
        assertThat(texts(why.path("pods"), "destination")).containsExactly(nodeOfWeb(cluster));

        assertThat(texts(json("audit", "--node", interrupted).path("records"), "kind"))
                .containsSubsequence("registered", "interruption", "terminated");
        assertThat(tenon("audit", "--since", "1h", "--workload", "web", "--kind", "launch", "-o", "csv")
                        .exits(0)
                        .out()
                        .lines())
                .hasSize(3);
        assertThat(texts(json("audit", "-n", "default", "--kind", "launch").path("records"), "kind"))
                .isNotEmpty();
        assertThat(json("audit", "-n", "shop").path("records")).isEmpty();
        lab.tickUntil(
                "cost to be counted",
                () -> texts(json("cost").path("lines"), "name").contains("default"));
        assertThat(tenon("cost", "--by", "pool").exits(0).out()).contains("default (idle)", "No data from");
        assertThat(tenon("audit", "-o", "html").exits(0).out()).contains("<html", interrupted);
        assertThat(tenon("audit", "--kind", "control").exits(0).out()).containsSubsequence("Paused", "Resumed");
        assertThat(tenon("status").exits(0).out()).containsPattern("default +yes");
    }

    /** Follows the trail as a reader would that stops at these words, such as {@code grep -m 1}. */
    private static CompletableFuture<String> followUntil(TestLab lab, String words) {
        var text = new StringWriter();
        var out = new PrintWriter(text) {
            @Override
            public boolean checkError() {
                return text.toString().contains(words);
            }
        };
        return CompletableFuture.supplyAsync(() -> {
            Tenon.run(
                    new Terminal(InputStream.nullInputStream(), out, out, lab.environment(), false),
                    "audit",
                    "--follow");
            return text.toString();
        });
    }

    private static JsonNode awaitGone(String node) {
        return Await.value(
                node + " to go",
                () -> Optional.of(json("explain", "node", node))
                        .filter(why -> why.path("state").asString().equals("gone")));
    }

    private static String nodeOfWeb(TestCluster cluster) {
        return cluster.client()
                .pods()
                .inNamespace("default")
                .withLabel("app", "web")
                .list()
                .getItems()
                .get(0)
                .getSpec()
                .getNodeName();
    }
}
