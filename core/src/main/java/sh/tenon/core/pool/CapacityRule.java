package sh.tenon.core.pool;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.cluster.Requirement;

/** The extended resources that an overlay declares. As in Karpenter, a type has them if any of its offerings meets the requirements. */
public record CapacityRule(String overlay, List<Requirement> requirements, Map<String, Long> amounts) {
    public boolean covers(NodeType type) {
        return type.offerings().stream().anyMatch(offering -> PriceRule.allMatch(requirements, type, offering));
    }

    /** For each resource, the amount in the first rule that covers the type and names it. */
    public static Map<String, Long> declared(List<CapacityRule> rules, NodeType type) {
        var amounts = new HashMap<String, Long>();
        rules.stream().filter(rule -> rule.covers(type)).forEach(rule -> rule.amounts.forEach(amounts::putIfAbsent));
        return amounts;
    }
}
