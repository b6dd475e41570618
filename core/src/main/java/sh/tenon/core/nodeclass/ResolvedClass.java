package sh.tenon.core.nodeclass;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.catalog.TypeLabels;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.fleet.LaunchTemplate;
import sh.tenon.core.pool.NodePool;

/**
 * A class, with what its selectors find in the account.
 *
 * @param partitions how many its placement group has; 0 if it is in no partition group
 * @param clusterPlacement whether its placement group has the strategy {@code cluster}, and so is all in one zone
 * @param ownTemplate the version of the user's launch template that the class names, if it names one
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
        int partitions,
        boolean clusterPlacement,
        @Nullable String instanceProfile,
        @Nullable LaunchTemplate ownTemplate,
        List<Condition> conditions,
        List<NodeType> types,
        Map<String, String> fingerprint)
        implements ResolvedClassBuilder.With {

    public static final String AMIS_READY = "AMIsReady";
    public static final String SUBNETS_READY = "SubnetsReady";
    public static final String SECURITY_GROUPS_READY = "SecurityGroupsReady";
    public static final String INSTANCE_PROFILE_READY = "InstanceProfileReady";
    public static final String RESERVATIONS_READY = "CapacityReservationsReady";
    public static final String PLACEMENT_GROUP_READY = "PlacementGroupReady";
    public static final String VALIDATION_SUCCEEDED = "ValidationSucceeded";
    public static final List<String> CONDITION_TYPES = List.of(
            AMIS_READY,
            SUBNETS_READY,
            SECURITY_GROUPS_READY,
            INSTANCE_PROFILE_READY,
            RESERVATIONS_READY,
            PLACEMENT_GROUP_READY,
            VALIDATION_SUCCEEDED);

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

    /** The types as this pool launches them. Tenancy is chosen at launch and is no trait of a type, so it follows the pool. For a pool that allows the default, this is {@link #types()} itself. */
    public List<NodeType> typesFor(NodePool pool) {
        if (spec.launchTemplate() != null || allows(pool, TypeLabels.TENANCY, "default")) return types;
        return types.stream()
                .map(type -> {
                    var labels = new TreeMap<>(type.labels());
                    labels.put(TypeLabels.TENANCY, "dedicated");
                    return type.withLabels(labels);
                })
                .toList();
    }

    /** The partitions of its placement group that the pool allows, as label values. */
    public List<String> partitionsFor(NodePool pool) {
        return IntStream.rangeClosed(1, partitions)
                .mapToObj(String::valueOf)
                .filter(partition -> allows(pool, TypeLabels.PARTITION, partition))
                .toList();
    }

    public static boolean allows(NodePool pool, String key, @Nullable String value) {
        String fixed = pool.template().labels().get(key);
        return (fixed == null || fixed.equals(value))
                && pool.requirements().stream().allMatch(it -> !it.key().equals(key) || it.admits(value));
    }
}
