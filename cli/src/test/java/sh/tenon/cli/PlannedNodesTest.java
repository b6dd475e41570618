package sh.tenon.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** Which nodes {@code plan} buys for the manifests under {@code planning/}, each of which says what is right. */
class PlannedNodesTest {
    private static final String ON_DEMAND_LABEL = "karpenter.sh/capacity-type: on-demand";

    private static String manifests(String name) throws IOException {
        try (InputStream in = PlannedNodesTest.class.getResourceAsStream("planning/" + name + ".yaml")) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }

    private static String labelled(String label) throws IOException {
        return manifests("capacity-type-as-a-template-label").replace(ON_DEMAND_LABEL, label);
    }

    private static JsonNode nodes(String manifests) {
        JsonNode plan = Run.withInput(manifests, "plan", "-f", "-", "-o", "json")
                .exits(0)
                .json();
        assertThat(plan.path("unschedulable")).isEmpty();
        return plan.path("nodes");
    }

    @ParameterizedTest
    @CsvSource({"replicas-that-prefer-to-be-apart, 3", "coredns-from-zero-nodes, 2"})
    void replicasThatPreferToBeApartGetANodeEach(String name, int replicas) throws IOException {
        assertThat(nodes(manifests(name))).hasSize(replicas);
    }

    @ParameterizedTest
    @CsvSource({"Limited, 3", "Respect, 5", "Ignore, 1"})
    void thePoolsAnnotationSaysHowManyDo(String policy, int nodes) throws IOException {
        String manifests = manifests("replicas-that-prefer-to-be-apart")
                .replace("replicas: 3", "replicas: 5")
                .replace("cpu: 200m, memory: 256Mi", "cpu: 50m, memory: 64Mi")
                .replace(
                        "NodePool\nmetadata: {name: default",
                        "NodePool\nmetadata: {name: default, annotations: {tenon.sh/preference-policy: %s}"
                                .formatted(policy));
        assertThat(nodes(manifests)).hasSize(nodes);
    }

    @ParameterizedTest
    @CsvSource({
        ON_DEMAND_LABEL + ", capacityType, on-demand",
        "topology.kubernetes.io/zone: us-east-1b, zone, us-east-1b",
        "failure-domain.beta.kubernetes.io/zone: us-east-1c, zone, us-east-1c",
        "node.kubernetes.io/instance-type: m5.large, instanceType, m5.large",
        "karpenter.k8s.aws/instance-family: c5, instanceType, c5.",
        "karpenter.k8s.aws/instance-local-nvme: \"900\", instanceType, d."
    })
    void aNodeIsWhatItsTemplateLabelsIt(String label, String field, String value) throws IOException {
        assertThat(nodes(labelled(label)).path(0).path(field).asString()).contains(value);
    }

    @ParameterizedTest
    @CsvSource({
        "karpenter.k8s.aws/instance-category: t, 'which the requirement karpenter.k8s.aws/instance-category In [c, m, r] rules out'",
        "karpenter.sh/capacity-type: ondemand, on-demand"
    })
    void aLabelThatNoNodeCouldHaveIsAnError(String label, String words) throws IOException {
        Run run = Run.withInput(labelled(label), "validate", "-f", "-").exits(1);
        assertThat(run.out() + run.err()).contains("spec.template.metadata.labels", words);
    }

    @Test
    void leavesRoomForADaemonSetThatSelectsInitializedNodes() throws IOException {
        assertThat(nodes(manifests("daemonset-on-a-label-set-after-joining")))
                .singleElement()
                .satisfies(
                        node -> assertThat(node.path("instanceType").asString()).endsWith(".xlarge"));
    }

    @ParameterizedTest
    @CsvSource({"true, '', 2", "false, '', 1", "false, custom-networking, 2", "true, overlay, 1"})
    void aNodeGetsNoMorePodsThanTheCniHasAddressesFor(boolean custom, String annotation, int nodes) {
        String cni = """
     ---
     apiVersion: apps/v1
     kind: DaemonSet
     metadata: {name: aws-node, namespace: kube-system}
     spec:
       template:
         spec:
           hostNetwork: true
           containers: [{name: c, env: [{name: AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG, value: "%s"}]}]
     """.formatted(custom);
        String nodeClass = ManifestText.CLASS.replace(
                "{name: default}", "{name: default, annotations: {tenon.sh/pod-network: '%s'}}".formatted(annotation));
        assertThat(nodes(nodeClass
                        + ManifestText.pool("on-demand").replace(", m5.xlarge", "")
                        + cni
                        + ManifestText.deployment("web", 26, "20m")))
                .hasSize(nodes);
    }

    @Test
    void everyWebPodGetsANodeWithItsCache() throws IOException {
        JsonNode nodes = nodes(manifests("web-beside-its-cache"));
        assertThat(nodes.valueStream()
                        .mapToInt(node -> node.path("pods").size())
                        .sum())
                .isEqualTo(16);
    }

    @Test
    void fourPodsShareOneSlicedGpuUnderTheNameThatBottlerocketGivesIt() throws IOException {
        String sliced = manifests("gpu-time-slicing-in-user-data");
        assertThat(nodes(sliced)).hasSize(1);
        assertThat(nodes(sliced.replace("\"time-slicing\"", "\"none\""))).hasSize(4);
        String defaults = sliced.replace("rename-by-default = false", "").replace("    replicas = 4", "");
        assertThat(nodes(defaults.replace("nvidia.com/gpu", "nvidia.com/gpu.shared")))
                .hasSize(2);
        assertThat(Run.withInput(defaults, "plan", "-f", "-").out()).contains("no type in pool default has any");
    }

    @ParameterizedTest
    @CsvSource({"vm.nr_hugepages, vm.swappiness", "'values: [default]', 'values: [other]'", "pause, pause"})
    void hugePagesAreKnownFromUserDataOrAnOverlayAndComeOutOfMemoryOnce(String from, String to) throws IOException {
        String manifests = manifests("hugepages-reserved-in-user-data").replace(from, to);
        assertThat(nodes(manifests.replace("memory: 2Gi", "memory: 11Gi"))).hasSize(1);
        assertThat(Run.withInput(manifests.replace("memory: 2Gi", "memory: 13Gi"), "plan", "-f", "-")
                        .out())
                .contains("needs 13");
    }

    @Test
    void anOverlayCannotDeclareMemory() throws IOException {
        String manifests =
                manifests("hugepages-reserved-in-user-data").replace("{hugepages-2Mi: 2Gi}", "{memory: 2Gi}");
        Run run = Run.withInput(manifests, "validate", "-f", "-");
        assertThat(run.out() + run.err()).contains("spec.capacity.memory", "cannot be declared");
    }

    @Test
    void podsOfAnotherSchedulerGetTheSameNodes() throws IOException {
        String manifests = manifests("pods-of-another-scheduler");
        assertThat(nodes(manifests)).isNotEmpty().isEqualTo(nodes(manifests.replace("yunikorn", "default-scheduler")));
    }
}
