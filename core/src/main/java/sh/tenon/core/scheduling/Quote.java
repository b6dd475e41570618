package sh.tenon.core.scheduling;

/**
 * What a node would cost.
 *
 * @param needed the offers that its request must name: the cheapest, then any that {@code minValues} calls for
 * @param room the load up to which the quote stands
 * @param charge what the needed offers take from each of the pool's limits
 */
record Quote(Menu menu, double cost, int[] needed, long[] room, long[] charge) {
    Lane lane() {
        return menu.lane;
    }

    Shelf.Offer first() {
        return menu.lane.shelf.offers[needed[0]];
    }
}
