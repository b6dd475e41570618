package sh.tenon.infra.kubernetes;

import java.util.Map;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Taint;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** The merge patch that takes a node from one state to another. Lists are replaced whole, hence the precondition. */
final class NodePatch {
    private NodePatch() {}

    /** @param stored the node's taints as the server holds them, so that those which stay keep their time */
    static ObjectNode between(Node before, Node after, JsonNode stored) {
        ObjectNode patch = KubeApi.object();
        ObjectNode metadata = patch.putObject("metadata").put("resourceVersion", before.resourceVersion());
        difference(metadata, "labels", before.labels(), after.labels());
        difference(metadata, "annotations", before.annotations(), after.annotations());
        if (!before.finalizers().equals(after.finalizers()))
            after.finalizers().forEach(metadata.putArray("finalizers")::add);
        if (before.cordoned() != after.cordoned())
            patch.withObjectProperty("spec").put("unschedulable", after.cordoned());
        if (!before.taints().equals(after.taints())) {
            ArrayNode taints = patch.withObjectProperty("spec").putArray("taints");
            after.taints().forEach(taint -> taints.add(json(taint, stored)));
        }
        return patch;
    }

    /** Whether a taint that stays may carry {@code timeAdded}, which the model does not hold. */
    static boolean keepsTimedTaint(Node before, Node after) {
        return !before.taints().equals(after.taints())
                && after.taints().stream()
                        .anyMatch(taint -> taint.effect() == Taint.Effect.NO_EXECUTE
                                && before.taints().contains(taint));
    }

    private static ObjectNode json(Taint taint, JsonNode stored) {
        ObjectNode json = KubeApi.object()
                .put("key", taint.key())
                .put("effect", taint.effect().spelling());
        if (!taint.value().isEmpty()) json.put("value", taint.value());
        for (JsonNode held : stored) {
            boolean same = held.path("key").equals(json.get("key"))
                    && held.path("effect").equals(json.get("effect"));
            if (same && held.has("timeAdded")) json.set("timeAdded", held.get("timeAdded"));
        }
        return json;
    }

    private static void difference(
            ObjectNode metadata, String field, Map<String, String> before, Map<String, String> after) {
        if (before.equals(after)) return;
        ObjectNode changes = metadata.putObject(field);
        before.keySet().stream().filter(key -> !after.containsKey(key)).forEach(changes::putNull);
        after.forEach((key, value) -> {
            if (!value.equals(before.get(key))) changes.put(key, value);
        });
    }
}
