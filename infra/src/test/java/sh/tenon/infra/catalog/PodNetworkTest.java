package sh.tenon.infra.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.catalog.InstanceType;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.PodAddresses;
import sh.tenon.core.cluster.PodNetwork;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.Kubelet;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.OfflineClass;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.manifest.objects.PodReader;
import sh.tenon.infra.manifest.yaml.Yaml;

/** The expected figures are AWS's: from the VPC CNI's tables of limits and of warm targets, and from its max-pods calculator. */
class PodNetworkTest {
    private static final String CUSTOM = "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG=true";
    private static final String PREFIXES = "ENABLE_PREFIX_DELEGATION=true";

    @ParameterizedTest
    @CsvSource({
        "aws-node, A=b, m5.large, 29",
        "aws-node, A=b, m5.4xlarge, 234",
        "aws-node, " + CUSTOM + ", m5.large, 20",
        "aws-node, ENABLE_POD_ENI=true, m5.large, 20",
        "aws-node, ENABLE_POD_ENI=true, t3.large, 35",
        "aws-node, MAX_ENI=2, m5.4xlarge, 60",
        "aws-node, " + PREFIXES + ", t4g.small, 110",
        "aws-node, " + PREFIXES + ", m5.8xlarge, 250",
        "aws-node, " + PREFIXES + ", m4.large, 20",
        "aws-node, " + PREFIXES + " " + CUSTOM + ", t3.medium, 110",
        "aws-node, ENABLE_IPv6=true, m5.large, 110",
        "calico-node, A=b, m5.large, 110",
        "cilium, A=b, m5.large, 29"
    })
    void thePodLimitFollowsTheCni(String cni, String env, String type, long pods) {
        assertThat(type(network(cni, env), null, type).capacity().get(Resources.PODS))
                .isEqualTo(pods);
    }

    /** The CNI's tables count the addresses for pods, and each interface has one more of its own. */
    @ParameterizedTest
    @CsvSource({
        "A=b, t3.small, 0, 3, 1",
        "A=b, t3.small, 5, 9, 3",
        "A=b, p3dn.24xlarge, 3, 98, 2",
        "A=b, p3dn.24xlarge, 95, 147, 3",
        "WARM_IP_TARGET=1 MINIMUM_IP_TARGET=1, t3.small, 5, 6, 2",
        "WARM_IP_TARGET=2 MINIMUM_IP_TARGET=5, t3.small, 0, 5, 2",
        "WARM_IP_TARGET=5 MINIMUM_IP_TARGET=10, p3dn.24xlarge, 45, 50, 2",
        PREFIXES + ", t3.small, 17, 48, 1",
        PREFIXES + ", t3.small, 58, 80, 2",
        PREFIXES + " WARM_IP_TARGET=1 MINIMUM_IP_TARGET=1, t3.small, 58, 64, 2",
        CUSTOM + ", m5.large, 18, 0, 1",
        "ENABLE_IPv6=true, m5.large, 90, 0, 1"
    })
    void aNodeTakesWhatTheCniKeepsWarm(String env, String type, int pods, int forPods, int interfaces) {
        assertThat(type(network("aws-node", env), null, type).addresses().taken(pods))
                .isEqualTo(forPods + interfaces);
    }

    @ParameterizedTest
    @CsvSource({"A=b", PREFIXES})
    void thePodsThatFitInSoManyAddressesNeedNoMore(String env) {
        PodAddresses addresses =
                type(network("aws-node", env), null, "m5.large").addresses();
        for (int free = 1; free < 400; free++) {
            long pods = addresses.podsWith(free);
            assertThat(addresses.needed(pods)).isLessThanOrEqualTo(free);
            assertThat(addresses.needed(pods + 1)).isGreaterThan(free);
        }
    }

    @Test
    void maxPodsIsHeldToTheAddressesOnlyWhereTheyAreKnown() {
        assertThat(type(network("aws-node", "A=b"), 58, "t4g.small").capacity().get(Resources.PODS))
                .isEqualTo(11);
        assertThat(type(network("aws-node", PREFIXES), 58, "t4g.small")
                        .capacity()
                        .get(Resources.PODS))
                .isEqualTo(58);
        assertThat(type(PodNetwork.UNKNOWN, 58, "t4g.small").capacity().get(Resources.PODS))
                .isEqualTo(58);
    }

    /** Against the table of limits in the VPC CNI's source, whose folder {@code -Dcni.source} gives. */
    @Test
    @EnabledIfSystemProperty(named = "cni.source", matches = ".+")
    void everyTypeHasTheLimitOfTheCnisTable() throws IOException {
        Map<String, Long> published =
                Files.readAllLines(Path.of(System.getProperty("cni.source"), "misc/eni-max-pods.txt")).stream()
                        .filter(line -> !line.startsWith("#"))
                        .map(line -> line.split(" ", -1))
                        .collect(Collectors.toMap(row -> row[0], row -> Long.valueOf(row[1])));
        List<NodeType> types = types(network("aws-node", "A=b"), null);
        List<NodeType> listed = types.stream()
                .filter(type -> published.containsKey(type.name()))
                .toList();
        System.out.printf("%d of %d types are in the table%n", listed.size(), types.size());
        assertThat(listed)
                .isNotEmpty()
                .allSatisfy(type -> assertThat(type.capacity().get(Resources.PODS))
                        .as(type.name())
                        .isEqualTo(published.get(type.name())));
    }

    /** Puts the interfaces and addresses that the CNI knows each type to have into the formula of AWS's max-pods calculator. */
    @ParameterizedTest
    @EnabledIfSystemProperty(named = "cni.source", matches = ".+")
    @ValueSource(
            strings = {
                "A=b",
                CUSTOM,
                PREFIXES,
                PREFIXES + " " + CUSTOM,
                "MAX_ENI=2",
                "ENABLE_POD_ENI=true",
                "ENABLE_POD_ENI=true " + CUSTOM,
                "ENABLE_IPv6=true"
            })
    void everyTypeFollowsTheFormulaInEveryMode(String env) throws IOException {
        Map<String, MatchResult> known = Pattern.compile(
                        "(?s)\"([\\w.-]+)\": \\{\\s+ENILimit: +(\\d+),\\s+IPv4Limit: +(\\d+),.*?HypervisorType: \"(\\w+)\"")
                .matcher(
                        Files.readString(Path.of(System.getProperty("cni.source"), "pkg/vpc/vpc_ip_resource_limit.go")))
                .results()
                .collect(Collectors.toMap(row -> row.group(1), row -> row));
        List<NodeType> types = types(network("aws-node", env), null);
        System.out.printf("%s: %d types%n", env, types.size());
        assertThat(types).isNotEmpty().allSatisfy(type -> {
            MatchResult row = known.get(type.name());
            InstanceType hardware = CatalogFile.bundled().types().stream()
                    .filter(each -> each.name().equals(type.name()))
                    .findFirst()
                    .orElseThrow();
            int interfaces = Math.min(Integer.parseInt(row.group(2)), env.contains("MAX_ENI") ? 2 : Integer.MAX_VALUE);
            if (env.contains(CUSTOM)) interfaces--;
            if (env.contains("POD_ENI") && hardware.network().branchInterfaces() > 0) interfaces--;
            long slots = interfaces * (Long.parseLong(row.group(3)) - 1);
            long ceiling = hardware.vcpus() > 30 ? 250 : 110;
            long expected = slots + 2;
            if (env.contains(PREFIXES) && !row.group(4).equals("xen")) expected = Math.min(ceiling, slots * 16 + 2);
            if (env.contains("IPv6")) expected = ceiling;
            assertThat(type.capacity().get(Resources.PODS)).as(type.name()).isEqualTo(expected);
        });
    }

    private static PodNetwork network(String name, String env) {
        String variables = Stream.of(env.split(" ", -1))
                .map(pair -> "{name: %s, value: '%s'}".formatted((Object[]) pair.split("=", -1)))
                .collect(Collectors.joining(", "));
        return PodNetwork.of(List.of(new PodReader()
                .daemonSet(Yaml.parse(
                                "{metadata: {name: %s}, spec: {template: {spec: {containers: [{name: c, env: [%s]}]}}}}"
                                        .formatted(name, variables))
                        .get(0))));
    }

    private static List<NodeType> types(PodNetwork network, Integer maxPods) {
        NodeClass spec = NodeClass.builder("c", AmiFamily.AL2023)
                .podNetwork(network)
                .kubelet(Kubelet.DEFAULT.withMaxPods(maxPods))
                .build();
        return OfflineClass.resolve(spec, CatalogFile.bundled(), "1.34").types();
    }

    private static NodeType type(PodNetwork network, Integer maxPods, String name) {
        return types(network, maxPods).stream()
                .filter(type -> type.name().equals(name))
                .findFirst()
                .orElseThrow();
    }
}
