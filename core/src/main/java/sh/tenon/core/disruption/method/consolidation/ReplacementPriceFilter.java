package sh.tenon.core.disruption.method.consolidation;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.disruption.simulation.ReplacementPlan;
import sh.tenon.core.scheduling.model.LaunchOption;
import sh.tenon.core.scheduling.model.PlannedNode;

/** Cuts the choices of a consolidation's replacements down to those with which the move still pays. */
final class ReplacementPriceFilter {
    /** Buying spot from fewer types than this trades a lower price for more interruptions. */
    private static final int MIN_SPOT_TYPES = 5;

    private ReplacementPriceFilter() {}

    /** Empty if that leaves a spot request too narrow, breaks a pool's {@code minValues}, or trades spot for spot where a pool forbids that. */
    static Optional<ReplacementPlan.Viable> within(ReplacementPlan.Viable plan, double max) {
        if (spotToSpot(plan)
                && !plan.sources().stream().allMatch(source -> source.pool().consolidatesSpotToSpot()))
            return Optional.empty();
        double stretch = max / plan.hourlyCost();
        var nodes = new ArrayList<PlannedNode>();
        for (PlannedNode node : plan.replacements()) {
            double highestCost = node.hourlyCost() * stretch + 1e-9;
            List<LaunchOption> choices = node.choices().stream()
                    .filter(choice -> choice.hourlyCost(node.pool().priceTerms()) <= highestCost)
                    .toList();
            if (choices.isEmpty() || !choices.get(0).equals(node.first()) || !wideEnough(node, choices))
                return Optional.empty();
            nodes.add(new PlannedNode(
                    node.pool(), choices, node.pickedLabels(), node.pods(), node.requested(), node.hourlyCost()));
        }
        return Optional.of(new ReplacementPlan.Viable(plan.sources(), nodes));
    }

    private static boolean spotToSpot(ReplacementPlan.Viable plan) {
        return plan.sources().stream()
                        .allMatch(source -> source.claim().capacityType().equals(CapacityType.SPOT.label()))
                && plan.replacements().stream()
                        .anyMatch(node -> node.first().offering().capacityType() == CapacityType.SPOT);
    }

    private static boolean wideEnough(PlannedNode node, List<LaunchOption> kept) {
        boolean spot = node.first().offering().capacityType() == CapacityType.SPOT;
        return (!spot || keepsOpen(node, kept, Keys.INSTANCE_TYPE, MIN_SPOT_TYPES))
                && node.pool().requirements().stream()
                        .allMatch(requirement -> requirement.minValues() == 0
                                || keepsOpen(node, kept, requirement.key(), requirement.minValues()));
    }

    private static boolean keepsOpen(PlannedNode node, List<LaunchOption> kept, String key, int wanted) {
        return values(node, kept, key) >= Math.min(wanted, values(node, node.choices(), key));
    }

    private static long values(PlannedNode node, List<LaunchOption> choices, String key) {
        return choices.stream()
                .map(choice ->
                        choice.nodeLabels(node.pool(), node.pickedLabels()).get(key))
                .filter(Objects::nonNull)
                .distinct()
                .count();
    }
}
