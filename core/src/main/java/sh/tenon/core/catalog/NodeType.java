package sh.tenon.core.catalog;

import java.util.List;
import java.util.Map;
import sh.tenon.core.Buildable;
import sh.tenon.core.resource.Resources;

/**
 * The node that an instance type makes under one node class. Scheduling sees only this, and knows nothing of classes.
 *
 * @param labels all that follow from the type and the class, older spellings included; none of the offering's or pool's
 * @param volumeLimit EBS volumes that pods can attach
 * @param addresses what its pods take from the node's subnet
 * @param diskHourlyPrice USD an hour for the class's volumes
 * @param imageId the AMI it would boot; made up offline, and empty where the user's own launch template decides
 * @param specialised metal or accelerated: used only for pods that nothing else can hold
 * @param offerings in the class's zones
 * @param computedReservations what the kubelet's expressions give for this type, by a field such as {@code kubeReserved.cpu}
 */
@Buildable
public record NodeType(
        String name,
        Map<String, String> labels,
        Resources capacity,
        Resources allocatable,
        int volumeLimit,
        PodAddresses addresses,
        double diskHourlyPrice,
        String imageId,
        boolean specialised,
        List<Offering> offerings,
        Map<String, String> computedReservations)
        implements NodeTypeBuilder.With {

    /** With these amounts of extended resources in place of its own. Huge pages come out of the memory that pods can have. */
    public NodeType withExtended(Map<String, Long> amounts) {
        if (amounts.isEmpty()) return this;
        Resources total = capacity;
        Resources room = allocatable;
        for (var amount : amounts.entrySet()) {
            total = total.with(amount.getKey(), amount.getValue());
            room = room.with(amount.getKey(), amount.getValue());
        }
        long memory = room.memoryBytes() + capacity.hugePageBytes() - total.hugePageBytes();
        return with().capacity(total)
                .allocatable(room.with(Resources.MEMORY, Math.max(0, memory)))
                .build();
    }

    public String family() {
        int dot = name.indexOf('.');
        return dot < 0 ? name : name.substring(0, dot);
    }
}
