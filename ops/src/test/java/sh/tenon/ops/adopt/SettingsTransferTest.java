package sh.tenon.ops.adopt;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.Kubelet;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.port.KarpenterResources;

class SettingsTransferTest {
    private static final NodePool POOL =
            NodePool.builder("default", NodeTemplate.of("default")).build();
    private static final NodeClass CLASS =
            NodeClass.builder("default", AmiFamily.AL2023).build();

    private static SettingsTransfer of(Map<String, String> variables, NodeClass nodeClass) {
        return SettingsTransfer.of(
                new KarpenterSettings(variables),
                POOL,
                nodeClass,
                new KarpenterResources(List.of(POOL), List.of(nodeClass), List.of(), List.of()));
    }

    @Test
    void karpentersDefaultsBecomeAnnotationsAndChangeNothing() {
        assertThat(of(Map.of(), CLASS))
                .isEqualTo(new SettingsTransfer(
                        Map.of(
                                "tenon.sh/preference-policy",
                                "Respect",
                                "tenon.sh/repair",
                                "false",
                                "tenon.sh/spot-to-spot",
                                "false"),
                        List.of()));
    }

    @Test
    void gatesThatAreOnNeedNoAnnotationUnlessTenonHasThemOff() {
        assertThat(of(
                                Map.of(
                                        "PREFERENCE_POLICY",
                                        "Ignore",
                                        "FEATURE_GATES",
                                        "NodeRepair=true, SpotToSpotConsolidation=true,TerminateFirstRepair=true,NodeOverlay=false"),
                                CLASS)
                        .annotations())
                .isEqualTo(Map.of("tenon.sh/preference-policy", "Ignore", "tenon.sh/terminate-first", "Unhealthy"));
    }

    @ParameterizedTest
    @CsvSource({
        "RESERVED_ENIS, 1, (default_enis - 1)",
        "AWS_FEATURE_GATES, RebootForRepair=true, RebootForRepair",
        "CLUSTER_ENDPOINT, https://proxy.example.com, endpoint"
    })
    void aSettingWithNoEquivalentIsAChange(String variable, String value, String said) {
        assertThat(of(Map.of(variable, value), CLASS).changes())
                .singleElement()
                .asString()
                .contains(said);
    }

    @Test
    void reservedInterfacesChangeNothingWhereTheClassSetsItsPodLimit() {
        assertThat(of(Map.of("RESERVED_ENIS", "1"), CLASS.withKubelet(Kubelet.DEFAULT.withMaxPods(20)))
                        .changes())
                .isEmpty();
    }

    @Test
    void aFlagBeatsAVariableWhichBeatsAConfigMap() {
        Container controller = new ContainerBuilder()
                .addNewEnvFrom()
                .withNewConfigMapRef("settings", false)
                .endEnvFrom()
                .addNewEnv()
                .withName("PREFERENCE_POLICY")
                .withValue("Ignore")
                .endEnv()
                .addNewEnv()
                .withName("RESERVED_ENIS")
                .withValue("1")
                .endEnv()
                .withArgs("--reserved-enis", "2", "--enable-zonal-shift")
                .build();
        assertThat(KarpenterSettings.of(
                                controller, name -> Map.of("PREFERENCE_POLICY", "Respect", "ISOLATED_VPC", "true"))
                        .variables())
                .isEqualTo(Map.of(
                        "PREFERENCE_POLICY",
                        "Ignore",
                        "RESERVED_ENIS",
                        "2",
                        "ENABLE_ZONAL_SHIFT",
                        "true",
                        "ISOLATED_VPC",
                        "true"));
    }
}
