package sh.tenon.core.cluster;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One test on one label, as in a selector, a node affinity term or a pool.
 *
 * @param minValues in a pool, how many values of the key a launch must keep open; otherwise 0
 */
public record Requirement(String key, Operator operator, List<String> values, int minValues) {
    public enum Operator {
        IN,
        NOT_IN,
        EXISTS,
        DOES_NOT_EXIST,
        GT,
        LT,
        GTE,
        LTE
    }

    public Requirement {
        values = List.copyOf(values);
    }

    public static Requirement of(String key, Operator operator, String... values) {
        return new Requirement(key, operator, List.of(values), 0);
    }

    public static Requirement in(String key, String... values) {
        return of(key, Operator.IN, values);
    }

    public static boolean allMatch(List<Requirement> requirements, Map<String, String> labels) {
        for (Requirement requirement : requirements) {
            if (!requirement.admits(labels.get(requirement.key))) return false;
        }
        return true;
    }

    /** Whether a label with this value, or no such label, passes. */
    public boolean admits(@Nullable String value) {
        return switch (operator) {
            case IN -> value != null && values.contains(value);
            case NOT_IN -> value == null || !values.contains(value);
            case EXISTS -> value != null;
            case DOES_NOT_EXIST -> value == null;
            case GT, LT, GTE, LTE -> value != null && withinBound(value);
        };
    }

    /** As a manifest would say it: {@code kubernetes.io/arch In [arm64]}. */
    @Override
    public String toString() {
        return switch (operator) {
            case IN -> key + " In " + values;
            case NOT_IN -> key + " NotIn " + values;
            case EXISTS -> key + " Exists";
            case DOES_NOT_EXIST -> key + " DoesNotExist";
            case GT -> key + " Gt " + values;
            case LT -> key + " Lt " + values;
            case GTE -> key + " Gte " + values;
            case LTE -> key + " Lte " + values;
        };
    }

    private boolean withinBound(String value) {
        if (values.size() != 1) return false;
        try {
            int order = Long.compare(Long.parseLong(value), Long.parseLong(values.get(0)));
            if (order == 0) return operator == Operator.GTE || operator == Operator.LTE;
            return order > 0 == (operator == Operator.GT || operator == Operator.GTE);
        } catch (NumberFormatException notAnInteger) {
            return false;
        }
    }
}
