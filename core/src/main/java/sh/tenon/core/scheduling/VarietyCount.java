package sh.tenon.core.scheduling;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Collects, from offers that come cheapest first, the few that a request needs to meet its pool's {@code minValues}. */
final class VarietyCount {
    private final Lane lane;
    private final List<Set<String>> values = new ArrayList<>();
    private final List<Integer> needed = new ArrayList<>();

    VarietyCount(Lane lane) {
        this.lane = lane;
        lane.varieties.forEach(variety -> values.add(new HashSet<>()));
    }

    /** Whether the offer is needed. The first always is. */
    boolean add(int offer) {
        boolean helps = needed.isEmpty();
        for (int v = 0; v < values.size(); v++) {
            Lane.Variety variety = lane.varieties.get(v);
            String value = lane.shelf.label(offer, variety.key());
            if (values.get(v).size() < variety.least() && !value.equals(Shelf.ABSENT))
                helps |= values.get(v).add(value);
        }
        if (helps) needed.add(offer);
        return helps;
    }

    boolean met() {
        for (int v = 0; v < values.size(); v++) {
            if (values.get(v).size() < lane.varieties.get(v).least()) return false;
        }
        return !needed.isEmpty();
    }

    int[] needed() {
        return needed.stream().mapToInt(Integer::intValue).toArray();
    }
}
