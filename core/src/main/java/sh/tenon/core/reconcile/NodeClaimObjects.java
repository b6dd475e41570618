package sh.tenon.core.reconcile;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.lifecycle.termination.DrainController;
import sh.tenon.core.lifecycle.termination.TerminationDecisions;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.Crd;
import sh.tenon.core.port.NodeClaimObject;
import sh.tenon.core.port.NodeClaimStatus;
import sh.tenon.core.state.Termination;

/**
 * The step that keeps a NodeClaim object in the cluster for each claim that has an instance. The table is the source of truth, and the objects
 * only show it, with one exception: when somebody deletes an object, its node goes. The step comes last, so that it delays no launch or drain.
 */
final class NodeClaimObjects {
    private static final Duration TIME_SLICE = Duration.ofSeconds(1);

    private NodeClaimObjects() {}

    static void run(ReconcileContext pass, DriftedNodes drifted) {
        List<NodeClaimObject> objects = pass.cluster().nodeClaims().orElse(null);
        if (objects == null) return;
        List<NodeClaimObject> deleted = objects.stream()
                .filter(object -> object.own() && object.deletedAt() != null)
                .toList();
        Crd crd = deleted.isEmpty() ? null : pass.cluster().nodeClaimCrd().orElse(null);
        // Deleting their CRD deletes every NodeClaim, as uninstalling Karpenter's chart does, and must cost no node.
        List<String> lostWithCrd = deleted.stream()
                .filter(object -> crd == null
                        || crd.terminating()
                        || !crd.createdAt().isBefore(requireNonNull(object.deletedAt())))
                .map(NodeClaimObject::name)
                .toList();
        if (!lostWithCrd.isEmpty()) {
            write(pass, List.of(), lostWithCrd);
            return;
        }
        terminate(pass, deleted);

        Snapshot snapshot = pass.snapshot();
        objects.forEach(object -> withoutEffect(object, snapshot).ifPresent(pass::event));
        var statuses = new NodeClaimStatuses(snapshot, drifted);
        write(
                pass,
                snapshot.servedClaims().stream()
                        .filter(claim -> claim.machine() != null)
                        .map(statuses::of)
                        .toList(),
                objects.stream()
                        .filter(object -> object.own()
                                && snapshot.serves(object.pool())
                                && snapshot.state().claim(object.name()).isEmpty())
                        .map(NodeClaimObject::name)
                        .toList());
        List<NodePool> pools = snapshot.pools().stream()
                .filter(pool -> snapshot.serves(pool.name()))
                .toList();
        pass.cluster()
                .annotateHashes(
                        pools,
                        pools.stream()
                                .flatMap(pool ->
                                        snapshot.nodeClass(pool.template().nodeClass()).stream())
                                .collect(Collectors.toMap(
                                        resolved -> resolved.spec().name(),
                                        NodeClaimStatuses::hashOf,
                                        (one, same) -> one)));
    }

    /** A warning for what somebody has written into an object in vain. */
    private static Optional<ClusterEvent> withoutEffect(NodeClaimObject object, Snapshot snapshot) {
        if (!object.own()) {
            return object.pool().isEmpty() && object.instanceId().isEmpty() && !snapshot.observing()
                    ? Optional.of(
                            ClusterEvent.on(
                                    object,
                                    true,
                                    "NotLaunched",
                                    "Tenon launches no node for a NodeClaim that it did not make; use a NodePool with replicas"))
                    : Optional.empty();
        }
        return snapshot.nodeOf(object.instanceId())
                .filter(node -> node.labels().containsKey(Keys.REGISTERED))
                .flatMap(node -> Stream.of(Keys.DO_NOT_DISRUPT, Keys.DO_NOT_REPAIR)
                        .filter(key -> object.annotationKeys().contains(key)
                                && !node.annotations().containsKey(key))
                        .findFirst()
                        .map(key -> ClusterEvent.on(
                                object,
                                true,
                                "AnnotationIgnored",
                                "%s has no effect on a NodeClaim; put it on node %s".formatted(key, node.name()))));
    }

    private static void terminate(ReconcileContext pass, List<NodeClaimObject> deleted) {
        Snapshot snapshot = pass.snapshot();
        List<StateChange> terminations = deleted.stream()
                .flatMap(object -> snapshot.state().claim(object.name()).stream())
                .filter(claim -> claim.machine() != null && !claim.terminating() && snapshot.serves(claim.pool()))
                .map(claim -> TerminationDecisions.start(
                        claim, Termination.Cause.NODE_DELETED, "its NodeClaim was deleted", pass.now()))
                .toList();
        pass.writer().commit(terminations);
        if (terminations.isEmpty()) return;
        DrainController.run(pass);
        pass.wakeIn(Duration.ZERO);
    }

    private static void write(ReconcileContext pass, List<NodeClaimStatus> wanted, List<String> gone) {
        if (!pass.cluster().writeNodeClaims(wanted, gone, pass.timer(TIME_SLICE))) pass.wakeIn(Duration.ofSeconds(1));
    }
}
