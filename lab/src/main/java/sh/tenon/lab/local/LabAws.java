package sh.tenon.lab.local;

import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.InstanceType;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.catalog.CatalogFile;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.services.cloudformation.CloudFormationClient;
import software.amazon.awssdk.services.dynamodb.DynamoDbClient;
import software.amazon.awssdk.services.ec2.Ec2Client;
import software.amazon.awssdk.services.eks.EksClient;
import software.amazon.awssdk.services.iam.IamClient;
import software.amazon.awssdk.services.sqs.SqsClient;
import software.amazon.awssdk.services.ssm.SsmClient;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The lab's AWS account: the operator's clients, what has happened in it, and what can be made to go wrong. */
public final class LabAws {
    static final String REGION = "us-east-1";
    static final String OPERATOR = "operator";

    private final Layer layer;
    private final Path journal;
    private final AwsClients clients;
    private long journalAtReset;

    LabAws(Layer layer, Path journal) {
        this.layer = layer;
        this.journal = journal;
        this.clients = AwsClients.at(
                layer.endpoint(),
                REGION,
                StaticCredentialsProvider.create(AwsBasicCredentials.create(OPERATOR, OPERATOR)));
    }

    /** Writes what the lab's EC2 sells: the bundled catalog, with its modelled spot prices as the real ones. */
    static void writeCatalog(Path file) {
        JsonNode json = Json.MAPPER.readTree(Disk.extract("/sh/tenon/infra/catalog/ec2-us-east-1.json", file));
        Map<String, Map<String, Double>> spot = CatalogFile.bundled().types().stream()
                .collect(Collectors.toMap(InstanceType::name, InstanceType::spotPrices));
        for (JsonNode type : json.path("InstanceTypes")) {
            ((ObjectNode) type).putPOJO("SpotPrices", spot.getOrDefault(Json.text(type, "/InstanceType"), Map.of()));
        }
        Disk.write(file, Json.MAPPER.writeValueAsString(json));
    }

    public URI endpoint() {
        return layer.endpoint();
    }

    public AwsClients clients() {
        return clients;
    }

    public Ec2Client ec2() {
        return clients.ec2();
    }

    public SqsClient sqs() {
        return clients.sqs();
    }

    public DynamoDbClient dynamo() {
        return clients.dynamo();
    }

    public IamClient iam() {
        return clients.iam();
    }

    public EksClient eks() {
        return clients.eks();
    }

    public SsmClient ssm() {
        return clients.ssm();
    }

    public CloudFormationClient cloudFormation() {
        return clients.cloudFormation();
    }

    /** Those that are pending or running. */
    public List<LabInstance> instances() {
        return allInstances().stream().filter(LabInstance::alive).toList();
    }

    /** Every instance launched since the last reset, in that order. */
    public List<LabInstance> allInstances() {
        return LabInstance.listOf(layer.call("all_instances"));
    }

    /** Terminates an instance behind Tenon's back, with the events that EC2 sends. */
    public void terminate(String instanceId) {
        layer.call("terminate", List.of(instanceId));
    }

    public void interrupt(String instanceId, Interruption kind) {
        layer.call("interrupt", instanceId, kind);
    }

    public void stockOut(String capacityType, String typeGlob, String zoneGlob) {
        layer.call("fail_launches", "InsufficientInstanceCapacity", capacityType, typeGlob, zoneGlob);
    }

    /** Refuses the next calls of an action, or with a negative count all of them. */
    public void fail(String action, String errorCode, int times) {
        layer.call("fail", action, errorCode, times);
    }

    /** Lifts stock-outs and refusals. */
    public void clearFaults() {
        layer.call("clear_faults");
    }

    /** Hides each instance from every call for this long after its launch. */
    public void lagReads(Duration lag) {
        layer.call("lag_reads", lag.toMillis() / 1000.0);
    }

    /** Whether the account has the service-linked role without which no spot instance launches. */
    public void spotRole(boolean present) {
        layer.call("spot_role", present);
    }

    public String snapshot(int sizeGib, @Nullable String kmsKeyArn) {
        return layer.call("snapshot", sizeGib, kmsKeyArn).asString();
    }

    public String reservation(String type, String zone, int count, Map<String, String> tags) {
        return layer.call("reservation", type, zone, count, tags).asString();
    }

    /** An AMI of the account's own, for {@code x86_64} or {@code arm64}, that boots from any Linux family's user data. */
    public String image(String name, String architecture, Map<String, String> tags) {
        return layer.call("image", name, architecture.equals("amd64") ? "x86_64" : architecture, tags)
                .asString();
    }

    public String placementGroup(String name, String strategy) {
        return layer.call("placement_group", name, strategy).asString();
    }

    /** Makes every launch template so much older. */
    public void ageLaunchTemplates(Duration age) {
        layer.call("age_launch_templates", age.toSeconds());
    }

    /** The bodies in both dead-letter queues. */
    public List<String> deadLetters() {
        return layer.call("dead_letters").valueStream().map(JsonNode::asString).toList();
    }

    /** What the functions have put on EventBridge: {@code source}, {@code detail-type}, {@code resources} and {@code detail}. */
    public List<JsonNode> published() {
        return requests("PutEvents").stream()
                .filter(request ->
                        !request.caller().equals(OPERATOR) && request.error().isEmpty())
                .flatMap(request -> request.parameters().path("Entries").valueStream())
                .<JsonNode>map(entry -> Json.of(
                        "source",
                        entry.get("Source"),
                        "detail-type",
                        entry.get("DetailType"),
                        "resources",
                        entry.get("Resources"),
                        "detail",
                        Json.MAPPER.readTree(Json.text(entry, "/Detail"))))
                .toList();
    }

    /** Since the last reset. */
    public List<AwsRequest> requests() {
        return read(journalAtReset, "");
    }

    public List<AwsRequest> requests(String action) {
        return read(journalAtReset, "{\"action\": \"" + action + "\"");
    }

    /** Since the lab started. */
    public List<AwsRequest> allRequests() {
        return read(0, "");
    }

    /** A stack's resources by logical id: {@code Type}, {@code PhysicalId}, and {@code Properties} fully resolved. */
    public JsonNode resources(String stackName) {
        return layer.call("stack_resources", stackName);
    }

    void forgetRequests() {
        journalAtReset = Disk.size(journal);
    }

    private List<AwsRequest> read(long offset, String prefix) {
        return Disk.linesFrom(journal, offset)
                .filter(line -> line.startsWith(prefix))
                .map(line -> Json.MAPPER.readValue(line, AwsRequest.class))
                .toList();
    }
}
