package sh.tenon.core.cost;

/** USD that were not spent, each against a baseline of its own. They overlap, so their sum means nothing. */
public record Savings(double spot, double consolidation, double sleep) {
    public static final Savings NONE = new Savings(0, 0, 0);

    public Savings plus(Savings other) {
        return new Savings(spot + other.spot, consolidation + other.consolidation, sleep + other.sleep);
    }
}
