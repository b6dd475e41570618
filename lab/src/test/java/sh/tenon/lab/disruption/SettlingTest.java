package sh.tenon.lab.disruption;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.lab.scenario.Scenario;
import sh.tenon.lab.sim.Defaults;

class SettlingTest {
    @ParameterizedTest
    @EnumSource(names = {"WEB", "SKEWED"})
    void settlesNearAFreshPlanAfterShrinking(Scenario.Kind kind) {
        Scenario scenario = Scenario.of(kind, 200, 1);
        Fleet fleet = Trials.deploy(scenario, Defaults.catalog(), 1);
        assertThat(Trials.shrink(fleet, scenario, Defaults.catalog()).ratio()).isLessThanOrEqualTo(1.10);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void evictsNothingInADayOfSteadyLoad(int seed) {
        assertThat(Trials.evictionsAtRest(seed)).isZero();
    }
}
