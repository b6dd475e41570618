package sh.tenon.lab.disruption;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.fleet.InterruptionNotice;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.Schedule;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.kubernetes.Workload;

class ExpirationAndRebalanceTest {
    private static DisruptionHarness expiring(int nodes, Duration life, DisruptionBudget... budgets) {
        DisruptionHarness fleet = DisruptionHarness.seeded(1);
        fleet.template(template -> template.withExpireAfter(life));
        fleet.budgets(budgets);
        fleet.require(Requirement.in("karpenter.k8s.aws/instance-cpu", "4"));
        fleet.kube.apply(Workload.deployment("web", nodes, 3000, 1024));
        fleet.rest();
        return fleet;
    }

    @Test
    void replacesNodesThatExpireTogetherInTimeAndInsideTheBudget() {
        DisruptionHarness fleet = expiring(8, Duration.ofHours(6), DisruptionHarness.nodes(1));
        Set<String> old = fleet.names();
        double pending = fleet.simulation.podSecondsPending();
        fleet.simulation.run(Duration.ofHours(3));
        assertThat(fleet.names()).isEqualTo(old);
        fleet.simulation.run(Duration.ofHours(6).minus(fleet.simulation.elapsed()));
        assertThat(fleet.names()).doesNotContainAnyElementsOf(old);
        assertThat(fleet.causes()).hasSize(8).containsOnly("expired");
        assertThat(fleet.mostGoing()).isEqualTo(1);
        assertThat(fleet.simulation.podSecondsPending() - pending).isLessThan(8 * 2);
    }

    @Test
    void replacesNodesBeforeAFreezeInWhichTheyWouldExpire() {
        var freeze = new DisruptionBudget(0, false, Set.of(), new Schedule("0 7 * * *", Duration.ofHours(5)));
        DisruptionHarness fleet = expiring(3, Duration.ofHours(10), DisruptionHarness.nodes(1), freeze);
        Set<String> old = fleet.names();
        fleet.simulation.run(Duration.ofHours(7).minus(fleet.simulation.elapsed()));
        assertThat(fleet.names()).doesNotContainAnyElementsOf(old);
    }

    @Test
    void replacesExpiredNodesOneAtATimeUnderABudgetOfNone() {
        DisruptionHarness fleet = expiring(3, Duration.ofHours(2), DisruptionHarness.nodes(0));
        Set<String> old = fleet.names();
        fleet.staysAsItIs();
        fleet.simulation.run(Duration.ofMinutes(80));
        assertThat(fleet.names()).doesNotContainAnyElementsOf(old);
        assertThat(fleet.mostGoing()).isEqualTo(1);
    }

    @Test
    void leavesASpotPoolAtRiskOnceTheReplacementIsReady() {
        DisruptionHarness fleet = DisruptionHarness.ofFullNodes(1, CapacityType.SPOT);
        NodeClaim old = fleet.only();
        double pending = fleet.simulation.podSecondsPending();
        fleet.simulation.ec2().announce(InterruptionNotice.Kind.REBALANCE, old.instanceId());
        fleet.rest();
        assertThat(fleet.causes()).containsExactly("rebalanced");
        assertThat(fleet.only().capacityType()).isEqualTo("spot");
        assertThat(fleet.only().instanceType() + fleet.only().zone()).isNotEqualTo(old.instanceType() + old.zone());
        assertThat(fleet.simulation.podSecondsPending() - pending).isLessThan(2);
    }

    @Test
    void doesNotRebalanceAPoolThatHasSwitchedItOff() {
        DisruptionHarness fleet = DisruptionHarness.ofFullNodes(1, CapacityType.SPOT);
        fleet.cluster.editPool("default", pool -> pool.withRebalances(false));
        fleet.simulation
                .ec2()
                .announce(InterruptionNotice.Kind.REBALANCE, fleet.only().instanceId());
        fleet.staysAsItIs();
    }

    @Test
    void staysWhenAVolumePinsThePodToCapacityAtTheSameRisk() {
        DisruptionHarness fleet = DisruptionHarness.seeded(1);
        fleet.kube.apply(Defaults.pool("default", CapacityType.SPOT));
        fleet.require(Requirement.in(Keys.INSTANCE_TYPE, "m5.xlarge"));
        fleet.kube.apply(Workload.statefulSet("db", 1, 3000, 1024).withVolume(true));
        fleet.rest();
        fleet.simulation
                .ec2()
                .announce(InterruptionNotice.Kind.REBALANCE, fleet.only().instanceId());
        fleet.staysAsItIs();
        fleet.staysAsItIs();
        assertThat(fleet.simulation.ec2().launched()).hasSize(1);
        assertThat(fleet.whyKept()).contains("at risk of interruption", "no other room");
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 600})
    void neverLoopsWhenEveryNodeGetsARecommendation(int everySeconds) {
        DisruptionHarness fleet = DisruptionHarness.ofFullNodes(1, CapacityType.SPOT);
        fleet.simulation.every(
                Duration.ofSeconds(everySeconds),
                () -> fleet.simulation.claims().stream()
                        .filter(claim -> claim.machine() != null && claim.rebalanceAt() == null)
                        .forEach(claim -> fleet.simulation
                                .ec2()
                                .announce(InterruptionNotice.Kind.REBALANCE, claim.instanceId())));
        fleet.simulation.run(Duration.ofHours(6));
        assertThat(fleet.simulation.evictions()).hasSizeLessThanOrEqualTo(1);
        assertThat(fleet.simulation.ec2().launched()).hasSizeBetween(2, 10);
    }

    @Test
    void holdsAStaticPoolAtItsReplicasThroughLossDriftAndScaling() {
        DisruptionHarness fleet = DisruptionHarness.seeded(1);
        fleet.cluster.editPool("default", pool -> pool.withReplicas(3));
        fleet.rest();
        assertThat(fleet.names()).hasSize(3);
        fleet.staysAsItIs();

        fleet.simulation.ec2().terminate(fleet.simulation.claims().get(0).instanceId());
        fleet.kube.apply(DisruptionHarness.small().withReplicas(1));
        fleet.rest();
        Set<String> old = fleet.names();
        fleet.simulation.ec2().releaseImage();
        fleet.simulation.awaitLookups();
        fleet.rest();
        assertThat(fleet.names()).hasSize(3).doesNotContainAnyElementsOf(old);
        assertThat(fleet.simulation.ec2().launched()).hasSize(7);

        int evictions = fleet.simulation.evictions().size();
        fleet.cluster.editPool("default", pool -> pool.withReplicas(1));
        fleet.rest();
        assertThat(fleet.names()).hasSize(1);
        assertThat(fleet.simulation.evictions()).hasSize(evictions);
    }

    @Test
    void paysForNoReplacementWhileAProtectedPodHoldsAnExpiredNode() {
        DisruptionHarness fleet = DisruptionHarness.seeded(1);
        fleet.template(template -> template.withExpireAfter(Duration.ofHours(2)));
        fleet.kube.apply(Workload.deployment("job", 1, 3000, 1024).annotated(Keys.DO_NOT_DISRUPT, "true"));
        fleet.simulation.run(Duration.ofHours(5));
        assertThat(fleet.only().terminating()).isTrue();
        assertThat(fleet.simulation.evictions()).isEmpty();
        assertThat(fleet.simulation.ec2().launched()).hasSize(2);
    }
}
