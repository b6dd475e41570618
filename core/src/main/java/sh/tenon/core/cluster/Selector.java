package sh.tenon.core.cluster;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A label selector. With no requirement it matches everything; an absent selector is {@link #NOTHING}. */
public record Selector(List<Requirement> requirements) {
    public static final Selector EVERYTHING = new Selector(List.of());
    public static final Selector NOTHING = new Selector(List.of(Requirement.in("")));

    public static Selector of(Map<String, String> labels) {
        return new Selector(new TreeMap<>(labels)
                .entrySet().stream()
                        .map(label -> Requirement.in(label.getKey(), label.getValue()))
                        .toList());
    }

    public boolean matches(Map<String, String> labels) {
        return Requirement.allMatch(requirements, labels);
    }
}
