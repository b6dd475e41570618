package sh.tenon.core.kubescheduler;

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
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodAffinityTerm;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.ScoringStrategy;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.TopologySpreadConstraint;
import sh.tenon.core.cluster.Weighted;
import sh.tenon.core.kubescheduler.framework.DomainCounts;
import sh.tenon.core.kubescheduler.framework.NodeInfo;
import sh.tenon.core.kubescheduler.framework.PodTopologyIndex;
import sh.tenon.core.resource.Resources;

/**
 * kube-scheduler's default Score plugins, for the nodes that can take one pod. Each gives 0 to 100, and is weighted as
 * in the default profile. Image locality is left out, because Tenon does not read which images a node holds.
 */
final class Scores {
    private static final int BEST = 100;
    private static final int TAINT_WEIGHT = 3;
    private static final int PREFERENCE_WEIGHT = 2;
    private static final Set<String> SPREAD_BY_DEFAULT =
            Set.of(Owner.REPLICA_SET, Owner.STATEFUL_SET, "ReplicationController");
    private static final List<TopologySpreadConstraint> DEFAULT_SPREADS = List.of(
            TopologySpreadConstraint.of(Keys.HOSTNAME, 3, false, LabelSelector.NOTHING),
            TopologySpreadConstraint.of(Keys.ZONE, 5, false, LabelSelector.NOTHING));

    private final Pod pod;
    private final PodSchedulingSpec spec;
    private final List<NodeInfo> feasible;
    private final long[] totals;

    private Scores(Pod pod, List<NodeInfo> feasible) {
        this.pod = pod;
        this.spec = pod.spec();
        this.feasible = feasible;
        this.totals = new long[feasible.size()];
    }

    /** A total for each feasible host, in their order. Only the differences between totals mean anything. */
    static long[] of(Pod pod, List<NodeInfo> feasible, PodTopologyIndex index, ScoringStrategy strategy) {
        var scores = new Scores(pod, feasible);
        scores.resourcesFit(strategy);
        scores.balancedAllocation();
        scores.taints();
        scores.nodePreferences();
        scores.podPreferences(index);
        scores.spread(index);
        return scores.totals;
    }

    /** CPU and memory always count. Another resource counts only for a pod that asks for it, on a node that has it. */
    private void resourcesFit(ScoringStrategy strategy) {
        long[] sums = new long[totals.length];
        long[] weights = new long[totals.length];
        strategy.weights().forEach((resource, weight) -> {
            long asked = spec.requests().get(resource);
            for (int i = 0; i < totals.length; i++) {
                NodeInfo node = feasible.get(i);
                long allocatable;
                long used;
                if (resource.equals(Resources.CPU)) {
                    allocatable = node.millicores;
                    used = node.scoredMillicores + (asked == 0 ? NodeInfo.ASSUMED_MILLICORES : asked);
                } else if (resource.equals(Resources.MEMORY)) {
                    allocatable = node.bytes;
                    used = node.scoredBytes + (asked == 0 ? NodeInfo.ASSUMED_BYTES : asked);
                } else {
                    allocatable = asked == 0 ? 0 : node.host.allocatable().get(resource);
                    used = allocatable - node.free(resource) + asked;
                }
                if (allocatable == 0) continue;
                long counted = Math.min(used, allocatable);
                sums[i] += weight * ((strategy.mostAllocated() ? counted : allocatable - counted) * BEST / allocatable);
                weights[i] += weight;
            }
        });
        for (int i = 0; i < totals.length; i++) totals[i] += sums[i] / Math.max(1, weights[i]);
    }

    /** It passes over pods that ask for nothing. */
    private void balancedAllocation() {
        long cpu = spec.requests().millicores();
        long memory = spec.requests().memoryBytes();
        for (int i = 0; i < totals.length && (cpu > 0 || memory > 0); i++) {
            NodeInfo node = feasible.get(i);
            double gap = share(node.usedMillicores + cpu, node.millicores) - share(node.usedBytes + memory, node.bytes);
            totals[i] += (long) ((1 - Math.abs(gap) / 2) * BEST);
        }
    }

    private void taints() {
        addShareOfHighest(-TAINT_WEIGHT, node -> {
            int untolerated = 0;
            for (Taint taint : node.host.taints()) {
                if (taint.effect() == Taint.Effect.PREFER_NO_SCHEDULE && !spec.tolerates(taint)) untolerated++;
            }
            return untolerated;
        });
    }

    private void nodePreferences() {
        if (spec.preferredNodeAffinity().isEmpty()) return;
        addShareOfHighest(
                PREFERENCE_WEIGHT,
                node -> spec.preferredNodeAffinity().stream()
                        .filter(preferred -> preferred.term().matches(node.host.name(), node.host.labels()))
                        .mapToLong(Weighted::weight)
                        .sum());
    }

    private void podPreferences(PodTopologyIndex index) {
        var weighted = new ArrayList<Weighted<DomainCounts>>();
        index.affinityWeightsFor(spec).forEach(counts -> weighted.add(new Weighted<>(1, counts)));
        spec.preferredPodAffinity()
                .forEach(preferred -> weighted.add(weigh(preferred.weight(), preferred.term(), index)));
        spec.preferredPodAntiAffinity()
                .forEach(avoided -> weighted.add(weigh(-avoided.weight(), avoided.term(), index)));
        if (weighted.isEmpty()) return;
        long[] raw = measure(node -> weighted.stream()
                .mapToLong(weigh -> (long) weigh.weight() * weigh.term().at(node))
                .sum());
        long lowest = Arrays.stream(raw).min().orElse(0);
        long range = Arrays.stream(raw).max().orElse(0) - lowest;
        for (int i = 0; i < raw.length && range > 0; i++) {
            totals[i] += PREFERENCE_WEIGHT * (BEST * (raw[i] - lowest) / range);
        }
    }

    private static Weighted<DomainCounts> weigh(int weight, PodAffinityTerm term, PodTopologyIndex index) {
        var pods = index.byDomain(new PodTopologyIndex.Matching(List.of(term)), term.topologyKey());
        return new Weighted<>(weight, new DomainCounts(term.topologyKey(), pods));
    }

    /** A pod with no constraints of its own is spread among its controller's pods, over hosts and zones. */
    private void spread(PodTopologyIndex index) {
        Owner owner = pod.owner();
        PodTopologyIndex.Group controller =
                spec.spreads().isEmpty() && owner != null && SPREAD_BY_DEFAULT.contains(owner.kind())
                        ? new PodTopologyIndex.Siblings(spec.namespace(), owner)
                        : null;
        List<TopologySpreadConstraint> spreads = controller != null
                ? DEFAULT_SPREADS
                : spec.spreads().stream().filter(spread -> !spread.required()).toList();
        if (spreads.isEmpty()) return;
        List<TopologySpreadConstraint> keysNeeded = controller != null ? List.of() : spreads;
        int[] ranked = IntStream.range(0, totals.length)
                .filter(i -> DomainCounts.hasKeys(feasible.get(i), keysNeeded))
                .toArray();
        double[] matching = new double[totals.length];
        for (TopologySpreadConstraint spread : spreads) {
            Map<NodeInfo, Integer> pods = index.byNode(
                    controller != null
                            ? controller
                            : new PodTopologyIndex.Selected(spec.namespace(), spread.selector()));
            if (spread.topologyKey().equals(Keys.HOSTNAME)) {
                double weight = Math.log(ranked.length + 2.0);
                for (int i : ranked)
                    matching[i] += pods.getOrDefault(feasible.get(i), 0) * weight + spread.maxSkew() - 1;
                continue;
            }
            DomainCounts counts = DomainCounts.ofSpread(spread, pods, spec, keysNeeded, pods.keySet());
            var domains = new HashSet<String>();
            for (int i : ranked) domains.add(requireNonNullElse(feasible.get(i).domain(spread.topologyKey()), ""));
            double weight = Math.log(domains.size() + 2.0);
            for (int i : ranked) {
                if (feasible.get(i).domain(spread.topologyKey()) == null) continue;
                matching[i] += counts.at(feasible.get(i)) * weight + spread.maxSkew() - 1;
            }
        }
        var range =
                Arrays.stream(ranked).mapToLong(i -> Math.round(matching[i])).summaryStatistics();
        for (int i : ranked) {
            long room = range.getMax() + range.getMin() - Math.round(matching[i]);
            totals[i] += PREFERENCE_WEIGHT * (range.getMax() == 0 ? BEST : BEST * room / range.getMax());
        }
    }

    private void addShareOfHighest(int weight, ToLongFunction<NodeInfo> rule) {
        long[] raw = measure(rule);
        long highest = Arrays.stream(raw).max().orElse(0);
        for (int i = 0; i < raw.length && highest > 0; i++) totals[i] += weight * (BEST * raw[i] / highest);
    }

    private long[] measure(ToLongFunction<NodeInfo> rule) {
        return feasible.stream().mapToLong(rule).toArray();
    }

    private static double share(long used, long allocatable) {
        return used >= allocatable ? 1 : (double) used / allocatable;
    }
}
