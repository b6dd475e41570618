package sh.tenon.core.scheduling.repack;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.scheduling.firstfit.NewNode;
import sh.tenon.core.scheduling.firstfit.PlannedPod;
import sh.tenon.core.scheduling.index.IndexedProblem;
import sh.tenon.core.scheduling.index.RemainingLimits;
import sh.tenon.core.scheduling.index.ResourceVectors;

/**
 * Finds cheaper nodes for the pods that first fit put on new ones. Here a new node is a {@link Bin}. It only ever swaps
 * some bins for cheaper bins with the same pods, so it always holds a valid plan and can stop at any time.
 *
 * <p>It first repacks everything, greedily and then {@linkplain PatternPacker by patterns}, and merges pairs of small bins. After that it repacks a few bins at a time, each
 * time with a little noise, until its work is spent or nothing has come of it for a while. For example, first fit may
 * put 18 pods of one CPU on a 32-CPU node, where a 16-CPU node and a 4-CPU node cost less.
 */
public final class Repacker {
    private static final long WORK_FOR_ANY_PROBLEM = 1_500_000;
    private static final long WORK_FOR_EACH_UNIT = 500;
    /** Redoing bins mends the end of a packing, which matters less the larger the packing is. */
    private static final long MAX_WORK = 6_500_000;

    private static final int MAX_BINS_MERGED = 32;
    private static final int MAX_BINS_REDONE = 5;
    private static final int FAILED_TRIES_FOR_EACH_BIN = 12;

    private final RemainingLimits limits;
    private final SearchBudget searchBudget;
    private final Random random = new Random(1);
    private final List<Bin> bins;

    private Repacker(List<Bin> bins, RemainingLimits limits, SearchBudget searchBudget) {
        this.bins = bins;
        this.limits = limits;
        this.searchBudget = searchBudget;
    }

    /** The same planned pods on nodes that cost no more. The new nodes are left as they are. */
    public static List<NewNode> repack(IndexedProblem indexed, List<NewNode> newNodes, SearchBudget searchBudget) {
        RemainingLimits limits = indexed.newLimits();
        newNodes.forEach(newNode -> limits.take(newNode.quote));
        return repack(newNodes, limits, searchBudget);
    }

    /** The limits have been charged for the new nodes, and are left charged for the result instead. */
    public static List<NewNode> repack(List<NewNode> newNodes, RemainingLimits limits, SearchBudget searchBudget) {
        Map<Boolean, List<NewNode>> reserved = newNodes.stream()
                .collect(Collectors.partitioningBy(
                        newNode -> newNode.nodeSource().is(CapacityType.RESERVED)));
        List<NewNode> bought = requireNonNull(reserved.get(false));
        int plannedPods =
                bought.stream().mapToInt(newNode -> newNode.plannedPods.size()).sum();
        if (plannedPods < 2 || searchBudget.outOfTime()) return newNodes;
        var repacker = new Repacker(PackingItem.binsOf(bought), limits, searchBudget);
        repacker.search(plannedPods);
        var repacked = new ArrayList<>(requireNonNull(reserved.get(true)));
        repacked.addAll(repacker.distribute());
        return repacked;
    }

    private void search(int units) {
        boolean exact = ExactPacker.canPack(ItemCount.in(bins));
        redo(IntStream.range(0, bins.size()).toArray(), GreedyPacker.Style.PLAIN);
        if (exact) return;
        byPatterns();
        mergeSmallest();
        long until = searchBudget.spent() + Math.min(MAX_WORK, WORK_FOR_ANY_PROBLEM + WORK_FOR_EACH_UNIT * units);
        int unimproved = 0;
        while (unimproved < FAILED_TRIES_FOR_EACH_BIN * (bins.size() + 2)
                && searchBudget.spent() < until
                && !searchBudget.outOfTime()) {
            var style = new GreedyPacker.Style(0.3 * random.nextDouble(), 0.1 * random.nextDouble(), random.nextLong());
            unimproved = redo(pick(), style) ? 0 : unimproved + 1;
        }
    }

    /** A few bins, in order. The latest are the likeliest, because a greedy leaves its worst for last. */
    private int[] pick() {
        int count = Math.min(bins.size(), 2 + random.nextInt(MAX_BINS_REDONE - 1));
        var picked = new BitSet();
        while (picked.cardinality() < count) {
            double draw = random.nextDouble();
            picked.set(bins.size() - 1 - (int) (bins.size() * (random.nextBoolean() ? draw : draw * draw * draw)));
        }
        return picked.stream().toArray();
    }

    /** Repacks the bins at some indexes, and says whether that saved anything. */
    private boolean redo(int[] indexes, GreedyPacker.Style style) {
        List<Bin> old = Arrays.stream(indexes).mapToObj(bins::get).toList();
        List<ItemCount> itemCounts = ItemCount.in(old);
        old.forEach(bin -> limits.release(bin.quote()));
        List<Bin> fresh = ExactPacker.canPack(itemCounts) ? ExactPacker.pack(itemCounts, limits, searchBudget) : null;
        if (fresh == null) fresh = TieredPacker.pack(itemCounts, limits, style, searchBudget);
        searchBudget.spend(100 + 10L * itemCounts.size());
        return swap(indexes, old, fresh);
    }

    private void byPatterns() {
        int[] indexes = IntStream.range(0, bins.size())
                .filter(index -> PatternPacker.suits(bins.get(index)))
                .toArray();
        List<Bin> old = Arrays.stream(indexes).mapToObj(bins::get).toList();
        if (!PatternPacker.canPack(old)) return;
        old.forEach(bin -> limits.release(bin.quote()));
        swap(indexes, old, PatternPacker.pack(old, limits, searchBudget));
    }

    /** Keeps the fresh bins, which the limits have been charged for, unless the old ones are better. Says whether that saved anything. */
    private boolean swap(int[] indexes, List<Bin> old, @Nullable List<Bin> fresh) {
        double saving = fresh == null ? 0 : Bin.cost(old) - Bin.cost(fresh);
        boolean better = fresh != null
                && (saving > RemainingLimits.ROUNDING
                        || (saving > -RemainingLimits.ROUNDING && fresh.size() >= old.size()));
        if (fresh != null && better) {
            for (int i = indexes.length - 1; i >= 0; i--) bins.remove(indexes[i]);
            bins.addAll(fresh);
            return saving > RemainingLimits.ROUNDING;
        }
        if (fresh != null) fresh.forEach(bin -> limits.release(bin.quote()));
        old.forEach(bin -> limits.take(bin.quote()));
        return false;
    }

    /**
     * Each run of the greedy packer ends with a small node or two, and every node pays for its own disk and DaemonSets.
     */
    private void mergeSmallest() {
        List<Bin> small = bins.stream()
                .sorted(Comparator.comparingDouble(Bin::cost))
                .limit(MAX_BINS_MERGED)
                .collect(Collectors.toCollection(ArrayList::new));
        for (int i = 0; i < small.size() && !searchBudget.outOfTime(); i++) {
            for (int j = i + 1; j < small.size(); j++) {
                Bin merged = merge(small.get(i), small.get(j));
                if (merged == null) continue;
                small.set(i, merged);
                small.remove(j--);
            }
        }
    }

    private @Nullable Bin merge(Bin one, Bin other) {
        if (!ResourceVectors.fitsBeside(
                        one.load(), other.load(), one.quote().offeringSet().max())
                && !ResourceVectors.fitsBeside(
                        one.load(), other.load(), other.quote().offeringSet().max())) {
            return null;
        }
        List<Bin> pair = List.of(one, other);
        pair.forEach(bin -> limits.release(bin.quote()));
        Bin merged = Bin.holding(ItemCount.in(pair), limits);
        if (merged == null || merged.cost() > Bin.cost(pair) - RemainingLimits.ROUNDING) {
            pair.forEach(bin -> limits.take(bin.quote()));
            return null;
        }
        limits.take(merged.quote());
        pair.forEach(bins::remove);
        bins.add(merged);
        return merged;
    }

    /** Deals each item's pods round its bins like cards, so that a workload's replicas end up on different nodes. */
    private List<NewNode> distribute() {
        record Hand(NewNode newNode, int wanted) {}
        var newNodes = new ArrayList<NewNode>();
        var hands = new LinkedHashMap<PackingItem, Deque<Hand>>();
        for (Bin bin : bins) {
            var newNode = new NewNode(bin.quote());
            newNodes.add(newNode);
            for (ItemCount itemCount : bin.itemCounts()) {
                hands.computeIfAbsent(itemCount.item(), item -> new ArrayDeque<>())
                        .add(new Hand(newNode, itemCount.count()));
            }
        }
        hands.forEach((item, round) -> {
            item.units.sort(Comparator.comparingInt(unit -> unit.get(0).rank()));
            for (List<PlannedPod> unit : item.units) {
                Hand hand = round.remove();
                unit.forEach(hand.newNode()::planned);
                if (hand.wanted() > 1) round.add(new Hand(hand.newNode(), hand.wanted() - 1));
            }
        });
        return newNodes;
    }
}
