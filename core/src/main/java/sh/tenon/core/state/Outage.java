package sh.tenon.core.state;

import java.time.Instant;

/**
 * Something that is not to be asked for until a time.
 *
 * @param scope what it covers; see {@link Kind}
 * @param message what happened, with EC2's code where there is one
 */
public record Outage(Kind kind, String scope, Instant until, String message) implements Item {
    public enum Kind {
        /** Scope: {@link #offering}. */
        STOCK_OUT,
        /** Scope: {@link #offering}, after an interruption or a rebalance recommendation. */
        AT_RISK,
        /** Scope: {@code type/capacity-type}, or the capacity type alone for all of it. Quotas know no zones. */
        QUOTA,
        /** Scope: a subnet id. */
        SUBNET_FULL,
        /** Scope: empty. EC2 asked for a pause in all launches. */
        THROTTLED
    }

    public static String offering(String instanceType, String zone, String capacityType) {
        return instanceType + "/" + zone + "/" + capacityType;
    }

    @Override
    public String key() {
        return "outage#" + kind + "#" + scope;
    }
}
