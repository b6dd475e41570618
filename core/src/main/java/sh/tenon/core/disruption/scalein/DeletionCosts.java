package sh.tenon.core.disruption.scalein;

import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.WorkloadHealth;

/**
 * Ranks each ReplicaSet's pods, so that a scale-in empties whole nodes and no pod has to be evicted. Left alone, a ReplicaSet takes
 * a pod from every node.
 *
 * <p>A ReplicaSet deletes the pods with the lowest {@code pod-deletion-cost} first. Pods get 98 on the node that is to stay longest,
 * 97 on the next, and so on. One pod on each of the set's first two nodes gets 99, so that no scale-in leaves it on a single node.
 *
 * <p>Every cost is from 1 to 99. An application that marks an idle pod with a negative cost, or a busy one with 100, therefore gets
 * its way even before Tenon has noticed.
 */
public final class DeletionCosts {
    private static final int KEPT_APART = 99;
    private static final int HIGHEST = 98;
    private static final int NODES_KEPT = 2;

    private DeletionCosts() {}

    /**
     * The pods whose cost is to change, those of one ReplicaSet together. A cost of 0 takes Tenon's away.
     *
     * @param enough no further set is looked at once there are this many
     */
    public static Map<Pod, Integer> changes(Snapshot snapshot, int enough) {
        List<NodeClaim> order = ScaleInOrder.of(snapshot);
        if (order.isEmpty()) return Map.of();
        var byNode = new HashMap<String, Integer>();
        int nodesOfOneCost = 1 + order.size() / HIGHEST;
        for (int i = 0; i < order.size(); i++) byNode.put(order.get(i).hostName(), HIGHEST - i / nodesOfOneCost);

        var changes = new LinkedHashMap<Pod, Integer>();
        Map<String, List<Pod>> bySet = snapshot.cluster().pods().stream()
                .filter(pod -> pod.movable() && pod.ownedBy(Owner.REPLICA_SET))
                .collect(Collectors.groupingBy(WorkloadHealth::ownerOf, TreeMap::new, Collectors.toList()));
        for (List<Pod> replicas : bySet.values()) {
            if (changes.size() >= enough) break;
            if (replicas.stream().anyMatch(pod -> pod.usersDeletionCost() != null)) {
                replicas.stream().filter(Pod::rankedByTenon).forEach(pod -> changes.put(pod, 0));
            } else if (replicas.size() > NODES_KEPT
                    && !asksToBeApart(replicas.get(0).spec())) {
                rank(replicas, byNode, changes);
            }
        }
        return changes;
    }

    /** The ReplicaSet's own order removes pods that share a node first, which is what such a workload wants. */
    private static boolean asksToBeApart(PodSchedulingSpec spec) {
        return !spec.spreads().isEmpty() || !spec.preferredPodAntiAffinity().isEmpty();
    }

    private static void rank(List<Pod> replicas, Map<String, Integer> byNode, Map<Pod, Integer> changes) {
        List<Pod> bound =
                replicas.stream().filter(pod -> pod.nodeName() != null).toList();
        if (bound.stream().noneMatch(pod -> byNode.containsKey(pod.nodeName()))
                || bound.stream().map(Pod::nodeName).distinct().count() < NODES_KEPT) return;
        // A node that is not ranked stays whatever runs on it.
        ToIntFunction<Pod> ofNode = pod -> byNode.getOrDefault(pod.nodeName(), HIGHEST);
        var kept = new HashSet<String>();
        for (Pod pod : bound.stream()
                .sorted(Comparator.comparingInt(ofNode)
                        .reversed()
                        .thenComparing(Pod::createdAt)
                        .thenComparing(Pod::name))
                .toList()) {
            int cost = kept.size() < NODES_KEPT && kept.add(pod.nodeName()) ? KEPT_APART : ofNode.applyAsInt(pod);
            if (!String.valueOf(cost).equals(pod.annotations().get(Keys.POD_DELETION_COST))) changes.put(pod, cost);
        }
    }
}
