package sh.tenon.core.scheduling.constraint;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.HostPort;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.cluster.NodeSelectorTerm;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodAffinityTerm;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.TopologySpreadConstraint;
import sh.tenon.core.cluster.Weighted;
import sh.tenon.core.pool.PreferencePolicy;
import sh.tenon.core.scheduling.index.ExistingNode;
import sh.tenon.core.scheduling.index.IndexedProblem;
import sh.tenon.core.scheduling.index.OfferingSet;
import sh.tenon.core.scheduling.index.PodEquivalenceGroup;
import sh.tenon.core.scheduling.index.PriceQuote;
import sh.tenon.core.scheduling.index.RankedOfferingSet;
import sh.tenon.core.scheduling.index.RemainingLimits;
import sh.tenon.core.scheduling.model.SpreadPreference;

/**
 * Turns the scheduling spec of each group of pods into {@link Constraint}s, and counts the pods that already run into
 * the {@link Topology} that those constraints read.
 */
public final class ConstraintCompiler {
    /**
     * A group's rules.
     *
     * @param preferred heaviest first
     * @param ownNodes how many replicas of a workload get a node each, where they can
     */
    public record GroupConstraints(
            List<Constraint> required,
            List<Constraint> preferred,
            List<TopologyGroup> countedIn,
            PreferencePolicy policy,
            int ownNodes) {}

    private record Key(List<Constraint> rules, List<TopologyGroup> countedIn) {}

    private final IndexedProblem indexed;
    private final Topology topology;
    private final SpreadDomains spreadDomains;
    private final Map<PodEquivalenceGroup, GroupConstraints> byGroup = new HashMap<>();
    private final Map<Key, ConstraintSet> constraints = new HashMap<>();
    private final Map<PodMatcher, Integer> claimUsers = new HashMap<>();
    private final boolean softTaints;
    private final boolean apart;

    /** @param apart false to leave out every preference that keeps pods away from each other */
    public ConstraintCompiler(IndexedProblem indexed, List<ExistingNode> existingNodes, boolean apart) {
        this.indexed = indexed;
        this.apart = apart;
        topology = new Topology(indexed.problem.namespaceLabels());
        spreadDomains = new SpreadDomains(indexed);
        softTaints = Stream.concat(
                        indexed.supplies.stream().flatMap(supply -> supply.pool().template().taints().stream()),
                        indexed.hosts.stream().flatMap(host -> host.taints().stream()))
                .anyMatch(taint -> taint.effect() == Taint.Effect.PREFER_NO_SCHEDULE);
        for (PodEquivalenceGroup group : indexed.groups) {
            unboundClaims(group.spec).forEach(claim -> claimUsers.merge(claim, group.pods.size(), Integer::sum));
        }
        var required = new LinkedHashMap<PodEquivalenceGroup, List<Constraint>>();
        var preferred = new HashMap<PodEquivalenceGroup, List<Constraint>>();
        var policies = new HashMap<PodEquivalenceGroup, PreferencePolicy>();
        for (PodEquivalenceGroup group : indexed.groups) {
            PreferencePolicy policy = policy(group);
            policies.put(group, policy);
            required.put(group, required(group));
            preferred.put(group, preferred(group, policy));
        }
        boolean daemonsHaveAntiAffinity = indexed.problem.daemonSets().stream()
                .anyMatch(daemonSet -> !daemonSet.spec().podAntiAffinity().isEmpty());
        existingNodes.forEach(existingNode -> noteAntiAffinities(existingNode, daemonsHaveAntiAffinity));
        if (!topology.isEmpty()) countRunningPods(existingNodes);
        List<Constraint> keptClear = spreadDomains.settle(required);
        required.forEach((group, rules) -> {
            List<TopologyGroup> countedIn = topology.counting(group.spec);
            for (TopologyGroup topologyGroup : countedIn) {
                if (topologyGroup.avoided) rules.add(new InterPodConstraint.InverseAntiAffinity(topologyGroup));
            }
            rules.addAll(keptClear);
            PreferencePolicy policy = requireNonNull(policies.get(group));
            int ownNodes = apart
                    ? Math.min(SpreadPreference.FIRST_REPLICAS, SpreadPreference.nodesWanted(group.spec, policy))
                    : 1;
            byGroup.put(
                    group,
                    new GroupConstraints(rules, preferred.getOrDefault(group, List.of()), countedIn, policy, ownNodes));
        });
    }

    public GroupConstraints rules(PodEquivalenceGroup group) {
        return requireNonNull(byGroup.get(group));
    }

    /** The group's required rules with some of its preferences. */
    public ConstraintSet constraints(PodEquivalenceGroup group, List<Constraint> preferences) {
        GroupConstraints all = rules(group);
        var rules = new ArrayList<>(all.required());
        rules.addAll(preferences);
        return constraints.computeIfAbsent(
                new Key(rules, all.countedIn()), key -> new ConstraintSet(rules, all.countedIn(), indexed.nodeSources));
    }

    /** Whether some pod has a preference that keeps it away from others, and so may cost a node. */
    public boolean prefersApart() {
        return byGroup.values().stream()
                .anyMatch(rules -> rules.ownNodes() > 1
                        || rules.preferred().stream()
                                .anyMatch(rule -> rule instanceof InterPodConstraint.PodAntiAffinity
                                        || rule instanceof InterPodConstraint.PodTopologySpread));
    }

    /** Only those of the group's required rules that look at the node alone. */
    public ConstraintSet nodeConstraints(PodEquivalenceGroup group) {
        List<Constraint> rules = nodeRules(group.spec);
        return constraints.computeIfAbsent(
                new Key(rules, List.of()), key -> new ConstraintSet(rules, List.of(), indexed.nodeSources));
    }

    /** Whether the group's pods must be, or would like to be, on a node with certain others, or are those others. */
    public boolean attached(PodEquivalenceGroup group) {
        return !topology.isEmpty() && constraints(group, rules(group).preferred()).attached;
    }

    /** Notes a planned pod in the domains that the function gives; a new node's own domain is null. */
    public void count(PodEquivalenceGroup group, Function<TopologyKey, @Nullable String> domainOf) {
        for (TopologyGroup topologyGroup : rules(group).countedIn()) {
            String domain = domainOf.apply(topologyGroup.topologyKey);
            if (domain == null) topologyGroup.countOnNewNode();
            else topologyGroup.count(domain);
        }
        for (PodAffinityTerm term : group.spec.podAntiAffinity()) {
            TopologyGroup topologyGroup = topology.antiAffinityOf(term);
            String domain = domainOf.apply(topologyGroup.topologyKey);
            if (domain != null) topologyGroup.bar(domain);
        }
    }

    private List<Constraint> required(PodEquivalenceGroup group) {
        PodSchedulingSpec spec = group.spec;
        List<Constraint> rules = nodeRules(spec);
        for (HostPort port : spec.hostPorts())
            rules.add(apart(new PodMatcher.UsingHostPort(port), Keys.HOSTNAME, spec));
        for (PodAffinityTerm term : spec.podAntiAffinity()) {
            rules.add(apart(topology.antiAffinityOf(term).matcher, term.topologyKey(), spec));
        }
        if (!spec.podAffinity().isEmpty()) rules.add(affinity(spec.podAffinity(), spec));
        for (PodMatcher claim : unboundClaims(spec)) {
            if (claimUsers.getOrDefault(claim, 0) < 2) continue;
            rules.add(new InterPodConstraint.PodAffinity(
                    List.of(topology.watch(claim, TopologyKey.of(Keys.ZONE))), true, Set.of()));
        }
        for (DaemonSet daemonSet : indexed.problem.daemonSets()) {
            for (PodAffinityTerm term : daemonSet.spec().podAntiAffinity()) {
                if (topology.includes(new PodMatcher.Matching(List.of(term)), spec)) {
                    rules.add(new NodeConstraint.DaemonSetAntiAffinity(daemonSet.spec(), daemonSet.name()));
                }
            }
        }
        for (TopologySpreadConstraint spread : spec.spreads()) {
            if (spread.required()) rules.add(topologySpread(spread, group));
        }
        return rules;
    }

    private List<Constraint> nodeRules(PodSchedulingSpec spec) {
        var rules = new ArrayList<Constraint>();
        rules.add(new NodeConstraint.TaintToleration(spec.tolerations(), false));
        if (!spec.nodeSelector().isEmpty()) {
            var term =
                    new NodeSelectorTerm(LabelSelector.of(spec.nodeSelector()).requirements(), List.of());
            rules.add(new NodeConstraint.NodeAffinity(List.of(term), "node selector"));
        }
        if (!spec.nodeAffinity().isEmpty())
            rules.add(new NodeConstraint.NodeAffinity(spec.nodeAffinity(), "node affinity"));
        for (String name : spec.volumeClaims()) {
            indexed.problem
                    .storage()
                    .claim(spec.namespace(), name)
                    .filter(claim -> !claim.topology().isEmpty())
                    .ifPresent(claim -> rules.add(new NodeConstraint.NodeAffinity(claim.topology(), "volume")));
        }
        return rules;
    }

    /** That of the pool which would launch a node for one such pod alone. */
    private PreferencePolicy policy(PodEquivalenceGroup group) {
        if (indexed.policies.size() == 1) return indexed.policies.iterator().next();
        List<OfferingSet> offeringSets = indexed.nodeSources.stream()
                .map(nodeConstraints(group)::offeringSet)
                .toList();
        RemainingLimits limits = indexed.newLimits();
        return limits.bestRankedSets(RankedOfferingSet.of(offeringSets, group.request), group.request).stream()
                .flatMap(rankedSet -> Stream.ofNullable(limits.quote(rankedSet.offeringSet(), group.request, null)))
                .min(Comparator.comparingDouble(PriceQuote::cost))
                .map(quote -> quote.nodeSource().pool().preferencePolicy())
                .orElse(PreferencePolicy.LIMITED);
    }

    /** Soft rules that keep pods off each other's nodes would buy a node for each pod, so a pool must ask for them. */
    private List<Constraint> preferred(PodEquivalenceGroup group, PreferencePolicy policy) {
        PodSchedulingSpec spec = group.spec;
        List<Constraint> untainted =
                softTaints ? List.of(new NodeConstraint.TaintToleration(spec.tolerations(), true)) : List.of();
        if (policy == PreferencePolicy.IGNORE) return untainted;
        var rules = new ArrayList<Weighted<Constraint>>();
        untainted.forEach(rule -> rules.add(new Weighted<>(Integer.MAX_VALUE, rule)));
        Predicate<String> keptApartBy =
                key -> apart && (policy == PreferencePolicy.RESPECT || !key.equals(Keys.HOSTNAME));
        for (TopologySpreadConstraint spread : spec.spreads()) {
            if (!spread.required() && keptApartBy.test(spread.topologyKey())) {
                rules.add(new Weighted<>(0, topologySpread(spread, group)));
            }
        }
        for (Weighted<NodeSelectorTerm> preferred : spec.preferredNodeAffinity()) {
            rules.add(new Weighted<>(
                    preferred.weight(), new NodeConstraint.NodeAffinity(List.of(preferred.term()), "preference")));
        }
        for (Weighted<PodAffinityTerm> avoided : spec.preferredPodAntiAffinity()) {
            PodAffinityTerm term = avoided.term();
            if (!keptApartBy.test(term.topologyKey())) continue;
            rules.add(new Weighted<>(
                    avoided.weight(), apart(new PodMatcher.Matching(List.of(term)), term.topologyKey(), spec)));
        }
        for (Weighted<PodAffinityTerm> preferred : spec.preferredPodAffinity()) {
            rules.add(new Weighted<>(preferred.weight(), affinity(List.of(preferred.term()), spec)));
        }
        if (rules.isEmpty()) return List.of();
        rules.sort(Comparator.comparingInt(rule -> -rule.weight()));
        return rules.stream().map(Weighted::term).toList();
    }

    private Constraint apart(PodMatcher matcher, String key, PodSchedulingSpec spec) {
        return new InterPodConstraint.PodAntiAffinity(
                topology.watch(matcher, TopologyKey.of(key)), topology.includes(matcher, spec), daemons(matcher));
    }

    private Constraint affinity(List<PodAffinityTerm> podTerms, PodSchedulingSpec spec) {
        var matcher = new PodMatcher.Matching(podTerms);
        List<TopologyGroup> attracts = podTerms.stream()
                .map(term -> topology.watch(matcher, TopologyKey.of(term.topologyKey())))
                .toList();
        attracts.forEach(topologyGroup -> topologyGroup.attracts = true);
        return new InterPodConstraint.PodAffinity(attracts, topology.includes(matcher, spec), daemons(matcher));
    }

    private Constraint topologySpread(TopologySpreadConstraint spread, PodEquivalenceGroup group) {
        var matcher = new PodMatcher.Selected(group.spec.namespace(), spread.selector());
        TopologyGroup topologyGroup = topology.watch(matcher, TopologyKey.of(spread, group.spec));
        return spreadDomains.rule(topologyGroup, spread, group, nodeRules(group.spec));
    }

    /** The matching DaemonSets that run on some new node. */
    private Set<PodSchedulingSpec> daemons(PodMatcher matcher) {
        return indexed.problem.daemonSets().stream()
                .map(DaemonSet::spec)
                .filter(spec -> topology.includes(matcher, spec))
                .filter(spec -> indexed.nodeSources.stream()
                        .anyMatch(nodeSource ->
                                !nodeSource.index.running(spec::equals).isEmpty()))
                .collect(Collectors.toSet());
    }

    private List<PodMatcher> unboundClaims(PodSchedulingSpec spec) {
        if (spec.volumeClaims().isEmpty()) return List.of();
        return spec.volumeClaims().stream()
                .distinct()
                .filter(name -> indexed.problem
                        .storage()
                        .claim(spec.namespace(), name)
                        .filter(claim ->
                                claim.volumeName() == null && claim.driver().equals(Storage.EBS_DRIVER))
                        .isPresent())
                .<PodMatcher>map(name -> new PodMatcher.UsingClaim(spec.namespace(), name))
                .toList();
    }

    private void noteAntiAffinities(ExistingNode existingNode, boolean daemonsHaveAntiAffinity) {
        var constraints = new ArrayList<PodAffinityTerm>();
        for (Pod pod : existingNode.host.pods()) {
            if (!pod.spec().podAntiAffinity().isEmpty())
                constraints.addAll(pod.spec().podAntiAffinity());
        }
        if (daemonsHaveAntiAffinity)
            existingNode.awaited().forEach(daemon -> constraints.addAll(daemon.podAntiAffinity()));
        for (PodAffinityTerm term : constraints) {
            TopologyGroup topologyGroup = topology.antiAffinityOf(term);
            topologyGroup.bar(topologyGroup.topologyKey.domain(existingNode.host));
        }
    }

    private void countRunningPods(List<ExistingNode> existingNodes) {
        var known = new IdentityHashMap<PodSchedulingSpec, List<TopologyGroup>>();
        boolean daemonsCount = indexed.problem.daemonSets().stream()
                .anyMatch(daemonSet -> !topology.counting(daemonSet.spec()).isEmpty());
        for (ExistingNode existingNode : existingNodes) {
            for (Pod pod : existingNode.host.pods()) {
                for (TopologyGroup topologyGroup : known.computeIfAbsent(pod.spec(), topology::counting)) {
                    boolean stopping = pod.deletedAt() != null && topologyGroup.matcher instanceof PodMatcher.Selected;
                    if (!stopping) topologyGroup.count(topologyGroup.topologyKey.domain(existingNode.host));
                }
            }
            if (!daemonsCount) continue;
            for (PodSchedulingSpec daemon : existingNode.awaited()) {
                known.computeIfAbsent(daemon, topology::counting)
                        .forEach(topologyGroup ->
                                topologyGroup.count(topologyGroup.topologyKey.domain(existingNode.host)));
            }
        }
    }
}
