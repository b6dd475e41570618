package sh.tenon.lab.disruption;

import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.DoubleAdder;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.infra.catalog.CatalogFile;
import sh.tenon.lab.sim.TestSimulation;
import sh.tenon.lab.workloads.App;
import sh.tenon.lab.workloads.BenchmarkWorkloads;

/**
 * A week of daily peaks and rollouts, beside a fresh plan at every step. Each Deployment follows a daily wave
 * between 40% and 100% of its replicas, with its own peak hour and some noise, and is scaled every quarter of an hour as
 * an autoscaler with a 10% tolerance would. On working days one Deployment in three is rolled out.
 */
class WeekBenchmark {
    private static final int DAYS = Integer.getInteger("days", 7);
    private static final int STEPS_A_DAY = 96;
    private static final Catalog CATALOG = CatalogFile.bundled();

    @Test
    void week() {
        System.out.println("| Seed | Dollars | Fresh plans | Ratio | Evictions | Launches | Pod-seconds pending |");
        var softly = new SoftAssertions();
        for (String seed : System.getProperty("seeds", "1,2,3").split(",", -1)) {
            BenchmarkWorkloads scenario = BenchmarkWorkloads.of(
                    BenchmarkWorkloads.Kind.WEB, Integer.getInteger("pods", 500), Integer.parseInt(seed));
            DisruptionHarness fleet = ShrinkRuns.deploy(scenario, CATALOG, Long.parseLong(seed));
            String[] minimums = System.getProperty("minimums", "").split(":", -1);
            if (minimums.length == 2)
                fleet.policy(policy -> policy.withMinSavingPerPod(Double.valueOf(minimums[0]))
                        .withMinSavingPercent(Double.valueOf(minimums[1])));
            var fresh = new DoubleAdder();
            replay(fleet, scenario, () -> fresh.add(freshPlan(fleet, scenario) * 24 / STEPS_A_DAY));
            TestSimulation simulation = fleet.simulation;
            double ratio = simulation.ec2().dollars() / fresh.sum();
            System.out.printf(
                    "| %s | %.0f | %.0f | %.3f | %d | %d | %.0f |%n",
                    seed,
                    simulation.ec2().dollars(),
                    fresh.sum(),
                    ratio,
                    simulation.evictions().size(),
                    simulation.ec2().launched().size(),
                    simulation.podSecondsPending());
            softly.assertThat(ratio).as("cost of seed %s", seed).isLessThanOrEqualTo(1.04);
            softly.assertThat(simulation.evictions().size())
                    .as("evictions of seed %s", seed)
                    .isLessThanOrEqualTo(1500);
        }
        softly.assertAll();
    }

    /** USD an hour for the pods that there are now, if nodes could be swapped at once and pods put exactly where planned. */
    private static double freshPlan(DisruptionHarness fleet, BenchmarkWorkloads scenario) {
        BenchmarkWorkloads now = scenario.resized(app -> fleet.kube
                .workload(BenchmarkWorkloads.NAMESPACE + "/" + app.name())
                .replicas());
        return Scheduler.cheapest(now.problem(CATALOG), () -> false).hourlyCost();
    }

    private static void replay(DisruptionHarness fleet, BenchmarkWorkloads scenario, Runnable eachStep) {
        var random = new Random(7);
        List<App> apps = scenario.apps();
        double[] peakHours = random.doubles(apps.size(), 12, 17).toArray();
        for (int step = 0; step < DAYS * STEPS_A_DAY; step++) {
            double hour = 24.0 * (step % STEPS_A_DAY) / STEPS_A_DAY;
            boolean workingDay = step / STEPS_A_DAY % 7 < 5;
            for (int i = 0; i < apps.size(); i++) {
                String key = BenchmarkWorkloads.NAMESPACE + "/" + apps.get(i).name();
                double wave = (1 + Math.cos((hour - peakHours[i]) * Math.PI / 12)) / 2;
                double load = (0.4 + (workingDay ? 0.6 : 0.3) * wave) * (1 + 0.03 * random.nextGaussian());
                double wanted = Math.max(1, load * apps.get(i).replicas());
                if (Math.abs(wanted / fleet.kube.workload(key).replicas() - 1) > 0.1)
                    fleet.kube.scale(key, (int) Math.ceil(wanted));
                if (random.nextInt(3 * 32) == 0 && workingDay && hour >= 9 && hour < 17) fleet.kube.rollOut(key);
            }
            eachStep.run();
            fleet.simulation.run(Duration.ofDays(1).dividedBy(STEPS_A_DAY));
        }
        fleet.simulation.runUntil("every pod runs", DisruptionHarness.HOUR, fleet.kube::allRunning);
    }
}
