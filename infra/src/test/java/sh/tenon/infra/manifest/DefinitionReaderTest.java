package sh.tenon.infra.manifest;

import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.infra.manifest.ManifestSamples.CLASS;
import static sh.tenon.infra.manifest.ManifestSamples.POOL;
import static sh.tenon.infra.manifest.ManifestSamples.errors;
import static sh.tenon.infra.manifest.ManifestSamples.json;
import static sh.tenon.infra.manifest.ManifestSamples.read;
import static sh.tenon.infra.manifest.ManifestSamples.warnings;
import static sh.tenon.infra.manifest.ManifestSamples.with;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.BlockDevice;
import sh.tenon.core.nodeclass.Kubelet;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.SelectorTermBuilder;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.DisruptionPolicy;
import sh.tenon.core.pool.Headroom;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.pool.PreferencePolicy;
import sh.tenon.core.pool.PriceAdjustments;
import sh.tenon.core.pool.Schedule;
import sh.tenon.core.pool.SleepSchedule;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.manifest.files.Manifests;
import sh.tenon.infra.manifest.karpenter.KarpenterResourceReader;
import tools.jackson.databind.JsonNode;

class DefinitionReaderTest {
    private static final Manifests FULL = read(ManifestSamples.resource("every-field.yaml"));

    @ParameterizedTest
    @CsvSource({"40, 1", "41, 0"})
    void leavesRoomForTenonsOwnAmongTheFiftyTagsOfAnInstance(int count, int accepted) {
        String tags =
                IntStream.range(0, count).mapToObj(i -> "t" + i + ": x").collect(Collectors.joining(", ", "{", "}"));

        assertThat(KarpenterResourceReader.read(
                                List.of(), List.of(ManifestSamples.with(ManifestSamples.CLASS, "/spec/tags", tags)))
                        .classes())
                .hasSize(accepted);
    }

    @Test
    void givesAPoolKarpentersDefaults() {
        assertThat(inCluster(json(POOL)).pools())
                .containsExactly(NodePool.builder("general", NodeTemplate.of("linux"))
                        .requirements(List.of(Requirement.in("karpenter.k8s.aws/instance-cpu", "4", "8")))
                        .build());
    }

    @Test
    void readsEveryFieldOfAPool() {
        var window = new Schedule("0 9 * * mon-fri", Duration.ofHours(8));
        assertThat(FULL.findings()).isEmpty();
        assertThat(FULL.definitions().pools())
                .containsExactly(new NodePool(
                        "general",
                        "u-1",
                        4,
                        false,
                        new NodeTemplate(
                                "linux",
                                Map.of("team", "a"),
                                Map.of("note", "b"),
                                List.of(new Taint("gpu", "true", Taint.Effect.NO_SCHEDULE)),
                                List.of(new Taint("cni", "", Taint.Effect.NO_EXECUTE)),
                                null,
                                Duration.ofDays(2)),
                        List.of(
                                new Requirement(Keys.INSTANCE_FAMILY, Requirement.Operator.EXISTS, List.of(), 3),
                                Requirement.of("karpenter.k8s.aws/instance-generation", Requirement.Operator.GTE, "6")),
                        10,
                        Map.of("cpu", 1_000_000L, "nodes", 0L),
                        null,
                        new DisruptionPolicy(
                                DisruptionPolicy.Consolidation.BALANCED,
                                Duration.ofMinutes(5),
                                List.of(
                                        DisruptionBudget.percent(20),
                                        new DisruptionBudget(
                                                0, false, Set.of(DisruptionBudget.Reason.DRIFTED), window)),
                                0.002,
                                5.0),
                        PriceAdjustments.of(Map.of("m6a", 28.0, "on-demand", 10.0, "c7g/spot", 5.5), 0.02),
                        List.of(new Headroom(2, Resources.of(500, Resources.GIB, 1), window)),
                        null,
                        false,
                        true,
                        true,
                        Set.of(),
                        null,
                        PreferencePolicy.RESPECT,
                        List.of()));
    }

    @Test
    void readsEveryFieldOfAClass() {
        NodeClass expected = NodeClass.builder("linux", AmiFamily.AL2023)
                .amiTerms(List.of(
                        term().id("ami-1").build(),
                        term().name("base-*")
                                .owner("self")
                                .tags(Map.of("ok", "*"))
                                .build(),
                        term().ssmParameter("/ami").build()))
                .subnetTerms(List.of(term().id("subnet-1").build()))
                .securityGroupTerms(List.of(term().name("nodes").build()))
                .reservationTerms(List.of(term().instanceMatchCriteria("open")
                        .owner("111122223333")
                        .build()))
                .placementGroup(term().name("close").build())
                .instanceProfile("own")
                .kubelet(new Kubelet(
                        List.of("fd00::a"),
                        58,
                        4,
                        Map.of("cpu", "1"),
                        Map.of("memory", "1Gi"),
                        Map.of("memory.available", "5%"),
                        Map.of("nodefs.available", "2Gi"),
                        Map.of("nodefs.available", "1m"),
                        60,
                        80,
                        70,
                        false,
                        Map.of("featureGates", Map.of("A", true)),
                        Map.of()))
                .blockDevices(List.of(
                        new BlockDevice("/dev/xvda", true, 94, null, "gp3", 4000, 250, true, "alias/key", false, null),
                        new BlockDevice("/dev/xvdb", false, null, "snap-1", null, null, null, null, null, null, 200)))
                .raid0(true)
                .metadataOptions(new NodeClass.MetadataOptions(false, true, 2, false))
                .networkInterfaces(List.of(
                        new NodeClass.NetworkInterface(0, 0, false), new NodeClass.NetworkInterface(1, 0, true)))
                .connectionTracking(new NodeClass.ConnectionTracking(600, 120, 45))
                .nestedVirtualization(true)
                .plain(NodeClass.PlainFields.UNSET
                        .withAssociatePublicIPAddress(false)
                        .withIpPrefixCount(1)
                        .withDetailedMonitoring(true)
                        .withContext("ctx"))
                .tags(Map.of("Name", "x"))
                .userData("DIR=/opt\necho ${DIR} ${HOME}\n")
                .launchTemplate("mine:$Latest")
                .minImageAge(Duration.ofDays(3))
                .build();
        assertThat(FULL.definitions().classes()).containsExactly(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            /spec/wieght                           | 5                                                           | did you mean weight?
            /spec/disruption/expireAfter           | 1h                                                          | it belongs at spec.template.spec.expireAfter
            /spec/template/spec/kubelet            | {}                                                          | it belongs in the EC2NodeClass, at spec.kubelet
            /spec/weight                           | 101                                                         | from 1 to 100
            /spec/weight                           | 010                                                         | without leading zeros
            /spec/weight                           | ${W}                                                        | ${W} is an unexpanded placeholder
            /metadata/name                         | ${POOL}                                                     | unexpanded placeholder
            /metadata/name                         | General                                                     | lower-case
            /spec/limits                           | {memory: 4GB}                                               | such as 100 or 400Gi
            /spec/limits                           | {memory: 1.2.3}                                             | a quantity
            /spec/limits                           | [cpu]                                                       | is a list; it must be a mapping
            /spec/template/spec/expireAfter        | 30d                                                         | or Never
            /spec/template/spec/expireAfter        | 9999999h                                                    | 292 years
            /spec/template/spec/requirements       | ~                                                           | is required
            /spec/template/spec/requirements       | [{key: a, operator: in, values: [b]}]                       | did you mean In?
            /spec/template/spec/requirements       | [{key: a, operator: In}]                                    | list at least one value
            /spec/template/spec/requirements       | [{key: a, operator: In, values: ["c,m"]}]                   | letters, digits
            /spec/template/spec/requirements       | [{key: a, operator: Gt, values: [1, 2]}]                    | exactly one
            /spec/template/spec/requirements       | [{key: a, operator: Lt, values: [-1]}]                      | zero or more
            /spec/template/spec/requirements       | [{key: a, operator: In, values: [b, b], minValues: 2}]      | lower it
            /spec/template/spec/requirements       | [{key: karpenter.k8s.aws/instance-famly, operator: Exists}] | did you mean karpenter.k8s.aws/instance-family?
            /spec/template/spec/requirements       | [{key: karpenter.sh/capacity-type, operator: In, values: [ondemand]}] | did you mean on-demand?
            /spec/template/metadata/labels         | {tenon.sh/claim: x}                                         | reserved
            /spec/template/metadata/labels         | {kubernetes.io/hostname: x}                                 | for you
            /spec/template/metadata/labels         | {a: "$(reboot)"}                                            | letters, digits
            /spec/template/spec/taints             | [{key: a, effect: NoSchedule}, {key: a, effect: NoSchedule}] | keep one
            /spec/template/spec/nodeClassRef/group | karpenter.k8s.aws/v1                                        | without a version
            /spec/template/spec/nodeClassRef/group | karpenter.k8s.asw                                           | did you mean karpenter.k8s.aws?
            /spec/template/spec/nodeClassRef/kind  | NodeClass                                                   | EC2NodeClass
            /spec/disruption/consolidationPolicy   | WhenUnderutilized                                           | WhenEmptyOrUnderutilized
            /spec/disruption/budgets               | [{nodes: 101%}]                                             | from 0% to 100%
            /spec/disruption/budgets               | [{nodes: 0, schedule: "@daily"}]                            | give both
            /spec/disruption/budgets               | [{nodes: 0, schedule: "9 to 5", duration: 8h}]              | cron schedule of five fields
            /metadata/annotations/tenon.sh~1discounts | ondemand=10                                              | as in m6a=28
            /metadata/annotations/tenon.sh~1discounts | m5=100                                                   | under 100
            /metadata/annotations/tenon.sh~1node-hourly-cost | NaN                                               | US dollars
            /metadata/annotations/tenon.sh~1rebalance | never                                                    | true or false
            /metadata/annotations/tenon.sh~1headroom | "[{pods: 1, resource: {cpu: 1}}]"                         | did you mean resources?
            /apiVersion                            | karpenter.sh/v1beta1                                        | tenon convert
            /apiVersion                            | karpenter.k8s.aws/v1                                        | must be karpenter.sh/v1
            /kind                                  | Nodepool                                                    | did you mean NodePool?
            """)
    void refusesAPoolWithOneErrorThatGivesTheRemedy(String pointer, String value, String remedy) {
        assertThat(errors(read(with(POOL, pointer, value).toString())))
                .singleElement()
                .asString()
                .contains(remedy);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            /spec/instanceProfile            | own                                                              | together with role
            /spec/role                       | ""                                                               | is required
            /spec/amiFamily                  | Bottlerocket                                                     | AL2023 or Custom
            /spec/amiSelectorTerms           | []                                                               | add a term such as
            /spec/amiSelectorTerms           | [{id: ami-1}]                                                    | spec.amiFamily: is required
            /spec/amiSelectorTerms           | [{alias: al2023@latest}, {id: ami-1}]                            | must be the only term
            /spec/amiSelectorTerms           | [{alias: al2024@latest}]                                         | did you mean al2023?
            /spec/amiSelectorTerms           | [{alias: al2023}]                                                | family@version
            /spec/amiSelectorTerms           | [{alias: windows2022@v1}]                                        | cannot be pinned
            /spec/subnetSelectorTerms        | [{id: subnet-1, tags: {a: b}}]                                   | must stand alone
            /spec/subnetSelectorTerms        | [{tags: {}}]                                                     | selects nothing
            /spec/subnetSelectorTerms        | [{tags: {a: ""}}]                                                | "*" for any
            /spec/subnetSelectorTerms        | [{id: $SUBNET}]                                                  | $SUBNET is an unexpanded placeholder
            /spec/tags                       | {tenon.sh/stack: other}                                          | reserved tag
            /spec/tags                       | {kubernetes.io/cluster/a: owned}                                 | reserved tag
            /spec/blockDeviceMappings        | [{deviceName: a, ebs: {}}]                                       | give volumeSize
            /spec/blockDeviceMappings        | [{deviceName: a, ebs: {volumeSize: 20}}]                         | such as 100Gi
            /spec/blockDeviceMappings        | [{deviceName: a, ebs: {volumeSize: 65Ti}}]                       | at most 64Ti
            /spec/blockDeviceMappings        | [{deviceName: a, ebs: {volumeSize: 1Gi, snapshotId: snap-1}}]    | did you mean snapshotID?
            /spec/blockDeviceMappings        | [{deviceName: a, ebs: {volumeSize: 1Gi, volumeInitializationRate: 100}}] | only to a snapshot
            /spec/networkInterfaces          | [{networkCardIndex: 0, deviceIndex: 0, interfaceType: efa-only}] | no primary interface
            /spec/kubelet                    | {maxpods: 5}                                                     | did you mean maxPods?
            /spec/kubelet                    | {clusterDNS: ["10.0.0.1; reboot"]}                               | an IP address
            /spec/kubelet                    | {kubeReserved: {memory: lots}}                                   | a quantity
            /spec/kubelet                    | {evictionHard: {memory.availble: 5%}}                            | did you mean memory.available?
            /spec/kubelet                    | {evictionSoft: {memory.available: 5%}}                           | has no grace period
            /spec/kubelet                    | {imageGCHighThresholdPercent: 50, imageGCLowThresholdPercent: 50} | more than imageGCLow
            /spec/kubelet                    | {registerWithTaints: []}                                         | give the pool taints
            /metadata/annotations/tenon.sh~1launch-template | "a b"                                             | name or id
            /metadata/annotations/tenon.sh~1min-ami-age | 3d                                                    | a duration
            """)
    void refusesAClassWithOneErrorThatGivesTheRemedy(String pointer, String value, String remedy) {
        assertThat(errors(read(with(CLASS, pointer, value).toString())))
                .singleElement()
                .asString()
                .contains(remedy);
    }

    @Test
    void reportsAllErrorsAtOnceEachWithItsLineAndField() {
        assertThat(errors(read(POOL + "  weight: heavy\n  limit: {}\n---\n" + CLASS.replace("role:", "rol:"))))
                .extracting(error -> error.substring(0, error.indexOf(": ", error.indexOf("spec"))))
                .containsExactly(
                        "<stdin>:11: error: NodePool general: spec.weight",
                        "<stdin>:12: error: NodePool general: spec.limit",
                        "<stdin>:19: error: EC2NodeClass linux: spec.rol");
    }

    @Test
    void onlyWarnsOfAPlaceholderWhereAnyTextIsLegal() {
        Manifests files = read(CLASS.replace("role: node", "role: Node-${CLUSTER}") + "  userData: join ${ENDPOINT}\n");
        assertThat(files.valid()).isTrue();
        assertThat(warnings(files))
                .satisfiesExactly(
                        role -> assertThat(role).contains(":6:", "spec.role", "${CLUSTER}"),
                        script -> assertThat(script).contains("spec.userData", "${ENDPOINT}"));
    }

    @Test
    void allowsAStaticPoolNoWeightAndNoLimitButNodes() {
        assertThat(read(POOL + "  replicas: 0\n  limits: {nodes: 2}\n")
                        .definitions()
                        .pools())
                .extracting(NodePool::replicas)
                .containsExactly(0);
        assertThat(errors(read(POOL + "  replicas: 1\n  weight: 1\n  limits: {cpu: 2}\n")))
                .hasSize(2)
                .allMatch(error -> error.contains("together with replicas"));
    }

    @Test
    void needsOnlySubnetsBesideALaunchTemplate() {
        Manifests files = read("""
                {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, spec: {subnetSelectorTerms: [{id: subnet-1}]},
                 metadata: {name: own, annotations: {tenon.sh/launch-template: lt-0abc}}}""");
        assertThat(files.definitions().classes()).extracting(NodeClass::family).containsExactly(AmiFamily.CUSTOM);
    }

    @Test
    void toleratesAndReportsUnknownFieldsInACluster() {
        assertThat(inCluster(with(POOL, "/spec/template/spec/somethingNew", "1"))
                        .pools()
                        .get(0)
                        .ignoredFields())
                .singleElement()
                .asString()
                .startsWith("spec.template.spec.somethingNew: unknown field");
        NodeClass nodeClass = KarpenterResourceReader.read(
                        List.of(), List.of(with(CLASS, "/spec/subnetSelectorTerms", "[{tags: {a: b}, name: c}]")))
                .classes()
                .get(0);
        assertThat(nodeClass.subnetTerms())
                .containsExactly(term().tags(Map.of("a", "b")).build());
        assertThat(nodeClass.ignoredFields()).singleElement().asString().contains("subnetSelectorTerms[0].name");
    }

    @Test
    void keepsLaunchingButAllowsNoDisruptionWhenAScheduleIsBadInACluster() {
        NodePool pool = inCluster(with(
                        POOL,
                        "/spec/disruption/budgets",
                        "[{nodes: 50%, reasons: [Empty], schedule: 'a b c d e', duration: 1h}]"))
                .pools()
                .get(0);
        assertThat(pool.disruption().budgets()).containsExactly(new DisruptionBudget(0, false, Set.of(), null));
        assertThat(pool.ignoredFields()).anyMatch(note -> note.contains("allows no disruption"));
    }

    @Test
    void readsEveryScheduleOfAPoolInItsTimeZone() {
        NodePool pool =
                inCluster(with(POOL, "/metadata/annotations", """
                {tenon.sh/time-zone: Europe/Berlin, tenon.sh/sleep: "{at: 0 19 * * *, wakeAt: 0 8 * * mon-fri, lead: 15m}",
                 tenon.sh/headroom: "[{pods: 9, resources: {cpu: 1}, schedule: 0 9 * * *, duration: 1h}]"}""")).pools().get(0);
        assertThat(pool.sleep())
                .isEqualTo(new SleepSchedule(
                        "0 19 * * *",
                        "0 8 * * mon-fri",
                        "Europe/Berlin",
                        Duration.ofMinutes(15),
                        Duration.ofMinutes(5),
                        false));
        assertThat(pool.headroom().get(0).schedule().openAt(Instant.parse("2026-07-01T07:30:00Z")))
                .isTrue();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            UTC    | {at: 0 19 * * *}                                  | wakeAt
            UTC    | {at: 0 19 * * *, wakeAt: 0 8 31 2 *}              | never fires
            UTC    | {at: 0 19 * * *, wakeAt: 0 8 * * *, forse: true}  | did you mean force?
            UTC    | {at: 0 19 * * *, wakeAt: 0 8 * * *, lead: early}  | lead
            UTC    | nights                                            | sleep
            UTC    | ''                                                | sleep
            Berlin | {at: 0 19 * * *, wakeAt: 0 8 * * *}               | time zone
            """)
    void keepsAPoolAwakeWhoseSleepCannotBeRead(String zone, String sleep, String why) {
        NodePool pool = inCluster(with(
                        POOL,
                        "/metadata/annotations",
                        "{tenon.sh/time-zone: %s, tenon.sh/sleep: '%s'}".formatted(zone, sleep)))
                .pools()
                .get(0);
        assertThat(pool.sleep()).isNull();
        assertThat(pool.ignoredFields()).anyMatch(note -> note.contains(why));
    }

    @Test
    void keepsAPoolWorkingWhenAnAnnotationIsBadInACluster() {
        NodePool pool =
                inCluster(with(POOL, "/metadata/annotations", """
                {tenon.sh/headroom: "[{pods: 9, resources: {cpu: 1}, schedule: often, duration: 1h}]", tenon.sh/discount: m5=1}""")).pools().get(0);
        assertThat(pool.headroom()).isEmpty();
        assertThat(pool.ignoredFields()).hasSize(2).anyMatch(note -> note.contains("did you mean tenon.sh/discounts?"));
    }

    @Test
    void setsBrokenAndForeignPoolsApartFromTheOthers() {
        KarpenterResources definitions = inCluster(
                json(POOL),
                with(POOL.replace("general", "broken"), "/spec/weight", "0"),
                with(
                        POOL.replace("general", "auto"),
                        "/spec/template/spec/nodeClassRef",
                        "{group: eks.amazonaws.com, kind: NodeClass, name: default}"));
        assertThat(definitions.pools()).extracting(NodePool::name).containsExactly("general");
        assertThat(definitions.foreignPools()).containsExactly("auto");
        assertThat(definitions
                        .rejection(KarpenterResources.POOL, "broken")
                        .orElseThrow()
                        .reason())
                .startsWith("spec.weight:");
    }

    private static KarpenterResources inCluster(JsonNode... pools) {
        return KarpenterResourceReader.read(List.of(pools), List.of());
    }

    private static SelectorTermBuilder term() {
        return SelectorTermBuilder.builder();
    }
}
