package sh.tenon.core.scheduling.repack;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.scheduling.index.OfferingSet;
import sh.tenon.core.scheduling.index.RankedOfferingSet;
import sh.tenon.core.scheduling.index.RemainingLimits;
import sh.tenon.core.scheduling.index.ResourceVectors;
import sh.tenon.core.scheduling.repack.PatternProgram.Pattern;

/**
 * Packs many large pods of few shapes, where a greedy does badly: it uses up the pods that go well together, and is left with those that do
 * not. A <em>pattern</em> is one way to fill one node. This finds how often to repeat which patterns, by Gilmore and Gomory's column generation.
 *
 * <p>The {@link PatternProgram} gives the cheapest mix of the patterns known so far, and with it a value for each item. A {@link Knapsack} then
 * looks for a node whose pods are worth more than it costs, which is a pattern that improves the mix. When there is none, the mix is rounded down
 * to whole nodes, and the greedy packs the few pods that are left.
 */
final class PatternPacker {
    /** A step of the program takes time in proportion to the square of this. */
    private static final int MAX_ITEMS = 200;
    /** With fewer nodes, rounding loses what the mix gains. */
    private static final int MIN_BINS = 24;
    /** With more pods on a node, the greedy is already within about 1%. */
    private static final int MAX_UNITS_FOR_EACH_BIN = 12;

    private static final long WORK_FOR_EACH_BIN = 20_000;
    private static final long MAX_WORK = 60_000_000;
    private static final double WORTH_ADDING = 1.0001;
    private static final int MAX_UNITS_EXCHANGED = 4;
    private static final int MAX_ROUNDS_WITHOUT_GAIN = 4;

    private final List<ItemCount> demand;
    private final RemainingLimits limits;
    private final SearchBudget searchBudget;
    private final Map<PackingItem, Integer> rows = new HashMap<>();
    private final IdentityHashMap<Pattern, Bin> binsOf = new IdentityHashMap<>();
    private final Random random = new Random(1);

    private PatternPacker(List<ItemCount> demand, RemainingLimits limits, SearchBudget searchBudget) {
        this.demand = demand;
        this.limits = limits;
        this.searchBudget = searchBudget;
        demand.forEach(itemCount -> rows.put(itemCount.item(), rows.size()));
    }

    /** Whether none of the bin's items has a ceiling for each node, which the knapsack does not know. */
    static boolean suits(Bin bin) {
        return bin.itemCounts().stream()
                .allMatch(itemCount -> itemCount.item().perNodeLimits.isEmpty());
    }

    static boolean canPack(List<Bin> bins) {
        List<ItemCount> demand = ItemCount.in(bins);
        return bins.size() >= MIN_BINS
                && demand.size() <= MAX_ITEMS
                && demand.stream().mapToInt(ItemCount::count).sum() <= MAX_UNITS_FOR_EACH_BIN * bins.size();
    }

    /** Other bins for what these released ones hold, taken from the limits; or null, with the limits as they were. */
    static @Nullable List<Bin> pack(List<Bin> old, RemainingLimits limits, SearchBudget searchBudget) {
        var packer = new PatternPacker(ItemCount.in(old), limits, searchBudget);
        PatternProgram program = packer.solve(old);
        return program == null ? null : packer.round(program);
    }

    private @Nullable PatternProgram solve(List<Bin> old) {
        var singles = new ArrayList<Pattern>();
        var tiers = new LinkedHashSet<RankedOfferingSet>();
        for (ItemCount itemCount : demand) {
            Bin alone = Bin.holding(List.of(new ItemCount(itemCount.item(), 1)), limits);
            if (alone == null) return null;
            singles.add(pattern(alone));
            tiers.addAll(limits.bestRankedSets(itemCount.item().rankedSets, itemCount.item().request));
        }
        var program =
                new PatternProgram(demand.stream().mapToInt(ItemCount::count).toArray(), singles, searchBudget);
        old.stream().distinct().map(this::pattern).forEach(program::add);
        long until = searchBudget.spent() + Math.min(MAX_WORK, WORK_FOR_EACH_BIN * old.size());
        BooleanSupplier spent = () -> searchBudget.spent() > until || searchBudget.outOfTime();
        program.optimize(spent);
        for (int dry = 0; dry < MAX_ROUNDS_WITHOUT_GAIN && !spent.getAsBoolean(); ) {
            dry = addPatterns(program, tiers) ? 0 : dry + 1;
            program.optimize(spent);
        }
        return program;
    }

    /** Fills every size afresh, and varies every pattern in use. Says whether any of that improves the mix. */
    private boolean addPatterns(PatternProgram program, Set<RankedOfferingSet> tiers) {
        double[] values = program.values();
        var kept = new HashMap<OfferingSet, Knapsack>();
        Function<OfferingSet, Knapsack> knapsacks =
                offers -> kept.computeIfAbsent(offers, unused -> knapsack(offers, values));
        var fillings = new ArrayList<List<ItemCount>>();
        for (RankedOfferingSet tier : tiers) {
            for (OfferingSet.Size size : tier.offeringSet().sizes())
                fillings.add(knapsacks.apply(tier.offeringSet()).fill(size.room(), size.cost() * WORTH_ADDING));
        }
        program.forEachUsed((pattern, times) -> {
            Bin bin = requireNonNull(binsOf.get(pattern));
            fillings.add(varied(bin, knapsacks.apply(bin.quote().offeringSet()), values));
        });
        List<Pattern> better = fillings.stream()
                .filter(filling -> !filling.isEmpty())
                .flatMap(filling -> Stream.ofNullable(Bin.holding(filling, limits)))
                .map(this::pattern)
                .filter(pattern -> pattern.worth(values) >= pattern.cost() * WORTH_ADDING)
                .toList();
        better.forEach(program::add);
        return !better.isEmpty();
    }

    /** Of the items that can use all of these offers. */
    private Knapsack knapsack(OfferingSet offers, double[] values) {
        double[] admitted = values.clone();
        for (int row = 0; row < admitted.length; row++) {
            if (!offers.and(demand.get(row).item().offeringSet(offers.nodeSource))
                    .offers
                    .equals(offers.offers)) admitted[row] = 0;
        }
        return new Knapsack(demand, admitted, searchBudget);
    }

    /** The bin with a few of its units exchanged for more valuable ones; empty if there are none. A large node has too many fillings to find the best afresh. */
    private List<ItemCount> varied(Bin bin, Knapsack knapsack, double[] values) {
        var units = new ArrayList<PackingItem>();
        bin.itemCounts().forEach(itemCount -> units.addAll(Collections.nCopies(itemCount.count(), itemCount.item())));
        Collections.shuffle(units, random);
        long[] free = bin.quote().room().clone();
        double missing = bin.cost() * WORTH_ADDING;
        var counts = new LinkedHashMap<PackingItem, Integer>();
        for (PackingItem stays :
                units.subList(Math.min(units.size(), 1 + random.nextInt(MAX_UNITS_EXCHANGED)), units.size())) {
            ResourceVectors.add(free, stays.request, -1);
            missing -= values[requireNonNull(rows.get(stays))];
            counts.merge(stays, 1, Integer::sum);
        }
        List<ItemCount> added = knapsack.fill(free, missing);
        added.forEach(itemCount -> counts.merge(itemCount.item(), itemCount.count(), Integer::sum));
        return added.isEmpty() ? added : ItemCount.of(counts);
    }

    private Pattern pattern(Bin bin) {
        var pattern = new Pattern(
                bin.itemCounts().stream()
                        .mapToInt(itemCount -> requireNonNull(rows.get(itemCount.item())))
                        .toArray(),
                bin.itemCounts().stream().mapToInt(ItemCount::count).toArray(),
                bin.cost());
        binsOf.put(pattern, bin);
        return pattern;
    }

    /** A mix may cover an item more often than it is wanted, so a node takes only what is left of it. */
    private @Nullable List<Bin> round(PatternProgram program) {
        int[] left = demand.stream().mapToInt(ItemCount::count).toArray();
        var bins = new ArrayList<Bin>();
        program.forEachUsed((pattern, times) -> {
            for (int i = 0; i < times; i++) {
                var taken = new ArrayList<ItemCount>();
                for (int k = 0; k < pattern.rows().length; k++) {
                    int row = pattern.rows()[k];
                    if (left[row] > 0)
                        taken.add(new ItemCount(demand.get(row).item(), Math.min(left[row], pattern.counts()[k])));
                }
                Bin bin = taken.isEmpty() ? null : Bin.holding(taken, limits);
                if (bin == null) return;
                limits.take(bin.quote());
                bins.add(bin);
                taken.forEach(itemCount -> left[requireNonNull(rows.get(itemCount.item()))] -= itemCount.count());
            }
        });
        List<ItemCount> rest = IntStream.range(0, left.length)
                .filter(row -> left[row] > 0)
                .mapToObj(row -> new ItemCount(demand.get(row).item(), left[row]))
                .toList();
        List<Bin> last = TieredPacker.pack(rest, limits, GreedyPacker.Style.PLAIN, searchBudget);
        if (last == null) {
            bins.forEach(bin -> limits.release(bin.quote()));
            return null;
        }
        bins.addAll(last);
        return bins;
    }
}
