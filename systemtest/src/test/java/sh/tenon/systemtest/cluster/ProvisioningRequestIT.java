package sh.tenon.systemtest.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;

/** A ProvisioningRequest on a real API server, whose pods the real scheduler binds. */
@ExtendWith(SharedLab.class)
class ProvisioningRequestIT {
    private static String request(String name) {
        return """
                ---
                apiVersion: autoscaling.x-k8s.io/v1
                kind: ProvisioningRequest
                metadata: {name: %s, namespace: default}
                spec:
                  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
                  parameters: {noRetry: "true"}
                  podSets: [{count: 8, podTemplateRef: {name: train}}]
                """.formatted(name);
    }

    @Test
    void fiveOfEightAreGivenBackAndEightOfEightRunTheJob(TestLab lab) {
        TestCluster cluster = lab.cluster();
        lab.aws().stock("g5.xlarge", 5);
        cluster.apply(GangJobs.POOL.formatted("g5.xlarge") + """
                ---
                apiVersion: v1
                kind: PodTemplate
                metadata: {name: train, namespace: default}
                template: {spec: %s}
                """.formatted(GangJobs.POD_SPEC) + request("short"));

        cluster.kubectl("wait", "provreq/short", "--for=condition=Failed");
        Await.until("no instance runs", () -> lab.aws().instances().isEmpty());
        assertThat(lab.aws().allInstances()).hasSize(5);
        assertThat(cluster.kubectl("get", "provreq", "short"))
                .contains("only 5 of its 8 pods", "InsufficientInstanceCapacity", "gave back the 5 nodes");
        assertThat(SharedLab.tenon("explain", "request", "short").exits(0).out())
                .contains("ProvisioningRequest default/short has failed", "out of stock");

        // The first type is avoided for three minutes.
        lab.aws().stock("g5.2xlarge", 8);
        cluster.apply(GangJobs.POOL.formatted("g5.2xlarge") + request("train"));
        cluster.kubectl("wait", "provreq/train", "--for=condition=Provisioned", "--timeout=60s");
        cluster.apply("""
                apiVersion: batch/v1
                kind: Job
                metadata: {name: train, namespace: default}
                spec:
                  parallelism: 8
                  template:
                    metadata: {annotations: {autoscaling.x-k8s.io/consume-provisioning-request: train}}
                    spec: %s
                """.formatted(GangJobs.POD_SPEC));
        cluster.awaitRunning("default", 8);
        lab.tickUntil(
                "the booking is consumed",
                () -> cluster.kubectl("get", "provreq", "train", "-o", "json").contains("CapacityBookingConsumed"));
        assertThat(lab.aws().allInstances()).hasSize(5 + 8);
    }
}
