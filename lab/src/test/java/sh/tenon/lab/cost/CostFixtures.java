package sh.tenon.lab.cost;

import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import sh.tenon.core.cost.CostReport;
import sh.tenon.core.cost.Grouping;
import sh.tenon.core.state.cost.CostMeter;
import sh.tenon.lab.sim.Simulation;
import sh.tenon.lab.sim.kubernetes.Workload;

/** What the tests of cost share. */
final class CostFixtures {
    private CostFixtures() {}

    /** The whole run, as far as the meter has got. */
    static CostReport report(Simulation simulation, String by) {
        return report(simulation, by, Simulation.START, simulation.now());
    }

    static CostReport report(Simulation simulation, String by, Instant since, Instant until) {
        return CostReport.of(
                CostReport.wholeHours(since, until, simulation.now()),
                Grouping.parse(by),
                simulation.table().costHours().stream(),
                meter(simulation).map(CostMeter::hour).orElse(null),
                simulation.now());
    }

    static Map<String, Double> byTitle(CostReport report) {
        return report.rows().stream().collect(Collectors.toMap(CostReport.Row::title, CostReport.Row::dollars));
    }

    /** Runs until the meter has just been written. */
    static void awaitMeter(Simulation simulation) {
        Instant from = simulation.now();
        simulation.runUntil(
                "the meter is written",
                Duration.ofMinutes(20),
                () -> meter(simulation)
                        .filter(meter -> meter.until().isAfter(from))
                        .isPresent());
    }

    static Workload ofTeam(Workload workload, String namespace, String team) {
        return workload.shaped(
                spec -> spec.withNamespace(namespace).withLabels(Workload.plus(spec.labels(), "team", team)));
    }

    private static Optional<CostMeter> meter(Simulation simulation) {
        return simulation.table().item(CostMeter.KEY).map(stored -> (CostMeter) stored.item());
    }
}
