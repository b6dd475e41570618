package sh.tenon.core.scheduling;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Some units of an item. */
record Lot(Item item, int count) {
    static List<Lot> of(Map<Item, Integer> counts) {
        var lots = new ArrayList<Lot>(counts.size());
        counts.forEach((item, count) -> lots.add(new Lot(item, count)));
        return lots;
    }

    /** All that the bins hold, each item once. */
    static List<Lot> in(List<Bin> bins) {
        var counts = new LinkedHashMap<Item, Integer>();
        for (Bin bin : bins) bin.lots().forEach(lot -> counts.merge(lot.item(), lot.count(), Integer::sum));
        return of(counts);
    }
}
