package sh.tenon.core.scheduling;

/**
 * What a spot request is likely to cost. Price-capacity-optimized takes the cheapest of the pools that are deep enough,
 * and nobody outside EC2 knows which those are. If each type is, with one chance in three, then each rank is two thirds
 * as likely to be launched as the one before it.
 */
final class SpotPrice {
    private static final double PASSED_OVER = 2.0 / 3;

    private double chance = 1;
    private double chances;
    private double weighted;
    private int types;

    /** Takes the price of the next cheapest type. Those beyond the fifteenth are too unlikely to count. */
    void add(double cost) {
        if (types == Lane.SPOT_BREADTH) return;
        types++;
        weighted += chance * cost;
        chances += chance;
        chance *= PASSED_OVER;
    }

    int types() {
        return types;
    }

    double likely() {
        return weighted / chances;
    }
}
