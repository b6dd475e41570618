package sh.tenon.core.scheduling;

import java.util.LinkedHashSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A node of items, and its price. Nothing changes a bin once it is made. */
record Bin(Quote quote, long[] load, List<Lot> lots) {
    double cost() {
        return quote.cost();
    }

    static double cost(List<Bin> bins) {
        double cost = 0;
        for (Bin bin : bins) cost += bin.cost();
        return cost;
    }

    /**
     * The cheapest node for all the lots together that the limits allow, or null. It is in the best home that one of
     * them can have, and takes none of them to a lighter pool than it could have had alone.
     */
    static @Nullable Bin holding(List<Lot> lots, Limits limits) {
        long[] load = new long[lots.get(0).item().request.length];
        var company = new Company();
        var homes = new LinkedHashSet<Home>();
        int weight = Integer.MIN_VALUE;
        for (Lot lot : lots) {
            Item item = lot.item();
            Amounts.add(load, item.request, lot.count());
            for (int i = 0; i < lot.count() && !item.quotas.isEmpty(); i++) {
                if (!company.admits(item.quotas)) return null;
                company.add(item.quotas);
            }
            List<Home> best = limits.bestHomes(item.homes, item.request);
            if (best.isEmpty()) return null;
            homes.addAll(best);
            weight = Math.max(weight, best.get(0).weight());
        }
        Quote cheapest = null;
        for (Home home : homes) {
            if (home.weight() < weight) continue;
            Menu menu = home.menu();
            for (Lot lot : lots) menu = menu.and(lot.item().menu(menu.lane));
            Quote quote = Amounts.fits(load, menu.most()) ? limits.quote(menu, load, null) : null;
            if (quote != null && (cheapest == null || quote.cost() < cheapest.cost())) cheapest = quote;
        }
        return cheapest == null ? null : new Bin(cheapest, load, lots);
    }
}
