package sh.tenon.cli.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import sh.tenon.cli.contract.ClusterContract;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.nodeclass.OfflineClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.port.ClassStatus;
import sh.tenon.core.port.Cluster;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.PoolStatus;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.catalog.CatalogFile;
import sh.tenon.infra.connect.Installed;
import sh.tenon.infra.connect.Rbac;
import sh.tenon.infra.connect.Webhook;
import sh.tenon.infra.kubernetes.KubeApi;
import sh.tenon.infra.kubernetes.KubernetesCluster;
import sh.tenon.infra.kubernetes.Mirrors;
import sh.tenon.infra.kubernetes.Paths;
import sh.tenon.infra.kubernetes.Reply;
import sh.tenon.infra.manifest.Yaml;
import sh.tenon.lab.local.Await;
import sh.tenon.lab.local.ControlPlane;
import sh.tenon.lab.local.Tools;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The adapter, under the reconciler's RBAC, and the webhook's conditions, on a real API server with no controllers. */
class KubernetesClusterIT extends ClusterContract {
    private static final String PODS = "/api/v1/namespaces/default/pods";
    private static final String BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";

    private static ControlPlane plane;
    private static KubeApi admin;
    private static KubeApi reconciler;

    private final KubernetesCluster cluster = new KubernetesCluster(reconciler, InstantSource.system());

    @BeforeAll
    static void start(@TempDir Path folder) {
        Tools.orSkip(Tools::kubernetes, Assumptions::abort);
        plane = ControlPlane.start(folder, ControlPlane.Options.standard().withControllers(false));
        admin = KubeApi.of(Config.fromKubeconfig(plane.kubeconfig().toFile()));
        Config config = Config.fromKubeconfig(plane.kubeconfig().toFile());
        config.setImpersonateUsername(Rbac.RECONCILER);
        config.setImpersonateGroups(Rbac.RECONCILER, "system:authenticated");
        reconciler = KubeApi.of(config);
        assertThatThrownBy(new KubernetesCluster(admin, InstantSource.system())::definitions)
                .hasMessageContaining("CRDs are missing");
        assertThatThrownBy(new KubernetesCluster(reconciler, InstantSource.system())::nodes)
                .hasMessageContaining("run `tenon connect` again");
        Stream.concat(Installed.crds().stream(), Rbac.objects().stream())
                .forEach(object -> admin.apply(Installed.path(object), object).orThrow());
        Await.until(
                "CRDs and RBAC",
                () -> reconciler.get(Paths.POOLS).ok()
                        && reconciler.get(Paths.CLASSES).ok());
    }

    @AfterAll
    static void stop() {
        if (plane != null) plane.close();
    }

    @AfterEach
    void empty() {
        Stream.of(PODS, BUDGETS, Paths.NODES, Paths.POOLS, Paths.CLASSES).forEach(plane.api()::delete);
    }

    @Override
    protected Cluster cluster() {
        return cluster;
    }

    @Override
    protected void givenNode() {
        admin.create(Paths.NODES, yaml("metadata: {name: %s}", NODE)).orThrow();
    }

    @Override
    protected void givenRunningPods(int count) {
        for (int i = 0; i < count; i++) {
            create("app-" + i, NODE);
            admin.merge(
                            PODS + "/app-" + i + "/status",
                            yaml("status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}"))
                    .orThrow();
        }
    }

    @Override
    protected void givenUnboundPods(int count) {
        for (int i = 0; i < count; i++) create("app-" + i, "");
    }

    @Override
    protected void givenBudget(int minAvailable) {
        int healthy = cluster.pods().size();
        admin.create(BUDGETS, yaml("metadata: {name: app}\nspec: {minAvailable: %d, selector: {}}", minAvailable))
                .orThrow();
        admin.merge(
                        BUDGETS + "/app/status",
                        yaml(
                                "status: {observedGeneration: 1, expectedPods: %d, currentHealthy: %1$d, desiredHealthy: %d, disruptionsAllowed: %d}",
                                healthy, minAvailable, healthy - minAvailable))
                .orThrow();
    }

    @Test
    void readsEveryKindWithTheReconcilersRights() {
        admin.create(
                        "/api/v1/namespaces/kube-system/services",
                        yaml("metadata: {name: kube-dns}\nspec: {clusterIP: 10.100.0.10, ports: [{port: 53}]}"))
                .orThrow();
        admin.create(
                        "/api/v1/namespaces/default/persistentvolumeclaims",
                        yaml(
                                "metadata: {name: data}\nspec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"))
                .orThrow();
        admin.create(
                        "/apis/storage.k8s.io/v1/volumeattachments",
                        yaml(
                                "metadata: {name: a}\nspec: {attacher: ebs.csi.aws.com, nodeName: a, source: {persistentVolumeName: pv}}"))
                .orThrow();
        assertThat(cluster.clusterDns()).contains("10.100.0.10");
        assertThat(cluster.storage().claims()).containsOnlyKeys("default/data");
        assertThat(cluster.attachedVolumes()).isEqualTo(Map.of("a", Set.of("pv")));
        assertThat(cluster.namespaceLabels()).containsKey("kube-system");
        assertThat(cluster.daemonSets()).isEmpty();
        assertThat(cluster.replicaSets()).isEmpty();
    }

    @Test
    void aTaintThatStaysKeepsItsTimeAndEventsShowInKubectl() {
        admin.create(
                        Paths.NODES,
                        yaml(
                                "metadata: {name: a}\nspec: {taints: [{key: k, effect: NoExecute, timeAdded: '2026-01-01T00:00:00Z'}]}"))
                .orThrow();
        Node node = cluster.node("a").orElseThrow();
        assertThat(cluster.update(node, node.plusTaint(Taint.DISRUPTED))).isPresent();
        assertThat(admin.get(Paths.node("a"))
                        .json()
                        .at("/spec/taints/0/timeAdded")
                        .asString())
                .isEqualTo("2026-01-01T00:00:00Z");
        cluster.record(List.of(ClusterEvent.on(node, false, "Registered", "joined")));
        assertThat(plane.kubectl("describe", "node", "a")).containsPattern("Registered .* tenon +joined");
    }

    @Test
    void statusesAreWrittenOnceAndSatisfyKubectlWait() {
        plane.apply(Samples.nodeClass("default") + Samples.pool("default", ""));
        ResolvedClass resolved =
                OfflineClass.resolve(cluster.definitions().classes().get(0), CatalogFile.bundled(), "1.34");
        var versions = new HashSet<List<JsonNode>>();
        for (Instant now : List.of(Instant.now(), Instant.now().plusSeconds(60))) {
            List<Condition> ready = List.of(Condition.holds(Condition.READY, now));
            cluster.report(
                    List.of(new PoolStatus(
                            "default",
                            1,
                            1,
                            Resources.of(2000, Resources.GIB, 29).with(Resources.NODES, 1),
                            ready)),
                    List.of(new ClassStatus("default", 1, resolved, ready)));
            versions.add(List.of(
                    admin.get(Paths.POOLS + "/default").json(),
                    admin.get(Paths.CLASSES + "/default").json()));
        }
        assertThat(versions).hasSize(1);
        assertThat(plane.kubectl(
                                "wait",
                                "--for=condition=Ready",
                                "--timeout=30s",
                                "nodepool/default",
                                "ec2nodeclass/default")
                        .lines())
                .hasSize(2);
    }

    @Test
    void aLargeCollectionIsCaughtUpToTheMomentOfTheRead() {
        givenUnboundPods(3);
        Supplier<List<String>> names =
                Mirrors.catchingUp(reconciler, KubeApi.with(Paths.PODS, "fieldSelector", "status.phase!=Succeeded"));
        assertThat(names.get()).hasSize(3);
        plane.api().delete(PODS + "/app-0");
        admin.merge(PODS + "/app-1/status", yaml("status: {phase: Succeeded}")).orThrow();
        create("late", "");
        givenNode();
        long watches = finishedWatches();
        assertThat(names.get()).containsExactly("app-2", "late");
        Await.until("the read to have been a watch", () -> finishedWatches() > watches);
    }

    /** The webhook is made to fail closed at a port where nothing listens, so a request is refused just if it is called. */
    @Test
    void theWebhookIsCalledForWhatNeedsAPassAndNothingElse() throws IOException {
        admin.create(
                        Paths.NODES,
                        yaml(
                                "metadata: {name: ours, labels: {tenon.sh/claim: a}}\nstatus: {conditions: [{type: Ready, status: 'False'}]}"))
                .orThrow();
        givenNode();
        plane.apply(Samples.pool("default", ""));
        ObjectNode webhook;
        try (var unused = new java.net.ServerSocket(0, 1, java.net.InetAddress.getLoopbackAddress())) {
            webhook = Webhook.at("https://127.0.0.1:" + unused.getLocalPort() + "/hint");
        }
        webhook.path("webhooks").forEach(hook -> ((ObjectNode) hook).put("failurePolicy", "Fail"));
        admin.apply(Installed.path(webhook), webhook).orThrow();
        String ours = Paths.node("ours");
        try {
            Await.until("the webhook to take effect", () -> hints(event(admin, "FailedScheduling")));
            assertThat(hints(event(admin, "Scheduled"))).isFalse();
            assertThat(hints(event(reconciler, "FailedScheduling")))
                    .as("Tenon's own event")
                    .isFalse();

            assertThat(
                            hints(
                                    admin.merge(
                                            ours + "/status",
                                            yaml(
                                                    "status: {conditions: [{type: Ready, status: 'False', lastHeartbeatTime: '2026-01-01T00:00:00Z'}]}"))))
                    .as("a heartbeat")
                    .isFalse();
            assertThat(hints(admin.merge(
                            ours + "/status", yaml("status: {conditions: [{type: Ready, status: 'True'}]}"))))
                    .isTrue();
            assertThat(hints(admin.merge(ours + "/status", yaml("status: {allocatable: {nvidia.com/gpu: '1'}}"))))
                    .isTrue();
            assertThat(hints(admin.merge(ours, yaml("metadata: {annotations: {a: b}}"))))
                    .isFalse();
            assertThat(hints(admin.merge(ours, yaml("spec: {taints: [{key: k, effect: NoSchedule}]}"))))
                    .isTrue();
            assertThat(hints(reconciler.merge(ours, yaml("spec: {unschedulable: true}"))))
                    .as("Tenon's own write")
                    .isFalse();
            assertThat(hints(admin.delete(ours, KubeApi.object()))).isTrue();
            assertThat(hints(admin.create(Paths.NODES, yaml("metadata: {name: new, labels: {tenon.sh/nodeclass: a}}"))))
                    .isTrue();
            assertThat(hints(admin.merge(Paths.node(NODE), yaml("spec: {unschedulable: true}"))))
                    .as("another's node")
                    .isFalse();

            assertThat(hints(admin.merge(Paths.POOLS + "/default", yaml("spec: {weight: 5}"))))
                    .isTrue();
            assertThat(hints(admin.merge(Paths.POOLS + "/default", yaml("metadata: {labels: {a: b}}"))))
                    .isFalse();
            assertThat(hints(admin.delete(Paths.POOLS + "/default", KubeApi.object())))
                    .isTrue();
        } finally {
            Installed.remove(admin, webhook);
            Await.until(
                    "the webhook to go", () -> event(admin, "FailedScheduling").ok());
        }
    }

    private static boolean hints(Reply reply) {
        return reply.message().contains("failed calling webhook")
                || !reply.orThrow().ok();
    }

    private static Reply event(KubeApi as, String reason) {
        return as.create(
                "/api/v1/namespaces/default/events",
                yaml(
                        "metadata: {generateName: e-}\nreason: %s\ninvolvedObject: {kind: Pod, namespace: default, name: a}",
                        reason));
    }

    private static void create(String name, String node) {
        ObjectNode pod = yaml(
                "metadata: {name: %s}\nspec: {schedulerName: none, nodeName: '%s', containers: [{name: a, image: a}]}",
                name, node);
        admin.create(PODS, pod).orThrow();
    }

    @SuppressWarnings("AnnotateFormatMethod")
    private static ObjectNode yaml(String format, Object... values) {
        return (ObjectNode) Yaml.parse(format.formatted(values)).get(0);
    }

    private static long finishedWatches() {
        return new String(admin.get("/metrics").body(), UTF_8)
                .lines()
                .filter(line -> line.startsWith("apiserver_request_total{")
                        && line.contains("resource=\"pods\"")
                        && line.contains("verb=\"WATCH\""))
                .mapToLong(line -> Long.parseLong(line.substring(line.lastIndexOf(' ') + 1)))
                .sum();
    }
}
