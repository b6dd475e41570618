package sh.tenon.infra.kubernetes;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import sh.tenon.core.Digest;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.port.PortFailure;
import sh.tenon.infra.Parallel;
import sh.tenon.infra.manifest.karpenter.BufferReader;
import tools.jackson.databind.node.ObjectNode;

/**
 * Writes Kubernetes events. An event's name is a digest of what it says and of its five-minute slot, so the API server
 * itself drops a repeat that comes from another execution environment.
 */
final class EventRecorder {
    /** The rest are left for a later call, which a pod that keeps waiting will get. */
    static final int MAX_PER_CALL = 32;

    private static final Duration QUIET = Duration.ofMinutes(5);
    private static final int REMEMBERED = 10_000;
    private static final int MAX_MESSAGE = 1000;

    private final KubeApi api;
    private final InstantSource clock;
    private final Map<String, Instant> sent = new HashMap<>();

    EventRecorder(KubeApi api, InstantSource clock) {
        this.api = api;
        this.clock = clock;
    }

    void record(List<ClusterEvent> events) {
        Instant now = clock.instant();
        try {
            Parallel.each(
                    unsent(events, now),
                    event -> api.create("/api/v1/namespaces/" + namespace(event) + "/events", json(event, now)));
        } catch (PortFailure lost) {
            // An event is a courtesy: the audit trail holds the facts, and the pass has met this failure itself.
        }
    }

    private synchronized List<ClusterEvent> unsent(List<ClusterEvent> events, Instant now) {
        sent.values().removeIf(at -> !now.isBefore(at.plus(QUIET)));
        if (sent.size() > REMEMBERED) sent.clear();
        // Those on nodes and pools are few, and must not be crowded out by a thousand pods.
        List<ClusterEvent> ranked = events.stream()
                .sorted(Comparator.comparing(
                                (ClusterEvent event) -> event.kind().equals("Pod"))
                        .thenComparing(event -> !event.warning()))
                .toList();
        var chosen = new ArrayList<ClusterEvent>();
        for (ClusterEvent event : ranked) {
            if (chosen.size() == MAX_PER_CALL) break;
            if (sent.putIfAbsent(Digest.of(event.toString(), 16), now) == null) chosen.add(event);
        }
        return chosen;
    }

    private static ObjectNode json(ClusterEvent event, Instant now) {
        String slot = Digest.of(event.toString() + now.getEpochSecond() / QUIET.toSeconds(), 24);
        ObjectNode json = KubeApi.object()
                .put("apiVersion", "v1")
                .put("kind", "Event")
                .put("type", event.warning() ? "Warning" : "Normal")
                .put("reason", event.reason())
                .put(
                        "message",
                        event.message().substring(0, Math.min(event.message().length(), MAX_MESSAGE)))
                .put("count", 1)
                .put("firstTimestamp", StatusPatch.time(now))
                .put("lastTimestamp", StatusPatch.time(now))
                .put("reportingComponent", "tenon");
        json.putObject("metadata").put("name", "tenon." + slot).put("namespace", namespace(event));
        json.putObject("source").put("component", "tenon");
        json.putObject("involvedObject")
                .put(
                        "apiVersion",
                        switch (event.kind()) {
                            case KarpenterResources.POOL, KarpenterResources.CLAIM -> "karpenter.sh/v1";
                            case ProvisioningRequest.KIND -> BufferReader.GROUP + "/v1";
                            default -> "v1";
                        })
                .put("kind", event.kind())
                .put("namespace", event.namespace())
                .put("name", event.name())
                .put("uid", event.uid());
        return json;
    }

    private static String namespace(ClusterEvent event) {
        return event.namespace().isEmpty() ? "default" : event.namespace();
    }
}
