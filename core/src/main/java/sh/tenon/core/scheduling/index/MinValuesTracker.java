package sh.tenon.core.scheduling.index;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Collects, from offers that come cheapest first, the few that a request needs to meet its pool's {@code minValues}. */
final class MinValuesTracker {
    private final NodeSource nodeSource;
    private final List<Set<String>> values = new ArrayList<>();
    private final List<Integer> needed = new ArrayList<>();

    MinValuesTracker(NodeSource nodeSource) {
        this.nodeSource = nodeSource;
        nodeSource.minValuesRules.forEach(minValues -> values.add(new HashSet<>()));
    }

    /** Whether the offer is needed. The first always is. */
    boolean add(int offer) {
        boolean helps = needed.isEmpty();
        for (int v = 0; v < values.size(); v++) {
            NodeSource.MinValues minValues = nodeSource.minValuesRules.get(v);
            if (values.get(v).size() < minValues.min())
                helps |= values.get(v).addAll(minValues.valuesOf(nodeSource.index.offers[offer]));
        }
        if (helps) needed.add(offer);
        return helps;
    }

    boolean met() {
        for (int v = 0; v < values.size(); v++) {
            if (values.get(v).size() < nodeSource.minValuesRules.get(v).min()) return false;
        }
        return !needed.isEmpty();
    }

    int[] needed() {
        return needed.stream().mapToInt(Integer::intValue).toArray();
    }
}
