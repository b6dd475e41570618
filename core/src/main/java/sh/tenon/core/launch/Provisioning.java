package sh.tenon.core.launch;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.Change;
import sh.tenon.core.pass.ClusterView;
import sh.tenon.core.pass.Pass;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.scheduling.Plan;
import sh.tenon.core.scheduling.PlannedNode;
import sh.tenon.core.scheduling.Problem;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.scheduling.Supply;
import sh.tenon.core.scheduling.Unschedulable;
import sh.tenon.core.state.Claim;
import sh.tenon.core.state.PoolHealth;

/** The step that buys nodes for pods that have no room. */
public final class Provisioning {
    private static final Duration SOLVE_TIME = Duration.ofSeconds(10);

    /** After this long, a pod that seems to fit on a running node is not about to be bound there. */
    static final Duration BINDS_WITHIN = Duration.ofMinutes(2);

    private Provisioning() {}

    /** What a pass would solve now if it served every pool. */
    public static Problem problem(Snapshot snapshot) {
        return problem(
                snapshot,
                Room.of(snapshot),
                snapshot.pools().stream()
                        .map(pool -> Supplies.of(snapshot, pool))
                        .toList());
    }

    /** The unseated pods, on this room and these supplies. On a partial view, only those that are {@link Urgent}. */
    public static Problem problem(Snapshot snapshot, Room room, List<Supply> supplies) {
        ClusterView cluster = snapshot.cluster();
        return new Problem(
                cluster.partial() ? Urgent.among(room.unseated(), snapshot) : room.unseated(),
                room.hosts(),
                supplies,
                cluster.daemonSets(),
                cluster.storage(),
                cluster.namespaceLabels(),
                Supplies.hourlyBudget(snapshot));
    }

    /** Returns the pending pods that get no node, each with its reason. */
    public static List<Unschedulable> run(Pass pass) {
        Snapshot snapshot = pass.snapshot();
        if (Demand.of(snapshot).all().isEmpty()) return List.of();
        Room room = Rehearsed.leftOut(Room.of(snapshot), snapshot);
        if (room.unseated().isEmpty()) return List.of();
        if (!snapshot.running()) {
            String reason = snapshot.state().controls().paused()
                    ? "Tenon is paused for this cluster"
                    : "this cluster is being disconnected from Tenon";
            return real(room.unseated().stream()
                    .map(pod -> new Unschedulable(pod, Unschedulable.Kind.UNAVAILABLE, reason)));
        }
        Problem problem = problem(snapshot, room, Supplies.of(snapshot));
        Plan plan = Scheduler.solve(problem, pass.timer(SOLVE_TIME));
        var refused = new ArrayList<>(plan.unschedulable());
        refused.addAll(notBinding(plan, room, snapshot));
        Optional<Instant> hold = Batching.holdUntil(plan, snapshot);
        if (hold.isPresent()) {
            pass.wakeAt(hold.get());
        } else {
            refused.addAll(Launcher.launch(pass, withSmallProbes(plan, problem, snapshot), triggerOf(plan), null)
                    .refused());
            pass.ledger().commit(seatsInFlight(plan, room, pass.snapshot()));
        }
        if (refused.stream().anyMatch(entry -> entry.kind() == Unschedulable.Kind.UNAVAILABLE)) {
            snapshot.state().all(PoolHealth.class).stream()
                    .map(PoolHealth::retryAt)
                    .filter(snapshot.now()::isBefore)
                    .forEach(pass::wakeAt);
        }
        return real(refused.stream());
    }

    /** A probe will probably be wasted, so it is bought for one pod and not for as many as one node could hold. */
    private static List<PlannedNode> withSmallProbes(Plan plan, Problem problem, Snapshot snapshot) {
        return plan.nodes().stream()
                .flatMap(node -> {
                    if (!snapshot.state().health(node.pool().name()).probing()) return Stream.of(node);
                    List<PlannedNode> small = Scheduler.solve(problem.with()
                                    .pods(List.of(Collections.min(
                                            node.pods(),
                                            Comparator.comparing(Demand::isStandIn)
                                                    .thenComparing(Pod::key))))
                                    .supplies(problem.supplies().stream()
                                            .filter(supply -> supply.pool()
                                                    .name()
                                                    .equals(node.pool().name()))
                                            .toList())
                                    .hourlyBudget(node.hourlyCost())
                                    .build())
                            .nodes();
                    return small.isEmpty() ? Stream.of(node) : small.stream();
                })
                .toList();
    }

    private static List<Unschedulable> real(Stream<Unschedulable> refused) {
        return refused.filter(
                        entry -> entry.pod().unschedulable() || entry.pod().nodeName() != null)
                .toList();
    }

    private static String triggerOf(Plan plan) {
        List<Pod> pods =
                plan.nodes().stream().flatMap(node -> node.pods().stream()).toList();
        if (pods.stream().allMatch(Demand::isHeadroom)) return "headroom";
        return pods.stream().anyMatch(pod -> pod.nodeName() != null) ? "displaced-pods" : "pending-pods";
    }

    /** Pods that were fitted into the spare room of nodes in flight get seats there, so that they are steered too. */
    private static List<Change> seatsInFlight(Plan plan, Room room, Snapshot snapshot) {
        Map<String, List<Pod>> byHost = room.unseated().stream()
                .filter(pod -> plan.placements().containsKey(pod.key()))
                .collect(Collectors.groupingBy(pod -> plan.placements().get(pod.key())));
        var changes = new ArrayList<Change>();
        for (Claim claim : snapshot.servedClaims()) {
            List<Pod> added = byHost.get(snapshot.nodeOf(claim).map(Node::name).orElse(claim.name()));
            if (added == null || claim.terminating() || claim.openedAt() != null || claim.moveId() != null) continue;
            List<Pod> bound =
                    snapshot.podsOn(claim).stream().filter(Pod::movable).toList();
            changes.add(new Change()
                    .put(claim.withSeats(Room.seatsFor(Stream.of(bound, room.seatedOn(claim), added)
                            .flatMap(List::stream)
                            .toList()))));
        }
        return changes;
    }

    /** Buying more would not help these: Tenon's model and their scheduler disagree, and the owner should know. */
    private static List<Unschedulable> notBinding(Plan plan, Room room, Snapshot snapshot) {
        Instant longAgo = snapshot.now().minus(BINDS_WITHIN);
        var stuck = new ArrayList<Unschedulable>();
        for (Pod pod : room.unseated()) {
            Node node = snapshot.cluster().nodes().get(plan.placements().getOrDefault(pod.key(), ""));
            if (node == null || !pod.unschedulable() || pod.createdAt().isAfter(longAgo)) continue;
            boolean settled = snapshot.claimOf(node.instanceId())
                    .map(claim -> claim.initializedAt() != null
                            && claim.initializedAt().isBefore(longAgo))
                    .orElse(node.createdAt().isBefore(longAgo));
            if (settled) {
                stuck.add(new Unschedulable(
                        pod,
                        Unschedulable.Kind.NOT_HANDLED,
                        "it fits on node %s, so another node would not help; its FailedScheduling event says why it is not bound there"
                                .formatted(node.name())));
            }
        }
        return stuck;
    }
}
