package sh.tenon.infra.ec2;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static sh.tenon.infra.ec2.ScriptedAccount.CLASS;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.cluster.PodNetwork;
import sh.tenon.core.cluster.ScoringStrategy;
import sh.tenon.core.fleet.LaunchTemplate;
import sh.tenon.core.nodeclass.BlockDevice;
import sh.tenon.core.nodeclass.BlockDeviceBuilder;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.nodeclass.SelectorTerm;
import sh.tenon.core.nodeclass.SelectorTermBuilder;
import sh.tenon.core.port.LookupCache;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.aws.ScriptedAws;
import sh.tenon.infra.aws.ScriptedAws.Answer;

class ResolveTest {
    private final ScriptedAccount account = new ScriptedAccount();
    private final ScriptedAws aws = account.aws;

    @Test
    void offersOnlyTypesThatHaveAnImageInZonesThatHaveASubnet() {
        ResolvedClass resolved = account.resolve(CLASS);
        assertThat(resolved.fault()).isEmpty();
        assertThat(resolved.subnets()).extracting(ResolvedClass.Subnet::id).containsExactly("subnet-b", "subnet-a");
        assertThat(resolved.types())
                .extracting(NodeType::name)
                .containsExactly("c5n.18xlarge", "m5.large", "m5.xlarge", "m5a.large");
        assertThat(resolved.types().get(1).offerings())
                .extracting(Offering::zone)
                .containsOnly("us-east-1a", "us-east-1b");
        assertThat(aws.calls("CreateInstanceProfile").get(0).parameters())
                .containsEntry("Path", "/tenon/tenon/us-east-1/prod/")
                .containsEntry("InstanceProfileName", resolved.instanceProfile());
    }

    @Test
    void aColdFunctionResolvesFromSavedAnswersWithNoCall() {
        ResolvedClass first = account.resolve(CLASS);
        int calls = aws.calls().size();
        Ec2CloudProvider cold = account.coldCloud();
        cold.lookups().restore(account.cloud.lookups().answers());
        account.now = account.now.plusSeconds(86_400);

        assertThat(cold.resolve(CLASS, null, true))
                .usingRecursiveComparison()
                .ignoringFields("conditions")
                .isEqualTo(first);
        assertThat(cold.endpoint()).isEqualTo(account.cloud.endpoint());
        assertThat(aws.calls()).hasSize(calls);
    }

    @Test
    void aRefreshKeepsTheSameTypesAndSurvivesAnOutage() {
        List<NodeType> types = account.resolve(CLASS).types();
        assertThat(refresh()).isEmpty();
        assertThat(aws.calls("DescribeSubnets")).hasSize(2);
        List.of("DescribeCluster", "GetParameters", "GetInstanceProfile")
                .forEach(action -> aws.on(action, Answer.TIMEOUT));

        assertThat(refresh())
                .map(why -> why.split(": ", -1)[0])
                .containsExactly("eks:DescribeCluster", "iam:GetInstanceProfile", "ssm:GetParameters");
        assertThat(account.resolve(CLASS).types()).isSameAs(types);
    }

    @Test
    void aRefreshFindsThatARoleMayNoLongerJoin() {
        account.resolve(CLASS);
        account.accessEntry(null);
        refresh();
        fault(CLASS, "AccessEntryMissing");
    }

    @Test
    void anAnswerInAnotherReleasesShapeIsLookedUpAgain() {
        account.resolve(CLASS);
        var saved = new HashMap<>(account.cloud.lookups().answers());
        saved.replaceAll((key, answer) -> "{\"other\": 1}");
        account.cloud.lookups().restore(saved);
        assertThat(account.resolve(CLASS).types()).hasSize(4);
    }

    @Test
    void aGivenProfileIsUsedWhereIamCannotBeReached() {
        aws.on("GetInstanceProfile", Answer.TIMEOUT);
        ResolvedClass resolved = account.resolve(CLASS.withRole(null).withInstanceProfile("nodes"));
        assertThat(resolved.fault()).isEmpty();
        assertThat(resolved.instanceProfile()).isEqualTo("nodes");
    }

    @Test
    void subnetsThatTheCniDiscoversAddTheirAddressesToTheZone() {
        String forPods = ScriptedAccount.subnet("a", 4000)
                .replace("subnet-a", "subnet-pods")
                .replace("discovery", "kubernetes.io/role/cni");
        aws.on(
                "DescribeSubnets",
                Answer.ec2("<subnetSet>" + ScriptedAccount.subnet("a", 10) + forPods + "</subnetSet>"));
        PodNetwork cni = PodNetwork.of(PodNetwork.Kind.VPC_CNI);

        assertThat(account.resolve(CLASS.withPodNetwork(cni.withSubnetDiscovery(true)))
                        .subnets())
                .extracting(ResolvedClass.Subnet::freeAddresses)
                .containsExactly(4010);
        assertThat(account.resolve(CLASS.withPodNetwork(cni)).subnets())
                .extracting(ResolvedClass.Subnet::freeAddresses)
                .containsExactly(10);
    }

    @Test
    void readsTheSchedulersScoringStrategy() {
        account.cluster(
                "},'kubeSchedulerConfig':{'nodeResourcesFit':{'scoringStrategy':{'type':'MostAllocated','resources':[{'name':'cpu','weight':3}]}}");
        assertThat(account.cloud.controlPlane().orElseThrow().scoring())
                .isEqualTo(new ScoringStrategy(true, Map.of("cpu", 3)));
    }

    /** As the end of a later pass would. */
    private List<String> refresh() {
        LookupCache lookups = account.cloud.lookups();
        lookups.restore(lookups.answers());
        account.resolve(CLASS);
        return lookups.refresh(calls -> calls.forEach(Runnable::run));
    }

    @Test
    void createsNothingWhereItMayNot() {
        assertThat(account.cloud.resolve(CLASS, null, false).instanceProfile()).startsWith("tenon-");
        assertThat(aws.calls()).allMatch(call -> call.action().matches("(Describe|Get).*"));
    }

    @ParameterizedTest
    @CsvSource({
        ",AccessEntryMissing,--principal-arn arn:aws:iam::123456789012:role/path/node",
        "EC2,AccessEntryForAutoMode,Auto Mode",
        "STANDARD,AccessEntryWrongType,EC2_LINUX"
    })
    void aRoleThatCannotJoinIsNotReady(String type, String reason, String words) {
        account.accessEntry(type);
        assertThat(fault(CLASS, reason)).contains(words);
        assertThat(aws.calls("CreateInstanceProfile")).isEmpty();
    }

    @Test
    void becomesReadySoonAfterTheEntryIsAdded() {
        account.accessEntry(null);
        fault(CLASS, "AccessEntryMissing");
        account.accessEntry("EC2_LINUX");

        assertThat(account.resolve(CLASS).fault()).isEmpty();
    }

    @Test
    void aDenialIsAConditionAndAnOutageIsThrown() {
        aws.on("AddRoleToInstanceProfile", Answer.iamError(403, "AccessDenied"));
        assertThat(fault(CLASS, "RoleNotPassable")).contains("role/path/node");
        aws.on("DescribeSubnets", Answer.TIMEOUT);
        assertThatThrownBy(() -> account.coldCloud().resolve(CLASS, null, true))
                .isInstanceOf(PortFailure.class)
                .hasMessageContaining("ec2:DescribeSubnets");
    }

    @Test
    void aTermWantsAllItsTags() {
        SelectorTerm both = SelectorTermBuilder.builder()
                .tags(Map.of("discovery", "*", "tier", "*"))
                .build();
        assertThat(fault(CLASS.withSubnetTerms(List.of(both)), "SubnetsNotFound"))
                .contains("tier=*");
    }

    @Test
    void aNameFindsTheNewestUndeprecatedImageOfEachArchitectureAmongTrustedOwners() {
        aws.on(
                "DescribeImages",
                Answer.ec2("<imagesSet>" + ScriptedAccount.image("ami-old", "x86_64", "2026-01-01", "2028-01-01")
                        + ScriptedAccount.image("ami-good", "x86_64", "2026-06-01", "2028-01-01")
                        + ScriptedAccount.image("ami-withdrawn", "x86_64", "2026-11-01", "2026-11-02")
                        + ScriptedAccount.image("ami-arm", "arm64", "2025-01-01", "2026-01-01") + "</imagesSet>"));
        ResolvedClass resolved = account.resolve(CLASS.withAmiTerms(
                List.of(SelectorTermBuilder.builder().name("golden-*").build())));
        assertThat(resolved.images()).extracting(ResolvedClass.Image::id).containsExactly("ami-good", "ami-arm");
        assertThat(aws.calls("DescribeImages").get(0).matching("Owner.*")).containsExactly("self", "amazon");
        assertThat(aws.calls("DescribeImages").get(0).get("MaxResults")).isEqualTo("1000");
    }

    @Test
    void aVolumeTakesItsSizeFromItsSnapshotAndMayNotBeSmaller() {
        aws.on(
                "DescribeSnapshots",
                Answer.ec2(
                        "<snapshotSet><item><status>completed</status><volumeSize>100</volumeSize></item></snapshotSet>"));
        BlockDevice device = BlockDeviceBuilder.builder()
                .deviceName("/dev/xvda")
                .snapshotId("snap-1")
                .build();
        assertThat(account.resolve(CLASS.withBlockDevices(List.of(device)))
                        .types()
                        .get(0)
                        .capacity()
                        .get(Resources.EPHEMERAL_STORAGE))
                .isEqualTo(100 * Resources.GIB);
        assertThat(fault(CLASS.withBlockDevices(List.of(device.withSizeGib(50))), "VolumeTooSmall"))
                .contains("50", "100");
    }

    @Test
    void oversizedUserDataIsKnownBeforeAnyLaunch() {
        assertThat(fault(CLASS.withUserData("#!/bin/bash\n" + "#".repeat(16_000)), "UserDataInvalid"))
                .contains("16 KB");
    }

    @Test
    void aUsersTemplateIsUsedAsItIsAndANewVersionChangesTheFingerprint() {
        var version = new AtomicInteger(3);
        aws.on(
                        "DescribeLaunchTemplateVersions",
                        call -> Answer.ec2(
                                "<launchTemplateVersionSet><item><launchTemplateId>lt-own</launchTemplateId><versionNumber>"
                                        + version.get()
                                        + "</versionNumber><launchTemplateData><imageId>ami-1</imageId><iamInstanceProfile><name>mine</name></iamInstanceProfile></launchTemplateData></item></launchTemplateVersionSet>"))
                .on(
                        "GetInstanceProfile",
                        Answer.iam(
                                "GetInstanceProfile",
                                "<InstanceProfile><Roles><member>" + ScriptedAccount.ROLE
                                        + "</member></Roles></InstanceProfile>"));
        NodeClass spec = CLASS.withLaunchTemplate("golden:$Latest");
        ResolvedClass resolved = account.resolve(spec);
        assertThat(resolved.types())
                .isNotEmpty()
                .allMatch(type ->
                        type.imageId().isEmpty() && type.labels().get(Keys.ARCH).equals("amd64"));
        assertThat(resolved.spec().ignoredFields()).anyMatch(note -> note.startsWith("spec.role has no effect"));
        assertThat(account.cloud.templates(
                        resolved, null, ScriptedAccount.BOOT, ScriptedAccount.choices(resolved, "m5.large")))
                .containsExactly(new LaunchTemplate("lt-own", "3"));
        assertThat(aws.calls()).allMatch(call -> call.action().matches("(Describe|Get).*"));
        version.set(4);
        assertThat(account.coldCloud().resolve(spec, null, true).fingerprint().get("launchTemplateVersion"))
                .isNotEqualTo(resolved.fingerprint().get("launchTemplateVersion"));
    }

    @Test
    void onlyNotFoundMeansThatTheClusterIsGone() {
        aws.on("DescribeCluster", Answer.json(403, "{'__type':'AccessDeniedException'}"));
        assertThatThrownBy(account.cloud::controlPlane).isInstanceOf(PortFailure.class);
        aws.on("DescribeCluster", Answer.json(404, "{'__type':'ResourceNotFoundException'}"));
        assertThat(account.cloud.controlPlane()).isEmpty();
    }

    private String fault(NodeClass spec, String reason) {
        ResolvedClass resolved = account.resolve(spec);
        assertThat(resolved.types()).isEmpty();
        assertThat(resolved.fault().orElseThrow().reason()).isEqualTo(reason);
        return resolved.fault().orElseThrow().message();
    }
}
