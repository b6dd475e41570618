package sh.tenon.core.scheduling.repack;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.ObjIntConsumer;

/**
 * The linear program of {@link PatternPacker}: how many nodes of each pattern, in fractions, hold every item at the least cost. It has a row for each
 * item, and is solved by the revised simplex method, which can go on from where it was when patterns are added.
 */
final class PatternProgram {
    private static final double TINY = 1e-7;

    /** So many units of the items of these rows, on a node of this cost. */
    record Pattern(int[] rows, int[] counts, double cost) {
        double worth(double[] values) {
            double worth = 0;
            for (int k = 0; k < rows.length; k++) worth += values[rows[k]] * counts[k];
            return worth;
        }
    }

    private final List<Pattern> patterns = new ArrayList<>();
    private final SearchBudget searchBudget;
    private final Pattern[] basis;
    private final double[][] inverse;
    /** By place in the basis. */
    private final double[] nodes;

    private final double[] values;

    /** @param singles by row, a node that holds one unit of that item and nothing else. They are the first solution */
    PatternProgram(int[] demand, List<Pattern> singles, SearchBudget searchBudget) {
        this.searchBudget = searchBudget;
        basis = singles.toArray(Pattern[]::new);
        inverse = new double[demand.length][demand.length];
        nodes = new double[demand.length];
        values = new double[demand.length];
        for (int row = 0; row < demand.length; row++) {
            inverse[row][row] = 1;
            // A little more of each, and unequally so, keeps the method from circling among solutions of equal cost.
            nodes[row] = demand[row] + 1e-4 * (1 + row / (double) demand.length);
            values[row] = basis[row].cost();
            // Leaving a place empty is free.
            patterns.add(new Pattern(new int[] {row}, new int[] {-1}, 0));
        }
        patterns.addAll(singles);
    }

    void add(Pattern pattern) {
        patterns.add(pattern);
    }

    /** By row, what one more unit of the item would add to the cost. */
    double[] values() {
        return values;
    }

    /** Each pattern of the solution, with its whole number of nodes. */
    void forEachUsed(ObjIntConsumer<Pattern> action) {
        for (int place = 0; place < basis.length; place++) {
            if (basis[place].counts()[0] > 0) action.accept(basis[place], (int) (nodes[place] + 0.01));
        }
    }

    void optimize(BooleanSupplier stop) {
        while (!stop.getAsBoolean()) {
            Pattern best = null;
            double bestGain = TINY;
            for (Pattern pattern : patterns) {
                double gain = pattern.worth(values) - pattern.cost();
                if (gain > bestGain) {
                    best = pattern;
                    bestGain = gain;
                }
            }
            searchBudget.spend(patterns.size());
            if (best == null || !enter(best, bestGain)) return;
        }
    }

    private boolean enter(Pattern pattern, double gain) {
        double[] displaced = new double[basis.length];
        int leaving = -1;
        for (int place = 0; place < basis.length; place++) {
            displaced[place] = pattern.worth(inverse[place]);
            if (displaced[place] > TINY
                    && (leaving < 0 || nodes[place] * displaced[leaving] < nodes[leaving] * displaced[place]))
                leaving = place;
        }
        if (leaving < 0) return false;
        double[] lead = inverse[leaving];
        nodes[leaving] /= displaced[leaving];
        for (int row = 0; row < lead.length; row++) {
            lead[row] /= displaced[leaving];
            values[row] -= gain * lead[row];
        }
        for (int place = 0; place < basis.length; place++) {
            if (place == leaving || displaced[place] == 0) continue;
            nodes[place] = Math.max(0, nodes[place] - displaced[place] * nodes[leaving]);
            for (int row = 0; row < lead.length; row++) inverse[place][row] -= displaced[place] * lead[row];
        }
        basis[leaving] = pattern;
        searchBudget.spend((long) basis.length * basis.length / 8);
        return true;
    }
}
