package sh.tenon.lab.disruption;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pool.DisruptionPolicy;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.infra.catalog.CatalogFile;
import sh.tenon.lab.sim.TestSimulation;
import sh.tenon.lab.sim.kubernetes.Workload;
import sh.tenon.lab.workloads.BenchmarkWorkloads;

/** What a workload and its bill see as its replicas rise and fall. */
class ChangingLoadTest {
    private static final Duration STEP = Duration.ofSeconds(30);

    /** Twelve pods on four full nodes. */
    private static DisruptionHarness fourNodes() {
        DisruptionHarness fleet = DisruptionHarness.seeded(1);
        fleet.require(Requirement.in("karpenter.k8s.aws/instance-cpu", "4"));
        fleet.kube.apply(Workload.deployment("web", 12, 1200, 512));
        fleet.rest();
        assertThat(fleet.simulation.claims()).hasSize(4);
        return fleet;
    }

    /** From 100 pods to 180, four at a time. */
    private static DisruptionHarness climbed(DisruptionPolicy.Consolidation consolidation) {
        DisruptionHarness fleet = DisruptionHarness.seeded(1);
        fleet.policy(policy -> policy.withConsolidation(consolidation));
        fleet.kube.apply(Workload.deployment("web", 100, 500, 512));
        fleet.rest();
        for (int replicas = 104; replicas <= 180; replicas += 4) {
            fleet.kube.scale("web", replicas);
            fleet.simulation.run(STEP);
        }
        return fleet;
    }

    @Test
    void aScaleInEmptiesWholeNodesWithinSecondsAndEvictsNothing() {
        DisruptionHarness fleet = fourNodes();
        fleet.kube.scale("web", 6);
        fleet.simulation.runUntil(
                "a node goes", Duration.ofSeconds(15), () -> !fleet.causes().isEmpty());
        fleet.rest();
        assertThat(fleet.causes()).containsExactly("empty", "empty");
        assertThat(fleet.simulation.evictions()).isEmpty();
    }

    @Test
    void aScaleOutIsNotPutOnOneHugeNodeSoThatAShrinkLeavesAThirdOfThePodsAlone() {
        Catalog catalog = CatalogFile.bundled();
        BenchmarkWorkloads web = BenchmarkWorkloads.of(BenchmarkWorkloads.Kind.WEB, 300, 2);
        DisruptionHarness fleet = ShrinkRuns.deploy(web, catalog, 2);
        fleet.rest();

        assertThat(fleet.kube.nodes())
                .allMatch(node -> fleet.kube.podsOn(node.name()).size() < 150);
        assertThat(fleet.simulation.claims().stream()
                        .mapToDouble(NodeClaim::hourlyCost)
                        .sum())
                .isLessThan(1.015
                        * Scheduler.cheapest(web.problem(catalog), () -> false).hourlyCost());
        ShrinkRuns.Shrunk shrunk = ShrinkRuns.shrink(fleet, web, catalog);
        assertThat(shrunk.evictions()).isLessThan(shrunk.pods() * 2 / 3);
    }

    @Test
    void aScaleInThatReachesTheNodesOneByOneBuysNoNodeForPodsThatTheOthersCanTake() {
        DisruptionHarness fleet = DisruptionHarness.seeded(1);
        fleet.policy(policy -> policy.withConsolidateAfter(null));
        fleet.require(Requirement.in("karpenter.k8s.aws/instance-cpu", "4", "8"));
        List<String> workloads = List.of("a", "b");
        for (String name : workloads) {
            fleet.kube.apply(
                    Workload.deployment(name, 1, 3500, 512), Workload.deployment(name + "-peak", 1, 3500, 512));
            fleet.simulation.run(Duration.ofMinutes(3));
        }
        fleet.simulation.run(Duration.ofHours(4));
        fleet.policy(policy -> policy.withConsolidateAfter(Duration.ofSeconds(10)));
        int launched = fleet.simulation.ec2().launched().size();

        for (String name : workloads) {
            fleet.kube.scale(name + "-peak", 0);
            fleet.simulation.run(Duration.ofSeconds(8));
        }
        fleet.rest();

        assertThat(fleet.simulation.ec2().launched()).hasSize(launched);
        assertThat(fleet.simulation.claims()).hasSize(1);
    }

    @Test
    void thePodsOfAConsolidationKeepOffANodeThatHasJustEmptied() {
        DisruptionHarness fleet = DisruptionHarness.seeded(1);
        fleet.policy(policy -> policy.withConsolidateAfter(null));
        fleet.kube.apply(Workload.deployment("batch", 1, 30_000, 512));
        fleet.simulation.run(Duration.ofMinutes(3));
        String emptied = fleet.only().hostName();
        fleet.kube.apply(Workload.deployment("web", 1, 3000, 512), Workload.deployment("peak", 1, 12_000, 512));
        fleet.simulation.run(Duration.ofMinutes(3));
        fleet.kube.scale("peak", 0);
        fleet.simulation.run(Duration.ofHours(4));

        fleet.kube.scale("batch", 0);
        fleet.simulation.run(Duration.ofSeconds(5));
        fleet.policy(policy -> policy.withConsolidateAfter(Duration.ofMinutes(10)));
        fleet.simulation.run(Duration.ofMinutes(5));

        assertThat(fleet.simulation.evictions()).hasSize(1);
        assertThat(fleet.kube.podsOn(emptied)).noneMatch(Pod::movable);
    }

    @Test
    void aScaleInNeverLeavesAllReplicasOnOneNode() {
        DisruptionHarness fleet = fourNodes();
        fleet.kube.scale("web", 2);
        fleet.simulation.run(Duration.ofSeconds(5));
        assertThat(fleet.kube.pods().stream().filter(Pod::movable).map(Pod::nodeName))
                .hasSize(2)
                .doesNotHaveDuplicates();
    }

    @Test
    void aClimbingLoadGetsFewerNodesSoonerAndIsNotRepacked() {
        TestSimulation ahead = climbed(DisruptionPolicy.Consolidation.WHEN_EMPTY_OR_UNDERUTILIZED).simulation;
        TestSimulation asNeeded = climbed(DisruptionPolicy.Consolidation.WHEN_EMPTY).simulation;
        assertThat(ahead.ec2().launched())
                .hasSizeLessThan(asNeeded.ec2().launched().size() * 2 / 3);
        assertThat(ahead.podSecondsPending()).isLessThan(asNeeded.podSecondsPending());
        assertThat(ahead.ec2().dollars()).isLessThan(1.05 * asNeeded.ec2().dollars());
        assertThat(ahead.evictions()).isEmpty();
    }

    @Test
    void onceTheLoadIsSteadyTheTaintsAndTheSpareRoomGo() {
        DisruptionHarness fleet = climbed(DisruptionPolicy.Consolidation.WHEN_EMPTY_OR_UNDERUTILIZED);
        assertThat(fleet.kube.nodes()).anyMatch(node -> node.hasTaint(Taint.SCALE_IN));
        fleet.simulation.run(Duration.ofHours(4));
        assertThat(fleet.kube.nodes()).noneMatch(node -> node.hasTaint(Taint.SCALE_IN));
        assertThat(fleet.simulation.claims().stream()
                        .mapToLong(claim -> claim.allocatable().millicores())
                        .sum())
                .isLessThan(180 * 500 * 11 / 10);
    }

    @Test
    void aRolloutThatMakesItsOwnRoomBuysNoNode() {
        DisruptionHarness fleet = fourNodes();
        fleet.kube.apply(
                fleet.kube.workload("web").withStartup(Duration.ofSeconds(1)).withShutdown(Duration.ofSeconds(3)));
        fleet.kube.rollOut("web");
        fleet.rest();
        assertThat(fleet.simulation.ec2().launched()).hasSize(4);
    }

    @Test
    void theNodeThatASlowRolloutLeavesEmptyGoesAndNoPodIsMovedOntoIt() {
        DisruptionHarness fleet = fourNodes();
        fleet.kube.apply(fleet.kube.workload("web").withStartup(Duration.ofSeconds(5)));
        fleet.kube.rollOut("web");
        fleet.rest();
        assertThat(fleet.causes()).containsExactly("empty");
        assertThat(fleet.simulation.evictions()).isEmpty();
    }
}
