package sh.tenon.lab.cost;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.cost.CostReport;
import sh.tenon.core.cost.Savings;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.pool.PriceAdjustments;
import sh.tenon.core.pool.SleepSettings;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.core.state.cost.BilledNode;
import sh.tenon.core.state.cost.CostMeter;
import sh.tenon.lab.sim.Simulation;
import sh.tenon.lab.sim.TestSimulation;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.kubernetes.Workload;

class CostMeterTest {
    private static final Duration HOUR = Duration.ofHours(1);

    private final TestSimulation simulation = TestSimulation.withDefaultPool(3);

    @Test
    void anIdleClusterIsCountedExactlyAndItsMeterSeldomWritten() {
        deployAndRunUntilHour(1, Workload.deployment("web", 3, 500, 512));
        long version = meterVersion();

        simulation.run(Duration.ofHours(2).plusMinutes(2));

        assertThat(meterVersion() - version).isBetween(10L, 15L);
        assertThat(simulation.faults().count("Store.archive")).isEqualTo(3);
        CostReport report = hours(1, 3);
        assertThat(report.total()).isCloseTo(2 * simulation.ec2().hourlyCost(), within(1e-6));
        assertThat(report.noData()).isEmpty();
        assertThat(report.saved()).isEqualTo(Savings.NONE);
    }

    @Test
    void duringAnOutageNodesAndThePodsThatStayedAreStillCounted() {
        deployAndRunUntilHour(2, Workload.deployment("web", 3, 500, 512));
        simulation.kube().reachable(false);
        simulation.kube().apply(CostFixtures.ofTeam(Workload.deployment("late", 1, 100, 128), "new", "a"));
        simulation.run(Duration.ofHours(2).plusMinutes(30));
        assertThat(hours(1, 5).noData())
                .singleElement()
                .satisfies(period -> assertThat(period.hours()).isBetween(2.5, 2.7));

        simulation.kube().reachable(true);
        CostFixtures.awaitMeter(simulation);

        CostReport before = hours(1, 2);
        CostReport during = hours(3, 4);
        assertThat(during.total()).isCloseTo(before.total(), within(1e-6));
        assertThat(CostFixtures.byTitle(during)).containsOnlyKeys("default", "(unobserved)");
        assertThat(during.total("default")).isCloseTo(before.total("default"), within(1e-6));
        assertThat(hours(1, 5).noData()).isEmpty();
        assertThat(hours(1, 5).unobserved())
                .singleElement()
                .satisfies(period -> assertThat(period.hours()).isBetween(2.5, 2.6));
    }

    @Test
    void whatWentWithALostTableIsReportedAsMissing() {
        deployAndRunUntilHour(2, Workload.deployment("web", 3, 500, 512));
        simulation.run(Duration.ofMinutes(30));
        simulation.table().lose();
        simulation.run(Duration.ofHours(2));

        CostReport report = hours(0, 4);
        assertThat(report.noData()).singleElement().satisfies(period -> {
            assertThat(period.from()).isEqualTo(Simulation.START);
            assertThat(period.hours()).isBetween(2.5, 2.55);
        });
        assertThat(report.total())
                .isCloseTo(
                        1.5 * simulation.ec2().hourlyCost(),
                        within(0.05 * simulation.ec2().hourlyCost()));
        assertThat(hours(0, 2).hasData()).isFalse();
    }

    @Test
    void aDiscountAppliesToRunningNodesFromWhenItIsDeclared() {
        deployAndRunUntilHour(2, Workload.deployment("web", 3, 500, 512));
        simulation
                .kube()
                .apply(simulation
                        .kube()
                        .pool("default")
                        .withPriceTerms(PriceAdjustments.of(Map.of("on-demand", 25.0), 0)));
        simulation.run(Duration.ofHours(2).plusMinutes(2));

        double list = simulation.ec2().running().stream()
                .mapToDouble(CostMeterTest::onDemandPrice)
                .sum();
        assertThat(simulation.ec2().launched()).hasSameSizeAs(simulation.ec2().running());
        assertThat(hours(3, 4).total()).isCloseTo(simulation.ec2().hourlyCost() - 0.25 * list, within(1e-6));
    }

    @Test
    void spotSavesTheDifferenceToTheSameNodesOnDemand() {
        simulation.kube().apply(Defaults.pool("default", CapacityType.SPOT));
        deployAndRunUntilHour(3, Workload.deployment("web", 30, 500, 512));

        double difference = simulation.ec2().running().stream()
                .mapToDouble(instance -> onDemandPrice(instance)
                        - Defaults.catalog()
                                .type(instance.type())
                                .orElseThrow()
                                .spotPrices()
                                .get(instance.zone()))
                .sum();
        assertThat(hours(1, 2).saved().spot()).isPositive().isCloseTo(difference, within(1e-6));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 6})
    void consolidationSavesWhatTheFleetShrankByForADayAtMost(int replicasLeft) {
        deployAndRunUntilHour(1, Workload.deployment("web", 60, 1000, 1024));
        double before = simulation.ec2().hourlyCost();
        simulation.kube().scale("web", replicasLeft);
        simulation.run(Duration.ofHours(27));

        double shrankBy = before - simulation.ec2().hourlyCost();
        assertThat(shrankBy).isGreaterThan(before / 2);
        assertThat(hours(0, 1).saved().consolidation()).isZero();
        assertThat(hours(5, 6).saved().consolidation()).isCloseTo(shrankBy, within(1e-6));
        assertThat(hours(26, 27).saved().consolidation()).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void sleepSavesWhatItRemovedUntilThePoolWakes(boolean oneNodeStays) {
        if (oneNodeStays)
            simulation.kube().apply(Workload.deployment("job", 1, 500, 512).annotated(Keys.DO_NOT_DISRUPT, "true"));
        deployAndRunUntilHour(1, Workload.deployment("web", 20, 1000, 1024));
        double before = simulation.ec2().hourlyCost();
        simulation.store(ClusterSettings.NONE.withSleep(
                SleepSettings.NONE.sleeping(simulation.now(), Duration.ofMinutes(5), false)));
        simulation.run(HOUR.multipliedBy(3));
        double removed = before - simulation.ec2().hourlyCost();
        assertThat(simulation.claims()).hasSize(oneNodeStays ? 1 : 0);
        simulation.store(ClusterSettings.NONE.withSleep(SleepSettings.NONE.woken(simulation.now())));
        simulation.run(HOUR.multipliedBy(3));
        assertThat(hours(2, 3).saved().sleep()).isPositive().isCloseTo(removed, within(1e-6));
        assertThat(hours(5, 6).saved().sleep()).isZero();
    }

    @Test
    void consolidationStopsSavingWhenTheFleetHasGrownBack() {
        deployAndRunUntilHour(1, Workload.deployment("web", 60, 1000, 1024));
        simulation.kube().scale("web", 0);
        simulation.run(HOUR.multipliedBy(2));
        simulation.kube().scale("web", 70);
        simulation.run(HOUR.multipliedBy(3));

        assertThat(hours(2, 3).saved().consolidation()).isPositive();
        assertThat(hours(4, 5).saved().consolidation()).isZero();
    }

    @Test
    void nodesThatGoForOtherReasonsSaveNothingAndLeaveNothingStored() {
        deployAndRunUntilHour(1, Workload.deployment("web", 10, 1000, 1024));
        simulation.kube().scale("web", 0);
        simulation.ec2().running().forEach(instance -> simulation.ec2().terminate(instance.id()));
        simulation.run(HOUR.multipliedBy(2));

        assertThat(hours(0, 3).saved()).isEqualTo(Savings.NONE);
        assertThat(hours(0, 3).total()).isCloseTo(simulation.ec2().dollars(), withinPercentage(0.1));
        assertThat(simulation.table().items(BilledNode.class)).isEmpty();
    }

    private void deployAndRunUntilHour(int hour, Workload workload) {
        simulation.kube().apply(workload);
        simulation.settle();
        simulation.run(HOUR.multipliedBy(hour).minus(simulation.elapsed()));
    }

    private CostReport hours(int from, int until) {
        return CostFixtures.report(
                simulation,
                "namespace",
                Simulation.START.plus(HOUR.multipliedBy(from)),
                Simulation.START.plus(HOUR.multipliedBy(until)));
    }

    private long meterVersion() {
        return simulation.table().item(CostMeter.KEY).orElseThrow().version();
    }

    private static double onDemandPrice(Instance instance) {
        return Defaults.catalog().type(instance.type()).orElseThrow().onDemandPrice();
    }
}
