package sh.tenon.core.scheduling;

import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.NodeTerm;
import sh.tenon.core.cluster.PodShape;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Spread;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.Toleration;

/**
 * A way of dividing nodes into domains: by a topology key, and for a spread constraint also into the nodes that it
 * counts and those that it leaves out, which are in no domain.
 *
 * @param keys that a node must have to be in a domain
 * @param tolerations null if taints leave no node out
 */
record Axis(
        String key,
        Set<String> keys,
        Map<String, String> nodeSelector,
        List<NodeTerm> nodeAffinity,
        @Nullable List<Toleration> tolerations) {

    static Axis of(String key) {
        return new Axis(key, Set.of(), Map.of(), List.of(), null);
    }

    static Axis of(Spread spread, PodShape shape) {
        Set<String> keys = shape.spreads().stream()
                .filter(other -> other.required() && spread.required())
                .map(Spread::topologyKey)
                .filter(key -> !key.equals(spread.topologyKey()) && !key.equals(Keys.HOSTNAME))
                .collect(Collectors.toSet());
        return new Axis(
                spread.topologyKey(),
                keys,
                spread.honoursNodeAffinity() ? shape.nodeSelector() : Map.of(),
                spread.honoursNodeAffinity() ? shape.nodeAffinity() : List.of(),
                spread.honoursTaints() ? shape.tolerations() : null);
    }

    /** Whether each node is a domain of its own. */
    boolean perNode() {
        return key.equals(Keys.HOSTNAME);
    }

    /** The host's domain, or {@link Shelf#ABSENT}. */
    String domain(Host host) {
        Map<String, String> labels = host.labels();
        boolean counted = labels.keySet().containsAll(keys)
                && labels.entrySet().containsAll(nodeSelector.entrySet())
                && NodeTerm.anyMatches(nodeAffinity, host.name(), labels)
                && tolerates(host.taints());
        return counted ? labels.getOrDefault(key, perNode() ? host.name() : Shelf.ABSENT) : Shelf.ABSENT;
    }

    /** The shelf's offers by domain; those in none are under {@link Shelf#ABSENT}. */
    SortedMap<String, BitSet> domains(Shelf shelf) {
        BitSet counted =
                tolerates(shelf.pool.template().taints()) ? shelf.selecting(nodeSelector, nodeAffinity) : new BitSet();
        keys.forEach(other -> counted.and(shelf.meeting(Requirement.of(other, Requirement.Operator.EXISTS))));
        if (counted.cardinality() == shelf.offers.length) return shelf.column(key);
        var domains = new TreeMap<String, BitSet>();
        var outside = new BitSet();
        outside.set(0, shelf.offers.length);
        shelf.column(key).forEach((value, offers) -> {
            if (value.equals(Shelf.ABSENT) || !offers.intersects(counted)) return;
            BitSet inside = (BitSet) offers.clone();
            inside.and(counted);
            outside.andNot(inside);
            domains.put(value, inside);
        });
        domains.put(Shelf.ABSENT, outside);
        return domains;
    }

    private boolean tolerates(List<Taint> taints) {
        return tolerations == null || new NodeRule.Tolerating(tolerations, false).untolerated(taints) == null;
    }
}
