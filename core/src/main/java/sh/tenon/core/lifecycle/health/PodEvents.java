package sh.tenon.core.lifecycle.health;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Digest;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.provisioning.launch.NodeClaimFactory;
import sh.tenon.core.provisioning.reservation.HeadroomPods;
import sh.tenon.core.provisioning.reservation.PodDemand;
import sh.tenon.core.provisioning.reservation.PodReservations;
import sh.tenon.core.provisioning.reservation.SchedulerRefusals;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.WorkloadHealth;

/** Notes when pods come to and go from each node, and whether a new node helped the pods that it was bought for. */
public final class PodEvents {
    /** How long reservations on an initialized node are kept. The scheduler retries only 50 pods a second. */
    private static final Duration RESERVATIONS_KEPT = Duration.ofSeconds(60);

    private static final int MAX_COUNTED = 50;

    private PodEvents() {}

    public static List<StateChange> changes(Snapshot snapshot) {
        List<NodeClaim> claims = snapshot.servedClaims().stream()
                .filter(claim -> !claim.terminating() && claim.phase() == NodeClaim.Phase.INITIALIZED)
                .toList();
        boolean anyReservations =
                claims.stream().anyMatch(claim -> !claim.podReservations().isEmpty());
        Map<String, List<Pod>> reserved =
                anyReservations ? PodReservations.of(snapshot).reserved() : Map.of();
        var refusals = new HashMap<String, WorkloadHealth>();
        var changes = new ArrayList<StateChange>();
        for (NodeClaim claim : claims) {
            if (snapshot.nodeOf(claim).isEmpty()) continue;
            var change = new StateChange();
            NodeClaim next = withPods(claim, snapshot);
            boolean spare = !claim.served() && boughtForNoPod(claim, snapshot);
            if (spare && snapshot.now().isAfter(claim.createdAt().plus(NodeClaimFactory.YOUNG)))
                next = next.withServed(true);

            List<Pod> waiting = reserved.getOrDefault(claim.name(), List.of());
            if (reservationsLapse(claim, waiting, snapshot.now())) {
                next = next.withPodReservations(List.of());
                Set<String> unhelped = unhelped(claim, waiting, snapshot);
                // One commit holds only so many items, and the rest are counted at their next node.
                unhelped.stream()
                        .limit(MAX_COUNTED)
                        .forEach(owner -> change.put(refusals.compute(
                                owner,
                                (same, counted) -> requireNonNullElseGet(
                                                counted, () -> SchedulerRefusals.healthOf(owner, snapshot))
                                        .afterWastedNode(
                                                SchedulerRefusals.specDigest(snapshot),
                                                claim.createdAt(),
                                                snapshot.now()))));
                if (!next.served() && !unhelped.isEmpty()) {
                    next = next.withWastedAt(snapshot.now());
                    String summary =
                            "The node %s was bought for pods that were not bound to it".formatted(claim.hostName());
                    change.audit(AuditRecord.about(List.of(claim), AuditRecord.Kind.WARNING, "fruitless", summary));
                }
            }

            if (!next.equals(claim)) changes.add(change.put(next));
        }
        return changes;
    }

    /** A node for headroom or a static pool may never get a pod, and proves itself by lasting. */
    private static boolean boughtForNoPod(NodeClaim claim, Snapshot snapshot) {
        return claim.podReservations().isEmpty()
                && !claim.launchId().isEmpty()
                && snapshot.pool(claim.pool())
                        .filter(pool -> pool.replicas() != null || HeadroomPods.askedFor(pool, snapshot))
                        .isPresent();
    }

    private static NodeClaim withPods(NodeClaim claim, Snapshot snapshot) {
        List<Pod> pods = snapshot.podsOn(claim).stream().filter(Pod::movable).toList();
        String digest = pods.isEmpty()
                ? null
                : Digest.of(pods.stream().map(Pod::uid).sorted().collect(Collectors.joining(",")), 12);
        if (Objects.equals(digest, claim.podDigest())) return claim;
        return claim.with()
                .podDigest(digest)
                .lastPodChangeAt(snapshot.now())
                .served(true)
                .wastedAt(pods.isEmpty() ? claim.wastedAt() : null)
                .build();
    }

    /** Reservations for pods that still run elsewhere are kept for as long as those take to leave. */
    private static boolean reservationsLapse(NodeClaim claim, List<Pod> waiting, Instant now) {
        if (claim.podReservations().isEmpty()
                || claim.moveId() != null
                || waiting.stream().anyMatch(pod -> pod.nodeName() != null)) return false;
        return waiting.isEmpty()
                || now.isAfter(requireNonNull(claim.initializedAt()).plus(RESERVATIONS_KEPT));
    }

    /**
     * The owners that the node was meant for, that got no pod on it, and whose pods are still pending. It is not their fault if
     * the node was closed to them.
     */
    private static Set<String> unhelped(NodeClaim claim, List<Pod> waiting, Snapshot snapshot) {
        if (claim.wastedAt() != null || NewNodeHealth.obstacle(claim, snapshot).isPresent()) return Set.of();
        Set<String> meantFor = Stream.concat(
                        claim.boughtFor().stream(), waiting.stream().map(WorkloadHealth::ownerOf))
                .collect(Collectors.toSet());
        snapshot.cluster().occupying(claim.hostName()).stream()
                .map(WorkloadHealth::ownerOf)
                .forEach(meantFor::remove);
        if (meantFor.isEmpty()) return Set.of();
        return PodDemand.of(snapshot).pending().stream()
                .map(WorkloadHealth::ownerOf)
                .filter(meantFor::contains)
                .collect(Collectors.toCollection(TreeSet::new));
    }
}
