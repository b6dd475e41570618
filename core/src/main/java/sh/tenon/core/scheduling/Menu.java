package sh.tenon.core.scheduling;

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
 * The offers of one lane that a pod, or all the pods of a node, may run on. A lane has one menu for each set of offers
 * and breadth, so menus are compared by identity and keep what has been worked out about them.
 */
final class Menu {
    /** Room that can be had for a cost. For spot it is the room that all the types behind the cost have. */
    record Size(Menu menu, long[] room, double cost) {}

    final Lane lane;
    final BitSet offers;
    /** How many types must hold a node's load. */
    final int breadth;

    private final Map<Menu, Menu> intersections = new HashMap<>();
    private int @Nullable [] leads;
    private long @Nullable [] most;
    private @Nullable List<Size> sizes;
    private @Nullable Menu ordinary;

    Menu(Lane lane, BitSet offers, int breadth) {
        this.lane = lane;
        this.offers = offers;
        this.breadth = breadth;
    }

    boolean isEmpty() {
        return offers.isEmpty();
    }

    /** What both allow. The other menu is of the same lane. */
    @SuppressWarnings("ReferenceEquality")
    Menu and(Menu other) {
        if (other == this) return this;
        Menu both = intersections.get(other);
        if (both == null) {
            both = lane.menu(common(other.offers), Math.min(breadth, other.breadth));
            intersections.put(other, both);
        }
        return both;
    }

    Menu only(BitSet allowed) {
        return lane.menu(common(allowed), breadth);
    }

    /** Without metal and accelerated types. */
    Menu ordinary() {
        if (ordinary == null) ordinary = only(lane.shelf.ordinary);
        return ordinary;
    }

    /** These offers with another menu's breadth. */
    Menu like(Menu other, boolean specialised) {
        Menu menu = specialised ? this : ordinary();
        return menu.breadth == other.breadth ? menu : lane.menu(menu.offers, other.breadth);
    }

    private BitSet common(BitSet others) {
        BitSet both = (BitSet) offers.clone();
        both.and(others);
        return both;
    }

    /** This menu, asking for no more breadth than the request alone leaves; null if no offer holds the request. */
    @Nullable
    Menu around(long[] request) {
        var types = new BitSet();
        int found = 0;
        for (int offer : leads()) {
            int type = lane.shelf.offers[offer].type();
            if (!lane.holds(offer, request) || types.get(type)) continue;
            if (++found == breadth) return this;
            types.set(type);
        }
        return found == 0 ? null : lane.menu(offers, found);
    }

    /** No load that exceeds this in any resource gets a quote. */
    long[] most() {
        if (most == null) most = ranked(breadth);
        return most;
    }

    /** For each resource, the room of the lead that has this rank in it, counting from the largest. */
    private long[] ranked(int rank) {
        int[] all = leads();
        long[] amounts = new long[lane.room.length];
        for (int r = 0; r < amounts.length; r++) {
            long[] room = lane.room[r];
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

    /** The cheapest offer of each outfit, in order of cost. Every reservation is a lead, because each can run out. */
    int[] leads() {
        if (leads == null) {
            var seen = new BitSet();
            int[] found = new int[offers.cardinality()];
            int count = 0;
            for (int offer = offers.nextSetBit(0); offer >= 0; offer = offers.nextSetBit(offer + 1)) {
                if (!seen.get(lane.shelf.outfitOf[offer]) || lane.is(CapacityType.RESERVED)) found[count++] = offer;
                seen.set(lane.shelf.outfitOf[offer]);
            }
            leads = Arrays.copyOf(found, count);
        }
        return leads;
    }

    @Nullable
    Quote quote(long[] load) {
        return quote(load, offer -> true);
    }

    /**
     * The cheapest request that holds the load, or null. Offers that are not affordable count towards the breadth but are
     * not requested: near a limit, a narrow request is better than none.
     */
    @Nullable
    Quote quote(long[] load, IntPredicate affordable) {
        if (breadth == 1 && lane.varieties.isEmpty()) {
            for (int offer : leads()) {
                if (lane.holds(offer, load) && affordable.test(offer)) {
                    return quoteOf(lane.shelf.offers[offer].cost(), new int[] {offer}, lane.roomOf(offer));
                }
            }
            return null;
        }
        var variety = new VarietyCount(lane);
        var price = new SpotPrice();
        var types = new BitSet();
        int holding = 0;
        long[] room = new long[load.length];
        Arrays.fill(room, Long.MAX_VALUE);
        for (int offer : leads()) {
            if (!lane.holds(offer, load) || types.get(lane.shelf.offers[offer].type())) continue;
            types.set(lane.shelf.offers[offer].type());
            boolean reliedOn = ++holding <= breadth;
            if (affordable.test(offer)) {
                reliedOn |= variety.add(offer);
                if (price.types() < breadth) {
                    price.add(lane.shelf.offers[offer].cost());
                    reliedOn = true;
                }
            }
            for (int r = 0; reliedOn && r < room.length; r++) room[r] = Math.min(room[r], lane.room[r][offer]);
            if (price.types() == breadth && variety.met()) break;
        }
        return holding >= breadth && variety.met() ? quoteOf(price.likely(), variety.needed(), room) : null;
    }

    private Quote quoteOf(double cost, int[] needed, long[] room) {
        long[] charge = new long[lane.capacity.length];
        for (int r = 0; r < charge.length; r++) {
            for (int offer : needed) charge[r] = Math.max(charge[r], lane.capacity[r][offer]);
        }
        return new Quote(this, cost, needed, room, charge);
    }

    /** The sizes that no cheaper size covers, cheapest first. */
    List<Size> sizes() {
        if (sizes == null) {
            var all = new ArrayList<Size>();
            var seen = new HashSet<List<Long>>();
            boolean plain = breadth == 1 && lane.varieties.isEmpty();
            for (int offer : leads()) {
                long[] room = lane.roomOf(offer);
                if (plain) {
                    all.add(new Size(this, room, lane.shelf.offers[offer].cost()));
                } else if (seen.add(Amounts.key(room))) {
                    Quote quote = quote(room);
                    if (quote != null) all.add(new Size(this, quote.room(), quote.cost()));
                }
            }
            all.sort(Comparator.comparingDouble(Size::cost));
            var kept = new ArrayList<Size>();
            for (Size size : all) {
                int cover = kept.size() - 1;
                while (cover >= 0 && !Amounts.fits(size.room(), kept.get(cover).room())) cover--;
                if (cover < 0) kept.add(size);
            }
            sizes = kept;
        }
        return sizes;
    }
}
