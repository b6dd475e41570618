package sh.tenon.core.scheduling;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Packs any lots. Those that would open the same kinds of node are a family, and are packed together, the choosiest family
 * first; later families ride free in the room that it leaves. What a tier's limits refuse moves on to its next tier.
 */
final class Families {
    /** So many of the waiting stocks are tried in each bin's spare room. */
    private static final int MOST_RIDERS_TRIED = 256;

    /** Families in later tiers go first, since pods of earlier ones can often ride with them but not the reverse. */
    private static final Comparator<List<Home>> CHOOSIEST = Comparator.<List<Home>, Home>comparing(
                    homes -> homes.get(0), Home.TIER.reversed())
            .thenComparingInt(homes -> homes.stream()
                    .mapToInt(home -> home.menu().offers.cardinality())
                    .sum());

    private final Limits limits;
    private final Effort effort;
    private final Map<List<Home>, List<Stock>> waiting = new LinkedHashMap<>();
    private final List<Bin> bins = new ArrayList<>();

    private Families(Limits limits, Effort effort) {
        this.limits = limits;
        this.effort = effort;
    }

    /** Bins for all the lots, taken from the limits; or null, with the limits as they were. */
    static @Nullable List<Bin> pack(List<Lot> lots, Limits limits, Greedy.Style style, Effort effort) {
        var families = new Families(limits, effort);
        if (lots.stream().allMatch(lot -> families.enlist(lot.item(), lot.count())) && families.packAll(style)) {
            return families.bins;
        }
        families.bins.forEach(bin -> limits.release(bin.quote()));
        return null;
    }

    private boolean enlist(Item item, int count) {
        List<Home> homes = limits.bestHomes(item.homes, item.request);
        if (homes.isEmpty()) return false;
        var family = new ArrayList<Home>(homes.size());
        var menus = new ArrayList<Menu>(homes.size());
        for (Home home : homes) {
            menus.add(home.menu());
            family.add(home.widened(item.unsettled));
        }
        effort.spend(20);
        waiting.computeIfAbsent(family, unused -> new ArrayList<>()).add(new Stock(item, menus, count));
        return true;
    }

    private boolean packAll(Greedy.Style style) {
        while (!waiting.isEmpty()) {
            List<Home> family = Collections.min(waiting.keySet(), CHOOSIEST);
            List<Stock> stocks = requireNonNull(waiting.remove(family));
            stocks.removeIf(stock -> stock.left == 0);
            var greedy = new Greedy(stocks, family.stream().map(Home::menu).toList(), limits, style, effort);
            int before = bins.size();
            bins.addAll(greedy.pack());
            if (effort.late()) return false;
            for (Stock stock : greedy.refused()) {
                if (!enlist(stock.item, stock.left)) return false;
            }
            if (!waiting.isEmpty()) seatRiders(bins.subList(before, bins.size()));
        }
        return true;
    }

    private void seatRiders(List<Bin> fresh) {
        var riders = new ArrayList<Stock>();
        waiting.values().forEach(riders::addAll);
        riders.removeIf(stock -> stock.left == 0);
        riders.sort(Comparator.comparingLong(stock -> -stock.request[0]));
        int stride = 1 + riders.size() / MOST_RIDERS_TRIED;
        for (int b = 0; b < fresh.size(); b++) {
            Bin bin = fresh.get(b);
            effort.spend(riders.size() / stride);
            for (int r = b % stride; r < riders.size(); r += stride) bin = seat(riders.get(r), bin);
            fresh.set(b, bin);
        }
    }

    /** The bin with as many units of the stock as it takes at no cost. */
    private Bin seat(Stock stock, Bin bin) {
        Item item = stock.item;
        if (stock.left == 0
                || !Amounts.fitsBeside(item.request, bin.load(), bin.quote().room())) return bin;
        Menu menu = bin.quote().menu().and(item.menu(bin.quote().lane()));
        if (menu.isEmpty()) return bin;
        Company company = item.quotas.isEmpty() ? new Company() : companyOf(bin);
        long[] load = bin.load().clone();
        int units = 0;
        while (units < stock.left
                && Amounts.fitsBeside(item.request, load, bin.quote().room())
                && company.admits(item.quotas)) {
            Amounts.add(load, item.request, 1);
            company.add(item.quotas);
            units++;
        }
        Quote quote = units == 0 ? null : limits.quote(menu, load, bin.quote());
        effort.spend(menu.leads().length / 2);
        if (quote == null || quote.cost() > bin.cost()) return bin;
        limits.release(bin.quote());
        limits.take(quote);
        stock.left -= units;
        var lots = new ArrayList<>(bin.lots());
        lots.add(new Lot(item, units));
        return new Bin(quote, load, lots);
    }

    private static Company companyOf(Bin bin) {
        var company = new Company();
        for (Lot lot : bin.lots()) {
            for (int i = 0; i < lot.count(); i++) company.add(lot.item().quotas);
        }
        return company;
    }
}
