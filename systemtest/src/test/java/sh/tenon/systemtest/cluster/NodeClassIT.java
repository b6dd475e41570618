package sh.tenon.systemtest.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.TypeLabels;
import sh.tenon.core.port.Store;
import sh.tenon.core.state.PassStatus;
import sh.tenon.infra.dynamo.DynamoStore;
import sh.tenon.lab.local.aws.LabInstance;
import sh.tenon.lab.local.lambda.LabFunction;
import sh.tenon.systemtest.command.OperatorCommands;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestLab;
import software.amazon.awssdk.services.ec2.model.LaunchTemplate;
import software.amazon.awssdk.services.eks.model.Cluster;
import software.amazon.awssdk.services.ssm.model.ParameterType;
import tools.jackson.databind.JsonNode;

/** Classes of every kind, side by side, through the packaged reconciler. The lab's kubelets join only from sound user data. */
@ExtendWith(SharedLab.class)
class NodeClassIT {
    private static final String KEY = "arn:aws:kms:us-east-1:123456789012:key/11111111-2222-3333-4444-555555555555";
    private static final String CLASSES = "/apis/karpenter.k8s.aws/v1/ec2nodeclasses/";
    private static final String POOLS = "/apis/karpenter.sh/v1/nodepools/";
    private static final String GROUPS = "securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: lab}}]\n";
    private static final String USUAL = "role: lab-node\n" + GROUPS;
    private static final String AL2023 = "amiSelectorTerms: [{alias: al2023@latest}]\n";

    @Test
    void aNodeOfEveryLinuxFamilyJoinsFromItsUserData(TestLab lab) {
        lab.cluster().version("1.32");
        lab.awaitQuiet();
        OperatorCommands.forgetLookups(lab);
        // A warm reconciler would launch for the version that it remembers, and then rightly replace those nodes.
        lab.functions().coldStart(LabFunction.RECONCILER);
        String snapshot = lab.aws().snapshot(70, KEY);
        String reservation = lab.aws().reservation("m6g.large", "us-east-1b", 1, Map.of("team", "web"));
        String group = lab.aws().placementGroup("apart", "spread");
        String image = lab.aws().image("golden-1", "x86_64", Map.of());
        lab.aws()
                .ssm()
                .putParameter(request -> request.name("/images/golden")
                        .type(ParameterType.STRING)
                        .value(image)
                        .overwrite(true));
        String ownTemplate = ownTemplate(lab, image);

        lab.cluster()
                .apply(nodeClass("al2", USUAL + """
                        amiSelectorTerms: [{alias: al2@latest}]
                        instanceStorePolicy: RAID0
                        kubelet: {maxPods: 17, evictionHard: {memory.available: 5%}}
                        userData: "#!/bin/bash\\necho before"
                        tags: {Name: legacy, team: "it's ours"}
                        """)
                        + nodeClass("graviton", USUAL + AL2023 + """
                        capacityReservationSelectorTerms: [{tags: {team: web}}]
                        placementGroupSelector: {name: apart}
                        userData: "apiVersion: node.eks.aws/v1alpha1\\nkind: NodeConfig\\nspec: {kubelet: {flags: [--node-labels=from=user]}}"
                        """)
                        + nodeClass("neuron", USUAL + AL2023)
                        + nodeClass("bottlerocket", USUAL + """
                        amiSelectorTerms: [{alias: bottlerocket@latest}]
                        blockDeviceMappings: [{deviceName: /dev/xvdb, ebs: {snapshotID: %s, kmsKeyID: "%s"}}]
                        userData: "[settings.kubernetes.node-labels]\\nfrom = 'user'"
                        """.formatted(snapshot, KEY))
                        + nodeClass("custom", GROUPS + """
                        instanceProfile: own
                        amiFamily: Custom
                        amiSelectorTerms: [{ssmParameter: /images/golden}]
                        userData: |
                        """ + nodeConfig(lab).indent(2))
                        + nodeClass("own", "amiFamily: AL2023")
                                .replace("{name: own}", "{name: own, annotations: {tenon.sh/launch-template: golden}}")
                        + poolWithPod("al2", "m5d.large", "on-demand", "")
                        + poolWithPod("graviton", "m6g.large", "reserved", "")
                        + poolWithPod("neuron", "inf2.xlarge", "on-demand", "aws.amazon.com/neuron: 1")
                        + poolWithPod("bottlerocket", "m5.large", "spot", "ephemeral-storage: 50Gi")
                        + poolWithPod("custom", "m5.large", "on-demand", "")
                        + poolWithPod("own", "m5.large", "on-demand", ""));

        lab.cluster().awaitRunning("default", 6);
        lab.cluster().kubectl("wait", "--for=condition=Ready", "--timeout=60s", "ec2nodeclasses,nodepools", "--all");
        assertThat(lab.aws().allInstances()).hasSize(6);
        assertThat(node(lab, "al2").at("/status/nodeInfo/osImage").asString()).isEqualTo("al2");
        assertThat(node(lab, "al2").at("/status/capacity/pods").asString()).isEqualTo("17");
        assertThat(node(lab, "al2").at("/status/capacity/ephemeral-storage").asString())
                .isEqualTo("75G");
        assertThat(instance(lab, "al2").tags())
                .containsEntry("team", "it's ours")
                .containsEntry("Name", "legacy")
                .doesNotContainKey("karpenter.k8s.aws/ec2nodeclass");
        assertThat(labels(lab, "graviton"))
                .containsEntry("from", "user")
                .containsEntry("node-role.kubernetes.io/worker", "yes")
                .containsEntry(Keys.RESERVATION_ID, reservation)
                .containsEntry(TypeLabels.PLACEMENT_GROUP, group)
                .doesNotContainKey("karpenter.k8s.aws/ec2nodeclass");
        assertThat(labels(lab, "bottlerocket")).containsEntry("from", "user").containsEntry(Keys.CAPACITY_TYPE, "spot");
        assertThat(instance(lab, "bottlerocket")
                        .launchData()
                        .at("/BlockDeviceMappings/0/Ebs/KmsKeyId")
                        .asString())
                .isEqualTo(KEY);
        assertThat(instance(lab, "custom").userData()).isEqualTo(nodeConfig(lab));
        assertThat(instance(lab, "own").tags()).containsEntry("aws:ec2launchtemplate:id", ownTemplate);
        assertThat(lab.cluster()
                        .api()
                        .get(CLASSES + "graviton")
                        .json()
                        .path("status")
                        .toString())
                .contains(
                        reservation,
                        instance(lab, "graviton").imageId(),
                        instance(lab, "graviton").subnetId());

        lab.aws().ageLaunchTemplates(Duration.ofHours(2));
        cleanUpUntil(
                lab,
                "only the user's template",
                () -> lab.aws().ec2().describeLaunchTemplates().launchTemplates().stream()
                        .map(LaunchTemplate::launchTemplateId)
                        .toList()
                        .equals(List.of(ownTemplate)));
        assertThat(lab.aws().instances()).hasSize(6);
    }

    @Test
    void aGpuNodeWhoseGpusRegisterLateIsBoughtOnceBesideAutoMode(TestLab lab) {
        lab.cluster().kubelets().behaviour().deviceDelay = Duration.ofSeconds(8);
        String snapshot = lab.aws().snapshot(80, null);
        lab.cluster()
                .apply(Samples.pool("general-purpose", "")
                                .replace("karpenter.k8s.aws, kind: EC2NodeClass", "eks.amazonaws.com, kind: NodeClass")
                        + Samples.deployment(
                                "auto-only",
                                1,
                                "1",
                                "1Gi",
                                "nodeSelector: {eks.amazonaws.com/compute-type: auto}\ntolerations: [{operator: Exists}]")
                        + Samples.deployment(
                                "auto-pool", 1, "1", "1Gi", "nodeSelector: {karpenter.sh/nodepool: general-purpose}")
                        + nodeClass("gpu", USUAL + """
                        amiSelectorTerms: [{alias: bottlerocket@latest}]
                        blockDeviceMappings: [{deviceName: /dev/xvdb, ebs: {snapshotID: %s, volumeSize: 100Gi}}]
                        """.formatted(snapshot))
                        + poolWithPod("gpu", "g5.xlarge", "on-demand", "nvidia.com/gpu: 1"));

        lab.cluster().awaitNodes(1);
        lab.tickUntil(
                "the GPU pod, with passes running all the while",
                () -> lab.cluster().running("default") == 1);
        lab.tick();
        lab.awaitQuiet();

        assertThat(lab.aws().allInstances())
                .singleElement()
                .satisfies(instance -> assertThat(instance.launchData()
                                .at("/BlockDeviceMappings/0/Ebs/SnapshotId")
                                .asString())
                        .isEqualTo(snapshot));
        assertThat(lab.cluster().pendingPods())
                .hasSize(2)
                .allMatch(pod -> pod.getMetadata().getName().startsWith("auto-"));
        JsonNode foreign = lab.cluster().api().get(POOLS + "general-purpose").json();
        assertThat(foreign.path("status").isEmpty()).isTrue();
        assertThat(foreign.path("metadata").has("finalizers")).isFalse();
    }

    @Test
    void aClassWhoseRoleCannotJoinSaysWhyAndLaunchesNothing(TestLab lab) {
        lab.cluster().version("1.34");
        lab.awaitQuiet();
        OperatorCommands.forgetLookups(lab);
        String stranger = role(lab, "stranger");
        String auto = role(lab, "auto");
        lab.aws()
                .eks()
                .createAccessEntry(
                        request -> request.clusterName("lab").principalArn(auto).type("EC2"));
        String pool = poolWithPod("stranger", "m5.large", "on-demand", "");
        String strangers = nodeClass("stranger", "role: stranger\n" + GROUPS + AL2023);
        lab.cluster()
                .apply(strangers
                        + nodeClass("auto", "role: auto\n" + GROUPS + AL2023)
                        + nodeClass("al2", USUAL + "amiSelectorTerms: [{alias: al2@latest}]")
                        + pool);

        lab.cluster()
                .kubectl("wait", "--for=condition=Ready=False", "--timeout=60s", "ec2nodeclasses,nodepools", "--all");
        assertThat(lab.cluster()
                        .api()
                        .get(CLASSES + "stranger")
                        .json()
                        .path("status")
                        .toString())
                .contains("AccessEntryMissing", stranger);
        assertThat(lab.cluster()
                        .api()
                        .get(CLASSES + "auto")
                        .json()
                        .path("status")
                        .toString())
                .contains("AccessEntryForAutoMode");
        assertThat(lab.cluster()
                        .api()
                        .get(CLASSES + "al2")
                        .json()
                        .path("status")
                        .toString())
                .contains("UnsupportedAlias");
        lab.awaitQuiet();
        assertThat(lab.aws().requests("CreateFleet")).isEmpty();

        lab.cluster().delete(pool);
        lab.aws()
                .eks()
                .createAccessEntry(request ->
                        request.clusterName("lab").principalArn(stranger).type("EC2_LINUX"));
        lab.tickUntil("a profile for the role", () -> hasProfile(lab, "stranger"));
        lab.cluster().delete(strangers);
        cleanUpUntil(lab, "the profile to go with its class", () -> !hasProfile(lab, "stranger"));
    }

    /** Makes the reconciler's ten-minute clean-up due, again and again. */
    private static void cleanUpUntil(TestLab lab, String what, BooleanSupplier done) {
        var store = new DynamoStore(lab.aws().clients(), lab.outputs().get("TableName"), "lab", Duration.ofDays(1));
        lab.tickUntil(what, () -> {
            Store.Stored stored = store.item(PassStatus.NEVER.key()).orElseThrow();
            var status = (PassStatus) stored.item();
            if (!status.taskTimes().isEmpty())
                store.commit(
                        List.of(new Store.Write(status.key(), status.withTaskTimes(Map.of()), stored.version())),
                        List.of(),
                        null);
            return done.getAsBoolean();
        });
    }

    private static boolean hasProfile(TestLab lab, String role) {
        return lab.aws().iam().listInstanceProfiles().instanceProfiles().stream()
                .flatMap(profile -> profile.roles().stream())
                .anyMatch(held -> held.roleName().equals(role));
    }

    /** Under the path of the roles that the stack may pass. */
    private static String role(TestLab lab, String name) {
        return lab.aws()
                .iam()
                .createRole(request -> request.roleName(name)
                        .path("/tenon/" + lab.stackName() + "/")
                        .assumeRolePolicyDocument("{}"))
                .role()
                .arn();
    }

    /** Without a single tag. */
    private static String ownTemplate(TestLab lab, String image) {
        lab.aws().iam().createInstanceProfile(request -> request.instanceProfileName("own"));
        lab.aws()
                .iam()
                .addRoleToInstanceProfile(
                        request -> request.instanceProfileName("own").roleName("lab-node"));
        String userData = Base64.getEncoder().encodeToString(nodeConfig(lab).getBytes(UTF_8));
        return lab.aws()
                .ec2()
                .createLaunchTemplate(request -> request.launchTemplateName("golden")
                        .launchTemplateData(data -> data.imageId(image)
                                .iamInstanceProfile(profile -> profile.name("own"))
                                .userData(userData)))
                .launchTemplate()
                .launchTemplateId();
    }

    /** As a user would write it. */
    private static String nodeConfig(TestLab lab) {
        Cluster cluster =
                lab.aws().eks().describeCluster(request -> request.name("lab")).cluster();
        return """
                apiVersion: node.eks.aws/v1alpha1
                kind: NodeConfig
                spec:
                  cluster: {name: lab, apiServerEndpoint: "%s", certificateAuthority: "%s", cidr: 10.100.0.0/16}
                  kubelet: {flags: ["--register-with-taints=karpenter.sh/unregistered:NoExecute"]}
                """.formatted(cluster.endpoint(), cluster.certificateAuthority().data());
    }

    private static String nodeClass(String name, String spec) {
        return """
                ---
                apiVersion: karpenter.k8s.aws/v1
                kind: EC2NodeClass
                metadata: {name: %s}
                spec:
                  subnetSelectorTerms: [{tags: {karpenter.sh/discovery: lab}}]
                """.formatted(name) + spec.indent(2);
    }

    /** A tainted pool of the class with the same name, and one pod that can run only there. */
    private static String poolWithPod(String name, String type, String capacityType, String limits) {
        return """
                ---
                apiVersion: karpenter.sh/v1
                kind: NodePool
                metadata: {name: %1$s}
                spec:
                  template:
                    metadata: {labels: {node-role.kubernetes.io/worker: "yes"}}
                    spec:
                      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: %1$s}
                      taints: [{key: only, value: %1$s, effect: NoSchedule}]
                      requirements:
                        - {key: node.kubernetes.io/instance-type, operator: In, values: [%2$s]}
                        - {key: karpenter.sh/capacity-type, operator: In, values: [%3$s]}
                """.formatted(name, type, capacityType)
                + Samples.deployment(
                                name,
                                1,
                                "500m",
                                "1Gi",
                                "nodeSelector: {karpenter.sh/nodepool: %1$s}\ntolerations: [{key: only, value: %1$s}]"
                                        .formatted(name))
                        .replace("resources: {", "resources: {limits: {" + limits + "}, ");
    }

    private static JsonNode node(TestLab lab, String pool) {
        return lab.cluster()
                .api()
                .list("/api/v1/nodes?labelSelector=karpenter.sh/nodepool%3D" + pool)
                .get(0);
    }

    private static Map<String, String> labels(TestLab lab, String pool) {
        return node(lab, pool)
                .at("/metadata/labels")
                .propertyStream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, label -> label.getValue().asString()));
    }

    private static LabInstance instance(TestLab lab, String pool) {
        return lab.aws().instances().stream()
                .filter(instance -> pool.equals(instance.tags().get(Keys.POOL_TAG)))
                .findFirst()
                .orElseThrow();
    }
}
