package sh.tenon.lab.reconcile;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.core.catalog.CapacityType.SPOT;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.fleet.InterruptionNotice;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.lab.sim.TestSimulation;

class InterruptionTest {
    private final TestSimulation simulation = ReconcileFixtures.running(3, SPOT);
    private final NodeClaim victim = simulation.claims().get(0);

    @Test
    void taintsAtOnceAndReplacesInAnotherSpotPool() {
        simulation.ec2().interrupt(victim.instanceId());

        simulation.runUntil(
                "the taint",
                ofSeconds(1),
                () -> simulation.kube().node(victim.nodeName()).hasTaint(Taint.DISRUPTED));
        simulation.runUntil(
                "the replacement",
                ofSeconds(4),
                () -> simulation.ec2().launched().size() == 4);
        simulation.settle();

        Instance replacement = simulation.ec2().launched().get(3);
        assertThat(List.of(replacement.type(), replacement.zone()))
                .isNotEqualTo(List.of(victim.instanceType(), victim.zone()));
        assertThat(simulation.ec2().launched()).hasSize(4);
        assertThat(simulation.audit(AuditRecord.Kind.TERMINATED))
                .singleElement()
                .satisfies(record -> {
                    assertThat(record.trigger()).isEqualTo("spot-interruption");
                    assertThat(record.pods()).singleElement().matches(pod -> pod.destination() != null);
                });
    }

    @Test
    void keepsToABudgetWhileThereIsTimeAndThenGivesThePodItsGracePeriod() {
        simulation.kube().minAvailable("web", 3);
        Pod pod = simulation.kube().podsOn(victim.nodeName()).get(0);
        simulation.ec2().interrupt(victim.instanceId());

        Duration waited = simulation.runUntil(
                "the pod is deleted",
                ofMinutes(2),
                () -> !simulation.kube().pods("web").contains(pod));

        assertThat(waited).isBetween(ofSeconds(70), ofMinutes(2).minus(pod.gracePeriod()));
    }

    @Test
    void countsTheTwoMinutesFromTheEventAndNotFromItsArrival() {
        simulation.deliverMessages(() -> List.of(ofSeconds(40)));
        Instant warned = simulation.now();
        simulation.ec2().interrupt(victim.instanceId());

        simulation.run(ofSeconds(42));

        assertThat(simulation.claims().get(0).termination().deadline())
                .isBetween(warned.plusSeconds(119), warned.plusSeconds(120));
    }

    @Test
    void drainsInTimeEvenIfTheRoutersOwnMessagesAreLost() {
        simulation.kube().minAvailable("web", 3);
        simulation.faults().fail("Requeuer.drain", PortFailure.Kind.UNREACHABLE);
        simulation.ec2().interrupt(victim.instanceId());

        simulation.runUntil(
                "the pod is deleted",
                ofSeconds(90),
                () -> !simulation.evictions().isEmpty());
    }

    @Test
    void theRouterRecordsThatANodeIsDrainedWithoutWaitingForAPass() {
        simulation.faults().fail("Store.acquire", PortFailure.Kind.UNREACHABLE);
        simulation.ec2().interrupt(victim.instanceId());

        simulation.run(ofSeconds(50));

        assertThat(simulation.claims())
                .filteredOn(NodeClaim::terminating)
                .singleElement()
                .matches(claim -> claim.termination().drainedAt() != null);
    }

    @Test
    void takesRepeatedAndLateNoticesAsOne() {
        simulation.ec2().interrupt(victim.instanceId());
        simulation.ec2().announce(InterruptionNotice.Kind.SPOT_INTERRUPTION, victim.instanceId());
        simulation.after(
                ofSeconds(3), () -> simulation.ec2().announce(InterruptionNotice.Kind.REBALANCE, victim.instanceId()));
        simulation.after(
                ofMinutes(5),
                () -> simulation.ec2().announce(InterruptionNotice.Kind.SPOT_INTERRUPTION, victim.instanceId()));

        simulation.run(ofMinutes(10));

        assertThat(simulation.audit(AuditRecord.Kind.INTERRUPTION)).hasSize(1);
        assertThat(simulation.ec2().launched()).hasSize(4);
    }

    @ParameterizedTest
    @EnumSource(InterruptionNotice.Kind.class)
    void ignoresOtherPeoplesInstances(InterruptionNotice.Kind kind) {
        List<AuditRecord> before = simulation.audit();
        simulation.ec2().announce(kind, "i-0000000000foreign");

        simulation.run(ofMinutes(10));

        assertThat(simulation.audit()).isEqualTo(before);
        assertThat(simulation.faults().count("Requeuer.retry")).isLessThanOrEqualTo(4);
    }

    @Test
    void actsOnAWarningThatCameBeforeTheLaunchWasRecorded() {
        simulation.faults().timeOutAfter("CloudProvider.launch");
        simulation.kube().scale("web", 4);
        simulation.runUntil(
                "the launch", ofSeconds(30), () -> simulation.ec2().launched().size() == 4);
        simulation.ec2().interrupt(simulation.ec2().launched().get(3).id());

        simulation.runUntil(
                "the replacement",
                ofSeconds(30),
                () -> simulation.ec2().launched().size() == 5);
        simulation.settle();

        assertThat(ReconcileFixtures.terminationCauses(simulation)).containsExactly("spot-interruption");
    }

    @Test
    void drainsWithinBudgetsForScheduledMaintenance() {
        simulation.kube().minAvailable("web", 3);
        simulation.ec2().announce(InterruptionNotice.Kind.MAINTENANCE, victim.instanceId());
        simulation.run(ofMinutes(30));

        assertThat(simulation.evictions()).isEmpty();
        assertThat(simulation.ec2().launched()).hasSize(4);
        simulation.cluster().deleteBudget("web");
        simulation.settle();
        assertThat(ReconcileFixtures.terminationCauses(simulation)).containsExactly("maintenance");
    }

    @Test
    void replacesAnInstanceWhoseStatusChecksKeepFailing() {
        simulation.account().impair(victim.instanceId());

        assertThat(simulation.runUntil(
                        "it is terminated", ofMinutes(5), () -> !ReconcileFixtures.running(simulation, victim)))
                .isGreaterThan(ofMinutes(2));
        simulation.settle();
        assertThat(ReconcileFixtures.terminationCauses(simulation)).containsExactly("impaired");
    }

    @Test
    void terminatesAnInstanceThatSomeoneStopped() {
        simulation.ec2().stop(victim.instanceId());

        simulation.runUntil("the claim is gone", ofMinutes(5), () -> ReconcileFixtures.gone(simulation, victim));

        assertThat(simulation.ec2().launched())
                .filteredOn(instance -> instance.id().equals(victim.instanceId()))
                .allMatch(instance -> instance.state() == Instance.Lifecycle.TERMINATED);
    }

    @Test
    void drainsHalfOfALargeFleetInsideTheWarning() {
        TestSimulation large = ReconcileFixtures.running(60, SPOT);
        List<NodeClaim> victims = large.claims().subList(0, 30);
        victims.forEach(claim -> large.ec2().interrupt(claim.instanceId()));

        large.runUntil(
                "all are drained",
                ofMinutes(2),
                () -> victims.stream()
                        .allMatch(claim -> large.kube().podsOn(claim.nodeName()).isEmpty()));
        large.settle();

        assertThat(large.ec2().launched()).hasSize(90);
        assertThat(large.ec2().running()).hasSize(60);
    }
}
