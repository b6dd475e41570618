package sh.tenon.lab.cases;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.pool.CapacityRule;
import sh.tenon.core.pool.NodeOverlay;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.lab.sim.kubernetes.BootTimes;
import sh.tenon.lab.sim.kubernetes.Workload;

class ExtendedResourcesTest {
    private static final String FUSE = "example.com/fuse";

    private static Workload mounter(int replicas, long millicores) {
        return Workload.deployment("mounter", replicas, millicores, 256)
                .shaped(spec -> spec.withRequests(spec.requests().with(FUSE, 1)));
    }

    private static Case declaring(long amount) {
        Case it = Case.plain();
        it.kube.overlays.put(
                "fuse",
                new NodeOverlay(
                        "fuse", 1, 0, null, new CapacityRule("fuse", List.of(), Map.of(FUSE, amount)), "", List.of()));
        return it;
    }

    private static String condition(List<Condition> conditions) {
        return conditions.stream()
                .filter(condition -> condition.type().equals("CapacityAsDeclared"))
                .map(condition -> condition.status() + " " + condition.message())
                .findFirst()
                .orElseThrow();
    }

    @ParameterizedTest
    @CsvSource({"hugepages-reserved-in-user-data, m6a.xlarge", "gpu-time-slicing-in-user-data, g6e.xlarge"})
    void declaredCapacityTakesPodsFromNoNodeToOne(String name, String type) {
        Case it = Case.of(name).settled();
        it.simulation.run(ofMinutes(30));
        assertThat(it.simulation.ec2().launched()).hasSize(1);
        assertThat(it.simulation.claims()).extracting(NodeClaim::instanceType).containsExactly(type);
        assertThat(condition(it.cluster.poolStatus("default").orElseThrow().conditions()))
                .startsWith("True");
    }

    @Test
    void aResourceSeenOnANodeIsExpectedOfTheNext() {
        Case it = Case.of("device-plugin-resource-seen-on-a-node");
        it.simulation.devicePlugins(type -> Map.of(FUSE, 20L));
        it.kube.scale("device/seed", 1);
        it.settled().kube.scale("device/mounter", 2);
        assertThat(it.settled().simulation.claims())
                .extracting(NodeClaim::instanceType)
                .containsExactly("m6a.large", "m6a.large");
    }

    @Test
    void whatWasLearntOutlastsTheNodesAndTheirImageAndHoldsForALargerType() {
        Case it = Case.plain();
        it.simulation.devicePlugins(type -> Map.of(FUSE, 20L));
        it.kube.apply(Workload.deployment("seed", 1, 100, 128));
        it.settled().kube.delete("seed");
        it.simulation.runUntil(
                "the node goes", ofMinutes(15), () -> it.simulation.claims().isEmpty());
        it.simulation.account().upgrade("1.35");
        it.simulation.awaitLookups();

        it.kube.apply(mounter(1, 6000));
        assertThat(it.settled().ready("mounter")).isEqualTo(1);
    }

    @Test
    void aLearntResourceThatNewNodesLackIsForgotten() {
        Case it = Case.plain();
        it.simulation.devicePlugins(type -> Map.of(FUSE, 20L));
        it.kube.apply(Workload.deployment("seed", 1, 1000, 128));
        it.settled().kube.delete("seed");
        it.simulation.runUntil(
                "the node goes", ofMinutes(15), () -> it.simulation.claims().isEmpty());
        it.simulation.devicePlugins(type -> Map.of());

        it.kube.apply(mounter(1, 1000));
        it.simulation.run(ofHours(3));
        assertThat(it.simulation.ec2().launched()).hasSize(2);
        assertThat(it.explain(it.kube.pending().get(0))).contains("has any");
    }

    @Test
    void aFalseDeclarationIsReportedAndIsTriedOnlyOnceMoreUntilAPluginIsInstalled() {
        Case it = declaring(20);
        it.simulation.devicePlugins(type -> Map.of());
        it.kube.apply(mounter(1, 500));
        it.simulation.run(ofMinutes(8));
        assertThat(it.status().toString()).contains("it reports no example.com/fuse");
        assertThat(it.explain(it.kube.pending().get(0))).contains("is given up at");
        it.simulation.run(ofHours(8));

        assertThat(it.simulation.ec2().launched()).hasSize(2);
        assertThat(it.instances()).isEmpty();
        String report = "overlay fuse declares 20 of example.com/fuse, but a node of pool default";
        assertThat(condition(it.kube.statuses.get("fuse").conditions())).startsWith("False " + report);
        assertThat(it.explain(it.kube.pending().get(0))).contains(report);
        assertThat(it.status().toString()).contains(report);

        it.simulation.devicePlugins(type -> Map.of(FUSE, 20L));
        it.kube.apply(Workload.daemonSet("plugin", 10, 16));
        it.simulation.runUntil("it runs", ofMinutes(5), () -> it.ready("mounter") == 1);
        it.simulation.run(ofMinutes(2));
        assertThat(condition(it.kube.statuses.get("fuse").conditions())).startsWith("True");
    }

    @Test
    void whereNodesHaveLessThanDeclaredEveryPodStillRunsAndNoNodeIsWasted() {
        Case it = declaring(8);
        it.simulation.devicePlugins(type -> Map.of(FUSE, 2L));
        it.kube.apply(mounter(8, 100));
        it.settled().simulation.run(ofHours(1));
        assertThat(it.simulation.ec2().launched()).hasSize(4);
        assertThat(condition(it.kube.statuses.get("fuse").conditions())).contains("reported 2");
    }

    @Test
    void aPluginThatTakesTenMinutesRefutesNothing() {
        Case it = declaring(20);
        it.cluster.bootTimes(BootTimes.USUAL.withDevices(ofMinutes(10)));
        it.kube.apply(mounter(1, 500));
        it.settled();
        assertThat(it.simulation.ec2().launched()).hasSize(1);
        assertThat(it.simulation.reports()).allMatch(report -> report.alarms().isEmpty());
    }
}
