package sh.tenon.lab.reconcile;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.core.catalog.CapacityType.ON_DEMAND;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.reconcile.PassReport;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;
import sh.tenon.lab.sim.TestSimulation;
import sh.tenon.lab.sim.aws.InMemoryStore;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.kubernetes.Workload;

class RepairTest {
    private final TestSimulation simulation = ReconcileFixtures.running(5, ON_DEMAND);
    private final NodeClaim first = simulation.claims().get(0);

    @Test
    void replacesANodeThatStaysUnhealthy() {
        simulation.kube().killKubelet(first.nodeName());

        assertThat(simulation.runUntil(
                        "it is terminated", ofMinutes(35), () -> !ReconcileFixtures.running(simulation, first)))
                .isGreaterThan(ofMinutes(30));
        simulation.settle();
        assertThat(ReconcileFixtures.terminationCauses(simulation)).containsExactly("unhealthy");
    }

    @Test
    void stopsAndAlarmsWhenManyAreUnhealthyAtOnce() {
        simulation
                .claims()
                .subList(0, 3)
                .forEach(claim -> simulation.cluster().setCondition(claim.nodeName(), "NetworkingReady", "False"));

        simulation.run(ofHours(2));

        assertThat(simulation.ec2().launched()).hasSize(5).allMatch(Instance::alive);
        assertThat(ReconcileFixtures.alarms(simulation))
                .containsExactly("3 of the 5 nodes of pool default are unhealthy, so none is replaced");
    }

    @Test
    void noticesAnInstanceThatWentWithoutAnyEvent() {
        Runnable mend = simulation.faults().fail("Clusters.find", PortFailure.Kind.UNREACHABLE);
        simulation.ec2().terminate(first.instanceId());

        simulation.runUntil("the claim is gone", ofMinutes(4), () -> ReconcileFixtures.gone(simulation, first));

        mend.run();
        simulation.settle();
        assertThat(simulation.kube().nodes()).hasSize(5);
    }

    @Test
    void rebuildsItsClaimsWhenTheTableIsLost() {
        simulation.table().lose();

        simulation.run(ofHours(1));

        assertThat(simulation.ec2().launched()).hasSize(5).allMatch(Instance::alive);
        assertThat(simulation.claims())
                .hasSize(5)
                .allMatch(claim -> claim.phase() == NodeClaim.Phase.INITIALIZED && claim.hourlyCost() > 0);
        assertThat(simulation.claims().get(0).name()).isEqualTo(first.name());
        assertThat(simulation.evictions()).isEmpty();
    }

    @Test
    void keepsToLimitsInThePassThatFindsTheTableLost() {
        simulation.cluster().editPool("default", pool -> pool.withLimits(Map.of(Resources.NODES, 5L)));
        simulation.table().lose();
        simulation.kube().scale("web", 8);

        simulation.run(ofMinutes(10));

        assertThat(simulation.ec2().launched()).hasSize(5);
    }

    @ParameterizedTest
    @EnumSource(NodeClaim.Phase.class)
    void terminatesNoRunningNodeForARecordFromAnOldBackup(NodeClaim.Phase phase) {
        simulation.kube().scale("web", 6);
        simulation.runUntil(
                "a sixth claim", ofMinutes(1), () -> simulation.claims().size() == 6);
        simulation.reaches(
                ofMinutes(5),
                () -> simulation.claims().stream()
                        .allMatch(claim -> claim.phase().compareTo(phase) >= 0));
        InMemoryStore.Backup backup = simulation.table().backUp();
        simulation.kube().scale("web", 7);
        simulation.settle();
        simulation.run(ofHours(2));

        simulation.table().restore(backup);
        simulation.run(ofHours(1));

        assertThat(simulation.ec2().launched()).hasSize(7).allMatch(Instance::alive);
        assertThat(simulation.claims()).hasSize(7).allMatch(claim -> claim.phase() == NodeClaim.Phase.INITIALIZED);
    }

    @Test
    void sweepsAnInstanceThatHasNoClaimAndNeverJoined() {
        simulation
                .cluster()
                .editPool(
                        "default",
                        pool -> pool.withDisruption(
                                pool.disruption().withBudgets(List.of(DisruptionBudget.percent(0)))));
        simulation.ec2().releaseBrokenImage();
        simulation.awaitLookups();
        simulation.kube().scale("web", 6);
        simulation.runUntil(
                "a launch", ofMinutes(1), () -> simulation.ec2().launched().size() == 6);
        simulation.kube().scale("web", 5);
        simulation.run(ofMinutes(1));
        simulation.table().lose();

        simulation.run(ofMinutes(20));

        assertThat(simulation.ec2().launched().get(5).alive()).isFalse();
    }

    @Test
    void removesANodeWhoseInstanceAndClaimAreBothGone() {
        simulation.table().lose();
        simulation.ec2().terminate(first.instanceId());

        simulation.runUntil(
                "the Node is gone",
                ofMinutes(15),
                () -> simulation.kube().nodes().stream()
                        .noneMatch(node -> node.instanceId().equals(first.instanceId())));
    }

    @Test
    void knowsANodeByItsInstanceWhenItInheritsADeadOnesName() {
        simulation.reuseAddresses();
        simulation.ec2().terminate(first.instanceId());

        simulation.run(ofMinutes(2));
        simulation.settle();

        assertThat(simulation.claims())
                .extracting(NodeClaim::instanceId)
                .containsExactlyInAnyOrderElementsOf(
                        simulation.ec2().running().stream().map(Instance::id).toList())
                .hasSize(5);
    }

    @Test
    void terminatesNothingWhileTheApiServerIsDown() {
        simulation.kube().reachable(false);
        int before = simulation.passes();

        simulation.run(ofHours(1));

        assertThat(simulation.ec2().running()).hasSize(5);
        assertThat(simulation.passes() - before).isLessThan(80);
        assertThat(simulation.reports().get(simulation.reports().size() - 1).outcome())
                .isEqualTo(PassReport.Outcome.FAILED);
    }

    @Test
    void alarmsWhenTheClusterIsDeletedFirst() {
        simulation.deleteCluster();

        simulation.run(ofMinutes(30));

        assertThat(simulation.ec2().running()).hasSize(5);
        assertThat(ReconcileFixtures.alarms(simulation))
                .singleElement()
                .asString()
                .contains("5 instances", "--purge");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void servesNoPoolOfANewClusterOnTheWordGivenForAnEarlierOne(boolean adopted) {
        String id = simulation.connection().cloud().controlPlane().orElseThrow().id();
        ClusterSettings granted = adopted
                ? ClusterSettings.NONE.withAdoptedPools(List.of("default"))
                : ClusterSettings.NONE.withMode(ClusterSettings.Mode.ACTIVE);
        simulation.editRegistration(registration -> registration.withMode(ClusterSettings.Mode.OBSERVE));
        ReconcileFixtures.control(simulation, granted.tiedTo(id));
        simulation.kube().scale("web", 6);
        simulation.settle();
        assertThat(simulation.ec2().launched()).hasSize(6);

        simulation.deleteCluster();
        simulation.recreateCluster();
        simulation.kube().apply(Defaults.nodeClass("default"));
        simulation.kube().apply(Defaults.pool("default", ON_DEMAND));
        simulation.kube().apply(Workload.deployment("api", 1, 500, 512));
        simulation.run(ofMinutes(5));

        assertThat(simulation.ec2().launched()).hasSize(6);
        assertThat(simulation.audit(AuditRecord.Kind.WARNING))
                .extracting(AuditRecord::trigger)
                .containsOnlyOnce("new-cluster");
    }

    @Test
    void neitherCountsNorTouchesTheInstancesOfAnEarlierClusterOfTheSameName() {
        simulation.deleteCluster();
        simulation.recreateCluster();
        simulation.kube().apply(Defaults.nodeClass("default"));
        simulation.kube().apply(Defaults.pool("default", ON_DEMAND).withLimits(Map.of(Resources.NODES, 1L)));
        simulation.kube().apply(Workload.deployment("api", 1, 500, 512));

        simulation.run(ofHours(1));

        assertThat(simulation.kube().allRunning()).isTrue();
        assertThat(simulation.ec2().running()).hasSize(6);
        assertThat(simulation.table().items(PassStatus.class).get(0).alarms()).hasSize(1);
        assertThat(ReconcileFixtures.alarms(simulation))
                .anyMatch(alarm -> alarm.contains("5 instances of an earlier cluster"));
    }

    @Test
    void aClaimThatIsMadeAgainWhileItsClassCannotBeReadGetsItsPriceLater() {
        TestSimulation simulation = ReconcileFixtures.running(1, CapacityType.ON_DEMAND);
        double price = simulation.claims().get(0).hourlyCost();
        Runnable mend = simulation.faults().fail("CloudProvider.resolve", PortFailure.Kind.UNREACHABLE);
        simulation.table().lose();
        simulation.runUntil(
                "a claim", Duration.ofMinutes(5), () -> !simulation.claims().isEmpty());
        mend.run();
        simulation.run(Duration.ofMinutes(3));
        assertThat(simulation.claims()).extracting(NodeClaim::hourlyCost).containsExactly(price);
    }
}
