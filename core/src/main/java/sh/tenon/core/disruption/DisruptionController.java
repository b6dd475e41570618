package sh.tenon.core.disruption;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import sh.tenon.core.disruption.method.Decision;
import sh.tenon.core.disruption.method.Emptiness;
import sh.tenon.core.disruption.method.ReplacementChooser;
import sh.tenon.core.disruption.method.ReplacementMethod;
import sh.tenon.core.disruption.method.StaticPools;
import sh.tenon.core.disruption.method.consolidation.ConsolidationSearch;
import sh.tenon.core.disruption.move.Command;
import sh.tenon.core.disruption.move.CommandExecutor;
import sh.tenon.core.disruption.move.DisruptionTaint;
import sh.tenon.core.disruption.move.MoveQueue;
import sh.tenon.core.disruption.policy.BlockedReasons;
import sh.tenon.core.disruption.policy.Blocker;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.DisruptionBackoffs;
import sh.tenon.core.disruption.policy.DriftCircuitBreaker;
import sh.tenon.core.disruption.policy.ReplacementRequest;
import sh.tenon.core.disruption.policy.Shortfalls;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.provisioning.reservation.BookedRoom;
import sh.tenon.core.state.NodeClaim;

/**
 * The step of a pass that removes and replaces nodes by choice. It advances the moves that are under way, and then
 * removes empty nodes. It then starts one move at most: for a node that has to be replaced, or else for a
 * consolidation.
 */
public final class DisruptionController {
    /** A pass that has spent this long on changes leaves searching to the next, so that launches never wait. */
    private static final Duration BUSY = Duration.ofMillis(700);

    private DisruptionController() {}

    /** Returns why nodes were kept, unless it left the search to the next pass. While Tenon is paused it only calls moves off. */
    public static Optional<BlockedReasons> run(ReconcileContext pass) {
        var blocked = new BlockedReasons();
        try {
            return run(pass, blocked) ? Optional.of(blocked) : Optional.empty();
        } finally {
            blocked.firstEnd().ifPresent(pass::wakeAt);
        }
    }

    private static boolean run(ReconcileContext pass, BlockedReasons blocked) {
        var executor = new CommandExecutor(pass, blocked);
        BooleanSupplier busy = pass.timer(BUSY);
        int recorded = pass.writer().committed().size();
        Snapshot snapshot = pass.snapshot();
        pass.writer().commit(DisruptionBackoffs.upkeep(snapshot));
        pass.writer().commit(DriftCircuitBreaker.upkeep(snapshot));
        pass.apply(Shortfalls.upkeep(pass.snapshot()));
        MoveQueue.advanceAll(pass, DisruptionMethods::of, blocked);
        MoveQueue.rollBack(pass);
        noteBookings(pass.snapshot(), blocked);

        // Settings that could not be read may have been changed to observe mode.
        boolean mayStart = snapshot.running() && pass.connection().problems().isEmpty();
        if (mayStart) {
            snapshot = pass.snapshot();
            for (Command command : StaticPools.plan(snapshot)) executor.execute(command, snapshot);
            snapshot = pass.snapshot();
            executor.execute(Emptiness.plan(snapshot, Candidate.all(snapshot), pass, blocked), snapshot);
        }
        DisruptionTaint.reopen(pass, snapshot.running() ? Candidate.markedForDisruption(snapshot) : Set.of());
        if (!mayStart) return true;
        if (busy.getAsBoolean() && pass.writer().committed().size() > recorded) {
            pass.wakeIn(Duration.ofSeconds(1));
            return false;
        }

        snapshot = pass.snapshot();
        List<Candidate> candidates = Candidate.all(snapshot);
        var due = new ArrayList<ReplacementChooser.Due>();
        for (ReplacementMethod method : DisruptionMethods.REPLACING) {
            List<ReplacementRequest> requests = method.due(snapshot, candidates);
            pass.apply(method.observe(snapshot, requests));
            requests.forEach(request -> due.add(new ReplacementChooser.Due(method, request)));
        }
        boolean searched = false;
        if (!due.isEmpty()) {
            Decision replacement = new ReplacementChooser(pass.snapshot(), pass, blocked).choose(due);
            carryOut(replacement, executor, snapshot);
            searched = replacement.searched();
        }
        carryOut(ConsolidationSearch.plan(snapshot, candidates, pass, blocked, !searched), executor, snapshot);
        return true;
    }

    private static void carryOut(Decision decision, CommandExecutor executor, Snapshot snapshot) {
        executor.pass().apply(decision.effects());
        if (decision.move() != null) executor.execute(decision.move(), snapshot);
    }

    private static void noteBookings(Snapshot snapshot, BlockedReasons blocked) {
        for (NodeClaim claim : snapshot.servedClaims())
            BookedRoom.of(snapshot)
                    .keeping(claim)
                    .ifPresent(booking -> blocked.because(
                            claim,
                            Blocker.Kind.PODS_ARRIVING.because(
                                    "it is booked for ProvisioningRequest " + booking.request())));
    }
}
