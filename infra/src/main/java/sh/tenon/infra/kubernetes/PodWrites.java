package sh.tenon.infra.kubernetes;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.port.PortFailure;
import sh.tenon.infra.Parallel;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** Nominations, deletion costs, evictions and deletions. Each names the pod's uid, so that a successor of the same name is never hit. */
final class PodWrites {
    private static final String ANNOTATIONS = "/metadata/annotations";

    private final KubeApi api;

    PodWrites(KubeApi api) {
        this.api = api;
    }

    void nominate(List<Pod> pods, String nodeName) {
        Parallel.each(
                pods,
                pod -> patchStatus(
                        pod,
                        onlyIf(pod, "/spec/nodeName", null)
                                .add(operation("test", "/status/nominatedNodeName", pod.nominatedNodeName()))
                                .add(operation("add", "/status/nominatedNodeName", nodeName))));
    }

    /** Through the status, like a nomination, since a write to it cannot change a pod's spec. */
    void setDeletionCosts(Map<Pod, Integer> costs) {
        Parallel.each(List.copyOf(costs.entrySet()), entry -> {
            Pod pod = entry.getKey();
            String cost = entry.getValue().toString();
            String held = pod.annotations().get(Keys.POD_DELETION_COST);
            ArrayNode patch = onlyIf(pod, annotation(Keys.POD_DELETION_COST), held);
            for (String key : List.of(Keys.POD_DELETION_COST, Keys.OWN_DELETION_COST))
                patch.add(
                        entry.getValue() == 0
                                ? operation("remove", annotation(key), null)
                                : operation("add", annotation(key), cost));
            if (patchStatus(pod, patch) || !pod.annotations().isEmpty()) return;
            // JSON Patch adds no key to a map that is absent.
            ArrayNode first = onlyIf(pod, ANNOTATIONS, null);
            first.addObject()
                    .put("op", "add")
                    .put("path", ANNOTATIONS)
                    .putObject("value")
                    .put(Keys.POD_DELETION_COST, cost)
                    .put(Keys.OWN_DELETION_COST, cost);
            patchStatus(pod, first);
        });
    }

    /** False if the pod has gone, or has failed one of the patch's tests. */
    private boolean patchStatus(Pod pod, ArrayNode patch) {
        ApiResponse reply = api.patch(path(pod) + "/status", patch);
        // An admission policy's refusal has the same code as a failed test.
        if (reply.notFound()
                || reply.conflict()
                || (reply.code() == 422 && !reply.message().contains("denied"))) return false;
        reply.orThrow();
        return true;
    }

    /** The start of a patch that applies only while the field has this value. The API server reads null as absence. */
    private static ArrayNode onlyIf(Pod pod, String field, @Nullable String value) {
        return KubeApi.JSON
                .createArrayNode()
                .add(operation("test", "/metadata/uid", pod.uid()))
                .add(operation("test", field, value));
    }

    private static String annotation(String key) {
        return ANNOTATIONS + "/" + key.replace("/", "~1");
    }

    Map<String, String> evict(List<Pod> pods) {
        var refusals = new ConcurrentHashMap<String, String>();
        Parallel.each(pods, pod -> {
            ObjectNode eviction =
                    KubeApi.object().put("apiVersion", "policy/v1").put("kind", "Eviction");
            eviction.putObject("metadata").put("namespace", pod.namespace()).put("name", pod.name());
            eviction.set("deleteOptions", onlyIfUid(pod.uid()));
            ApiResponse reply = api.create(path(pod) + "/eviction", eviction);
            if (reply.ok() || gone(reply)) return;
            // A spent budget is a 429, as throttling is, and a pod under two budgets a 500.
            boolean throttled = reply.code() == 429 && reply.message().contains("Too many requests");
            if (throttled || reply.kind() == PortFailure.Kind.DENIED || reply.code() > 500) throw reply.failure();
            refusals.put(pod.key(), reply.message());
        });
        return new TreeMap<>(refusals);
    }

    void delete(List<Pod> pods, Duration gracePeriod) {
        // With no time at all the object would go before its containers have, and a StatefulSet could run a pod twice.
        long seconds = Math.max(1, gracePeriod.toSeconds());
        Parallel.each(pods, pod -> {
            ApiResponse reply = api.delete(path(pod), onlyIfUid(pod.uid()).put("gracePeriodSeconds", seconds));
            if (!gone(reply)) reply.orThrow();
        });
    }

    /** Options for a deletion. */
    static ObjectNode onlyIfUid(String uid) {
        ObjectNode options = KubeApi.object();
        options.putObject("preconditions").put("uid", uid);
        return options;
    }

    /** Whether the object has gone, or its name has passed to another. */
    static boolean gone(ApiResponse reply) {
        return reply.notFound() || (reply.conflict() && reply.message().contains("UID in"));
    }

    private static ObjectNode operation(String op, String path, @Nullable String value) {
        return KubeApi.object().put("op", op).put("path", path).put("value", value);
    }

    private static String path(Pod pod) {
        return ApiPaths.pod(pod.namespace(), pod.name());
    }
}
