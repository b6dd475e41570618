package sh.tenon.core.scheduling;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.resource.Resources;

/**
 * Turns drafts into nodes to buy, each with the ranked choices that its fleet request will name. What is left of the
 * limits and the budget is shared out evenly, so that they hold even if every node gets its largest and dearest choice.
 */
final class Requests {
    private static final int MOST_TYPES = 60;
    /** A fallback may cost this much more than the node is expected to. */
    private static final double MARGIN = 1.5;
    /** An on-demand request with fewer types than this also takes dearer ones, up to the wide margin. */
    private static final int FEW_TYPES = 8;

    private static final double WIDE_MARGIN = 4;

    /** Drafts that are alike get one list of choices, so that they launch in one call. */
    private record Kind(
            Menu menu, double cost, List<Long> room, double ceiling, Offering.@Nullable Reservation reservation) {}

    private record Request(List<Choice> choices, int types, double cost) {}

    private final Market market;
    private final Limits limits;
    private final Map<String, Integer> nodesByPool = new HashMap<>();
    private final int nodes;

    private Requests(Market market, List<Draft> drafts) {
        this.market = market;
        limits = market.newLimits();
        nodes = drafts.size();
        for (Draft draft : drafts) {
            limits.take(draft.quote);
            nodesByPool.merge(draft.lane().pool().name(), 1, Integer::sum);
        }
    }

    /** Leaves the drafts as they are. */
    static List<PlannedNode> of(Market market, List<Draft> drafts) {
        var requests = new Requests(market, drafts);
        record Order(Draft draft, Quote quote) {}
        var kinds = new LinkedHashMap<Kind, List<Order>>();
        for (Draft draft : drafts) {
            Quote quote = draft.quote;
            Quote onDemand = requests.onDemandInstead(draft);
            double ceiling = onDemand == null ? Double.POSITIVE_INFINITY : onDemand.cost();
            if (onDemand != null && quote.first().cost() > ceiling) {
                requests.limits.release(quote);
                requests.limits.take(onDemand);
                quote = onDemand;
                ceiling = Double.POSITIVE_INFINITY;
            }
            kinds.computeIfAbsent(
                            new Kind(
                                    quote.menu(),
                                    quote.cost(),
                                    Amounts.key(quote.room()),
                                    ceiling,
                                    quote.first().choice().offering().reservation()),
                            kind -> new ArrayList<>())
                    .add(new Order(draft, quote));
        }
        var planned = new ArrayList<PlannedNode>();
        kinds.forEach((kind, orders) -> {
            long[] most = new long[market.resources.size()];
            orders.forEach(order -> Amounts.raise(most, order.draft().load));
            Request shared = requests.request(orders.get(0).quote(), most, kind.ceiling());
            var byLoad = new HashMap<List<Long>, Request>();
            for (Order order : orders) {
                long[] load = order.draft().load;
                Request request = shared.types() >= FEW_TYPES / 2
                        ? shared
                        : byLoad.computeIfAbsent(
                                Amounts.key(load), key -> requests.request(order.quote(), load, kind.ceiling()));
                planned.add(node(order.draft(), order.quote(), request));
            }
        });
        planned.sort(
                Comparator.<PlannedNode, String>comparing(node -> node.pool().name())
                        .thenComparingDouble(node -> -node.hourlyCost())
                        .thenComparing(node -> node.pods().get(0).key()));
        return List.copyOf(planned);
    }

    /** For a spot node, the on-demand node of the same pool that its pods could have instead; otherwise null. */
    private @Nullable Quote onDemandInstead(Draft draft) {
        if (!draft.lane().is(CapacityType.SPOT)) return null;
        for (Lane lane : market.lanes) {
            if (!lane.is(CapacityType.ON_DEMAND)
                    || !lane.pool().name().equals(draft.lane().pool().name())
                    || !lane.shelf.picked.equals(draft.lane().shelf.picked)) {
                continue;
            }
            Menu menu = draft.seats.get(0).stance().menu(lane);
            for (Seat seat : draft.seats) menu = menu.and(seat.stance().menu(lane));
            boolean specialised = draft.quote.first().choice().type().specialised();
            return limits.quote(specialised ? menu : menu.ordinary(), draft.load, draft.quote);
        }
        return null;
    }

    private Request request(Quote quote, long[] load, double ceiling) {
        Lane lane = quote.lane();
        Shelf.Offer[] offers = lane.shelf.offers;
        if (lane.is(CapacityType.RESERVED)) {
            return new Request(List.of(quote.first().choice()), 1, quote.cost());
        }
        long[] headroom = limits.left(lane);
        int sharers = nodesByPool.getOrDefault(lane.pool().name(), 1);
        for (int r = 0; r < headroom.length; r++) headroom[r] = headroom[r] / sharers + quote.charge()[r];
        double affordable = Math.min(ceiling, quote.cost() + limits.budgetLeft() / nodes) + Limits.ROUNDING;
        boolean spot = lane.is(CapacityType.SPOT);

        var needed = new BitSet();
        var types = new BitSet();
        for (int offer : quote.needed()) {
            needed.set(offer);
            types.set(offers[offer].type());
        }
        var choices = new ArrayList<Choice>();
        var priced = new BitSet();
        var price = new SpotPrice();
        BitSet menu = quote.menu().offers;
        for (int offer = quote.needed()[0]; offer >= 0; offer = menu.nextSetBit(offer + 1)) {
            double cost = offers[offer].cost();
            int type = offers[offer].type();
            if (!needed.get(offer)) {
                boolean few = spot
                        ? price.types() < Lane.SPOT_BREADTH
                        : price.types() < FEW_TYPES && cost <= WIDE_MARGIN * quote.cost();
                if (cost > affordable || (!few && cost > MARGIN * quote.cost() && (spot || !types.get(type)))) continue;
                if (!lane.holds(offer, load) || !lane.within(offer, headroom)) continue;
                if (!types.get(type) && types.cardinality() >= MOST_TYPES) continue;
            }
            types.set(type);
            choices.add(offers[offer].choice());
            if (!priced.get(type)) price.add(cost);
            priced.set(type);
        }
        double cost = spot ? Math.min(price.likely(), affordable) : quote.cost();
        return new Request(List.copyOf(choices), types.cardinality(), cost);
    }

    private static PlannedNode node(Draft draft, Quote quote, Request request) {
        Lane lane = quote.lane();
        List<Pod> pods = draft.seats.stream()
                .map(Seat::pod)
                .sorted(Comparator.comparing(Pod::namespace).thenComparing(Pod::name))
                .toList();
        Resources requested =
                Resources.sum(pods, pod -> pod.shape().requests()).plus(lane.shelf.daemons(quote.needed()[0]));
        return new PlannedNode(lane.pool(), request.choices(), lane.shelf.picked, pods, requested, request.cost());
    }
}
