package sh.tenon.core.disruption.move;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Collectors;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.disruption.policy.BlockedReasons;
import sh.tenon.core.disruption.policy.Blocker;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.DisruptionBlockers;
import sh.tenon.core.disruption.policy.DisruptionMethod;
import sh.tenon.core.disruption.simulation.ReplacementPlan;
import sh.tenon.core.disruption.simulation.ReplacementPlanner;
import sh.tenon.core.disruption.simulation.SimulatedCluster;
import sh.tenon.core.lifecycle.termination.TerminationDecisions;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.provisioning.launch.Launcher;
import sh.tenon.core.provisioning.reservation.PodReservations;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.AuditRecordBuilder;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.MoveBuilder;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PodRef;
import sh.tenon.core.state.Termination;

/** Starts moves, ends them, and clears up after them. {@link MoveExecutor} takes one from its start to its end. */
public final class MoveQueue {
    private static final Duration TIME_SLICE = Duration.ofMillis(600);
    private static final int MAX_PODS_LISTED = 200;

    private MoveQueue() {}

    /** Stores the move with whatever goes with it, and then launches its replacements. */
    static void start(
            ReconcileContext pass,
            ReplacementPlan.Viable plan,
            Termination.Cause cause,
            String reason,
            StateChange along,
            BlockedReasons blocked) {
        List<NodeClaim> sources = plan.sources().stream().map(Candidate::claim).toList();
        int count = plan.replacements().size();
        Move move = MoveBuilder.builder()
                .id(pass.newId().substring(20))
                .cause(cause)
                .reason(reason)
                .pool(sources.get(0).pool())
                .sources(sources.stream().map(NodeClaim::name).toList())
                .replacements(count)
                .phase(Move.Phase.LAUNCHING)
                .phaseAt(pass.now())
                .build();
        String names = sources.stream().map(NodeClaim::hostName).collect(Collectors.joining(", "));
        boolean terminatesFirst = plan.sources().get(0).pool().replicas() != null;
        String summary = count == 0
                ? "Removing %s, as %s: %s"
                        .formatted(
                                names,
                                terminatesFirst
                                        ? "its pool has no room for a successor beside it"
                                        : "other nodes have room",
                                reason)
                : "Replacing %s with %s at %s: %s"
                        .formatted(
                                names, TextFormat.count(count, "node"), TextFormat.hourly(plan.hourlyCost()), reason);
        pass.writer()
                .commit(along.put(move)
                        .audit(record(move, sources, "started", summary)
                                .pods(plan.sources().stream()
                                        .flatMap(source -> source.movable().stream())
                                        .limit(MAX_PODS_LISTED)
                                        .map(PodRef::of)
                                        .toList())));
        plan.sources()
                .forEach(source -> pass.event(ClusterEvent.on(source.node(), false, "DisruptionLaunching", summary)));
        sources.forEach(
                source -> blocked.instead(source, Blocker.Kind.MOVE_UNDER_WAY.because("it is about to go: " + reason)));
        Launcher.launch(pass, plan.replacements(), cause.label(), move.id());
        pass.wakeIn(Duration.ZERO);
    }

    /**
     * Buys more nodes for a move whose room other pods have taken, and says whether it could. They stay within every limit, and a
     * static pool gets none.
     */
    static boolean addReplacements(
            ReconcileContext pass, Move move, DisruptionMethod method, Candidate source, int launched) {
        if (source.pool().replicas() != null) return false;
        Snapshot snapshot = pass.snapshot();
        var planner = new ReplacementPlanner(
                snapshot,
                new SimulatedCluster(snapshot, move, Set.of()),
                ReplacementPlanner.supplies(snapshot, method.spotOnly()),
                pass.timer(TIME_SLICE));
        if (!(planner.withinLimits().replace(List.of(source), Double.POSITIVE_INFINITY)
                instanceof ReplacementPlan.Viable plan)) return false;
        int count = plan.replacements().size();
        if (count == 0 || launched + count > ReplacementPlanner.MAX_REPLACEMENTS) return false;
        Move extended = move.entering(Move.Phase.LAUNCHING, pass.now()).withReplacements(launched + count);
        String summary = "Adding %s at %s, as the pods of %s no longer all find room"
                .formatted(
                        TextFormat.count(count, "node"),
                        TextFormat.hourly(plan.hourlyCost()),
                        source.node().name());
        pass.writer()
                .commit(new StateChange()
                        .put(extended)
                        .audit(record(extended, List.of(source.claim()), "extended", summary)));
        Launcher.launch(pass, plan.replacements(), move.cause().label(), move.id());
        pass.wakeIn(Duration.ZERO);
        return true;
    }

    public static void advanceAll(
            ReconcileContext pass, Function<Move, DisruptionMethod> methodOf, BlockedReasons blocked) {
        BooleanSupplier outOfTime = pass.timer(TIME_SLICE);
        List<Move> moves = pass.writer().state().all(Move.class).stream()
                .sorted(Comparator.comparing((Move move) -> move.phase() == Move.Phase.CHECKING)
                        .thenComparing(Move::phaseAt))
                .toList();
        for (Move move : moves) {
            if (outOfTime.getAsBoolean()) {
                pass.wakeIn(Duration.ZERO);
                break;
            }
            new MoveExecutor(pass, move, methodOf.apply(move), blocked).take();
        }
    }

    /** The replacements of moves that were called off go again, unless pods have found a use for them. */
    public static void rollBack(ReconcileContext pass) {
        Snapshot snapshot = pass.snapshot();
        Set<String> moves =
                snapshot.state().all(Move.class).stream().map(Move::id).collect(Collectors.toSet());
        List<NodeClaim> orphans = snapshot.servedClaims().stream()
                .filter(claim -> claim.moveId() != null && !moves.contains(claim.moveId()))
                .filter(claim -> !claim.terminating()
                        && claim.machine() != null
                        && snapshot.pool(claim.pool()).isPresent())
                .toList();
        if (orphans.isEmpty()) return;
        PodReservations room = PodReservations.of(snapshot);
        var blockers = new DisruptionBlockers(snapshot);
        var changes = new ArrayList<StateChange>();
        for (NodeClaim claim : orphans) {
            List<Pod> waiting = room.reservedOn(claim).stream()
                    .filter(pod -> pod.nodeName() == null)
                    .toList();
            Node node = snapshot.nodeOf(claim).orElse(null);
            boolean unused = snapshot.running()
                    && waiting.isEmpty()
                    && snapshot.podsOn(claim).stream().noneMatch(Pod::movable)
                    && (node == null
                            || (DisruptionBlockers.of(node).isEmpty()
                                    && DisruptionTaint.stillEmpty(pass, node, blockers)));
            changes.add(
                    unused
                            ? TerminationDecisions.start(
                                    claim.withMoveId(null),
                                    Termination.Cause.ROLLED_BACK,
                                    "the move it was bought for was called off",
                                    pass.now())
                            : new StateChange()
                                    .put(claim.with()
                                            .moveId(null)
                                            .podReservations(PodReservations.reservationsFor(waiting))
                                            .build()));
        }
        pass.writer().commit(changes);
        pass.wakeIn(Duration.ZERO);
    }

    static AuditRecordBuilder record(Move move, List<NodeClaim> claims, String step, String summary) {
        AuditRecordBuilder record = AuditRecord.about(
                        claims, AuditRecord.Kind.MOVE, move.cause().label(), summary)
                .details(Map.of("move", move.id(), "step", step));
        return claims.isEmpty() ? record.pools(List.of(move.pool())) : record;
    }
}
