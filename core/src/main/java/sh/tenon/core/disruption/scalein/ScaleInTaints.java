package sh.tenon.core.disruption.scalein;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.SpreadPreference;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;

/**
 * Chooses the nodes that new pods are to avoid. kube-scheduler prefers the emptiest node, and so would refill the very one that a
 * scale-in is emptying.
 *
 * <p>Say that a pool's pods request 20 CPUs, and its nodes have 16, 8 and 4, in the order in which they are to stay. Only the first
 * is needed in full. The other two get a {@code PreferNoSchedule} taint, and take a pod only if the first has no room for it.
 *
 * <p>Nodes are tainted so only while their pool's load is changing. During a consolidation, empty nodes are tainted too: they are about to go, and would
 * attract the evicted pods.
 */
public final class ScaleInTaints {
    private ScaleInTaints() {}

    /** The names of the claims whose nodes are to have the taint. */
    public static Set<String> wanted(Snapshot snapshot) {
        var tainted = new TreeSet<String>();
        Map<String, List<NodeClaim>> byPool =
                ScaleInOrder.of(snapshot).stream().collect(Collectors.groupingBy(NodeClaim::pool));
        if (snapshot.state().all(Move.class).stream().anyMatch(move -> move.cause() == Termination.Cause.UNDERUTILIZED))
            byPool.values().stream()
                    .flatMap(List::stream)
                    .filter(claim -> mayBeAvoided(claim)
                            && snapshot.podsOn(claim).stream().noneMatch(Pod::movable))
                    .forEach(claim -> tainted.add(claim.name()));
        byPool.forEach((pool, order) -> {
            if (snapshot.state().load(pool).pace(snapshot.now()) == 0) return;
            List<Pod> pods = order.stream()
                    .flatMap(claim -> snapshot.podsOn(claim).stream())
                    .filter(pod -> pod.deletedAt() == null)
                    .toList();
            int first = Math.max(neededInFull(order, pods), neededToKeepApart(order, pods, snapshot));
            order.stream()
                    .skip(Math.max(1, first))
                    .filter(ScaleInTaints::mayBeAvoided)
                    .forEach(claim -> tainted.add(claim.name()));
        });
        return tainted;
    }

    private static boolean mayBeAvoided(NodeClaim claim) {
        return claim.phase() == NodeClaim.Phase.INITIALIZED
                && claim.moveId() == null
                && claim.podReservations().isEmpty();
    }

    private static int neededInFull(List<NodeClaim> order, List<Pod> pods) {
        Resources left = Resources.sum(pods, pod -> pod.spec().requests());
        for (int nodes = 0; nodes < order.size(); nodes++) {
            left = left.minus(order.get(nodes).allocatable());
            if (left.millicores() < 0 && left.memoryBytes() < 0) return nodes;
        }
        return order.size();
    }

    /** The taint outweighs a pod's wish to be apart from its replicas, so enough nodes with room for such a pod go without. */
    private static int neededToKeepApart(List<NodeClaim> order, List<Pod> pods, Snapshot snapshot) {
        NodePool pool = snapshot.pool(order.get(0).pool()).orElseThrow();
        List<Pod> apart = pods.stream()
                .filter(pod -> pod.movable() && SpreadPreference.nodesWanted(pod, pool) > 1)
                .toList();
        int wanted = apart.stream()
                .mapToInt(pod -> SpreadPreference.nodesWanted(pod, pool))
                .max()
                .orElse(0);
        Resources largest = apart.stream().map(pod -> pod.spec().requests()).reduce(Resources.NONE, Resources::max);
        int nodes = 0;
        for (; nodes < order.size() && wanted > 0; nodes++) {
            NodeClaim claim = order.get(nodes);
            Resources used =
                    Resources.sum(snapshot.podsOn(claim), pod -> pod.spec().requests());
            if (claim.phase() == NodeClaim.Phase.INITIALIZED
                    && used.plus(largest).fitsIn(claim.allocatable())) wanted--;
        }
        return nodes;
    }
}
