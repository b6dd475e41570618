package sh.tenon.core.placement;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodShape;
import sh.tenon.core.cluster.PodTerm;
import sh.tenon.core.cluster.Selector;
import sh.tenon.core.cluster.Spread;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.Weighted;

/**
 * kube-scheduler's default scoring of the hosts that can take one pod. Each rule gives 0 to 100, and is weighted as in
 * the default profile. Image locality is left out, because Tenon does not read which images a node holds.
 */
final class Scores {
    private static final int BEST = 100;
    private static final int TAINT_WEIGHT = 3;
    private static final int PREFERENCE_WEIGHT = 2;
    private static final Set<String> SPREAD_BY_DEFAULT =
            Set.of(Owner.REPLICA_SET, Owner.STATEFUL_SET, "ReplicationController");
    private static final List<Spread> DEFAULT_SPREADS = List.of(
            Spread.of(Keys.HOSTNAME, 3, false, Selector.NOTHING), Spread.of(Keys.ZONE, 5, false, Selector.NOTHING));

    private final Pod pod;
    private final PodShape shape;
    private final List<Site> feasible;
    private final long[] totals;

    private Scores(Pod pod, List<Site> feasible) {
        this.pod = pod;
        this.shape = pod.shape();
        this.feasible = feasible;
        this.totals = new long[feasible.size()];
    }

    /** A total for each feasible host, in their order. Only the differences between totals mean anything. */
    static long[] of(Pod pod, List<Site> feasible, Census census) {
        var scores = new Scores(pod, feasible);
        scores.resources();
        scores.taints();
        scores.nodePreferences();
        scores.podPreferences(census);
        scores.spread(census);
        return scores.totals;
    }

    /** Least allocated, and balanced allocation, which passes over pods that ask for nothing. */
    private void resources() {
        long cpu = shape.requests().millicores();
        long memory = shape.requests().memoryBytes();
        for (int i = 0; i < totals.length; i++) {
            Site site = feasible.get(i);
            long freeCpu =
                    percentFree(site.scoredMillicores + (cpu == 0 ? Site.ASSUMED_MILLICORES : cpu), site.millicores);
            long freeMemory = percentFree(site.scoredBytes + (memory == 0 ? Site.ASSUMED_BYTES : memory), site.bytes);
            totals[i] += (freeCpu + freeMemory) / 2;
            if (cpu > 0 || memory > 0) {
                double gap =
                        share(site.usedMillicores + cpu, site.millicores) - share(site.usedBytes + memory, site.bytes);
                totals[i] += (long) ((1 - Math.abs(gap) / 2) * BEST);
            }
        }
    }

    private void taints() {
        addShareOfHighest(-TAINT_WEIGHT, site -> {
            int untolerated = 0;
            for (Taint taint : site.host.taints()) {
                if (taint.effect() == Taint.Effect.PREFER_NO_SCHEDULE && !shape.tolerates(taint)) untolerated++;
            }
            return untolerated;
        });
    }

    private void nodePreferences() {
        if (shape.preferredNodeAffinity().isEmpty()) return;
        addShareOfHighest(
                PREFERENCE_WEIGHT,
                site -> shape.preferredNodeAffinity().stream()
                        .filter(preferred -> preferred.term().matches(site.host.name(), site.host.labels()))
                        .mapToLong(Weighted::weight)
                        .sum());
    }

    private void podPreferences(Census census) {
        var pulls = new ArrayList<Weighted<Tally>>();
        census.leaningsOn(shape).forEach(tally -> pulls.add(new Weighted<>(1, tally)));
        shape.preferredPodAffinity().forEach(liked -> pulls.add(pull(liked.weight(), liked.term(), census)));
        shape.preferredPodAntiAffinity().forEach(shunned -> pulls.add(pull(-shunned.weight(), shunned.term(), census)));
        if (pulls.isEmpty()) return;
        long[] raw = measure(site -> pulls.stream()
                .mapToLong(pull -> (long) pull.weight() * pull.term().at(site))
                .sum());
        long lowest = Arrays.stream(raw).min().orElse(0);
        long range = Arrays.stream(raw).max().orElse(0) - lowest;
        for (int i = 0; i < raw.length && range > 0; i++) {
            totals[i] += PREFERENCE_WEIGHT * (BEST * (raw[i] - lowest) / range);
        }
    }

    private static Weighted<Tally> pull(int weight, PodTerm term, Census census) {
        var pods = census.byDomain(new Census.Matching(List.of(term)), term.topologyKey());
        return new Weighted<>(weight, new Tally(term.topologyKey(), pods));
    }

    /** A pod with no constraints of its own is spread among its controller's pods, over hosts and zones. */
    private void spread(Census census) {
        Owner owner = pod.owner();
        Census.Group family = shape.spreads().isEmpty() && owner != null && SPREAD_BY_DEFAULT.contains(owner.kind())
                ? new Census.Siblings(shape.namespace(), owner)
                : null;
        List<Spread> spreads = family != null
                ? DEFAULT_SPREADS
                : shape.spreads().stream().filter(spread -> !spread.required()).toList();
        if (spreads.isEmpty()) return;
        List<Spread> keysNeeded = family != null ? List.of() : spreads;
        int[] ranked = IntStream.range(0, totals.length)
                .filter(i -> Tally.hasKeys(feasible.get(i), keysNeeded))
                .toArray();
        double[] crowding = new double[totals.length];
        for (Spread spread : spreads) {
            Map<Site, Integer> pods =
                    census.bySite(family != null ? family : new Census.Selected(shape.namespace(), spread.selector()));
            if (spread.topologyKey().equals(Keys.HOSTNAME)) {
                double weight = Math.log(ranked.length + 2.0);
                for (int i : ranked)
                    crowding[i] += pods.getOrDefault(feasible.get(i), 0) * weight + spread.maxSkew() - 1;
                continue;
            }
            Tally tally = Tally.ofSpread(spread, pods, shape, keysNeeded, pods.keySet());
            var domains = new HashSet<String>();
            for (int i : ranked) domains.add(requireNonNullElse(feasible.get(i).domain(spread.topologyKey()), ""));
            double weight = Math.log(domains.size() + 2.0);
            for (int i : ranked) {
                if (feasible.get(i).domain(spread.topologyKey()) == null) continue;
                crowding[i] += tally.at(feasible.get(i)) * weight + spread.maxSkew() - 1;
            }
        }
        var range =
                Arrays.stream(ranked).mapToLong(i -> Math.round(crowding[i])).summaryStatistics();
        for (int i : ranked) {
            long room = range.getMax() + range.getMin() - Math.round(crowding[i]);
            totals[i] += PREFERENCE_WEIGHT * (range.getMax() == 0 ? BEST : BEST * room / range.getMax());
        }
    }

    private void addShareOfHighest(int weight, ToLongFunction<Site> rule) {
        long[] raw = measure(rule);
        long highest = Arrays.stream(raw).max().orElse(0);
        for (int i = 0; i < raw.length && highest > 0; i++) totals[i] += weight * (BEST * raw[i] / highest);
    }

    private long[] measure(ToLongFunction<Site> rule) {
        return feasible.stream().mapToLong(rule).toArray();
    }

    private static long percentFree(long used, long allocatable) {
        return used >= allocatable ? 0 : (allocatable - used) * BEST / allocatable;
    }

    private static double share(long used, long allocatable) {
        return used >= allocatable ? 1 : (double) used / allocatable;
    }
}
