package sh.tenon.core.disruption.method;

import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import sh.tenon.core.disruption.policy.Blocker;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.DriftCircuitBreaker;
import sh.tenon.core.disruption.policy.ReplacementRequest;
import sh.tenon.core.disruption.simulation.ReplacementPlan;
import sh.tenon.core.disruption.simulation.ReplacementPlanner;
import sh.tenon.core.pass.Effects;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.state.DriftProgress;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.StoredItem;
import sh.tenon.core.state.Termination;

/**
 * Replaces the nodes in which {@link DriftDetector} finds a difference from what their pool would launch now. A pool's first
 * replacement must work before more are started, and {@link DriftCircuitBreaker} halts the pool if replacements do not.
 */
public final class Drift implements ReplacementMethod {
    /** By pool. Thousands of nodes can drift at once, and each answer takes a digest. */
    private record Pools(
            Snapshot snapshot, Map<String, DriftProgress> progressByPool, Map<String, Optional<String>> halts) {
        static Pools of(Snapshot snapshot) {
            return snapshot.derived(Pools.class, same -> new Pools(same, new HashMap<>(), new HashMap<>()));
        }

        DriftProgress progress(String pool) {
            return progressByPool.computeIfAbsent(pool, name -> DriftCircuitBreaker.of(snapshot, name));
        }

        Optional<String> halted(String pool) {
            return halts.computeIfAbsent(pool, name -> DriftCircuitBreaker.halted(snapshot, name));
        }
    }

    @Override
    public Termination.Cause cause() {
        return Termination.Cause.DRIFTED;
    }

    @Override
    public DisruptionBudget.Reason budgetReason() {
        return DisruptionBudget.Reason.DRIFTED;
    }

    /** Empty nodes first, and then the oldest. */
    @Override
    public List<ReplacementRequest> due(Snapshot snapshot, List<Candidate> candidates) {
        var drift = new DriftDetector(snapshot);
        return candidates.stream()
                .flatMap(candidate -> drift.all(candidate).stream())
                .filter(request -> !lacksRoom(request)
                        || !FullNodeAffinity.of(snapshot)
                                .unservedFrom(request.candidate())
                                .isEmpty())
                .sorted(Comparator.comparing((ReplacementRequest request) ->
                                !request.candidate().empty())
                        .thenComparing(request -> request.candidate().claim().createdAt()))
                .toList();
    }

    /** One way in which each working node has drifted, if it has, whether or not it is already going. */
    public static Map<String, ReplacementRequest> byClaim(Snapshot snapshot) {
        var drift = new DriftDetector(snapshot);
        return snapshot.servedClaims().stream()
                .filter(claim -> claim.phase() == NodeClaim.Phase.INITIALIZED)
                .flatMap(claim -> snapshot
                        .pool(claim.pool())
                        .flatMap(pool -> snapshot.nodeOf(claim)
                                .map(node -> new Candidate(claim, pool, node, snapshot.podsOn(claim))))
                        .flatMap(drift::of)
                        .stream())
                .collect(Collectors.toMap(request -> request.candidate().name(), request -> request));
    }

    @Override
    public String describe(ReplacementRequest request) {
        return "drifted (%s)".formatted(request.kind());
    }

    /** That a new node has filled up says nothing of what the pool launches. */
    @Override
    public Effects observe(Snapshot snapshot, List<ReplacementRequest> requests) {
        return DriftCircuitBreaker.detectLoops(
                snapshot,
                requests.stream().filter(request -> !lacksRoom(request)).toList());
    }

    @Override
    public Optional<Blocker> blocked(Snapshot snapshot, ReplacementRequest request) {
        String pool = request.candidate().pool().name();
        return Pools.of(snapshot).progress(pool).loopingKinds().contains(request.kind())
                ? Optional.of(Blocker.Kind.BACK_OFF.because(DriftCircuitBreaker.loopMessage(pool, request.kind())
                        + ", since new nodes drift in the same way"))
                : Pools.of(snapshot).halted(pool).map(Blocker.Kind.BACK_OFF::because);
    }

    @Override
    public Optional<String> alarm(Snapshot snapshot, ReplacementRequest request) {
        return blocked(snapshot, request).map(Blocker::message);
    }

    @Override
    public Optional<Blocker> waits(Snapshot snapshot, ReplacementRequest request) {
        String pool = request.candidate().pool().name();
        boolean firstUnderWay = !Pools.of(snapshot).progress(pool).proven()
                && snapshot.state().all(Move.class).stream()
                        .anyMatch(move -> move.cause() == cause() && move.pool().equals(pool));
        return firstUnderWay
                ? Optional.of(
                        Blocker.Kind.MOVE_UNDER_WAY.because("the first replacement has yet to prove that it works"))
                : Optional.empty();
    }

    @Override
    public ReplacementPlan plan(Snapshot snapshot, ReplacementPlanner planner, ReplacementRequest request) {
        return lacksRoom(request)
                ? planner.replaceWithRoomFor(
                        request.candidate(), FullNodeAffinity.of(snapshot).unservedFrom(request.candidate()))
                : ReplacementMethod.super.plan(snapshot, planner, request);
    }

    @Override
    public List<StoredItem> whenStarted(Snapshot snapshot, ReplacementRequest request) {
        return List.of(Pools.of(snapshot).progress(request.candidate().pool().name()));
    }

    @Override
    public Optional<String> invalid(
            Snapshot snapshot, Move move, List<Candidate> sources, List<NodeClaim> replacements) {
        Candidate source = sources.get(0);
        if (unknown(snapshot, source).isPresent()) return Optional.empty();
        var drift = new DriftDetector(snapshot);
        if (drift.of(source).isEmpty()) return Optional.of("the node is no longer seen to have drifted");
        return DriftCircuitBreaker.halted(snapshot, source.pool().name())
                .or(() -> replacements.stream()
                        .flatMap(claim -> Candidate.of(claim, snapshot).flatMap(drift::of).stream())
                        .map(request -> "its replacement has drifted too: " + request.reason())
                        .findFirst());
    }

    @Override
    public Optional<Blocker> unknown(Snapshot snapshot, Candidate source) {
        return snapshot.unresolved().containsKey(source.pool().template().nodeClass())
                ? Optional.of(Blocker.Kind.NOT_READY.because("its class cannot be looked up"))
                : Optional.empty();
    }

    /** As in Karpenter, where the node has a {@code terminationGracePeriod}. */
    @Override
    public boolean overridesPodProtections(Snapshot snapshot, Candidate source) {
        return source.claim().template().terminationGracePeriod() != null;
    }

    @Override
    public boolean blamesReplacements() {
        return true;
    }

    @Override
    public List<StoredItem> whenFinished(Snapshot snapshot, Move move, List<NodeClaim> replacements) {
        return replacements.isEmpty() ? List.of() : List.of(DriftCircuitBreaker.worked(snapshot, move.pool()));
    }

    private static boolean lacksRoom(ReplacementRequest request) {
        return request.kind().equals(FullNodeAffinity.DRIFT);
    }
}
