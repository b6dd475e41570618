package sh.tenon.core.disruption.move;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.disruption.policy.BlockedReasons;
import sh.tenon.core.disruption.policy.Budgets;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.DisruptionBlockers;
import sh.tenon.core.disruption.policy.Shortfalls;
import sh.tenon.core.disruption.simulation.StaticPoolPlanner;
import sh.tenon.core.lifecycle.termination.TerminationDecisions;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.provisioning.launch.Launcher;
import sh.tenon.core.provisioning.launch.NodePoolSupplies;
import sh.tenon.core.scheduling.model.SchedulingPlan;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;

/** Carries out {@link Command}s: it taints nodes, stores their terminations and moves, and launches instances. */
public record CommandExecutor(ReconcileContext pass, BlockedReasons blocked) {
    private static final Duration TIME_SLICE = Duration.ofMillis(700);
    private static final int MAX_LAUNCHES = 200;

    /** @param snapshot the one from which the command was decided */
    public void execute(Command command, Snapshot snapshot) {
        if (command instanceof Command.StartMove start)
            MoveQueue.start(pass, start.plan(), start.cause(), start.reason(), start.along(), blocked);
        else if (command instanceof Command.TerminateFirst first) terminateFirst(first, snapshot);
        else if (command instanceof Command.DeleteEmpty empty) deleteEmpty(empty, snapshot);
        else if (command instanceof Command.ScaleOut out) scaleOut(out);
        else scaleIn((Command.ScaleIn) command, snapshot);
    }

    private void deleteEmpty(Command.DeleteEmpty command, Snapshot snapshot) {
        var blockers = new DisruptionBlockers(snapshot);
        var taken = new HashMap<String, Integer>();
        var changes = new ArrayList<StateChange>();
        BooleanSupplier outOfTime = pass.timer(TIME_SLICE);
        for (Candidate candidate : command.nodes()) {
            String pool = candidate.pool().name();
            Budgets budget = requireNonNull(command.budgets().get(pool));
            if (!candidate.wasted() && budget.left() <= taken.getOrDefault(pool, 0)) {
                blocked.because(candidate.claim(), budget.spent());
            } else if (outOfTime.getAsBoolean()) {
                pass.wakeIn(Duration.ZERO);
            } else if (DisruptionTaint.stillEmpty(pass, candidate.node(), blockers)) {
                taken.merge(pool, 1, Integer::sum);
                changes.add(
                        candidate.wasted()
                                ? TerminationDecisions.start(
                                        candidate.claim(),
                                        Termination.Cause.ROLLED_BACK,
                                        "it did not help the pods it was bought for",
                                        pass.now())
                                : TerminationDecisions.start(
                                        candidate.claim(), Termination.Cause.EMPTY, "it is empty", pass.now()));
            }
        }
        terminate(changes);
    }

    private void terminateFirst(Command.TerminateFirst command, Snapshot snapshot) {
        Candidate source = command.node();
        Duration limit = command.drainLimit();
        List<Pod> pods = DisruptionTaint.closeAndList(pass, source.node()).orElse(null);
        // A pod that has arrived since the snapshot may be a protected one.
        if (pods == null
                || (limit == null
                        && !Set.copyOf(source.pods().stream().map(Pod::uid).toList())
                                .containsAll(pods.stream().map(Pod::uid).toList()))) return;
        var changes = new ArrayList<>(Shortfalls.beforeEvicting(pods, snapshot, pass.now()));
        changes.add(
                TerminationDecisions.startWithin(source.claim(), command.cause(), command.reason(), pass.now(), limit));
        terminate(changes);
    }

    /** Plans on a fresh snapshot, since another pool's launches may just have used up the cost cap. */
    private void scaleOut(Command.ScaleOut command) {
        Snapshot snapshot = pass.snapshot();
        NodePool pool = command.pool();
        SchedulingPlan plan = StaticPoolPlanner.plan(
                snapshot, NodePoolSupplies.of(snapshot, pool), Math.min(command.nodes(), MAX_LAUNCHES));
        plan.unschedulable().stream()
                .findFirst()
                .ifPresent(refused -> pass.event(ClusterEvent.on(
                        pool, true, "ReplicasMissing", "the pool cannot reach its replicas: " + refused.reason())));
        Launcher.launch(pass, plan.nodes(), "static-replicas", null);
    }

    private void scaleIn(Command.ScaleIn command, Snapshot snapshot) {
        var changes = new ArrayList<StateChange>();
        BooleanSupplier outOfTime = pass.timer(TIME_SLICE);
        for (NodeClaim claim : command.claims()) {
            if (outOfTime.getAsBoolean()) break;
            Node node = snapshot.nodeOf(claim).orElse(null);
            if (node != null && DisruptionTaint.closeAndList(pass, node).isEmpty()) continue;
            changes.add(TerminationDecisions.start(claim, Termination.Cause.SCALED_IN, command.reason(), pass.now()));
        }
        terminate(changes);
    }

    private void terminate(List<StateChange> terminations) {
        pass.writer().commit(terminations);
        if (!terminations.isEmpty()) pass.wakeIn(Duration.ZERO);
    }
}
