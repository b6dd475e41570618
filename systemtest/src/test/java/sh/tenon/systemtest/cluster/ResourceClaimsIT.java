package sh.tenon.systemtest.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.core.Keys;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;

/** Pods with resource claims, from zero nodes to running. The test publishes the slices, as a driver would. */
@ExtendWith(SharedLab.class)
class ResourceClaimsIT {
    private static final String POOL =
            Samples.nodeClass("default") + Samples.pool("default", "").replace("[c, m, r]", "[c, g]");

    @Test
    void buysGpusFromTheCatalogAndOtherDevicesOnceANodeHasPublishedThem(TestLab lab) {
        TestCluster cluster = lab.cluster();
        Assumptions.assumeTrue(
                cluster.api().find(RealSchedulerHarness.DEVICE_API).isPresent(), "needs Kubernetes 1.34");
        cluster.apply(POOL + workload("train", "gpu.nvidia.com"));
        Await.until("two ready nodes", () -> cluster.readyNodes().size() == 2);
        lab.tickUntil(
                "the claims to name the driver",
                () -> cluster.kubectl("get", "nodeclaims", "-o", "yaml").contains("gpu.nvidia.com has published no"));
        assertThat(cluster.nodes())
                .noneMatch(node -> node.getMetadata().getLabels().containsKey(Keys.INITIALIZED));

        publish(cluster);
        cluster.awaitRunning("default", 2);
        assertThat(lab.aws().instances()).hasSize(2);

        cluster.apply(workload("encode", "video.example.com").replace("replicas: 2", "replicas: 3"));
        Await.until("a third node", () -> cluster.readyNodes().size() == 3);
        publish(cluster);
        cluster.awaitRunning("default", 5);
        assertThat(lab.aws().instances()).hasSize(3);
    }

    private static String workload(String name, String driver) {
        return """
                ---
                apiVersion: resource.k8s.io/v1
                kind: DeviceClass
                metadata: {name: %2$s}
                spec: {selectors: [{cel: {expression: "device.driver == '%2$s'"}}]}
                ---
                apiVersion: resource.k8s.io/v1
                kind: ResourceClaimTemplate
                metadata: {name: %1$s, namespace: default}
                spec: {spec: {devices: {requests: [{name: one, exactly: {deviceClassName: %2$s}}]}}}
                """.formatted(name, driver)
                + Samples.deployment(
                        name,
                        2,
                        "500m",
                        "256Mi",
                        "resourceClaims: [{name: one, resourceClaimTemplateName: " + name + "}]");
    }

    /** Each node has one device of each driver. */
    private static void publish(TestCluster cluster) {
        var slices = new StringBuilder();
        cluster.nodes()
                .forEach(node -> Stream.of("video.example.com", "gpu.nvidia.com")
                        .forEach(driver ->
                                slices.append("""
                ---
                apiVersion: resource.k8s.io/v1
                kind: ResourceSlice
                metadata: {name: %1$s-%2$s}
                spec: {driver: %2$s, nodeName: %1$s, pool: {name: %1$s, generation: 1, resourceSliceCount: 1}, devices: [{name: first}]}
                """.formatted(node.getMetadata().getName(), driver))));
        cluster.apply(slices.toString());
    }
}
