package sh.tenon.core.scheduling.repack;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import sh.tenon.core.scheduling.index.RemainingLimits;
import sh.tenon.core.scheduling.index.ResourceVectors;

/**
 * Finds the most valuable items that fit in one node, by a depth-first search of limited length. It tries first the items that are worth most for
 * the room that they take, and leaves a branch as soon as filling the free room at the best rate that is left could not win.
 */
final class Knapsack {
    private static final int MAX_STEPS = 2_000;

    private record Choice(ItemCount wanted, long[] request, double value) {}

    private final List<Choice> choices = new ArrayList<>();
    private final SearchBudget searchBudget;

    /** @param values by the items' order. One that is no smaller than a plentiful other, and worth no more, is left out */
    Knapsack(List<ItemCount> items, double[] values, SearchBudget searchBudget) {
        this.searchBudget = searchBudget;
        IntStream.range(0, values.length)
                .filter(row -> values[row] > RemainingLimits.ROUNDING)
                .mapToObj(row -> new Choice(items.get(row), items.get(row).item().request, values[row]))
                .sorted(Comparator.comparingDouble(choice -> -choice.value()))
                .forEach(choice -> {
                    if (choices.stream()
                            .noneMatch(better ->
                                    better.wanted().count() >= choice.wanted().count()
                                            && ResourceVectors.fits(better.request(), choice.request())))
                        choices.add(choice);
                });
        searchBudget.spend((long) values.length * choices.size() / 2);
    }

    /** Empty if it finds nothing that is worth more than this. */
    List<ItemCount> fill(long[] room, double toBeat) {
        var search = new Search(room, toBeat);
        search.from(0, 0);
        searchBudget.spend(10L * choices.size() + 2L * search.steps);
        return IntStream.range(0, search.best.length)
                .filter(at -> search.best[at] > 0)
                .mapToObj(at -> new ItemCount(search.order[at].wanted().item(), search.best[at]))
                .toList();
    }

    private final class Search {
        final long[] free;
        final Choice[] order;
        /** By place in the order and by resource, the most value for one unit of it among the items from there on. */
        final double[][] rates;

        final int[] taken;
        int[] best = {};
        double bestValue;
        int steps;

        Search(long[] room, double toBeat) {
            free = room.clone();
            bestValue = toBeat;
            order = choices.stream()
                    .filter(choice -> ResourceVectors.fits(choice.request(), room))
                    .sorted(Comparator.comparingDouble(choice -> share(choice.request(), room) / choice.value()))
                    .toArray(Choice[]::new);
            taken = new int[order.length];
            rates = new double[order.length + 1][room.length];
            for (int at = order.length - 1; at >= 0; at--) {
                for (int r = 0; r < room.length; r++)
                    rates[at][r] = Math.max(
                            rates[at + 1][r],
                            order[at].value() / (double) order[at].request()[r]);
            }
        }

        void from(int first, double value) {
            if (value > bestValue) {
                bestValue = value;
                best = taken.clone();
            }
            for (int at = first; at < order.length && steps++ < MAX_STEPS && couldWin(at, value); at++) {
                Choice choice = order[at];
                if (taken[at] == choice.wanted().count() || !ResourceVectors.fits(choice.request(), free)) continue;
                taken[at]++;
                ResourceVectors.add(free, choice.request(), -1);
                from(at, value + choice.value());
                ResourceVectors.add(free, choice.request(), 1);
                taken[at]--;
            }
        }

        boolean couldWin(int at, double value) {
            for (int r = 0; r < free.length; r++) {
                if (Double.isFinite(rates[at][r]) && value + rates[at][r] * (double) free[r] <= bestValue) return false;
            }
            return true;
        }
    }

    /** The largest part of the room that the request takes in any resource. */
    private static double share(long[] request, long[] room) {
        double share = 0;
        for (int r = 0; r < request.length; r++)
            share = Math.max(share, (double) request[r] / (double) Math.max(1, room[r]));
        return share;
    }
}
