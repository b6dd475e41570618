package sh.tenon.core.disruption.method;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import sh.tenon.core.TextFormat;
import sh.tenon.core.disruption.move.Command;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.DisruptionBlockers;
import sh.tenon.core.disruption.policy.SavingsThreshold;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.state.NodeClaim;

/** Decides how to bring each pool that has {@code replicas} to that many nodes. */
public final class StaticPools {

    private StaticPools() {}

    public static List<Command> plan(Snapshot snapshot) {
        var commands = new ArrayList<Command>();
        for (NodePool pool : snapshot.pools()) {
            Integer replicas = pool.replicas();
            if (replicas == null || pool.deleting() || !snapshot.serves(pool.name()) || snapshot.asleep(pool.name()))
                continue;
            List<NodeClaim> staying = snapshot.claimsOf(pool.name()).stream()
                    .filter(claim -> !claim.terminating())
                    .toList();
            Set<String> markedForDisruption = Candidate.markedForDisruption(snapshot);
            // While a node and its replacement both run they count as one, and either may be the one that stays.
            long leaving = staying.stream()
                    .filter(claim -> markedForDisruption.contains(claim.name()))
                    .count();
            boolean moving = leaving > 0 || staying.stream().anyMatch(claim -> claim.moveId() != null);
            if (staying.size() < replicas) {
                commands.add(new Command.ScaleOut(pool, replicas - staying.size()));
            } else if (staying.size() > replicas && !moving) {
                commands.add(scaleIn(snapshot, pool, staying, replicas));
            }
        }
        return commands;
    }

    /** As in Karpenter, scaling in is the owner's own request: budgets do not delay it, and protected nodes go last. */
    private static Command scaleIn(Snapshot snapshot, NodePool pool, List<NodeClaim> staying, int replicas) {
        var blockers = new DisruptionBlockers(snapshot);
        Predicate<NodeClaim> isProtected =
                claim -> snapshot.nodeOf(claim).flatMap(DisruptionBlockers::of).isPresent()
                        || blockers.of(snapshot.podsOn(claim)).isPresent();
        List<NodeClaim> surplus = staying.stream()
                .sorted(Comparator.comparing((NodeClaim claim) -> claim.phase() == NodeClaim.Phase.INITIALIZED)
                        .thenComparing(isProtected::test)
                        .thenComparingDouble(claim -> SavingsThreshold.weight(snapshot.podsOn(claim)))
                        .thenComparing(NodeClaim::name))
                .limit(staying.size() - replicas)
                .filter(claim -> claim.machine() != null)
                .toList();
        return new Command.ScaleIn(
                surplus, "pool %s wants only %s".formatted(pool.name(), TextFormat.count(replicas, "node")));
    }
}
