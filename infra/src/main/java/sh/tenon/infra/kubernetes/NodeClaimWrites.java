package sh.tenon.infra.kubernetes;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.port.NodeClaimObject;
import sh.tenon.core.port.NodeClaimStatus;
import sh.tenon.core.port.PortFailure;
import sh.tenon.infra.Batches;
import sh.tenon.infra.Parallel;
import sh.tenon.infra.manifest.karpenter.ClassSchema;
import sh.tenon.infra.manifest.objects.Metadata;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Reads the NodeClaim objects, and brings Tenon's own into line with its claims. An object that has changed since it was read is left for the next pass. */
final class NodeClaimWrites {
    private static final int AT_ONCE = 16;

    /** A Karpenter that ran for a while has added its own, and will not lift it. */
    private static final Set<String> LIFTED_FINALIZERS = Set.of(Keys.FINALIZER, "karpenter.sh/termination");

    private final KubeApi api;
    private final ListWatchCache<JsonNode> objects;
    private volatile Map<String, JsonNode> listed = Map.of();

    NodeClaimWrites(KubeApi api, ListWatchCache<JsonNode> objects) {
        this.api = api;
        this.objects = objects;
    }

    Optional<List<NodeClaimObject>> read() {
        Optional<List<JsonNode>> all = KubeApi.ifServed(objects);
        listed = all.orElse(List.of()).stream()
                .collect(Collectors.toMap(json -> json.at("/metadata/name").asString(""), json -> json));
        return all.map(found -> found.stream()
                .map(json -> new NodeClaimObject(
                        json.at("/metadata/name").asString(""),
                        json.at("/metadata/uid").asString(""),
                        own(json),
                        json.at("/metadata/labels").path(Keys.NODE_POOL).asString(""),
                        json.at("/status/providerID").asString("").replaceFirst(".*/", ""),
                        Metadata.deletedAt(FieldCursor.live(json)),
                        Set.copyOf(json.at("/metadata/annotations").propertyNames())))
                .toList());
    }

    boolean write(List<NodeClaimStatus> wanted, List<String> gone, BooleanSupplier outOfTime) {
        Map<String, JsonNode> held = listed;
        var removals = new ArrayList<Runnable>();
        var writes = new ArrayList<Runnable>();
        for (String name : gone) {
            JsonNode object = held.get(name);
            if (object != null) removals.add(() -> remove(name, object));
        }
        for (NodeClaimStatus status : wanted) {
            JsonNode object = held.get(status.claim().name());
            if (object == null) writes.add(() -> create(status));
            else if (object.at("/spec/nodeClassRef/group").asString("").equals(ClassSchema.GROUP)
                    && !current(status, object)) writes.add(() -> update(status, object));
        }
        // One object that is refused must not keep the others from being written.
        var failures = new ConcurrentLinkedQueue<PortFailure>();
        boolean all = true;
        // Removals come first, so that a pool at its limit never shows more objects than that.
        for (List<Runnable> some : Stream.of(removals, writes)
                .flatMap(kind -> Batches.of(kind, AT_ONCE).stream())
                .toList()) {
            all = !outOfTime.getAsBoolean();
            if (!all) break;
            Parallel.each(some, write -> {
                try {
                    write.run();
                } catch (PortFailure failure) {
                    failures.add(failure);
                }
            });
        }
        if (!failures.isEmpty()) throw failures.remove();
        return all;
    }

    private static boolean current(NodeClaimStatus status, JsonNode held) {
        return metadataPatch(status, held).isEmpty()
                && StatusPatch.says(held.path("status"), NodeClaimJson.status(status, held))
                && (deleting(held) || !status.claim().terminating());
    }

    private void create(NodeClaimStatus status) {
        ApiResponse reply = api.create(ApiPaths.CLAIMS, NodeClaimJson.object(status));
        if (!reply.conflict()) update(status, reply.json());
    }

    private void update(NodeClaimStatus status, JsonNode held) {
        String path = ApiPaths.CLAIMS + "/" + status.claim().name();
        Optional<ObjectNode> metadata = metadataPatch(status, held);
        if (metadata.isPresent() && !applied(api.merge(path, metadata.get()))) return;
        ObjectNode wanted = NodeClaimJson.status(status, held);
        if (!StatusPatch.says(held.path("status"), wanted)) {
            for (String map : List.of("capacity", "allocatable")) {
                ObjectNode amounts = wanted.withObjectProperty(map);
                held.path("status").path(map).propertyNames().stream()
                        .filter(name -> !amounts.has(name))
                        .forEach(amounts::putNull);
            }
            applied(api.merge(path + "/status", KubeApi.object().set("status", wanted)));
        }
        if (status.claim().terminating() && !deleting(held)) delete(path, held);
    }

    /** The finalizer goes first. An object that was deleted and still had it would be taken for a request to replace the node. */
    private void remove(String name, JsonNode held) {
        String path = ApiPaths.CLAIMS + "/" + name;
        List<String> kept = finalizers(held)
                .filter(finalizer -> !LIFTED_FINALIZERS.contains(finalizer))
                .toList();
        if (kept.size() < finalizers(held).count()
                && !applied(api.merge(
                        path, patch(KubeApi.object().set("finalizers", KubeApi.JSON.valueToTree(kept)), held)))) return;
        if (!deleting(held)) delete(path, held);
    }

    private void delete(String path, JsonNode held) {
        applied(api.delete(path, PodWrites.onlyIfUid(held.at("/metadata/uid").asString(""))));
    }

    /** Labels, annotations and finalizers that others have added stay. The labels of a reservation that has ended go. */
    private static Optional<ObjectNode> metadataPatch(NodeClaimStatus status, JsonNode held) {
        ObjectNode wanted = NodeClaimJson.metadata(status);
        boolean same = wanted.propertyNames().stream()
                .allMatch(map -> StatusPatch.says(held.path("metadata").path(map), wanted.withObjectProperty(map)));
        for (String key : held.at("/metadata/labels").propertyNames()) {
            if (!key.startsWith(Keys.RESERVATION_PREFIX)
                    || wanted.path("labels").has(key)) continue;
            wanted.withObjectProperty("labels").putNull(key);
            same = false;
        }
        if (!deleting(held) && finalizers(held).noneMatch(Keys.FINALIZER::equals))
            wanted.set(
                    "finalizers",
                    KubeApi.JSON.valueToTree(Stream.concat(finalizers(held), Stream.of(Keys.FINALIZER))
                            .toList()));
        else if (same) return Optional.empty();
        return Optional.of(patch(wanted, held));
    }

    private static ObjectNode patch(ObjectNode metadata, JsonNode held) {
        return KubeApi.object()
                .set(
                        "metadata",
                        metadata.put(
                                "resourceVersion",
                                held.at("/metadata/resourceVersion").asString("")));
    }

    private static boolean applied(ApiResponse reply) {
        if (reply.notFound() || reply.conflict()) return false;
        reply.orThrow();
        return true;
    }

    private static boolean own(JsonNode object) {
        return object.at("/metadata/labels").has(Keys.CLAIM)
                || finalizers(object).anyMatch(Keys.FINALIZER::equals);
    }

    private static boolean deleting(JsonNode object) {
        return object.path("metadata").hasNonNull("deletionTimestamp");
    }

    private static Stream<String> finalizers(JsonNode object) {
        return object.at("/metadata/finalizers").valueStream().map(JsonNode::asString);
    }
}
