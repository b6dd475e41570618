package sh.tenon.ops.adopt;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import sh.tenon.core.nodeclass.KubeletExpression;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.infra.manifest.karpenter.Annotations;

/**
 * What becomes of Karpenter's settings when Tenon takes a pool over.
 *
 * @param annotations those of the pool that have the same effect
 * @param changes what would work otherwise, each in a sentence
 */
record SettingsTransfer(Map<String, String> annotations, List<String> changes) {
    /** Those that have an annotation, or whose feature Tenon always has. */
    private static final Set<String> GATES_SERVED = Set.of(
            "NodeRepair",
            "SpotToSpotConsolidation",
            "TerminateFirstDrift",
            "TerminateFirstRepair",
            "ReservedCapacity",
            "StaticCapacity",
            "NodeOverlay",
            "CapacityBuffer",
            "NodeClassCEL",
            "PodDeletionCostManagement",
            "Drift");

    static SettingsTransfer of(KarpenterSettings settings, NodePool pool, NodeClass nodeClass, KarpenterResources all) {
        return new SettingsTransfer(annotations(settings), changes(settings, pool, nodeClass, all));
    }

    private static Map<String, String> annotations(KarpenterSettings settings) {
        Set<String> gates = settings.gates();
        var annotations =
                new TreeMap<>(Map.of(Annotations.PREFERENCE_POLICY, settings.get("PREFERENCE_POLICY", "Respect")));
        if (!gates.contains("NodeRepair")) annotations.put(Annotations.REPAIR, "false");
        if (!gates.contains("SpotToSpotConsolidation")) annotations.put(Annotations.SPOT_TO_SPOT, "false");
        var first = new StringJoiner(",");
        if (gates.contains("TerminateFirstDrift")) first.add("Drifted");
        if (gates.contains("TerminateFirstRepair")) first.add("Unhealthy");
        if (first.length() > 0) annotations.put(Annotations.TERMINATE_FIRST, first.toString());
        return annotations;
    }

    private static List<String> changes(
            KarpenterSettings settings, NodePool pool, NodeClass nodeClass, KarpenterResources all) {
        Set<String> gates = settings.gates();
        var changes = new ArrayList<String>();
        BiConsumer<Boolean, String> when = (applies, change) -> {
            if (applies) changes.add(change);
        };
        String reservedEnis = settings.get("RESERVED_ENIS", "0");
        when.accept(
                !reservedEnis.matches("0|" + nodeClass.podNetwork().reservedInterfaces())
                        && nodeClass.kubelet().maxPods() == null
                        && !nodeClass.kubelet().expressions().containsKey(KubeletExpression.MAX_PODS),
                "RESERVED_ENIS is %s, and new nodes would take more pods than they have addresses for; give class %s kubelet.maxPods: \"(default_enis - %1$s) * (ips_per_eni - 1) + 2\""
                        .formatted(reservedEnis, nodeClass.name()));

        when.accept(
                settings.get("MIN_VALUES_POLICY", "Strict").equals("BestEffort")
                        && pool.requirements().stream().anyMatch(requirement -> requirement.minValues() > 1),
                "MIN_VALUES_POLICY is BestEffort, and Tenon launches no node that falls short of the pool's minValues");

        when.accept(
                !settings.get("SCHEDULER_CONFIG", "").isEmpty(),
                "SCHEDULER_CONFIG is set, and Tenon plans for kube-scheduler's default profile");
        when.accept(
                settings.get("LEGACY_NODE_REPAIR", "false").equals("true") && gates.contains("NodeRepair"),
                "LEGACY_NODE_REPAIR is on, and Tenon's repairs wait for the pool's budgets");
        when.accept(
                !settings.get("CLUSTER_ENDPOINT", "")
                        .matches("|https://[^/]+[.](eks[.]amazonaws[.]com(.cn)?|api[.]aws)/?"),
                "CLUSTER_ENDPOINT is not EKS's own, and Tenon's nodes join through the endpoint that EKS reports");
        when.accept(
                !gates.contains("NodeOverlay") && !all.overlays().isEmpty(),
                "the gate NodeOverlay is off, and Tenon would apply the cluster's overlays");
        when.accept(
                gates.contains("NodeOverlay")
                        && all.overlays().stream()
                                .anyMatch(overlay -> !overlay.ignoredFields().isEmpty()),
                "a NodeOverlay has fields that Tenon does not apply");
        when.accept(
                !gates.contains("CapacityBuffer") && !all.buffers().isEmpty(),
                "the gate CapacityBuffer is off, and Tenon would buy room for the cluster's buffers");
        when.accept(
                !gates.contains("StaticCapacity") && pool.replicas() != null,
                "the gate StaticCapacity is off, and Tenon would launch the pool's replicas");
        when.accept(
                !gates.contains("ReservedCapacity")
                        && !nodeClass.reservationTerms().isEmpty(),
                "the gate ReservedCapacity is off, and Tenon would use the class's reservations");
        gates.forEach(gate -> when.accept(
                !GATES_SERVED.contains(gate), "the gate %s is on, and Tenon has no such feature".formatted(gate)));
        return changes;
    }
}
