package sh.tenon.core.scheduling.firstfit;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.TextFormat;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Quantity;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.constraint.Constraint;
import sh.tenon.core.scheduling.constraint.ConstraintSet;
import sh.tenon.core.scheduling.constraint.DomainAssignment;
import sh.tenon.core.scheduling.constraint.HostnameTopology;
import sh.tenon.core.scheduling.constraint.NodeConstraint;
import sh.tenon.core.scheduling.index.CountedResource;
import sh.tenon.core.scheduling.index.IndexedProblem;
import sh.tenon.core.scheduling.index.NodeSource;
import sh.tenon.core.scheduling.index.OfferingIndex;
import sh.tenon.core.scheduling.index.OfferingSet;
import sh.tenon.core.scheduling.index.PodEquivalenceGroup;
import sh.tenon.core.scheduling.index.PriceQuote;
import sh.tenon.core.scheduling.index.RankedOfferingSet;
import sh.tenon.core.scheduling.index.RemainingLimits;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.scheduling.model.Unschedulable;

/**
 * Says why a pod got no node. Each pool's offers go through the checks in turn: taints, selectors, size, topology,
 * limits and the cost cap. The check that leaves none is that pool's reason. The pool that got furthest is the nearest
 * miss, and is named first.
 */
public final class UnschedulableDiagnosis {
    private static final int MAX_POOLS_NAMED = 3;
    private static final int SIZE = 1_000;
    private static final int TOPOLOGY = 2_000;
    private static final int STOCK = 3_000;
    private static final int LIMIT = 4_000;
    private static final int BUDGET = 5_000;

    /** @param progress how far through the checks the pool got */
    private record Miss(int progress, Unschedulable.Kind kind, String words) {}

    private final IndexedProblem indexed;
    private final RemainingLimits limits;
    private final PodEquivalenceGroup group;
    private final ConstraintSet constraints;

    private UnschedulableDiagnosis(FirstFit fit, PodEquivalenceGroup group) {
        indexed = fit.indexed;
        limits = fit.limits;
        this.group = group;
        constraints = fit.compiler.constraints(group, List.of());
    }

    public static List<Unschedulable> of(FirstFit fit) {
        var all = new ArrayList<>(fit.indexed.notHandled);
        fit.unplaced().forEach((group, pods) -> {
            Miss miss = new UnschedulableDiagnosis(fit, group).overall();
            pods.forEach(pod -> all.add(new Unschedulable(pod, miss.kind(), miss.words())));
        });
        all.sort(Comparator.comparing((Unschedulable each) -> each.pod().namespace())
                .thenComparing(each -> each.pod().name()));
        return List.copyOf(all);
    }

    private Miss overall() {
        if (indexed.supplies.isEmpty()) {
            return constraint(0, "fits on no existing node, and there is no pool that launches nodes for pods");
        }
        // Of a pod that names its pool, the others have nothing to tell.
        String chosen = group.spec.nodeSelector().get(Keys.NODE_POOL);
        List<NodePoolSupply> named = indexed.supplies.stream()
                .filter(supply -> supply.pool().name().equals(chosen))
                .toList();
        List<Miss> misses = (named.isEmpty() ? indexed.supplies : named)
                .stream()
                        .map(this::inPool)
                        .sorted(Comparator.comparing((Miss miss) -> miss.kind() == Unschedulable.Kind.CONSTRAINT)
                                .thenComparingInt(miss -> -miss.progress()))
                        .toList();
        List<String> words = misses.stream().map(Miss::words).distinct().toList();
        String nearest = words.stream().limit(MAX_POOLS_NAMED).collect(Collectors.joining(". Also: "));
        int others = words.size() - MAX_POOLS_NAMED;
        return new Miss(
                0,
                misses.get(0).kind(),
                others > 0 ? "%s. Other pools that miss by more: %d".formatted(nearest, others) : nearest);
    }

    private Miss inPool(NodePoolSupply supply) {
        NodePool pool = supply.pool();
        var tolerating = new NodeConstraint.TaintToleration(group.spec.tolerations(), false);
        if (tolerating.untolerated(pool.template().taints()) != null) return constraint(0, tolerating.miss(pool));
        String notes = String.join("; ", supply.notes());
        List<NodeSource> nodeSources = indexed.nodeSources.stream()
                .filter(nodeSource -> nodeSource.pool().name().equals(pool.name()))
                .toList();
        String refused = refusedOutright(pool);
        if (nodeSources.isEmpty()) {
            if (refused != null) return constraint(1, refused);
            if (!notes.isEmpty() || supply.types().isEmpty()) {
                return unavailable("pool %s has nothing to launch%s".formatted(pool.name(), after(notes)));
            }
            return constraint(1, "no instance type meets the requirements of pool " + pool.name());
        }
        Miss nearest = nodeSources.stream()
                .map(this::inNodeSource)
                .max(Comparator.comparingInt(Miss::progress))
                .orElseThrow();
        if (nearest.kind() != Unschedulable.Kind.CONSTRAINT || notes.isEmpty() || refused != null) return nearest;
        return unavailable(
                "%s (pool %s has less to offer than usual: %s)".formatted(nearest.words(), pool.name(), notes));
    }

    /** A node selector that the pool's own labels or requirements refuse, whatever is in stock; or null. */
    private @Nullable String refusedOutright(NodePool pool) {
        var labels = new HashMap<>(pool.template().labels());
        labels.put(Keys.NODE_POOL, pool.name());
        for (var wanted : new TreeMap<>(group.spec.nodeSelector()).entrySet()) {
            String key = wanted.getKey();
            if (!labels.getOrDefault(key, wanted.getValue()).equals(wanted.getValue())
                    || pool.requirements().stream()
                            .anyMatch(test -> test.key().equals(key) && !test.admits(wanted.getValue()))) {
                return "its node selector needs %s=%s, which pool %s does not allow"
                        .formatted(key, wanted.getValue(), pool.name());
            }
        }
        return null;
    }

    private Miss inNodeSource(NodeSource nodeSource) {
        OfferingIndex index = nodeSource.index;
        BitSet offers = (BitSet) index.usable.clone();
        if (offers.isEmpty()) {
            return constraint(
                    1,
                    "the DaemonSets alone fit no type in pool "
                            + nodeSource.pool().name());
        }
        int progress = 2;
        for (Constraint rule : constraints.rules) {
            BitSet before = (BitSet) offers.clone();
            rule.narrow(index, offers);
            if (offers.isEmpty()) return constraint(progress, rule.miss(index, before));
            progress++;
        }
        Miss tooLarge = keepLargeEnough(nodeSource, offers);
        if (tooLarge != null) return tooLarge;
        List<DomainAssignment> assignments = constraints.assignments().stream()
                .filter(assignment -> assignment.offeringSet(nodeSource).offers.intersects(offers))
                .toList();
        progress = TOPOLOGY;
        for (Constraint rule : constraints.rules) {
            assignments = assignments.stream()
                    .filter(assignment -> rule.admits(assignment.domains) && rule.admits(new HostnameTopology()))
                    .toList();
            if (assignments.isEmpty()) return constraint(progress, rule.miss(index, offers));
            progress++;
        }
        return assignments.stream()
                .map(assignment -> inAssignment(nodeSource, assignment))
                .max(Comparator.comparingInt(Miss::progress))
                .orElseThrow();
    }

    /** Clears the offers that are too small, and tells of the resource that leaves none. */
    private @Nullable Miss keepLargeEnough(NodeSource nodeSource, BitSet offers) {
        BitSet selected = (BitSet) offers.clone();
        for (int passed = 0; passed < group.request.length; passed++) {
            // CPU and memory come last: "the largest type with 8 GPUs has 96 vCPU" helps more than the reverse.
            int r = (passed + 2) % group.request.length;
            long[] room = nodeSource.room[r];
            long asked = group.request[r];
            int largest = largest(offers, room);
            if (room[largest] < asked) {
                boolean alone = room[largest(selected, room)] < asked;
                if (alone) largest = largest(selected, room);
                int progress = SIZE + 100 * Math.min(passed, 8) + (int) (99.0 * room[largest] / asked);
                return constraint(progress, tooSmall(nodeSource, r, largest, alone, selected));
            }
            for (int offer = offers.nextSetBit(0); offer >= 0; offer = offers.nextSetBit(offer + 1)) {
                if (room[offer] < asked) offers.clear(offer);
            }
        }
        return null;
    }

    private static int largest(BitSet offers, long[] room) {
        int largest = offers.nextSetBit(0);
        for (int offer = largest; offer >= 0; offer = offers.nextSetBit(offer + 1)) {
            if (room[offer] > room[largest]) largest = offer;
        }
        return largest;
    }

    private String tooSmall(NodeSource nodeSource, int r, int largest, boolean alone, BitSet selected) {
        String resource = indexed.resources.get(r);
        NodeType type = nodeSource.index.offers[largest].choice().type();
        String needs = "needs " + Quantity.inWords(resource, group.request[r]);
        String among = "in pool " + nodeSource.pool().name()
                + (!alone
                        ? " that holds its other requests"
                        : selected.equals(nodeSource.index.usable) ? "" : " that it may use");
        long room = nodeSource.room[r][largest];
        long capacity = CountedResource.named(resource).capacity(type);
        if (capacity == 0) return "%s; no type %s has any".formatted(needs, among);
        String has = "%s; the largest type %s has %s".formatted(needs, among, Quantity.roughly(resource, capacity));
        return room == capacity
                ? "%s (%s)".formatted(has, type.name())
                : "%s (%s, with %s free after reservations and DaemonSets)"
                        .formatted(has, type.name(), Quantity.roughly(resource, room));
    }

    private Miss inAssignment(NodeSource nodeSource, DomainAssignment assignment) {
        String pool = nodeSource.pool().name();
        List<RankedOfferingSet> rankedSets =
                RankedOfferingSet.of(List.of(assignment.offeringSet(nodeSource)), group.request);
        if (rankedSets.isEmpty())
            return constraint(STOCK - 1, tooFewValues(nodeSource, assignment.offeringSet(nodeSource)));
        OfferingSet offeringSet = rankedSets.get(0).offeringSet();
        PriceQuote quote = limits.withinLimits(offeringSet, group.request);
        if (quote != null) {
            return new Miss(
                    BUDGET,
                    Unschedulable.Kind.COST_CAP,
                    "a node in pool %s would cost %s, and the cost cap leaves %s"
                            .formatted(pool, TextFormat.hourly(quote.cost()), TextFormat.hourly(limits.budgetLeft())));
        }
        if (limits.nodesLeft(nodeSource) <= 0) {
            Long max = nodeSource.pool().limits().get(Resources.NODES);
            if (max != null && max - nodeSource.supply.used().get(Resources.NODES) <= nodeSource.supply.maxNewNodes()) {
                return new Miss(
                        LIMIT,
                        Unschedulable.Kind.POOL_LIMIT,
                        "pool %s is at its limit of %d nodes".formatted(pool, max));
            }
            return unavailable("pool %s may launch no more nodes for now%s"
                    .formatted(pool, after(String.join("; ", nodeSource.supply.notes()))));
        }
        long[] charge = requireNonNull(offeringSet.quote(group.request)).charge();
        long[] left = limits.left(nodeSource);
        for (int r = 0; r < left.length; r++) {
            if (charge[r] <= left[r]) continue;
            String resource = nodeSource.limited.get(r);
            return new Miss(
                    LIMIT,
                    Unschedulable.Kind.POOL_LIMIT,
                    "needs a node with %s; pool %s has %s left of its %s limit of %s"
                            .formatted(
                                    Quantity.inWords(resource, charge[r]),
                                    pool,
                                    Quantity.roughly(resource, left[r]),
                                    resource,
                                    Quantity.roughly(
                                            resource, nodeSource.pool().limits().getOrDefault(resource, 0L))));
        }
        return unavailable("the capacity reservations of pool %s are used up".formatted(pool));
    }

    private String tooFewValues(NodeSource nodeSource, OfferingSet offeringSet) {
        for (NodeSource.MinValues minValues : nodeSource.minValuesRules) {
            long values = offeringSet.offers.stream()
                    .filter(offer -> nodeSource.holds(offer, group.request))
                    .boxed()
                    .flatMap(offer -> minValues.valuesOf(nodeSource.index.offers[offer]).stream())
                    .distinct()
                    .count();
            if (values < minValues.min()) {
                return "pool %s sets minValues %d on %s, and the types that can hold the pod have %d"
                        .formatted(nodeSource.pool().name(), minValues.min(), minValues.key(), values);
            }
        }
        return "the types that can hold the pod do not meet the minValues of pool "
                + nodeSource.pool().name();
    }

    private static String after(String notes) {
        return notes.isEmpty() ? "" : ": " + notes;
    }

    private static Miss constraint(int progress, String words) {
        return new Miss(progress, Unschedulable.Kind.CONSTRAINT, words);
    }

    private static Miss unavailable(String words) {
        return new Miss(STOCK, Unschedulable.Kind.UNAVAILABLE, words);
    }
}
