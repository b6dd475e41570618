package sh.tenon.lab.sim.kubernetes;

import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.ResourceQuota;
import sh.tenon.core.port.AdmissionWebhook;
import sh.tenon.core.resource.Resources;

/** The API server's admission of new pods: webhooks that resize or refuse them, and then ResourceQuotas. */
final class SimAdmission {
    /** Whether a ReplicaSet shows a refusal in its {@code ReplicaFailure} condition. */
    enum Refusal {
        REPORTED,
        SILENT
    }

    /** Both by workload key; a refusal may also be for {@link SimKubernetes#ALL}. */
    final Map<String, Refusal> refusals = new HashMap<>();

    final Map<String, UnaryOperator<Resources>> resizes = new HashMap<>();

    /** The hard amounts of each namespace's one quota. */
    final Map<String, Map<String, Long>> quotas = new TreeMap<>();

    final List<AdmissionWebhook> webhooks = new ArrayList<>();

    private final InstantSource clock;
    private final ApiServer api;

    SimAdmission(InstantSource clock, ApiServer api) {
        this.clock = clock;
        this.api = api;
    }

    PodSchedulingSpec mutate(String workload, PodSchedulingSpec spec) {
        UnaryOperator<Resources> resize = resizes.get(workload);
        return resize == null ? spec : spec.withRequests(resize.apply(spec.requests()));
    }

    /** For a pod that has been through {@link #mutate}. */
    Optional<Refusal> refusal(String workload, PodSchedulingSpec spec) {
        Refusal refusal = refusals.getOrDefault(workload, refusals.get(SimKubernetes.ALL));
        if (refusal != null) return Optional.of(refusal);
        if (webhookDown(spec)) return Optional.of(Refusal.REPORTED);
        return withinQuota(spec.namespace(), spec.requests()) ? Optional.empty() : Optional.of(Refusal.REPORTED);
    }

    private boolean webhookDown(PodSchedulingSpec spec) {
        return webhooks.stream()
                .filter(webhook -> webhook.coversPod(spec, "pods", "CREATE", Map.of()))
                .anyMatch(webhook -> api.pods().stream()
                        .noneMatch(pod -> webhook.servedBy(pod) && pod.ready() && pod.deletedAt() == null));
    }

    /** Whether a pod of this template would be admitted once another has gone. */
    boolean admitsInPlaceOf(Pod pod, PodSchedulingSpec template) {
        if (refusals.containsKey(pod.workload()) || refusals.containsKey(SimKubernetes.ALL)) return false;
        Resources more =
                mutate(pod.workload(), template).requests().minus(pod.spec().requests());
        return quotas.getOrDefault(pod.namespace(), Map.of()).entrySet().stream()
                .allMatch(hard ->
                        used(pod.namespace(), hard.getKey()) + more.get(resource(hard.getKey())) <= hard.getValue());
    }

    boolean withinQuota(String namespace, Resources more) {
        return quotas.getOrDefault(namespace, Map.of()).entrySet().stream().allMatch(hard -> {
            long asked = more.get(resource(hard.getKey()));
            return asked <= 0 || used(namespace, hard.getKey()) + asked <= hard.getValue();
        });
    }

    List<ResourceQuota> quotaStatuses() {
        return quotas.entrySet().stream()
                .map(quota -> {
                    var used = new TreeMap<>(quota.getValue());
                    used.replaceAll((key, hard) -> used(quota.getKey(), key));
                    return new ResourceQuota(quota.getKey(), "quota", quota.getValue(), used, List.of());
                })
                .toList();
    }

    private long used(String namespace, String key) {
        String resource = resource(key);
        return api.pods().stream()
                .filter(pod -> pod.namespace().equals(namespace) && charged(pod))
                .mapToLong(pod -> pod.spec().requests().get(resource))
                .sum();
    }

    /** A terminating pod counts until it has gone, or has outlived its deletion timestamp by its grace period. */
    private boolean charged(Pod pod) {
        return pod.deletedAt() == null
                || !clock.instant().isAfter(pod.deletedAt().plus(pod.gracePeriod()));
    }

    private static String resource(String key) {
        return key.replace("requests.", "").replace("count/", "");
    }
}
