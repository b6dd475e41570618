package sh.tenon.core.cluster;

import java.util.List;
import java.util.Map;
import sh.tenon.core.Buildable;
import sh.tenon.core.resource.Resources;

/**
 * All that decides whether and where a pod can run. Replicas have equal specs, and readers share one instance among them.
 *
 * @param requests as kube-scheduler counts them: init containers, sidecars, overhead, pod-level resources, one pod slot
 * @param nodeAffinity required terms, which are alternatives
 * @param volumeClaims names of the pod's PersistentVolumeClaims, those of generic ephemeral volumes included
 * @param unsupported constraints that Tenon cannot plan for, in words; such a pod is reported and never packed
 */
@Buildable
public record PodSchedulingSpec(
        String namespace,
        Map<String, String> labels,
        Resources requests,
        Map<String, String> nodeSelector,
        List<NodeSelectorTerm> nodeAffinity,
        List<Weighted<NodeSelectorTerm>> preferredNodeAffinity,
        List<Toleration> tolerations,
        List<HostPort> hostPorts,
        List<PodAffinityTerm> podAffinity,
        List<PodAffinityTerm> podAntiAffinity,
        List<Weighted<PodAffinityTerm>> preferredPodAffinity,
        List<Weighted<PodAffinityTerm>> preferredPodAntiAffinity,
        List<TopologySpreadConstraint> spreads,
        List<String> volumeClaims,
        List<ResourceClaim> resourceClaims,
        int priority,
        String schedulerName,
        List<String> schedulingGates,
        List<String> unsupported,
        QuotaTraits traits)
        implements PodSchedulingSpecBuilder.With {
    public static final String DEFAULT_SCHEDULER = "default-scheduler";

    /** Among {@link #unsupported} until the devices of the pod's claims have been added to its requests. */
    public static final String CLAIMS_NOT_READ = "dynamic resource allocation (spec.resourceClaims)";

    /**
     * An entry of {@code spec.resourceClaims}.
     *
     * @param source the name of its ResourceClaimTemplate, or of its ResourceClaim
     */
    public record ResourceClaim(String name, String source, boolean fromTemplate) {}

    public static PodSchedulingSpecBuilder builder(String namespace, Resources requests) {
        return PodSchedulingSpecBuilder.builder()
                .namespace(namespace)
                .requests(requests)
                .schedulerName(DEFAULT_SCHEDULER)
                .traits(QuotaTraits.PLAIN);
    }

    public boolean tolerates(Taint taint) {
        return tolerations.stream().anyMatch(toleration -> toleration.tolerates(taint));
    }

    /** Whether a node's name, labels and taints let the pod on. It says nothing of room, ports, volumes or other pods. */
    public boolean matchesNode(String name, Map<String, String> nodeLabels, List<Taint> taints) {
        return toleratesAll(taints) && selects(name, nodeLabels);
    }

    /** Whether no taint keeps the pod off. {@code PreferNoSchedule} keeps nothing off. */
    public boolean toleratesAll(List<Taint> taints) {
        return taints.stream().allMatch(taint -> taint.effect() == Taint.Effect.PREFER_NO_SCHEDULE || tolerates(taint));
    }

    /** Whether the node selector and the required node affinity admit a node. */
    public boolean selects(String nodeName, Map<String, String> nodeLabels) {
        return nodeLabels.entrySet().containsAll(nodeSelector.entrySet())
                && NodeSelectorTerm.anyMatches(nodeAffinity, nodeName, nodeLabels);
    }

    public boolean usesDefaultScheduler() {
        return schedulerName.equals(DEFAULT_SCHEDULER);
    }
}
