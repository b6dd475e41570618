package sh.tenon.core.placement;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodShape;
import sh.tenon.core.cluster.PodTerm;
import sh.tenon.core.cluster.Selector;

/**
 * Which pods are where, indexed for the rules that relate pods to each other. A question is answered by one walk over
 * the pods the first time it is asked, and the answer is kept up to date from then on.
 */
final class Census {
    private static final int MOST_QUESTIONS_KEPT = 2_000;

    /** A set of pods that a rule counts. */
    sealed interface Group {}

    /** The pods that match every one of the terms. */
    record Matching(List<PodTerm> terms) implements Group {}

    /** The pods that a spread constraint counts, which leaves out those that are stopping. */
    record Selected(String namespace, Selector selector) implements Group {}

    /** The pods of one controller, likewise. */
    record Siblings(String namespace, Owner owner) implements Group {}

    private final Collection<Site> sites;
    private final Map<String, Map<String, String>> namespaceLabels;
    private final Map<Group, Map<Site, Integer>> asked = new HashMap<>();
    private final Map<Siblings, Map<Site, Integer>> siblings = new HashMap<>();
    private final Map<PodTerm, Map<String, Integer>> bans = new LinkedHashMap<>();
    private final Map<PodTerm, Map<String, Integer>> leanings = new HashMap<>();

    /** The collection is a live view of the scheduler's hosts. */
    Census(Collection<Site> sites, Map<String, Map<String, String>> namespaceLabels) {
        this.sites = sites;
        this.namespaceLabels = namespaceLabels;
    }

    /** Notes that a pod has come, or with a sign of -1 that it has gone. */
    void count(Pod pod, Site site, int sign) {
        asked.forEach((group, counts) -> {
            if (includes(group, pod)) add(counts, site, sign);
        });
        if (pod.owner() != null && pod.deletedAt() == null) {
            add(siblings, new Siblings(pod.namespace(), pod.owner()), site, sign);
        }
        PodShape shape = pod.shape();
        for (PodTerm term : shape.podAntiAffinity()) note(bans, term, site, sign);
        for (PodTerm term : shape.podAffinity()) note(leanings, term, site, sign);
        for (var liked : shape.preferredPodAffinity()) note(leanings, liked.term(), site, sign * liked.weight());
        for (var shunned : shape.preferredPodAntiAffinity()) {
            note(leanings, shunned.term(), site, -sign * shunned.weight());
        }
    }

    /** How many of the group's pods each host has. Hosts with none are absent. */
    Map<Site, Integer> bySite(Group group) {
        if (group instanceof Siblings family) return siblings.getOrDefault(family, Map.of());
        if (asked.size() > MOST_QUESTIONS_KEPT) asked.clear();
        return asked.computeIfAbsent(group, unused -> {
            var counts = new HashMap<Site, Integer>();
            for (Site site : sites) {
                for (Pod pod : site.pods.values()) {
                    if (includes(group, pod)) add(counts, site, 1);
                }
            }
            return counts;
        });
    }

    Map<String, Integer> byDomain(Group group, String topologyKey) {
        var counts = new HashMap<String, Integer>();
        bySite(group).forEach((site, count) -> {
            String domain = site.domain(topologyKey);
            if (domain != null) add(counts, domain, count);
        });
        return counts;
    }

    /** The domains that running pods' required anti-affinity closes to such a pod. */
    List<Tally> bansOn(PodShape shape) {
        return concerning(bans, shape);
    }

    /** The weight that running pods' affinities add to each domain for such a pod. A required one weighs 1. */
    List<Tally> leaningsOn(PodShape shape) {
        return concerning(leanings, shape);
    }

    boolean matches(PodTerm term, PodShape shape) {
        Map<String, String> labels = namespaceLabels.get(shape.namespace());
        return term.matches(shape, labels != null ? labels : Map.of("kubernetes.io/metadata.name", shape.namespace()));
    }

    private List<Tally> concerning(Map<PodTerm, Map<String, Integer>> held, PodShape shape) {
        var tallies = new ArrayList<Tally>();
        held.forEach((term, counts) -> {
            if (matches(term, shape)) tallies.add(new Tally(term.topologyKey(), counts));
        });
        return tallies;
    }

    private boolean includes(Group group, Pod pod) {
        if (group instanceof Selected selected) {
            return pod.deletedAt() == null
                    && selected.namespace().equals(pod.namespace())
                    && selected.selector().matches(pod.shape().labels());
        }
        for (PodTerm term : ((Matching) group).terms()) {
            if (!matches(term, pod.shape())) return false;
        }
        return true;
    }

    private static void note(Map<PodTerm, Map<String, Integer>> held, PodTerm term, Site site, int amount) {
        String domain = site.domain(term.topologyKey());
        if (domain != null) add(held, term, domain, amount);
    }

    private static <G, K> void add(Map<G, Map<K, Integer>> tables, G table, K key, int amount) {
        Map<K, Integer> counts = tables.computeIfAbsent(table, unused -> new HashMap<>());
        add(counts, key, amount);
        if (counts.isEmpty()) tables.remove(table);
    }

    private static <K> void add(Map<K, Integer> counts, K key, int amount) {
        if (counts.merge(key, amount, Integer::sum) == 0) counts.remove(key);
    }
}
