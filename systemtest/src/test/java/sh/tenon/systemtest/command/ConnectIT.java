package sh.tenon.systemtest.command;

import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.systemtest.command.OperatorCommands.json;
import static sh.tenon.systemtest.command.OperatorCommands.texts;
import static sh.tenon.systemtest.lab.SharedLab.tenon;

import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.lab.local.aws.LabInstance;
import sh.tenon.lab.local.lambda.LabFunction;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;
import software.amazon.awssdk.services.cloudformation.model.Parameter;

@ExtendWith(SharedLab.class)
class ConnectIT {
    private static final String WEBHOOK = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";

    @Test
    void connectsAgainWithoutChangeThenDrainsPastCoreDnsAndLeavesNothing(TestLab lab) {
        TestCluster cluster = lab.cluster();
        List<String> before = installed(cluster);
        String url = webhookUrl(cluster);
        assertThat(tenon("connect", "lab").exits(0).out()).contains("active mode", "role: lab-node");
        assertThat(installed(cluster)).isEqualTo(before);
        assertThat(tenon("connect", "--print", "--webhook").exits(0).out()).contains(url);

        tenon("connect", "--rotate-secret", "--max-hourly-cost", "40").exits(0);
        assertThat(webhookUrl(cluster)).isNotEqualTo(url);
        assertThat(json("connect").path("nodeRole").asString()).isEqualTo("lab-node");
        assertThat(json("status").path("maxHourlyCost").asDouble()).isEqualTo(40);

        lab.aws()
                .cloudFormation()
                .createStack(request -> request.stackName("second")
                        .templateBody(template())
                        .capabilitiesWithStrings("CAPABILITY_NAMED_IAM"));
        assertThat(tenon("connect", "--stack", "second").exits(1).err()).contains("belongs to stack tenon");

        cluster.apply(OperatorCommands.STILL_POOL
                + Samples.deployment(
                                "coredns",
                                2,
                                "100m",
                                "70Mi",
                                "priorityClassName: system-cluster-critical\nterminationGracePeriodSeconds: 1")
                        .replace("namespace: default", "namespace: kube-system")
                + """
                ---
                apiVersion: policy/v1
                kind: PodDisruptionBudget
                metadata: {name: coredns, namespace: kube-system}
                spec: {maxUnavailable: 1, selector: {matchLabels: {app: coredns}}}
                """);
        lab.tick();
        Await.until(
                "CoreDNS to be healthy",
                () -> cluster.api()
                                .get("/apis/policy/v1/namespaces/kube-system/poddisruptionbudgets/coredns")
                                .json()
                                .at("/status/currentHealthy")
                                .asInt(0)
                        == 2);
        assertThat(tenon("disconnect").exits(1).err()).contains("still has 1 node", "--drain");
        assertThat(tenon("disconnect", "--purge", "--yes").exits(1).err()).contains("use --drain");
        assertThat(json("status").path("attention")).isEmpty();

        assertThat(tenon("disconnect", "--drain", "--deadline", "14s").exits(0).err())
                .contains("1 node left", "No nodes are left", "Keeping CRD");
        assertThat(lab.aws().instances()).isEmpty();
        assertThat(lab.aws().allInstances()).hasSize(1);
        assertThat(cluster.nodes()).isEmpty();
        assertThat(installed(cluster)).allMatch(object -> object.contains("karpenter"));
        assertNothingLeftInAws(lab);
        assertThat(texts(json("audit", "--kind", "terminated").path("records"), "trigger"))
                .containsExactly("disconnected");
        assertThat(tenon("status").exits(1).err()).contains("not connected");
        tenon("disconnect").exits(0);
    }

    @Test
    void aClustersOwnAlarmTopicOutlastsTheStacks(TestLab lab) throws IOException {
        String template = Files.readString(SharedLab.HOME.resolve("template.yaml"));
        String topic = "arn:aws:sns:us-east-1:123456789012:";
        lab.aws()
                .cloudFormation()
                .updateStack(request -> request.stackName(lab.stackName())
                        .templateBody(template)
                        .parameters(Parameter.builder()
                                .parameterKey("AlarmTopicArn")
                                .parameterValue(topic + "all")
                                .build())
                        .capabilitiesWithStrings("CAPABILITY_NAMED_IAM"));
        tenon("connect").exits(0);
        assertThat(lab.aws().resources("tenon-cluster-lab").toString()).contains(topic + "all");

        tenon("connect", "--alarm-topic", topic + "own").exits(0);
        tenon("connect").exits(0);

        assertThat(lab.aws().resources("tenon-cluster-lab").toString())
                .contains(topic + "own")
                .doesNotContain(topic + "all");
    }

    @Test
    void refusesToReplaceARoleThatNodesUse(TestLab lab) {
        OperatorCommands.startWeb(lab, OperatorCommands.STILL_POOL);

        assertThat(tenon("connect", "--node-role-name", "renamed").exits(1).err())
                .contains("lab-node", "1 node", "Nothing was changed");
        assertThat(lab.aws().requests("UpdateStack")).isEmpty();
        tenon(
                        "connect",
                        "--node-role-name",
                        "lab-node",
                        "--no-windows",
                        "--permissions-boundary",
                        "arn:aws:iam::123456789012:policy/bound")
                .exits(0);
        assertThat(lab.aws()
                        .resources("tenon-cluster-lab")
                        .at("/NodeRole/Properties/PermissionsBoundary")
                        .asString())
                .endsWith("policy/bound");
    }

    @Test
    void purgesWhatADeletedClusterLeftAndNothingOfItsSuccessors(TestLab lab) {
        TestCluster cluster = lab.cluster();
        OperatorCommands.startWeb(lab, OperatorCommands.STILL_POOL);
        String old = lab.aws().instances().get(0).id();
        unseen(lab, cluster::recreateInEks);
        assertThat(tenon("connect").exits(0).err()).contains("Restoring the access entry");
        cluster.apply(OperatorCommands.STILL_POOL + Samples.deployment("web", 1, "500m", "512Mi"));
        cluster.awaitRunning("default", 1);
        OperatorCommands.bringDutiesForward(lab);
        lab.tickUntil(
                "the alarm",
                () -> lab.functions().log(LabFunction.RECONCILER).contains("earlier cluster of this name"));
        assertThat(lab.aws().instances()).extracting(LabInstance::id).hasSize(2).contains(old);

        assertThat(OperatorCommands.tenon(lab, cluster, "yes\n", "disconnect", "--purge")
                        .exits(1)
                        .err())
                .contains(old, "not confirmed");
        assertThat(lab.aws().instances()).hasSize(2);
        assertThat(OperatorCommands.tenon(lab, cluster, "lab\n", "disconnect", "--purge")
                        .exits(0)
                        .out())
                .contains("was not touched");
        assertThat(lab.aws().instances()).extracting(LabInstance::id).hasSize(1).doesNotContain(old);
        assertThat(json("claims").path("claims")).hasSize(1);

        unseen(lab, cluster::deleteFromEks);
        lab.tickUntil(
                "the alarm", () -> json("status").path("attention").toString().contains("has been deleted"));
        assertThat(tenon("disconnect", "--drain").exits(1).err()).contains("--purge");
        assertThat(tenon("disconnect").exits(1).err()).contains("--purge");
        tenon("disconnect", "--purge", "--yes").exits(0);
        assertThat(lab.aws().instances()).isEmpty();
        assertNothingLeftInAws(lab);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aSuccessorThatRunsKarpenterIsOnlyObserved(boolean adopted, TestLab lab) {
        TestCluster cluster = lab.cluster();
        cluster.apply(Samples.crd("NodeClaim", "karpenter.sh", "v1") + OperatorCommands.STILL_POOL);
        if (adopted) {
            tenon("connect", "--mode", "observe").exits(0);
            tenon("adopt", "default").exits(0);
            assertThat(json("status").path("adoptedPools")).hasSize(1);
        }
        unseen(lab, cluster::recreateInEks);
        cluster.apply(Samples.karpenter("default", 1));

        assertThat(json("connect").path("mode").asString()).isEqualTo("observe");

        cluster.apply(OperatorCommands.STILL_POOL + Samples.deployment("web", 1, "500m", "512Mi"));
        lab.tickUntil(
                "what Tenon would do",
                () -> !json("audit", "--kind", "observed").path("records").isEmpty());
        assertThat(json("status").path("adoptedPools")).isEmpty();
        assertThat(lab.aws().requests("CreateFleet")).isEmpty();
    }

    @Test
    void twoClustersOnOneStackKeepToTheirOwnNodesAndRecords(TestLab lab) {
        TestCluster other = lab.addCluster("other");
        OperatorCommands.tenon(lab, other, "", "connect", "--node-role-name", "other-node")
                .exits(0);
        other.apply(OperatorCommands.STILL_POOL.replace("lab-node", "other-node")
                + Samples.deployment("web", 1, "500m", "512Mi", "terminationGracePeriodSeconds: 1"));
        String node = OperatorCommands.startWeb(lab, OperatorCommands.STILL_POOL);
        other.awaitRunning("default", 1);
        String ours = lab.cluster().instanceId(node);
        String theirs = other.instanceId(other.nodes().get(0).getMetadata().getName());
        assertThat(texts(json("claims").path("claims"), "instance")).containsExactly(ours);
        assertThat(texts(json("claims", "--cluster", "other").path("claims"), "instance"))
                .containsExactly(theirs);
        assertThat(json("audit").toString()).contains(ours).doesNotContain(theirs);
        assertThat(tenon("explain", "node", theirs).exits(1).err()).contains("no record");
        assertThat(tenon("connect", "other", "--context", "lab").exits(1).err()).contains("is not cluster other's");

        // A Node that claims the neighbour's instance, and is then deleted, must not get that instance terminated.
        other.apply("""
                apiVersion: v1
                kind: Node
                metadata: {name: mistaken, labels: {tenon.sh/nodeclass: default, karpenter.sh/nodepool: default}}
                spec: {providerID: "aws:///us-east-1a/%s"}
                """.formatted(ours));
        OperatorCommands.tenon(lab, other, "", "disconnect", "--drain", "--deadline", "0s")
                .exits(0);
        assertThat(lab.aws().instances()).extracting(LabInstance::id).containsExactly(ours);
        assertThat(texts(json("claims").path("claims"), "phase")).containsExactly("initialized");
        assertThat(json("audit", "--kind", "termination,terminated,control").toString())
                .doesNotContain("disconnect");
        assertThat(lab.aws().iam().listInstanceProfiles().instanceProfiles()).hasSize(1);
    }

    /** The functions remember what EKS said for a while, and a real cluster takes longer than that to replace. */
    private static void unseen(TestLab lab, Runnable change) {
        lab.functions().pause(LabFunction.RECONCILER);
        change.run();
        // On EKS the saved endpoint would stop answering, but here one API server stands for both clusters.
        OperatorCommands.forgetLookups(lab);
        lab.functions().coldStart(LabFunction.RECONCILER);
    }

    private static void assertNothingLeftInAws(TestLab lab) {
        assertThat(lab.aws().ec2().describeLaunchTemplates().launchTemplates()).isEmpty();
        assertThat(lab.aws().iam().listInstanceProfiles().instanceProfiles()).isEmpty();
        assertThat(lab.aws().iam().listRoles().roles())
                .noneMatch(role -> role.roleName().equals("lab-node"));
        assertThat(lab.aws()
                        .ssm()
                        .getParametersByPath(request -> request.path("/tenon/clusters"))
                        .parameters())
                .isEmpty();
    }

    private static List<String> installed(TestCluster cluster) {
        return Stream.of(
                        WEBHOOK,
                        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                        "/apis/rbac.authorization.k8s.io/v1/clusterroles",
                        "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
                        "/apis/rbac.authorization.k8s.io/v1/roles",
                        "/apis/rbac.authorization.k8s.io/v1/rolebindings")
                .flatMap(kind ->
                        cluster.api().list(kind + "?labelSelector=app.kubernetes.io/managed-by%3Dtenon").stream())
                .map(object -> object.at("/metadata/name").asString() + "@"
                        + object.at("/metadata/resourceVersion").asString())
                .toList();
    }

    private static String webhookUrl(TestCluster cluster) {
        return cluster.api()
                .get(WEBHOOK + "/tenon")
                .json()
                .at("/webhooks/0/clientConfig/url")
                .asString();
    }

    /** Only the outputs by which a stack is known for Tenon's. */
    private static String template() {
        return """
                Resources: {Queue: {Type: "AWS::SQS::Queue"}}
                Outputs: {TableName: {Value: t}, WorkQueueUrl: {Value: w}, EventQueueUrl: {Value: e}, AuditRetentionDays: {Value: "1"}}
                """;
    }
}
