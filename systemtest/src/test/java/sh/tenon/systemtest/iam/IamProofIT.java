package sh.tenon.systemtest.iam;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.lab.local.lambda.LabFunction;
import sh.tenon.systemtest.lab.AwsRequest;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestLab;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Every request that a function made in this run of the lab, put to the templates' policies. It runs last. */
@Order(Integer.MAX_VALUE)
@ExtendWith(SharedLab.class)
class IamProofIT {
    private static final String RECONCILER = LabFunction.RECONCILER.logicalId();
    private static final String ROUTER = LabFunction.ROUTER.logicalId();
    private static final String WEBHOOK = LabFunction.WEBHOOK.logicalId();
    private static final String PROMETHEUS = LabFunction.PROMETHEUS.logicalId();
    private static final String CATALOG = LabFunction.CATALOG.logicalId();

    /** Grants that no request of a function's own can show in use, and why each is needed. */
    private static final Map<String, String> USED_UNSEEN = Map.of(
            "logs:CreateLogStream", "Lambda writes the function's log with its role",
            "logs:PutLogEvents", "Lambda writes the function's log with its role",
            "sqs:ReceiveMessage", "Lambda polls the queue with the function's role",
            "sqs:DeleteMessage", "Lambda polls the queue with the function's role",
            "sqs:GetQueueAttributes", "Lambda polls the queue with the function's role",
            "iam:CreateServiceLinkedRole", "EC2 makes its spot role at an account's first spot launch");

    private static Policies policies(TestLab lab) {
        return new Policies(
                lab.aws().resources(lab.stackName()), lab.aws().resources(lab.stackName() + "-cluster-lab"));
    }

    @Test
    void everyRequestIsAllowedAndEveryGrantIsUsed(TestLab lab) {
        new EveryAwsCall(lab).run(rolesNamedSoFar(lab));
        List<AwsRequest> requests = lab.aws().allRequests().stream()
                .filter(request -> request.caller().endsWith("Function"))
                .toList();
        Policies policies = policies(lab);

        Map<IamRequest, Policies.Verdict> verdicts = policies.evaluate(requests.stream()
                .flatMap(request -> IamRequests.of(request).stream())
                .toList());

        System.out.printf(
                "IAM proof: %d requests, %d distinct accesses, %d grants%n",
                requests.size(), verdicts.size(), policies.grants().size());
        assertThat(verdicts.entrySet())
                .filteredOn(entry -> !entry.getValue().result().equals("Allowed"))
                .isEmpty();
        assertThat(verdicts.keySet())
                .as("an untagged launch template, a snapshot and a customer key are among them")
                .anyMatch(access -> access.action().equals("ec2:RunInstances")
                        && access.resource().contains(":launch-template/")
                        && access.context().size() == 1)
                .anyMatch(access -> access.resource().contains(":snapshot/"))
                .anyMatch(access -> access.action().equals("kms:CreateGrant"));
        List<Policies.Grant> unused = policies.grants().stream()
                .filter(grant ->
                        verdicts.entrySet().stream().noneMatch(entry -> grant.usedBy(entry.getKey(), entry.getValue())))
                .toList();
        assertThat(unused)
                .as("granted, never used, and with no reason given")
                .filteredOn(grant -> !USED_UNSEEN.containsKey(grant.action()))
                .isEmpty();
        assertThat(unused)
                .as("each reason is for a grant that needs one")
                .map(Policies.Grant::action)
                .containsAll(USED_UNSEEN.keySet());
    }

    @Test
    void whatIsNotTenonsIsDenied(TestLab lab) {
        String table = lab.outputs().get("TableName");
        String ours = "{'tags': {'i-1': {'tenon.sh/stack': '%s'}}}".formatted(lab.stackName());
        String theirs = "{'tags': {'i-1': {'tenon.sh/stack': 'other'}, 'lt-1': {'team': 'a'}}}";
        String terminate = "{'InstanceIds': ['i-1']}";
        String claim =
                "{'Resources': ['i-1'], 'Tags': [{'Key': 'tenon.sh/stack', 'Value': '%s'}]}".formatted(lab.stackName());
        String name = "{'Resources': ['i-1'], 'Tags': [{'Key': 'Name', 'Value': 'a'}]}";
        UnaryOperator<String> row = key -> "{'TableName': '%s', 'Key': {'pk': {'S': '%s'}}}".formatted(table, key);
        UnaryOperator<String> partition = key ->
                "{'TableName': '%s', 'KeyConditionExpression': 'pk = :a', 'ExpressionAttributeValues': {':a': {'S': '%s'}}}"
                        .formatted(table, key);
        List<IamRequest> allowed = List.of(
                access(PROMETHEUS, "dynamodb:Query", partition.apply("metrics#lab"), "{}"),
                access(RECONCILER, "ec2:TerminateInstances", terminate, ours),
                access(RECONCILER, "ec2:CreateTags", name, ours),
                access(Policies.READER, "dynamodb:GetItem", row.apply("audit#lab#0"), "{}"),
                access(Policies.READER, "dynamodb:GetItem", row.apply("state#lab"), "{}"));
        var denied = new ArrayList<>(List.of(
                access(RECONCILER, "ec2:TerminateInstances", terminate, "{}"),
                access(RECONCILER, "ec2:TerminateInstances", terminate, theirs),
                access(RECONCILER, "ec2:CreateTags", claim, "{}"),
                access(RECONCILER, "ec2:CreateTags", claim, theirs),
                access(RECONCILER, "ec2:CreateTags", name, theirs),
                access(RECONCILER, "ec2:CreateTags", claim.replace("tenon.sh/stack", "tenon.sh/cluster"), ours),
                access(RECONCILER, "ec2:DeleteLaunchTemplate", "{'LaunchTemplateId': 'lt-1'}", theirs),
                access(RECONCILER, "ec2:CreateFleet", "{}", "{}"),
                access(RECONCILER, "iam:DeleteInstanceProfile", "{'InstanceProfileName': 'theirs'}", "{}"),
                access(RECONCILER, "dynamodb:GetItem", row.apply("webhook"), "{}"),
                access(RECONCILER, "dynamodb:DeleteItem", row.apply("audit#lab#0"), "{}"),
                access(ROUTER, "ec2:TerminateInstances", terminate, ours),
                access(ROUTER, "dynamodb:UpdateItem", row.apply("lease#lab"), "{}"),
                access(WEBHOOK, "dynamodb:Query", partition.apply("state#lab"), "{}"),
                access(
                        WEBHOOK,
                        "sqs:SendMessage",
                        "{'QueueUrl': '%s'}".formatted(lab.outputs().get("EventQueueUrl")),
                        "{}"),
                access(CATALOG, "dynamodb:PutItem", row.apply("state#lab"), "{}"),
                access(PROMETHEUS, "dynamodb:PutItem", row.apply("metrics#lab"), "{}"),
                access(PROMETHEUS, "dynamodb:Query", partition.apply("webhook"), "{}"),
                access(PROMETHEUS, "dynamodb:Query", partition.apply("audit#lab#0"), "{}"),
                access(Policies.READER, "dynamodb:PutItem", row.apply("state#lab"), "{}"),
                access(Policies.READER, "dynamodb:GetItem", row.apply("webhook"), "{}"),
                access(RECONCILER, "events:PutEvents", "{'Entries': [{'Source': 'aws.ec2'}]}", "{}"),
                new IamRequest(
                        RECONCILER,
                        "kms:Decrypt",
                        "arn:aws:kms:us-east-1:" + IamRequests.ACCOUNT + ":key/a",
                        Map.of())));
        for (String role : List.of("admin", "tenon/other/node", "tenon-eu-west-1/tenon/node")) {
            denied.add(new IamRequest(
                    RECONCILER,
                    "iam:PassRole",
                    "arn:aws:iam::" + IamRequests.ACCOUNT + ":role/" + role,
                    Map.of("iam:PassedToService", "ec2.amazonaws.com")));
        }
        denied.add(new IamRequest(
                RECONCILER,
                "iam:PassRole",
                lab.aws()
                        .iam()
                        .getRole(request -> request.roleName("lab-node"))
                        .role()
                        .arn(),
                Map.of("iam:PassedToService", "lambda.amazonaws.com")));

        Map<IamRequest, Policies.Verdict> verdicts = policies(lab)
                .evaluate(Stream.concat(allowed.stream(), denied.stream()).toList());

        assertThat(allowed)
                .allSatisfy(access -> assertThat(verdicts.get(access).result())
                        .as("%s", access)
                        .isEqualTo("Allowed"));
        assertThat(denied)
                .allSatisfy(access -> assertThat(verdicts.get(access).result())
                        .as("%s", access)
                        .endsWith("licitlyDenied"));
    }

    /** The first question that such a request puts to IAM. */
    private static IamRequest access(String caller, String action, String parameters, String context) {
        Function<String, JsonNode> json = text -> JsonMapper.shared().readTree(text.replace('\'', '"'));
        String[] name = action.split(":");
        return IamRequests.of(new AwsRequest(
                        Instant.EPOCH, caller, name[0], name[1], json.apply(parameters), json.apply(context), ""))
                .iterator()
                .next();
    }

    /** A reset undoes a test's {@code connect --pass-role}, while its requests stay on record. */
    private static List<String> rolesNamedSoFar(TestLab lab) {
        return lab.aws().allRequests().stream()
                .filter(request -> request.service().equals("cloudformation"))
                .flatMap(request -> request.parameters().path("Parameters").valueStream())
                .filter(parameter -> parameter.path("ParameterKey").asString().equals("PassRoleArns"))
                .flatMap(parameter ->
                        Stream.of(parameter.path("ParameterValue").asString("").split(",")))
                .filter(role -> !role.isEmpty())
                .toList();
    }
}
