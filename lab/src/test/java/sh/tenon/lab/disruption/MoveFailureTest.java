package sh.tenon.lab.disruption;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.MoveBuilder;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;
import sh.tenon.lab.sim.aws.SimEc2;
import sh.tenon.lab.sim.kubernetes.Workload;

class MoveFailureTest {
    private final DisruptionHarness fleet = DisruptionHarness.oversized(DisruptionHarness.small());
    private final NodeClaim old = fleet.only();

    @Test
    void evictsNothingAndAsksLessOftenWhileTheCheaperNodeIsOutOfStock() {
        fleet.simulation.ec2().stockOut(SimEc2.ANY, SimEc2.ANY, SimEc2.ANY);
        fleet.consolidate();
        fleet.simulation.run(Duration.ofHours(4));
        assertThat(fleet.simulation.evictions()).isEmpty();
        assertThat(fleet.steps("called-off")).hasSizeBetween(1, 8);
        fleet.simulation.ec2().restock();
        fleet.simulation.run(Duration.ofHours(5));
        assertThat(fleet.only().hourlyCost()).isLessThan(old.hourlyCost());
    }

    @Test
    void rollsBackWhenAProtectedPodArrivesMeanwhile() {
        fleet.consolidate();
        fleet.awaitMove(Move.Phase.LAUNCHING);
        fleet.kube.apply(Workload.deployment("late", 1, 100, 100).annotated(Keys.DO_NOT_DISRUPT, "true"));
        assertRolledBack();
    }

    @Test
    void rollsBackWhenThePodsHaveOutgrownTheReplacement() {
        fleet.consolidate();
        fleet.awaitMove(Move.Phase.LAUNCHING);
        fleet.kube.scale("web", 30);
        assertRolledBack();
    }

    @Test
    void rollsBackWhenTheBudgetCloses() {
        fleet.consolidate();
        fleet.awaitMove(Move.Phase.LAUNCHING);
        fleet.budgets(DisruptionHarness.nodes(0));
        assertRolledBack();
    }

    @Test
    void callsAMoveOffWhenPaused() {
        fleet.consolidate();
        fleet.awaitMove(Move.Phase.LAUNCHING);
        fleet.simulation.store(ClusterSettings.NONE.withPaused(true));
        fleet.rest();
        assertThat(fleet.names()).contains(old.name());
        assertThat(fleet.simulation.evictions()).isEmpty();
        assertThat(fleet.closedNodes()).isEmpty();
    }

    @Test
    void checksAMoveFromARestoredBackupLikeAnyOther() {
        fleet.simulation.store(MoveBuilder.builder()
                .id("old")
                .cause(Termination.Cause.UNDERUTILIZED)
                .reason("it once seemed a good idea")
                .pool("default")
                .sources(List.of(old.name()))
                .removed(1)
                .phase(Move.Phase.CHECKING)
                .phaseAt(fleet.simulation.now())
                .build());
        fleet.cluster.editPool("default", pool -> pool.withLimits(Map.of(Resources.NODES, 0L)));
        fleet.consolidate();
        fleet.staysAsItIs();
        assertThat(fleet.steps("called-off")).singleElement().asString().contains("no longer all find room");
    }

    @Test
    void doesNotRepeatAMoveThatWasUndoneWhileNothingChanges() {
        refuseEveryReplacement();
        fleet.consolidate();
        fleet.rest();
        assertThat(fleet.steps("undone")).hasSize(1);
        int evictions = fleet.simulation.evictions().size();
        fleet.simulation.run(Duration.ofDays(2));
        assertThat(fleet.simulation.evictions()).hasSize(evictions);
        assertThat(fleet.whyKept()).contains("its last move was undone");
    }

    @Test
    void movesAWorkloadLessAndLessOftenWhileItsMovesAreUndone() {
        refuseEveryReplacement();
        fleet.consolidate();
        // Each round leaves the small pods alone on a large node again.
        for (int round = 0; round < 24; round++) {
            fleet.kube.apply(Workload.deployment("big", 1, 12_000, 1024));
            fleet.simulation.run(Duration.ofMinutes(30));
            fleet.kube.rollOut("web");
            fleet.simulation.run(Duration.ofMinutes(1));
            fleet.kube.delete("big");
            fleet.simulation.run(Duration.ofMinutes(29));
        }
        assertThat(fleet.steps("undone")).hasSizeBetween(2, 6);
    }

    /** Stands for any rule of the real scheduler's that Tenon's model lacks. */
    private void refuseEveryReplacement() {
        fleet.simulation.onEviction(eviction -> fleet.kube.nodes().stream()
                .filter(node -> !node.name().equals(eviction.pod().nodeName()))
                .forEach(node -> fleet.kube.editNode(
                        node.name(), held -> held.plusTaint(new Taint("odd", "", Taint.Effect.NO_SCHEDULE)))));
    }

    @Test
    void survivesACrashAfterAnyWrite() {
        int crashes = DisruptionHarness.crashingAfterEachWrite(
                () -> DisruptionHarness.oversized(DisruptionHarness.small()), doomed -> {
                    assertThat(doomed.only().hourlyCost()).isLessThan(old.hourlyCost());
                    assertThat(doomed.simulation.ec2().running()).hasSize(1);
                    assertThat(doomed.simulation.evictions()).hasSize(2);
                });
        assertThat(crashes).isGreaterThan(10);
    }

    private void assertRolledBack() {
        fleet.rest();
        assertThat(fleet.only().name()).isEqualTo(old.name());
        assertThat(fleet.causes()).containsExactly("rolled-back");
        assertThat(fleet.simulation.evictions()).isEmpty();
        assertThat(fleet.closedNodes()).isEmpty();
    }

    @Test
    void keepsADrainedNodeClosedForAWhileIfItsTerminationWasLostWithTheTableAndItHasNoNodeClaim() {
        fleet.kube.nodeClaims.deleteCrd();
        fleet.consolidate();
        Runnable mend = fleet.simulation.faults().fail("CloudProvider.terminate", PortFailure.Kind.UNREACHABLE);
        fleet.simulation.runUntil(
                "the node is drained",
                DisruptionHarness.HOUR,
                () -> fleet.kube.podsOn(old.hostName()).isEmpty());
        fleet.policy(policy -> policy.withConsolidateAfter(null));
        fleet.simulation.table().lose();
        mend.run();

        fleet.simulation.run(Duration.ofMinutes(4));
        assertThat(fleet.closedNodes()).extracting(Node::name).containsExactly(old.hostName());
        fleet.simulation.run(Duration.ofMinutes(5));
        assertThat(fleet.closedNodes()).isEmpty();
        assertThat(fleet.simulation.ec2().running()).hasSize(2);
    }
}
