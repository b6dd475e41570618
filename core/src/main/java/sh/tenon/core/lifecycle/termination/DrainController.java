package sh.tenon.core.lifecycle.termination;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.provisioning.reservation.PodReservations;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;

/** The step that taints and drains the nodes that are going, and notes when each is empty. */
public final class DrainController {
    private static final Duration TIME_SLICE = Duration.ofSeconds(1);
    private static final int MAX_EVICTIONS = 150;

    /** The router drains an interrupted node. A pass joins in after this, in case a message of the router's was lost. */
    private static final Duration ROUTER_LEAD = Duration.ofSeconds(20);

    private static final Duration ALARM_AFTER = Duration.ofHours(1);

    private final ReconcileContext pass;
    private final Snapshot snapshot;

    /** Whether a node has been closed or a pod has gone in this step. */
    private boolean progress;

    private DrainController(ReconcileContext pass) {
        this.pass = pass;
        this.snapshot = pass.snapshot();
    }

    public static void run(ReconcileContext pass) {
        var controller = new DrainController(pass);
        List<NodeClaim> draining = controller.snapshot.servedClaims().stream()
                .filter(claim ->
                        claim.termination() != null && claim.termination().drainedAt() == null)
                .collect(Collectors.toCollection(ArrayList::new));
        // Each pass starts somewhere else, so that drains which are blocked cannot use up every pass's share.
        Collections.rotate(draining, pass.id().hashCode());
        controller.drain(draining);
    }

    private void drain(List<NodeClaim> claims) {
        var changes = new ArrayList<StateChange>();
        var steps = new LinkedHashMap<NodeClaim, DrainAction>();
        BooleanSupplier outOfTime = pass.timer(TIME_SLICE);
        int evictions = 0;
        boolean cutShort = false;
        for (NodeClaim claim : claims) {
            Termination termination = requireNonNull(claim.termination());
            pass.watch(termination.startedAt());
            cutShort = outOfTime.getAsBoolean() || evictions >= MAX_EVICTIONS;
            if (cutShort) continue;
            try {
                Optional<DrainAction> step = next(claim, termination, changes);
                step.ifPresent(found -> steps.put(claim, found));
                evictions += step.map(found -> found.evict().size()).orElse(0);
            } catch (PortFailure failure) {
                pass.problem("node %s cannot be drained: %s".formatted(claim.hostName(), failure.getMessage()));
            }
        }
        // The pods are on record before the first of them goes.
        pass.writer().commit(changes);
        if (steps.values().stream().flatMap(step -> step.evict().stream()).anyMatch(NodeDrainer::mayReturn))
            markFull(steps.keySet());
        steps.forEach((claim, step) -> {
            try {
                report(
                        claim,
                        step,
                        step.applyTo(pass.cluster(), snapshot.nodeOf(claim).orElseThrow()));
            } catch (PortFailure failure) {
                pass.problem("node %s cannot be drained: %s".formatted(claim.hostName(), failure.getMessage()));
            }
        });
        // Drains that are all blocked would otherwise run pass after pass for as long as they stay so.
        if (cutShort && progress) pass.wakeIn(Duration.ZERO);
    }

    /** The successor of a pod that tolerates the taint would like no node better than another draining one, which is nearly empty. */
    private void markFull(Set<NodeClaim> draining) {
        try {
            draining.forEach(claim -> snapshot.nodeOf(claim).ifPresent(pass.cluster()::markFull));
        } catch (PortFailure failure) {
            // Each drain marks its own node, and reports it if that fails.
        }
    }

    private Optional<DrainAction> next(NodeClaim claim, Termination termination, List<StateChange> changes) {
        Instant now = pass.now();
        Node node = snapshot.nodeOf(claim).orElse(null);
        if (node == null) {
            changes.add(new StateChange().put(claim.withTermination(termination.withDrainedAt(now))));
            return Optional.empty();
        }
        boolean wasClosed = node.hasTaint(Taint.DISRUPTED);
        if (!close(node, termination)) return Optional.empty();
        progress |= !wasClosed;
        List<Pod> pods = snapshot.podsOn(claim);
        DrainAction step = DrainAction.of(pods, termination, now);
        if (step.remaining().isEmpty()) {
            // Only a list made after the taint shows that the node is empty.
            pods = pass.cluster().podsOn(node.name());
            // The list goes by name, which another node may have taken since the snapshot.
            if (!pods.isEmpty()
                    && pass.cluster()
                            .node(node.name())
                            .filter(found -> found.uid().equals(node.uid()))
                            .isEmpty()) pods = List.of();
            step = DrainAction.of(pods, termination, now);
        }
        if (termination.deadline() != null) watchDeadline(step, termination.cause(), termination.deadline());
        boolean drained = step.remaining().isEmpty() || TerminationDecisions.overdue(termination, now);
        boolean routerLeads = wasClosed
                && termination.cause().interruption()
                && now.isBefore(termination.startedAt().plus(ROUTER_LEAD))
                && step.delete().isEmpty();
        if (routerLeads && !drained) return Optional.empty();
        changes.add(new StateChange().put(NodeDrainer.remembering(claim, pods, drained ? now : null)));
        return Optional.of(step.except(this::wouldReturn));
    }

    /** A pod that tolerates the taint comes back unless another node takes it at once, so it waits for its new node. */
    private boolean wouldReturn(Pod pod) {
        return pod.spec().tolerates(Taint.DISRUPTED)
                && snapshot.claims().stream()
                        .filter(claim -> claim.phase() != NodeClaim.Phase.INITIALIZED)
                        .flatMap(claim -> PodReservations.of(snapshot).reservedOn(claim).stream())
                        .anyMatch(reserved -> reserved.uid().equals(pod.uid()));
    }

    private boolean close(Node node, Termination termination) {
        if (!NodeDrainer.closed(node).equals(node))
            pass.event(ClusterEvent.on(node, false, "DisruptionTerminating", termination.reason()));
        try {
            return pass.update(node, NodeDrainer.closed(node)).isPresent();
        } catch (PortFailure failure) {
            if (failure.kind() != PortFailure.Kind.REFUSED) throw failure;
            pass.alarm("node %s cannot be tainted: %s".formatted(node.name(), failure.getMessage()));
            return NodeDrainer.hasDeadline(termination);
        }
    }

    private void watchDeadline(DrainAction step, Termination.Cause cause, Instant deadline) {
        Stream.concat(
                        Stream.of(deadline),
                        step.remaining().stream().map(pod -> DrainAction.lastMoment(pod, cause, deadline)))
                .filter(pass.now()::isBefore)
                .forEach(pass::wakeAt);
    }

    private void report(NodeClaim claim, DrainAction step, Map<String, String> refusals) {
        Optional<String> blocker = new TreeMap<>(refusals)
                .entrySet().stream()
                        .findFirst()
                        .map(refusal -> "pod %s cannot be evicted: %s".formatted(refusal.getKey(), refusal.getValue()))
                        .or(() -> step.remaining().stream()
                                .filter(pod -> pod.deletedAt() == null && pod.doNotDisrupt(pass.now()))
                                .findFirst()
                                .map(pod -> "pod %s has %s".formatted(pod.key(), Keys.DO_NOT_DISRUPT)));
        blocker.ifPresent(text -> snapshot.nodeOf(claim)
                .ifPresent(node -> pass.event(ClusterEvent.on(node, true, "FailedDraining", text))));
        Instant deadline = requireNonNull(claim.termination()).deadline();
        if (blocker.isPresent() && deadline != null)
            snapshot.nodeOf(claim)
                    .ifPresent(node -> pass.event(ClusterEvent.on(
                            node,
                            true,
                            "TerminationGracePeriodExpiring",
                            "its pods are deleted by " + deadline.truncatedTo(ChronoUnit.SECONDS))));
        step.evict().stream()
                .filter(pod -> !refusals.containsKey(pod.key()))
                .forEach(pod -> pass.event(ClusterEvent.on(
                        pod,
                        false,
                        "Evicted",
                        requireNonNull(claim.termination()).reason())));
        // A budget that lets pods through one at a time is making progress, and is asked again soon.
        boolean evicted = refusals.size() < step.evict().size();
        if (evicted) pass.watch(pass.now());
        progress |= evicted || !step.delete().isEmpty();
        Termination termination = requireNonNull(claim.termination());
        if (blocker.isPresent()
                && !evicted
                && !NodeDrainer.hasDeadline(termination)
                && pass.now().isAfter(termination.startedAt().plus(ALARM_AFTER)))
            pass.alarm("node %s has been draining for over an hour: %s".formatted(claim.hostName(), blocker.get()));
        pass.writer()
                .state()
                .claim(claim.name())
                .filter(current -> (current.problem() == null) == blocker.isPresent()
                        && !NodeDrainer.hasDeadline(requireNonNull(current.termination())))
                .ifPresent(current ->
                        pass.writer().commit(new StateChange().put(current.withProblem(blocker.orElse(null)))));
    }
}
