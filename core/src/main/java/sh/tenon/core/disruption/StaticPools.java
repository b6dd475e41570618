package sh.tenon.core.disruption;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import sh.tenon.core.Words;
import sh.tenon.core.cluster.HostPort;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodShape;
import sh.tenon.core.cluster.Toleration;
import sh.tenon.core.launch.Launcher;
import sh.tenon.core.launch.Supplies;
import sh.tenon.core.lifecycle.Terminations;
import sh.tenon.core.pass.Change;
import sh.tenon.core.pass.Pass;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.Plan;
import sh.tenon.core.scheduling.PlannedNode;
import sh.tenon.core.scheduling.Problem;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.scheduling.Supply;
import sh.tenon.core.state.Claim;
import sh.tenon.core.state.Termination;

/** Keeps each pool that has {@code replicas} at that many nodes. */
public final class StaticPools {
    private static final int MOST_AT_ONCE = 200;
    private static final Duration SLICE = Duration.ofMillis(700);

    private StaticPools() {}

    static void run(Pass pass, Snapshot snapshot) {
        for (NodePool pool : snapshot.pools()) {
            Integer replicas = pool.replicas();
            if (replicas == null || pool.deleting() || !snapshot.serves(pool.name())) continue;
            List<Claim> staying = snapshot.claimsOf(pool.name()).stream()
                    .filter(claim -> !claim.terminating())
                    .toList();
            Set<String> spokenFor = Moves.spokenFor(snapshot);
            // While a node and its replacement both run they count as one, and either may be the one that stays.
            long leaving = staying.stream()
                    .filter(claim -> spokenFor.contains(claim.name()))
                    .count();
            boolean moving = leaving > 0 || staying.stream().anyMatch(claim -> claim.moveId() != null);
            if (staying.size() < replicas) {
                grow(pass, pool, replicas - staying.size());
            } else if (staying.size() > replicas && !moving) {
                shrink(pass, snapshot, staying, replicas);
            }
        }
    }

    static Plan plan(Snapshot snapshot, Supply supply, int count) {
        return plan(Planner.problem(snapshot, List.of(), List.of(), List.of()), supply, count);
    }

    /** That many nodes of the cheapest kind, or fewer with the reason, under the setting's DaemonSets and budget. */
    public static Plan plan(Problem setting, Supply supply, int count) {
        NodePool pool = supply.pool();
        // Stand-ins that ask for nothing but the same port get a node each.
        PodShape shape = PodShape.builder("static", Resources.of(0, 0, 1))
                .tolerations(List.of(Toleration.EVERYTHING))
                .hostPorts(List.of(new HostPort(HostPort.ANY_ADDRESS, 0, "TCP")))
                .build();
        List<Pod> standIns = IntStream.range(0, count)
                .mapToObj(i -> Pod.builder(pool.name() + "-" + i, shape).build())
                .toList();
        Plan plan = Scheduler.solve(setting.with()
                .pods(standIns)
                .hosts(List.of())
                .supplies(List.of(onDemand(supply, count)))
                .build());
        List<PlannedNode> nodes = plan.nodes().stream()
                .map(node -> new PlannedNode(
                        pool, node.choices(), node.pickedLabels(), List.of(), node.requested(), node.hourlyCost()))
                .toList();
        return new Plan(nodes, Map.of(), plan.unschedulable());
    }

    /** The pool as one that the packer will buy from. */
    static Supply onDemand(Supply supply, int mostNodes) {
        return supply.with()
                .pool(supply.pool().withReplicas(null))
                .maxNewNodes(Math.min(supply.maxNewNodes(), mostNodes))
                .build();
    }

    private static void grow(Pass pass, NodePool pool, int missing) {
        Snapshot snapshot = pass.snapshot();
        Plan plan = plan(snapshot, Supplies.of(snapshot, pool), Math.min(missing, MOST_AT_ONCE));
        plan.unschedulable().stream()
                .findFirst()
                .ifPresent(refused -> pass.event(ClusterEvent.on(
                        pool, true, "ReplicasMissing", "the pool cannot reach its replicas: " + refused.reason())));
        Launcher.launch(pass, plan.nodes(), "static-replicas", null);
    }

    /** As in Karpenter, scaling in is the owner's own request: budgets do not delay it, and protected nodes go last. */
    private static void shrink(Pass pass, Snapshot snapshot, List<Claim> staying, int replicas) {
        var protections = new Protections(snapshot);
        Predicate<Claim> shielded =
                claim -> snapshot.nodeOf(claim).flatMap(Protections::of).isPresent()
                        || protections.of(snapshot.podsOn(claim)).isPresent();
        List<Claim> surplus = staying.stream()
                .sorted(Comparator.comparing((Claim claim) -> claim.phase() == Claim.Phase.INITIALIZED)
                        .thenComparing(shielded::test)
                        .thenComparingDouble(claim -> Toll.weight(snapshot.podsOn(claim)))
                        .thenComparing(Claim::name))
                .limit(staying.size() - replicas)
                .filter(claim -> claim.machine() != null)
                .toList();
        var changes = new ArrayList<Change>();
        BooleanSupplier late = pass.timer(SLICE);
        for (Claim claim : surplus) {
            if (late.getAsBoolean()) break;
            Node node = snapshot.nodeOf(claim).orElse(null);
            if (node != null && Closing.closeAndList(pass, node).isEmpty()) continue;
            String reason = "pool %s wants only %s".formatted(claim.pool(), Words.count(replicas, "node"));
            changes.add(Terminations.start(claim, Termination.Cause.SCALED_IN, reason, pass.now()));
        }
        pass.ledger().commit(changes);
        if (!changes.isEmpty()) pass.wakeIn(Duration.ZERO);
    }
}
