package sh.tenon.lab.disruption;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.scheduling.model.SchedulingProblem;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.lab.sim.TestSimulation;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.kubernetes.Workload;
import sh.tenon.lab.workloads.App;
import sh.tenon.lab.workloads.BenchmarkWorkloads;

/** The runs that the tests make small and the benchmarks make at full size. */
final class ShrinkRuns {
    private ShrinkRuns() {}

    /** What a fleet came to after its pods shrank. */
    record Shrunk(
            double hourlyCost, double freshCost, int pods, int evictions, int moves, int calledOff, Duration took) {
        double ratio() {
            return hourlyCost / freshCost;
        }
    }

    /** A world with the scenario's pool, DaemonSets and Deployments, none of which runs yet. */
    static DisruptionHarness deploy(BenchmarkWorkloads scenario, Catalog catalog, long seed) {
        var fleet = new DisruptionHarness(new TestSimulation(seed, catalog));
        SchedulingProblem problem = scenario.problem(catalog);
        fleet.kube.apply(Defaults.nodeClass("default"));
        fleet.kube.apply(problem.supplies().get(0).pool());
        problem.daemonSets()
                .forEach(daemon ->
                        fleet.kube.apply(Workload.of(daemon.name(), Workload.Kind.DAEMON_SET, daemon.spec(), 0)));
        Map<String, PodSchedulingSpec> specs = problem.pods().stream().collect(Collectors.toMap(Pod::name, Pod::spec));
        for (App app : scenario.apps()) {
            fleet.kube.apply(
                    Workload.of(app.name(), Workload.Kind.DEPLOYMENT, specs.get(app.name() + "-0"), app.replicas()));
        }
        return fleet;
    }

    private static void scale(DisruptionHarness fleet, BenchmarkWorkloads scenario) {
        scenario.apps()
                .forEach(app -> fleet.kube.scale(BenchmarkWorkloads.NAMESPACE + "/" + app.name(), app.replicas()));
    }

    /** Cuts every Deployment to 40% and waits for rest, checking at each step that the default budget holds. */
    static Shrunk shrink(DisruptionHarness fleet, BenchmarkWorkloads scenario, Catalog catalog) {
        fleet.rest();
        BenchmarkWorkloads left = scenario.resized(app -> (int) Math.round(0.4 * app.replicas()));
        int evictions = fleet.simulation.evictions().size();
        int moves = fleet.steps("started").size();
        Instant from = fleet.simulation.now();
        scale(fleet, left);
        fleet.rest();
        assertThat(fleet.mostBeyondATenth())
                .as("nodes beyond the budget in %s", fleet.simulation)
                .isZero();
        List<AuditRecord> audit = fleet.simulation.audit();
        return new Shrunk(
                fleet.simulation.claims().stream()
                        .mapToDouble(NodeClaim::hourlyCost)
                        .sum(),
                Scheduler.cheapest(left.problem(catalog), () -> false).hourlyCost(),
                left.apps().stream().mapToInt(App::replicas).sum(),
                fleet.simulation.evictions().size() - evictions,
                fleet.steps("started").size() - moves,
                fleet.steps("called-off").size() + fleet.steps("undone").size(),
                Duration.between(from, audit.get(audit.size() - 1).at()));
    }

    /** The evictions in the day after a random cluster has shrunk and come to rest. */
    static int evictionsAtRest(int seed) {
        BenchmarkWorkloads.Kind kind = List.of(
                        BenchmarkWorkloads.Kind.WEB,
                        BenchmarkWorkloads.Kind.SKEWED,
                        BenchmarkWorkloads.Kind.TOPOLOGY,
                        BenchmarkWorkloads.Kind.SPOT)
                .get(seed % 4);
        BenchmarkWorkloads scenario = BenchmarkWorkloads.of(kind, 40 + 7 * (seed % 17), seed);
        DisruptionHarness fleet = deploy(scenario, Defaults.catalog(), seed);
        shrink(fleet, scenario, Defaults.catalog());
        int before = fleet.simulation.evictions().size();
        fleet.simulation.run(Duration.ofHours(24));
        assertThat(fleet.kube.allRunning()).isTrue();
        return fleet.simulation.evictions().size() - before;
    }
}
