package sh.tenon.core.nodeclass;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.Requirement;

/**
 * A class, with what its selectors find in the account.
 *
 * @param conditions one for each of Karpenter's condition types but {@code Ready}, which is all of them
 * @param types empty unless ready
 * @param fingerprint a digest for each field whose change makes a node drift, set or not. Only keys on both sides are
 *     compared, so a release that learns a new field drifts nothing.
 */
@Buildable
public record ResolvedClass(
        NodeClass spec,
        List<Subnet> subnets,
        List<SecurityGroup> securityGroups,
        List<Image> images,
        List<CapacityReservation> reservations,
        @Nullable String placementGroupId,
        @Nullable String instanceProfile,
        List<Condition> conditions,
        List<NodeType> types,
        Map<String, String> fingerprint)
        implements ResolvedClassBuilder.With {

    public record Subnet(String id, String zone, String zoneId, int freeAddresses) {}

    public record SecurityGroup(String id, String name) {}

    /** An AMI, for the types whose labels meet its requirements. */
    public record Image(
            String id, String name, Instant createdAt, boolean deprecated, List<Requirement> requirements) {}

    public record CapacityReservation(
            Offering.Reservation reservation,
            String instanceType,
            String zone,
            String ownerId,
            String instanceMatchCriteria) {}

    /** The first condition that does not hold. */
    public Optional<Condition> fault() {
        return conditions.stream().filter(condition -> !condition.isTrue()).findFirst();
    }
}
