package sh.tenon.core.scheduling;

import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.scheduling.firstfit.FirstFit;
import sh.tenon.core.scheduling.firstfit.LaunchOptionRanker;
import sh.tenon.core.scheduling.firstfit.NewNode;
import sh.tenon.core.scheduling.firstfit.UnschedulableDiagnosis;
import sh.tenon.core.scheduling.index.IndexedProblem;
import sh.tenon.core.scheduling.model.SchedulingPlan;
import sh.tenon.core.scheduling.model.SchedulingProblem;
import sh.tenon.core.scheduling.repack.LowerBound;
import sh.tenon.core.scheduling.repack.Repacker;
import sh.tenon.core.scheduling.repack.ReplicaSeparation;
import sh.tenon.core.scheduling.repack.SearchBudget;

/**
 * The packer's entry point: plans nodes for pods. The same problem, with its lists in any order, gives the same plan.
 *
 * <p>It runs three stages. {@link FirstFit} places every pod under all of its constraints. {@link Repacker} finds
 * cheaper new nodes for the same pods. {@link ReplicaSeparation} then gives a second node to any workload that has
 * ended up on one.
 */
public final class Scheduler {
    /** Where a limit or the budget keeps pods out, what repacking saves may let more in, and those are repacked too. */
    private static final int MAX_ROUNDS = 4;

    private Scheduler() {}

    public static SchedulingPlan solve(SchedulingProblem problem) {
        return solve(problem, () -> false);
    }

    /** The {@linkplain #cheapest cheapest plan}, unless {@link NodeSplitting} finds one with smaller nodes for little more. */
    public static SchedulingPlan solve(SchedulingProblem problem, BooleanSupplier deadlinePassed) {
        return NodeSplitting.of(
                cheapest(problem, deadlinePassed), problem, smaller -> cheapest(smaller, deadlinePassed));
    }

    /**
     * The cheapest plan that a bounded amount of work finds, with up to 2% more spent so that no workload has all of its
     * replicas on one new node. But for that, it never costs more than {@link #firstFit} unless it places more pods.
     *
     * @param deadlinePassed once it is true the search stops, and the best valid plan so far is returned
     */
    public static SchedulingPlan cheapest(SchedulingProblem problem, BooleanSupplier deadlinePassed) {
        if (problem.pods().isEmpty()) return SchedulingPlan.EMPTY;
        var indexed = new IndexedProblem(problem);
        var searchBudget = new SearchBudget(deadlinePassed);
        FirstFit fit = fit(indexed, /* apart= */ true);
        SchedulingPlan plan = improved(fit, searchBudget);
        if (fit.unplaced().isEmpty() || !fit.spreadsOut()) return plan;
        // Nodes that only keep pods apart may have used up a limit, the budget or a reservation.
        SchedulingPlan together = improved(fit(indexed, /* apart= */ false), searchBudget);
        boolean better = together.unschedulable().size() < plan.unschedulable().size()
                && Arrays.compare(refusedPriorities(together), refusedPriorities(plan)) < 0;
        return better ? together : plan;
    }

    private static SchedulingPlan improved(FirstFit fit, SearchBudget searchBudget) {
        // The search prices spot before its choices are trimmed, so only the finished plans can be compared.
        List<NewNode> first = List.copyOf(fit.newNodes);
        SchedulingPlan plain =
                first.stream().anyMatch(newNode -> newNode.nodeSource().is(CapacityType.SPOT)) ? plan(fit) : null;
        for (int round = 0; round < MAX_ROUNDS; round++) {
            if (!fit.resumeWith(Repacker.repack(fit.indexed, fit.newNodes, searchBudget))) break;
        }
        if (plain == null) return plan(fit, ReplicaSeparation.find(fit.indexed, fit.newNodes, searchBudget));
        SchedulingPlan packed = plan(fit);
        boolean keepsFirst =
                packed.unschedulable().size() == plain.unschedulable().size()
                        && plain.hourlyCost() < packed.hourlyCost();
        SchedulingPlan cheapest = keepsFirst ? plain : packed;
        List<NewNode> newNodes = keepsFirst ? first : fit.newNodes;
        List<NewNode> separated = ReplicaSeparation.find(fit.indexed, newNodes, searchBudget);
        if (separated.equals(newNodes)) return cheapest;
        SchedulingPlan safer = plan(fit, separated);
        return safer.hourlyCost() < (1 + ReplicaSeparation.MAX_EXTRA) * cheapest.hourlyCost() ? safer : cheapest;
    }

    /** Highest first. */
    private static int[] refusedPriorities(SchedulingPlan plan) {
        return plan.unschedulable().stream()
                .map(refused -> refused.pod().spec().priority())
                .sorted(Comparator.reverseOrder())
                .mapToInt(Integer::intValue)
                .toArray();
    }

    /** The plan of Karpenter's packing rule, which ignores price, with the cheapest type for each node. */
    public static SchedulingPlan firstFit(SchedulingProblem problem) {
        if (problem.pods().isEmpty()) return SchedulingPlan.EMPTY;
        return plan(fit(new IndexedProblem(problem), /* apart= */ true));
    }

    /** USD an hour that no new nodes for the pods of the plan's new nodes can cost less than, where that is known. */
    public static OptionalDouble lowerBound(SchedulingProblem problem, SchedulingPlan plan) {
        List<Pod> pods =
                plan.nodes().stream().flatMap(node -> node.pods().stream()).toList();
        return LowerBound.of(new IndexedProblem(problem.withPods(pods).withHosts(List.of())));
    }

    /** When not all pods can be had, those of higher priority go first. */
    private static FirstFit fit(IndexedProblem indexed, boolean apart) {
        var fit = new FirstFit(indexed, /* byPriority= */ false, apart);
        OptionalInt highestUnplaced = fit.unplaced().keySet().stream()
                .mapToInt(group -> group.spec.priority())
                .max();
        boolean underserved = highestUnplaced.isPresent()
                && indexed.groups.stream().anyMatch(group -> group.spec.priority() < highestUnplaced.getAsInt());
        return underserved ? new FirstFit(indexed, /* byPriority= */ true, apart) : fit;
    }

    private static SchedulingPlan plan(FirstFit fit) {
        return plan(fit, fit.newNodes);
    }

    private static SchedulingPlan plan(FirstFit fit, List<NewNode> newNodes) {
        return new SchedulingPlan(
                LaunchOptionRanker.of(fit.indexed, newNodes),
                Collections.unmodifiableMap(fit.placements),
                UnschedulableDiagnosis.of(fit));
    }
}
