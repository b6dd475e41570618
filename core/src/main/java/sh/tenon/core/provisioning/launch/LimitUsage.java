package sh.tenon.core.provisioning.launch;

import static java.util.Objects.requireNonNull;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.provisioning.reservation.PodReservations;
import sh.tenon.core.provisioning.reservation.StalledDrains;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PodRef;
import sh.tenon.core.state.Termination;

/**
 * What counts against pools' limits and the cluster's cost cap. A node that is going does not count while its own pods
 * need room, or a pool at its limit could never replace one. The excess is thus never more than the nodes that are going.
 */
public final class LimitUsage {
    private static final double ROUNDING = 1e-9;

    private record BeingReplaced(Set<String> claims) {
        static BeingReplaced of(Snapshot snapshot) {
            List<NodeClaim> going =
                    snapshot.claims().stream().filter(NodeClaim::terminating).toList();
            if (going.isEmpty()) return new BeingReplaced(Set.of());
            var nodes = new HashSet<String>();
            var workloads = new HashSet<String>();
            for (Pod pod : PodReservations.of(snapshot).unreserved()) {
                if (pod.nodeName() == null) workloads.add(pod.workload());
                else nodes.add(pod.nodeName());
            }
            return new BeingReplaced(going.stream()
                    .filter(claim -> nodes.contains(claim.hostName())
                            || requireNonNull(claim.termination()).displaced().stream()
                                    .map(PodRef::workload)
                                    .anyMatch(workloads::contains))
                    .map(NodeClaim::name)
                    .collect(Collectors.toSet()));
        }
    }

    private LimitUsage() {}

    public static Resources ofPool(Snapshot snapshot, String pool) {
        return Resources.sum(counted(snapshot.claimsOf(pool), snapshot), NodeClaim::charge);
    }

    /** USD an hour left under the cap, if nodes that cost this much went too. */
    public static double hourlyBudget(Snapshot snapshot, double freed) {
        Double cap = snapshot.registration().maxHourlyCost();
        return cap == null
                ? Double.POSITIVE_INFINITY
                : Math.max(0, cap + freed - cost(counted(snapshot.claims(), snapshot)));
    }

    /** Whether the nodes that are staying exceed the pool's limits or the cap. */
    public static boolean exceeded(Snapshot snapshot, String pool) {
        List<NodeClaim> staying = snapshot.claims().stream()
                .filter(claim -> !claim.terminating())
                .map(claim -> NodeClaimFactory.completed(claim, snapshot))
                .toList();
        Resources used = Resources.sum(
                staying.stream().filter(claim -> claim.pool().equals(pool)).toList(), NodeClaim::charge);
        Double cap = snapshot.registration().maxHourlyCost();
        return (cap != null && cost(staying) > cap + ROUNDING)
                || snapshot.pool(pool).stream()
                        .flatMap(found -> found.limits().entrySet().stream())
                        .anyMatch(limit -> used.get(limit.getKey()) > limit.getValue());
    }

    private static List<NodeClaim> counted(List<NodeClaim> claims, Snapshot snapshot) {
        Set<String> replaced =
                snapshot.derived(BeingReplaced.class, BeingReplaced::of).claims();
        return claims.stream()
                .filter(claim -> mustFit(claim, snapshot)
                        || (!replaced.contains(claim.name()) && !stalledInStaticPool(claim, snapshot)))
                .map(claim -> NodeClaimFactory.completed(claim, snapshot))
                .toList();
    }

    /** A pool that terminates first has said that it cannot have a node's successor beside it. */
    private static boolean mustFit(NodeClaim claim, Snapshot snapshot) {
        Termination termination = claim.termination();
        return termination == null
                || snapshot.pool(claim.pool()).stream()
                        .flatMap(pool -> pool.terminatesFirst().stream())
                        .anyMatch(reason ->
                                reason.name().equals(termination.cause().name()));
    }

    /** Such a node is not one of the pool's replicas, and may stay for good. The replicas must still be launched and replaced. */
    private static boolean stalledInStaticPool(NodeClaim claim, Snapshot snapshot) {
        return StalledDrains.is(claim, snapshot)
                && snapshot.pool(claim.pool()).map(NodePool::replicas).isPresent();
    }

    private static double cost(List<NodeClaim> claims) {
        return claims.stream().mapToDouble(NodeClaim::hourlyCost).sum();
    }
}
