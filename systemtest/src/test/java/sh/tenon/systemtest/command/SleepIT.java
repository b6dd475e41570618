package sh.tenon.systemtest.command;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.systemtest.command.OperatorCommands.json;

import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import sh.tenon.cli.Run;
import sh.tenon.core.Keys;
import sh.tenon.lab.local.support.Await;
import sh.tenon.lab.local.support.TlsIdentity;
import sh.tenon.systemtest.lab.Consistently;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

@ExtendWith(SharedLab.class)
class SleepIT {
    private static final ZoneId ZONE = ZoneId.of("Asia/Kolkata");

    @Test
    void goesToZeroNodesOnScheduleStaysThereAndWakesWithNothingEdited(TestLab lab, @TempDir Path folder)
            throws IOException {
        TestCluster cluster = lab.cluster();
        try (InputStream manifests = SleepIT.class.getResourceAsStream("sleep.yaml")) {
            cluster.apply(OperatorCommands.STILL_POOL
                    + new String(manifests.readAllBytes(), UTF_8)
                    + Samples.deployment("web", 2, "250m", "256Mi"));
        }
        awaitEveryPod(cluster);
        var refusals = new AtomicInteger();
        HttpsServer gate = failClosed(cluster, TlsIdentity.create(folder, "gate.policy.svc"), refusals);
        try {
            String before = objects(cluster);
            ZonedDateTime evening = ZonedDateTime.now(ZONE).truncatedTo(ChronoUnit.MINUTES);
            ZonedDateTime morning = evening.plusHours(1);
            List<String> schedule = List.of(
                    "sleep",
                    cluster.name(),
                    "--at",
                    cron(evening),
                    "--wake-at",
                    cron(morning),
                    "--time-zone",
                    ZONE.getId(),
                    "--deadline",
                    "2s");
            assertThat(tenon(schedule).exits(1).err())
                    .contains("default/db (2)", "kube-system/coredns (2)", "It begins now", "not confirmed");
            assertThat(json("status").at("/sleep/state").asString()).isEqualTo("awake");

            tenon(schedule, "--yes").exits(0);
            Await.until(
                    "zero nodes", Duration.ofMinutes(3), () -> cluster.nodes().isEmpty());
            Await.until(
                    "the sleep to be complete",
                    () -> json("status").at("/sleep/state").asString().equals("asleep"));
            assertThat(cluster.client()
                            .storage()
                            .v1()
                            .volumeAttachments()
                            .list()
                            .getItems())
                    .isEmpty();
            assertThat(cluster.pods("default"))
                    .extracting(pod -> pod.getMetadata().getName())
                    .contains("db-0")
                    .doesNotContain("db-1");
            int launches = json("audit", "--kind", "launch").path("records").size();

            // A pod that is deleted now cannot come back until the webhook has.
            cluster.client()
                    .pods()
                    .inNamespace("default")
                    .withLabel("app", "web")
                    .delete();
            lab.tick();
            Consistently.holds(
                    "there is no node",
                    Duration.ofSeconds(2),
                    () -> cluster.nodes().isEmpty());
            assertThat(refusals).hasPositiveValue();
            assertThat(json("audit", "--kind", "launch").path("records")).hasSize(launches);
            assertThat(OperatorCommands.texts(json("status").path("attention"), "code"))
                    .containsExactly("asleep");
            assertThat(SharedLab.tenon("explain", "pod", "default/db-0").out())
                    .contains("asleep on the cluster's schedule, until", "Asia/Kolkata");

            // A lead that brings the morning within seconds.
            long lead = Duration.between(Instant.now(), morning).toSeconds() - 3;
            tenon(schedule, "--yes", "--lead", lead + "s").exits(0);
            awaitEveryPod(cluster);
            List<JsonNode> bought = json("audit", "--kind", "launch")
                    .path("records")
                    .valueStream()
                    .filter(record -> record.path("trigger").asString().equals("waking"))
                    .toList();
            assertThat(bought.stream()
                            .map(record -> record.path("passId").asString())
                            .distinct())
                    .hasSize(1);
            assertThat(cluster.nodes())
                    .extracting(node -> node.getMetadata().getLabels().get(Keys.ZONE))
                    .contains("us-east-1b", "us-east-1c");
            assertThat(objects(cluster)).isEqualTo(before);
        } finally {
            gate.stop(0);
        }
    }

    private static Run tenon(List<String> arguments, String... more) {
        return SharedLab.tenon(
                Stream.concat(arguments.stream(), Stream.of(more)).toArray(String[]::new));
    }

    private static String cron(ZonedDateTime time) {
        return time.getMinute() + " " + time.getHour() + " * * *";
    }

    private static void awaitEveryPod(TestCluster cluster) {
        cluster.awaitRunning("default", 4);
        cluster.awaitRunning("policy", 1);
        Await.until(
                "CoreDNS",
                () ->
                        cluster
                                        .client()
                                        .pods()
                                        .inNamespace("kube-system")
                                        .withLabel("k8s-app", "kube-dns")
                                        .list()
                                        .getItems()
                                        .stream()
                                        .filter(Readiness::isPodReady)
                                        .count()
                                == 2);
    }

    /** All that GitOps would compare. */
    private static String objects(TestCluster cluster) {
        return cluster.kubectl(
                "get",
                "deployments,statefulsets,daemonsets,poddisruptionbudgets,persistentvolumeclaims,services,validatingwebhookconfigurations,nodepools,ec2nodeclasses",
                "--all-namespaces",
                "-o",
                "jsonpath={range .items[*]}{.metadata.uid} {.metadata.generation} {.metadata.labels} {.metadata.annotations} {.spec} {.webhooks}{\"\\n\"}{end}");
    }

    /** Registers a webhook on the pods of the namespace {@code default}, and answers it only while a pod of the gate is ready. */
    private static HttpsServer failClosed(TestCluster cluster, TlsIdentity identity, AtomicInteger refusals)
            throws IOException {
        HttpsServer server = HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.setHttpsConfigurator(new HttpsConfigurator(identity.tls()));
        server.createContext("/", exchange -> {
            try (exchange) {
                String uid = JsonMapper.shared()
                        .readTree(exchange.getRequestBody())
                        .at("/request/uid")
                        .asString();
                boolean up = cluster.pods("policy").stream()
                        .anyMatch(pod -> Readiness.isPodReady(pod) && !pod.isMarkedForDeletion());
                if (!up) refusals.incrementAndGet();
                exchange.getResponseHeaders().add("Content-Type", "application/json");
                exchange.sendResponseHeaders(up ? 200 : 503, 0);
                if (up) exchange.getResponseBody().write("""
                    {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"uid": "%s", "allowed": true}}\
                    """.formatted(uid).getBytes(UTF_8));
            }
        });
        server.start();
        cluster.apply("""
            apiVersion: admissionregistration.k8s.io/v1
            kind: ValidatingWebhookConfiguration
            metadata: {name: gate}
            webhooks:
              - name: gate.example.com
                failurePolicy: Fail
                sideEffects: None
                admissionReviewVersions: [v1]
                clientConfig: {service: {namespace: policy, name: gate, port: %d}, caBundle: %s}
                namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}
                rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
            """.formatted(
                        server.getAddress().getPort(),
                        Base64.getEncoder().encodeToString(Files.readAllBytes(identity.certificate()))));
        return server;
    }
}
