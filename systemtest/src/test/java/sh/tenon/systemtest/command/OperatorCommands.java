package sh.tenon.systemtest.command;

import io.fabric8.kubernetes.client.Config;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.stream.Stream;
import sh.tenon.cli.Run;
import sh.tenon.core.port.Store;
import sh.tenon.core.state.MetricsState;
import sh.tenon.core.state.PassStatus;
import sh.tenon.core.state.SavedLookups;
import sh.tenon.infra.dynamo.DynamoStore;
import sh.tenon.infra.kubernetes.KubeApi;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;
import tools.jackson.databind.JsonNode;

/** What the tests of the operating commands share. */
public final class OperatorCommands {
    /** Nodes stay where they are unless a test moves them. */
    static final String STILL_POOL =
            Samples.nodeClass("default") + Samples.pool("default", "disruption: {consolidateAfter: Never}");

    private OperatorCommands() {}

    static KubeApi.SignIn signIn(TestCluster cluster) {
        return new KubeApi.SignIn(Config.fromKubeconfig(cluster.kubeconfig().toFile()), null);
    }

    /** The command, with kubectl pointed at this cluster. */
    static Run tenon(TestLab lab, TestCluster cluster, String input, String... arguments) {
        var environment = new HashMap<>(lab.environment());
        environment.put("KUBECONFIG", cluster.kubeconfig().toString());
        environment.put("TENON_CLUSTER", cluster.name());
        return Run.tenon(environment, input, arguments);
    }

    public static JsonNode json(String... arguments) {
        return SharedLab.tenon(Stream.concat(Stream.of(arguments), Stream.of("-o", "json"))
                        .toArray(String[]::new))
                .exits(0)
                .json();
    }

    public static List<String> texts(JsonNode list, String field) {
        return list.valueStream().map(entry -> entry.path(field).asString("")).toList();
    }

    /** Makes the next pass do what it does only now and then, by taking away the record of when it last did. */
    public static void bringDutiesForward(TestLab lab) {
        forget(lab, PassStatus.NEVER.key());
        lab.tick();
    }

    /** Makes the next pass see a change in EKS or EC2 at once. */
    public static void forgetLookups(TestLab lab) {
        forget(lab, SavedLookups.NONE.key());
    }

    /** The next pass samples the cluster for Prometheus, however lately one has. */
    public static void bringSampleForward(TestLab lab) {
        var store = new DynamoStore(
                lab.aws().clients(),
                lab.outputs().get("TableName"),
                lab.cluster().name(),
                Duration.ofDays(1));
        Await.until("a moment between passes", () -> {
            Store.Stored held = store.item(MetricsState.NONE.key()).orElseThrow();
            var early =
                    new MetricsState(((MetricsState) held.item()).counters(), List.of(), Instant.EPOCH, Instant.EPOCH);
            return store.commit(List.of(new Store.Write(early.key(), early, held.version())), List.of(), null)
                    == Store.Result.COMMITTED;
        });
    }

    private static void forget(TestLab lab, String key) {
        Store store = new DynamoStore(
                lab.aws().clients(),
                lab.outputs().get("TableName"),
                lab.cluster().name(),
                Duration.ofDays(1));
        Await.until(
                "a moment between passes",
                () -> store.item(key)
                        .map(held -> store.commit(
                                        List.of(new Store.Write(held.item().key(), null, held.version())),
                                        List.of(),
                                        null)
                                == Store.Result.COMMITTED)
                        .orElse(true));
    }

    /** One pod on one node that has finished starting. */
    static String startWeb(TestLab lab, String pools) {
        lab.cluster().apply(pools + Samples.deployment("web", 1, "500m", "512Mi"));
        lab.cluster().awaitRunning("default", 1);
        Await.until(
                "the claim to settle",
                () -> texts(json("claims").path("claims"), "phase").equals(List.of("initialized")));
        return lab.cluster().nodes().get(0).getMetadata().getName();
    }
}
