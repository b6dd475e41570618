package sh.tenon.systemtest.command;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.systemtest.command.OperatorCommands.json;
import static sh.tenon.systemtest.command.OperatorCommands.texts;
import static sh.tenon.systemtest.lab.SharedLab.tenon;

import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.core.Keys;
import sh.tenon.infra.manifest.yaml.Yaml;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestAws;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;
import software.amazon.awssdk.services.ec2.model.Filter;
import software.amazon.awssdk.services.ec2.model.IamInstanceProfileSpecification;
import software.amazon.awssdk.services.ec2.model.ResourceType;
import software.amazon.awssdk.services.ec2.model.Tag;
import software.amazon.awssdk.services.ec2.model.TagSpecification;
import tools.jackson.databind.JsonNode;

/** Karpenter's controller does not run here, as it does in {@link AdoptFromControllerIT}: the test lays out what it leaves behind. */
@ExtendWith(SharedLab.class)
class AdoptIT {
    private static final String NODE_CLAIMS = "/apis/karpenter.sh/v1/nodeclaims";
    private static final String KARPENTER_CLASS = "karpenter.k8s.aws/ec2nodeclass";
    private static final String CRD = Samples.crd("NodeClaim", "karpenter.sh", "v1");

    @Test
    void takesOverARunningNodeAndGivesItBackWithoutRestartingAPod(TestLab lab) {
        TestCluster cluster = lab.cluster();
        tenon("disconnect").exits(0);
        cluster.apply(CRD + Samples.karpenter("default", 1));
        assertThat(tenon("connect", "--node-role-name", "lab-node").exits(0).out())
                .contains("observe mode");
        cluster.apply(OperatorCommands.STILL_POOL + Samples.deployment("web", 2, "250m", "256Mi"));
        Await.until(
                "what Tenon would do",
                () -> !json("audit", "--kind", "observed").path("records").isEmpty());
        assertThat(lab.aws().requests("CreateFleet")).isEmpty();

        String node = launchAsKarpenter(lab);
        cluster.awaitRunning("default", 2);
        List<String> pods = podsOn(cluster, node);
        lab.awaitQuiet();
        OperatorCommands.bringDutiesForward(lab);
        JsonNode comparison = Await.value(
                "the comparison",
                () -> Optional.of(json("status").path("comparison"))
                        .filter(found -> found.path("runningNodes").asInt(0) == 1));
        assertThat(comparison.path("plannedHourlyCost").asDouble())
                .isPositive()
                .isLessThan(comparison.path("runningHourlyCost").asDouble());
        assertThat(tenon("adopt", "default").exits(1).err()).contains("Karpenter is running");
        assertThat(tenon("resume", "--active").exits(1).err()).contains("Karpenter is running");
        assertKarpenters(lab, node);

        cluster.apply(Samples.karpenter("default", 0));
        Await.until("Karpenter to stop", () -> cluster.pods("default").size() == 2);
        lab.aws().fail("CreateTags", "UnauthorizedOperation", 1);
        assertThat(tenon("adopt", "default").exits(1).err()).contains("CreateTags");
        assertThat(json("adopt", "default").path("nodes")).hasSize(1);
        assertThat(cluster.kubectl("get", "nodepool", "default", "-o", "yaml")).contains("tenon.sh/repair: \"false\"");
        assertTenons(lab, node);

        Await.until(
                "the claim to settle",
                () -> texts(json("claims").path("claims"), "phase").equals(List.of("initialized")));
        tenon("adopt", "default", "--undo").exits(0);
        assertKarpenters(lab, node);
        assertThat(json("status").path("adoptedPools")).isEmpty();

        tenon("adopt", "default").exits(0);
        cluster.delete(CRD + Samples.karpenter("default", 0));
        tenon("resume", "--active").exits(0);
        OperatorCommands.bringDutiesForward(lab);
        lab.tickUntil(
                "a pass to weigh the node",
                () -> json("explain", "node", node).toString().contains("has not been consolidated"));
        assertTenons(lab, node);
        assertThat(json("audit", "--kind", "move,termination,launch").path("records"))
                .isEmpty();
        assertThat(podsOn(cluster, node)).isEqualTo(pods);

        // Drift is being looked for: a real change is found.
        cluster.kubectl(
                "patch",
                "nodepool",
                "default",
                "--type=merge",
                "-p",
                "{\"spec\": {\"template\": {\"metadata\": {\"labels\": {\"team\": \"red\"}}}}}");
        lab.tickUntil("drift", () -> json("audit", "--kind", "move").toString().contains("drift"));
    }

    private static void assertTenons(TestLab lab, String name) {
        JsonNode metadata =
                lab.cluster().api().get("/api/v1/nodes/" + name).json().path("metadata");
        assertThat(metadata.path("finalizers").toString()).isEqualTo("[\"tenon.sh/termination\"]");
        assertThat(metadata.path("labels").propertyNames()).contains(Keys.CLAIM).doesNotContain(KARPENTER_CLASS);
        assertThat(metadata.propertyNames()).doesNotContain("ownerReferences", "deletionTimestamp");
        assertThat(lab.cluster().api().list(NODE_CLAIMS))
                .allMatch(claim -> claim.at("/metadata/labels").has(Keys.CLAIM));
        assertThat(lab.aws().instances().get(0).tags())
                .containsEntry(Keys.STACK_TAG, "tenon")
                .doesNotContainKey(KARPENTER_CLASS);
    }

    private static void assertKarpenters(TestLab lab, String name) {
        JsonNode node = lab.cluster().api().get("/api/v1/nodes/" + name).json();
        assertThat(node.at("/metadata/finalizers").toString()).isEqualTo("[\"karpenter.sh/termination\"]");
        assertThat(node.at("/metadata/labels").propertyNames())
                .contains(KARPENTER_CLASS)
                .noneMatch(key -> key.startsWith("tenon.sh/"));
        assertThat(node.at("/metadata/annotations").propertyNames()).noneMatch(key -> key.startsWith("tenon.sh/"));
        assertThat(lab.cluster().api().list(NODE_CLAIMS)).singleElement().satisfies(claim -> {
            assertThat(claim.at("/status/providerID")).isEqualTo(node.at("/spec/providerID"));
            assertThat(claim.at("/metadata/uid")).isEqualTo(node.at("/metadata/ownerReferences/0/uid"));
        });
        assertThat(lab.aws().instances().get(0).tags().keySet())
                .contains(KARPENTER_CLASS)
                .noneMatch(key -> key.startsWith("tenon.sh/"));
        assertThat(json("claims").path("claims")).isEmpty();
    }

    private static List<String> podsOn(TestCluster cluster, String node) {
        return cluster.pods("default").stream()
                .filter(pod -> node.equals(pod.getSpec().getNodeName())
                        && pod.getMetadata().getDeletionTimestamp() == null)
                .map(pod -> pod.getMetadata().getUid())
                .toList();
    }

    private static String launchAsKarpenter(TestLab lab) {
        TestCluster cluster = lab.cluster();
        TestAws aws = lab.aws();
        aws.iam().createInstanceProfile(request -> request.instanceProfileName("karpenter"));
        aws.iam()
                .addRoleToInstanceProfile(
                        request -> request.instanceProfileName("karpenter").roleName("lab-node"));
        var eks = aws.eks().describeCluster(request -> request.name("lab")).cluster();
        String userData = """
                apiVersion: node.eks.aws/v1alpha1
                kind: NodeConfig
                spec:
                  cluster: {name: lab, apiServerEndpoint: "%s", certificateAuthority: %s, cidr: %s}
                  kubelet: {flags: ["--node-labels=karpenter.sh/nodepool=default,karpenter.sh/capacity-type=on-demand,%s=default"]}
                """.formatted(
                        eks.endpoint(),
                        eks.certificateAuthority().data(),
                        eks.kubernetesNetworkConfig().serviceIpv4Cidr(),
                        KARPENTER_CLASS);
        List<Filter> discovery = List.of(Filter.builder()
                .name("tag:karpenter.sh/discovery")
                .values("lab")
                .build());
        List<Tag> tags = Map.of(
                        "kubernetes.io/cluster/lab",
                        "owned",
                        "eks:eks-cluster-name",
                        "lab",
                        Keys.NODE_POOL,
                        "default",
                        KARPENTER_CLASS,
                        "default")
                .entrySet()
                .stream()
                .map(tag ->
                        Tag.builder().key(tag.getKey()).value(tag.getValue()).build())
                .toList();
        String image = aws.ssm()
                .getParameters(request -> request.names(List.of(
                        "/aws/service/eks/optimized-ami/%s/amazon-linux-2023/x86_64/standard/recommended/image_id"
                                .formatted(eks.version()))))
                .parameters()
                .get(0)
                .value();
        aws.ec2()
                .runInstances(request -> request.minCount(1)
                        .maxCount(1)
                        .instanceType("m5.2xlarge")
                        .imageId(image)
                        .subnetId(aws.ec2()
                                .describeSubnets(subnets -> subnets.filters(discovery))
                                .subnets()
                                .get(0)
                                .subnetId())
                        .securityGroupIds(aws.ec2()
                                .describeSecurityGroups(groups -> groups.filters(discovery))
                                .securityGroups()
                                .get(0)
                                .groupId())
                        .iamInstanceProfile(IamInstanceProfileSpecification.builder()
                                .name("karpenter")
                                .build())
                        .userData(Base64.getEncoder().encodeToString(userData.getBytes(UTF_8)))
                        .tagSpecifications(TagSpecification.builder()
                                .resourceType(ResourceType.INSTANCE)
                                .tags(tags)
                                .build()));
        var node = Await.value("the node", () -> cluster.readyNodes().stream().findFirst());

        cluster.apply("""
                apiVersion: karpenter.sh/v1
                kind: NodeClaim
                metadata: {name: default-abcde, labels: {karpenter.sh/nodepool: default}, finalizers: [karpenter.sh/termination]}
                spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: []}
                """);
        cluster.api()
                .merge(
                        NODE_CLAIMS + "/default-abcde/status",
                        Yaml.parse("status: {providerID: '%s'}"
                                        .formatted(node.getSpec().getProviderID()))
                                .get(0))
                .orThrow();
        cluster.api()
                .merge(
                        "/api/v1/nodes/" + node.getMetadata().getName(),
                        Yaml.parse("""
                metadata:
                  finalizers: [karpenter.sh/termination]
                  labels: {karpenter.sh/registered: "true", karpenter.sh/initialized: "true", karpenter.k8s.aws/instance-category: m}
                  ownerReferences: [{apiVersion: karpenter.sh/v1, kind: NodeClaim, name: default-abcde, uid: %s, blockOwnerDeletion: true}]
                """.formatted(cluster.api()
                                        .get(NODE_CLAIMS + "/default-abcde")
                                        .json()
                                        .at("/metadata/uid")
                                        .asString()))
                                .get(0))
                .orThrow();
        return node.getMetadata().getName();
    }
}
