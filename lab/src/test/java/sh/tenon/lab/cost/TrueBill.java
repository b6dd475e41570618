package sh.tenon.lab.cost;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.resource.Resources;
import sh.tenon.lab.sim.Simulation;

/** Watches the simulated account and cluster every few seconds, and shares no code with Tenon's meter. */
final class TrueBill {
    static final List<String> GROUPINGS = List.of("namespace", "workload", "pool", "capacity-type", "label:team");

    private static final Duration STEP = Duration.ofSeconds(3);
    private static final double HOURS = STEP.toSeconds() / 3600.0;

    private final Simulation simulation;
    /** By the titles under each of the groupings. */
    private final Map<List<String>, Double> dollars = new HashMap<>();

    TrueBill(Simulation simulation) {
        this.simulation = simulation;
        simulation.every(STEP, this::look);
    }

    Map<String, Double> by(String grouping) {
        var sums = new TreeMap<String, Double>();
        dollars.forEach((titles, amount) -> sums.merge(titles.get(GROUPINGS.indexOf(grouping)), amount, Double::sum));
        return sums;
    }

    private void look() {
        var nodes = new HashMap<String, String>();
        simulation.kube().nodes().forEach(node -> nodes.put(node.instanceId(), node.name()));
        for (Instance instance : simulation.ec2().running()) {
            String pool = instance.tag(Keys.POOL_TAG);
            String capacityType = instance.capacityType().label();
            double price = simulation.ec2().hourlyCost(instance.id()) * HOURS;
            double idle = price;
            for (Pod pod : simulation.kube().podsOn(nodes.getOrDefault(instance.id(), ""))) {
                double paid = price
                        * atDefaultRates(pod.spec().requests())
                        / atDefaultRates(simulation.ec2().capacity(instance.id()));
                String workload = pod.namespace() + "/" + pod.spec().labels().get("app");
                idle -= paid;
                dollars.merge(
                        pod.ownedBy(Owner.DAEMON_SET)
                                ? List.of(
                                        "(daemonset)",
                                        workload + " (daemonset)",
                                        pool + " (daemonset)",
                                        capacityType + " (daemonset)",
                                        "(daemonset)")
                                : List.of(
                                        pod.namespace(),
                                        workload,
                                        pool,
                                        capacityType,
                                        pod.spec().labels().getOrDefault("team", "(no label)")),
                        paid,
                        Double::sum);
            }
            dollars.merge(
                    List.of("(idle)", "(idle)", pool + " (idle)", capacityType + " (idle)", "(idle)"),
                    idle,
                    Double::sum);
        }
    }

    private static double atDefaultRates(Resources amounts) {
        return 0.031611 * amounts.millicores() / 1000
                + 0.004237 * amounts.memoryBytes() / Resources.GIB
                + 0.95 * amounts.get(Resources.NVIDIA_GPU);
    }
}
