package sh.tenon.core.scheduling;

import java.util.List;

/** An item while it is being packed: how many units are left, and how soon they should be taken. */
final class Stock {
    final Item item;
    final long[] request;
    /** The homes in which it is being packed: one tier of its own. */
    final List<Menu> homes;

    int left;
    /** Added to its score in a fill, to take awkward units early. */
    double urgency;

    Stock(Item item, List<Menu> homes, int left) {
        this.item = item;
        this.request = item.request;
        this.homes = homes;
        this.left = left;
    }
}
