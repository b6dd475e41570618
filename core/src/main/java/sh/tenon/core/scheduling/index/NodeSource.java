package sh.tenon.core.scheduling.index;

import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.NodePoolSupply;

/**
 * One source of new nodes in one problem: a pool with one capacity type and one choice of custom labels. A pool that
 * allows spot and on-demand is two sources.
 *
 * <p>It adds to the shared {@link OfferingIndex} what depends on the problem: each offer's room in the resources that
 * these pods request, and the {@link OfferingSet}s made so far.
 */
public final class NodeSource {
    /** A spot request should leave EC2 this many types to choose from. */
    public static final int SPOT_MIN_TYPES = 15;

    /**
     * A pool's {@code minValues}. As in Karpenter, it is met by the instance types of a request: for a key such as the zone, by all the values
     * in which the pool can launch those types.
     */
    public record MinValues(String key, int min, Map<String, Set<String>> valuesByType) {
        public Set<String> valuesOf(OfferingIndex.Offer offer) {
            return valuesByType.getOrDefault(offer.choice().type().name(), Set.of());
        }
    }

    private record Key(BitSet offers, int minTypes) {}

    public final int number;
    public final NodePoolSupply supply;
    public final OfferingIndex index;
    /** By resource, then by offer. */
    public final long[][] room;
    /** The resources that the pool limits, but for {@code nodes}. */
    public final List<String> limited;
    /** By limited resource, then by offer. */
    final long[][] capacity;

    public final List<MinValues> minValuesRules;
    private final Map<Key, OfferingSet> offeringSets = new HashMap<>();

    NodeSource(int number, NodePoolSupply supply, OfferingIndex index, List<String> resources) {
        this.number = number;
        this.supply = supply;
        this.index = index;
        room = resources.stream().map(index::room).toArray(long[][]::new);
        limited = supply.pool().limits().keySet().stream()
                .filter(name -> !name.equals(Resources.NODES))
                .sorted()
                .toList();
        capacity = limited.stream().map(index::capacity).toArray(long[][]::new);
        minValuesRules = supply.pool().requirements().stream()
                .filter(requirement -> requirement.minValues() > 1 && !is(CapacityType.RESERVED))
                // A label of the user's own has the one value that is picked for the node's pods.
                .filter(requirement -> !index.picked.containsKey(requirement.key()))
                .map(this::minValues)
                .toList();
    }

    private MinValues minValues(Requirement requirement) {
        var byType = new HashMap<String, Set<String>>();
        for (NodeType type : supply.types()) {
            byType.put(
                    type.name(),
                    (type.labels().containsKey(requirement.key())
                                    ? Stream.of(type.labels())
                                    : type.offerings().stream().map(Offering::labels))
                            .flatMap(labels -> Stream.ofNullable(labels.get(requirement.key())))
                            .filter(requirement::admits)
                            .collect(Collectors.toSet()));
        }
        return new MinValues(requirement.key(), requirement.minValues(), byType);
    }

    public NodePool pool() {
        return supply.pool();
    }

    public boolean is(CapacityType capacityType) {
        return index.capacityType == capacityType;
    }

    /** The one offering set of these offers, which the caller must leave unchanged from now on. */
    public OfferingSet offeringSet(BitSet offers) {
        return offeringSet(offers, is(CapacityType.SPOT) ? SPOT_MIN_TYPES : 1);
    }

    public OfferingSet offeringSet(BitSet offers, int minTypes) {
        return offeringSets.computeIfAbsent(new Key(offers, minTypes), key -> new OfferingSet(this, offers, minTypes));
    }

    public boolean holds(int offer, long[] load) {
        for (int r = 0; r < load.length; r++) {
            if (load[r] > room[r][offer]) return false;
        }
        return true;
    }

    /** Whether the offer takes no more than this of each limited resource. */
    public boolean within(int offer, long[] headroom) {
        for (int r = 0; r < headroom.length; r++) {
            if (capacity[r][offer] > headroom[r]) return false;
        }
        return true;
    }

    public long[] roomOf(int offer) {
        long[] amounts = new long[room.length];
        for (int r = 0; r < room.length; r++) amounts[r] = room[r][offer];
        return amounts;
    }
}
