package sh.tenon.core.scheduling;

import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.scheduling.model.SchedulingPlan;
import sh.tenon.core.scheduling.model.SchedulingProblem;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.core.state.LoadHistory;

/**
 * Keeps a plan from putting most of a cluster on one node. Such a node cannot be given back when the load falls: it has to be
 * replaced, which evicts all that is left on it. It is also much to lose at once.
 *
 * <p>Say that pods request 190 CPUs. One node of 192 is cheapest, but three of 64 cost only two more disks and sets of DaemonSets.
 * A scale-in to a third can then empty two of them.
 */
final class NodeSplitting {
    /** Of all pods' load. */
    private static final double MAX_SHARE = 0.45;

    /** Of the plan's price. */
    private static final double MAX_EXTRA = 0.015;

    private NodeSplitting() {}

    /** The same pods in the same pools on smaller nodes, if the plan has too large a node and that adds little to its price. */
    static SchedulingPlan of(
            SchedulingPlan plan, SchedulingProblem problem, Function<SchedulingProblem, SchedulingPlan> solver) {
        double largest = plan.nodes().stream()
                .filter(node -> splits(node.pool()))
                .mapToDouble(node -> LoadHistory.loadOf(node.requested()))
                .max()
                .orElse(0);
        if (largest <= LoadHistory.LARGE_NODE) return plan;
        double all = plan.nodes().stream()
                .mapToDouble(node -> LoadHistory.loadOf(node.requested()))
                .sum();
        for (StateNode host : problem.hosts()) {
            if (largest <= MAX_SHARE * all) break;
            all += host.pods().stream()
                    .mapToDouble(pod -> LoadHistory.loadOf(pod.spec().requests()))
                    .sum();
        }
        double max = Math.max(LoadHistory.LARGE_NODE, MAX_SHARE * all);
        if (largest <= max) return plan;
        SchedulingPlan split = solver.apply(problem.withSupplies(
                problem.supplies().stream().map(supply -> upTo(max, supply)).toList()));
        return podsByPool(split).equals(podsByPool(plan))
                        && refused(split).equals(refused(plan))
                        && split.hourlyCost() <= (1 + MAX_EXTRA) * plan.hourlyCost()
                ? new SchedulingPlan(split.nodes(), split.placements(), plan.unschedulable())
                : plan;
    }

    /** Under a limit on their number, smaller nodes would leave later pods without one. */
    private static boolean splits(NodePool pool) {
        return pool.removesEmptyNodes() && !pool.limits().containsKey(Resources.NODES);
    }

    private static NodePoolSupply upTo(double load, NodePoolSupply supply) {
        return splits(supply.pool())
                ? supply.withTypes(supply.types().stream()
                        .filter(type -> LoadHistory.loadOf(type.allocatable()) <= load)
                        .toList())
                : supply;
    }

    private static Map<String, Integer> podsByPool(SchedulingPlan plan) {
        return plan.nodes().stream()
                .collect(Collectors.toMap(
                        node -> node.pool().name(), node -> node.pods().size(), Integer::sum));
    }

    private static Set<String> refused(SchedulingPlan plan) {
        return plan.unschedulable().stream().map(entry -> entry.pod().key()).collect(Collectors.toSet());
    }
}
