package sh.tenon.core.pool;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.WellKnownLabels;
import sh.tenon.core.cluster.Requirement;

/**
 * A {@code NodeOverlay}: a price or extended resources for the offerings that meet its requirements, in every pool.
 *
 * @param price null if it sets none, or is invalid
 * @param capacity likewise
 * @param error why it is invalid; empty if it is not
 * @param ignoredFields fields that were set and have no effect, in words, for the status
 */
public record NodeOverlay(
        String name,
        long generation,
        int weight,
        @Nullable PriceRule price,
        @Nullable CapacityRule capacity,
        String error,
        List<String> ignoredFields) {
    /** As in Karpenter, the heaviest first, and among equals the last by name. */
    private static final Comparator<NodeOverlay> PRECEDENCE = Comparator.comparingInt(NodeOverlay::weight)
            .thenComparing(NodeOverlay::name)
            .reversed();

    /** The rules that can cover the pool's nodes, without the requirements that the pool alone decides. */
    public static List<PriceRule> rulesFor(NodePool pool, List<NodeOverlay> overlays) {
        var rules = new ArrayList<PriceRule>();
        for (NodeOverlay overlay : overlays.stream().sorted(PRECEDENCE).toList()) {
            PriceRule rule = overlay.price;
            if (rule != null)
                leftOpenBy(pool, rule.requirements())
                        .ifPresent(open -> rules.add(new PriceRule(open, rule.factor(), rule.amount())));
        }
        return rules;
    }

    /** As {@link #rulesFor}.  */
    public static List<CapacityRule> capacityFor(NodePool pool, List<NodeOverlay> overlays) {
        return overlays.stream()
                .sorted(PRECEDENCE)
                .flatMap(overlay -> Stream.ofNullable(overlay.capacity))
                .flatMap(
                        rule -> leftOpenBy(pool, rule.requirements())
                                .map(open -> new CapacityRule(rule.overlay(), open, rule.amounts()))
                                .stream())
                .toList();
    }

    /** Empty if the pool's own labels fail one of the requirements. */
    private static Optional<List<Requirement>> leftOpenBy(NodePool pool, List<Requirement> requirements) {
        var labels = new HashMap<>(pool.template().labels());
        labels.keySet().removeIf(WellKnownLabels::includes);
        labels.put(Keys.NODE_POOL, pool.name());
        Map<Boolean, List<Requirement>> ofPool = requirements.stream()
                .collect(Collectors.partitioningBy(requirement -> labels.containsKey(requirement.key())));
        return Requirement.allMatch(ofPool.getOrDefault(true, List.of()), labels)
                ? Optional.of(ofPool.getOrDefault(false, List.of()))
                : Optional.empty();
    }
}
