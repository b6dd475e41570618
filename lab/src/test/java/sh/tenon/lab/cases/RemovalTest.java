package sh.tenon.lab.cases;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.NodePool;
import sh.tenon.lab.sim.kubernetes.Eviction;
import sh.tenon.lab.sim.kubernetes.Workload;

/** Tenon removes nothing that will not come back. */
class RemovalTest {
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void losesOnePodWhilePodsCannotBeCreatedAndThenGoesOn(boolean replicaFailure) {
        Case it = Case.of("drift-while-pods-cannot-be-created").settled();
        AtomicInteger fewest = it.fewestReady("web");
        it.kube.refusePods("web", replicaFailure);
        Set<String> old = it.drift("default");

        it.simulation.run(ofHours(1));

        assertThat(fewest).hasValue(11);
        assertThat(it.status().attention().toString()).contains("default/web has no successor");
        assertThat(it.simulation.claims())
                .hasSize(4)
                .allMatch(claim -> it.explain(claim).contains("no successor"));
        it.kube.admitPods("web");
        it.awaitGone(old);
        assertThat(it.simulation.audit())
                .filteredOn(record -> record.trigger().equals("no-successor"))
                .hasSize(1);
    }

    @Test
    void losesOnePodUnderAWideBudgetAndAfterALostTable() {
        Case it = Case.of("drift-while-pods-cannot-be-created");
        it.cluster.editPool(
                "default",
                pool -> pool.withDisruption(pool.disruption().withBudgets(List.of(DisruptionBudget.percent(100)))));
        it.cluster.editPool("default", pool -> pool.withTemplate(pool.template().withExpireAfter(ofMinutes(20))));
        AtomicInteger fewest = it.settled().fewestReady("web");
        it.kube.refusePods("web", false);

        it.simulation.run(ofMinutes(40));
        it.simulation.table().lose();
        it.simulation.run(ofMinutes(40));

        assertThat(fewest).hasValue(11);
    }

    @Test
    void consolidationCostsAStatefulSetOnePodUnderALoweredQuota() {
        Case it = Case.plain();
        it.kube.apply(Workload.statefulSet("db", 4, 200, 256), Workload.deployment("big", 1, 12_000, 1024));
        AtomicInteger fewest = it.settled().fewestReady("db");
        it.kube.quota("default", Map.of("pods", 1L));
        it.kube.delete("big");

        it.simulation.run(ofHours(2));

        assertThat(fewest).hasValue(3);
    }

    @Test
    void losesOnePodWhileNewPodsNeverBecomeReady() {
        Case it = Case.of("drift-while-pods-cannot-be-created").settled();
        AtomicInteger fewest = it.fewestReady("web");
        it.kube.neverReady("web", true);
        Set<String> old = it.drift("default");

        it.simulation.run(ofHours(3));

        assertThat(fewest).hasValue(11);
        it.kube.neverReady("web", false);
        it.simulation.run(ofHours(2));
        it.awaitGone(old);
    }

    @Test
    void goesOnWhenAWorkloadIsScaledInUnderAMove() {
        Case it = Case.of("drift-while-pods-cannot-be-created").settled();
        it.simulation.onEviction(eviction -> it.simulation.after(Duration.ZERO, () -> it.kube.scale("web", 6)));

        it.awaitGone(it.drift("default"));

        assertThat(it.simulation.elapsed()).isLessThan(ofMinutes(15));
    }

    @Test
    void replacesTheNodesOfAWorkloadThatItsQuotaHoldsBack() {
        Case it = Case.of("drift-while-pods-cannot-be-created");
        it.kube.quota("default", Map.of("pods", 6L));
        it.simulation.run(ofMinutes(5));
        Set<String> old = it.drift("default");

        it.simulation.run(ofHours(1));

        assertThat(it.instances()).doesNotContainAnyElementsOf(old);
        assertThat(it.ready("web")).isEqualTo(6);
    }

    @ParameterizedTest
    @ValueSource(strings = {"drift", "kubectl delete node"})
    void keepsTheBudgetOfPodsThatTolerateEveryTaint(String cause) {
        Case it = Case.of("pods-that-tolerate-every-taint").settled();
        AtomicInteger fewest = it.fewestReady("web");
        Set<String> old = it.instances();
        if (cause.equals("drift")) it.drift("default");
        else it.kube.deleteNode(it.simulation.claims().get(0).nodeName());

        it.awaitGone(old);

        assertThat(fewest).hasValue(3);
        assertThat(it.simulation.evictions()).hasSizeBetween(4, 6).noneMatch(Eviction::forced);
    }

    @Test
    void aPodThatToleratesEveryTaintIsNotPassedBetweenDrainingNodes() {
        Case it = Case.plain();
        for (String zone : List.of("a", "b"))
            it.kube.apply(Workload.deployment("job-" + zone, 1, 500, 256)
                    .selecting(Keys.ZONE, "us-east-1" + zone)
                    .annotated(Keys.DO_NOT_DISRUPT, "true"));
        // The open node has room for it, but is fuller than the two that are draining.
        it.kube.apply(Workload.deployment("web", 1, 1400, 2048).selecting(Keys.ZONE, "us-east-1c"));
        it.settled();
        for (String job : List.of("job-a", "job-b"))
            it.kube.deleteNode(it.kube.pods(job).get(0).nodeName());
        it.simulation.run(ofMinutes(20));
        it.simulation.passGap(ofSeconds(10));
        it.kube.apply(Workload.deployment("agent", 1, 200, 256).toleratingEverything());

        it.simulation.run(ofMinutes(30));

        assertThat(it.simulation.evictions()).hasSizeLessThanOrEqualTo(3);
        assertThat(it.kube.node(it.kube.pods("agent").get(0).nodeName()).hasTaint(Taint.DISRUPTED))
                .isFalse();
    }

    @Test
    void keepsAnExpiredNodeForAProtectedPodThatToleratesEveryTaint() {
        Case it = Case.plain();
        it.cluster.editPool("default", pool -> pool.withTemplate(pool.template().withExpireAfter(ofMinutes(10))));
        it.kube.apply(
                Workload.deployment("job", 1, 500, 256).toleratingEverything().annotated(Keys.DO_NOT_DISRUPT, "true"));
        Pod pod = it.settled().kube.pods("job").get(0);

        it.simulation.run(ofHours(1));

        assertThat(it.kube.pods("job")).containsExactly(pod);
    }

    @ParameterizedTest
    @CsvSource({"0, false", "90, false", "90, true"})
    void keepsTheNodesOfPoolsThatVanishWithTheirCrd(int secondsTerminating, boolean tableLost) {
        Case it = Case.of("drift-while-pods-cannot-be-created").settled();
        Set<String> nodes = it.instances();
        NodePool pool = it.kube.pool("default");

        it.kube.deletePoolCrd(ofSeconds(secondsTerminating));
        it.simulation.run(ofSeconds(2L * secondsTerminating + 1));
        if (tableLost) it.simulation.table().lose();
        it.kube.installPoolCrd();
        it.simulation.run(ofHours(1));

        assertThat(it.instances()).isEqualTo(nodes);
        assertThat(it.status().attention().toString()).contains("default vanished with its CRD");
        it.kube.apply(pool.withUid("applied-again"));
        it.simulation.run(ofMinutes(10));
        assertThat(it.instances()).isEqualTo(nodes);
        assertThat(it.status().attention()).isEmpty();
        it.cluster.deletePool("default");
        it.simulation.runUntil(
                "the nodes of a pool deleted on purpose go",
                ofMinutes(10),
                () -> it.instances().isEmpty());
    }

    @ParameterizedTest
    @ValueSource(strings = {"pool", "class"})
    void goesOnWithADriftRolloutAfterALostTable(String edited) {
        Case it = Case.of("drift-while-pods-cannot-be-created").settled();
        Set<String> old = it.instances();
        if (edited.equals("pool")) it.drift("default");
        else it.cluster.editClass("default", held -> held.withTags(Map.of("team", "a")));
        it.simulation.runUntil(
                "one node has gone", ofMinutes(10), () -> !it.instances().containsAll(old));

        it.simulation.table().lose();
        it.awaitGone(old);
        it.simulation.run(ofMinutes(20));
        Set<String> renewed = it.instances();
        it.simulation.table().lose();
        it.simulation.run(ofMinutes(20));

        assertThat(it.instances()).hasSize(4).isEqualTo(renewed);
    }

    @Test
    void remembersAPodThatItEvictsLongAfterTheFirstOfItsNode() {
        Case it = Case.plain();
        it.cluster.editPool(
                "default", pool -> pool.withRequirements(List.of(Requirement.in(Keys.INSTANCE_TYPE, "c6a.large"))));
        it.kube.apply(Workload.deployment("web", 6, 800, 256).withStartup(ofMinutes(3)));
        it.simulation.runUntil("web runs", ofMinutes(10), () -> it.ready("web") == 6);
        it.drift("default");
        it.simulation.runUntil(
                "an eviction", ofMinutes(5), () -> !it.simulation.evictions().isEmpty());
        it.simulation.run(ofSeconds(30));
        it.kube.refusePods("web", false);
        it.simulation.run(ofHours(1));
        assertThat(it.ready("web")).isEqualTo(5);
        assertThat(it.status().attention().toString()).contains("default/web has no successor");
    }
}
