package sh.tenon.core.lifecycle.health;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.lifecycle.registration.UncordonGate;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.provisioning.launch.NodeClaimFactory;
import sh.tenon.core.provisioning.launch.PoolHealthUpdates;
import sh.tenon.core.provisioning.reservation.PodDemand;
import sh.tenon.core.provisioning.reservation.StateNodes;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PoolHealth;
import sh.tenon.core.state.WorkloadHealth;

/**
 * Judges a pool by its young nodes. One that something closes to its own pods, as an agent does that taints every new node,
 * counts against the pool even if pods were bound to it for a moment. The count ends when a later node keeps its pods for
 * longer than that one lasted.
 */
public final class NewNodeHealth {
    private static final Duration TRIAL_MARGIN = Duration.ofSeconds(30);

    private NewNodeHealth() {}

    public static List<StateChange> changes(Snapshot snapshot) {
        var health = new PoolHealthUpdates(snapshot);
        var changes = new ArrayList<StateChange>();
        for (NodeClaim claim : snapshot.servedClaims()) {
            Node node = snapshot.nodeOf(claim).orElse(null);
            if (node == null || claim.terminating() || claim.launchId().isEmpty() || claim.wastedAt() != null) continue;
            Duration age = Duration.between(node.createdAt(), snapshot.now()).abs();
            Optional<String> obstacle =
                    age.compareTo(NodeClaimFactory.YOUNG) < 0 ? obstacle(claim, snapshot) : Optional.empty();
            if (obstacle.isPresent()) {
                String error = "new node %s %s".formatted(node.name(), obstacle.get());
                changes.add(new StateChange()
                        .put(claim.withWastedAt(snapshot.now()))
                        .put(health.wasted(claim, error, age.plus(TRIAL_MARGIN)))
                        .audit(AuditRecord.about(
                                List.of(claim), AuditRecord.Kind.WARNING, "fruitless", "The " + error)));
            } else if (proves(claim, age, health.update(claim.pool(), known -> known), snapshot)) {
                changes.add(new StateChange().put(health.update(claim.pool(), PoolHealth::afterUsefulNode)));
            }
        }
        return changes;
    }

    /** Why a node that runs no pod cannot take those that it was bought for, if it cannot. */
    static Optional<String> obstacle(NodeClaim claim, Snapshot snapshot) {
        Node node = snapshot.nodeOf(claim).orElseThrow();
        if (snapshot.podsOn(claim).stream().anyMatch(Pod::movable)) return Optional.empty();
        StateNode host = StateNodes.of(claim, snapshot);
        // Kubernetes' own taints tell of conditions, which repair judges.
        List<Taint> added = host.taints().stream()
                .filter(taint -> !taint.key().startsWith("node.kubernetes.io/")
                        && !taint.sameSlotAs(Taint.DISRUPTED)
                        && !taint.sameSlotAs(Taint.ASLEEP)
                        && !taint.sameSlotAs(Taint.SCALE_IN))
                .toList();
        // The pods that a move has bought it for are still running on the old nodes.
        List<Pod> coming = claim.moveId() == null
                ? PodDemand.of(snapshot).all()
                : snapshot.cluster().pods();
        return Stream.concat(snapshot.podsOn(claim).stream(), coming.stream())
                .filter(pod -> claim.boughtFor().contains(WorkloadHealth.ownerOf(pod)))
                .findFirst()
                .flatMap(pod -> added.stream()
                        .filter(taint -> !pod.spec().toleratesAll(List.of(taint)))
                        .findFirst()
                        .map(taint -> "has the taint %s, which %s does not tolerate".formatted(taint, pod.workload()))
                        .or(() -> node.cordoned() && !UncordonGate.closed(node)
                                ? Optional.of("was cordoned")
                                : Optional.empty()));
    }

    private static boolean proves(NodeClaim claim, Duration age, PoolHealth health, Snapshot snapshot) {
        if (health.wastedNodes() == 0 || !claim.served() || age.compareTo(health.trial()) < 0) return false;
        if (health.last() != null && !claim.createdAt().isAfter(health.last().boughtAt())) return false;
        return health.concerns(claim)
                || PodDemand.of(snapshot).pending().stream()
                        .map(WorkloadHealth::ownerOf)
                        .noneMatch(health.owners()::contains);
    }
}
