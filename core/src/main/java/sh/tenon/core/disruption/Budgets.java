package sh.tenon.core.disruption;

import java.time.Instant;
import java.util.Set;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.DisruptionBudget.Reason;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.Window;
import sh.tenon.core.state.Claim;
import sh.tenon.core.state.Termination;

/** How many more of a pool's nodes may start to go. */
final class Budgets {
    /** For expiry and rebalancing in a pool whose budgets all name reasons, since no reason names those two. */
    private static final DisruptionBudget FALLBACK = DisruptionBudget.percent(10);

    private Budgets() {}

    /**
     * What the budgets allow now, less the nodes that are going for any cause, are not ready, or are spoken for.
     *
     * @param spokenFor claims that moves are about to remove
     * @param least what is allowed whatever the budgets say
     */
    static int left(Snapshot snapshot, NodePool pool, Termination.Cause cause, Set<String> spokenFor, int least) {
        int nodes = 0;
        int down = 0;
        for (Claim claim : snapshot.claimsOf(pool.name())) {
            Node node = snapshot.nodeOf(claim).orElse(null);
            if (node == null || claim.phase() != Claim.Phase.INITIALIZED) continue;
            // A replacement must not widen the budget that lets the node it replaces go.
            if (claim.moveId() == null) nodes++;
            if (claim.terminating() || !node.ready() || spokenFor.contains(claim.name())) down++;
        }
        return Math.max(0, Math.max(least, allowed(pool, cause, nodes, snapshot.now())) - down);
    }

    /** The least of the budgets that are in force for the cause. One whose schedule cannot be read allows nothing. */
    static int allowed(NodePool pool, Termination.Cause cause, int nodes, Instant at) {
        Reason reason = switch (cause) {
            case EMPTY -> Reason.EMPTY;
            case UNDERUTILIZED -> Reason.UNDERUTILIZED;
            case DRIFTED -> Reason.DRIFTED;
            default -> null;
        };
        int least = Integer.MAX_VALUE;
        for (DisruptionBudget budget : pool.disruption().budgets()) {
            if (!budget.reasons().isEmpty()
                    && (reason == null || !budget.reasons().contains(reason))) continue;
            Window window = budget.window();
            if (window != null && window.problem().isPresent()) return 0;
            if (window == null || window.openAt(at)) least = Math.min(least, budget.of(nodes));
        }
        return least == Integer.MAX_VALUE && reason == null ? FALLBACK.of(nodes) : least;
    }

    static String spent(NodePool pool) {
        return "the disruption budget of pool %s allows no more now".formatted(pool.name());
    }
}
