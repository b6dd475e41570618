package sh.tenon.core.cost;

import java.util.regex.Pattern;
import java.util.stream.Stream;
import sh.tenon.core.TextFormat;

/**
 * What a report adds cost up by.
 *
 * @param labelKey empty unless it is by label
 */
public record Grouping(By by, String labelKey) {
    private static final String LABEL = "label:";
    private static final Pattern LABEL_KEY =
            Pattern.compile("([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-\\w.]*[A-Za-z0-9])?");

    public enum By {
        NAMESPACE,
        WORKLOAD,
        POOL,
        CAPACITY_TYPE,
        LABEL
    }

    /** @throws IllegalArgumentException with words for the operator */
    public static Grouping parse(String text) {
        if (text.startsWith(LABEL)) {
            String key = text.substring(LABEL.length());
            if (!LABEL_KEY.matcher(key).matches())
                throw new IllegalArgumentException(
                        "'%s' is not the key of a label; write it like label:team".formatted(key));
            if (CostOwner.LABELS_NOT_KEPT.contains(key))
                throw new IllegalArgumentException(
                        "cost is not kept by %s, which differs for each pod, run or revision; try workload"
                                .formatted(key));
            return new Grouping(By.LABEL, key);
        }
        return Stream.of(By.values())
                .filter(by -> by != By.LABEL && TextFormat.label(by).equals(text))
                .findFirst()
                .map(by -> new Grouping(by, ""))
                .orElseThrow(() -> new IllegalArgumentException(
                        "'%s' is not one of namespace, workload, pool, capacity-type, label:KEY".formatted(text)));
    }

    /** Whether it tells nodes apart, so that each group has idle room and DaemonSets of its own. */
    public boolean ofNodes() {
        return by == By.POOL || by == By.CAPACITY_TYPE;
    }

    /** Empty for what belongs to no group: a pod without the label, or idle room among namespaces. */
    String nameOf(CostOwner owner) {
        boolean workload = owner.kind() == CostOwner.Kind.WORKLOAD;
        return switch (by) {
            case POOL -> owner.pool();
            case CAPACITY_TYPE -> owner.capacityType();
            case NAMESPACE -> workload ? owner.namespace() : "";
            case WORKLOAD -> owner.namespace().isEmpty() ? "" : owner.namespace() + "/" + owner.workload();
            case LABEL ->
                workload
                        ? owner.labels()
                                .getOrDefault(labelKey, owner.workload().equals(CostOwner.OTHER) ? CostOwner.OTHER : "")
                        : "";
        };
    }

    /** As operators type it. */
    public String label() {
        return by == By.LABEL ? LABEL + labelKey : TextFormat.label(by);
    }
}
