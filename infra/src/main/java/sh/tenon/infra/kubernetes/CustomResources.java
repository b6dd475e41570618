package sh.tenon.infra.kubernetes;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.core.port.ClassStatus;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.port.ObjectStatus;
import sh.tenon.core.port.PoolStatus;
import sh.tenon.core.port.PortFailure;
import sh.tenon.infra.Parallel;
import sh.tenon.infra.manifest.karpenter.BufferReader;
import sh.tenon.infra.manifest.karpenter.KarpenterResourceReader;
import sh.tenon.infra.manifest.karpenter.OverlayReader;
import sh.tenon.infra.manifest.karpenter.RequestReader;
import sh.tenon.infra.manifest.objects.Admission;
import sh.tenon.infra.manifest.objects.PodReader;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Reads the pools, classes, overlays, buffers and provisioning requests, and writes their statuses and hash annotations. A write compares with the last read, so one that changes nothing makes no call. */
final class CustomResources {
    /** As the server last gave them, statuses included. */
    private record Listed(
            List<JsonNode> pools,
            List<JsonNode> classes,
            List<JsonNode> overlays,
            List<JsonNode> buffers,
            List<JsonNode> requests) {}

    private final KubeApi api;
    private final Supplier<Admission> admission;
    private final ListWatchCache<JsonNode> pools;
    private final ListWatchCache<JsonNode> classes;
    private final ListWatchCache<JsonNode> overlays;
    private final ListWatchCache<JsonNode> buffers;
    private final ListWatchCache<JsonNode> requests;
    private volatile @Nullable Listed listed;

    CustomResources(KubeApi api, Function<String, ListWatchCache<JsonNode>> cacheOf, Supplier<Admission> admission) {
        this.api = api;
        this.admission = admission;
        pools = cacheOf.apply(ApiPaths.POOLS);
        classes = cacheOf.apply(ApiPaths.CLASSES);
        overlays = cacheOf.apply(ApiPaths.OVERLAYS);
        buffers = cacheOf.apply(ApiPaths.BUFFER_API + "/capacitybuffers");
        requests = cacheOf.apply(ApiPaths.REQUEST_API + "/provisioningrequests");
    }

    KarpenterResources read() {
        Listed now = list();
        Map<BufferReader.Reference, Optional<FieldCursor>> named = new ConcurrentHashMap<>();
        Parallel.each(
                now.requests.stream()
                        .flatMap(json -> RequestReader.templates(FieldCursor.live(json)).stream())
                        .distinct()
                        .toList(),
                reference -> named.put(reference, find(reference)));
        var templates = new PodReader(now.buffers.isEmpty() && named.isEmpty() ? Admission.NONE : admission.get());
        return KarpenterResourceReader.read(now.pools, now.classes)
                .withBuffers(now.buffers.stream()
                        .map(json -> BufferReader.read(FieldCursor.live(json), this::find, templates))
                        .toList())
                .withRequests(now.requests.stream()
                        .map(json -> RequestReader.read(
                                FieldCursor.live(json),
                                reference -> named.getOrDefault(reference, Optional.empty()),
                                templates))
                        .toList())
                .pricedBy(now.overlays.stream()
                        .map(json -> OverlayReader.read(FieldCursor.live(json)))
                        .toList());
    }

    void report(List<PoolStatus> poolStatuses, List<ClassStatus> classStatuses) {
        Listed now = lastListed();
        var patches = new LinkedHashMap<String, ObjectNode>();
        for (PoolStatus pool : poolStatuses)
            StatusPatch.of(pool, named(now.pools, "", pool.name()).path("status"))
                    .ifPresent(patch -> patches.put(ApiPaths.POOLS + "/" + pool.name() + "/status", patch));
        for (ClassStatus nodeClass : classStatuses)
            StatusPatch.of(nodeClass, named(now.classes, "", nodeClass.name()).path("status"))
                    .ifPresent(patch -> patches.put(ApiPaths.CLASSES + "/" + nodeClass.name() + "/status", patch));
        merge(patches);
        // The next report may come without a read between, and must not compare with what this one has replaced.
        if (!patches.isEmpty()) listed = null;
    }

    void reportOthers(List<ObjectStatus> statuses) {
        Listed now = lastListed();
        var patches = new LinkedHashMap<String, ObjectNode>();
        for (ObjectStatus status : statuses) {
            String inNamespace = "/namespaces/" + status.namespace();
            Map.Entry<String, List<JsonNode>> collection = switch (status.kind()) {
                case KarpenterResources.OVERLAY -> Map.entry(ApiPaths.OVERLAYS, now.overlays);
                case KarpenterResources.BUFFER ->
                    Map.entry(ApiPaths.BUFFER_API + inNamespace + "/capacitybuffers", now.buffers);
                default -> Map.entry(ApiPaths.REQUEST_API + inNamespace + "/provisioningrequests", now.requests);
            };
            JsonNode held = named(collection.getValue(), status.namespace(), status.name());
            StatusPatch.of(status, held.path("status")).ifPresent(patch -> {
                // A request that has been made again under the same name must not be told of this one's room.
                if (status.kind().equals(ProvisioningRequest.KIND))
                    patch.putObject("metadata")
                            .put(
                                    "resourceVersion",
                                    held.at("/metadata/resourceVersion").asString(""));
                patches.put(collection.getKey() + "/" + status.name() + "/status", patch);
            });
        }
        merge(patches);
    }

    void annotateHashes(List<NodePool> served, Map<String, String> classHashes) {
        Listed now = lastListed();
        var patches = new LinkedHashMap<String, ObjectNode>();
        for (NodePool pool : served)
            annotating(named(now.pools, "", pool.name()), NodeClaimJson.poolHash(pool.template()))
                    .ifPresent(patch -> patches.put(ApiPaths.POOLS + "/" + pool.name(), patch));
        classHashes.forEach((name, hash) -> annotating(named(now.classes, "", name), NodeClaimJson.classHash(hash))
                .ifPresent(patch -> patches.put(ApiPaths.CLASSES + "/" + name, patch)));
        KubeApi.ifAllowed(() -> {
            merge(patches);
            return patches;
        });
    }

    private static Optional<ObjectNode> annotating(JsonNode held, ObjectNode annotations) {
        if (StatusPatch.says(held.at("/metadata/annotations"), annotations)) return Optional.empty();
        ObjectNode patch = KubeApi.object();
        patch.putObject("metadata").set("annotations", annotations);
        return Optional.of(patch);
    }

    private void merge(Map<String, ObjectNode> patches) {
        Parallel.each(List.copyOf(patches.entrySet()), patch -> {
            ApiResponse reply = api.merge(patch.getKey(), patch.getValue());
            if (!reply.notFound() && !reply.conflict()) reply.orThrow();
        });
    }

    private Optional<FieldCursor> find(BufferReader.Reference reference) {
        String group = reference.kind().equals(BufferReader.POD_TEMPLATE) ? "/api/v1" : "/apis/apps/v1";
        return api.find("%s/namespaces/%s/%ss/%s"
                        .formatted(
                                group,
                                reference.namespace(),
                                reference.kind().toLowerCase(Locale.ROOT),
                                reference.name()))
                .map(FieldCursor::live);
    }

    private Listed lastListed() {
        Listed held = listed;
        return held == null ? list() : held;
    }

    private Listed list() {
        var now = new Listed(
                new ArrayList<>(), new ArrayList<>(), new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        try {
            Parallel.each(
                    List.<Runnable>of(
                            () -> now.pools.addAll(pools.read()),
                            () -> now.classes.addAll(classes.read()),
                            () -> KubeApi.ifServed(overlays).ifPresent(now.overlays::addAll),
                            () -> KubeApi.ifServed(buffers).ifPresent(now.buffers::addAll),
                            () -> KubeApi.ifServed(requests).ifPresent(now.requests::addAll)),
                    Runnable::run);
        } catch (PortFailure e) {
            if (e.kind() != PortFailure.Kind.REFUSED) throw e;
            throw new PortFailure(
                    e.kind(),
                    e.getMessage()
                            + ". If the v1 CRDs are missing, their pools and classes went with them: run `tenon connect` to install the CRDs, and then apply the pools and classes again. The nodes stay meanwhile",
                    e);
        }
        listed = now;
        return now;
    }

    private static JsonNode named(List<JsonNode> objects, String namespace, String name) {
        return objects.stream()
                .filter(object -> object.at("/metadata/name").asString("").equals(name)
                        && object.at("/metadata/namespace").asString("").equals(namespace))
                .findFirst()
                .orElseGet(KubeApi::object);
    }
}
