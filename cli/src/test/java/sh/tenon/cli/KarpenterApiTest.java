package sh.tenon.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.cli.ManifestText.CLASS;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.pool.CapacityBuffer;
import sh.tenon.infra.manifest.files.ManifestFiles;
import tools.jackson.databind.JsonNode;

/** The offline commands on what Karpenter 1.15's manifests may hold. */
class KarpenterApiTest {
    private static final String POOL = """
            ---
            apiVersion: karpenter.sh/v1
            kind: NodePool
            metadata: {name: default}
            spec:
              disruption: {budgets: [{nodes: "1", reasons: [Unhealthy]}]}
              template:
                spec:
                  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
                  requirements:
                    - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
                    - {key: karpenter.k8s.aws/ec2nodeclass, operator: In, values: [default]}
                    - {key: kubernetes.io/role, operator: In, values: [worker]}
            """;
    private static final String WEB = """
            ---
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: web}
            spec:
              replicas: 10
              selector: {matchLabels: {app: web}}
              template:
                metadata: {labels: {app: web}}
                spec:
                  containers: [{name: web, image: web, resources: {requests: {cpu: 100m, memory: 64Mi}}}]
            """;

    private static JsonNode rendered(String nodeClass, String type) {
        return Run.withInput(
                        nodeClass + POOL, "render", "-f", "-", "--instance-type", type, "--kubernetes-version", "1.34")
                .exits(0)
                .json()
                .path("LaunchTemplateData");
    }

    private static String userData(String nodeClass, String type) {
        return new String(
                Base64.getDecoder()
                        .decode(rendered(nodeClass, type).path("UserData").asString()),
                UTF_8);
    }

    private static String plan(String files) {
        return Run.withInput(files, "plan", "-f", "-").exits(0).out();
    }

    @Test
    void expressionsGiveEachTypeItsOwnPodLimitAndReservations() {
        String nodeClass = CLASS + """
                  kubelet:
                    maxPods: "min(50, (default_enis - 1) * (ips_per_eni - 1) + 2)"
                    kubeReserved: {memory: "11 * max_pods + 255", cpu: "max(60, double(vcpus) * 12.5)", pid: 1000}
                """;
        assertThat(userData(nodeClass, "m5.large"))
                .contains("maxPods: 20", "memory: \"480Mi\"", "cpu: \"60m\"", "pid: \"1000\"");
        assertThat(userData(nodeClass, "m5.4xlarge")).contains("maxPods: 50", "memory: \"816Mi\"", "cpu: \"200m\"");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            maxPods: "vcpu * 8"                | 1 | undeclared reference to 'vcpu'
            maxPods: "instance_type"           | 1 | it gives no number
            maxPods: -1                        | 1 | maxPods
            containerLogMaxFiles: many         | 1 | a whole number
            serializeImagePulls: "no"          | 1 | true or false
            cpuManagerPolicy: statik           | 1 | one of none, static
            imageMinimumGCAge: 5               | 1 | a duration
            featureGates: {InPlace: "on"}      | 1 | true or false
            maxPods: "110 / (vcpus - vcpus)"   | 1 | expression
            totalNonsense: 1                    | 0 | no kubelet setting that Tenon knows
            """)
    void aKubeletFieldIsCheckedByItsType(String field, int exit, String said) {
        Run run = Run.withInput(CLASS + "  kubelet: {" + field + "}\n" + POOL, "validate", "-f", "-")
                .exits(exit);
        assertThat(run.out() + run.err()).contains(said);
    }

    @Test
    void enclavesAreSwitchedOnAndRuleOutTheTypesWithoutThem() {
        String nodeClass = CLASS + "  enclaveOptions: {enabled: true}\n";
        assertThat(rendered(nodeClass, "m5.xlarge")
                        .at("/EnclaveOptions/Enabled")
                        .asBoolean())
                .isTrue();
        assertThat(Run.withInput(
                                nodeClass + POOL,
                                "render",
                                "-f",
                                "-",
                                "--instance-type",
                                "t3.xlarge",
                                "--kubernetes-version",
                                "1.34")
                        .exits(1)
                        .err())
                .contains("Nitro Enclaves");
    }

    @Test
    void bottlerocketsNewerKeysReachTheNode() {
        String nodeClass = CLASS.replace("al2023", "bottlerocket") + """
                  userData: |
                    [settings.kubernetes]
                    reserved-cpus = "0"
                    max-parallel-image-pulls = 4
                    image-maximum-gc-age = "48h"
                """;
        assertThat(userData(nodeClass, "m5.large"))
                .contains("reserved-cpus", "max-parallel-image-pulls = 4", "image-maximum-gc-age");
    }

    @Test
    void theHeaviestOverlayThatAppliesSetsThePrice() {
        String overlay = """
                ---
                apiVersion: karpenter.sh/v1alpha1
                kind: NodeOverlay
                metadata: {name: %s}
                spec: {weight: %d, %s, requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [r5.xlarge]}, {key: karpenter.sh/nodepool, operator: In, values: [%s]}]}
                """;
        String cheap = CLASS
                + POOL
                + WEB.replace("replicas: 10", "replicas: 1")
                + overlay.formatted("cheap", 1, "price: \"0.001\"", "default");
        assertThat(plan(cheap)).contains("r5.xlarge");
        assertThat(plan(cheap + overlay.formatted("dear", 2, "priceAdjustment: \"+10%\"", "default")))
                .doesNotContain("r5.xlarge");
        assertThat(plan(cheap + overlay.formatted("dear", 2, "priceAdjustment: \"+10%\"", "other")))
                .contains("r5.xlarge");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            percentage: 25                        | 3
            percentage: 25, replicas: 7           | 7
            replicas: 7, limits: {cpu: 500m}      | 5
            limits: {memory: 256Mi}               | 4
            """)
    void aBufferKeepsRoomForItsShareOfAWorkload(String size, int pods) {
        String buffer = """
                ---
                apiVersion: autoscaling.x-k8s.io/v1beta1
                kind: CapacityBuffer
                metadata: {name: spare}
                spec: {scalableRef: {apiGroup: apps, kind: Deployment, name: web}, %s}
                """.formatted(size);
        assertThat(ManifestFiles.parse("files", CLASS + POOL + WEB + buffer)
                        .definitions()
                        .buffers())
                .singleElement()
                .extracting(CapacityBuffer::replicas)
                .isEqualTo(pods);
        assertThat(plan(CLASS + POOL + WEB + buffer)).contains("(headroom)");
        assertThat(Run.withInput(CLASS + POOL + WEB + buffer.replace(size, "replicas: 20000"), "validate", "-f", "-")
                        .exits(1)
                        .err())
                .contains("10000 is the most");
    }

    @Test
    void convertKeepsPlaceholdersSoThatTheResultIsValidOnceTheyAreFilledIn() {
        String converted = Run.withInput("""
                apiVersion: karpenter.k8s.aws/v1beta1
                kind: EC2NodeClass
                metadata: {name: "${CLUSTER}"}
                spec:
                  amiFamily: AL2023
                  role: KarpenterNodeRole-${CLUSTER}
                  subnetSelectorTerms: [{id: "${SUBNET}"}]
                  securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: "${CLUSTER}"}}]
                ---
                apiVersion: karpenter.sh/v1beta1
                kind: NodePool
                metadata: {name: "${CLUSTER}"}
                spec:
                  weight: ${WEIGHT}
                  limits:
                    cpu: ${CPUS}
                  template:
                    spec:
                      nodeClassRef: {name: "${CLUSTER}"}
                      kubelet: {maxPods: 58, podsPerCore: "${PODS}"}
                      requirements: []
                """, "convert", "-f", "-").exits(0).out();
        String filled = converted
                .replace("${CLUSTER}", "prod")
                .replace("${SUBNET}", "subnet-0a")
                .replace("${WEIGHT}", "10")
                .replace("${CPUS}", "100")
                .replace("${PODS}", "8");
        assertThat(filled).contains("KarpenterNodeRole-prod", "weight: 10\n", "maxPods: 58\n", "podsPerCore: 8\n");
        Run.withInput(filled, "validate", "-f", "-").exits(0);
    }

    @ParameterizedTest
    @CsvSource({"validate, Chart.yaml, helm template", "plan, kustomization.yaml, kubectl kustomize"})
    void aChartOrAKustomizationIsToBeRenderedFirst(String command, String file, String advice, @TempDir Path folder)
            throws IOException {
        Files.writeString(folder.resolve(file), "name: pools\n");
        Files.writeString(folder.resolve("pool.yaml"), "{{ include . }}");
        Run run = Run.tenon(command, "-f", folder.toString()).exits(1);
        assertThat(run.out() + run.err()).contains(advice + " " + folder).doesNotContain("pool.yaml");
    }
}
