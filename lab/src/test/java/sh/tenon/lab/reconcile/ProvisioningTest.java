package sh.tenon.lab.reconcile;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.core.catalog.CapacityType.ON_DEMAND;
import static sh.tenon.core.catalog.CapacityType.SPOT;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.Toleration;
import sh.tenon.core.cluster.TopologySpreadConstraint;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;
import sh.tenon.lab.sim.TestSimulation;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.kubernetes.Workload;

class ProvisioningTest {
    private final TestSimulation simulation = ReconcileFixtures.withPool(ON_DEMAND);

    @Test
    void givesAPendingPodANodeWithItsLabelsAndFinalizer() {
        simulation.kube().apply(Workload.deployment("web", 1, 500, 512));
        simulation.settle();

        Node node = simulation.kube().nodes().get(0);
        assertThat(simulation.ec2().launched()).hasSize(1);
        assertThat(node.labels())
                .containsEntry(Keys.NODE_POOL, "default")
                .containsEntry(Keys.INITIALIZED, "true")
                .containsKey(Keys.INSTANCE_FAMILY)
                .doesNotContainKey("karpenter.k8s.aws/ec2nodeclass");
        assertThat(node.finalizers()).containsExactly(Keys.FINALIZER);
        assertThat(node.taints()).isEmpty();
        assertThat(node.cordoned()).isFalse();
        assertThat(simulation.ec2().launched().get(0).tags())
                .containsKeys(Keys.STACK_TAG, Keys.CLUSTER_TAG, Keys.LAUNCH_TAG)
                .doesNotContainKey("karpenter.k8s.aws/ec2nodeclass");
        assertThat(simulation.audit())
                .extracting(AuditRecord::kind)
                .containsExactly(
                        AuditRecord.Kind.LAUNCH,
                        AuditRecord.Kind.LAUNCHED,
                        AuditRecord.Kind.REGISTERED,
                        AuditRecord.Kind.OPENED);
    }

    @Test
    void launchesOnTheTickWhenTheWebhookIsDown() {
        simulation.webhook(false);
        simulation.kube().apply(Workload.deployment("web", 3, 500, 512));

        simulation.runUntil(
                "a launch", ofSeconds(70), () -> !simulation.ec2().launched().isEmpty());
        simulation.settle();
    }

    @Test
    void doesNotWakeItselfForAPodThatCanNeverRun() {
        simulation.kube().apply(Workload.deployment("huge", 1, 900_000, 512));
        simulation.run(ofMinutes(1));
        simulation.webhook(false);
        simulation.run(ofSeconds(10));
        int before = simulation.passes();

        simulation.run(ofMinutes(10));

        assertThat(simulation.passes() - before).isEqualTo(10);
        assertThat(simulation.account().requests()).isEmpty();
        assertThat(simulation.cluster().events())
                .anyMatch(event -> event.reason().equals("FailedScheduling")
                        && event.message().contains("900"));
    }

    @Test
    void buysForReplicasThatTheControllerHasYetToCreate() {
        simulation.kube().apply(Workload.deployment("web", 800, 500, 512));

        simulation.runUntil(
                "a launch", ofSeconds(20), () -> !simulation.ec2().launched().isEmpty());
        simulation.run(ofSeconds(8));
        int bought = simulation.ec2().launched().size();

        assertThat(simulation.kube().pods("web")).hasSizeLessThan(800);
        simulation.settle();
        assertThat(simulation.ec2().launched()).hasSize(bought);
    }

    @Test
    void leavesRoomForADaemonSetThatToleratesNothing() {
        simulation.kube().apply(Workload.daemonSet("logs", 400, 400), Workload.deployment("web", 120, 250, 256));
        simulation.settle();

        assertThat(simulation.kube().pods("logs"))
                .hasSameSizeAs(simulation.kube().nodes())
                .allMatch(pod -> pod.nodeName() != null);
    }

    @Test
    void opensThePlansNodesTogetherWhenItsPodsSpreadAcrossZones() {
        Workload web = Workload.deployment("web", 18, 900, 1024);
        simulation
                .kube()
                .apply(
                        web.shaped(spec -> spec.withSpreads(
                                List.of(TopologySpreadConstraint.of(Keys.ZONE, 1, true, web.selector())))),
                        Workload.deployment("worker", 30, 1300, 2048),
                        Workload.deployment("cache", 8, 400, 6000));
        simulation.runUntil(
                "a node joins", ofMinutes(2), () -> !simulation.kube().nodes().isEmpty());
        int planned = simulation.ec2().launched().size();

        simulation.settle();

        assertThat(simulation.ec2().launched()).hasSize(planned);
    }

    @ParameterizedTest
    @ValueSource(strings = {Keys.CORDON_TAINT, "node.kubernetes.io/not-ready"})
    void buysNothingWhileTheNodeControllersTaintLagsBehindAnOpenNode(String key) {
        var lagging = new Taint(key, "", Taint.Effect.NO_SCHEDULE);
        simulation
                .calls()
                .once(
                        call -> call.is("Cluster.update")
                                && ((Node) call.args().get(1)).labels().containsKey(Keys.INITIALIZED),
                        (call, next) -> {
                            Object written = next.proceed(call);
                            simulation
                                    .kube()
                                    .editNode(((Node) call.args().get(1)).name(), open -> open.plusTaint(lagging));
                            return written;
                        });
        simulation.kube().apply(Workload.deployment("web", 1, 500, 512));
        simulation.runUntil(
                "the node opens",
                ofMinutes(2),
                () -> simulation.kube().nodes().stream()
                        .anyMatch(node -> node.labels().containsKey(Keys.INITIALIZED)));
        String node = simulation.kube().nodes().get(0).name();

        simulation.run(ofSeconds(10));
        assertThat(simulation.kube().pending()).hasSize(1);
        simulation.kube().editNode(node, open -> open.minusTaint(lagging));
        simulation.settle();

        assertThat(simulation.ec2().launched()).hasSize(1);
        assertThat(simulation.audit(AuditRecord.Kind.WARNING)).isEmpty();
    }

    @Test
    void opensANodeWhoseStartupTaintNeedsAnOrdinaryPod() {
        var taint = new Taint("node.cilium.io/agent-not-ready", "true", Taint.Effect.NO_EXECUTE);
        simulation
                .cluster()
                .editPool("default", pool -> pool.withTemplate(pool.template().withStartupTaints(List.of(taint))));
        simulation
                .kube()
                .apply(
                        Workload.deployment("operator", 1, 100, 128)
                                .shaped(spec -> spec.withTolerations(List.of(new Toleration(taint.key(), null, null)))),
                        Workload.deployment("web", 3, 250, 256));
        simulation
                .cluster()
                .holdStartupTaintsUntil(
                        () -> simulation.kube().pods("operator").stream().anyMatch(Pod::ready));

        simulation.settle();

        assertThat(simulation.ec2().launched()).hasSize(1);
    }

    @Test
    void neverPutsBackAStartupTaintThatWasLiftedBeforeRegistration() {
        var taint = new Taint("ebs.csi.aws.com/agent-not-ready", "", Taint.Effect.NO_EXECUTE);
        simulation
                .cluster()
                .editPool("default", pool -> pool.withTemplate(pool.template().withStartupTaints(List.of(taint))));
        simulation.cluster().holdStartupTaintsUntil(() -> false);
        simulation
                .faults()
                .before(
                        "Cluster.update",
                        () -> simulation
                                .kube()
                                .editNode(simulation.kube().nodes().get(0).name(), node -> node.minusTaint(taint)));
        simulation.kube().apply(Workload.deployment("web", 1, 250, 256));

        simulation.settle();

        assertThat(simulation.kube().nodes()).singleElement().matches(node -> !node.hasTaint(taint));
    }

    @Test
    void learnsThatANodeIsSmallerThanEstimatedAndDoesNotBuyItAgain() {
        simulation.realMemory(0.8);
        simulation.kube().apply(Workload.deployment("cache", 1, 500, 6500));

        simulation.settle();

        assertThat(simulation.ec2().launched())
                .extracting(Instance::type)
                .doesNotHaveDuplicates()
                .hasSizeBetween(2, 6);
    }

    @Test
    void learnsThatANodeIsLargerThanEstimated() {
        simulation
                .cluster()
                .editPool(
                        "default",
                        pool -> pool.withRequirements(List.of(
                                Requirement.in(Keys.INSTANCE_TYPE, "m5.large"),
                                Requirement.in(Keys.CAPACITY_TYPE, "on-demand"))));
        simulation.realMemory(1.05);
        simulation.kube().apply(Workload.deployment("small", 1, 1500, 512));
        simulation.settle();

        simulation.kube().apply(Workload.deployment("cache", 1, 1000, 7000));
        simulation.settle();

        assertThat(simulation.ec2().launched()).hasSize(2);
    }

    @Test
    void servesOtherPoolsWhileOneIsBroken() {
        simulation
                .kube()
                .apply(Defaults.pool("first", ON_DEMAND)
                        .with()
                        .weight(100)
                        .template(NodeTemplate.of("missing"))
                        .build());
        simulation.kube().apply(Workload.deployment("web", 1, 500, 512));

        simulation.settle();
        simulation.run(ofSeconds(10));

        assertThat(simulation.claims()).extracting(NodeClaim::pool).containsExactly("default");
        assertThat(simulation.cluster().poolStatus("first").orElseThrow().conditions())
                .anyMatch(condition -> condition.type().equals(Condition.READY)
                        && !condition.isTrue()
                        && condition.message().contains("class missing does not exist"));
    }

    @Test
    void holdsPodsBackAtTheClusterCostCapAndSaysSo() {
        simulation.editRegistration(registration -> registration.withMaxHourlyCost(0.5));
        simulation.kube().apply(ReconcileFixtures.onePerNode(Workload.deployment("web", 40, 1500, 512)));

        simulation.run(ofMinutes(10));

        assertThat(simulation.ec2().hourlyCost()).isBetween(0.3, 0.5);
        assertThat(simulation.table().items(PassStatus.class).get(0).waiting())
                .extracting(PassStatus.Waiting::kind)
                .containsOnly(Unschedulable.Kind.COST_CAP);
    }

    @Test
    void launchesNothingWhilePausedAndCatchesUpAfter() {
        simulation.store(ClusterSettings.NONE.withPaused(true));
        simulation.kube().apply(Workload.deployment("web", 2, 500, 512));
        simulation.run(ofMinutes(5));

        assertThat(simulation.account().requests()).isEmpty();
        assertThat(ReconcileFixtures.waitingReasons(simulation))
                .singleElement()
                .asString()
                .contains("paused");
        simulation.store(ClusterSettings.NONE);
        simulation.settle();
    }

    @Test
    void onlyRecordsInObserveMode() {
        simulation.editRegistration(registration -> registration.withMode(ClusterSettings.Mode.OBSERVE));
        simulation.kube().apply(Workload.deployment("web", 1, 500, 512));

        simulation.run(ofMinutes(10));

        assertThat(simulation.audit()).extracting(AuditRecord::kind).containsExactly(AuditRecord.Kind.OBSERVED);
        assertThat(simulation.account().requests()).isEmpty();
        assertThat(simulation.cluster().events()).isEmpty();
        assertThat(simulation.cluster().poolStatus("default")).isEmpty();
    }

    @Test
    void staysInsideTheRateLimitsInALargeScaleOut() {
        simulation
                .cluster()
                .editPool(
                        "default",
                        pool -> pool.withRequirements(List.of(Requirement.in(Keys.CAPACITY_TYPE, SPOT.label()))));
        ReconcileFixtures.keepNodes(simulation);
        simulation.kube().apply(ReconcileFixtures.onePerNode(Workload.deployment("web", 850, 500, 512)));

        simulation.runUntil(
                "all are launched", ofMinutes(10), () -> simulation.claims().size() == 850);

        assertThat(simulation.audit(AuditRecord.Kind.LAUNCH_FAILED)).isEmpty();
        assertThat(simulation.account().requests()).hasSizeLessThan(200);
    }
}
