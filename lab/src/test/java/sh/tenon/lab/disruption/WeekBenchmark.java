package sh.tenon.lab.disruption;

import java.time.Duration;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import sh.tenon.lab.scenario.App;
import sh.tenon.lab.scenario.Scenario;
import sh.tenon.lab.sim.Defaults;

/**
 * A week of daily peaks and rollouts under Tenon and under {@link KarpenterRules}. Each Deployment follows a daily wave
 * between 40% and 100% of its replicas, with its own peak hour and some noise, and is scaled every quarter of an hour as
 * an autoscaler with a 10% tolerance would. On working days one Deployment in three is rolled out.
 */
class WeekBenchmark {
    private static final int DAYS = Integer.getInteger("days", 7);
    private static final int STEPS_A_DAY = 96;

    @Test
    void week() {
        System.out.println("| Autoscaler | Dollars | Evictions | Pod-seconds pending |");
        for (String setting : System.getProperty("settings", "baseline,default,0:0,0.003:10,0.006:20")
                .split(",", -1)) {
            Scenario scenario = Scenario.of(Scenario.Kind.WEB, Integer.getInteger("pods", 400), 1);
            Fleet fleet = Trials.deploy(scenario, Defaults.catalog(), 1);
            if (setting.equals("baseline")) {
                fleet.world.deploy(KarpenterRules::new);
                fleet.world.editRegistration(registration -> registration.withSteering(false));
            } else if (!setting.equals("default")) {
                String[] toll = setting.split(":", -1);
                fleet.policy(policy -> policy.withMinSavingPerPod(Double.valueOf(toll[0]))
                        .withMinSavingPercent(Double.valueOf(toll[1])));
            }
            replay(fleet, scenario);
            System.out.printf(
                    "| %s | %.0f | %d | %.0f |%n",
                    setting,
                    fleet.world.ec2().dollars(),
                    fleet.world.evictions().size(),
                    fleet.world.podSecondsPending());
        }
    }

    private static void replay(Fleet fleet, Scenario scenario) {
        var random = new Random(7);
        List<App> apps = scenario.apps();
        double[] peakHours = random.doubles(apps.size(), 12, 17).toArray();
        for (int step = 0; step < DAYS * STEPS_A_DAY; step++) {
            double hour = 24.0 * (step % STEPS_A_DAY) / STEPS_A_DAY;
            boolean workingDay = step / STEPS_A_DAY % 7 < 5;
            for (int i = 0; i < apps.size(); i++) {
                String key = Scenario.NAMESPACE + "/" + apps.get(i).name();
                double wave = (1 + Math.cos((hour - peakHours[i]) * Math.PI / 12)) / 2;
                double load = (0.4 + (workingDay ? 0.6 : 0.3) * wave) * (1 + 0.03 * random.nextGaussian());
                double wanted = Math.max(1, load * apps.get(i).replicas());
                if (Math.abs(wanted / fleet.kube.workload(key).replicas() - 1) > 0.1)
                    fleet.kube.scale(key, (int) Math.ceil(wanted));
                if (random.nextInt(3 * 32) == 0 && workingDay && hour >= 9 && hour < 17) fleet.kube.rollOut(key);
            }
            fleet.world.run(Duration.ofDays(1).dividedBy(STEPS_A_DAY));
        }
        fleet.world.runUntil("every pod runs", Fleet.HOUR, fleet.kube::allRunning);
    }
}
