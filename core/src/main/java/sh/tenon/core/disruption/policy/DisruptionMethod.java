package sh.tenon.core.disruption.policy;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.StoredItem;
import sh.tenon.core.state.Termination;

/**
 * One reason to remove working nodes through a {@link Move}: consolidation, drift, expiration, repair or a rebalance recommendation.
 * The code that runs moves is the same for all of them, and asks the method whatever depends on the reason. No method of
 * this interface changes anything.
 */
public interface DisruptionMethod {
    /** What the move and the node's termination store, and what the audit trail shows as their trigger. */
    Termination.Cause cause();

    /** The reason by which a pool's budgets name this method. With null, only the budgets that list no reason apply. */
    default DisruptionBudget.@Nullable Reason budgetReason() {
        return null;
    }

    /** Why a move that is under way has lost its purpose, if it has. It is asked before each node is drained. */
    Optional<String> invalid(Snapshot snapshot, Move move, List<Candidate> sources, List<NodeClaim> replacements);

    /** Why {@link #invalid} cannot be answered just now, if it cannot. The move then waits. */
    default Optional<Blocker> unknown(Snapshot snapshot, Candidate source) {
        return Optional.empty();
    }

    /**
     * Whether the move only saves money. It then leaves more kinds of pod alone, evicts in an order that is known to work, and
     * is given up if a node has to be bought for its pods after all.
     */
    default boolean optional() {
        return false;
    }

    /** Whether a replacement must be a spot instance. */
    default boolean spotOnly() {
        return false;
    }

    /** Whether the node must go now, even under a budget of none and whatever annotation it has. */
    default boolean overdue(Snapshot snapshot, Candidate source) {
        return false;
    }

    /** Whether the drain may start although a pod is protected. The drain itself still waits for that pod. */
    default boolean overridesPodProtections(Snapshot snapshot, Candidate source) {
        return overdue(snapshot, source);
    }

    /**
     * The longest that the node's drain may take, if its pods are no better off where they are. Nothing then protects the node or its pods, and the drain does not wait to see
     * whether they come back.
     */
    default Optional<Duration> drainLimit(Candidate source) {
        return Optional.empty();
    }

    /** Whether pods that are not ready on a replacement count against the pool's new nodes, and halt its moves. */
    default boolean blamesReplacements() {
        return false;
    }

    /** What to store with the start of a source's drain. */
    default List<StoredItem> whenDraining(List<NodeClaim> replacements) {
        return List.of();
    }

    /** What to store with the end of a move that has worked. */
    default List<StoredItem> whenFinished(Snapshot snapshot, Move move, List<NodeClaim> replacements) {
        return List.of();
    }
}
