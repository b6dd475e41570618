package sh.tenon.lab.local;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * What a stand-in kubelet needs to know of a pod on its node.
 *
 * @param ready whether its Ready condition is true
 * @param grace how long it has to stop; null unless it is being deleted
 */
record BoundPod(
        String namespace,
        String name,
        String uid,
        String version,
        String phase,
        boolean ready,
        boolean hostNetwork,
        boolean cni,
        @Nullable Duration grace,
        Map<String, String> images) {
    private static final List<String> CONDITIONS =
            List.of("PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready");

    static BoundPod of(JsonNode pod) {
        JsonNode metadata = pod.path("metadata");
        JsonNode owner = metadata.at("/ownerReferences/0");
        return new BoundPod(
                Json.text(metadata, "/namespace"),
                Json.text(metadata, "/name"),
                Json.text(metadata, "/uid"),
                Json.text(metadata, "/resourceVersion"),
                Json.text(pod, "/status/phase"),
                isReady(pod),
                pod.at("/spec/hostNetwork").asBoolean(false),
                Json.text(owner, "/kind").equals("DaemonSet")
                        && Json.text(owner, "/name").matches("(aws-node|cilium).*"),
                metadata.has("deletionTimestamp")
                        ? Duration.ofSeconds(
                                metadata.path("deletionGracePeriodSeconds").asLong(0))
                        : null,
                pod.at("/spec/containers")
                        .valueStream()
                        .collect(
                                Collectors.toMap(each -> Json.text(each, "/name"), each -> Json.text(each, "/image"))));
    }

    /** Of a pod or a node. */
    static boolean isReady(JsonNode object) {
        return object.at("/status/conditions")
                .valueStream()
                .anyMatch(condition -> Json.text(condition, "/type").equals("Ready")
                        && Json.text(condition, "/status").equals("True"));
    }

    boolean pending() {
        return phase.equals("Pending");
    }

    boolean running() {
        return phase.equals("Running");
    }

    void start(KubeApi api) {
        String now = Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
        List<ObjectNode> conditions = CONDITIONS.stream()
                .map(type -> Json.of("type", type, "status", "True", "lastTransitionTime", now))
                .toList();
        List<ObjectNode> containers = images.entrySet().stream()
                .map(each -> Json.of(
                        "name",
                        each.getKey(),
                        "image",
                        each.getValue(),
                        "ready",
                        true,
                        "started",
                        true,
                        "state",
                        Json.of("running", Json.of("startedAt", now))))
                .toList();
        api.merge(
                path() + "/status",
                Json.of(
                        "metadata",
                        Json.of("uid", uid),
                        "status",
                        Json.of(
                                "phase",
                                "Running",
                                "startTime",
                                now,
                                "conditions",
                                conditions,
                                "containerStatuses",
                                containers)));
    }

    void remove(KubeApi api) {
        api.delete(path(), Json.of("gracePeriodSeconds", 0, "preconditions", Json.of("uid", uid)));
    }

    private String path() {
        return "/api/v1/namespaces/" + namespace + "/pods/" + name;
    }
}
