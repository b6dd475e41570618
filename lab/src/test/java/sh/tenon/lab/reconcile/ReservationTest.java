package sh.tenon.lab.reconcile;

import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.core.catalog.CapacityType.RESERVED;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.scheduling.model.LaunchOption;
import sh.tenon.core.state.PassStatus;
import sh.tenon.lab.sim.TestSimulation;
import sh.tenon.lab.sim.kubernetes.Workload;

class ReservationTest {
    /** EC2 needs another market for such a reservation, and the launch template takes it from the choice. */
    @Test
    void launchesIntoAnInterruptibleReservationAsSuch() {
        var offering = new Offering(
                "us-east-1a", "", RESERVED, 1e-8, new Offering.Reservation("cr-1", "default", 2, null, true));
        TestSimulation simulation = ReconcileFixtures.withPool(RESERVED);
        simulation
                .account()
                .resolveWith(resolved ->
                        resolved.withTypes(List.of(resolved.types().get(0).withOfferings(List.of(offering)))));
        var asked = new ArrayList<LaunchOption>();
        simulation.calls().intercept((call, next) -> {
            if (call.is("CloudProvider.templates")) asked.addAll(call.listArg(3, LaunchOption.class));
            return next.proceed(call);
        });
        simulation.kube().apply(Workload.deployment("web", 1, 100, 128));

        simulation.runUntil("a template is asked for", Duration.ofMinutes(2), () -> !asked.isEmpty());

        assertThat(asked).extracting(LaunchOption::offering).containsExactly(offering);
    }

    @Test
    void aPoolOfReservationsAloneSaysThatItHasNone() {
        TestSimulation simulation = ReconcileFixtures.withPool(RESERVED);
        simulation.kube().apply(Workload.deployment("web", 1, 100, 128));
        simulation.run(Duration.ofMinutes(2));
        assertThat(simulation.table().items(PassStatus.class).get(0).waiting())
                .singleElement()
                .extracting(PassStatus.Waiting::reason)
                .asString()
                .contains("its class selects no active capacity reservation");
    }
}
