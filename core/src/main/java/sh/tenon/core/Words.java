package sh.tenon.core;

import java.util.Locale;

/** Figures as they read in a sentence. */
public final class Words {
    private Words() {}

    /** {@code 1 pod}, {@code 3 pods}. */
    public static String count(long count, String noun) {
        return count + " " + noun + (count == 1 ? "" : "s");
    }

    /** {@code $0.0960/h}. */
    public static String hourly(double dollars) {
        return String.format(Locale.ROOT, "$%.4f/h", dollars);
    }
}
