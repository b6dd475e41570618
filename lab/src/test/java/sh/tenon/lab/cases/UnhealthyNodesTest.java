package sh.tenon.lab.cases;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.lab.sim.kubernetes.Workload;

/** Repair, and terminating first, as the pods experience them. */
class UnhealthyNodesTest {
    private final Case it = Case.plain();

    private NodeClaim sickAmongFive(UnaryOperator<NodePool> edit) {
        it.cluster.editPool(
                "default",
                pool -> edit.apply(pool.withRequirements(List.of(
                        Requirement.in(Keys.INSTANCE_TYPE, "c6a.large"),
                        Requirement.in(Keys.CAPACITY_TYPE, "on-demand")))));
        it.kube.apply(Workload.deployment("web", 5, 1500, 512));
        NodeClaim sick = it.settled().simulation.claims().get(0);
        it.cluster.setCondition(sick.nodeName(), "StorageReady", "False");
        return sick;
    }

    private static NodePool withBudget(NodePool pool, DisruptionBudget.Reason reason) {
        return pool.withDisruption(
                pool.disruption().withBudgets(List.of(new DisruptionBudget(0, false, Set.of(reason), null))));
    }

    @Test
    void theReplacementIsReadyBeforeAPodIsEvictedAndNeitherAnnotationNorBudgetOfPodsKeepsTheNode() {
        NodeClaim sick = sickAmongFive(pool -> withBudget(pool, DisruptionBudget.Reason.DRIFTED));
        it.kube.editNode(sick.nodeName(), node -> node.plusAnnotations(Map.of(Keys.DO_NOT_DISRUPT, "true")));
        it.kube.minAvailable("web", 5);

        it.simulation.runUntil(
                "it is closed",
                ofMinutes(35),
                () -> it.kube.node(sick.nodeName()).hasTaint(Taint.DISRUPTED));
        assertThat(it.kube.nodes()).hasSize(6).allMatch(Node::ready);
        it.simulation.run(ofMinutes(8));
        assertThat(it.simulation.evictions()).isEmpty();
        it.simulation.run(ofMinutes(5));

        assertThat(it.instances()).hasSize(5).doesNotContain(sick.instanceId());
        assertThat(it.ready("web")).isEqualTo(5);
    }

    @ParameterizedTest
    @CsvSource({"annotation, do-not-repair", "switch, repair switched off", "budget, reasons: [Unhealthy]"})
    void theNodeStaysAndExplainSaysWhy(String heldBy, String reason) {
        NodeClaim sick = sickAmongFive(pool -> heldBy.equals("budget")
                ? withBudget(pool, DisruptionBudget.Reason.UNHEALTHY)
                : pool.withRepairs(!heldBy.equals("switch")));
        if (heldBy.equals("annotation"))
            it.kube.editNode(sick.nodeName(), node -> node.plusAnnotations(Map.of(Keys.DO_NOT_REPAIR, "true")));

        it.simulation.run(ofHours(1));

        assertThat(it.simulation.ec2().launched()).hasSize(5).allMatch(Instance::alive);
        assertThat(it.explain(sick)).contains("unhealthy", reason);
    }

    @Test
    void aDeadNodeGoesEvenIfNothingCanReplaceIt() {
        NodeClaim sick = sickAmongFive(pool -> pool);
        it.kube.killKubelet(sick.nodeName());
        it.cluster.editPool("default", pool -> pool.withLimits(Map.of(Resources.NODES, 0L)));

        it.simulation.runUntil("it goes", ofMinutes(35), () -> !it.instances().contains(sick.instanceId()));

        assertThat(it.ready("web")).isEqualTo(4);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPoolThatTerminatesFirstNeverExceedsItsLimitAndLosesOneNodeAtATime(boolean isStatic) {
        it.cluster.editPool(
                "default",
                pool -> pool.with()
                        .replicas(isStatic ? 3 : null)
                        .limits(Map.of(Resources.NODES, 3L))
                        .terminatesFirst(Set.of(DisruptionBudget.Reason.DRIFTED))
                        .disruption(pool.disruption().withBudgets(List.of(DisruptionBudget.percent(100))))
                        .requirements(List.of(Requirement.in(Keys.INSTANCE_TYPE, "c6a.large")))
                        .build());
        it.kube.apply(Workload.deployment("web", 3, 1500, 512));
        it.settled()
                .simulation
                .every(ofSeconds(1), () -> assertThat(it.instances()).hasSizeLessThanOrEqualTo(3));
        AtomicInteger fewest = it.fewestReady("web");

        Set<String> old = it.drift("default");
        it.simulation.run(ofMinutes(30));

        assertThat(it.instances()).hasSize(3).doesNotContainAnyElementsOf(old);
        assertThat(fewest).hasValue(2);
    }

    @Test
    void terminatingFirstLosesOneNodeToAnImageThatNeverJoins() {
        it.cluster.editPool(
                "default",
                pool -> pool.with()
                        .replicas(3)
                        .limits(Map.of(Resources.NODES, 3L))
                        .terminatesFirst(Set.of(DisruptionBudget.Reason.DRIFTED))
                        .requirements(List.of(Requirement.in(Keys.INSTANCE_TYPE, "c6a.large")))
                        .build());
        it.kube.apply(Workload.deployment("web", 3, 1500, 512));
        AtomicInteger fewest = it.settled().fewestReady("web");

        it.simulation.ec2().releaseBrokenImage();
        it.simulation.run(ofHours(3));

        assertThat(fewest).hasValue(2);
    }
}
