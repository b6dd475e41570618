package sh.tenon.core.disruption.move;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.GoDuration;
import sh.tenon.core.Keys;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.disruption.policy.BlockedReasons;
import sh.tenon.core.disruption.policy.Blocker;
import sh.tenon.core.disruption.policy.Budgets;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.DisruptionEligibility;
import sh.tenon.core.disruption.policy.DisruptionMethod;
import sh.tenon.core.disruption.policy.Shortfalls;
import sh.tenon.core.disruption.policy.SingleReplicaRestart;
import sh.tenon.core.disruption.simulation.DrainSimulation;
import sh.tenon.core.disruption.simulation.SimulatedCluster;
import sh.tenon.core.lifecycle.termination.NodeDrainer;
import sh.tenon.core.lifecycle.termination.TerminationDecisions;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.provisioning.reservation.PodDemand;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PodRef;

/**
 * Advances one move as far as it can go in this pass. A move waits for its replacements, is checked again, evicts a
 * first pod of each workload, drains one source, and waits for the evicted pods' successors. It then goes back to the
 * check for its next source.
 *
 * <p>All that it knows is in the stored move, the claims and the nodes, so a pass that dies anywhere leaves the next
 * one something to go on from.
 */
final class MoveExecutor {

    /** For an obstacle that may pass, such as a PodDisruptionBudget that another drain has just used. */
    private static final Duration TIMEOUT = Duration.ofMinutes(2);

    /** For pods whose room has been taken. A move that has to be made then buys more, and a consolidation that is half way gives up. */
    private static final Duration NO_ROOM_TIMEOUT = Duration.ofSeconds(30);

    private final ReconcileContext pass;
    private final Snapshot snapshot;
    private final BlockedReasons blocked;
    private final DisruptionMethod method;
    private final List<Candidate> sources;
    private final List<NodeClaim> replacements;
    private Move move;

    MoveExecutor(ReconcileContext pass, Move stored, DisruptionMethod method, BlockedReasons blocked) {
        this.method = method;
        this.pass = pass;
        this.snapshot = pass.snapshot();
        this.blocked = blocked;
        this.move = stored;
        sources = stored.sources().stream()
                .flatMap(name -> snapshot.state().claim(name).stream())
                .flatMap(claim -> Candidate.of(claim, snapshot).stream())
                .toList();
        replacements = snapshot.claims().stream()
                .filter(claim -> stored.id().equals(claim.moveId()) && !claim.terminating())
                .toList();
    }

    void take() {
        sources.forEach(source -> blocked.because(
                source.claim(), Blocker.Kind.MOVE_UNDER_WAY.because("it is about to go: " + move.reason())));
        replacements.forEach(claim -> blocked.because(
                claim,
                Blocker.Kind.MOVE_UNDER_WAY.because(
                        "it was bought for the pods of a node that is being replaced: " + move.reason())));
        if (!snapshot.running()) {
            completion().stop();
        } else if (move.phase() == Move.Phase.DRAINING) {
            awaitSuccessors();
        } else if (move.removed() == 0
                && !replacements.isEmpty()
                && snapshot.pool(move.pool()).isEmpty()) {
            awaitPool();
        } else if (sources.isEmpty()
                || (move.evictedWaves() != null && sources.stream().noneMatch(completion()::halfDone))) {
            completion().callOff("the nodes it was to remove are going for another reason, or have lost their pool");
        } else if (move.phase() == Move.Phase.EVICTING) {
            awaitWave();
        } else if (move.phase() == Move.Phase.LAUNCHING) {
            awaitReplacements();
        } else if (move.phase() == Move.Phase.SURGING) {
            awaitSurge();
        } else {
            check();
        }
    }

    /** The pool has vanished with its CRD. Whether its limits have room for the replacements is known only once it is back. */
    private void awaitPool() {
        if (move.phase() != Move.Phase.LAUNCHING) enter(Move.Phase.LAUNCHING);
        move.sources().stream()
                .flatMap(name -> snapshot.state().claim(name).stream())
                .filter(claim -> !claim.terminating())
                .flatMap(claim -> snapshot.nodeOf(claim).stream())
                .forEach(node -> pass.update(node, node.minusTaint(Taint.DISRUPTED)));
    }

    private void awaitReplacements() {
        Optional<NodeClaim> unready = unready();
        if (replacements.size() < move.replacements()) {
            completion()
                    .callOff("%d of %s launched"
                            .formatted(replacements.size(), TextFormat.count(move.replacements(), "replacement")));
        } else if (unready.isEmpty()) {
            enter(Move.Phase.CHECKING);
            check();
        } else if (!waits(Move.PHASE_TIMEOUT)) {
            NodeClaim claim = unready.get();
            completion()
                    .halt(
                            claim,
                            "replacement %s was not ready within %s"
                                    .formatted(claim.hostName(), GoDuration.format(Move.PHASE_TIMEOUT)));
        }
    }

    private void check() {
        Optional<String> invalid = MoveValidator.invalid(method, snapshot, move, sources, replacements);
        if (invalid.isPresent()) {
            completion().callOff(invalid.get());
            return;
        }
        Optional<Blocker> obstacle = drainNext();
        if (obstacle.isEmpty()) return;
        // Once pods have left, a budget may allow no more until their successors are ready, or their node has gone.
        Duration patience = move.begun() ? Move.PHASE_TIMEOUT : TIMEOUT;
        boolean noRoom = obstacle.get().kind() == Blocker.Kind.NO_PLAN && !waits(NO_ROOM_TIMEOUT);
        if (noRoom
                && !method.optional()
                && MoveQueue.addReplacements(pass, move, method, sources.get(0), replacements.size())) return;
        if ((noRoom && method.optional() && move.halfWay()) || !waits(patience))
            completion().callOff(obstacle.get().message());
        else
            sources.forEach(
                    source -> blocked.instead(source.claim(), obstacle.get().prefixed("its move is waiting: ")));
    }

    /** Starts the next source's drain, or the rollouts or the wave that come before it, or says what is in the way. */
    private Optional<Blocker> drainNext() {
        Candidate next = sources.get(0);
        var eligibility = new DisruptionEligibility(snapshot);
        if (unready().isPresent())
            return Optional.of(Blocker.Kind.NOT_READY.because("a replacement is no longer ready"));
        Optional<Blocker> unknown = method.unknown(snapshot, next);
        if (unknown.isPresent()) return unknown;
        // A pool may have shrunk since the move was chosen.
        Budgets budget = eligibility.budget(next, method, other -> !other.id().equals(move.id()) && hasTainted(other));
        if (budget.left() == 0) return Optional.of(budget.spent());
        if (method.drainLimit(next).isPresent()) return drainAtOnce(next);
        Set<String> tried = successors().tried(next.pods());
        Optional<Blocker> shortfall = Shortfalls.objection(next.pods(), tried, snapshot);
        if (shortfall.isPresent()) return shortfall;
        // All of them, or the pods of one would land on the next and be evicted twice.
        for (Candidate source : sources) {
            if (!DisruptionTaint.close(pass, source.node())) return Optional.of(untainted(source));
        }
        List<Pod> pods = pass.cluster().podsOn(next.node().name());
        if (!movableUids(pods).equals(movableUids(next.pods())))
            return Optional.of(Blocker.Kind.PODS_ARRIVING.because("the pods on its nodes keep changing"));
        for (Candidate source : move.begun() ? List.of(next) : sources) {
            Optional<Blocker> objection =
                    eligibility.objection(source, source.name().equals(next.name()) ? pods : source.pods(), method);
            if (objection.isPresent()) return objection;
        }
        DrainSimulation.Outcome outcome =
                MoveValidator.simulate(method, snapshot, move, sources).orElse(null);
        if (outcome == null) return Optional.of(Blocker.Kind.NO_PLAN.because("the pods would no longer all find room"));
        List<List<Pod>> waves =
                outcome.waves().of(pods.stream().filter(Pod::movable).toList());
        List<Pod> first = waves.isEmpty() ? List.of() : successors().firstOfEach(waves.get(0), tried);
        if (move.evictedWaves() != null
                && pods.stream()
                        .anyMatch(pod -> pod.movable() && pod.createdAt().isAfter(move.evictingSince()))) {
            // A pod that names its node passes both the taint and the simulation.
            completion().callOff("evicted pods come back to the same node");
        } else if (!SingleReplicaRestart.among(pods, snapshot).isEmpty()) {
            enter(Move.Phase.SURGING);
            awaitSurge();
        } else if (!first.isEmpty() || waves.size() > 1) {
            Optional<String> refusal = evict(next, first.isEmpty() ? waves.get(0) : first, outcome);
            if (refusal.isPresent() && method.overridesPodProtections(snapshot, next))
                drain(next, pods, outcome.result());
            else refusal.ifPresent(why -> completion().callOff("its pods cannot be evicted: " + why));
        } else {
            drain(next, pods, outcome.result());
        }
        return Optional.empty();
    }

    private Optional<Blocker> drainAtOnce(Candidate next) {
        List<Pod> pods = DisruptionTaint.closeAndList(pass, next.node()).orElse(null);
        if (pods == null) return Optional.of(untainted(next));
        drain(
                next,
                pods,
                MoveValidator.simulate(method, snapshot, move, sources)
                        .map(DrainSimulation.Outcome::result)
                        .orElseGet(() -> new SimulatedCluster.Result(Map.of(), List.of())));
        return Optional.empty();
    }

    private static Blocker untainted(Candidate source) {
        return Blocker.Kind.NOT_READY.because(
                "node %s could not be tainted".formatted(source.node().name()));
    }

    private boolean hasTainted(Move other) {
        return other.begun()
                || other.sources().stream()
                        .flatMap(name -> snapshot.state().claim(name).flatMap(snapshot::nodeOf).stream())
                        .anyMatch(node -> node.hasTaint(Taint.DISRUPTED));
    }

    /** Says why if none of the wave went. The node is not going yet, so it stays if the rest of its pods cannot follow. */
    private Optional<String> evict(Candidate next, List<Pod> wave, DrainSimulation.Outcome outcome) {
        List<PodRef> evicted = wave.stream().map(PodRef::of).toList();
        move = move.entering(Move.Phase.EVICTING, pass.now())
                .withWorkloads(successors().workloadsWith(wave));
        List<PodRef> before =
                move.evictedWaves() == null ? List.of() : move.evictedWaves().pods();
        move = move.withEvictedWaves(new Move.EvictedWaves(
                move.evictingSince(),
                Stream.concat(before.stream(), evicted.stream()).distinct().toList(),
                outcome.waves().ahead(),
                successors().bound()));
        String summary = "Evicting %s from node %s ahead of the rest"
                .formatted(TextFormat.count(wave.size(), "pod"), next.node().name());
        var changes = new ArrayList<>(EvictedPodReservations.of(snapshot, move, outcome.result(), wave));
        changes.add(
                0,
                new StateChange()
                        .put(move)
                        .audit(MoveQueue.record(move, List.of(next.claim()), "evicting", summary)
                                .pods(evicted)));
        changes.addAll(0, Shortfalls.beforeEvicting(wave, snapshot, move.phaseAt()));
        pass.writer().commit(changes);
        pass.watch(pass.now());
        try {
            Map<String, String> refusals = NodeDrainer.evict(pass.cluster(), next.node(), wave, wave);
            wave.stream()
                    .filter(pod -> !refusals.containsKey(pod.key()))
                    .forEach(pod -> pass.event(ClusterEvent.on(pod, false, "Evicted", move.reason())));
            return refusals.size() < wave.size()
                    ? Optional.empty()
                    : refusals.values().stream().sorted().findFirst();
        } catch (PortFailure failure) {
            pass.problem("a wave could not be evicted: " + failure.getMessage());
            return Optional.of(String.valueOf(failure.getMessage()));
        }
    }

    /** A StatefulSet makes a successor only when its pod has gone, and a workload that has shrunk makes none. */
    private void awaitWave() {
        Move.EvictedWaves evictedWaves = requireNonNull(move.evictedWaves());
        Candidate source = sources.get(0);
        List<Pod> stopping =
                source.pods().stream().filter(pod -> pod.deletedAt() != null).toList();
        NodeDrainer.evict(pass.cluster(), source.node(), List.of(), stopping);
        if (completion().undone()) return;
        List<String> withMoreToGo = source.movable().stream()
                .map(Pod::workload)
                .filter(successors().tried(source.pods())::contains)
                .distinct()
                .sorted()
                .toList();
        Optional<Blocker> awaited = Shortfalls.awaited(withMoreToGo, move.phaseAt(), /* nodeStays= */ true, snapshot);
        if (awaited.isPresent()) {
            blocked.instead(source.claim(), awaited.get().prefixed("its move is waiting: "));
            if (!waits(Move.PHASE_TIMEOUT) && !haltedForReplacement())
                completion().callOff(awaited.get().message());
        } else if (successors().allBound(evictedWaves.bound())
                || !method.optional()
                || !waits(stopping.isEmpty() ? TIMEOUT : Move.PHASE_TIMEOUT)) {
            enter(Move.Phase.CHECKING);
            check();
        }
    }

    /** Halts a drift rollout if the successors that are not ready are on one of its new nodes. */
    private boolean haltedForReplacement() {
        if (!method.blamesReplacements()) return false;
        List<Pod> unready = successors().unready();
        Optional<NodeClaim> suspect = replacements.stream()
                .filter(claim ->
                        unready.stream().anyMatch(pod -> claim.hostName().equals(pod.nodeName())))
                .findFirst();
        suspect.ifPresent(claim -> completion()
                .halt(claim, "pods that were ready before are not ready on replacement " + claim.hostName()));
        return suspect.isPresent();
    }

    private ReplacementPods successors() {
        return new ReplacementPods(snapshot, move);
    }

    private void drain(Candidate next, List<Pod> pods, SimulatedCluster.Result result) {
        move = move.entering(Move.Phase.DRAINING, pass.now())
                .with()
                .sources(sources.stream().skip(1).map(Candidate::name).toList())
                .removed(move.removed() + 1)
                .draining(next.name())
                .workloads(successors().workloadsWith(pods))
                .build();
        var changes = new ArrayList<>(Shortfalls.beforeEvicting(pods, snapshot, move.phaseAt()));
        Move.EvictedWaves evictedWaves = move.evictedWaves();
        changes.add((evictedWaves == null
                        ? TerminationDecisions.startWithin(
                                next.claim(),
                                move.cause(),
                                move.reason(),
                                pass.now(),
                                method.drainLimit(next).orElse(null))
                        : TerminationDecisions.finish(
                                next.claim(), move.cause(), move.reason(), pass.now(), evictedWaves))
                .put(move));
        method.whenDraining(replacements).forEach(item -> changes.add(new StateChange().put(item)));
        changes.addAll(EvictedPodReservations.of(snapshot, move, result, pods));
        pass.writer().commit(changes);
        pass.wakeIn(Duration.ZERO);
    }

    private void awaitSurge() {
        Candidate next = sources.get(0);
        List<Pod> singles = SingleReplicaRestart.among(next.pods(), snapshot);
        Optional<String> invalid = MoveValidator.invalid(method, snapshot, move.withRemoved(1), sources, replacements);
        if (singles.isEmpty()) {
            enter(Move.Phase.CHECKING);
            pass.wakeIn(Duration.ZERO);
        } else if (invalid.isPresent()) {
            completion().callOff(invalid.get());
        } else if (!waits(Move.PHASE_TIMEOUT)) {
            completion()
                    .callOff("the new pod of %s was not ready in time"
                            .formatted(singles.get(0).workload()));
        } else if (DisruptionTaint.close(pass, next.node())) {
            restartDeployments(singles).ifPresent(refusal -> completion().callOff(refusal));
        }
    }

    private void awaitSuccessors() {
        Optional<Blocker> awaited =
                Shortfalls.awaited(move.workloads(), move.phaseAt(), /* nodeStays= */ false, snapshot);
        List<Pod> left = snapshot.state()
                .claim(requireNonNull(move.draining()))
                .map(snapshot::podsOn)
                .orElse(List.of());
        boolean drained = left.stream().allMatch(Pod::belongsToNode);
        if (completion().undone()) return;
        if (drained && awaited.isEmpty()) {
            goOn();
        } else if (!waits(Move.PHASE_TIMEOUT) && !haltedForReplacement()) {
            if (drained) {
                completion().callOffKeepingReplacements(awaited.orElseThrow().message());
            } else if (PodDemand.of(snapshot).displaced().stream()
                    .map(Pod::uid)
                    .anyMatch(movableUids(left)::contains)) {
                completion().callOffKeepingReplacements("a node is slow to drain");
            } else {
                // These pods will not leave, so an unused replacement would idle for as long as they run.
                completion().callOff("a node is slow to drain");
            }
        }
    }

    private void goOn() {
        if (!sources.isEmpty()) {
            move = move.withEvictedWaves(null);
            enter(Move.Phase.CHECKING);
            check();
        } else {
            completion().finish();
        }
    }

    private MoveCompletion completion() {
        return new MoveCompletion(pass, snapshot, blocked, method, move, sources, replacements);
    }

    private Optional<NodeClaim> unready() {
        return replacements.stream()
                .filter(claim -> claim.phase() != NodeClaim.Phase.INITIALIZED
                        || snapshot.nodeOf(claim).filter(Node::ready).isEmpty())
                .findFirst();
    }

    private void enter(Move.Phase phase) {
        move = move.entering(phase, pass.now());
        pass.writer().commit(new StateChange().put(move));
    }

    /** Asks for another pass if the phase may still last. */
    private boolean waits(Duration longest) {
        if (snapshot.now().isAfter(move.phaseAt().plus(longest))) return false;
        pass.watch(move.phaseAt());
        return true;
    }

    private static Set<String> movableUids(List<Pod> pods) {
        return pods.stream().filter(Pod::movable).map(Pod::uid).collect(Collectors.toSet());
    }

    /** Repeating it changes nothing. Returns why one could not be, if any. */
    private Optional<String> restartDeployments(List<Pod> pods) {
        for (Pod pod : pods) {
            String deployment = pod.workload().substring(pod.namespace().length() + 1);
            Optional<String> refusal = pass.cluster().restart(pod.namespace(), deployment, move.phaseAt());
            if (refusal.isPresent()) {
                return Optional.of("%s is annotated %s, but %s".formatted(pod.workload(), Keys.SURGE, refusal.get()));
            }
        }
        return Optional.empty();
    }
}
