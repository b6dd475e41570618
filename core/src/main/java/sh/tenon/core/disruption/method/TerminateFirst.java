package sh.tenon.core.disruption.method;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Optional;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.disruption.policy.Blocker;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.DisruptionMethod;
import sh.tenon.core.disruption.policy.DriftCircuitBreaker;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.provisioning.launch.CapacityDiscovery;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Shortfall;

/**
 * Decides whether a node goes before its replacement is launched, in a pool that has opted in to that. Its pods are then down until the new node is ready, so it is done
 * only where a launch is possible once the node has gone, and not before: at a limit, or in a capacity reservation that is full.
 */
final class TerminateFirst {
    private TerminateFirst() {}

    static boolean optedIn(Candidate source, DisruptionMethod method) {
        return method.budgetReason() != null && source.pool().terminatesFirst().contains(method.budgetReason());
    }

    /** One node at a time, and only once the last one's pods are back. A replacement that does not work then costs one node. */
    static Optional<Blocker> waits(Candidate source, Snapshot snapshot) {
        NodePool pool = source.pool();
        List<NodeClaim> claims = snapshot.claimsOf(pool.name());
        boolean settled = claims.stream()
                        .allMatch(claim -> !claim.terminating() && claim.phase() == NodeClaim.Phase.INITIALIZED)
                && (pool.replicas() == null
                        || claims.size()
                                >= Math.min(
                                        pool.replicas(), pool.limits().getOrDefault(Resources.NODES, Long.MAX_VALUE)))
                && snapshot.state().all(Shortfall.class).stream().noneMatch(Shortfall::evicted);
        return settled
                ? Optional.empty()
                : Optional.of(
                        Blocker.Kind.MOVE_UNDER_WAY.because(
                                "its pool has no room for a successor beside it, and an earlier node or its pods are not back yet"));
    }

    /** The supplies as they would be with the node's place in its capacity reservation free. */
    static List<NodePoolSupply> withPlaceOf(Candidate source, List<NodePoolSupply> supplies, Snapshot snapshot) {
        String id = source.claim().labels().get(Keys.RESERVATION_ID);
        List<NodeType> freed = snapshot.nodeClass(source.pool().template().nodeClass()).stream()
                .flatMap(nodeClass -> CapacityDiscovery.typesOf(snapshot, source.pool(), nodeClass).stream())
                .flatMap(type -> type.offerings().stream()
                        .filter(offering -> offering.reservation() != null
                                && offering.reservation().id().equals(id))
                        .map(offering -> type.withOfferings(List.of(new Offering(
                                offering.zone(),
                                offering.zoneId(),
                                offering.capacityType(),
                                offering.hourlyPrice(),
                                requireNonNull(offering.reservation()).withAvailable(1))))))
                .toList();
        boolean launches = snapshot.classFault(source.pool()).isEmpty()
                && DriftCircuitBreaker.halted(snapshot, source.pool().name()).isEmpty();
        return supplies.stream()
                .map(supply -> launches
                                && !freed.isEmpty()
                                && supply.pool().name().equals(source.pool().name())
                        ? supply.withTypes(freed)
                        : supply)
                .toList();
    }
}
