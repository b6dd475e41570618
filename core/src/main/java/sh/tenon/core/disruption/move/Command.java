package sh.tenon.core.disruption.move;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.disruption.policy.Budgets;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.simulation.ReplacementPlan;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;

/** What a disruption method has decided to do to nodes. It is only a value, which {@link CommandExecutor} carries out. */
public sealed interface Command {
    /** @param along stored in the same commit as the move */
    record StartMove(ReplacementPlan.Viable plan, Termination.Cause cause, String reason, StateChange along)
            implements Command {}

    /**
     * Terminate these nodes in order, as far as their pools' budgets go. One that has got a pod meanwhile leaves its turn to the next.
     *
     * @param budgets by pool
     */
    record DeleteEmpty(List<Candidate> nodes, Map<String, Budgets> budgets) implements Command {}

    /**
     * Drain and terminate a node before its replacement is launched.
     *
     * @param drainLimit null for the node's {@code terminationGracePeriod}
     */
    record TerminateFirst(
            Candidate node,
            Termination.Cause cause,
            String reason,
            @Nullable Duration drainLimit) implements Command {}

    /** Launch so many more nodes of a static pool. */
    record ScaleOut(NodePool pool, int nodes) implements Command {}

    /** Drain and terminate these nodes of a static pool. */
    record ScaleIn(List<NodeClaim> claims, String reason) implements Command {}
}
