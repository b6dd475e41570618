package sh.tenon.systemtest.iam;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.InstantSource;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.catalog.CatalogStorage;
import sh.tenon.infra.catalog.StoredCatalog;
import sh.tenon.infra.ec2.Ec2CloudProvider;
import sh.tenon.lab.local.aws.Interruption;
import sh.tenon.lab.local.aws.LabInstance;
import sh.tenon.lab.local.lambda.LabFunction;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.command.OperatorCommands;
import sh.tenon.systemtest.lab.ForeignVpc;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestLab;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.services.ec2.model.RequestLaunchTemplateData;
import tools.jackson.databind.JsonNode;

/** Has the functions make every kind of call that they can, so that the proof does not depend on which other tests ran. */
final class EveryAwsCall {
    private static final String KEY =
            "arn:aws:kms:us-east-1:" + IamRequests.ACCOUNT + ":key/1234abcd-12ab-34cd-56ef-1234567890ab";

    private final TestLab lab;

    EveryAwsCall(TestLab lab) {
        this.lab = lab;
    }

    /** @param ownRoles that earlier tests connected the cluster with */
    void run(Collection<String> ownRoles) {
        String role = lab.aws()
                .iam()
                .createRole(request -> request.roleName("own-node").assumeRolePolicyDocument("{}"))
                .role()
                .arn();
        lab.aws()
                .eks()
                .createAccessEntry(
                        request -> request.clusterName("lab").principalArn(role).type("EC2_LINUX"));
        SharedLab.tenon(
                        "connect",
                        "lab",
                        "--pass-role",
                        Stream.concat(Stream.of(role), ownRoles.stream())
                                .distinct()
                                .collect(Collectors.joining(",")))
                .exits(0);
        lab.functions().invoke(LabFunction.CATALOG, "{}");

        String foreignGroup = ForeignVpc.create(lab, Map.of()).group();
        String placed = "  placementGroupSelector: {id: %s}\n  capacityReservationSelectorTerms: [{id: %s}]\n"
                .formatted(
                        lab.aws().placementGroup("tour", "spread"),
                        lab.aws().reservation("m5.large", "us-east-1a", 1, Map.of()));
        String encrypted =
                "  blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 20Gi, encrypted: true, kmsKeyID: '%s'}}, {deviceName: /dev/xvdb, ebs: {snapshotID: %s}}]\n"
                        .formatted(KEY, lab.aws().snapshot(40, KEY));
        lab.cluster()
                .apply(node(
                                "plain",
                                "spot",
                                Samples.nodeClass("plain")
                                        .replace(
                                                "securityGroupSelectorTerms: [",
                                                "securityGroupSelectorTerms: [{id: " + foreignGroup + "}, "))
                        + node(
                                "encrypted",
                                "on-demand",
                                Samples.nodeClass("encrypted").replace("lab-node", "own-node") + encrypted)
                        + node("placed", "reserved", Samples.nodeClass("placed") + placed));
        lab.cluster().awaitRunning("default", 3);
        assertThat(lab.functions().scrape("lab", lab.prometheusToken()).statusCode())
                .isEqualTo(200);

        LabInstance spot = lab.aws().instances().stream()
                .filter(LabInstance::spot)
                .findFirst()
                .orElseThrow();
        useOwnTemplate(spot);
        // The router then reads the registration from the table.
        lab.aws().fail("GetParameter", "AccessDeniedException", -1);
        // Without saved look-ups, it asks EKS for the endpoint.
        lab.functions().pause(LabFunction.RECONCILER);
        OperatorCommands.forgetLookups(lab);
        lab.functions().coldStart(LabFunction.ROUTER);
        lab.aws().interrupt(spot.id(), Interruption.SPOT);
        Await.until(
                "the taint",
                () -> lab.cluster()
                        .kubectl("get", "nodes", "-o", "jsonpath={..taints}")
                        .contains("disrupted"));
        lab.functions().resume(LabFunction.RECONCILER);
        for (String queue : List.of("EventQueueUrl", "WorkQueueUrl")) {
            String group = queue.startsWith("Work") ? "tour" : null;
            lab.aws()
                    .sqs()
                    .sendMessage(request -> request.queueUrl(lab.outputs().get(queue))
                            .messageBody("malformed")
                            .messageGroupId(group)
                            .messageDeduplicationId(group));
        }
        Await.until("the interrupted instance to be terminated, and both malformed messages to fail", () -> {
            lab.tick();
            return !lab.aws().requests("TerminateInstances").isEmpty()
                    && lab.aws().deadLetters().size() == 2;
        });
        lab.aws().clearFaults();
        doChores();
    }

    private static String node(String name, String capacityType, String nodeClass) {
        return nodeClass
                + Samples.pool(name, List.of(capacityType), "", "").replace("name: default}", "name: " + name + "}")
                + Samples.deployment(name, 1, "500m", "256Mi", "nodeSelector: {karpenter.sh/nodepool: " + name + "}");
    }

    private void useOwnTemplate(LabInstance model) {
        JsonNode data = model.launchData();
        JsonNode groups =
                data.has("SecurityGroupIds") ? data.path("SecurityGroupIds") : data.at("/NetworkInterfaces/0/Groups");
        String id = lab.aws()
                .ec2()
                .createLaunchTemplate(request -> request.launchTemplateName("untagged")
                        .launchTemplateData(RequestLaunchTemplateData.builder()
                                .imageId(model.imageId())
                                .keyName("operators")
                                .securityGroupIds(groups.valueStream()
                                        .map(JsonNode::asString)
                                        .toList())
                                .iamInstanceProfile(profile -> profile.name(
                                        data.at("/IamInstanceProfile/Name").asString()))
                                .build()))
                .launchTemplate()
                .launchTemplateId();
        lab.cluster()
                .apply(node(
                        "own",
                        "on-demand",
                        Samples.nodeClass("own")
                                .replace(
                                        "{name: own}",
                                        "{name: own, annotations: {tenon.sh/launch-template: untagged}}")));
        Await.until(
                "a launch from the user's template",
                () -> lab.aws().requests("CreateFleet").stream()
                        .anyMatch(request -> request.parameters().toString().contains(id)));
    }

    /** What a pass does only after minutes or hours: the same adapters, with the reconciler's credentials and a later clock. */
    private void doChores() {
        lab.functions().pause(LabFunction.RECONCILER);
        String caller = LabFunction.RECONCILER.logicalId();
        AwsClients aws =
                AwsClients.at(lab.aws().endpoint(), "us-east-1", () -> AwsBasicCredentials.create(caller, caller));
        InstantSource later = InstantSource.offset(InstantSource.system(), Duration.ofHours(2));
        var beforeFirstRefresh = new CatalogStorage() {
            @Override
            public Optional<byte[]> load() {
                return Optional.empty();
            }

            @Override
            public void save(byte[] bytes) {
                throw new AssertionError("only the catalog function stores the catalog");
            }
        };
        Catalog catalog = new StoredCatalog(aws, beforeFirstRefresh, later).get();
        var cloud = new Ec2CloudProvider(aws, () -> catalog, lab.stackName(), "lab", later);
        List<String> running =
                lab.aws().instances().stream().map(LabInstance::id).toList();
        cloud.statusCheckFailures(running);
        lab.aws().shiftAwayFrom(List.of());
        cloud.controlPlane();
        cloud.lookups().refresh(calls -> calls.forEach(Runnable::run));
        cloud.name(running.get(0), "named");
        running.forEach(lab.aws()::terminate);
        Await.until("the unused instance profiles to go", () -> {
            cloud.collectGarbage(Set.of(), List.of());
            return !lab.aws().requests("DeleteInstanceProfile").isEmpty();
        });
    }
}
