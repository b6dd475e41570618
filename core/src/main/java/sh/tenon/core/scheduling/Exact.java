package sh.tenon.core.scheduling;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The cheapest packing of a few units, by dynamic programming over how many of each item are packed. Each selection of
 * units is priced as one node, and the best way to pack it is that, or the best split of it in two.
 */
final class Exact {
    private static final int MOST_SELECTIONS = 256;

    private Exact() {}

    static boolean canPack(List<Lot> lots) {
        long selections = 1;
        for (Lot lot : lots) {
            selections *= lot.count() + 1L;
            if (selections > MOST_SELECTIONS) return false;
        }
        return true;
    }

    /**
     * Bins for all the lots, taken from the limits; or null, with the limits as they were. The limits are applied to each
     * node and then to the result, so near a limit it may find nothing where something exists.
     */
    static @Nullable List<Bin> pack(List<Lot> lots, Limits limits, Effort effort) {
        int selections = lots.stream().mapToInt(lot -> lot.count() + 1).reduce(1, (a, b) -> a * b);
        int[][] counts = new int[selections][];
        @Nullable Bin[] single = new Bin[selections];
        double[] cost = new double[selections];
        int[] firstBin = new int[selections];
        for (int selection = 1; selection < selections; selection++) {
            counts[selection] = countsOf(selection, lots);
            single[selection] = Bin.holding(lotsOf(counts[selection], lots), limits);
            cost[selection] = Double.POSITIVE_INFINITY;
            // Small nodes are met first, and keep their place at equal cost.
            for (int part = 1; part <= selection; part++) {
                Bin bin = single[part];
                if (bin == null || !within(counts[part], counts[selection])) continue;
                if (bin.cost() + cost[selection - part] < cost[selection] - Limits.ROUNDING) {
                    cost[selection] = bin.cost() + cost[selection - part];
                    firstBin[selection] = part;
                }
            }
            effort.spend(300 + selection);
        }
        var bins = new ArrayList<Bin>();
        for (int selection = selections - 1; selection > 0; selection -= firstBin[selection]) {
            Bin bin = single[firstBin[selection]];
            if (bin == null || !limits.allows(bin.quote())) {
                bins.forEach(taken -> limits.release(taken.quote()));
                return null;
            }
            limits.take(bin.quote());
            bins.add(bin);
        }
        return bins;
    }

    /** A selection's number has a digit for each lot. */
    private static int[] countsOf(int selection, List<Lot> lots) {
        int[] counts = new int[lots.size()];
        int rest = selection;
        for (int i = 0; i < counts.length; i++) {
            counts[i] = rest % (lots.get(i).count() + 1);
            rest /= lots.get(i).count() + 1;
        }
        return counts;
    }

    private static List<Lot> lotsOf(int[] counts, List<Lot> lots) {
        var selected = new ArrayList<Lot>();
        for (int i = 0; i < counts.length; i++) {
            if (counts[i] > 0) selected.add(new Lot(lots.get(i).item(), counts[i]));
        }
        return selected;
    }

    private static boolean within(int[] part, int[] whole) {
        for (int i = 0; i < part.length; i++) {
            if (part[i] > whole[i]) return false;
        }
        return true;
    }
}
