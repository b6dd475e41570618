package sh.tenon.core.catalog;

/** The ways to buy an instance, most preferred first. */
public enum CapacityType {
    RESERVED("reserved"),
    SPOT("spot"),
    ON_DEMAND("on-demand");

    private final String label;

    CapacityType(String label) {
        this.label = label;
    }

    /** The value of {@code karpenter.sh/capacity-type}. */
    public String label() {
        return label;
    }
}
