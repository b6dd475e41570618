package sh.tenon.infra.ec2;

import static java.util.Objects.requireNonNullElse;
import static sh.tenon.infra.aws.Ec2Tags.filter;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.BlockDevice;
import sh.tenon.core.nodeclass.NodeTypes;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.nodeclass.Selected;
import sh.tenon.core.nodeclass.SelectorTerm;
import sh.tenon.core.nodeclass.SelectorTermBuilder;
import sh.tenon.infra.Parallel;
import sh.tenon.infra.aws.AwsCalls;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.aws.Ec2Tags;
import sh.tenon.infra.aws.Wildcards;
import software.amazon.awssdk.services.ec2.model.CapacityReservation;
import software.amazon.awssdk.services.ec2.model.DescribeCapacityReservationsRequest;
import software.amazon.awssdk.services.ec2.model.DescribePlacementGroupsRequest;
import software.amazon.awssdk.services.ec2.model.Filter;
import software.amazon.awssdk.services.ec2.model.PlacementGroupState;
import software.amazon.awssdk.services.ec2.model.SecurityGroup;
import software.amazon.awssdk.services.ec2.model.SecurityGroupVpcAssociation;
import software.amazon.awssdk.services.ec2.model.Snapshot;
import software.amazon.awssdk.services.ec2.model.SnapshotState;
import software.amazon.awssdk.services.ec2.model.Subnet;
import software.amazon.awssdk.services.ec2.model.SubnetCidrBlockStateCode;
import software.amazon.awssdk.services.ec2.model.Tag;

/** Finds the subnets, security groups, reservations, placement group and snapshots that a class names. */
record ResourceSelectors(AwsClients aws) {
    private static final SelectorTerm TAGGED_FOR_CNI = SelectorTermBuilder.builder()
            .tags(Map.of("kubernetes.io/role/cni", "*"))
            .build();

    /**
     * Roomiest first. One that is not available for now is listed with no free address, so that nothing is launched
     * there and the nodes that it has do not drift.
     *
     * @param discovery whether pods can also get addresses in the zone's subnets that are tagged for the CNI, which then count as free too
     */
    Selected<ResolvedClass.Subnet> subnets(List<SelectorTerm> terms, EksCluster cluster, boolean discovery) {
        List<Subnet> found = findSubnets(terms);
        List<Subnet> forPods = discovery ? findSubnets(List.of(TAGGED_FOR_CNI)) : List.of();
        // An Outpost shares the name of a zone, but has neither its instance types nor spot capacity.
        boolean anyInRegion = found.stream()
                .anyMatch(subnet ->
                        subnet.outpostArn() == null && mismatch(subnet, cluster).isEmpty());
        Function<Subnet, Optional<String>> lasting = subnet -> anyInRegion && subnet.outpostArn() != null
                ? Optional.of("is on an Outpost")
                : mismatch(subnet, cluster);
        Selected<Subnet> now = usable(
                found,
                Subnet::subnetId,
                subnet -> lasting.apply(subnet)
                        .or(() -> Optional.ofNullable(subnet.stateAsString())
                                .filter(state -> !state.equals("available"))
                                .map(state -> "is " + state)));
        requireAny(now, "SubnetsNotFound", "subnet", "subnetSelectorTerms", terms);
        return new Selected<>(
                found.stream()
                        .filter(subnet -> lasting.apply(subnet).isEmpty())
                        .map(subnet -> new ResolvedClass.Subnet(
                                subnet.subnetId(),
                                subnet.availabilityZone(),
                                requireNonNullElse(subnet.availabilityZoneId(), ""),
                                now.usable().contains(subnet) ? freeAddresses(subnet, forPods) : 0))
                        .sorted(Comparator.comparing(ResolvedClass.Subnet::freeAddresses)
                                .reversed()
                                .thenComparing(ResolvedClass.Subnet::id))
                        .toList(),
                now.leftOut());
    }

    private List<Subnet> findSubnets(List<SelectorTerm> terms) {
        return select(
                terms,
                "subnet-id",
                Subnet::subnetId,
                Subnet::tags,
                (term, filters) ->
                        AwsCalls.call(
                                "ec2:DescribeSubnets",
                                () -> aws
                                        .ec2Lookups()
                                        .describeSubnetsPaginator(request -> request.filters(filters))
                                        .subnets()
                                        .stream()
                                        .toList()));
    }

    /** The node's own address has to be in its own subnet. */
    private static int freeAddresses(Subnet subnet, List<Subnet> forPods) {
        int own = requireNonNullElse(subnet.availableIpAddressCount(), 0);
        return own == 0
                ? 0
                : own
                        + forPods.stream()
                                .filter(other -> other.vpcId().equals(subnet.vpcId())
                                        && other.availabilityZone().equals(subnet.availabilityZone())
                                        && !other.subnetId().equals(subnet.subnetId()))
                                .mapToInt(other -> requireNonNullElse(other.availableIpAddressCount(), 0))
                                .sum();
    }

    /** An EKS node always has an IPv4 address, and in an IPv6 cluster one of each kind. */
    private static Optional<String> mismatch(Subnet subnet, EksCluster cluster) {
        if (!cluster.vpcId().equals(subnet.vpcId())) return Optional.of(inAnotherVpc(subnet.vpcId(), cluster));
        if (Boolean.TRUE.equals(subnet.ipv6Native())) return Optional.of("has no IPv4 addresses");
        boolean hasIpv6 = subnet.ipv6CidrBlockAssociationSet().stream()
                .anyMatch(block -> block.ipv6CidrBlockState().state() == SubnetCidrBlockStateCode.ASSOCIATED);
        return cluster.access().ipv6() && !hasIpv6 ? Optional.of("has no IPv6 addresses") : Optional.empty();
    }

    private static String inAnotherVpc(String vpcId, EksCluster cluster) {
        return "is in %s and not in the cluster's %s".formatted(vpcId, cluster.vpcId());
    }

    /** Those that were made in the cluster's VPC or have been associated with it. */
    Selected<ResolvedClass.SecurityGroup> securityGroups(List<SelectorTerm> terms, EksCluster cluster) {
        List<SecurityGroup> found =
                select(terms, "group-id", SecurityGroup::groupId, SecurityGroup::tags, (term, filters) -> {
                    if (term.name() != null) filters.add(filter("group-name", term.name()));
                    return AwsCalls.call(
                            "ec2:DescribeSecurityGroups",
                            () -> aws
                                    .ec2Lookups()
                                    .describeSecurityGroupsPaginator(request -> request.filters(filters))
                                    .securityGroups()
                                    .stream()
                                    .toList());
                });
        Predicate<SecurityGroup> madeThere = group -> cluster.vpcId().equals(group.vpcId());
        Set<String> associated = found.stream().allMatch(madeThere) ? Set.of() : groupsAssociatedWith(cluster.vpcId());
        Selected<SecurityGroup> groups = usable(
                found,
                SecurityGroup::groupId,
                group -> madeThere.test(group) || associated.contains(group.groupId())
                        ? Optional.empty()
                        : Optional.of(inAnotherVpc(group.vpcId(), cluster)));
        requireAny(groups, "SecurityGroupsNotFound", "security group", "securityGroupSelectorTerms", terms);
        return groups.map(group -> new ResolvedClass.SecurityGroup(group.groupId(), group.groupName()));
    }

    private Set<String> groupsAssociatedWith(String vpcId) {
        return AwsCalls.call(
                "ec2:DescribeSecurityGroupVpcAssociations",
                () -> aws
                        .ec2Lookups()
                        .describeSecurityGroupVpcAssociationsPaginator(
                                request -> request.filters(filter("vpc-id", vpcId), filter("state", "associated")))
                        .securityGroupVpcAssociations()
                        .stream()
                        .map(SecurityGroupVpcAssociation::groupId)
                        .collect(Collectors.toSet()));
    }

    /** The active ones. To find none is no fault: reservations expire, and pools fall back to other capacity. */
    Selected<ResolvedClass.CapacityReservation> reservations(List<SelectorTerm> terms, AmiFamily family) {
        if (terms.isEmpty()) return Selected.all(List.of());
        // Asking by id fails for a reservation that has expired, and there is no filter by id.
        var request = DescribeCapacityReservationsRequest.builder()
                .filters(filter("state", "active"))
                .build();
        List<CapacityReservation> found = AwsCalls.call(
                "ec2:DescribeCapacityReservations",
                () -> aws.ec2Lookups().describeCapacityReservationsPaginator(request).capacityReservations().stream()
                        .filter(held -> terms.stream().anyMatch(term -> matches(term, held)))
                        .sorted(Comparator.comparing(CapacityReservation::capacityReservationId))
                        .toList());
        return usable(
                        found,
                        CapacityReservation::capacityReservationId,
                        held -> otherPlatform(
                                String.valueOf(held.instancePlatformAsString()).startsWith("Windows"), family))
                .map(held -> new ResolvedClass.CapacityReservation(
                        new Offering.Reservation(
                                held.capacityReservationId(),
                                requireNonNullElse(held.reservationTypeAsString(), "default"),
                                requireNonNullElse(held.availableInstanceCount(), 0),
                                held.endDate(),
                                Boolean.TRUE.equals(held.interruptible())),
                        held.instanceType(),
                        held.availabilityZone(),
                        requireNonNullElse(held.ownerId(), ""),
                        requireNonNullElse(held.instanceMatchCriteriaAsString(), "open")));
    }

    NodeTypes.PlacementGroup placementGroup(SelectorTerm term) {
        var request = DescribePlacementGroupsRequest.builder();
        if (term.id() != null) request.groupIds(term.id());
        else request.groupNames(term.name());
        return AwsCalls.find(
                        "ec2:DescribePlacementGroups",
                        () -> aws.ec2Lookups()
                                .describePlacementGroups(request.build())
                                .placementGroups(),
                        "InvalidPlacementGroup.Unknown",
                        "InvalidPlacementGroupId.Malformed")
                .orElse(List.of())
                .stream()
                .filter(group -> group.state() == PlacementGroupState.AVAILABLE)
                .map(group -> new NodeTypes.PlacementGroup(
                        group.groupId(), group.strategyAsString(), requireNonNullElse(group.partitionCount(), 0)))
                .findFirst()
                .orElseThrow(() -> nothing(
                        "PlacementGroupNotFound",
                        "available placement group",
                        "placementGroupSelector",
                        List.of(term)));
    }

    /** The same devices, each with a size if it has a snapshot. */
    List<BlockDevice> sized(List<BlockDevice> devices) {
        return devices.stream()
                .map(device -> device.snapshotId() == null ? device : sized(device, device.snapshotId()))
                .toList();
    }

    private BlockDevice sized(BlockDevice device, String id) {
        Snapshot snapshot = AwsCalls.find(
                        "ec2:DescribeSnapshots",
                        () -> aws.ec2Lookups()
                                .describeSnapshots(request -> request.snapshotIds(id))
                                .snapshots(),
                        "InvalidSnapshot.NotFound")
                .flatMap(found -> found.stream().findFirst())
                .orElseThrow(() -> new NodeClassNotReadyException(
                        "SnapshotNotFound",
                        "Snapshot %s of %s is not in %s; copy it there, or share it with this account"
                                .formatted(id, device.deviceName(), aws.region())));
        if (snapshot.state() != SnapshotState.COMPLETED) {
            throw new NodeClassNotReadyException(
                    "SnapshotNotCompleted",
                    "Snapshot %s is %s; a volume can be made only from a completed one"
                            .formatted(id, snapshot.stateAsString()));
        }
        Integer size = device.sizeGib();
        if (size != null && size < snapshot.volumeSize()) {
            throw new NodeClassNotReadyException(
                    "VolumeTooSmall",
                    "%s has %d GiB and its snapshot %s has %d; raise volumeSize or leave it out"
                            .formatted(device.deviceName(), size, id, snapshot.volumeSize()));
        }
        return size == null ? device.withSizeGib(snapshot.volumeSize()) : device;
    }

    /** What any term finds, once each and by id. The search may add to the filters that it is given. */
    static <T> List<T> select(
            List<SelectorTerm> terms,
            String idFilter,
            Function<T, String> id,
            Function<T, List<Tag>> tags,
            BiFunction<SelectorTerm, List<Filter>, List<T>> search) {
        var found = new TreeMap<String, T>();
        for (List<T> some : Parallel.map(
                terms,
                term -> search.apply(term, filters(term, idFilter)).stream()
                        // EC2 takes several tag-key filters as alternatives, and a term wants all of them.
                        .filter(item -> Ec2Tags.fromEc2(tags.apply(item))
                                .keySet()
                                .containsAll(term.tags().keySet()))
                        .toList())) {
            some.forEach(item -> found.put(id.apply(item), item));
        }
        return List.copyOf(found.values());
    }

    private static List<Filter> filters(SelectorTerm term, String idFilter) {
        var filters = new ArrayList<Filter>();
        if (term.id() != null) filters.add(filter(idFilter, term.id()));
        new TreeMap<>(term.tags())
                .forEach((key, value) ->
                        filters.add(value.equals("*") ? filter("tag-key", key) : filter("tag:" + key, value)));
        return filters;
    }

    private static boolean matches(SelectorTerm term, CapacityReservation held) {
        Map<String, String> tags = Ec2Tags.fromEc2(held.tags());
        return (term.id() == null || term.id().equals(held.capacityReservationId()))
                && (term.owner() == null || term.owner().equals(held.ownerId()))
                && (term.instanceMatchCriteria() == null
                        || term.instanceMatchCriteria().equals(held.instanceMatchCriteriaAsString()))
                && term.tags().entrySet().stream()
                        .allMatch(tag -> tags.containsKey(tag.getKey())
                                && Wildcards.matches(tag.getValue(), tags.get(tag.getKey())));
    }

    /** @param mismatch why nodes cannot use a thing, as the rest of a sentence about it: {@code is on an Outpost} */
    static <T> Selected<T> usable(List<T> found, Function<T, String> id, Function<T, Optional<String>> mismatch) {
        var usable = new ArrayList<T>();
        var leftOut = new ArrayList<String>();
        for (T item : found) {
            mismatch.apply(item)
                    .ifPresentOrElse(why -> leftOut.add(id.apply(item) + ", which " + why), () -> usable.add(item));
        }
        return new Selected<>(List.copyOf(usable), List.copyOf(leftOut));
    }

    /** A custom family may be either Windows or Linux. */
    static Optional<String> otherPlatform(boolean windows, AmiFamily family) {
        return family == AmiFamily.CUSTOM || family.windows() == windows
                ? Optional.empty()
                : Optional.of("is for %s and not for %s".formatted(windows ? "Windows" : "Linux", family.spelling()));
    }

    static void requireAny(Selected<?> found, String reason, String what, String field, List<SelectorTerm> terms) {
        if (!found.usable().isEmpty()) return;
        if (found.leftOut().isEmpty()) throw nothing(reason, what, field, terms);
        throw new NodeClassNotReadyException(
                reason,
                "No %s that spec.%s matches can be used; select another. %s".formatted(what, field, found.note()));
    }

    private static NodeClassNotReadyException nothing(
            String reason, String what, String field, List<SelectorTerm> terms) {
        String sought = terms.stream().map(ResourceSelectors::inWords).collect(Collectors.joining(" or "));
        return new NodeClassNotReadyException(
                reason, "No %s matches %s; correct spec.%s, or tag what it should find".formatted(what, sought, field));
    }

    private static String inWords(SelectorTerm term) {
        return Stream.of(
                        term.id(),
                        term.name(),
                        term.ssmParameter(),
                        term.owner() == null ? null : "owner " + term.owner(),
                        term.tags().isEmpty() ? null : "tags " + new TreeMap<>(term.tags()))
                .filter(Objects::nonNull)
                .collect(Collectors.joining(", "));
    }
}
