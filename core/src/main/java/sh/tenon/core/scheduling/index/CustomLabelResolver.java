package sh.tenon.core.scheduling.index;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.catalog.TypeLabels;
import sh.tenon.core.catalog.WellKnownLabels;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.cluster.NodeSelectorTerm;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodAffinityTerm;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Weighted;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.scheduling.model.StateNode;

/**
 * Picks values for the custom keys that a pool's requirements leave open, such as {@code team In [a, b]}, and for the partition of its placement group. Only the
 * combinations that some pod has a use for are made.
 */
final class CustomLabelResolver {
    private static final String ANY_VALUE = "default";
    private static final int MAX_FOR_ONE_POD = 64;

    private CustomLabelResolver() {}

    /** In an order that does not depend on that of the specs. */
    static List<Map<String, String>> picks(
            NodePoolSupply supply, Collection<PodSchedulingSpec> specs, List<StateNode> hosts) {
        var open = new TreeMap<String, List<Requirement>>();
        for (Requirement requirement : supply.pool().requirements()) {
            if (isOpen(requirement.key(), supply)) {
                open.computeIfAbsent(requirement.key(), key -> new ArrayList<>())
                        .add(requirement);
            }
        }
        if (!supply.partitions().isEmpty())
            open.put(
                    TypeLabels.PARTITION,
                    supply.pool().requirements().stream()
                            .filter(test -> test.key().equals(TypeLabels.PARTITION))
                            .toList());
        if (open.isEmpty()) return List.of(Map.of());
        var labelRequests = new HashSet<LabelRequest>();
        specs.forEach(spec -> labelRequests.addAll(labelRequests(spec)));
        // Another pod's anti-affinity can keep a pod out of the one value that it would get.
        Set<String> barring = Stream.concat(
                        specs.stream(),
                        hosts.stream().flatMap(host -> host.pods().stream()).map(Pod::spec))
                .flatMap(spec -> spec.podAntiAffinity().stream())
                .map(PodAffinityTerm::topologyKey)
                .filter(open::containsKey)
                .collect(Collectors.toSet());
        for (LabelRequest labelRequest : List.copyOf(labelRequests)) {
            var keys = new HashSet<>(labelRequest.topologyKeys());
            keys.addAll(barring);
            labelRequests.add(new LabelRequest(labelRequest.requirements(), keys));
        }
        var picks = new TreeMap<String, Map<String, String>>();
        labelRequests.forEach(
                labelRequest -> resolve(labelRequest, open, supply).forEach(pick -> picks.put(pick.toString(), pick)));
        List<Map<String, String>> plain = resolve(new LabelRequest(List.of(), Set.of()), open, supply);
        return Stream.concat(plain.stream(), picks.values().stream()).distinct().toList();
    }

    private static boolean isOpen(String key, NodePoolSupply supply) {
        return !WellKnownLabels.includes(key)
                && !supply.pool().template().labels().containsKey(key)
                && supply.types().stream().noneMatch(type -> type.labels().containsKey(key));
    }

    /** Tests that a pod would have hold together, and the keys of which it may need every value. */
    private record LabelRequest(List<Requirement> requirements, Set<String> topologyKeys) {}

    private static List<LabelRequest> labelRequests(PodSchedulingSpec spec) {
        var keys = new HashSet<String>();
        spec.spreads().forEach(spread -> keys.add(spread.topologyKey()));
        Stream.concat(spec.podAffinity().stream(), spec.podAntiAffinity().stream())
                .forEach(term -> keys.add(term.topologyKey()));
        Stream.concat(spec.preferredPodAffinity().stream(), spec.preferredPodAntiAffinity().stream())
                .forEach(preferred -> keys.add(preferred.term().topologyKey()));
        var labelRequests = new ArrayList<LabelRequest>();
        for (NodeSelectorTerm term :
                spec.nodeAffinity().isEmpty() ? List.of(NodeSelectorTerm.of()) : spec.nodeAffinity()) {
            var required = new ArrayList<>(LabelSelector.of(spec.nodeSelector()).requirements());
            required.addAll(term.requirements());
            labelRequests.add(new LabelRequest(required, keys));
            var everything = new ArrayList<>(required);
            for (Weighted<NodeSelectorTerm> preferred : spec.preferredNodeAffinity()) {
                var both = new ArrayList<>(required);
                both.addAll(preferred.term().requirements());
                everything.addAll(preferred.term().requirements());
                labelRequests.add(new LabelRequest(both, keys));
            }
            labelRequests.add(new LabelRequest(everything, keys));
        }
        return labelRequests;
    }

    private static List<Map<String, String>> resolve(
            LabelRequest labelRequest, SortedMap<String, List<Requirement>> open, NodePoolSupply supply) {
        List<Map<String, String>> picks = List.of(Map.of());
        for (var entry : open.entrySet()) {
            String key = entry.getKey();
            var tests = new ArrayList<>(entry.getValue());
            labelRequest.requirements().stream()
                    .filter(test -> test.key().equals(key))
                    .forEach(tests::add);
            boolean spansDomains = labelRequest.topologyKeys().contains(key);
            boolean partition = key.equals(TypeLabels.PARTITION);
            // Left to itself EC2 spreads instances over all partitions, also those that a NotIn rules out.
            boolean optional = tests.stream()
                    .allMatch(test ->
                            test.admits(null) && !(partition && test.operator() == Requirement.Operator.NOT_IN));
            if (!spansDomains && optional) continue;
            List<String> values = (partition ? supply.partitions().stream() : candidates(tests))
                    .filter(value -> tests.stream().allMatch(test -> test.admits(value)))
                    .limit(spansDomains ? MAX_FOR_ONE_POD : 1)
                    .toList();
            picks = picks.stream()
                    .flatMap(pick -> values.stream().map(value -> with(pick, key, value)))
                    .limit(MAX_FOR_ONE_POD)
                    .toList();
        }
        return picks;
    }

    private static Stream<String> candidates(List<Requirement> tests) {
        var candidates = new TreeSet<String>();
        for (Requirement test : tests) {
            switch (test.operator()) {
                case IN, GTE, LTE -> candidates.addAll(test.values());
                case GT, LT ->
                    test.values().stream()
                            .filter(bound -> bound.matches("\\d{1,18}"))
                            .map(bound -> Long.parseLong(bound) + (test.operator() == Requirement.Operator.GT ? 1 : -1))
                            .filter(value -> value >= 0)
                            .forEach(value -> candidates.add(value.toString()));
                default -> {}
            }
        }
        if (candidates.isEmpty()) candidates.add(ANY_VALUE);
        return candidates.stream();
    }

    private static Map<String, String> with(Map<String, String> pick, String key, String value) {
        var more = new TreeMap<>(pick);
        more.put(key, value);
        return Collections.unmodifiableMap(more);
    }
}
