package sh.tenon.core.cluster;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.resource.Resources;

/**
 * A node, whoever launched it.
 *
 * @param providerId {@code aws:///zone/instance-id}, or empty
 * @param cordoned {@code spec.unschedulable}
 */
@Buildable
public record Node(
        String name,
        String uid,
        String resourceVersion,
        String providerId,
        Map<String, String> labels,
        Map<String, String> annotations,
        List<Taint> taints,
        List<String> finalizers,
        boolean cordoned,
        Resources capacity,
        Resources allocatable,
        List<Condition> conditions,
        Instant createdAt,
        @Nullable Instant deletedAt)
        implements NodeBuilder.With {

    public static NodeBuilder builder(String name, Resources allocatable) {
        return NodeBuilder.builder()
                .name(name)
                .uid(name)
                .resourceVersion("")
                .providerId("")
                .capacity(allocatable)
                .allocatable(allocatable)
                .createdAt(Instant.EPOCH);
    }

    /** The node's identity, or empty if it is no EC2 instance. Names are not one: they pass on with the address. */
    public String instanceId() {
        return providerId.startsWith("aws://") ? providerId.substring(providerId.lastIndexOf('/') + 1) : "";
    }

    public Optional<Condition> condition(String type) {
        return conditions.stream()
                .filter(condition -> condition.type().equals(type))
                .findFirst();
    }

    public boolean ready() {
        return condition(Condition.READY).filter(Condition::isTrue).isPresent();
    }

    public boolean hasTaint(Taint taint) {
        return taints.stream().anyMatch(taint::sameSlotAs);
    }

    public Node plusTaint(Taint taint) {
        return hasTaint(taint)
                ? this
                : withTaints(Stream.concat(taints.stream(), Stream.of(taint)).toList());
    }

    public Node minusTaint(Taint taint) {
        return withTaints(
                taints.stream().filter(held -> !held.sameSlotAs(taint)).toList());
    }

    public Node plusLabels(Map<String, String> added) {
        return withLabels(merged(labels, added));
    }

    public Node plusAnnotations(Map<String, String> added) {
        return withAnnotations(merged(annotations, added));
    }

    public Node minusAnnotation(String key) {
        var rest = new TreeMap<>(annotations);
        rest.remove(key);
        return withAnnotations(rest);
    }

    public Node plusFinalizer(String finalizer) {
        return withFinalizers(Stream.concat(finalizers.stream(), Stream.of(finalizer))
                .distinct()
                .toList());
    }

    public Node minusFinalizer(String finalizer) {
        return withFinalizers(
                finalizers.stream().filter(held -> !held.equals(finalizer)).toList());
    }

    private static Map<String, String> merged(Map<String, String> held, Map<String, String> added) {
        var all = new TreeMap<>(held);
        all.putAll(added);
        return all;
    }
}
