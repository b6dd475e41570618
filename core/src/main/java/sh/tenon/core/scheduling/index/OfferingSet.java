package sh.tenon.core.scheduling.index;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.CapacityType;

/**
 * The offers of one {@link NodeSource} that a pod may use, or that all the pods of a new node may use, as a bit set in
 * order of price. Putting a pod that needs zone a beside one that needs arm64 intersects their sets. {@link #quote}
 * then finds the cheapest offer in the set that holds their requests.
 *
 * <p>A source makes each distinct set once, so sets are compared by identity and cache what is worked out about them.
 */
public final class OfferingSet {
    /** A node size and its cost. A spot request names many types, and its size is the room that all of them have. */
    public record Size(OfferingSet offeringSet, long[] room, double cost) {}

    public final NodeSource nodeSource;
    public final BitSet offers;
    /** How many types must hold a node's load. */
    final int minTypes;

    private final Map<OfferingSet, OfferingSet> intersections = new HashMap<>();
    private int @Nullable [] cheapestPerType;
    private long @Nullable [] max;
    private @Nullable List<Size> sizes;
    private @Nullable OfferingSet ordinary;

    OfferingSet(NodeSource nodeSource, BitSet offers, int minTypes) {
        this.nodeSource = nodeSource;
        this.offers = offers;
        this.minTypes = minTypes;
    }

    public boolean isEmpty() {
        return offers.isEmpty();
    }

    /** What both allow. The other offering set is of the same node source. */
    @SuppressWarnings("ReferenceEquality")
    public OfferingSet and(OfferingSet other) {
        if (other == this) return this;
        OfferingSet both = intersections.get(other);
        if (both == null) {
            both = nodeSource.offeringSet(common(other.offers), Math.min(minTypes, other.minTypes));
            intersections.put(other, both);
        }
        return both;
    }

    public OfferingSet only(BitSet allowed) {
        return nodeSource.offeringSet(common(allowed), minTypes);
    }

    /** Without metal and accelerated types. */
    public OfferingSet ordinary() {
        if (ordinary == null) ordinary = only(nodeSource.index.ordinary);
        return ordinary;
    }

    /** These offers with another offering set's minimum of types. */
    OfferingSet like(OfferingSet other, boolean specialised) {
        OfferingSet offeringSet = specialised ? this : ordinary();
        return offeringSet.minTypes == other.minTypes
                ? offeringSet
                : nodeSource.offeringSet(offeringSet.offers, other.minTypes);
    }

    private BitSet common(BitSet others) {
        BitSet both = (BitSet) offers.clone();
        both.and(others);
        return both;
    }

    /**
     * This set, with its minimum of types lowered to half of those that hold the request; null if none does. To keep them all would hold
     * every node to the smallest of them.
     */
    @Nullable
    public OfferingSet around(long[] request) {
        var types = new BitSet();
        int found = 0;
        for (int offer : cheapestPerType()) {
            int type = nodeSource.index.offers[offer].type();
            if (!nodeSource.holds(offer, request) || types.get(type)) continue;
            if (++found == 2 * minTypes - 1) return this;
            types.set(type);
        }
        return found == 0 ? null : nodeSource.offeringSet(offers, (found + 1) / 2);
    }

    /** No load that exceeds this in any resource gets a quote. */
    public long[] max() {
        if (max == null) max = ranked(minTypes);
        return max;
    }

    /** For each resource, the room of the type that has this rank in it, counting from the largest. */
    private long[] ranked(int rank) {
        int[] all = cheapestPerType();
        long[] amounts = new long[nodeSource.room.length];
        for (int r = 0; r < amounts.length; r++) {
            long[] room = nodeSource.room[r];
            if (all.length < rank) {
                amounts[r] = -1;
            } else if (rank == 1) {
                for (int offer : all) amounts[r] = Math.max(amounts[r], room[offer]);
            } else {
                amounts[r] = Arrays.stream(all)
                        .mapToLong(offer -> room[offer])
                        .sorted()
                        .toArray()[all.length - rank];
            }
        }
        return amounts;
    }

    /**
     * The cheapest offer of each instance type, in order of cost. Every capacity reservation is listed, because each
     * can run out.
     */
    public int[] cheapestPerType() {
        if (cheapestPerType == null) {
            var seen = new BitSet();
            int[] found = new int[offers.cardinality()];
            int count = 0;
            for (int offer = offers.nextSetBit(0); offer >= 0; offer = offers.nextSetBit(offer + 1)) {
                if (!seen.get(nodeSource.index.typeWithOverheadOf[offer]) || nodeSource.is(CapacityType.RESERVED))
                    found[count++] = offer;
                seen.set(nodeSource.index.typeWithOverheadOf[offer]);
            }
            cheapestPerType = Arrays.copyOf(found, count);
        }
        return cheapestPerType;
    }

    @Nullable
    public PriceQuote quote(long[] load) {
        return quote(load, offer -> true);
    }

    /**
     * The cheapest request that holds the load, or null. Offers that are not affordable count towards the minimum of types but are
     * not requested: near a limit, a narrow request is better than none.
     */
    @Nullable
    public PriceQuote quote(long[] load, IntPredicate affordable) {
        if (minTypes == 1 && nodeSource.minValuesRules.isEmpty()) {
            for (int offer : cheapestPerType()) {
                if (nodeSource.holds(offer, load) && affordable.test(offer)) {
                    return quoteOf(nodeSource.index.offers[offer].cost(), new int[] {offer}, nodeSource.roomOf(offer));
                }
            }
            return null;
        }
        var minValues = new MinValuesTracker(nodeSource);
        var price = new ExpectedSpotPrice();
        var types = new BitSet();
        int holding = 0;
        long[] room = new long[load.length];
        Arrays.fill(room, Long.MAX_VALUE);
        for (int offer : cheapestPerType()) {
            if (!nodeSource.holds(offer, load) || types.get(nodeSource.index.offers[offer].type())) continue;
            types.set(nodeSource.index.offers[offer].type());
            boolean reliedOn = ++holding <= minTypes;
            if (affordable.test(offer)) {
                reliedOn |= minValues.add(offer);
                if (price.types() < minTypes) {
                    price.add(nodeSource.index.offers[offer].cost());
                    reliedOn = true;
                }
            }
            for (int r = 0; reliedOn && r < room.length; r++) room[r] = Math.min(room[r], nodeSource.room[r][offer]);
            if (price.types() == minTypes && minValues.met()) break;
        }
        return holding >= minTypes && minValues.met() ? quoteOf(price.likely(), minValues.needed(), room) : null;
    }

    private PriceQuote quoteOf(double cost, int[] needed, long[] room) {
        long[] charge = new long[nodeSource.capacity.length];
        for (int r = 0; r < charge.length; r++) {
            for (int offer : needed) charge[r] = Math.max(charge[r], nodeSource.capacity[r][offer]);
        }
        return new PriceQuote(this, cost, needed, room, charge);
    }

    /** The sizes that no cheaper size covers, cheapest first. */
    public List<Size> sizes() {
        if (sizes == null) {
            var all = new ArrayList<Size>();
            var seen = new HashSet<List<Long>>();
            boolean plain = minTypes == 1 && nodeSource.minValuesRules.isEmpty();
            for (int offer : cheapestPerType()) {
                long[] room = nodeSource.roomOf(offer);
                if (plain) {
                    all.add(new Size(this, room, nodeSource.index.offers[offer].cost()));
                } else if (seen.add(ResourceVectors.key(room))) {
                    PriceQuote quote = quote(room);
                    if (quote != null) all.add(new Size(this, quote.room(), quote.cost()));
                }
            }
            all.sort(Comparator.comparingDouble(Size::cost));
            var kept = new ArrayList<Size>();
            for (Size size : all) {
                int cover = kept.size() - 1;
                while (cover >= 0
                        && !ResourceVectors.fits(size.room(), kept.get(cover).room())) cover--;
                if (cover < 0) kept.add(size);
            }
            sizes = kept;
        }
        return sizes;
    }
}
