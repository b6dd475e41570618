package sh.tenon.core.pool;

import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.cluster.Requirement;

/**
 * What the user really pays, where that is not the list price. The first rule that covers an offering decides, and overlays come before discounts.
 *
 * @param hourlyNodeCost USD an hour for each node, such as an agent's licence
 */
public record PriceAdjustments(List<PriceRule> overlays, List<PriceRule> discounts, double hourlyNodeCost) {
    public static final PriceAdjustments LIST = of(Map.of(), 0);

    /**
     * From a pool's annotations.
     *
     * @param discountPercent by {@code family/capacity-type}, family, or capacity type; the first of these that is present
     *     applies. A family alone leaves spot as it is, because Savings Plans do.
     */
    public static PriceAdjustments of(Map<String, Double> discountPercent, double hourlyNodeCost) {
        return new PriceAdjustments(
                List.of(),
                new TreeMap<>(discountPercent)
                        .entrySet().stream()
                                .sorted(Comparator.comparingInt(entry ->
                                        entry.getKey().contains("/") ? 0 : isCapacityType(entry.getKey()) ? 2 : 1))
                                .map(entry ->
                                        new PriceRule(requirements(entry.getKey()), 1 - entry.getValue() / 100, 0))
                                .toList(),
                hourlyNodeCost);
    }

    public PriceAdjustments withOverlays(List<PriceRule> rules) {
        return new PriceAdjustments(rules, discounts, hourlyNodeCost);
    }

    public boolean changesInstancePrices() {
        return !overlays.isEmpty() || !discounts.isEmpty();
    }

    /** USD an hour for the instance alone. */
    public double price(NodeType type, Offering offering) {
        for (List<PriceRule> rules : List.of(overlays, discounts)) {
            for (PriceRule rule : rules) {
                if (rule.covers(type, offering))
                    return Math.max(0, offering.hourlyPrice() * rule.factor() + rule.amount());
            }
        }
        return offering.hourlyPrice();
    }

    private static List<Requirement> requirements(String key) {
        if (isCapacityType(key)) return List.of(Requirement.in(Keys.CAPACITY_TYPE, key));
        String[] parts = key.split("/", 2);
        return List.of(
                Requirement.in(Keys.INSTANCE_FAMILY, parts[0]),
                parts.length == 2
                        ? Requirement.in(Keys.CAPACITY_TYPE, parts[1])
                        : Requirement.of(Keys.CAPACITY_TYPE, Requirement.Operator.NOT_IN, CapacityType.SPOT.label()));
    }

    private static boolean isCapacityType(String key) {
        return Arrays.stream(CapacityType.values())
                .anyMatch(type -> type.label().equals(key));
    }
}
