package sh.tenon.core.nodeclass;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Digest;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.catalog.InstanceType;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.catalog.TypeLabels;
import sh.tenon.core.cluster.PodNetwork;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.resource.Resources;

/**
 * All that decides which nodes a class can make. Equal values give equal types, so this is also the key to cache them by.
 *
 * @param spec with the sizes of its snapshots filled in, where they are known
 * @param zoneIds the zones that have a subnet, each with its id
 * @param images best first; a type boots the first whose requirements it meets
 *
 */
public record NodeTypes(
        NodeClass spec,
        Map<String, String> zoneIds,
        List<ResolvedClass.Image> images,
        List<ResolvedClass.CapacityReservation> reservations,
        @Nullable PlacementGroup placementGroup) {
    public static final String EFA = "vpc.amazonaws.com/efa";
    /** Among a launch's labels, this asks for the type's Elastic Fabric Adapters to be attached. */
    public static final String EFA_LABEL = "vpc.amazonaws.com/efa.present";
    /** A reservation is paid for already. What is left of the price still ranks reservations among themselves. */
    private static final double RESERVED_SHARE = 1e-7;

    /**
     * @param strategy {@code cluster}, {@code partition} or {@code spread}
     * @param partitions how many it has; 0 for the other strategies
     */
    public record PlacementGroup(String id, String strategy, int partitions) {}

    /** In the catalog's order, without the types that cannot serve this class. */
    public List<NodeType> from(Catalog catalog) {
        var types = new ArrayList<NodeType>();
        double diskPrice = Volumes.hourlyPrice(spec);
        for (InstanceType type : catalog.types()) {
            if (mismatch(type).isPresent()) continue;
            Map<String, String> labels = labels(type, catalog.region());
            Optional<ResolvedClass.Image> image = imageFor(labels);
            List<Offering> offerings = offerings(type);
            ComputedKubelet computed = ComputedKubelet.of(spec, type).orElse(null);
            if (computed == null) continue;
            Resources capacity = Allocatable.capacity(computed.spec(), type);
            Resources allocatable = Allocatable.of(computed.spec(), type, capacity);
            if (image.isEmpty() || offerings.isEmpty() || !roomy(allocatable)) continue;
            types.add(new NodeType(
                    type.name(),
                    labels,
                    capacity,
                    allocatable.max(Resources.NONE),
                    Volumes.attachable(spec, type),
                    Allocatable.addresses(spec, type),
                    diskPrice,
                    image.get().id(),
                    type.metal() || type.gpus() != null || type.accelerators() != null,
                    offerings,
                    computed.reservations()));
        }
        return List.copyOf(types);
    }

    /** Why {@link #from} leaves this type out; empty if it does not. */
    public Optional<String> whyNot(InstanceType type, String region) {
        if (mismatch(type).isPresent()) return mismatch(type);
        if (imageFor(labels(type, region)).isEmpty()) return Optional.of("none of the class's AMIs is for it");
        if (offerings(type).isEmpty()) return Optional.of("it is not sold in the class's zones");
        NodeClass computed =
                ComputedKubelet.of(spec, type).map(ComputedKubelet::spec).orElse(null);
        if (computed == null)
            return Optional.of("an expression of the kubelet's fails for it, or gives a negative number");
        return roomy(Allocatable.of(computed, type, Allocatable.capacity(computed, type)))
                ? Optional.empty()
                : Optional.of("the kubelet's reservations and pod limit leave no room on it");
    }

    private static boolean roomy(Resources allocatable) {
        return allocatable.millicores() > 0 && allocatable.memoryBytes() > 0 && allocatable.get(Resources.PODS) > 0;
    }

    private Optional<String> mismatch(InstanceType type) {
        if (spec.family().windows() && !type.arch().equals("amd64")) return Optional.of("Windows runs only on amd64");
        if (spec.family() == AmiFamily.AL2023 && type.family().equals("a1"))
            return Optional.of("AL2023 does not run on a1");
        if (Boolean.TRUE.equals(spec.nestedVirtualization()) && !type.nestedVirtualization()) {
            return Optional.of("it has no nested virtualization");
        }
        if (spec.podNetwork().kind() == PodNetwork.Kind.IPV6
                && type.hypervisor().equals("xen")) return Optional.of("pods get IPv6 addresses only on Nitro types");
        if (spec.plain().enclaves() && !type.nitroEnclaves()) return Optional.of("it does not support Nitro Enclaves");
        if (spec.connectionTracking() != null && !type.hypervisor().equals("nitro")) {
            return Optional.of("connectionTracking needs a Nitro type");
        }
        if (placementGroup != null
                && !type.placementStrategies().isEmpty()
                && !type.placementStrategies().contains(placementGroup.strategy())) {
            return Optional.of("it cannot join a " + placementGroup.strategy() + " placement group");
        }
        List<Integer> cards = type.network().interfacesByCard();
        int efaOnly = 0;
        for (NodeClass.NetworkInterface wanted : spec.networkInterfaces()) {
            if (wanted.efaOnly()) efaOnly++;
            if (wanted.networkCardIndex() >= cards.size()
                    || wanted.deviceIndex() >= cards.get(wanted.networkCardIndex())
                    || efaOnly > type.network().efaInterfaces()) {
                return Optional.of("it does not have the class's networkInterfaces");
            }
        }
        return Optional.empty();
    }

    private Map<String, String> labels(InstanceType type, String region) {
        SortedMap<String, String> labels =
                TypeLabels.of(type, region, spec.family().windows() ? "windows" : "linux");
        labels.put(Keys.NODE_CLASS, classLabel(spec.name()));
        spec.family().windowsBuild().ifPresent(build -> labels.put("node.kubernetes.io/windows-build", build));
        if (placementGroup != null) labels.put(TypeLabels.PLACEMENT_GROUP, placementGroup.id());
        return Collections.unmodifiableMap(labels);
    }

    /** The value of the label {@code tenon.sh/nodeclass}. A name may have 253 characters, and a label only 63. */
    public static String classLabel(String className) {
        return className.length() <= 63 ? className : className.substring(0, 54) + "-" + Digest.of(className, 8);
    }

    private Optional<ResolvedClass.Image> imageFor(Map<String, String> labels) {
        return images.stream()
                .filter(image -> Requirement.allMatch(image.requirements(), labels))
                .findFirst();
    }

    private List<Offering> offerings(InstanceType type) {
        var offerings = new ArrayList<Offering>();
        for (ResolvedClass.CapacityReservation held : reservations) {
            String zoneId = zoneIds.get(held.zone());
            if (zoneId != null && held.instanceType().equals(type.name())) {
                offerings.add(new Offering(
                        held.zone(),
                        zoneId,
                        CapacityType.RESERVED,
                        type.onDemandPrice() * RESERVED_SHARE,
                        held.reservation()));
            }
        }
        for (String zone : type.zones()) {
            String zoneId = zoneIds.get(zone);
            if (zoneId == null) continue;
            Double spot = type.spotPrices().get(zone);
            if (spot != null) offerings.add(new Offering(zone, zoneId, CapacityType.SPOT, spot, null));
            if (type.onDemand())
                offerings.add(new Offering(zone, zoneId, CapacityType.ON_DEMAND, type.onDemandPrice(), null));
        }
        return List.copyOf(offerings);
    }
}
