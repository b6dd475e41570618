package sh.tenon.lab.cases;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.Toleration;
import sh.tenon.core.pool.Headroom;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.lab.sim.kubernetes.Workload;

/** One thing that is stuck holds up nothing else. */
class StuckTest {
    @Test
    void servesOthersAtOnceWhileAWorkloadHasNoVolume() {
        Case it = Case.of("one-workload-starves-its-pool");
        it.simulation.run(ofSeconds(150));
        it.kube.scale("web", 4);
        it.simulation.runUntil("web runs", ofSeconds(60), () -> it.ready("web") == 4);

        it.simulation.run(ofHours(3));

        assertThat(it.simulation.ec2().launched()).hasSizeLessThan(18);
        assertThat(it.explain(it.kube.pods("db").get(0))).contains("PersistentVolumeClaim default/", "is pending");
        it.kube.scale("web", 40);
        it.simulation.runUntil("web runs", ofSeconds(70), () -> it.ready("web") == 40);
    }

    @Test
    void servesOthersAtOnceWhileTheNodesOfOneZoneAreTainted() {
        Case it = Case.plain();
        it.kube.taintNewNodes(
                node -> "us-east-1c".equals(node.labels().get(Keys.ZONE)),
                new Taint("policy", "", Taint.Effect.NO_SCHEDULE),
                ofSeconds(1));
        it.kube.apply(Workload.deployment("lost", 1, 500, 512).selecting(Keys.ZONE, "us-east-1c"));
        it.simulation.run(ofMinutes(30));

        it.kube.apply(Workload.deployment("web", 40, 2000, 512).selecting(Keys.ZONE, "us-east-1a"));

        it.simulation.runUntil("web runs", ofSeconds(70), () -> it.ready("web") == 40);
        assertThat(it.explain(it.kube.pods("lost").get(0))).contains("taint policy");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void removesEmptyNodesBesideABlockedDrain(boolean byAnnotation) {
        Case it = Case.of("blocked-drain-keeps-empty-nodes");
        if (!byAnnotation) {
            it.kube.delete("keep");
            it.kube.apply(Workload.deployment("keep", 1, 1000, 256));
            it.kube.minAvailable("keep", 1);
        }
        it.simulation.run(ofMinutes(6));
        NodeClaim held = it.simulation.claims().stream()
                .filter(NodeClaim::terminating)
                .findFirst()
                .orElseThrow();
        it.kube.scale("burst", 5);
        it.simulation.runUntil("burst runs", ofMinutes(3), () -> it.ready("burst") == 5);
        Set<String> bursting = it.kube.pods("burst").stream().map(Pod::nodeName).collect(Collectors.toSet());
        it.kube.scale("burst", 0);

        it.simulation.run(ofMinutes(8));

        // Under a budget, one node stays ready for the pod that is to be evicted.
        assertThat(it.kube.nodes())
                .filteredOn(node -> bursting.contains(node.name()))
                .hasSizeLessThanOrEqualTo(byAnnotation ? 0 : 1);
        assertThat(it.explain(it.simulation.claims().stream()
                        .filter(claim -> claim.name().equals(held.name()))
                        .findFirst()
                        .orElseThrow()))
                .contains(it.kube.pods("keep").get(0).key());
    }

    @ParameterizedTest
    @CsvSource({"limit, delete", "limit, drift", "cap, delete", "cap, drift"})
    void replacesANodeInAFullPool(String bound, String cause) {
        Case it = Case.of("drain-in-a-pool-at-its-limit").settled();
        if (bound.equals("cap")) {
            it.cluster.editPool("default", pool -> pool.withLimits(Map.of()));
            it.simulation.editRegistration(
                    held -> held.withMaxHourlyCost(it.status().hourlyCost() + 0.001));
        }
        AtomicInteger fewest = it.fewestReady("web");
        it.simulation.every(ofSeconds(1), () -> assertThat(it.instances()).hasSizeLessThanOrEqualTo(3));
        NodeClaim first = it.simulation.claims().get(0);
        if (cause.equals("delete")) it.kube.deleteNode(first.nodeName());

        it.awaitGone(cause.equals("delete") ? Set.of(first.instanceId()) : it.drift("default"));

        assertThat(fewest).hasValue(5);
        assertThat(it.instances()).hasSize(2);
    }

    @Test
    void givesBackAReplacementBeyondTheLimitWhenItsSourceStays() {
        Case it = Case.of("drain-in-a-pool-at-its-limit").settled();
        Set<String> old = it.drift("default");
        it.simulation.runUntil(
                "a replacement", ofMinutes(2), () -> it.instances().size() == 3);

        it.kube.scale("web", 9);
        it.simulation.run(ofMinutes(30));

        assertThat(it.simulation.claims())
                .filteredOn(claim -> !claim.terminating())
                .map(NodeClaim::instanceId)
                .containsExactlyInAnyOrderElementsOf(old);
    }

    @Test
    void terminatesAnEmptyStaticNodeFirstAtTheNodeLimit() {
        Case it = Case.of("static-pool-drifts-at-its-node-limit");
        it.simulation.run(ofMinutes(3));
        Set<String> old = it.instances();
        it.simulation.every(ofSeconds(1), () -> assertThat(it.instances()).hasSizeLessThanOrEqualTo(1));

        it.cluster.editClass("static-full", held -> held.withTags(Map.of("team", "a")));
        it.simulation.run(ofMinutes(10));

        assertThat(it.instances()).hasSize(1).isNotEqualTo(old);
    }

    @Test
    void replacesAnEmptyStaticNodeAtTheNodeLimitBesideABlockedDrain() {
        Case it = Case.plain();
        it.cluster.editPool("default", pool -> pool.withReplicas(2).withLimits(Map.of(Resources.NODES, 2L)));
        it.kube.apply(Workload.deployment("web", 1, 100, 128));
        it.simulation.run(ofMinutes(3));
        it.kube.minAvailable("web", 1);
        it.kube.deleteNode(it.kube.pods().stream()
                .filter(Pod::movable)
                .findFirst()
                .orElseThrow()
                .nodeName());
        it.simulation.run(ofMinutes(15));
        Set<String> old = it.drift("default");
        it.simulation.every(ofSeconds(1), () -> assertThat(it.instances()).hasSizeLessThanOrEqualTo(3));

        it.simulation.run(ofMinutes(20));

        assertThat(it.instances()).hasSize(3).filteredOn(old::contains).hasSize(1);
    }

    @Test
    void losesOneStaticNodeToAnImageThatNeverJoins() {
        Case it = Case.of("static-pool-drifts-at-its-node-limit");
        it.cluster.editPool("static-full", pool -> pool.withReplicas(3).withLimits(Map.of(Resources.NODES, 3L)));
        it.simulation.run(ofMinutes(3));

        it.simulation.ec2().releaseBrokenImage();
        it.simulation.run(ofHours(4));

        assertThat(it.kube.nodes()).hasSize(2);
        assertThat(it.simulation.claims())
                .filteredOn(claim -> claim.nodeName() != null)
                .allMatch(claim -> it.explain(claim).contains("drifted"));
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 4})
    void mergesMoreNodesThanTheBudgetOneAtATime(int nodes) {
        Case it = Case.of("two-half-idle-nodes-default-budget");
        NodePool pool = it.kube.pool("pair-default");
        it.cluster.editPool(
                pool.name(), held -> held.withDisruption(held.disruption().withConsolidateAfter(null)));
        for (int replicas = 1; replicas <= nodes; replicas++) {
            it.kube.scale("pair-default/app", replicas);
            it.simulation.run(ofMinutes(2));
        }
        assertThat(it.instances()).hasSize(nodes);
        AtomicInteger fewest = it.fewestReady("pair-default/app");
        it.simulation.every(
                ofSeconds(1),
                () -> assertThat(it.simulation.claims())
                        .filteredOn(NodeClaim::terminating)
                        .hasSizeLessThan(2));

        it.cluster.editPool(pool.name(), held -> held.withDisruption(pool.disruption()));
        it.simulation.run(ofMinutes(30));

        assertThat(it.simulation.claims())
                .hasSize(nodes / 2)
                .allMatch(claim -> claim.instanceType().equals("m6a.xlarge"));
        assertThat(fewest).hasValue(nodes - 1);
    }

    @Test
    void buysANodeWhenTheLocalVolumesOfTheOthersAreUsedUp() {
        Case it = Case.of("local-volumes-used-up-on-existing-node");
        it.kube.localVolumes(1);

        it.simulation.runUntil("both run", ofMinutes(4), () -> it.ready("local-pv/db") == 2);

        assertThat(it.simulation.ec2().launched()).hasSize(2);
    }

    @Test
    void buysANodeWhenTheSchedulerRefusesTheOthersForAReasonOfItsOwn() {
        Case it = Case.plain();
        it.kube.apply(Workload.deployment("old", 1, 100, 128));
        String first = it.settled().simulation.claims().get(0).nodeName();
        it.kube.apply(Workload.deployment("web", 3, 100, 128));
        it.kube.schedulerRefuses("web", node -> node.name().equals(first), "node(s) were refused by an extender");

        it.simulation.runUntil("web runs", ofMinutes(3), () -> it.ready("web") == 3);

        assertThat(it.simulation.ec2().launched()).hasSize(2);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void followsPodsThatSettleInAnotherZone(int seed) {
        Case it = Case.of("affinity-settles-in-another-zone", seed);
        it.cluster.editPool(
                "default", pool -> pool.withDisruption(pool.disruption().withConsolidateAfter(null)));
        it.settled().kube.scale("aff", 20);
        it.simulation.run(ofSeconds(12));
        it.kube.delete("filler");

        it.simulation.runUntil("all run", ofSeconds(65), () -> it.ready("aff") == 20);

        assertThat(it.simulation.audit(AuditRecord.Kind.LAUNCH).stream()
                        .map(AuditRecord::passId)
                        .distinct())
                .hasSize(3);
    }

    @Test
    void judgesAWorkloadsNewNodesBeforeItBuysForItAgain() {
        Case it = Case.of("one-workload-starves-its-pool");
        it.simulation.run(ofMinutes(10));
        List<AuditRecord> launches = it.simulation.audit(AuditRecord.Kind.LAUNCH);
        Instant first = launches.get(0).at();
        assertThat(launches)
                .filteredOn(launch -> launch.at().isAfter(first.plusSeconds(20)))
                .isNotEmpty()
                .allMatch(launch -> launch.claims().size() == 1 && launch.at().isAfter(first.plusSeconds(150)));
    }

    @Test
    void stopsBuyingReplacementsThatAnAgentTaints() {
        Case it = Case.plain();
        it.cluster.editPool(
                "default", pool -> pool.withRequirements(List.of(Requirement.in(Keys.INSTANCE_TYPE, "c6a.large"))));
        it.kube.apply(Workload.deployment("web", 12, 1500, 512));
        it.settled().kube.taintNewNodes(node -> true, new Taint("policy", "", Taint.Effect.NO_SCHEDULE), ofSeconds(1));
        AtomicInteger fewest = it.fewestReady("web");
        it.drift("default");
        it.simulation.run(ofHours(1));
        assertThat(it.simulation.ec2().launched()).hasSizeLessThan(12 + 10);
        assertThat(fewest).hasValue(12);
    }

    @Test
    void keepsAStaticNodeWhoseReplacementPendingPodsWouldTake() {
        Case it = Case.plain();
        it.cluster.editPool(
                "default",
                pool -> pool.withReplicas(2)
                        .withRequirements(List.of(Requirement.in(Keys.INSTANCE_TYPE, "c6a.large"))));
        it.kube.apply(Workload.deployment("web", 4, 1500, 512));
        it.simulation.run(ofMinutes(3));
        Set<String> old = it.drift("default");
        it.simulation.run(ofMinutes(30));
        assertThat(it.simulation.evictions()).isEmpty();
        assertThat(it.explain(it.simulation.claims().get(0))).contains("would take its replacement");
        it.kube.scale("web", 2);
        it.awaitGone(old);
    }

    @Test
    void finishesAMoveBeyondTheLimitWhenItsPoolComesBack() {
        Case it = Case.of("drain-in-a-pool-at-its-limit").settled();
        Set<String> old = it.drift("default");
        it.simulation.runUntil(
                "a replacement", ofMinutes(2), () -> it.instances().size() == 3);
        NodePool pool = it.kube.pool("default");
        it.kube.deletePoolCrd(ofSeconds(1));
        it.simulation.run(ofMinutes(20));
        assertThat(it.instances()).hasSize(3);
        assertThat(it.kube.nodes()).noneMatch(node -> node.hasTaint(Taint.DISRUPTED));

        it.kube.installPoolCrd();
        it.kube.apply(pool);
        it.awaitGone(old);
        assertThat(it.instances()).hasSize(2);
    }

    @Test
    void saysWhatAnIdleReplacementIsFor() {
        Case it = Case.of("blocked-drain-keeps-empty-nodes");
        it.simulation.run(ofMinutes(6));
        assertThat(it.simulation.claims())
                .filteredOn(claim -> !claim.terminating())
                .singleElement()
                .extracting(it::explain)
                .asString()
                .contains("bought for the pods of a node that is being replaced");
    }

    @Test
    void freesAProtectedPodFromANodeThatDiedAsItStarted() {
        Case it = Case.plain();
        it.kube.apply(Workload.deployment("db", 1, 500, 512)
                .annotated(Keys.DO_NOT_DISRUPT, "true")
                .shaped(spec -> spec.withTolerations(List.of(Toleration.EVERYTHING))));
        it.simulation.runUntil("a node", ofMinutes(2), () -> !it.kube.nodes().isEmpty());
        it.kube.killKubelet(it.kube.nodes().get(0).name());
        it.simulation.runUntil("db runs", ofMinutes(40), () -> it.ready("db") == 1);
        assertThat(it.simulation.ec2().launched()).hasSize(2);
    }

    @Test
    void replacesAnEmptyStaticNodeBesideABlockedDrain() {
        Case it = Case.plain();
        it.cluster.editPool("default", pool -> pool.withReplicas(2));
        it.kube.apply(Workload.deployment("keep", 1, 100, 64).annotated(Keys.DO_NOT_DISRUPT, "true"));
        it.simulation.run(ofMinutes(3));
        Pod held = it.kube.pods("keep").get(0);
        String stays = it.kube.node(held.nodeName()).instanceId();
        it.kube.deleteNode(held.nodeName());
        it.simulation.run(ofMinutes(5));
        Set<String> old = it.drift("default");
        it.simulation.run(ofMinutes(15));
        assertThat(it.instances()).hasSize(3).filteredOn(old::contains).containsExactly(stays);
    }

    @Test
    void keepsAStaticNodeWhoseReplacementIsInTheZoneThatPodsWaitFor() {
        Case it = Case.plain();
        it.cluster.editPool(
                "default",
                pool -> pool.withReplicas(1).withRequirements(List.of(Requirement.in(Keys.ZONE, "us-east-1a"))));
        it.kube.apply(
                Workload.deployment("web", 1, 1000, 512),
                Workload.deployment("zonal", 2, 800, 512).selecting(Keys.ZONE, "us-east-1c"));
        it.simulation.run(ofMinutes(3));
        it.cluster.editPool("default", pool -> pool.withRequirements(List.of(Requirement.in(Keys.ZONE, "us-east-1c"))));
        it.simulation.run(ofMinutes(30));
        assertThat(it.simulation.evictions()).isEmpty();
        assertThat(it.explain(it.simulation.claims().get(0))).contains("default/zonal would take its replacement");
    }

    @Test
    void finishesARolloutInAPoolThatCannotKeepItsHeadroom() {
        Case it = Case.plain();
        it.cluster.editPool(
                "default",
                pool -> pool.withLimits(Map.of(Resources.NODES, 2L))
                        .withRequirements(List.of(Requirement.in(Keys.INSTANCE_TYPE, "c6a.large"))));
        it.kube.apply(Workload.deployment("web", 2, 1500, 512));
        it.settled()
                .cluster
                .editPool(
                        "default",
                        pool -> pool.withHeadroom(
                                List.of(new Headroom(1, Resources.of(1000, Resources.GIB, 1), null))));
        it.awaitGone(it.drift("default"));
        assertThat(it.simulation.ec2().launched()).hasSize(4);
    }
}
