package sh.tenon.core.lifecycle.registration;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import sh.tenon.core.Keys;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.provisioning.launch.NodeClaimFactory;
import sh.tenon.core.provisioning.launch.PoolHealthUpdates;
import sh.tenon.core.provisioning.reservation.PodDemand;
import sh.tenon.core.provisioning.reservation.PodReservations;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.NodeClaimBuilder;
import sh.tenon.core.state.PodRef;
import sh.tenon.core.state.PoolHealth;

/**
 * The step that takes nodes from launched to initialized. The Node is written first and the claim follows it, so a pass
 * that dies between the two, or a claim from an old backup, catches up from what the Node says.
 */
public final class NodeRegistration {
    private static final Duration TIME_SLICE = Duration.ofMillis(1500);

    /** A node that is left for the next pass loses its pods to those that have opened, which then lack room for their own. */
    private static final Duration TIME_SLICE_TOGETHER = Duration.ofSeconds(10);

    private final ReconcileContext pass;
    private final Snapshot snapshot;
    private final PodReservations room;
    private final List<StateChange> changes = new ArrayList<>();
    private final Set<String> steered = new HashSet<>();
    private final Map<String, Boolean> incompleteRequests = new HashMap<>();
    private final PoolHealthUpdates health;

    private NodeRegistration(ReconcileContext pass, Snapshot snapshot) {
        this.pass = pass;
        this.snapshot = snapshot;
        this.health = new PoolHealthUpdates(snapshot);
        this.room = PodReservations.of(snapshot);
    }

    public static void run(ReconcileContext pass) {
        Snapshot snapshot = pass.snapshot();
        List<NodeClaim> claims = snapshot.servedClaims().stream()
                .filter(claim -> !claim.terminating() && claim.machine() != null)
                .filter(claim -> claim.phase() != NodeClaim.Phase.INITIALIZED
                        || !claim.podReservations().isEmpty()
                        || snapshot.nodeOf(claim).filter(UncordonGate::closed).isPresent())
                .sorted(Comparator.comparing(NodeClaim::phase).thenComparing(NodeClaim::createdAt))
                .toList();
        if (claims.isEmpty()) return;
        var registration = new NodeRegistration(pass, snapshot);
        Map<Boolean, List<NodeClaim>> together =
                claims.stream().collect(Collectors.partitioningBy(registration::opensWithOthers));
        BooleanSupplier outOfTime = pass.timer(TIME_SLICE);
        for (NodeClaim claim : together.getOrDefault(false, List.of())) {
            if (outOfTime.getAsBoolean()) {
                pass.wakeIn(Duration.ZERO);
                break;
            }
            registration.advance(claim);
        }
        if (!outOfTime.getAsBoolean()) registration.openTogether(together.getOrDefault(true, List.of()));
        if (outOfTime.getAsBoolean()) pass.wakeIn(Duration.ZERO);
        pass.writer().commit(registration.changes);
    }

    private boolean opensNow(NodeClaim claim, Node node) {
        return UncordonGate.due(node, claim, room.reservedOn(claim), snapshot)
                && !UncordonGate.waitsForItsRequest(claim, room, snapshot, incompleteRequests)
                && !UncordonGate.waitsForOtherNodes(claim, room, snapshot)
                && !UncordonGate.waitsToKeepApart(claim, room, snapshot);
    }

    private boolean opensWithOthers(NodeClaim claim) {
        return claim.registeredAt() != null
                && room.reservedOn(claim).stream()
                        .anyMatch(pod ->
                                UncordonGate.needsOtherNodes(pod) || UncordonGate.nodesWanted(pod, claim, snapshot) > 1)
                && snapshot.nodeOf(claim)
                        .filter(node -> UncordonGate.closed(node) && opensNow(claim, node))
                        .isPresent();
    }

    /** Other nodes open one by one, which leaves the scheduler the least time to clear a nomination. */
    private void openTogether(List<NodeClaim> claims) {
        BooleanSupplier outOfTime = pass.timer(TIME_SLICE_TOGETHER);
        List<NodeClaim> nominated = new ArrayList<>();
        for (NodeClaim claim : claims) {
            if (outOfTime.getAsBoolean()) break;
            // The first node to open makes the scheduler clear the nominations to all others. Pods that must share a
            // node
            // cannot do without theirs, and are nominated just before it opens.
            if (room.reservedOn(claim).stream().noneMatch(UncordonGate::followsOnHost))
                steer(claim, snapshot.nodeOf(claim).orElseThrow());
            nominated.add(claim);
        }
        nominated.forEach(this::advance);
    }

    private void advance(NodeClaim claim) {
        Node node = snapshot.nodeOf(claim).orElse(null);
        Instant launchedAt = requireNonNull(claim.machine()).launchedAt();
        if (node == null || node.deletedAt() != null) {
            pass.watch(launchedAt);
            return;
        }
        var change = new StateChange();
        NodeClaim next;
        try {
            next = advance(NodeClaimFactory.completed(claim, snapshot), node, change)
                    .withProblem(null);
        } catch (PortFailure failure) {
            // A node that cannot be written is kept: its replacement would meet the same refusal.
            String problem = "node %s cannot be updated: %s".formatted(node.name(), failure.getMessage());
            next = claim.withNodeName(node.name());
            if (failure.kind() == PortFailure.Kind.REFUSED || failure.kind() == PortFailure.Kind.DENIED) {
                pass.alarm(problem);
                pass.event(ClusterEvent.on(node, true, "UpdateRefused", problem));
                if (claim.problem() == null)
                    change.audit(AuditRecord.about(List.of(next), AuditRecord.Kind.WARNING, "update-refused", problem));
                next = next.withProblem(problem);
            } else {
                pass.problem(problem);
            }
        }
        if (next.phase() != NodeClaim.Phase.INITIALIZED) {
            pass.watch(requireNonNullElse(next.registeredAt(), launchedAt));
        } else if (!next.podReservations().isEmpty()) {
            pass.watch(requireNonNull(next.initializedAt()));
        }
        changes.add(change.put(next));
    }

    private NodeClaim advance(NodeClaim claim, Node node, StateChange change) {
        if (claim.registeredAt() == null) return register(claim, node, change);
        List<Pod> reserved = room.reservedOn(claim);
        if (UncordonGate.closed(node) && !opensNow(claim, node)) {
            // A DaemonSet may be waiting for the label, and its pod is to be bound before the node opens.
            if (UncordonGate.daemonAwaitsLabel(node, claim, snapshot))
                pass.edit(node, held -> held.plusLabels(Map.of(Keys.INITIALIZED, "true")));
            return claim;
        }
        if (!steered.contains(claim.name())) steer(claim, node);
        boolean initialized = UncordonGate.lacks(node, claim, snapshot).isEmpty();
        Node opened = UncordonGate.opened(node);
        if (pass.edit(
                        node,
                        held -> initialized
                                ? UncordonGate.opened(held).plusLabels(Map.of(Keys.INITIALIZED, "true"))
                                : UncordonGate.opened(held))
                .isEmpty()) return claim;

        NodeClaimBuilder next = claim.with().phase(initialized ? NodeClaim.Phase.INITIALIZED : NodeClaim.Phase.OPEN);
        if (claim.openedAt() == null) next.openedAt(pass.now());
        if (initialized && claim.initializedAt() == null) next.initializedAt(pass.now());
        if (UncordonGate.closed(node)) {
            List<PodRef> pods = reserved.stream()
                    .filter(pod -> !PodDemand.isPlaceholder(pod))
                    .map(pod -> new PodRef(pod.key(), pod.workload(), opened.name()))
                    .toList();
            String summary = "Opened node %s for %s".formatted(node.name(), TextFormat.count(pods.size(), "pod"))
                    + UncordonGate.lacks(node, claim, snapshot)
                            .map(lack -> ", though " + lack)
                            .orElse("");
            change.audit(AuditRecord.about(
                            List.of(claim), AuditRecord.Kind.OPENED, initialized ? "ready" : "deadline", summary)
                    .pods(pods));
        }
        return next.build();
    }

    private NodeClaim register(NodeClaim claim, Node node, StateChange change) {
        Optional<Node> written = pass.edit(node, held -> UncordonGate.registered(held, claim));
        if (written.isEmpty()) return claim;
        if (!node.hasTaint(Taint.UNREGISTERED) && !node.labels().containsKey(Keys.REGISTERED))
            pass.event(ClusterEvent.on(
                    node,
                    true,
                    "UnregisteredTaintMissing",
                    "the node joined without the taint %s, so pods could reach it before it had its pool's labels and taints"
                            .formatted(Keys.UNREGISTERED_TAINT)));
        NodeClaim next = claim.with()
                .phase(NodeClaim.Phase.REGISTERED)
                .nodeName(node.name())
                .registeredAt(pass.now())
                .build();
        PoolHealth joined = health.update(claim.pool(), known -> known.afterJoin(true));
        change.put(joined)
                .audit(AuditRecord.about(
                        List.of(next),
                        AuditRecord.Kind.REGISTERED,
                        "node-joined",
                        "Instance %s joined as node %s".formatted(claim.instanceId(), node.name())));
        pass.event(ClusterEvent.on(
                node,
                false,
                "Registered",
                "claim %s of pool %s: %s %s at %s"
                        .formatted(
                                claim.name(),
                                claim.pool(),
                                claim.capacityType(),
                                claim.instanceType(),
                                TextFormat.hourly(claim.hourlyCost()))));
        return UncordonGate.closed(written.get()) ? next : advance(next, written.get(), change);
    }

    /** A nomination is only a hint, so a node opens without it rather than not at all. */
    private void steer(NodeClaim claim, Node node) {
        if (!snapshot.registration().steering()) return;
        steered.add(claim.name());
        List<Pod> pods = UncordonGate.toNominate(node, room.reservedOn(claim), snapshot.cluster()).stream()
                .filter(pod -> !nominatedByOthers(pod))
                .toList();
        try {
            if (!pods.isEmpty()) pass.cluster().nominate(pods, node.name());
        } catch (PortFailure failure) {
            pass.problem("pods could not be nominated to node %s: %s".formatted(node.name(), failure.getMessage()));
        }
    }

    /** Tenon nominates only to nodes with reservations. The scheduler nominates to preempt, and from Kubernetes 1.35 while it binds. */
    private boolean nominatedByOthers(Pod pod) {
        Node named = pod.nominatedNodeName() == null
                ? null
                : snapshot.cluster().nodes().get(pod.nominatedNodeName());
        return named != null
                && snapshot.claimOf(named.instanceId())
                        .filter(claim ->
                                claim.terminating() || !claim.podReservations().isEmpty())
                        .isEmpty();
    }
}
