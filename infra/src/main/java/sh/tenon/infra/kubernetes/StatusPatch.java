package sh.tenon.infra.kubernetes;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.port.ClassStatus;
import sh.tenon.core.port.ObjectStatus;
import sh.tenon.core.port.PoolStatus;
import sh.tenon.core.resource.Quantity;
import sh.tenon.core.resource.Resources;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * An object's status in the fields that Karpenter writes, and no others, so that it passes Karpenter's CRDs as
 * well as Tenon's and tools that read it need not know the difference.
 */
final class StatusPatch {
    private static final List<String> ALWAYS_SHOWN =
            List.of(Resources.CPU, Resources.MEMORY, Resources.PODS, Resources.EPHEMERAL_STORAGE, Resources.NODES);
    private static final int MAX_MESSAGE = 8192;

    private StatusPatch() {}

    /** Empty if the status says this already. */
    static Optional<ObjectNode> of(PoolStatus pool, JsonNode held) {
        ObjectNode status = KubeApi.object();
        ObjectNode resources = status.putObject("resources");
        ALWAYS_SHOWN.forEach(name -> resources.put(name, "0"));
        pool.resources().amounts().forEach((name, amount) -> resources.put(name, Quantity.format(name, amount)));
        status.put("nodes", pool.resources().get(Resources.NODES));
        status.put("nodeClassObservedGeneration", pool.classGeneration());
        status.set("conditions", conditions(pool.conditions(), pool.generation(), held));
        if (says(held, status)) return Optional.empty();
        held.path("resources").propertyNames().stream()
                .filter(name -> !resources.has(name))
                .forEach(resources::putNull);
        return Optional.of(KubeApi.object().set("status", status));
    }

    /** Empty if the status says this already. */
    static Optional<ObjectNode> of(ClassStatus nodeClass, JsonNode held) {
        ObjectNode status = KubeApi.object();
        ResolvedClass found = nodeClass.resolved();
        status.set("subnets", found == null ? null : sorted(found.subnets(), StatusPatch::subnet));
        status.set(
                "securityGroups",
                found == null
                        ? null
                        : sorted(
                                found.securityGroups(),
                                group -> KubeApi.object().put("id", group.id()).put("name", group.name())));
        status.set("amis", found == null ? null : sorted(found.images(), StatusPatch::image));
        status.set(
                "capacityReservations", found == null ? null : sorted(found.reservations(), StatusPatch::reservation));
        status.put("instanceProfile", found == null ? null : found.instanceProfile());
        status.set("conditions", conditions(nodeClass.conditions(), nodeClass.generation(), held));
        return says(held, status)
                ? Optional.empty()
                : Optional.of(KubeApi.object().set("status", status));
    }

    /** Empty if the status says this already. */
    static Optional<ObjectNode> of(ObjectStatus other, JsonNode held) {
        ObjectNode status = KubeApi.JSON.valueToTree(other.fields());
        status.set("conditions", conditions(other.conditions(), other.generation(), held));
        held.propertyNames().stream().filter(name -> !status.has(name)).forEach(status::putNull);
        return says(held, status)
                ? Optional.empty()
                : Optional.of(KubeApi.object().set("status", status));
    }

    /** Whether each of these fields has that value already. Null stands for absence. */
    static boolean says(JsonNode held, ObjectNode status) {
        // Through text, so that a number compares equal whatever its width.
        return KubeApi.JSON.readTree(status.toString()).properties().stream()
                .allMatch(field -> field.getValue().isNull()
                        ? !held.has(field.getKey())
                        : field.getValue().equals(held.get(field.getKey())));
    }

    static ArrayNode conditions(List<Condition> conditions, long generation, JsonNode held) {
        ArrayNode list = KubeApi.JSON.createArrayNode();
        for (Condition condition : conditions) {
            String since = held.path("conditions")
                    .valueStream()
                    .filter(old -> old.path("type").asString("").equals(condition.type())
                            && old.path("status").asString("").equals(condition.status()))
                    .map(old -> old.path("lastTransitionTime").asString(""))
                    .findFirst()
                    .orElse(time(condition.since()));
            String reason = condition.reason().replaceAll("^[^A-Za-z]+|[^A-Za-z0-9_]", "");
            String message = condition.message();
            list.addObject()
                    .put("type", condition.type())
                    .put("status", condition.status())
                    .put("reason", reason.isEmpty() ? condition.type() : reason)
                    .put("message", message.substring(0, Math.min(message.length(), MAX_MESSAGE)))
                    .put("lastTransitionTime", since)
                    .put("observedGeneration", generation);
        }
        return list;
    }

    private static <T> @Nullable ArrayNode sorted(List<T> items, Function<T, ObjectNode> json) {
        if (items.isEmpty()) return null;
        return KubeApi.JSON
                .createArrayNode()
                .addAll(items.stream()
                        .map(json)
                        .sorted(Comparator.comparing(ObjectNode::toString))
                        .toList());
    }

    private static ObjectNode subnet(ResolvedClass.Subnet subnet) {
        return KubeApi.object()
                .put("id", subnet.id())
                .put("zone", subnet.zone())
                .put("zoneID", subnet.zoneId());
    }

    private static ObjectNode image(ResolvedClass.Image image) {
        ObjectNode json = KubeApi.object().put("id", image.id()).put("name", image.name());
        if (image.deprecated()) json.put("deprecated", true);
        ArrayNode requirements = json.putArray("requirements");
        for (Requirement requirement : image.requirements()) {
            ObjectNode entry = requirements
                    .addObject()
                    .put("key", requirement.key())
                    .put("operator", spelling(requirement.operator()));
            if (!requirement.values().isEmpty()) requirement.values().forEach(entry.putArray("values")::add);
        }
        return json;
    }

    private static String spelling(Requirement.Operator operator) {
        return Arrays.stream(operator.name().split("_"))
                .map(word -> word.charAt(0) + word.substring(1).toLowerCase(Locale.ROOT))
                .collect(Collectors.joining());
    }

    private static ObjectNode reservation(ResolvedClass.CapacityReservation found) {
        ObjectNode json = KubeApi.object()
                .put("id", found.reservation().id())
                .put("availabilityZone", found.zone())
                .put("instanceType", found.instanceType())
                .put("instanceMatchCriteria", found.instanceMatchCriteria())
                .put("ownerID", found.ownerId())
                .put("reservationType", found.reservation().kind())
                .put("state", "active");
        Instant end = found.reservation().endsAt();
        return end == null ? json : json.put("endTime", time(end));
    }

    static String time(Instant instant) {
        return instant.truncatedTo(ChronoUnit.SECONDS).toString();
    }
}
