package sh.tenon.systemtest.iam;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import sh.tenon.systemtest.lab.AwsRequest;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * What IAM is asked when a request arrives, after AWS's service authorization reference. It includes what EC2 goes on
 * to do with the caller's permissions: run the instances, tag them, pass their role and use their volumes' keys. A
 * request that it does not know is an error, so a new call cannot slip past the proof.
 */
final class IamRequests {
    static final String ACCOUNT = "123456789012";
    private static final String REGION = "us-east-1";
    private static final List<String> KEY_USES = List.of(
            "Decrypt", "DescribeKey", "Encrypt", "GenerateDataKeyWithoutPlaintext", "ReEncryptFrom", "ReEncryptTo");
    /** The types of resource that CreateFleet is checked against. RunInstances is checked against all but the fleet. */
    private static final Set<String> FLEET_TYPES = Set.of(
            "capacity-reservation",
            "fleet",
            "image",
            "instance",
            "launch-template",
            "placement-group",
            "subnet",
            "volume");

    private static final Map<String, String> EC2_TYPES = Map.of(
            "i",
            "instance",
            "lt",
            "launch-template",
            "ami",
            "image",
            "snap",
            "snapshot",
            "subnet",
            "subnet",
            "sg",
            "security-group",
            "cr",
            "capacity-reservation",
            "pg",
            "placement-group");

    private final AwsRequest request;
    private final JsonNode parameters;
    private final Set<IamRequest> asked = new LinkedHashSet<>();

    private IamRequests(AwsRequest request) {
        this.request = request;
        this.parameters = request.parameters();
    }

    static Set<IamRequest> of(AwsRequest request) {
        var accesses = new IamRequests(request);
        switch (request.service()) {
            case "dynamodb" -> accesses.dynamo();
            case "ec2" -> accesses.ec2();
            case "iam" -> accesses.iam();
            default -> accesses.simple();
        }
        assertThat(accesses.asked).as("%s", request).isNotEmpty();
        return accesses.asked;
    }

    private static String arn(String service, String resource) {
        boolean global = service.equals("iam");
        // AWS's own parameters have no account either, but the evaluator then does not know them for parameters.
        String account = resource.matches("(image|snapshot)/.*")
                ? ""
                : resource.startsWith("parameter/aws/") ? "000000000000" : ACCOUNT;
        return "arn:aws:%s:%s:%s:%s".formatted(service, global ? "" : REGION, account, resource);
    }

    private void ask(String action, String resource, Map<String, Object> context) {
        asked.add(new IamRequest(request.caller(), action, resource, context).with("aws:RequestedRegion", REGION));
    }

    private String action() {
        return request.service() + ":" + request.action();
    }

    private String text(String field) {
        return parameters.required(field).asString();
    }

    private IllegalArgumentException unknown() {
        return new IllegalArgumentException("The IAM proof does not know what " + action() + " needs");
    }

    private void simple() {
        switch (action()) {
            case "sqs:SendMessage", "sqs:ChangeMessageVisibility" ->
                ask(action(), arn("sqs", text("QueueUrl").replaceAll(".*/", "")), Map.of());
            case "ssm:GetParameter" -> parameter(text("Name"));
            case "ssm:GetParametersByPath" -> parameter(text("Path"));
            case "ssm:GetParameters" -> parameters.path("Names").forEach(name -> parameter(name.asString()));
            case "eks:DescribeCluster" -> ask(action(), arn("eks", "cluster/" + text("name")), Map.of());
            case "eks:DescribeAccessEntry" ->
                ask(
                        action(),
                        arn(
                                "eks",
                                "access-entry/%s/role/%s/%s/uuid"
                                        .formatted(
                                                parameters
                                                        .path("name")
                                                        .asString(parameters
                                                                .path("clusterName")
                                                                .asString("")),
                                                ACCOUNT,
                                                text("principalArn").replaceAll(".*/", ""))),
                        Map.of());
            case "events:PutEvents" ->
                parameters
                        .path("Entries")
                        .forEach(entry -> ask(
                                action(),
                                arn(
                                        "events",
                                        "event-bus/"
                                                + entry.path("EventBusName").asString("default")),
                                Map.of("events:source", entry.path("Source").asString())));
            case "arc-zonal-shift:GetManagedResource" ->
                ask(action(), "*", Map.of("arc-zonal-shift:ResourceIdentifier", text("resourceIdentifier")));
            case "pricing:GetProducts" -> ask(action(), "*", Map.of());
            default -> throw unknown();
        }
    }

    private void parameter(String name) {
        ask(
                action(),
                name.startsWith("arn:") ? name : arn("ssm", "parameter/" + name.replaceFirst("^/", "")),
                Map.of());
    }

    private void dynamo() {
        switch (request.action()) {
            case "GetItem", "PutItem", "UpdateItem", "DeleteItem" ->
                row(request.action(), text("TableName"), parameters);
            case "TransactWriteItems" -> transaction(parameters.path("TransactItems"));
            case "BatchWriteItem" ->
                parameters
                        .path("RequestItems")
                        .forEachEntry((table, writes) ->
                                writes.forEach(write -> write.forEach(each -> row("BatchWriteItem", table, each))));
            case "Query" -> {
                String placeholder = text("KeyConditionExpression").split(" ")[2];
                String key = parameters
                        .path("ExpressionAttributeValues")
                        .required(placeholder)
                        .required("S")
                        .asString();
                partition(
                        "Query",
                        text("TableName") + (parameters.has("IndexName") ? "/index/" + text("IndexName") : ""),
                        key);
            }
            default -> throw unknown();
        }
    }

    /** Each write with its own key, and again with all the keys: AWS does not say which IAM is asked. */
    private void transaction(JsonNode items) {
        List<String> keys = items.findValues("pk").stream()
                .map(key -> key.required("S").asString())
                .distinct()
                .sorted()
                .toList();
        items.forEach(item -> item.forEachEntry((kind, write) -> {
            String table = write.path("TableName").asString();
            row(kind + "Item", table, write);
            ask(
                    "dynamodb:" + kind + "Item",
                    arn("dynamodb", "table/" + table),
                    Map.of("dynamodb:LeadingKeys", keys, "dynamodb:EnclosingOperation", "TransactWriteItems"));
        }));
    }

    private void row(String action, String table, JsonNode operation) {
        partition(
                action,
                table,
                operation
                        .path(operation.has("Key") ? "Key" : "Item")
                        .requiredAt("/pk/S")
                        .asString());
    }

    private void partition(String action, String table, String key) {
        ask("dynamodb:" + action, arn("dynamodb", "table/" + table), Map.of("dynamodb:LeadingKeys", List.of(key)));
    }

    private void iam() {
        switch (request.action()) {
            case "ListInstanceProfiles" -> ask(action(), "*", Map.of());
            case "GetRole" -> ask(action(), role(), Map.of());
            case "CreateInstanceProfile" -> {
                String profile = arn(
                        "iam",
                        "instance-profile" + parameters.path("Path").asString("/") + text("InstanceProfileName"));
                ask(action(), profile, requestTags(parameters.path("Tags")));
                if (!parameters.path("Tags").isEmpty())
                    ask("iam:TagInstanceProfile", profile, requestTags(parameters.path("Tags")));
            }
            case "GetInstanceProfile",
                    "AddRoleToInstanceProfile",
                    "RemoveRoleFromInstanceProfile",
                    "DeleteInstanceProfile" -> {
                String name = text("InstanceProfileName");
                ask(
                        action(),
                        request.context()
                                .path("instanceProfiles")
                                .path(name)
                                .path("arn")
                                .asString(arn("iam", "instance-profile/" + name)),
                        Map.of());
                if (request.action().startsWith("Add")) pass(role());
            }
            default -> throw unknown();
        }
    }

    private String role() {
        return request.context().path("roles").path(text("RoleName")).asString(arn("iam", "role/" + text("RoleName")));
    }

    private void pass(String role) {
        ask("iam:PassRole", role, Map.of("iam:PassedToService", "ec2.amazonaws.com"));
    }

    private void ec2() {
        switch (request.action()) {
            case "CreateFleet" -> fleet();
            case "CreateLaunchTemplate" ->
                created("CreateLaunchTemplate", "launch-template", parameters.path("TagSpecifications"));
            case "DeleteLaunchTemplate" -> existing(request.action(), text("LaunchTemplateId"), Map.of());
            case "TerminateInstances" ->
                parameters.path("InstanceIds").forEach(id -> existing(request.action(), id.asString(), Map.of()));
            case "CreateTags" ->
                parameters
                        .path("Resources")
                        .forEach(id -> existing(request.action(), id.asString(), requestTags(parameters.path("Tags"))));
            default -> {
                if (!request.action().startsWith("Describe")) throw unknown();
                ask(action(), "*", Map.of());
            }
        }
    }

    private void fleet() {
        JsonNode templates = request.context().path("launchTemplates");
        var types = new ArrayList<>(List.of("fleet", "instance", "volume", "network-interface"));
        if (parameters
                .at("/TargetCapacitySpecification/DefaultTargetCapacityType")
                .asString("")
                .equals("spot")) types.add("spot-instances-request");
        ArrayNode tags = parameters.path("TagSpecifications").isArray()
                ? (ArrayNode) parameters.path("TagSpecifications").deepCopy()
                : ((ObjectNode) parameters).arrayNode();
        templates.forEach(template -> template.at("/data/TagSpecifications").forEach(tags::add));
        for (String type : types) launchActions(type).forEach(action -> created(action, type, tags));

        Pattern.compile("\"((?:lt|ami|snap|subnet|sg|cr|pg)-[0-9a-f]{8,})\"")
                .matcher(parameters.path("LaunchTemplateConfigs").toString() + templates)
                .results()
                .map(match -> match.group(1))
                .distinct()
                .forEach(id -> launchActions(typeOf(id)).forEach(action -> existing(action, id, Map.of())));
        templates
                .findValuesAsString("KeyName")
                .forEach(name -> ask("ec2:RunInstances", arn("ec2", "key-pair/" + name), Map.of()));
        templates
                .findValuesAsString("GroupName")
                .forEach(name -> launchActions("placement-group")
                        .forEach(action -> ask("ec2:" + action, arn("ec2", "placement-group/" + name), Map.of())));
        request.context()
                .path("instanceProfiles")
                .forEach(profile -> profile.path("roles").forEach(role -> pass(role.asString())));
        templates
                .findValuesAsString("KmsKeyId")
                .forEach(key -> useKey(key.startsWith("arn:") ? key : arn("kms", "key/" + key)));
        // A snapshot may have a key that the launch template does not name.
        if (!templates.findValues("SnapshotId").isEmpty()) useKey(arn("kms", "key/of-the-snapshot"));
    }

    private static List<String> launchActions(String type) {
        return type.equals("fleet")
                ? List.of("CreateFleet")
                : FLEET_TYPES.contains(type) ? List.of("CreateFleet", "RunInstances") : List.of("RunInstances");
    }

    private void useKey(String key) {
        String ec2 = "ec2." + REGION + ".amazonaws.com";
        KEY_USES.forEach(use -> ask("kms:" + use, key, Map.of("kms:ViaService", ec2)));
        ask("kms:CreateGrant", key, Map.of("kms:ViaService", ec2, "kms:GrantIsForAWSResource", "true"));
    }

    private void created(String action, String type, JsonNode specifications) {
        Map<String, Object> tags = requestTags(specifications
                .valueStream()
                .filter(each -> each.path("ResourceType").asString().equals(type))
                .flatMap(each -> each.path("Tags").valueStream())
                .toList());
        ask("ec2:" + action, arn("ec2", type + "/new"), tags);
        if (tags.isEmpty()) return;
        var tagging = new TreeMap<>(tags);
        tagging.put("ec2:CreateAction", action);
        ask("ec2:CreateTags", arn("ec2", type + "/new"), tagging);
    }

    private void existing(String action, String id, Map<String, Object> more) {
        var context = new TreeMap<>(more);
        request.context()
                .path("tags")
                .path(id)
                .forEachEntry((key, value) -> context.put("aws:ResourceTag/" + key, value.asString()));
        ask("ec2:" + action, arn("ec2", typeOf(id) + "/" + id), context);
    }

    private static String typeOf(String id) {
        return EC2_TYPES.get(id.substring(0, id.indexOf('-')));
    }

    private static Map<String, Object> requestTags(Iterable<JsonNode> tags) {
        var context = new TreeMap<String, Object>();
        var keys = new TreeSet<String>();
        for (JsonNode tag : tags) {
            keys.add(tag.path("Key").asString());
            context.put(
                    "aws:RequestTag/" + tag.path("Key").asString(),
                    tag.path("Value").asString(""));
        }
        if (!keys.isEmpty()) context.put("aws:TagKeys", List.copyOf(keys));
        return context;
    }
}
