package sh.tenon.core.disruption.method;

import java.util.List;
import java.util.Optional;
import sh.tenon.core.disruption.policy.Blocker;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.DisruptionMethod;
import sh.tenon.core.disruption.policy.ReplacementRequest;
import sh.tenon.core.disruption.simulation.ReplacementPlan;
import sh.tenon.core.disruption.simulation.ReplacementPlanner;
import sh.tenon.core.pass.Effects;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.state.StoredItem;

/**
 * A {@link DisruptionMethod} that replaces one node at a time, whatever that costs. It says which nodes are due. {@link ReplacementChooser}
 * then applies the budgets and protections, plans the replacement and chooses the move.
 */
public interface ReplacementMethod extends DisruptionMethod {
    /** The nodes that are due, most urgent first. */
    List<ReplacementRequest> due(Snapshot snapshot, List<Candidate> candidates);

    /** Completes "it is ..." for {@code tenon explain}, as in "it is due to expire". */
    String describe(ReplacementRequest request);

    /** What to store about the due nodes, before any of them is judged. */
    default Effects observe(Snapshot snapshot, List<ReplacementRequest> requests) {
        return new Effects();
    }

    /** A reason of this method's own for which a due node stays. It comes before all others. */
    default Optional<Blocker> blocked(Snapshot snapshot, ReplacementRequest request) {
        return Optional.empty();
    }

    /** Why a due node that nothing protects must still wait for its turn. */
    default Optional<Blocker> waits(Snapshot snapshot, ReplacementRequest request) {
        return Optional.empty();
    }

    /** What an operator must be told about a due node. */
    default Optional<String> alarm(Snapshot snapshot, ReplacementRequest request) {
        return Optional.empty();
    }

    /** Plans the replacement of a node that is not in a static pool. */
    default ReplacementPlan plan(Snapshot snapshot, ReplacementPlanner planner, ReplacementRequest request) {
        return planner.replace(List.of(request.candidate()), Double.POSITIVE_INFINITY);
    }

    /** What to store with the start of the move. */
    default List<StoredItem> whenStarted(Snapshot snapshot, ReplacementRequest request) {
        return List.of();
    }
}
