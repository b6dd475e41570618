package sh.tenon.lab.sim.invariant;

import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import sh.tenon.core.Keys;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Quantity;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.Termination;
import sh.tenon.lab.sim.Simulation;

/**
 * Counts a simulation's nodes against disruption budgets, pool limits and the cost cap, without using Tenon's own
 * counts. Each answer says what is exceeded.
 */
public record LimitInvariants(Simulation simulation) {
    /** Every cause that is not excused here, so that a new disruption method is checked from the start. */
    static final Set<Termination.Cause> VOLUNTARY = EnumSet.complementOf(EnumSet.of(
            Termination.Cause.EXPIRED,
            Termination.Cause.SCALED_IN,
            Termination.Cause.SLEEP,
            Termination.Cause.ROLLED_BACK,
            Termination.Cause.SPOT_INTERRUPTION,
            Termination.Cause.RESERVATION_ENDED,
            Termination.Cause.MAINTENANCE,
            Termination.Cause.IMPAIRED,
            Termination.Cause.INSTANCE_GONE,
            Termination.Cause.NODE_DELETED,
            Termination.Cause.POOL_DELETED,
            Termination.Cause.NEVER_REGISTERED,
            Termination.Cause.NEVER_INITIALIZED,
            Termination.Cause.UNHEALTHY,
            Termination.Cause.DISCONNECTED));

    /** For one more node of a pool of this size to go, beside the others that are going. */
    Optional<String> budget(NodePool pool, int size, Termination.Cause cause, List<Termination.Cause> others) {
        long going = 1 + others.stream().filter(other -> other == cause).count();
        long goingForAnyReason = 1 + others.stream().filter(VOLUNTARY::contains).count();
        for (DisruptionBudget budget : pool.disruption().budgets()) {
            if (!applies(budget, cause)) continue;
            int allowed = allowed(budget, size);
            long counted = budget.reasons().isEmpty() ? goingForAnyReason : going;
            if (counted > allowed)
                return Optional.of("%d nodes of pool %s are going by choice, and its budget is %d"
                        .formatted(counted, pool.name(), allowed));
        }
        return Optional.empty();
    }

    /** How many nodes of a pool of this size its budgets let go at once for the cause. */
    int allowed(NodePool pool, int size, Termination.Cause cause) {
        return pool.disruption().budgets().stream()
                .filter(budget -> applies(budget, cause))
                .mapToInt(budget -> allowed(budget, size))
                .min()
                .orElse(size);
    }

    private static int allowed(DisruptionBudget budget, int size) {
        return budget.inPercent() ? (size * budget.nodes() + 99) / 100 : budget.nodes();
    }

    private boolean applies(DisruptionBudget budget, Termination.Cause cause) {
        return (budget.reasons().isEmpty()
                        || budget.reasons().stream()
                                .anyMatch(reason -> reason.name().equals(cause.name())))
                && (budget.schedule() == null || budget.schedule().openAt(simulation.now()));
    }

    /** For these instances, and this many more dollars an hour. */
    Optional<String> cost(List<Instance> instances, double more) {
        Double cap = simulation.connection().registration().maxHourlyCost();
        double cost = more
                + instances.stream()
                        .mapToDouble(instance -> simulation.ec2().hourlyCost(instance.id()))
                        .sum();
        return cap == null || cost <= cap + 1e-6
                ? Optional.empty()
                : Optional.of("the nodes cost %s an hour, over the cap of %s".formatted(cost, cap));
    }

    /** For those of these instances that are the pool's, and this much more. */
    public Optional<String> limit(NodePool pool, List<Instance> instances, Resources more) {
        List<Instance> counted = instances.stream()
                .filter(instance -> instance.tag(Keys.POOL_TAG).equals(pool.name()))
                .toList();
        Resources used = Resources.sum(counted, instance -> simulation.ec2().capacity(instance.id()))
                .with(Resources.NODES, counted.size())
                .plus(more);
        return new TreeMap<>(pool.limits())
                .entrySet().stream()
                        .filter(limit -> used.get(limit.getKey()) > limit.getValue())
                        .findFirst()
                        .map(limit -> "pool %s has %s %s, over its limit of %s"
                                .formatted(
                                        pool.name(),
                                        Quantity.format(limit.getKey(), used.get(limit.getKey())),
                                        limit.getKey(),
                                        Quantity.format(limit.getKey(), limit.getValue())));
    }
}
