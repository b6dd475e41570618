package sh.tenon.core.scheduling;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.jspecify.annotations.Nullable;

/**
 * Packs a family, the items that would open the same kinds of node, by buying the best value again and again.
 *
 * <p>Each step prices the resources for what is left ({@link UnitPrices}), fills a node of each size that could be the best
 * buy ({@link Filler}), and keeps the one whose contents are worth most for each dollar. If many such nodes could be
 * filled it buys half of them, since prices shift as items run out. Only a window of the items is in play at once, so the
 * time grows in step with their number.
 */
final class Greedy {
    private static final int WINDOW = 640;
    /** A size is not tried unless it could beat the best so far by this much. */
    private static final double WORTH_TRYING = 1.002;

    private static final double SETTLED_URGENCY = 0.05;
    private static final double SOLITARY_URGENCY = 0.5;

    /** How one run differs from another. With no noise it is the plain greedy. */
    record Style(double leanToLarge, double noise, long seed) {
        static final Style PLAIN = new Style(0.05, 0, 1);
    }

    private record Candidate(Menu.Size size, double promise) {}

    private record Buy(Quote quote, long[] load, int[] taken, double value) {}

    private final List<Menu> unsettled;
    private final Limits limits;
    private final Style style;
    private final Effort effort;
    private final Random random;
    private final List<Stock> window = new ArrayList<>();
    private final Deque<Stock> waiting;
    private final List<Bin> bins = new ArrayList<>();
    private final List<Stock> refused = new ArrayList<>();

    /** @param unsettled the homes of those of the stocks that have no domain to keep to */
    Greedy(List<Stock> stocks, List<Menu> unsettled, Limits limits, Style style, Effort effort) {
        this.unsettled = unsettled;
        this.limits = limits;
        this.style = style;
        this.effort = effort;
        random = new Random(style.seed());
        var mixed = new ArrayList<>(stocks);
        Collections.shuffle(mixed, random);
        waiting = new ArrayDeque<>(mixed);
    }

    /** Buys bins from the limits until no stock is left, the limits refuse what is, or the deadline passes. */
    List<Bin> pack() {
        while (!effort.late()) {
            window.removeIf(stock -> stock.left == 0);
            while (window.size() < WINDOW && !waiting.isEmpty()) window.add(waiting.poll());
            if (window.isEmpty()) break;
            step(nextHomes());
        }
        return bins;
    }

    /** The stocks of which the limits allowed no more. */
    List<Stock> refused() {
        return refused;
    }

    /** The settled domain with most left to pack. Items that may go anywhere fill its gaps, and are packed last. */
    private List<Menu> nextHomes() {
        var units = new LinkedHashMap<List<Menu>, Integer>();
        for (Stock stock : window) {
            if (!stock.homes.equals(unsettled)) units.merge(stock.homes, stock.left, Integer::sum);
        }
        effort.spend(window.size());
        return units.isEmpty()
                ? unsettled
                : Collections.max(units.entrySet(), Map.Entry.comparingByValue())
                        .getKey();
    }

    private void step(List<Menu> homes) {
        Stock[] stocks = window.stream().filter(stock -> covers(stock, homes)).toArray(Stock[]::new);
        long[] least = stocks[0].request.clone();
        double[] demand = new double[least.length];
        for (Stock stock : stocks) {
            for (int r = 0; r < least.length; r++) {
                least[r] = Math.min(least[r], stock.request[r]);
                demand[r] += (double) stock.request[r] * stock.left;
            }
        }
        var sizes = new ArrayList<Menu.Size>();
        for (Menu home : homes) {
            for (Menu.Size size : home.sizes()) {
                if (Amounts.fits(least, size.room())) sizes.add(size);
            }
        }
        double[] prices = UnitPrices.of(sizes, demand);
        effort.spend(4L * stocks.length + 20L * sizes.size());
        appraise(stocks, homes);
        Buy buy = best(stocks, sizes, prices, demand);
        if (buy == null) buy = alone(stocks, homes);
        if (buy != null) repeat(buy, stocks);
    }

    private static boolean covers(Stock stock, List<Menu> homes) {
        if (stock.homes.equals(homes)) return true;
        for (Menu home : homes) {
            if (!home.and(stock.item.menu(home.lane)).equals(home)) return false;
        }
        return true;
    }

    /** Items with a ceiling for each node are urgent in proportion to the number of nodes that they still need. */
    private void appraise(Stock[] stocks, List<Menu> homes) {
        int mostSolitary = 1;
        for (Stock stock : stocks) {
            if (!stock.item.quotas.isEmpty()) mostSolitary = Math.max(mostSolitary, stock.left);
        }
        for (Stock stock : stocks) {
            stock.urgency = style.noise() == 0 ? 0 : style.noise() * random.nextDouble();
            if (stock.homes.equals(homes)) stock.urgency += SETTLED_URGENCY;
            if (!stock.item.quotas.isEmpty()) stock.urgency += SOLITARY_URGENCY * stock.left / mostSolitary;
        }
    }

    private @Nullable Buy best(Stock[] stocks, List<Menu.Size> sizes, double[] prices, double[] demand) {
        var candidates = new ArrayList<Candidate>();
        for (Menu.Size size : sizes) {
            double worth = 0;
            for (int r = 0; r < prices.length; r++) worth += prices[r] * Math.min(demand[r], (double) size.room()[r]);
            candidates.add(new Candidate(size, perDollar(worth, size.cost())));
        }
        candidates.sort(Comparator.<Candidate>comparingDouble(candidate -> -candidate.promise())
                .thenComparingDouble(candidate -> candidate.size().cost()));
        var filler = new Filler(stocks, prices, style.leanToLarge(), effort);
        Buy best = null;
        for (Candidate candidate : candidates) {
            if (best != null && candidate.promise() < best.value() * WORTH_TRYING) break;
            long[] load = filler.fill(candidate.size());
            if (Arrays.stream(filler.taken()).noneMatch(units -> units > 0)) continue;
            Quote quote = limits.quote(candidate.size().menu(), load, null);
            effort.spend(candidate.size().menu().leads().length / 2);
            if (quote == null) continue;
            double value = perDollar(Amounts.worth(load, prices), quote.cost());
            if (best != null && value <= best.value()) continue;
            value = perDollar(relief(load, demand, prices, sizes), quote.cost());
            if (style.noise() > 0) value *= 1 + style.noise() * random.nextDouble();
            if (best == null || value > best.value())
                best = new Buy(quote, load, filler.taken().clone(), value);
        }
        return best;
    }

    /**
     * How much less the demand would cost without the load. That is the load's worth unless it changes the prices: the last
     * node of a memory-rich type is often needed only in part, and a smaller one should be bought.
     */
    private double relief(long[] load, double[] demand, double[] prices, List<Menu.Size> sizes) {
        double[] rest = new double[demand.length];
        for (int r = 0; r < rest.length; r++) rest[r] = Math.max(0, demand[r] - (double) load[r]);
        double[] after = UnitPrices.of(sizes, rest);
        effort.spend(10L * sizes.size());
        double relief = 0;
        for (int r = 0; r < rest.length; r++) relief += demand[r] * prices[r] - rest[r] * after[r];
        return relief;
    }

    /** Rounded, so that sizes which are equally good tie, and the smallest wins. */
    private static double perDollar(double worth, double cost) {
        return Math.rint(worth / Math.max(cost, Double.MIN_NORMAL) / Limits.ROUNDING);
    }

    /** When no size will do, as near a limit: a node for one unit, or the news that there is none. */
    private @Nullable Buy alone(Stock[] stocks, List<Menu> homes) {
        for (int s = 0; s < stocks.length; s++) {
            Stock stock = stocks[s];
            if (!stock.homes.equals(homes)) continue;
            for (Menu home : homes) {
                Quote quote = limits.quote(home, stock.request, null);
                if (quote == null) continue;
                int[] taken = new int[stocks.length];
                taken[s] = 1;
                return new Buy(quote, stock.request, taken, 0);
            }
            refused.add(new Stock(stock.item, homes, stock.left));
            stock.left = 0;
        }
        return null;
    }

    private void repeat(Buy buy, Stock[] stocks) {
        var lots = new ArrayList<Lot>();
        int possible = Integer.MAX_VALUE;
        for (int s = 0; s < stocks.length; s++) {
            if (buy.taken()[s] == 0) continue;
            lots.add(new Lot(stocks[s].item, buy.taken()[s]));
            possible = Math.min(possible, stocks[s].left / buy.taken()[s]);
        }
        var bin = new Bin(buy.quote(), buy.load(), lots);
        int bought = 0;
        do {
            limits.take(bin.quote());
            bins.add(bin);
        } while (++bought < possible / 2 && limits.allows(bin.quote()));
        for (int s = 0; s < stocks.length; s++) stocks[s].left -= bought * buy.taken()[s];
    }
}
