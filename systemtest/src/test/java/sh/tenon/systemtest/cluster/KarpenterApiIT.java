package sh.tenon.systemtest.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.infra.kubernetes.ApiPaths;
import sh.tenon.infra.manifest.yaml.Yaml;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;
import tools.jackson.databind.JsonNode;

/** Karpenter's custom resources on a real API server. */
@ExtendWith(SharedLab.class)
class KarpenterApiIT {
    private static final String CLAIMS = "/apis/karpenter.sh/v1/nodeclaims";

    @Test
    void nodeClaimsShowAHeldDriftAreRepairedAndReplaceTheirNodeWhenDeleted(TestLab lab) {
        TestCluster cluster = lab.cluster();
        cluster.apply(Samples.nodeClass("default")
                + Samples.pool("default", "disruption: {budgets: [{nodes: '0'}]}")
                + Samples.deployment("web", 1, "250m", "256Mi"));
        cluster.awaitRunning("default", 1);
        cluster.kubectl(
                "patch",
                "nodepool",
                "default",
                "--type=merge",
                "-p",
                "{\"spec\": {\"template\": {\"metadata\": {\"labels\": {\"team\": \"red\"}}}}}");
        lab.tickUntil(
                "the drift to show",
                () -> cluster.kubectl("get", "nodeclaims")
                        .matches("(?s).*True +the disruption budget of pool default.*"));
        lab.awaitQuiet();
        assertThat(SharedLab.tenon("status").exits(0).out())
                .containsPattern("default +1 +the disruption budget of pool default");
        JsonNode claim = cluster.api().list(CLAIMS).get(0);
        String name = claim.at("/metadata/name").asString();
        String hash = "/metadata/annotations/karpenter.sh~1nodepool-hash";
        assertThat(claim.at(hash).asString())
                .isNotEqualTo(cluster.api()
                        .get(ApiPaths.POOLS + "/default")
                        .json()
                        .at(hash)
                        .asString());

        cluster.kubectl("label", "nodeclaim", name, "--overwrite", "karpenter.sh/capacity-type=reserved");
        lab.tickUntil(
                "the label to be put right",
                () -> !cluster.kubectl("get", "nodeclaims").contains("reserved"));

        cluster.kubectl("delete", "nodeclaim", name, "--wait=false");
        Await.until(
                "a successor",
                () -> cluster.api().list(CLAIMS).stream()
                                .map(each -> each.at("/metadata/name").asString())
                                .filter(name::equals)
                                .findAny()
                                .isEmpty()
                        && cluster.running("default") == 1);
        assertThat(lab.aws().instances())
                .singleElement()
                .matches(instance -> !claim.at("/status/providerID").asString().endsWith(instance.id()));
    }

    @Test
    void aBufferGetsItsRoomAtAnOverlaysPriceAndBothSaySo(TestLab lab) {
        TestCluster cluster = lab.cluster();
        cluster.apply("""
                apiVersion: karpenter.sh/v1alpha1
                kind: NodeOverlay
                metadata: {name: cheap}
                spec: {price: "0.001", requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [r5.xlarge]}]}
                ---
                apiVersion: autoscaling.x-k8s.io/v1beta1
                kind: CapacityBuffer
                metadata: {name: spare, namespace: default}
                spec: {replicas: 2, scalableRef: {kind: Deployment, name: web}}
                """);
        cluster.apply(Samples.deployment("web", 0, "1", "256Mi")
                + Samples.nodeClass("default")
                + Samples.pool("default", List.of("on-demand"), "", ""));
        lab.tickUntil(
                "the buffer's room",
                () -> cluster.kubectl("get", "capacitybuffers").contains("FitsExistingCapacity"));
        assertThat(cluster.kubectl("get", "nodeclaims")).contains("r5.xlarge");
        assertThat(cluster.kubectl("get", "nodeoverlays")).containsPattern("cheap +True");
    }

    @Test
    void theCrdsRefuseWhatKarpentersRefuseAndTenonCanChangeNoSpec(TestLab lab) {
        TestCluster cluster = lab.cluster();
        cluster.apply(Samples.nodeClass("default") + Samples.pool("default", ""));
        String pool = ApiPaths.POOLS + "/default";
        String nodeClass = ApiPaths.CLASSES + "/default";
        String requirement = "{template: {spec: {requirements: [%s]}}}";
        record Change(String object, String spec, String refusal) {}
        for (Change change : List.of(
                new Change(pool, "{replicas: 1}", "replicas cannot be added"),
                new Change(pool, "{template: {spec: {nodeClassRef: {kind: NodeClass}}}}", "cannot be changed"),
                new Change(pool, "{template: {metadata: {labels: {karpenter.sh/mine: a}}}}", "reserved"),
                new Change(pool, "{disruption: {budgets: [{nodes: '1', duration: 1h}]}}", "both schedule and duration"),
                new Change(pool, requirement.formatted("{key: karpenter.sh/nodepool, operator: Exists}"), "reserved"),
                new Change(pool, requirement.formatted("{key: a, operator: In, values: []}"), "at least one value"),
                new Change(
                        pool, requirement.formatted("{key: a, operator: In, values: [a], minValues: 2}"), "minValues"),
                new Change(
                        pool, requirement.formatted("{key: a, operator: Gte, values: ['1', '2']}"), "one whole number"),
                new Change(nodeClass, "{instanceProfile: p}", "not both"),
                new Change(nodeClass, "{amiFamily: AL2}", "that of the alias"),
                new Change(nodeClass, "{subnetSelectorTerms: [{id: subnet-1, tags: {a: b}}]}", "stand alone"),
                new Change(nodeClass, "{tags: {karpenter.sh/nodepool: a}}", "reserved"))) {
            assertThat(cluster.api()
                            .merge(
                                    change.object,
                                    Yaml.parse("spec: " + change.spec).get(0))
                            .message())
                    .as(change.spec)
                    .contains(change.refusal);
        }
        assertThatThrownBy(() -> cluster.kubectl(
                        "patch",
                        "nodepool",
                        "default",
                        "--as=tenon",
                        "--as-group=tenon:reconciler",
                        // kubectl reads the object first, which Tenon does only in lists.
                        "--as-group=system:masters",
                        "--type=merge",
                        "-p",
                        "{\"spec\": {\"weight\": 5}}"))
                .hasMessageContaining("but its hash annotations");
    }
}
