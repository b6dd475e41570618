package sh.tenon.systemtest.lab;

import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.lab.local.aws.Interruption;
import sh.tenon.lab.local.aws.LabInstance;
import sh.tenon.lab.local.aws.MotoControl;
import sh.tenon.lab.local.support.Disk;
import sh.tenon.lab.local.support.Json;
import sh.tenon.ops.connect.CloudFormationStacks;
import software.amazon.awssdk.services.cloudformation.CloudFormationClient;
import software.amazon.awssdk.services.dynamodb.DynamoDbClient;
import software.amazon.awssdk.services.ec2.Ec2Client;
import software.amazon.awssdk.services.eks.EksClient;
import software.amazon.awssdk.services.iam.IamClient;
import software.amazon.awssdk.services.sqs.SqsClient;
import software.amazon.awssdk.services.ssm.SsmClient;
import tools.jackson.databind.JsonNode;

/** The lab's AWS account: the operator's clients, what has happened in it, and what can be made to go wrong. */
public final class TestAws {
    /** What benchmarks add to each call, for the network and the service. */
    public static final Duration USUAL_LATENCY = Duration.ofMillis(50);

    private final MotoControl moto;
    private final Path journal;
    private final AwsClients clients;
    private long journalAtReset;

    TestAws(MotoControl moto, Path journal) {
        this.moto = moto;
        this.journal = journal;
        this.clients = moto.clients();
    }

    public URI endpoint() {
        return moto.endpoint();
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
        return CloudFormationStacks.client(clients);
    }

    /** Those that are pending or running. */
    public List<LabInstance> instances() {
        return allInstances().stream().filter(LabInstance::alive).toList();
    }

    /** Every instance launched since the last reset, in that order. */
    public List<LabInstance> allInstances() {
        return LabInstance.listOf(moto.call("all_instances"));
    }

    /** Terminates an instance behind Tenon's back, with the events that EC2 sends. */
    public void terminate(String instanceId) {
        moto.call("terminate", List.of(instanceId));
    }

    public void interrupt(String instanceId, Interruption kind) {
        moto.call("interrupt", instanceId, kind);
    }

    public void stockOut(String capacityType, String typeGlob, String zoneGlob) {
        moto.call("fail_launches", "InsufficientInstanceCapacity", capacityType, typeGlob, zoneGlob);
    }

    /** Leaves this many more instances of these types to be launched, in all zones together. */
    public void stock(String typeGlob, int instances) {
        moto.call("set_stock", typeGlob, instances);
    }

    /** Refuses the next calls of an action, or with a negative count all of them. */
    public void fail(String action, String errorCode, int times) {
        moto.call("fail", action, errorCode, times);
    }

    /** Lifts stock-outs and refusals. */
    /** Enables zonal shift for the lab's cluster, and shifts its traffic away from these zones for an hour. */
    public void shiftAwayFrom(List<String> zoneIds) {
        moto.call("zonal_shift", "lab", zoneIds);
    }

    /** Adds this time to each call that the functions make to one of these services, or to any if none is named. */
    public void delay(Duration time, String... services) {
        moto.call("delay", time.toMillis() / 1000.0, services);
    }

    /** These services answer the functions with a 503 until the faults are cleared. */
    public void takeDown(String... services) {
        moto.call("take_down", List.of(services));
    }

    public void clearFaults() {
        moto.call("clear_faults");
    }

    /** Hides each instance from every call for this long after its launch. */
    public void lagReads(Duration lag) {
        moto.call("lag_reads", lag.toMillis() / 1000.0);
    }

    /** Whether the account has the service-linked role without which no spot instance launches. */
    public void spotRole(boolean present) {
        moto.call("spot_role", present);
    }

    public String snapshot(int sizeGib, @Nullable String kmsKeyArn) {
        return moto.call("snapshot", sizeGib, kmsKeyArn).asString();
    }

    public String reservation(String type, String zone, int count, Map<String, String> tags) {
        return moto.call("reservation", type, zone, count, tags).asString();
    }

    /** An AMI of the account's own, for {@code x86_64} or {@code arm64}, that boots from any Linux family's user data. */
    public String image(String name, String architecture, Map<String, String> tags) {
        return moto.call("image", name, architecture.equals("amd64") ? "x86_64" : architecture, tags)
                .asString();
    }

    public String placementGroup(String name, String strategy) {
        return moto.call("placement_group", name, strategy).asString();
    }

    /** Makes every launch template so much older. */
    public void ageLaunchTemplates(Duration age) {
        moto.call("age_launch_templates", age.toSeconds());
    }

    /** The bodies in both dead-letter queues. */
    public List<String> deadLetters() {
        return moto.call("dead_letters").valueStream().map(JsonNode::asString).toList();
    }

    /** What the functions have put on EventBridge: {@code source}, {@code detail-type}, {@code resources} and {@code detail}. */
    public List<JsonNode> published() {
        return requests("PutEvents").stream()
                .filter(request -> !request.caller().equals(MotoControl.OPERATOR)
                        && request.error().isEmpty())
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
        return moto.resources(stackName);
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
