package sh.tenon.core.scheduling;

import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;

/** A shelf as one problem sees it: room in the resources that its pods ask for, and the menus made from it so far. */
final class Lane {
    /** A spot request should leave EC2 this many types to choose from. */
    static final int SPOT_BREADTH = 15;

    /** A pool's {@code minValues} on a label of the type. */
    record Variety(String key, int least) {}

    private record Key(BitSet offers, int breadth) {}

    final int number;
    final Supply supply;
    final Shelf shelf;
    /** By resource, then by offer. */
    final long[][] room;
    /** The resources that the pool limits, but for {@code nodes}. */
    final List<String> limited;
    /** By limited resource, then by offer. */
    final long[][] capacity;

    final List<Variety> varieties;
    private final Map<Key, Menu> menus = new HashMap<>();

    Lane(int number, Supply supply, Shelf shelf, List<String> resources) {
        this.number = number;
        this.supply = supply;
        this.shelf = shelf;
        room = resources.stream().map(shelf::room).toArray(long[][]::new);
        limited = supply.pool().limits().keySet().stream()
                .filter(name -> !name.equals(Resources.NODES))
                .sorted()
                .toList();
        capacity = limited.stream().map(shelf::capacity).toArray(long[][]::new);
        varieties = supply.pool().requirements().stream()
                .filter(requirement -> requirement.minValues() > 1 && !is(CapacityType.RESERVED))
                .filter(requirement -> !shelf.offers[0].labels().containsKey(requirement.key())
                        && !shelf.picked.containsKey(requirement.key()))
                .map(requirement -> new Variety(requirement.key(), requirement.minValues()))
                .toList();
    }

    NodePool pool() {
        return supply.pool();
    }

    boolean is(CapacityType capacityType) {
        return shelf.capacityType == capacityType;
    }

    /** The one menu of these offers, which the caller must leave unchanged from now on. */
    Menu menu(BitSet offers) {
        return menu(offers, is(CapacityType.SPOT) ? SPOT_BREADTH : 1);
    }

    Menu menu(BitSet offers, int breadth) {
        return menus.computeIfAbsent(new Key(offers, breadth), key -> new Menu(this, offers, breadth));
    }

    boolean holds(int offer, long[] load) {
        for (int r = 0; r < load.length; r++) {
            if (load[r] > room[r][offer]) return false;
        }
        return true;
    }

    /** Whether the offer takes no more than this of each limited resource. */
    boolean within(int offer, long[] headroom) {
        for (int r = 0; r < headroom.length; r++) {
            if (capacity[r][offer] > headroom[r]) return false;
        }
        return true;
    }

    long[] roomOf(int offer) {
        long[] amounts = new long[room.length];
        for (int r = 0; r < room.length; r++) amounts[r] = room[r][offer];
        return amounts;
    }
}
