package sh.tenon.infra.ec2;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static sh.tenon.infra.ec2.ScriptedAccount.BOOT;
import static sh.tenon.infra.ec2.ScriptedAccount.CLASS;

import java.time.Duration;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.fleet.FleetReply;
import sh.tenon.core.fleet.FleetRequest;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.fleet.InterruptionNotice;
import sh.tenon.core.fleet.LaunchTemplate;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.NodeTypes;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.scheduling.model.LaunchOption;
import sh.tenon.infra.aws.ScriptedAws;
import sh.tenon.infra.aws.ScriptedAws.Answer;
import sh.tenon.infra.aws.ScriptedAws.Call;

class LaunchTest {
    private static final String DATA = "LaunchTemplateData.";
    private final ScriptedAccount account = new ScriptedAccount();
    private final ScriptedAws aws = account.aws;
    private final Ec2CloudProvider cloud = account.cloud;

    @Test
    void typesThatBootAlikeShareATemplateWhichOutlivesTheProcess() {
        List<LaunchTemplate> first = templates(CLASS, "m5.large", "m5.xlarge", "m5a.large");
        assertThat(first.get(0)).isEqualTo(first.get(2)).isNotEqualTo(first.get(1));
        int calls = aws.calls().size();
        templates(CLASS, "m5.large", "m5.xlarge");
        assertThat(aws.calls()).hasSize(calls);
        ResolvedClass resolved = account.resolve(CLASS);
        assertThat(account.coldCloud().templates(resolved, null, BOOT, ScriptedAccount.choices(resolved, "m5.large")))
                .containsExactly(first.get(0));
        assertThat(aws.calls("CreateLaunchTemplate")).hasSize(2);
    }

    @Test
    void aTemplateThatSomebodyDeletedIsMadeAgain() {
        LaunchTemplate deleted = templates(CLASS, "m5.large").get(0);
        account.templates.clear();
        aws.on("CreateFleet", Answer.ec2Error(400, "InvalidLaunchTemplateId.NotFound", "gone"));
        assertThat(launch(CapacityType.SPOT, deleted).outcome()).isEqualTo(FleetReply.Outcome.REFUSED);
        assertThat(account.templates)
                .containsOnlyKeys(templates(CLASS, "m5.large").get(0).id());
    }

    @Test
    void aPoolWhoseLabelsOverflowTheUserDataIsRefusedBeforeAnythingIsMade() {
        ResolvedClass resolved = account.resolve(CLASS);
        Map<String, String> labels = IntStream.range(0, 100)
                .boxed()
                .collect(Collectors.toMap(i -> "a".repeat(120) + "/l" + i, i -> "v".repeat(60)));
        assertThatThrownBy(() -> cloud.templates(
                        resolved,
                        null,
                        new CloudProvider.Boot(labels, List.of()),
                        ScriptedAccount.choices(resolved, "m5.large")))
                .isInstanceOfSatisfying(
                        PortFailure.class, failure -> assertThat(failure.kind()).isEqualTo(PortFailure.Kind.REFUSED))
                .hasMessageContaining("16 KB");
        assertThat(account.templates).isEmpty();
    }

    @Test
    void anIpv6ClusterGivesEachNodeAPrimaryIpv6Address() {
        account.cluster("'ipFamily':'ipv6','serviceIpv6Cidr':'fd12:3456::/108'");
        templates(CLASS.withPlain(NodeClass.PlainFields.UNSET.withIpPrefixCount(1)), "m5.large");
        Call made = aws.calls("CreateLaunchTemplate").get(0);
        assertThat(made.parameters())
                .containsEntry(DATA + "NetworkInterface.1.PrimaryIpv6", "true")
                .containsEntry(DATA + "NetworkInterface.1.Ipv6PrefixCount", "1")
                .doesNotContainKey(DATA + "NetworkInterface.1.Ipv4PrefixCount");
        assertThat(new String(Base64.getDecoder().decode(made.get(DATA + "UserData")), UTF_8))
                .contains("fd12:3456::/108", "fd12:3456:0:0:0:0:0:a");
    }

    @ParameterizedTest
    @CsvSource({"spot, spot-instances-request", "on-demand,"})
    void onlyASpotTemplateTagsSpotRequests(String capacityType, String tagged) {
        ResolvedClass resolved = account.resolve(CLASS);
        cloud.templates(
                resolved,
                null,
                new CloudProvider.Boot(Map.of(Keys.CAPACITY_TYPE, capacityType), List.of()),
                ScriptedAccount.choices(resolved, "m5.large"));
        assertThat(aws.calls("CreateLaunchTemplate").get(0).get(DATA + "TagSpecification.1.ResourceType"))
                .isEqualTo(tagged);
    }

    @Test
    void fabricAdaptersAreAttachedOnlyWhenPodsAskForThem() {
        ResolvedClass resolved = account.resolve(CLASS);
        List<LaunchOption> choices = ScriptedAccount.choices(resolved, "c5n.18xlarge");
        cloud.templates(resolved, null, BOOT, choices);
        cloud.templates(
                resolved, null, new CloudProvider.Boot(Map.of(NodeTypes.EFA_LABEL, "true"), List.of()), choices);
        assertThat(aws.calls("CreateLaunchTemplate"))
                .extracting(call -> call.get(DATA + "NetworkInterface.1.InterfaceType"))
                .containsExactly(null, "efa");
    }

    @Test
    void aCapacityBlockIsLaunchedAsOneEvenByAColdProcess() {
        aws.on(
                        "DescribeCapacityReservations",
                        Answer.ec2(
                                "<capacityReservationSet><item><capacityReservationId>cr-1</capacityReservationId><instanceType>m5.large</instanceType>"
                                        + "<availabilityZone>us-east-1a</availabilityZone><availableInstanceCount>2</availableInstanceCount><reservationType>capacity-block</reservationType>"
                                        + ScriptedAccount.TAGS
                                        + "</item><item><capacityReservationId>cr-foreign</capacityReservationId></item></capacityReservationSet>"))
                .on("CreateFleet", Answer.ec2(""));
        LaunchTemplate template = templates(CLASS.withReservationTerms(List.of(ScriptedAccount.TAGGED)), "m5.large")
                .get(0);
        assertThat(aws.calls("CreateLaunchTemplate").get(0).parameters())
                .containsEntry(
                        DATA + "CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId",
                        "cr-1")
                .containsEntry(DATA + "InstanceMarketOptions.MarketType", "capacity-block");
        account.coldCloud().launch(List.of(request(CapacityType.RESERVED, template)));
        assertThat(aws.calls("CreateFleet").get(0).get("TargetCapacitySpecification.DefaultTargetCapacityType"))
                .isEqualTo("capacity-block");
    }

    @Test
    void readsInstancesAndErrorsFromOneAnswer() {
        String override =
                "<launchTemplateAndOverrides><overrides><instanceType>%s</instanceType><subnetId>subnet-a</subnetId></overrides></launchTemplateAndOverrides>";
        aws.on(
                "CreateFleet",
                Answer.ec2(
                        "<fleetInstanceSet><item>" + override.formatted("m5a.large")
                                + "<instanceIds><item>i-1</item></instanceIds></item></fleetInstanceSet>"
                                + "<errorSet><item>" + override.formatted("m5.large")
                                + "<errorCode>InsufficientInstanceCapacity</errorCode><errorMessage>none</errorMessage></item></errorSet>"));
        assertThat(launch(CapacityType.SPOT, new LaunchTemplate("lt-1", "1")))
                .isEqualTo(new FleetReply(
                        FleetReply.Outcome.ANSWERED,
                        List.of(new FleetReply.Launched("i-1", "m5a.large", "subnet-a")),
                        List.of(new FleetReply.Failure(
                                "InsufficientInstanceCapacity", "none", "m5.large", "subnet-a"))));
        Call sent = aws.calls("CreateFleet").get(0);
        assertThat(sent.parameters())
                .containsEntry("Type", "instant")
                .containsEntry("ClientToken", "token")
                .containsEntry("SpotOptions.AllocationStrategy", "price-capacity-optimized");
        assertThat(sent.matching(".*ResourceType")).containsExactly("fleet", "instance", "volume", "network-interface");
    }

    @ParameterizedTest
    @CsvSource({
        "503,RequestLimitExceeded,REFUSED",
        "403,UnauthorizedOperation,REFUSED",
        "500,InternalError,UNKNOWN",
        "0,Unavailable,UNKNOWN"
    })
    void aFailedFleetCallIsNeverRepeated(int status, String code, FleetReply.Outcome outcome) {
        aws.on("CreateFleet", status == 0 ? Answer.TIMEOUT : Answer.ec2Error(status, code, "no"));
        FleetReply reply = launch(CapacityType.ON_DEMAND, new LaunchTemplate("lt-1", "1"));
        assertThat(reply.outcome()).isEqualTo(outcome);
        assertThat(reply.errors()).extracting(FleetReply.Failure::code).containsExactly(code);
        assertThat(aws.calls("CreateFleet")).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"The instance ID 'i-7' does not exist", "no hint", "ALL"})
    void oneBadIdHoldsUpNoOtherTermination(String message) {
        var terminated = new HashSet<String>();
        aws.on("TerminateInstances", call -> {
            List<String> ids = call.matching("InstanceId.*");
            if (ids.contains("i-7"))
                return Answer.ec2Error(400, "InvalidInstanceID.NotFound", message.replace("ALL", ids.toString()));
            terminated.addAll(ids);
            return Answer.ec2("");
        });
        assertThat(cloud.terminate(
                        IntStream.range(0, 100).mapToObj(i -> "i-" + i).toList()))
                .isEqualTo(Map.of("i-7", "InvalidInstanceID.NotFound"));
        assertThat(terminated).hasSize(99);
    }

    @Test
    void aDenialOfEveryTerminationStaysInsideTheRateLimit() {
        aws.on("TerminateInstances", Answer.ec2Error(403, "UnauthorizedOperation", "no"));
        assertThat(cloud.terminate(
                        IntStream.range(0, 200).mapToObj(i -> "i-" + i).toList()))
                .hasSize(200);
        assertThat(aws.calls("TerminateInstances")).hasSizeLessThan(100);
    }

    @Test
    void listsInstancesFromEveryPage() {
        aws.on(
                "DescribeInstances",
                call -> Answer.ec2(
                        call.get("NextToken") == null
                                ? instance("i-1", "<instanceLifecycle>spot</instanceLifecycle>")
                                        + "<nextToken>more</nextToken>"
                                : instance("i-2", "<capacityReservationId>cr-1</capacityReservationId>")));
        assertThat(cloud.instances())
                .extracting(Instance::capacityType)
                .containsExactly(CapacityType.SPOT, CapacityType.RESERVED);
        assertThat(aws.calls("DescribeInstances").get(0).matching("Filter.*"))
                .containsExactly("tag:tenon.sh/stack", "tenon", "tag:tenon.sh/cluster", "prod");
    }

    @Test
    void looksUpAnyNumberOfInstancesWithinTheLimitOnFilterValues() {
        aws.on("DescribeInstances", call -> Answer.ec2(instance(call.get("Filter.3.Value.1"), "")));
        List<String> ids = IntStream.range(0, 450).mapToObj(i -> "i-" + i).toList();

        assertThat(cloud.instances(ids)).hasSize(3);
        assertThat(aws.calls("DescribeInstances"))
                .flatMap(call -> call.matching("Filter.3.Value.*"))
                .containsExactlyInAnyOrderElementsOf(ids);
    }

    @ParameterizedTest
    @CsvSource({"100, 1", "101, 3"})
    void reportsOnlyOurInstancesOpenTroubles(int instances, int calls) {
        String impaired =
                "<systemStatus><status>impaired</status><details><item><impairedSince>2026-11-30T23:00:00Z</impairedSince></item></details></systemStatus>";
        String event = "<eventsSet><item><description>%s</description></item></eventsSet>";
        aws.on(
                "DescribeInstanceStatus",
                Answer.ec2(Stream.of(
                                "i-1</instanceId>" + impaired,
                                "i-foreign</instanceId>" + impaired,
                                "i-2</instanceId>" + event.formatted("Retirement"),
                                "i-3</instanceId>" + event.formatted("[Completed] Reboot"))
                        .collect(Collectors.joining(
                                "</item><item><instanceId>",
                                "<instanceStatusSet><item><instanceId>",
                                "</item></instanceStatusSet>"))));
        assertThat(cloud.statusCheckFailures(
                        IntStream.range(0, instances).mapToObj(n -> "i-" + n).toList()))
                .containsExactly(
                        new InterruptionNotice(
                                InterruptionNotice.Kind.IMPAIRED, "i-1", account.now.minusSeconds(3600), 0),
                        new InterruptionNotice(InterruptionNotice.Kind.MAINTENANCE, "i-2", account.now, 0));
        assertThat(aws.calls("DescribeInstanceStatus"))
                .hasSize(calls)
                // EC2 refuses a request with both.
                .allMatch(call -> (call.get("InstanceId.1") == null) != (call.get("MaxResults") == null));
    }

    @Test
    void collectsOnlyOldUnusedTemplatesAndProfilesThatNothingNeeds() {
        List<LaunchTemplate> old = templates(CLASS, "m5.large", "m5.xlarge");
        account.now = account.now.plus(Duration.ofMinutes(61));
        LaunchTemplate young = templates(CLASS, "c5n.18xlarge").get(0);
        profiles(account.resolve(CLASS).instanceProfile(), "worn", "idle");
        aws.on(
                "DescribeInstances",
                Answer.ec2(instance(
                        "i-1", "<iamInstanceProfile><arn>arn:instance-profile/tenon/worn</arn></iamInstanceProfile>")));
        cloud.collectGarbage(Set.of(old.get(0).id()), List.of());
        assertThat(account.templates).containsOnlyKeys(old.get(0).id(), young.id());
        assertThat(aws.calls("DeleteInstanceProfile"))
                .extracting(call -> call.get("InstanceProfileName"))
                .containsExactly("idle");
    }

    @Test
    void purgeCanSpareTheClusterThatHasTheNameNow() {
        String id = cloud.controlPlane().orElseThrow().id();
        String template = templates(CLASS, "m5.large").get(0).id();
        profiles(account.resolve(CLASS).instanceProfile(), "tenon-earlier-1");
        aws.on(
                "DescribeInstances",
                Answer.ec2(instance(
                        "i-old",
                        "<tagSet><item><key>tenon.sh/cluster-id</key><value>earlier</value></item></tagSet>")));
        var purge = new Purge(account.clients, "tenon", "prod");
        assertThat(purge.list(id))
                .isEqualTo(new Purge.Leftovers(List.of("i-old"), List.of(), List.of("tenon-earlier-1")));
        assertThat(purge.list("earlier").instanceIds()).isEmpty();
        assertThat(purge.list(null).launchTemplateIds()).containsExactly(template);
        aws.on("TerminateInstances", Answer.ec2Error(400, "OperationNotPermitted", "protected"));
        assertThat(purge.remove(purge.list(id)))
                .containsExactly("i-old: OperationNotPermitted", "tenon-earlier-1: kept while instances remain");
    }

    @Test
    void aDryRunMeetsAPolicyOnRunInstances() {
        aws.on("CreateFleet", Answer.ec2Error(412, "DryRunOperation", "would have succeeded"));
        aws.on("RunInstances", Answer.ec2Error(403, "UnauthorizedOperation", "explicit deny"));
        assertThat(cloud.dryRun(account.resolve(CLASS)).instanceRefusal().orElseThrow())
                .contains("ec2:RunInstances", "explicit deny");
        assertThat(aws.calls("RunInstances").get(0).parameters())
                .containsEntry("DryRun", "true")
                .containsEntry("MetadataOptions.HttpTokens", "required");
    }

    @Test
    void aDryRunTellsPermissionFromDenial() {
        aws.on("CreateFleet", Answer.ec2Error(412, "DryRunOperation", "would have succeeded"));
        assertThat(cloud.dryRun(account.resolve(CLASS)).fleetRefusal()).isEmpty();
        aws.on("CreateFleet", Answer.ec2Error(403, "UnauthorizedOperation", "no"));
        assertThat(cloud.dryRun(account.resolve(CLASS)).fleetRefusal().orElseThrow())
                .contains("UnauthorizedOperation");
        assertThat(aws.calls("CreateFleet")).allMatch(call -> "true".equals(call.get("DryRun")));
    }

    private void profiles(String... names) {
        aws.on(
                        "ListInstanceProfiles",
                        Answer.iam(
                                "ListInstanceProfiles",
                                Stream.of(names)
                                        .map(name ->
                                                "<member><Path>/tenon/tenon/us-east-1/prod/</Path><InstanceProfileName>"
                                                        + name + "</InstanceProfileName></member>")
                                        .collect(Collectors.joining("", "<InstanceProfiles>", "</InstanceProfiles>"))))
                .on(
                        "GetInstanceProfile",
                        Answer.iam(
                                "GetInstanceProfile",
                                "<InstanceProfile><Roles><member>" + ScriptedAccount.ROLE
                                        + "</member></Roles></InstanceProfile>"));
    }

    private static String instance(String id, String more) {
        return "<reservationSet><item><instancesSet><item><instanceId>%s</instanceId><instanceState><name>running</name></instanceState>%s</item></instancesSet></item></reservationSet>"
                .formatted(id, more);
    }

    private List<LaunchTemplate> templates(NodeClass spec, String... types) {
        ResolvedClass resolved = account.resolve(spec);
        return cloud.templates(resolved, null, BOOT, ScriptedAccount.choices(resolved, types));
    }

    private FleetReply launch(CapacityType capacityType, LaunchTemplate template) {
        return cloud.launch(List.of(request(capacityType, template))).get(0);
    }

    private static FleetRequest request(CapacityType capacityType, LaunchTemplate template) {
        return new FleetRequest(
                "token",
                capacityType,
                2,
                List.of(new FleetRequest.Option(template, "m5.large", "us-east-1a", "subnet-a", "ami-1")),
                false,
                Map.of(Keys.STACK_TAG, "tenon"),
                null);
    }
}
