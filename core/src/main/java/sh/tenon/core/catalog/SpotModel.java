package sh.tenon.core.catalog;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Spot prices for where EC2's are not to be had. A family costs 30 to 42% of its on-demand price, and up to 6 points
 * more by zone. The shares are arbitrary but fixed, so that plans repeat and zones still differ.
 */
public final class SpotModel {
    private SpotModel() {}

    public static Map<String, Double> prices(String family, double onDemandPrice, List<String> zones) {
        var prices = new TreeMap<String, Double>();
        for (String zone : zones) {
            double share = 0.30 + 0.12 * fraction(family) + 0.06 * fraction(family + zone);
            prices.put(zone, Math.max(1, Math.round(onDemandPrice * share * 1e6)) / 1e6);
        }
        return prices;
    }

    /** From 0 to 1, and far apart for names that differ in one letter. */
    private static double fraction(String name) {
        return ((name.hashCode() * 0x9E3779B97F4A7C15L) >>> 40) / (double) (1 << 24);
    }
}
