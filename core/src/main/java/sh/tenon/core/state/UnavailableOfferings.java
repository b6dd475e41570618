package sh.tenon.core.state;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Digest;

/**
 * Offerings or subnets that Tenon does not ask EC2 for until a time, as after {@code InsufficientInstanceCapacity}.
 *
 * @param scopes what it covers, each in a form that {@link Kind} gives
 * @param message what happened, with EC2's code where there is one
 */
public record UnavailableOfferings(Kind kind, List<String> scopes, Instant until, String message)
        implements StoredItem {
    /** How long an offering, a quota or a subnet is avoided once EC2 has spoken against it. */
    public static final Duration TERM = Duration.ofMinutes(3);

    public enum Kind {
        /** Scopes: {@link #offering}, {@link #inGroup} or {@link #poolInZone}. */
        STOCK_OUT,
        /** Scopes: {@link #offering}, after an interruption or a rebalance recommendation. */
        AT_RISK,
        /** Scopes: {@link #everyZone}, {@link #poolInZone}, or a capacity type for all of it. */
        QUOTA,
        /** Scopes: subnet ids. */
        SUBNET_FULL,
        /** No scopes: EC2 asked for a pause in all launches. */
        THROTTLED
    }

    public static String offering(String instanceType, String zone, String capacityType) {
        return instanceType + "/" + zone + "/" + capacityType;
    }

    /** An {@link #offering}, but only for launches into this placement group, if there is one. */
    public static String inGroup(String offering, @Nullable String placementGroupId) {
        return placementGroupId == null ? offering : offering + "/" + placementGroupId;
    }

    public static String everyZone(String instanceType, String capacityType) {
        return instanceType + "/" + capacityType;
    }

    public static String poolInZone(String pool, String zone, String capacityType) {
        return "pool:" + pool + "/" + zone + "/" + capacityType;
    }

    @Override
    public String key() {
        return "outage#" + kind + "#" + Digest.of(String.join(",", scopes), 16);
    }
}
