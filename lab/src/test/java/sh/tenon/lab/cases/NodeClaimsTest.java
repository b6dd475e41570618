package sh.tenon.lab.cases;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;
import sh.tenon.lab.sim.kubernetes.Workload;

/** What {@code kubectl get nodeclaims} shows, and what deleting one does. */
class NodeClaimsTest {
    private final Case it = Case.plain();

    private void threeNodes() {
        it.cluster.editPool(
                "default",
                pool -> pool.withRequirements(List.of(
                        Requirement.in(Keys.INSTANCE_TYPE, "c6a.large"),
                        Requirement.in(Keys.CAPACITY_TYPE, "on-demand"))));
        it.kube.apply(Workload.deployment("web", 3, 1500, 512));
        it.settled();
    }

    private List<Condition> conditions(String type) {
        return it.kube.nodeClaims.all().stream()
                .flatMap(status -> status.conditions().stream())
                .filter(condition -> condition.type().equals(type))
                .toList();
    }

    @Test
    void aDriftThatABudgetHoldsShowsOnEachObjectAndInTheStatus() {
        threeNodes();
        it.cluster.editPool(
                "default",
                pool -> pool.withDisruption(pool.disruption().withBudgets(List.of(DisruptionBudget.percent(0)))));
        assertThat(conditions("Drifted")).isEmpty();

        it.drift("default");
        it.simulation.run(ofMinutes(2));

        String budget = "the disruption budget of pool default, {nodes: \"0%\"}, allows no disruption";
        assertThat(conditions("Drifted"))
                .hasSize(3)
                .allMatch(condition -> condition.isTrue() && condition.reason().equals("NodePoolDrifted"));
        assertThat(conditions("DisruptionBlocked"))
                .extracting(Condition::message)
                .containsExactly(budget, budget, budget);
        assertThat(it.status().drifted()).containsExactly(new PassStatus.Drifted("default", 3, budget));
    }

    @Test
    void anEmptyNodeIsSeenToBeConsolidatableBeforeItGoes() {
        threeNodes();
        it.kube.scale("web", 2);

        it.simulation.runUntil(
                "one is going",
                ofMinutes(1),
                () -> !conditions("DisruptionReason").isEmpty());

        assertThat(conditions("DisruptionReason")).extracting(Condition::reason).containsExactly("Empty");
        assertThat(conditions("Consolidatable")).hasSize(3);
    }

    @Test
    void deletingOneReplacesItsNode() {
        threeNodes();
        NodeClaim victim = it.simulation.claims().get(0);

        it.kube.nodeClaims.delete(victim.name());
        it.simulation.run(ofSeconds(3));
        assertThat(it.kube.node(victim.nodeName()).hasTaint(Taint.DISRUPTED)).isTrue();
        it.simulation.run(ofMinutes(5));

        assertThat(it.ready("web")).isEqualTo(3);
        assertThat(it.kube.nodeClaims.all())
                .extracting(status -> status.claim().instanceId())
                .containsExactlyInAnyOrderElementsOf(it.instances())
                .doesNotContain(victim.instanceId());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void deletingTheirCrdCostsNoNodeEvenIfItIsBackBeforeTenonLooks(boolean backAtOnce) {
        threeNodes();
        Set<String> before = it.instances();

        it.kube.nodeClaims.deleteCrd();
        if (!backAtOnce) it.simulation.run(ofMinutes(5));
        it.kube.nodeClaims.installCrd();
        it.simulation.run(ofMinutes(5));

        assertThat(it.instances()).isEqualTo(before);
        assertThat(it.simulation.evictions()).isEmpty();
        assertThat(it.kube.nodeClaims.all()).hasSize(3);
    }

    @Test
    void nodesComeAndGoWhileNoObjectCanBeWritten() {
        it.simulation.faults().fail("Cluster.writeNodeClaims", PortFailure.Kind.REFUSED);
        it.kube.apply(Workload.deployment("web", 3, 1500, 512));
        it.simulation.runUntil("the pods run", ofMinutes(2), () -> it.ready("web") == 3);

        it.kube.scale("web", 0);

        it.simulation.runUntil(
                "the nodes go", ofMinutes(8), () -> it.instances().isEmpty());
        assertThat(it.kube.nodeClaims.all()).isEmpty();
    }
}
