package sh.tenon.systemtest.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;
import sh.tenon.core.Keys;
import sh.tenon.infra.manifest.yaml.Yaml;
import sh.tenon.lab.local.support.ChildProcess;
import sh.tenon.lab.local.support.Loopback;
import sh.tenon.systemtest.lab.Consistently;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A Job that Kueue's controller admits once Tenon has provisioned it. {@code -Dkueue} is the path of the controller's binary,
 * and {@code -Dkueue.crds} that of a folder with its CRDs.
 */
@EnabledIfSystemProperty(named = "kueue", matches = ".+")
@ExtendWith(SharedLab.class)
class KueueControllerIT {
    private static final String QUEUES = """
        ---
        apiVersion: kueue.x-k8s.io/v1beta2
        kind: ResourceFlavor
        metadata: {name: gpu}
        ---
        apiVersion: kueue.x-k8s.io/v1beta2
        kind: ProvisioningRequestConfig
        metadata: {name: tenon}
        spec:
          provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
          parameters: {noRetry: "true"}
          retryStrategy: {backoffLimitCount: 10, backoffBaseSeconds: 20, backoffMaxSeconds: 20}
          podSetUpdates:
            nodeSelector: [{key: topology.kubernetes.io/zone, valueFromProvisioningClassDetail: zone}]
        ---
        apiVersion: kueue.x-k8s.io/v1beta2
        kind: AdmissionCheck
        metadata: {name: tenon}
        spec:
          controllerName: kueue.x-k8s.io/provisioning-request
          parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: tenon}
        ---
        apiVersion: kueue.x-k8s.io/v1beta2
        kind: ClusterQueue
        metadata: {name: gpu}
        spec:
          namespaceSelector: {}
          admissionChecksStrategy: {admissionChecks: [{name: tenon}]}
          resourceGroups:
            - coveredResources: [cpu, nvidia.com/gpu]
              flavors: [{name: gpu, resources: [{name: cpu, nominalQuota: 100}, {name: nvidia.com/gpu, nominalQuota: 8}]}]
        ---
        apiVersion: kueue.x-k8s.io/v1beta2
        kind: LocalQueue
        metadata: {name: gpu, namespace: default}
        spec: {clusterQueue: gpu}
        """;

    /** Kueue's webhook, which would suspend it, is not registered here. Its pods must share a zone. */
    private static final String JOB = """
        ---
        apiVersion: batch/v1
        kind: Job
        metadata: {name: train, namespace: default, labels: {kueue.x-k8s.io/queue-name: gpu}}
        spec:
          suspend: true
          parallelism: 8
          completions: 8
          template:
            spec:
              restartPolicy: Never
              containers: [{name: train, image: train, resources: {requests: {cpu: "2"}, limits: {nvidia.com/gpu: 1}}}]
              affinity:
                podAffinity:
                  requiredDuringSchedulingIgnoredDuringExecution:
                    - {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {batch.kubernetes.io/job-name: train}}}
        """;

    @Test
    void aJobStaysSuspendedWithFiveNodesInStockAndRunsWithEight(
            TestLab lab, @TempDir(cleanup = CleanupMode.ON_SUCCESS) Path folder) throws IOException {
        TestCluster cluster = lab.cluster();
        lab.aws().stock("g5.xlarge", 5);
        installCrds(cluster);
        try (ChildProcess kueue = startKueue(cluster, folder)) {
            kueue.awaitReady(() -> mountCertificates(cluster, folder));
            cluster.apply(GangJobs.POOL.formatted("g5.xlarge") + QUEUES + JOB);

            kueue.awaitReady(() -> cluster.kubectl("get", "events").contains("Retrying after failure"));
            assertThat(cluster.kubectl("get", "events"))
                    .containsPattern("Retrying after failure: .*InsufficientInstanceCapacity");
            assertThat(lab.aws().allInstances()).hasSize(5);
            assertThat(lab.aws().instances()).isEmpty();
            assertThat(cluster.pods("default")).isEmpty();

            // The first type is avoided for three minutes.
            lab.aws().stock("g5.2xlarge", 8);
            cluster.apply(GangJobs.POOL.formatted("g5.2xlarge"));
            kueue.awaitReady(() -> cluster.running("default") == 8);
            assertThat(lab.aws().allInstances()).hasSize(5 + 8);
            assertThat(cluster.pods("default"))
                    .allMatch(pod -> pod.getSpec().getNodeSelector().containsKey(Keys.ZONE));
            lab.tickUntil(
                    "the booking is consumed",
                    () -> cluster.kubectl("get", "provreq", "-o", "json").contains("CapacityBookingConsumed"));
            Consistently.holds("the job runs on", Duration.ofSeconds(5), () -> cluster.running("default") == 8);
        }
    }

    /** In their stored version alone, so that the conversion webhook, which the controller insists on, is never called. */
    private static void installCrds(TestCluster cluster) throws IOException {
        try (Stream<Path> files = Files.list(Path.of(System.getProperty("kueue.crds")))) {
            for (Path file : files.toList()) {
                ObjectNode crd = (ObjectNode) Yaml.parse(Files.readString(file)).get(0);
                crd.withArray("/spec/versions")
                        .removeIf(version -> !version.path("storage").asBoolean());
                crd.withObject("/spec").set("conversion", Yaml.parse("""
                    {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: kube-system, name: kueue}}}}\
                    """).get(0));
                cluster.apply(crd.toString());
            }
        }
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all");
    }

    /** Its webhook server listens on loopback, and its other servers are off. */
    private static ChildProcess startKueue(TestCluster cluster, Path folder) throws IOException {
        // Kueue leaves the Jobs of its own namespace alone.
        cluster.kubectl("create", "secret", "generic", "kueue-webhook-server-cert", "-n", "kube-system");
        Path configuration =
                Files.writeString(folder.resolve("kueue.yaml"), """
                    apiVersion: config.kueue.x-k8s.io/v1beta2
                    kind: Configuration
                    namespace: kube-system
                    health: {healthProbeBindAddress: "0"}
                    metrics: {bindAddress: "0"}
                    webhook: {host: 127.0.0.1, port: %d, certDir: "%s"}
                    leaderElection: {leaderElect: false}
                    featureGates: {VisibilityOnDemand: false}
                    integrations: {frameworks: [batch/job]}
                    """.formatted(Loopback.freePort(), folder));
        return ChildProcess.start(
                List.of(System.getProperty("kueue"), "--config", configuration.toString()),
                Map.of("KUBECONFIG", cluster.kubeconfig().toString()),
                folder.resolve("kueue.log"));
    }

    /** The controller writes its certificate to a Secret, and waits for the kubelet to mount that. */
    private static boolean mountCertificates(TestCluster cluster, Path folder) {
        JsonNode data = cluster.api()
                .get("/api/v1/namespaces/kube-system/secrets/kueue-webhook-server-cert")
                .json()
                .path("data");
        if (!data.has("tls.crt")) return false;
        try {
            for (String file : List.of("tls.key", "tls.crt"))
                Files.write(
                        folder.resolve(file),
                        Base64.getDecoder().decode(data.path(file).asString()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return true;
    }
}
