package sh.tenon.core.scheduling;

import java.util.Arrays;
import java.util.List;

/**
 * Fills one node of a given size. It keeps taking the item whose requests point most nearly the way that the free room
 * does, so that CPU and memory run out together, with a slight lean to large items, so that small ones are left for gaps.
 */
final class Filler {
    /** Even a resource that is free at the margin must count for something, or it would run out unnoticed. */
    private static final double LEAST_WEIGHT = 0.01;
    /** While the room is many times an item, any good match will do, and only this many are looked at. */
    private static final int SAMPLE = 24;

    private static final double ROOMY = 5;
    /** No pick takes more than this part of what the room could hold of it, so later picks can still correct it. */
    private static final int PART = 5;

    private final Stock[] stocks;
    private final double[] prices;
    private final double leanToLarge;
    private final Effort effort;
    private final int resources;
    /** By stock: its weighted requests as a unit vector, and then the rest of its score. */
    private final double[] traits;

    private final int[] live;
    private final int[] taken;

    Filler(Stock[] stocks, double[] prices, double leanToLarge, Effort effort) {
        this.stocks = stocks;
        this.prices = prices;
        this.leanToLarge = leanToLarge;
        this.effort = effort;
        resources = prices.length;
        traits = new double[stocks.length * (resources + 1)];
        live = new int[stocks.length];
        taken = new int[stocks.length];
    }

    /** Fills the size, and returns the load. {@link #taken} then says with what. */
    long[] fill(Menu.Size size) {
        long[] free = size.room().clone();
        double[] weights = new double[resources];
        for (int r = 0; r < resources; r++) {
            double room = (double) Math.max(1, free[r]);
            weights[r] = Math.sqrt(prices[r] * room + LEAST_WEIGHT * size.cost() + Double.MIN_NORMAL) / room;
        }
        Arrays.fill(taken, 0);
        int count = describe(free, weights);
        var company = new Company();
        double[] wanted = new double[resources];
        int from = 0;
        for (boolean roomy = true; count > 0; ) {
            direction(free, weights, wanted, 0);
            int best = -1;
            double bestScore = Double.NEGATIVE_INFINITY;
            int looks = roomy ? Math.min(count, SAMPLE) : count;
            effort.spend(looks);
            int at = roomy && count > SAMPLE ? from % (count - SAMPLE + 1) : 0;
            for (int end = at + looks; at < Math.min(end, count); ) {
                int s = live[at];
                if (!Amounts.fits(stocks[s].request, free)) {
                    live[at] = live[--count];
                    continue;
                }
                double score = score(s, wanted);
                if (score > bestScore) {
                    bestScore = score;
                    best = at;
                }
                at++;
            }
            from += SAMPLE;
            if (best < 0) continue;
            int s = live[best];
            long times = timesIn(stocks[s].request, free);
            roomy = times >= 4 * ROOMY || (roomy && times >= ROOMY);
            if (!take(s, times, free, company)) live[best] = live[--count];
        }
        long[] load = size.room().clone();
        Amounts.add(load, free, -1);
        return load;
    }

    /** By stock, the units in the last fill. */
    int[] taken() {
        return taken;
    }

    /** Works out the traits of the stocks that fit, lists them as live, and returns their number. */
    private int describe(long[] room, double[] weights) {
        effort.spend(2L * stocks.length);
        int count = 0;
        double longest = Double.MIN_NORMAL;
        for (int s = 0; s < stocks.length; s++) {
            if (!Amounts.fits(stocks[s].request, room)) continue;
            live[count++] = s;
            double length = direction(stocks[s].request, weights, traits, s * (resources + 1));
            traits[s * (resources + 1) + resources] = length;
            longest = Math.max(longest, length);
        }
        for (int at = 0; at < count; at++) {
            int rest = live[at] * (resources + 1) + resources;
            traits[rest] = leanToLarge * traits[rest] / longest + stocks[live[at]].urgency;
        }
        return count;
    }

    /** Writes the weighted amounts as a unit vector, and returns the length that they had. */
    private double direction(long[] amounts, double[] weights, double[] into, int offset) {
        double squares = 0;
        for (int r = 0; r < resources; r++) {
            into[offset + r] = amounts[r] * weights[r];
            squares += into[offset + r] * into[offset + r];
        }
        double length = Math.sqrt(squares);
        for (int r = 0; length > 0 && r < resources; r++) into[offset + r] /= length;
        return length;
    }

    private double score(int s, double[] wanted) {
        int offset = s * (resources + 1);
        double score = traits[offset + resources];
        for (int r = 0; r < resources; r++) score += traits[offset + r] * wanted[r];
        return score;
    }

    /** Takes what it should of a stock, and says whether more of it could follow. */
    private boolean take(int s, long times, long[] free, Company company) {
        Stock stock = stocks[s];
        List<Company.Quota> quotas = stock.item.quotas;
        if (!company.admits(quotas)) return false;
        company.add(quotas);
        int units = quotas.isEmpty() ? (int) Math.min(stock.left - taken[s], Math.max(1, times / PART)) : 1;
        taken[s] += units;
        Amounts.add(free, stock.request, -units);
        return taken[s] < stock.left && company.admits(quotas);
    }

    private static long timesIn(long[] request, long[] room) {
        long times = Integer.MAX_VALUE;
        for (int r = 0; r < request.length; r++) {
            if (request[r] > 0) times = Math.min(times, room[r] / request[r]);
        }
        return times;
    }
}
