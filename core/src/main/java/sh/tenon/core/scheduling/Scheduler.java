package sh.tenon.core.scheduling;

import java.util.Collections;
import java.util.List;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.cluster.Pod;

/** Plans nodes for pods. The same problem, with its lists in any order, gives the same plan. */
public final class Scheduler {
    /** Where a limit or the budget keeps pods out, what repacking saves may let more in, and those are repacked too. */
    private static final int MOST_ROUNDS = 4;

    private Scheduler() {}

    public static Plan solve(Problem problem) {
        return solve(problem, () -> false);
    }

    /**
     * The cheapest plan that a bounded amount of work finds. It never costs more than {@link #firstFit} unless it places
     * more pods.
     *
     * @param outOfTime once it is true the search stops, and the best valid plan so far is returned
     */
    public static Plan solve(Problem problem, BooleanSupplier outOfTime) {
        if (problem.pods().isEmpty()) return Plan.EMPTY;
        FirstFit fit = fit(new Market(problem));
        var effort = new Effort(outOfTime);
        // The search prices spot before its choices are trimmed, so only the finished plans can be compared.
        boolean spot = fit.drafts.stream().anyMatch(draft -> draft.lane().is(CapacityType.SPOT));
        Plan plain = spot ? plan(fit) : null;
        for (int round = 0; round < MOST_ROUNDS; round++) {
            if (!fit.resumeWith(Repacker.repack(fit.market, fit.drafts, effort))) break;
        }
        Plan packed = plan(fit);
        if (plain == null
                || packed.unschedulable().size() < plain.unschedulable().size()) return packed;
        return plain.hourlyCost() < packed.hourlyCost() ? plain : packed;
    }

    /** The plan of Karpenter's packing rule, which ignores price, with the cheapest type for each node. */
    public static Plan firstFit(Problem problem) {
        if (problem.pods().isEmpty()) return Plan.EMPTY;
        return plan(fit(new Market(problem)));
    }

    /** USD an hour that no new nodes for the pods of the plan's new nodes can cost less than, where that is known. */
    public static OptionalDouble lowerBound(Problem problem, Plan plan) {
        List<Pod> pods =
                plan.nodes().stream().flatMap(node -> node.pods().stream()).toList();
        return LowerBound.of(new Market(problem.withPods(pods).withHosts(List.of())));
    }

    /** When not all pods can be had, those of higher priority go first. */
    private static FirstFit fit(Market market) {
        var fit = new FirstFit(market, /* byPriority= */ false);
        OptionalInt slighted = fit.unplaced().keySet().stream()
                .mapToInt(group -> group.shape.priority())
                .max();
        boolean unfair = slighted.isPresent()
                && market.groups.stream().anyMatch(group -> group.shape.priority() < slighted.getAsInt());
        return unfair ? new FirstFit(market, /* byPriority= */ true) : fit;
    }

    private static Plan plan(FirstFit fit) {
        return new Plan(
                Requests.of(fit.market, fit.drafts), Collections.unmodifiableMap(fit.placements), Reasons.of(fit));
    }
}
