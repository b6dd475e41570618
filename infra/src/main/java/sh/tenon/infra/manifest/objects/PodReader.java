package sh.tenon.infra.manifest.objects;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.ReplicaSet;
import sh.tenon.core.cluster.StatefulSet;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.Toleration;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import tools.jackson.databind.JsonNode;

/**
 * Reads pods, and the kinds that hold a pod template. One reader gives all equal specs the same instance, and remembers
 * them for as long as it lives. It is not safe for threads. It never throws: what it cannot read makes the spec unsupported.
 */
public final class PodReader {
    private static final List<Toleration> OF_EVERY_DAEMON = List.of(
            nodeCondition("not-ready", Taint.Effect.NO_EXECUTE),
            nodeCondition("unreachable", Taint.Effect.NO_EXECUTE),
            nodeCondition("disk-pressure", Taint.Effect.NO_SCHEDULE),
            nodeCondition("memory-pressure", Taint.Effect.NO_SCHEDULE),
            nodeCondition("pid-pressure", Taint.Effect.NO_SCHEDULE),
            nodeCondition("unschedulable", Taint.Effect.NO_SCHEDULE));
    private static final Duration DEFAULT_GRACE = Duration.ofSeconds(30);

    private final PodSpecReader specs;

    public PodReader() {
        this(Admission.NONE);
    }

    /** Templates are read as this admission will change their pods. */
    public PodReader(Admission admission) {
        specs = new PodSpecReader(admission);
    }

    public Pod pod(JsonNode json) {
        return pod(FieldCursor.live(json));
    }

    public DaemonSet daemonSet(JsonNode json) {
        return daemonSet(FieldCursor.live(json));
    }

    public ReplicaSet replicaSet(JsonNode json) {
        FieldCursor set = FieldCursor.live(json);
        boolean failing = ClusterObjects.conditions(set).stream()
                .anyMatch(condition -> condition.type().equals("ReplicaFailure") && condition.isTrue());
        return new ReplicaSet(Metadata.name(set), template(set, Map.of()), replicas(set), failing);
    }

    public StatefulSet statefulSet(JsonNode json) {
        FieldCursor set = FieldCursor.live(json);
        String revision = set.get("status").get("updateRevision").text("");
        return new StatefulSet(
                Metadata.name(set),
                template(set, revision.isEmpty() ? Map.of() : Map.of("controller-revision-hash", revision)),
                replicas(set),
                revision,
                set.get("spec").get("ordinals").get("start").integer(0),
                set.get("spec")
                        .get("volumeClaimTemplates")
                        .map(claim -> claim.get("metadata").get("name").text("")));
    }

    public Pod pod(FieldCursor pod) {
        String name = Metadata.name(pod);
        String namespace = Metadata.namespace(pod);
        FieldCursor status = pod.get("status");
        String nodeName = pod.get("spec").get("nodeName").textIfAny();
        String phase = status.get("phase").text("");
        Instant createdAt = Metadata.createdAt(pod);
        Instant scheduledAt = nodeName == null ? null : createdAt;
        boolean unschedulable = false;
        String schedulerMessage = null;
        boolean ready = false;
        Instant deletedAt = Metadata.deletedAt(pod);
        // Each change to its spec raises its generation, and so does its deletion.
        boolean resized = Metadata.generation(pod) > (deletedAt == null ? 1 : 2);
        for (FieldCursor condition : status.get("conditions").items()) {
            String type = condition.get("type").text("");
            boolean holds = condition.get("status").text("").equals("True");
            if (type.equals(Condition.READY)) {
                ready = holds;
            } else if (type.startsWith("PodResize")) {
                resized = true;
            } else if (type.equals("PodScheduled") && nodeName == null) {
                unschedulable = !holds && condition.get("reason").text("").equals("Unschedulable");
                schedulerMessage = condition.get("message").textIfAny();
            } else if (type.equals("PodScheduled") && holds) {
                scheduledAt =
                        requireNonNullElse(condition.get("lastTransitionTime").instant(), createdAt);
            }
        }
        Owner owner = Metadata.controller(pod);
        if (nodeName != null
                && Metadata.annotations(pod).get("kubernetes.io/config.mirror").isSet()) {
            owner = new Owner(Owner.NODE, nodeName);
        }
        return new Pod(
                name,
                Metadata.uid(pod, namespace + "/" + name),
                specs.read(pod, namespace, Metadata.labels(pod), name),
                owner == null ? null : specs.share(owner),
                annotations(pod),
                nodeName == null ? null : specs.share(nodeName),
                status.get("nominatedNodeName").textIfAny(),
                unschedulable,
                schedulerMessage,
                phase.equals("Running"),
                ready,
                phase.equals("Succeeded") || phase.equals("Failed"),
                resized,
                gracePeriod(pod),
                createdAt,
                scheduledAt,
                status.get("startTime").instant(),
                deletedAt);
    }

    public DaemonSet daemonSet(FieldCursor set) {
        PodSchedulingSpec spec = template(set, Map.of());
        var tolerations = new LinkedHashSet<>(spec.tolerations());
        tolerations.addAll(OF_EVERY_DAEMON);
        FieldCursor podSpec = set.get("spec").get("template").get("spec");
        boolean hostNetwork = podSpec.get("hostNetwork").isTrue();
        if (hostNetwork) {
            tolerations.add(nodeCondition("network-unavailable", Taint.Effect.NO_SCHEDULE));
        }
        return new DaemonSet(
                Metadata.name(set),
                spec.withTolerations(List.copyOf(tolerations)),
                hostNetwork,
                CniReader.network(Metadata.name(set), podSpec.json()));
    }

    /** The spec of a workload's pods, which get these labels from their controller. */
    public PodSchedulingSpec template(FieldCursor workload, Map<String, String> addedLabels) {
        FieldCursor template = templateOf(workload);
        var labels = new TreeMap<>(addedLabels);
        labels.putAll(Metadata.labels(template));
        return specs.read(template, Metadata.namespace(workload), Collections.unmodifiableMap(labels), null);
    }

    /** Why admission refuses this pod, or the pods of this template. Quotas are not looked at. */
    public Optional<String> refusal(FieldCursor pod, String namespace) {
        return specs.refusal(pod, namespace);
    }

    private static int replicas(FieldCursor set) {
        return Metadata.deletedAt(set) == null ? set.get("spec").get("replicas").integer(1) : 0;
    }

    public static FieldCursor templateOf(FieldCursor holder) {
        return (holder.get("kind").text("").equals("PodTemplate") ? holder : holder.get("spec")).get("template");
    }

    public static Map<String, String> annotations(FieldCursor pod) {
        FieldCursor all = Metadata.annotations(pod);
        var kept = new HashMap<String, String>();
        for (String key : Pod.ANNOTATIONS) {
            String value = all.get(key).text();
            if (value != null) kept.put(key, value);
        }
        return Map.copyOf(kept);
    }

    public static Duration gracePeriod(FieldCursor pod) {
        long seconds =
                pod.get("spec").get("terminationGracePeriodSeconds").json().asLong(DEFAULT_GRACE.toSeconds());
        if (!pod.get("spec").get("terminationGracePeriodSeconds").isSet() || seconds == DEFAULT_GRACE.toSeconds())
            return DEFAULT_GRACE;
        return Duration.ofSeconds(Math.max(0, Math.min(seconds, Integer.MAX_VALUE)));
    }

    private static Toleration nodeCondition(String name, Taint.Effect effect) {
        return new Toleration("node.kubernetes.io/" + name, null, effect);
    }
}
