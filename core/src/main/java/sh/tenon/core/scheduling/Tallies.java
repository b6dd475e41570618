package sh.tenon.core.scheduling;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import sh.tenon.core.cluster.PodShape;
import sh.tenon.core.cluster.PodTerm;
import sh.tenon.core.cluster.Requirement;

/** All the tallies of a problem, indexed by label so that a pod is tested against few of them. */
final class Tallies {
    private record Key(Crowd crowd, Axis axis) {}

    private record Label(String key, String value) {}

    private final Map<String, Map<String, String>> namespaceLabels;
    private final Map<Key, Tally> all = new HashMap<>();
    private final Map<Label, List<Tally>> byLabel = new HashMap<>();
    private final List<Tally> unindexed = new ArrayList<>();

    Tallies(Map<String, Map<String, String>> namespaceLabels) {
        this.namespaceLabels = namespaceLabels;
    }

    /** The tally that a rule of one of the problem's pods reads. */
    Tally watch(Crowd crowd, Axis axis) {
        Tally tally = of(crowd, axis);
        tally.watched = true;
        return tally;
    }

    /** The tally of the pods that a required anti-affinity term keeps away. */
    Tally shun(PodTerm term) {
        Tally tally = of(new Crowd.Matching(List.of(term)), Axis.of(term.topologyKey()));
        tally.shunned = true;
        return tally;
    }

    private Tally of(Crowd crowd, Axis axis) {
        return all.computeIfAbsent(new Key(crowd, axis), key -> index(new Tally(all.size(), crowd, axis)));
    }

    /** Files the tally under the label that has the fewest others, since many selectors share one such as part-of. */
    private Tally index(Tally tally) {
        tally.crowd.labelTests().stream()
                .filter(test -> test.operator() == Requirement.Operator.IN)
                .map(test -> test.values().stream()
                        .distinct()
                        .map(value -> byLabel.computeIfAbsent(new Label(test.key(), value), l -> new ArrayList<>()))
                        .toList())
                .min(Comparator.comparingInt(
                        lists -> lists.stream().mapToInt(List::size).sum()))
                .orElse(List.of(unindexed))
                .forEach(list -> list.add(tally));
        return tally;
    }

    boolean isEmpty() {
        return all.isEmpty();
    }

    boolean includes(Crowd crowd, PodShape shape) {
        return crowd.includes(shape, namespaceLabels);
    }

    /** The tallies that count such a pod, oldest first. */
    List<Tally> counting(PodShape shape) {
        if (all.isEmpty()) return List.of();
        var found = new ArrayList<>(unindexed);
        shape.labels().forEach((key, value) -> found.addAll(byLabel.getOrDefault(new Label(key, value), List.of())));
        found.removeIf(tally -> !includes(tally.crowd, shape));
        found.sort(Comparator.comparingInt(tally -> tally.number));
        return found;
    }
}
