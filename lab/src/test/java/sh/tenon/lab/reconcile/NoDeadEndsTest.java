package sh.tenon.lab.reconcile;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.core.catalog.CapacityType.ON_DEMAND;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.fleet.FleetRequest;
import sh.tenon.core.pool.Headroom;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.reconcile.PassReport;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PoolHealth;
import sh.tenon.lab.sim.TestSimulation;
import sh.tenon.lab.sim.kubernetes.Workload;

/** Mishaps after which Tenon could loop, leak or wait for ever without a word. */
class NoDeadEndsTest {
    @Test
    void terminatesNoNodeThatOneListLeavesOut() {
        TestSimulation simulation = ReconcileFixtures.running(3, ON_DEMAND);
        simulation.calls().once(call -> call.is("Cluster.nodes"), (call, next) -> List.of());

        simulation.run(ofMinutes(5));

        assertThat(simulation.audit(AuditRecord.Kind.TERMINATION)).isEmpty();
        assertThat(simulation.ec2().launched()).hasSize(3);
    }

    @Test
    void aNodeForHeadroomEndsProbing() {
        TestSimulation simulation = ReconcileFixtures.withPool(ON_DEMAND);
        simulation.ec2().releaseBrokenImage();
        var headroom = new Headroom(1, Resources.of(3000, Resources.GIB, 1), null);
        simulation.cluster().editPool("default", pool -> pool.withHeadroom(List.of(headroom)));
        simulation.kube().apply(Workload.deployment("fits-nowhere", 1, 900_000, 1024));
        simulation.runUntil("the pool probes", ofHours(1), () -> probing(simulation));
        simulation.ec2().releaseImage();
        int before = simulation.ec2().launched().size();

        simulation.run(ofHours(1));

        assertThat(probing(simulation)).isFalse();
        assertThat(simulation.ec2().launched()).hasSize(before + 1);
    }

    @Test
    void aNodeOfAStaticPoolEndsProbing() {
        TestSimulation simulation = ReconcileFixtures.withPool(ON_DEMAND);
        simulation.ec2().releaseBrokenImage();
        simulation.cluster().editPool("default", pool -> pool.withReplicas(3));
        simulation.runUntil("the pool probes", ofHours(1), () -> probing(simulation));
        simulation.ec2().releaseImage();

        simulation.run(ofMinutes(30));

        assertThat(probing(simulation)).isFalse();
        assertThat(simulation.claims()).hasSize(3);
    }

    @Test
    void backsOffWhenNodesDieJustAfterJoining() {
        TestSimulation simulation = ReconcileFixtures.withPool(ON_DEMAND);
        simulation.every(
                ofSeconds(1),
                () -> simulation.claims().stream()
                        .filter(claim -> claim.registeredAt() != null && ReconcileFixtures.running(simulation, claim))
                        .forEach(claim -> simulation.ec2().terminate(claim.instanceId())));
        simulation.kube().apply(Workload.deployment("web", 1, 500, 512));

        simulation.run(ofHours(1));

        assertThat(simulation.ec2().launched()).hasSizeLessThan(15);
        assertThat(ReconcileFixtures.alarms(simulation))
                .anyMatch(alarm -> alarm.contains("was lost before it ran a pod"));
    }

    @Test
    void looksLessAndLessOftenAtBlockedDrainsAndThenAlarms() {
        TestSimulation simulation = ReconcileFixtures.withPool(ON_DEMAND);
        simulation
                .cluster()
                .editPool(
                        "default",
                        pool -> pool.withRequirements(List.of(Requirement.in("karpenter.k8s.aws/instance-cpu", "4"))));
        simulation.kube().apply(Workload.deployment("web", 220, 100, 64));
        simulation.settle();
        simulation.cluster().maxUnavailable("web", 0);
        simulation.cluster().deletePool("default");
        simulation.run(ofMinutes(30));
        int before = simulation.passes();

        simulation.run(ofMinutes(10));
        assertThat(simulation.passes() - before).isLessThan(30);
        assertThat(ReconcileFixtures.alarms(simulation)).isEmpty();

        simulation.run(ofMinutes(25));
        assertThat(ReconcileFixtures.alarms(simulation))
                .anyMatch(alarm -> alarm.contains("has been draining for over an hour"));
    }

    @Test
    void givesABlockedDrainADeadlineWhenItsNodeFails() {
        TestSimulation simulation = ReconcileFixtures.running(1, ON_DEMAND);
        NodeClaim claim = simulation.claims().get(0);
        simulation.cluster().maxUnavailable("web", 0);
        simulation.kube().deleteNode(claim.nodeName());
        simulation.run(ofMinutes(5));

        simulation.account().impair(claim.instanceId());

        simulation.runUntil("it is terminated", ofMinutes(6), () -> !ReconcileFixtures.running(simulation, claim));
    }

    @Test
    void replacesAnAdoptedNodeThatNeverInitializes() {
        TestSimulation simulation = ReconcileFixtures.withPool(ON_DEMAND);
        List<Taint> taints = List.of(new Taint("agent", "", Taint.Effect.NO_SCHEDULE));
        simulation
                .cluster()
                .editPool("default", pool -> pool.withTemplate(pool.template().withStartupTaints(taints)));
        simulation.cluster().holdStartupTaintsUntil(() -> false);
        simulation.kube().apply(Workload.deployment("web", 1, 500, 512));
        simulation.run(ofMinutes(5));
        simulation.table().lose();

        simulation.run(ofMinutes(25));

        assertThat(ReconcileFixtures.terminationCauses(simulation)).containsExactly("never-initialized");
    }

    @Test
    void terminatesAgainAnInstanceThatStillRuns() {
        TestSimulation simulation = ReconcileFixtures.withPool(ON_DEMAND);
        simulation.ec2().releaseBrokenImage();
        simulation.kube().apply(Workload.deployment("web", 1, 250, 256));
        simulation.run(ofMinutes(5));
        simulation.kube().delete("web");
        String id = simulation.claims().get(0).instanceId();
        simulation
                .calls()
                .once(call -> call.is("CloudProvider.terminate"), (call, next) -> Map.of(id, "RequestLimitExceeded"));
        simulation
                .calls()
                .once(call -> call.is("CloudProvider.instances") && !call.args().isEmpty(), (call, next) -> List.of());

        simulation.run(ofMinutes(20));

        assertThat(simulation.ec2().running()).isEmpty();
    }

    @Test
    void repeatsUnknownLaunchesWithinEc2sRateLimit() {
        TestSimulation simulation = ReconcileFixtures.withPool(ON_DEMAND);
        simulation.faults().fail("CloudProvider.launch", PortFailure.Kind.UNREACHABLE);
        int[] requests = {0};
        simulation.calls().intercept((call, next) -> {
            if (call.is("CloudProvider.launch"))
                requests[0] += call.listArg(0, FleetRequest.class).size();
            return next.proceed(call);
        });
        for (String type : List.of("c5", "c6a", "c6i", "m5", "m6a", "m6i", "r5", "r6a", "r6i")) {
            for (String size : List.of("large", "xlarge", "2xlarge", "4xlarge")) {
                simulation
                        .kube()
                        .apply(Workload.deployment(type + size, 1, 100, 64)
                                .selecting("node.kubernetes.io/instance-type", type + "." + size));
            }
        }

        simulation.run(ofMinutes(1));

        assertThat(requests[0]).isBetween(72, 40 + 4 * 60);
    }

    @Test
    void aPassThatRunsOutOfTimeHasFailed() {
        TestSimulation simulation = ReconcileFixtures.running(1, ON_DEMAND);
        simulation.faults().before("Cluster.nodes", () -> simulation.run(ofSeconds(86)));

        simulation.run(ofMinutes(3));

        assertThat(simulation.reports())
                .flatMap(PassReport::problems)
                .containsExactly("the pass ran out of time before finding lost launches");
    }

    @Test
    void aDefectInLookingUpAClassStopsNoDrain() {
        TestSimulation simulation = ReconcileFixtures.running(1, ON_DEMAND);
        NodeClaim claim = simulation.claims().get(0);
        simulation.calls().intercept((call, next) -> {
            if (call.is("CloudProvider.resolve")) throw new IllegalStateException("an odd class");
            return next.proceed(call);
        });

        simulation.kube().deleteNode(claim.nodeName());

        simulation.runUntil("the claim is gone", ofMinutes(5), () -> ReconcileFixtures.gone(simulation, claim));
        assertThat(simulation.reports())
                .flatMap(PassReport::problems)
                .anyMatch(problem -> problem.contains("an odd class"));
    }

    private static boolean probing(TestSimulation simulation) {
        return simulation.table().items(PoolHealth.class).stream().anyMatch(PoolHealth::probing);
    }

    @Test
    void aLostNodeWhoseDrainIsBlockedDoesNotKeepAPoolFromProbing() {
        TestSimulation simulation = ReconcileFixtures.withPool(ON_DEMAND);
        simulation.kube().apply(Workload.deployment("held", 1, 500, 512).annotated(Keys.DO_NOT_DISRUPT, "true"));
        // The node is deleted once its pod is bound, before any pass has seen it there.
        simulation.kube().onBinding(pod -> {
            if (pod.workload().equals("default/held")) simulation.kube().deleteNode(pod.nodeName());
        });
        simulation.run(ofMinutes(3));
        simulation.ec2().releaseBrokenImage();
        simulation.awaitLookups();
        simulation.kube().apply(Workload.deployment("web", 3, 20_000, 512));
        simulation.runUntil("the pool probes", ofHours(1), () -> probing(simulation));
        simulation.ec2().releaseImage();

        simulation.runUntil("every pod runs", ofHours(1), simulation.kube()::allRunning);
    }

    @Test
    void backsOffWhenTheNodesOfAStaticPoolDieSoonAfterTheyAreReady() {
        TestSimulation simulation = ReconcileFixtures.withPool(ON_DEMAND);
        simulation.every(
                ofSeconds(30),
                () -> simulation.claims().stream()
                        .filter(claim -> claim.initializedAt() != null && ReconcileFixtures.running(simulation, claim))
                        .forEach(claim -> simulation.ec2().terminate(claim.instanceId())));
        simulation.cluster().editPool("default", pool -> pool.withReplicas(1));

        simulation.run(ofHours(1));

        assertThat(simulation.ec2().launched()).hasSizeLessThan(15);
        assertThat(ReconcileFixtures.alarms(simulation))
                .anyMatch(alarm -> alarm.contains("was lost before it ran a pod"));
    }
}
