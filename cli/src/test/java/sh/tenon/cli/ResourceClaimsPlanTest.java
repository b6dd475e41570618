package sh.tenon.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** What {@code plan} buys for pods with resource claims, from the catalog's GPUs alone. */
class ResourceClaimsPlanTest {
    private static final String POOL = ManifestText.CLASS
            + ManifestText.pool("on-demand")
                    .replace("m5.large, m5.xlarge", "m5.large, g4dn.xlarge, g4dn.12xlarge, g6.xlarge, g6e.xlarge");
    private static final String GPU = "deviceClassName: gpu.nvidia.com";

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            1 | exactly: {GPU}                       | g4dn.xlarge
            2 | exactly: {GPU, count: 2}             | g4dn.12xlarge
            3 | exactly: {GPU, count: 2}             | g4dn.12xlarge g4dn.12xlarge
            2 | exactly: {GPU, allocationMode: All}  | g4dn.xlarge g4dn.xlarge
            1 | GPU, count: 3                        | g4dn.12xlarge
            1 | exactly: {GPU, selectors: [{cel: {expression: "device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('16Gi')) >= 0"}}]} | g6.xlarge
            1 | exactly: {GPU, selectors: [{cel: {expression: "device.attributes['gpu.nvidia.com'].productName.lowerAscii().matches('^.*l40s.*$')"}}]} | g6e.xlarge
            1 | exactly: {GPU, selectors: [{cel: {expression: "device.attributes['gpu.nvidia.com'].cudaComputeCapability.isGreaterThan(semver('8.0.0'))"}}]} | g6.xlarge
            1 | firstAvailable: [{name: a, GPU, selectors: [{cel: {expression: "false"}}]}, {name: b, GPU}] | g4dn.xlarge
            """)
    void buysTheCheapestNodesWhoseGpusMeetTheClaims(int replicas, String request, String types) {
        JsonNode plan = plan(template("gpu", request) + pods("train", replicas, "resourceClaimTemplateName: gpu"));
        assertThat(plan.path("unschedulable")).isEmpty();
        assertThat(types(plan)).containsExactly(types.split(" "));
    }

    @Test
    void doesNotPromiseOneGpuToTwoClaimsThatSelectItDifferently() {
        JsonNode plan = plan(template("any", "exactly: {GPU}")
                + template(
                        "ada",
                        "exactly: {GPU, selectors: [{cel: {expression: \"device.attributes['gpu.nvidia.com'].architecture == 'Ada Lovelace'\"}}]}")
                + pods("a", 1, "resourceClaimTemplateName: any")
                + pods("b", 1, "resourceClaimTemplateName: ada"));
        assertThat(types(plan)).containsExactlyInAnyOrder("g4dn.xlarge", "g6.xlarge");
    }

    @Test
    void putsThePodsThatShareAClaimOnOneNodeWithRoomForAll() {
        String claim = """
                ---
                apiVersion: resource.k8s.io/v1
                kind: ResourceClaim
                metadata: {name: shared, namespace: shop}
                spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com}}]}}
                """;
        assertThat(types(plan(claim + pods("serve", 3, "resourceClaimName: shared"))))
                .containsExactly("g4dn.xlarge");
        JsonNode many = plan(claim + pods("serve", 6, "resourceClaimName: shared"));
        assertThat(types(many)).containsExactly("g4dn.12xlarge");
        assertThat(many.at("/nodes/0/pods")).hasSize(6);
    }

    @Test
    void keepsBufferedRoomInGpus() {
        String buffer = """
                ---
                apiVersion: autoscaling.x-k8s.io/v1beta1
                kind: CapacityBuffer
                metadata: {name: spare, namespace: shop}
                spec: {replicas: 1, scalableRef: {apiGroup: apps, kind: Deployment, name: train}}
                """;
        assertThat(types(plan(template("gpu", "exactly: {GPU}")
                        + pods("train", 1, "resourceClaimTemplateName: gpu")
                        + buffer)))
                .containsExactly("g4dn.xlarge", "g4dn.xlarge");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            exactly: {GPU, count: 5}                           | needs 5 device(s) of class gpu.nvidia.com; the largest type in pool default has 4
            exactly: {deviceClassName: fpga}                   | names the DeviceClass fpga, which does not exist
            exactly: {GPU, adminAccess: true}                  | asks for admin access
            exactly: {GPU, capacity: {requests: {memory: 1Gi}}} | a share of a device's capacity
            exactly: {GPU}}], constraints: [{matchAttribute: a/b | has constraints between its devices
            exactly: {GPU, selectors: [{cel: {expression: "device.attributes['gpu.nvidia.com'].brand == 'Other'"}}]} | no pool's nodes are known to have any
            exactly: {GPU, selectors: [{cel: {expression: "device.attributes['gpu.nvidia.com'].driverVersion.major() > 1"}}]} | driverVersion
            exactly: {GPU, selectors: [{cel: {expression: "device.driver =="}}]} | a selector fails
            exactly: {GPU, selectors: [{cel: {expression: "device.driver.major() == quantity('lots')"}}]} | a selector fails
            """)
    void saysWhyItCannotPlanAClaim(String request, String reason) {
        JsonNode plan = plan(template("gpu", request) + pods("train", 1, "resourceClaimTemplateName: gpu"));
        assertThat(plan.path("nodes")).isEmpty();
        assertThat(plan.at("/unschedulable/0/reason").asString()).contains(reason);
    }

    @Test
    void namesAMissingTemplate() {
        assertThat(plan(pods("train", 1, "resourceClaimTemplateName: gpu"))
                        .at("/unschedulable/0/reason")
                        .asString())
                .contains("ResourceClaimTemplate gpu does not exist");
    }

    private static String template(String name, String request) {
        return """
                ---
                apiVersion: resource.k8s.io/v1
                kind: ResourceClaimTemplate
                metadata: {name: %s, namespace: shop}
                spec: {spec: {devices: {requests: [{name: gpu, %s}]}}}
                """.formatted(name, request.replace("GPU", GPU));
    }

    private static String pods(String name, int replicas, String source) {
        return ManifestText.deployment(name, replicas, "1") + "      resourceClaims: [{name: gpu, " + source + "}]\n";
    }

    private static JsonNode plan(String manifests) {
        return Run.withInput(POOL + manifests, "plan", "-f", "-", "-o", "json")
                .exits(0)
                .json();
    }

    private static List<String> types(JsonNode plan) {
        return plan.path("nodes")
                .valueStream()
                .map(node -> node.path("instanceType").asString())
                .toList();
    }
}
