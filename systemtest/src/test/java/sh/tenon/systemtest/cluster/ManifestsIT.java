package sh.tenon.systemtest.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.cli.Run;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.manifest.files.ManifestFiles;
import sh.tenon.infra.manifest.files.Manifests;
import sh.tenon.infra.manifest.objects.PodReader;
import sh.tenon.infra.manifest.yaml.Yaml;
import sh.tenon.lab.local.kubernetes.LabCluster;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;
import tools.jackson.databind.JsonNode;

/** The CRDs and the readers, against what a real API server and its controllers make of a manifest. */
@ExtendWith(SharedLab.class)
class ManifestsIT {
    private static final String AWKWARD = """
            apiVersion: apps/v1
            kind: StatefulSet
            metadata: {name: awkward, namespace: default}
            spec:
              serviceName: awkward
              selector: {matchLabels: {app: awkward}}
              template:
                metadata: {labels: {app: awkward, tenant: a}}
                spec:
                  hostNetwork: true
                  schedulingGates: [{name: example.com/hold}]
                  resources: {limits: {memory: 3Gi}}
                  initContainers:
                    - {name: proxy, image: a, restartPolicy: Always, ports: [{containerPort: 9000}], resources: {limits: {cpu: 250m}}}
                    - {name: setup, image: a, resources: {requests: {cpu: 2}}}
                  containers:
                    - {name: app, image: a, ports: [{containerPort: 53, protocol: UDP}], resources: {limits: {cpu: 0.5, example.com/key: 1}}}
                  volumes:
                    - name: tmp
                      ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
                  topologySpreadConstraints:
                    - {topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: awkward}}, matchLabelKeys: [tenant]}
                  affinity:
                    podAntiAffinity:
                      requiredDuringSchedulingIgnoredDuringExecution:
                        - {topologyKey: host, labelSelector: {matchLabels: {app: awkward}}, mismatchLabelKeys: [tenant]}
            """;

    @Test
    void aTemplateInAFileReadsAsThePodThatIsMadeOfIt(TestLab lab) {
        assumeTrue(LabCluster.VERSION.compareTo("1.34") >= 0, "pods have resources of their own since Kubernetes 1.34");
        TestCluster cluster = lab.cluster();
        cluster.apply(AWKWARD);
        Await.until(
                "the pod",
                Duration.ofSeconds(60),
                () -> !cluster.pods("default").isEmpty());
        Pod real = new PodReader()
                .pod(Yaml.parse(cluster.kubectl("get", "pod", "awkward-0", "-o", "json"))
                        .get(0));
        Pod planned = ManifestFiles.parse("awkward", AWKWARD).pods().get(0);
        assertThat(real.spec().requests())
                .isEqualTo(Resources.of(2250, 3 * Resources.GIB, 1).with("example.com/key", 1));
        assertThat(real.spec().withLabels(Map.of()).withTolerations(List.of()))
                .isEqualTo(planned.spec().withLabels(Map.of()).withTolerations(List.of()));
        assertThat(ManifestFiles.parse("saved", cluster.kubectl("get", "statefulsets,pods", "-o", "yaml")))
                .satisfies(
                        saved -> assertThat(saved.findings()).isEmpty(),
                        saved -> assertThat(saved.pods()).containsExactly(planned));
        cluster.delete(AWKWARD);
    }

    @Test
    void theCrdsTakeEveryFieldKeepUnknownOnesAndRefuseBadValues(TestLab lab) throws IOException {
        TestCluster cluster = lab.cluster();
        Path everyField = SharedLab.HOME.resolve("infra/src/test/resources/sh/tenon/infra/manifest/every-field.yaml");
        KarpenterResources given =
                ManifestFiles.parse("given", Files.readString(everyField)).definitions();
        Manifests stored = ManifestFiles.parse(
                "stored", cluster.kubectl("create", "--dry-run=server", "-o", "json", "-f", everyField.toString()));
        assertThat(stored.findings()).isEmpty();
        assertThat(stored.definitions())
                .usingRecursiveComparison()
                .ignoringFieldsMatchingRegexes(".*\\.(uid|generation)")
                .isEqualTo(given);

        assertThatThrownBy(() -> cluster.apply(Samples.pool("heavy", "weight: 101")))
                .hasMessageContaining("spec.weight");
        cluster.apply(Samples.nodeClass("default") + Samples.pool("newer", "somethingNew: true"));
        lab.tickUntil(
                "the report of the unknown field",
                () -> cluster.kubectl("get", "nodepool", "newer", "-o", "jsonpath={.status}")
                        .contains("spec.somethingNew"));
        cluster.kubectl("wait", "--for=condition=Ready", "nodepool/newer", "--timeout=60s");
        assertThat(cluster.kubectl("get", "nodepools"))
                .containsPattern("NAME +NODECLASS +NODES +READY +AGE\\s+newer +default +0 +True");
    }

    @Test
    void planLaysFilesOverTheLiveClusterAndLaunchesNothing(TestLab lab) {
        TestCluster cluster = lab.cluster();
        cluster.apply(
                Samples.nodeClass("default") + Samples.pool("default", "") + Samples.deployment("web", 2, "1", "1Gi"));
        cluster.awaitRunning("default", 2);
        int instances = lab.aws().allInstances().size();
        assertThat(SharedLab.tenon("plan", "--cluster").exits(0).out()).contains("Nothing would be launched");

        JsonNode plan = Run.tenon(
                        lab.environment(),
                        Samples.deployment("web", 12, "1", "1Gi"),
                        "plan",
                        "--cluster",
                        "lab",
                        "-f",
                        "-",
                        "-o",
                        "json")
                .exits(0)
                .json();
        assertThat(plan.path("nodes")).isNotEmpty();
        assertThat(plan.path("placements").size()
                        + plan.path("nodes")
                                .valueStream()
                                .mapToInt(node -> node.path("pods").size())
                                .sum())
                .isEqualTo(10);
        assertThat(lab.aws().allInstances()).hasSize(instances);
    }
}
