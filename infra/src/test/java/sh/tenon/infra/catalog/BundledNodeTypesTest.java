package sh.tenon.infra.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.TypeLabels;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.Kubelet;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.NodeTypes;
import sh.tenon.core.nodeclass.OfflineClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.nodeclass.SelectorTermBuilder;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.resource.Resources;

class BundledNodeTypesTest {
    private static final NodeClass AL2023 = aliased(AmiFamily.AL2023);
    private static final NodeClass BOTTLEROCKET = aliased(AmiFamily.BOTTLEROCKET);

    @ParameterizedTest
    @CsvSource({
        "m5.large,AL2023,29,1930,6903,9,0",
        "c6g.xlarge,BOTTLEROCKET,58,3920,6525,18,0",
        "g5.xlarge,AL2023,58,3920,14162,4,1"
    })
    void matchesKarpentersAllocatable(
            String name, AmiFamily family, long pods, long cpu, long mib, long podEni, long gpus) {
        assertThat(type(aliased(family), name).allocatable().with(NodeTypes.EFA, 0))
                .isEqualTo(Resources.of(cpu, mib * Resources.MIB, pods)
                        .with(Resources.EPHEMERAL_STORAGE, 17 * Resources.GIB)
                        .with("vpc.amazonaws.com/pod-eni", podEni)
                        .with(Resources.NVIDIA_GPU, gpus));
    }

    @Test
    void maxPodsCostsMemoryOnBottlerocketOnly() {
        Kubelet dense = Kubelet.DEFAULT.withMaxPods(110);
        assertThat(type(BOTTLEROCKET.withKubelet(dense), "c6g.xlarge")
                        .allocatable()
                        .memoryBytes())
                .isEqualTo(5953 * Resources.MIB);
        assertThat(type(AL2023.withKubelet(dense), "c6g.xlarge").allocatable().memoryBytes())
                .isEqualTo(6525 * Resources.MIB);
    }

    @Test
    void raid0GivesPodsTheInstanceStore() {
        assertThat(type(AL2023.withRaid0(true), "g5.xlarge").allocatable().get(Resources.EPHEMERAL_STORAGE))
                .isEqualTo(225_000_000_000L - Resources.GIB);
        assertThat(type(AL2023.withRaid0(true), "m5.large").allocatable().get(Resources.EPHEMERAL_STORAGE))
                .isEqualTo(17 * Resources.GIB);
    }

    @Test
    void kubeletSettingsOverrideDefaultsKeyByKey() {
        Kubelet kubelet = Kubelet.DEFAULT
                .withPodsPerCore(4)
                .withKubeReserved(Map.of("cpu", "200m", "pid", "100"))
                .withSystemReserved(Map.of("cpu", "100m", "memory", "1Gi"))
                .withEvictionHard(Map.of("memory.available", "500Mi", "nodefs.available", "100%"));
        Resources room = type(AL2023.withKubelet(kubelet), "m5.large").allocatable();
        assertThat(room.millicores()).isEqualTo(1700);
        assertThat(room.memoryBytes()).isEqualTo((8192 - 615 - 574 - 1024 - 500) * Resources.MIB);
        assertThat(room.get(Resources.PODS)).isEqualTo(8);
        assertThat(room.get(Resources.EPHEMERAL_STORAGE)).isEqualTo(19 * Resources.GIB);
    }

    @Test
    void labelsDescribeTheHardware() {
        String a = "karpenter.k8s.aws/instance-";
        assertThat(type(AL2023, "g5.xlarge").labels())
                .containsAllEntriesOf(Map.of(
                        a + "category",
                        "g",
                        a + "generation",
                        "5",
                        a + "gpu-name",
                        "a10g",
                        a + "gpu-manufacturer",
                        "nvidia",
                        a + "local-nvme",
                        "250",
                        a + "network-bandwidth",
                        "2500",
                        a + "ebs-bandwidth",
                        "3500",
                        a + "cpu-sustained-clock-speed-mhz",
                        "3300",
                        "beta.kubernetes.io/arch",
                        "amd64"));
        assertThat(type(AL2023, "u-6tb1.56xlarge").labels())
                .containsEntry(a + "category", "u")
                .containsEntry(a + "generation", "1");
        assertThat(type(AL2023, "m7i-flex.large").labels()).containsEntry(a + "capability-flex", "true");
        assertThat(type(AL2023, "inf2.xlarge").allocatable().get("aws.amazon.com/neuroncore"))
                .isEqualTo(2);
    }

    @Test
    void eachKindOfHardwareBootsItsOwnImage() {
        assertThat(Stream.of("m5.large", "m6g.large", "g5.xlarge", "g5g.xlarge", "inf2.xlarge")
                        .map(name -> type(AL2023, name).imageId()))
                .doesNotHaveDuplicates();
        assertThat(type(BOTTLEROCKET, "inf2.xlarge").imageId())
                .isEqualTo(type(BOTTLEROCKET, "m5.large").imageId());
    }

    @Test
    void leavesOutTypesThatTheFamilyCannotBoot() {
        assertThat(types(AL2023)).noneMatch(type -> type.family().equals("a1"));
        assertThat(types(aliased(AmiFamily.WINDOWS_2022)))
                .isNotEmpty()
                .allMatch(type -> type.labels().get(Keys.ARCH).equals("amd64")
                        && type.labels().get(Keys.OS).equals("windows")
                        && type.capacity().get(Resources.PODS) == 110);
    }

    @Test
    void countsTheClassesDisksAgainstPriceAndAttachments() {
        assertThat(type(AL2023, "m5.large").diskHourlyPrice()).isEqualTo(20 * 0.08 / 730);
        assertThat(type(AL2023, "m5.large").volumeLimit()).isEqualTo(25);
        assertThat(type(BOTTLEROCKET, "m7i.large").volumeLimit()).isEqualTo(30);
    }

    @Test
    void refusesAl2FromKubernetes133() {
        NodeClass al2 = aliased(AmiFamily.AL2);
        assertThat(OfflineClass.resolve(al2, CatalogFile.bundled(), "1.32").fault())
                .isEmpty();
        ResolvedClass refused = OfflineClass.resolve(al2, CatalogFile.bundled(), "1.33");
        assertThat(refused.types()).isEmpty();
        assertThat(refused.fault().orElseThrow().message()).contains("1.33", "al2023@latest");
    }

    @Test
    void aPoolThatAsksForDedicatedTenancyGetsIt() {
        ResolvedClass resolved = OfflineClass.resolve(AL2023, CatalogFile.bundled(), "1.34");
        NodePool pool = NodePool.builder("p", NodeTemplate.of("c")).build();
        assertThat(resolved.typesFor(
                        pool.withRequirements(List.of(Requirement.in(TypeLabels.TENANCY, "dedicated", "default")))))
                .isSameAs(resolved.types());
        assertThat(resolved.typesFor(pool.withRequirements(List.of(Requirement.in(TypeLabels.TENANCY, "dedicated")))))
                .allMatch(type -> type.labels().get(TypeLabels.TENANCY).equals("dedicated"));
    }

    private static NodeClass aliased(AmiFamily family) {
        String alias = family.spelling().toLowerCase(Locale.ROOT) + "@latest";
        return NodeClass.builder("c", family)
                .amiTerms(List.of(SelectorTermBuilder.builder().alias(alias).build()))
                .build();
    }

    private static List<NodeType> types(NodeClass spec) {
        return OfflineClass.resolve(spec, CatalogFile.bundled(), "1.34").types();
    }

    private static NodeType type(NodeClass spec, String name) {
        return types(spec).stream()
                .filter(type -> type.name().equals(name))
                .findFirst()
                .orElseThrow();
    }
}
