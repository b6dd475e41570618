package sh.tenon.core.scheduling;

import java.util.ArrayList;
import java.util.List;

/** Arithmetic on amounts that are held as arrays, one place for each resource that the problem's pods ask for. */
final class Amounts {
    private Amounts() {}

    static boolean fits(long[] load, long[] room) {
        for (int r = 0; r < load.length; r++) {
            if (load[r] > room[r]) return false;
        }
        return true;
    }

    /** Whether the request fits beside the load. It cannot overflow, however much is asked for. */
    static boolean fitsBeside(long[] request, long[] load, long[] room) {
        for (int r = 0; r < load.length; r++) {
            if (request[r] > room[r] - load[r]) return false;
        }
        return true;
    }

    static long[] sum(long[] a, long[] b) {
        long[] sum = a.clone();
        add(sum, b, 1);
        return sum;
    }

    static void add(long[] total, long[] amounts, int times) {
        for (int r = 0; r < total.length; r++) total[r] += amounts[r] * times;
    }

    static void raise(long[] most, long[] amounts) {
        for (int r = 0; r < most.length; r++) most[r] = Math.max(most[r], amounts[r]);
    }

    static double worth(long[] amounts, double[] prices) {
        double worth = 0;
        for (int r = 0; r < amounts.length; r++) worth += amounts[r] * prices[r];
        return worth;
    }

    /** The amounts as a value that can be a key. */
    static List<Long> key(long[] amounts) {
        var boxed = new ArrayList<Long>(amounts.length);
        for (long amount : amounts) boxed.add(amount);
        return boxed;
    }
}
