package sh.tenon.lab.reconcile;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.explain.Cause;
import sh.tenon.core.explain.ControllerHealth;
import sh.tenon.core.explain.Overview;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.port.Connection;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.StoredItem;
import sh.tenon.lab.sim.TestSimulation;
import sh.tenon.lab.sim.kubernetes.BootTimes;
import sh.tenon.lab.sim.kubernetes.Workload;

/** What pods and nodes go through while parts of AWS fail, shift or change under them. */
class AccountOutagesTest {
    private final TestSimulation simulation = TestSimulation.withDefaultPool(1);
    private final Workload web = Workload.deployment("web", 1, 1500, 512);

    @Test
    void podsGetNodesWhileLookUpsFailAndStatusSaysSo() {
        simulation.run(ofMinutes(2));
        simulation.ec2().lookupsDown(true);
        simulation.run(ofMinutes(10));
        assertThat(attention()).containsExactly("stale-lookups");
        assertThat(simulation.reports())
                .allMatch(
                        report -> report.problems().isEmpty() && report.alarms().isEmpty());

        simulation.kube().apply(web);
        simulation.runUntil("the pod runs", ofMinutes(2), simulation.kube()::allRunning);
        simulation.run(ofMinutes(30));
        assertThat(simulation.reports().get(simulation.reports().size() - 1).alarms())
                .singleElement()
                .asString()
                .contains("last answer");

        simulation.ec2().lookupsDown(false);
        simulation.run(ofMinutes(3));
        assertThat(attention()).isEmpty();
    }

    @Test
    void anInstanceAdoptedWhileLookUpsFailCountsAgainstItsPoolsLimit() {
        simulation.cluster().bootTimes(BootTimes.USUAL.withJoin(ofMinutes(12)));
        simulation.cluster().editPool("default", pool -> pool.withLimits(Map.of(Resources.CPU, 2000L)));
        simulation.kube().apply(web);
        simulation.run(ofMinutes(2).plusSeconds(20));
        // This is how it is stored when its class cannot be looked up.
        simulation.store(simulation
                .claims()
                .get(0)
                .withCharge(Resources.NONE.with(Resources.NODES, 1))
                .withHourlyCost(0));

        simulation.kube().scale("web", 2);
        simulation.run(ofMinutes(5));

        assertThat(simulation.ec2().launched()).hasSize(1);
    }

    @Test
    void aZonalShiftGetsNoNodeAndHoldsDisruptionUntilItEnds() {
        simulation.kube().apply(web.selecting(Keys.ZONE, "us-east-1b"));
        simulation.settle();
        Instant end = simulation.now().plus(ofMinutes(30));
        simulation.ec2().zonalShifts(Map.of("use1-az1", end));
        simulation.run(ofMinutes(6));

        simulation.kube().delete("web");
        simulation
                .kube()
                .apply(
                        Workload.deployment("pinned", 1, 500, 512).selecting(Keys.ZONE, "us-east-1a"),
                        Workload.deployment("large", 1, 7000, 512));
        simulation.run(ofMinutes(15));
        assertThat(simulation.ec2().running())
                .hasSize(2)
                .noneMatch(instance -> instance.zone().equals("us-east-1a"));
        assertThat(simulation.kube().pending())
                .singleElement()
                .extracting(Pod::workload)
                .asString()
                .contains("pinned");
        assertThat(simulation.audit(AuditRecord.Kind.TERMINATION)).isEmpty();
        assertThat(attention()).contains("zonal-shift");

        simulation.runUntil(
                "the shift to end",
                ofMinutes(15),
                () -> simulation.kube().allRunning()
                        && !simulation.audit(AuditRecord.Kind.TERMINATION).isEmpty());
        assertThat(simulation.now()).isAfter(end);
    }

    @ParameterizedTest
    @CsvSource({"5, , 5", "5, 1, 1", "0, , 0"})
    void anEmptyNodeStaysUntilLoadBalancersHaveLetItGo(int ofServices, Integer ofPool, int minutes) {
        simulation.kube().loadBalancerDrain(ofMinutes(ofServices));
        simulation
                .cluster()
                .editPool("default", pool -> pool.withLoadBalancerDrain(ofPool == null ? null : ofMinutes(ofPool)));
        simulation.kube().apply(web);
        simulation.settle();
        simulation.kube().delete("web");
        simulation.runUntil(
                "the label",
                ofMinutes(5),
                () -> simulation.kube().nodes().get(0).labels().containsKey(Keys.EXCLUDE_FROM_LOAD_BALANCERS));

        assertThat(simulation.runUntil(
                        "the termination",
                        ofMinutes(10),
                        () -> simulation.ec2().running().isEmpty()))
                .isBetween(ofMinutes(minutes), ofMinutes(minutes).plusSeconds(30));
    }

    @Test
    void aQuotaThatStopsLargeTypesStillLetsASmallOneLaunch() {
        simulation.ec2().quota(CapacityType.ON_DEMAND, 4);
        simulation.kube().apply(Workload.deployment("web", 30, 1000, 512));
        simulation.runUntil(
                "a node within the quota",
                ofMinutes(1),
                () -> !simulation.ec2().running().isEmpty());
        assertThat(simulation.audit(AuditRecord.Kind.LAUNCH_FAILED)).isNotEmpty();
    }

    @Test
    void ec2sReasonForADeathIsQuoted() {
        simulation.kube().apply(web);
        simulation.runUntil(
                "a launch",
                ofMinutes(1),
                () -> !simulation.audit(AuditRecord.Kind.LAUNCHED).isEmpty());
        String id = simulation.ec2().running().get(0).id();
        simulation
                .ec2()
                .edit(id, instance -> instance.withStateReason("Client.VolumeLimitExceeded: Volume limit exceeded"));
        simulation.ec2().terminate(id);

        simulation.runUntil(
                "its record",
                ofMinutes(5),
                () -> !simulation.audit(AuditRecord.Kind.TERMINATED).isEmpty());
        assertThat(simulation.audit(AuditRecord.Kind.TERMINATED).get(0).summary())
                .contains("Client.VolumeLimitExceeded");
    }

    @Test
    void aNodeWhoseReservationHasEndedRunsOnAtTheOnDemandPrice() {
        simulation.kube().apply(web);
        simulation.settle();
        NodeClaim claim = simulation.claims().get(0);
        var reserved = new HashMap<>(Map.of(Keys.CAPACITY_TYPE, "reserved", Keys.RESERVATION_ID, "cr-1"));
        simulation.kube().editNode(claim.hostName(), node -> node.plusLabels(reserved));
        claim.labels().forEach(reserved::putIfAbsent);
        simulation.store(claim.withLabels(reserved).withHourlyCost(1e-8));
        simulation
                .cluster()
                .editPool(
                        "default",
                        pool -> pool.withDisruption(
                                pool.disruption().withBudgets(List.of(DisruptionBudget.percent(0)))));

        simulation.run(ofMinutes(3));
        assertThat(simulation.claims())
                .singleElement()
                .extracting(NodeClaim::hourlyCost)
                .isEqualTo(claim.hourlyCost());
        assertThat(simulation.kube().node(claim.hostName()).labels())
                .containsEntry(Keys.CAPACITY_TYPE, "on-demand")
                .doesNotContainKey(Keys.RESERVATION_ID);
    }

    private List<String> attention() {
        Connection connection = simulation.connection();
        var controller = new ControllerHealth(
                connection.registration(),
                new StoredState(simulation.table().items(StoredItem.class)),
                simulation.now());
        return Overview.of(controller).attention().stream().map(Cause::code).toList();
    }
}
