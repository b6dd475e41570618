package sh.tenon.core.provisioning.launch;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.catalog.TypeLabels;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PoolHealth;
import sh.tenon.core.state.Termination;
import sh.tenon.core.state.UnavailableOfferings;

/**
 * Works out what each pool can launch now: the instance types of its class, less those that are out of stock, in full
 * subnets or in used-up capacity reservations. A pool that is backing off can launch nothing.
 */
public final class NodePoolSupplies {
    private static final Duration LOST_PROBE_GOES_WITHIN = Duration.ofMinutes(5);
    /** A reservation's count from EC2 may be this old. */
    private static final Duration RESERVATION_LAG = Duration.ofMinutes(2);

    private static final int MAX_NOTES = 4;

    private final Snapshot snapshot;
    private final NodePool pool;
    private final Subnets subnets;
    private final Map<String, Integer> freeByZone = new HashMap<>();
    private final Map<String, UnavailableOfferings> outages = new HashMap<>();
    private final Map<String, Long> reservationsTaken;
    private final List<String> shiftedZones;

    /** Pods that every node has, and that need no address. */
    private final long hostPods;

    private final Set<String> notes = new LinkedHashSet<>();

    private NodePoolSupplies(Snapshot snapshot, NodePool pool, ResolvedClass nodeClass) {
        this.snapshot = snapshot;
        this.pool = pool;
        this.hostPods = snapshot.cluster().daemonSets().stream()
                .filter(set -> set.hostNetwork()
                        && set.spec().nodeSelector().isEmpty()
                        && set.spec().toleratesAll(pool.template().taints()))
                .count();
        this.shiftedZones = snapshot.shiftedZones();
        this.subnets = new Subnets(snapshot, nodeClass);
        subnets.zones().forEach(zone -> freeByZone.put(zone, subnets.freeIn(zone)));
        snapshot.state()
                .outages(snapshot.now())
                .forEach(outage -> outage.scopes().forEach(scope -> outages.put(scope, outage)));
        reservationsTaken = snapshot.claims().stream()
                .filter(claim -> claim.labels().containsKey(Keys.RESERVATION_ID)
                        && snapshot.now().isBefore(claim.createdAt().plus(RESERVATION_LAG)))
                .collect(
                        Collectors.groupingBy(claim -> claim.labels().get(Keys.RESERVATION_ID), Collectors.counting()));
    }

    /** For the pools that Tenon serves. */
    public static List<NodePoolSupply> of(Snapshot snapshot) {
        return of(snapshot, /* restricted= */ true);
    }

    /** @param restricted false for pods that no pool's wasted nodes were bought for, which do not wait for probes */
    public static List<NodePoolSupply> of(Snapshot snapshot, boolean restricted) {
        return snapshot.pools().stream()
                .filter(pool -> snapshot.serves(pool.name()))
                .map(pool -> of(snapshot, pool, restricted))
                .toList();
    }

    public static NodePoolSupply of(Snapshot snapshot, NodePool pool) {
        return of(snapshot, pool, /* restricted= */ true);
    }

    private static NodePoolSupply of(Snapshot snapshot, NodePool pool, boolean restricted) {
        NodePoolSupply none = NodePoolSupply.of(pool, List.of()).withUsed(LimitUsage.ofPool(snapshot, pool.name()));
        if (snapshot.asleep(pool.name())) return none.withNotes(List.of("it is asleep"));
        Optional<String> fault = snapshot.classFault(pool);
        if (fault.isPresent()) return none.withNotes(List.of(fault.get()));

        PoolHealth health = snapshot.state().health(pool.name());
        if (health.waiting(snapshot.specDigestOf(pool.name()), snapshot.now()))
            return backingOff(none, health.retryAt(), health);
        boolean probing = restricted && health.probing();
        if (probing && health.waitingToProbe(snapshot.specDigestOf(pool.name()), snapshot.now()))
            return backingOff(none, health.probeAt(), health);
        if (restricted
                && health.restricted()
                && snapshot.claimsOf(pool.name()).stream()
                        .anyMatch(claim -> health.concerns(claim) && unproven(claim, health, snapshot)))
            return none.withNotes(List.of("waiting for one probe node to work: " + health.lastError()));

        ResolvedClass nodeClass =
                snapshot.nodeClass(pool.template().nodeClass()).orElseThrow();
        var supplies = new NodePoolSupplies(snapshot, pool, nodeClass);
        List<NodeType> types = supplies.available(nodeClass);
        if (probing) supplies.notes.add("launching one probe node at a time: " + health.lastError());
        return none.with()
                .types(types)
                .partitions(supplies.partitions(nodeClass))
                .maxNewNodes(probing ? 1 : Integer.MAX_VALUE)
                .notes(supplies.notes.stream().limit(MAX_NOTES).toList())
                .build();
    }

    private static NodePoolSupply backingOff(NodePoolSupply none, Instant until, PoolHealth health) {
        return none.withNotes(List.of(
                "backing off until %s: %s".formatted(until.truncatedTo(ChronoUnit.SECONDS), health.lastError())));
    }

    /** One that was lost is counted only once it has gone, but its drain may be waiting for the next node. */
    private static boolean unproven(NodeClaim claim, PoolHealth health, Snapshot snapshot) {
        Instant now = snapshot.now();
        Termination termination = claim.termination();
        if (termination != null)
            return NodeClaimFactory.lostUnused(claim)
                    && now.isBefore(termination.startedAt().plus(LOST_PROBE_GOES_WITHIN));
        if (claim.wastedAt() != null) return false;
        boolean onTrial = snapshot.nodeOf(claim)
                .filter(node -> now.isBefore(node.createdAt().plus(health.trial())))
                .isPresent();
        return onTrial
                || !claim.podReservations().isEmpty()
                || (claim.phase() != NodeClaim.Phase.INITIALIZED
                        && !claim.launchId().isEmpty());
    }

    private List<String> partitions(ResolvedClass nodeClass) {
        if (nodeClass.partitions() == 0) return List.of();
        Map<String, Long> nodes = snapshot.claimsOf(pool.name()).stream()
                .filter(claim -> !claim.terminating())
                .collect(Collectors.groupingBy(
                        claim -> claim.labels().getOrDefault(TypeLabels.PARTITION, ""), Collectors.counting()));
        return nodeClass.partitionsFor(pool).stream()
                .sorted(Comparator.comparing(partition -> nodes.getOrDefault(partition, 0L)))
                .toList();
    }

    private List<NodeType> available(ResolvedClass nodeClass) {
        ExtendedResources.unmet(snapshot, pool).forEach(unmet -> notes.add(unmet.message()));
        var types = new ArrayList<NodeType>(nodeClass.types().size());
        for (NodeType expected : CapacityDiscovery.typesOf(snapshot, pool, nodeClass)) {
            NodeType type = available(snapshot.cluster().devices().addedTo(expected, pool.name()));
            if (!type.offerings().isEmpty()) types.add(type);
        }
        boolean reservedOnly = Stream.of(CapacityType.ON_DEMAND, CapacityType.SPOT)
                .noneMatch(bought -> ResolvedClass.allows(pool, Keys.CAPACITY_TYPE, bought.label()));
        if (reservedOnly
                && types.stream()
                        .flatMap(type -> type.offerings().stream())
                        .allMatch(offering -> offering.reservation() == null))
            notes.add(
                    nodeClass.reservations().isEmpty()
                            ? "its class selects no active capacity reservation"
                            : "none of the capacity reservations that its class selects has an instance left");
        return types;
    }

    private NodeType available(NodeType type) {
        var offerings = new ArrayList<Offering>(type.offerings().size());
        int needed = type.addresses().needed(subnets.daemonPods() + 1L);
        int maxFree = 0;
        for (Offering offering : type.offerings()) {
            int free = freeByZone.getOrDefault(offering.zone(), 0);
            UnavailableOfferings outage = outages.isEmpty() ? null : outageOf(type, offering);
            if (shiftedZones.contains(offering.zoneId())) {
                notes.add("a zonal shift is moving traffic away from " + offering.zone());
            } else if (outage != null) {
                notes.add(outage.message());
            } else if (free < needed) {
                if (notes.size() < MAX_NOTES) notes.add(subnets.describe(offering.zone()));
            } else {
                maxFree = Math.max(maxFree, free);
                lessTaken(offering).ifPresent(offerings::add);
            }
        }
        NodeType inStock = offerings.equals(type.offerings()) ? type : type.withOfferings(offerings);
        long pods = type.addresses().podsWith(maxFree);
        return pods >= type.allocatable().get(Resources.PODS) - hostPods
                ? inStock
                : inStock.withAllocatable(type.allocatable().with(Resources.PODS, pods + hostPods));
    }

    private @Nullable UnavailableOfferings outageOf(NodeType type, Offering offering) {
        String bought = offering.capacityType().label();
        String sold = UnavailableOfferings.offering(type.name(), offering.zone(), bought);
        for (String scope : List.of(
                sold,
                UnavailableOfferings.inGroup(sold, type.labels().get(TypeLabels.PLACEMENT_GROUP)),
                UnavailableOfferings.everyZone(type.name(), bought),
                UnavailableOfferings.poolInZone(pool.name(), offering.zone(), bought),
                bought)) {
            UnavailableOfferings outage = outages.get(scope);
            if (outage != null) return outage;
        }
        return null;
    }

    private Optional<Offering> lessTaken(Offering offering) {
        Offering.Reservation reservation = offering.reservation();
        if (reservation == null) return Optional.of(offering);
        int left = (int) (reservation.available() - reservationsTaken.getOrDefault(reservation.id(), 0L));
        if (left <= 0 || completion(reservation, snapshot.now())) return Optional.empty();
        return Optional.of(new Offering(
                offering.zone(),
                offering.zoneId(),
                offering.capacityType(),
                offering.hourlyPrice(),
                reservation.withAvailable(left)));
    }

    /** EC2 starts to take a capacity block's instances back 30 minutes before its end; that leaves ten to drain them. */
    public static boolean completion(Offering.Reservation reservation, Instant now) {
        return reservation.kind().equals(Offering.Reservation.CAPACITY_BLOCK)
                && reservation.endsAt() != null
                && now.isAfter(reservation.endsAt().minus(Duration.ofMinutes(40)));
    }
}
