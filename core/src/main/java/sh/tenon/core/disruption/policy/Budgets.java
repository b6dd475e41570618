package sh.tenon.core.disruption.policy;

import java.time.Instant;
import java.util.Comparator;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.lifecycle.termination.TerminationController;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.DisruptionBudget.Reason;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.provisioning.reservation.StalledDrains;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;

/**
 * What a pool's disruption budgets allow for one cause.
 *
 * @param allowed how many nodes may be disrupted at once
 * @param disrupted the claims that count against that
 * @param limit the budget that allows fewest, in words
 */
public record Budgets(String pool, int allowed, Set<String> disrupted, String limit) {
    /** For expiry and rebalancing in a pool whose budgets all name reasons, since no reason names those two. */
    private static final DisruptionBudget FALLBACK = DisruptionBudget.percent(10);

    /**
     * Nodes count if they are going for any cause or are not ready. A move drains one node at a time, so it counts as one until
     * that node's pods are ready elsewhere. An empty node disturbs no pod, so it does not wait for a drain that is blocked. Nor does a repair, and the nodes that it is to cure do not take up its budget.
     *
     * @param empty whether the node that is to go has no pod to move
     * @param counted which moves to count
     * @param minimum what is allowed whatever the budgets say
     */
    public static Budgets of(
            Snapshot snapshot,
            NodePool pool,
            @Nullable Reason reason,
            boolean empty,
            Predicate<Move> counted,
            int minimum) {
        // Pods in the shifted zone still count as ready, so no PodDisruptionBudget protects those that carry the
        // traffic.
        if (!snapshot.shiftedZones().isEmpty())
            return new Budgets(
                    pool.name(), 0, Set.of(), "like all others, allows no disruption during the zonal shift");
        int nodes = 0;
        var disrupted = new TreeSet<String>();
        for (NodeClaim claim : snapshot.claimsOf(pool.name())) {

            Node node = snapshot.nodeOf(claim).orElse(null);
            if (node == null || claim.phase() != NodeClaim.Phase.INITIALIZED) {
                // A static pool at its limit terminates a node before it launches the successor, which counts until it
                // works.
                if (pool.replicas() != null && claim.moveId() == null) disrupted.add(claim.name());
                continue;
            }
            // A replacement must not widen the budget that lets the node it replaces go.
            if (claim.moveId() == null) nodes++;
            boolean repairing = reason == Reason.UNHEALTHY;
            boolean ignored = ((empty || repairing) && blocked(claim, snapshot))
                    || TerminationController.awaitsLoadBalancers(claim, snapshot);
            if (!ignored && (claim.terminating() || (!node.ready() && !repairing))) disrupted.add(claim.name());
        }
        for (Move move : snapshot.state().all(Move.class)) {
            if (!counted.test(move) || (reason == Reason.EMPTY && move.phase() == Move.Phase.DRAINING)) continue;
            Stream.concat(
                            Stream.ofNullable(move.phase() == Move.Phase.DRAINING ? move.draining() : null),
                            move.sources().stream())
                    .filter(name -> snapshot.state()
                            .claim(name)
                            .map(NodeClaim::pool)
                            .orElse(move.pool())
                            .equals(pool.name()))
                    .findFirst()
                    .ifPresent(disrupted::add);
        }
        int size = nodes;
        Optional<DisruptionBudget> strictest = strictest(pool, reason, size, snapshot.now());
        int allowed =
                Math.max(minimum, strictest.map(budget -> allows(budget, size)).orElse(Integer.MAX_VALUE));
        return new Budgets(
                pool.name(),
                allowed,
                disrupted,
                strictest
                        .map(budget -> describe(budget, allowed, snapshot.now()))
                        .orElse(""));
    }

    private static boolean blocked(NodeClaim claim, Snapshot snapshot) {
        return StalledDrains.is(claim, snapshot)
                && (claim.problem() != null || snapshot.podsOn(claim).stream().anyMatch(Pod::movable));
    }

    /** How many more nodes may start to go. */
    public int left() {
        return Math.max(0, allowed - disrupted.size());
    }

    /** How many of so many nodes may be disrupted at once, at a given time. */
    public static int allowed(NodePool pool, @Nullable Reason reason, int nodes, Instant at) {
        return strictest(pool, reason, nodes, at)
                .map(budget -> allows(budget, nodes))
                .orElse(Integer.MAX_VALUE);
    }

    /** Of the budgets that are in force for the reason, the one that allows fewest. */
    private static Optional<DisruptionBudget> strictest(NodePool pool, @Nullable Reason reason, int nodes, Instant at) {
        return pool.disruption().budgets().stream()
                .filter(budget -> budget.reasons().isEmpty()
                        || (reason != null && budget.reasons().contains(reason)))
                .filter(budget -> budget.schedule() == null
                        || unreadable(budget)
                        || budget.schedule().openAt(at))
                .min(Comparator.comparingInt(budget -> allows(budget, nodes)))
                .or(() -> reason == null ? Optional.of(FALLBACK) : Optional.empty());
    }

    private static int allows(DisruptionBudget budget, int nodes) {
        return unreadable(budget) ? 0 : budget.of(nodes);
    }

    private static boolean unreadable(DisruptionBudget budget) {
        return budget.schedule() != null && budget.schedule().problem().isPresent();
    }

    private static String describe(DisruptionBudget budget, int allowed, Instant now) {
        if (unreadable(budget))
            return budget.describe() + ", has a schedule that cannot be read, and so allows no disruption";
        String until = Optional.ofNullable(budget.schedule())
                .flatMap(schedule -> schedule.closesAt(now))
                .map(end -> " until " + end)
                .orElse("");
        return "%s, allows %s%s"
                .formatted(
                        budget.describe(),
                        allowed == 0 ? "no disruption" : TextFormat.count(allowed, "node") + " at a time",
                        until);
    }

    public Blocker spent() {
        return Blocker.Kind.DISRUPTION_BUDGET.because("the disruption budget of pool %s, %s".formatted(pool, limit)
                + (allowed == 0 || disrupted.isEmpty() ? "" : ", and is taken by " + TextFormat.some(disrupted)));
    }
}
