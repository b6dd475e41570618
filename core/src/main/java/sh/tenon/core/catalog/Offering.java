package sh.tenon.core.catalog;

import java.time.Instant;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;

/**
 * One way to buy a type in one zone.
 *
 * @param zoneId empty if unknown
 * @param hourlyPrice USD for the instance alone; next to nothing in a reservation, which is paid for either way
 * @param reservation set exactly when the capacity type is reserved
 */
public record Offering(
        String zone,
        String zoneId,
        CapacityType capacityType,
        double hourlyPrice,
        @Nullable Reservation reservation) {
    /**
     * A capacity reservation.
     *
     * @param kind {@code default} or {@code capacity-block}
     * @param available instances that it still has room for, shared by every pool that selects it
     */
    public record Reservation(
            String id, String kind, int available, @Nullable Instant endsAt, boolean interruptible) {
        public static final String CAPACITY_BLOCK = "capacity-block";

        public Reservation withAvailable(int left) {
            return new Reservation(id, kind, left, endsAt, interruptible);
        }
    }

    public static Offering of(String zone, CapacityType capacityType, double hourlyPrice) {
        return new Offering(zone, "", capacityType, hourlyPrice, null);
    }

    /** The node labels that follow from the offering, with the older spellings of the zone. */
    public Map<String, String> labels() {
        var labels = new TreeMap<String, String>();
        labels.put(Keys.ZONE, zone);
        labels.put("failure-domain.beta.kubernetes.io/zone", zone);
        labels.put("topology.ebs.csi.aws.com/zone", zone);
        labels.put(Keys.CAPACITY_TYPE, capacityType.label());
        if (!zoneId.isEmpty()) labels.put(Keys.ZONE_ID, zoneId);
        if (reservation != null) {
            labels.put(Keys.RESERVATION_ID, reservation.id());
            labels.put(Keys.RESERVATION_TYPE, reservation.kind());
            labels.put(TypeLabels.RESERVATION_INTERRUPTIBLE, String.valueOf(reservation.interruptible()));
        }
        return labels;
    }
}
