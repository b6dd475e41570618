package sh.tenon.core.provisioning;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.ClusterView;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pass.Timers;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.provisioning.launch.LimitUsage;
import sh.tenon.core.provisioning.launch.NodePoolSupplies;
import sh.tenon.core.provisioning.reservation.ConsolidatingPods;
import sh.tenon.core.provisioning.reservation.FuturePods;
import sh.tenon.core.provisioning.reservation.HeadroomPods;
import sh.tenon.core.provisioning.reservation.LoadForecast;
import sh.tenon.core.provisioning.reservation.PartialViewFilter;
import sh.tenon.core.provisioning.reservation.PodDemand;
import sh.tenon.core.provisioning.reservation.PodReservations;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.scheduling.model.PlannedNode;
import sh.tenon.core.scheduling.model.SchedulingPlan;
import sh.tenon.core.scheduling.model.SchedulingProblem;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PoolHealth;
import sh.tenon.core.state.WorkloadHealth;

/**
 * Decides which nodes to buy for the pods that have no room. It changes nothing: {@link Provisioner} launches what it
 * returns. Pods are planned in batches, so that a workload whose earlier nodes did not help cannot hold up the others.
 */
public final class ProvisioningPlanner {
    private static final Duration SOLVE_TIME = Duration.ofSeconds(10);

    /** @param heldBack the pods for which nothing may be bought now, each with its reason */
    record Batches(Map<ProbeLaunches.Batch, List<Pod>> pods, List<Unschedulable> heldBack) {}

    /**
     * What to do for one batch.
     *
     * @param holdUntil set if more pods are on their way, so that the launch is to wait until then
     * @param reservations those from which the plan was made
     */
    record BatchPlan(
            SchedulingPlan plan,
            PodReservations reservations,
            List<PlannedNode> nodes,
            List<Unschedulable> refused,
            @Nullable Instant holdUntil) {}

    private ProvisioningPlanner() {}

    static Batches batches(Snapshot snapshot) {
        List<Pod> unreserved = PodDemand.of(snapshot).all().isEmpty()
                ? List.of()
                : ConsolidatingPods.leftOut(PodReservations.of(snapshot), snapshot)
                        .unreserved();
        if (unreserved.isEmpty()) return new Batches(Map.of(), List.of());
        if (!snapshot.running()) {
            String reason = snapshot.state().settings().paused()
                    ? "Tenon is paused for this cluster"
                    : "this cluster is being disconnected from Tenon";
            return new Batches(
                    Map.of(),
                    unreserved.stream()
                            .map(pod -> new Unschedulable(pod, Unschedulable.Kind.UNAVAILABLE, reason))
                            .toList());
        }
        if (snapshot.state().sleep().whole())
            return new Batches(
                    Map.of(), SleepingPods.all(unreserved, snapshot.state().sleep()));
        return inBatches(snapshot, unreserved);
    }

    static Batches inBatches(Snapshot snapshot, List<Pod> unreserved) {
        var probes = new ProbeLaunches(snapshot);
        List<Unschedulable> heldBack = probes.heldBack(unreserved);
        Set<String> held = heldBack.stream().map(entry -> entry.pod().key()).collect(Collectors.toSet());
        return new Batches(
                unreserved.stream()
                        .filter(pod -> !held.contains(pod.key()))
                        .collect(Collectors.groupingBy(probes::batchOf)),
                heldBack);
    }

    static BatchPlan plan(Snapshot snapshot, ProbeLaunches.Batch batch, List<Pod> pods, Timers timers) {
        PodReservations all = PodReservations.of(snapshot);
        var room = new PodReservations(
                batch.refused() ? withRunningNodesClosed(all.hosts(), snapshot) : all.hosts(), all.reserved(), pods);
        SchedulingProblem problem = problem(snapshot, room, NodePoolSupplies.of(snapshot, batch.restricted()));
        SchedulingPlan plan = Scheduler.solve(problem, timers.timer(SOLVE_TIME));
        if (!batch.restricted()) plan = aheadOfRisingLoad(plan, problem, snapshot, timers);
        var refused = new ArrayList<>(plan.unschedulable());
        refused.addAll(UnboundPodDiagnosis.among(pods, plan.placements(), snapshot));
        Instant holdUntil = Batcher.holdUntil(plan, snapshot).orElse(null);
        List<PlannedNode> nodes = holdUntil == null && batch.restricted()
                ? new ProbeLaunches(snapshot).shrunk(plan, problem)
                : plan.nodes();
        return new BatchPlan(plan, room, nodes, refused, holdUntil);
    }

    /** The same pods on larger nodes, if a pool's load is rising and that adds little to the price. */
    private static SchedulingPlan aheadOfRisingLoad(
            SchedulingPlan plan, SchedulingProblem problem, Snapshot snapshot, Timers timers) {
        List<NodePool> pools =
                plan.nodes().stream().map(PlannedNode::pool).distinct().toList();
        double allowance = pools.stream()
                .mapToDouble(pool -> LoadForecast.allowance(pool, snapshot))
                .sum();
        if (allowance == 0) return plan;
        List<NodePoolSupply> larger = problem.supplies().stream()
                .filter(supply -> pools.contains(supply.pool()))
                .map(supply -> LoadForecast.withoutSmallTypes(supply, snapshot))
                .toList();
        SchedulingPlan ahead = Scheduler.solve(problem.withSupplies(larger), timers.timer(SOLVE_TIME));
        return ahead.unschedulable().isEmpty() && ahead.hourlyCost() <= plan.hourlyCost() + allowance ? ahead : plan;
    }

    /** When the first back-off ends that may be holding a launch back. */
    static Optional<Instant> nextRetry(Snapshot snapshot) {
        return Stream.concat(
                        snapshot.state().all(PoolHealth.class).stream()
                                .flatMap(health -> Stream.of(health.retryAt(), health.probeAt())),
                        snapshot.state().all(WorkloadHealth.class).stream().map(WorkloadHealth::probeAt))
                .filter(snapshot.now()::isBefore)
                .min(Comparator.naturalOrder());
    }

    /** What a pass would solve now if it served every pool. */
    public static SchedulingProblem problem(Snapshot snapshot) {
        return problem(
                snapshot,
                PodReservations.of(snapshot),
                snapshot.pools().stream()
                        .map(pool -> NodePoolSupplies.of(snapshot, pool))
                        .toList());
    }

    /** The pods without a reservation, on this room and these supplies. On a partial view, only those that {@link PartialViewFilter} lets through. */
    public static SchedulingProblem problem(Snapshot snapshot, PodReservations room, List<NodePoolSupply> supplies) {
        ClusterView cluster = snapshot.cluster();
        return new SchedulingProblem(
                cluster.partial() ? PartialViewFilter.among(room.unreserved(), snapshot) : room.unreserved(),
                room.hosts(),
                supplies,
                FuturePods.daemonSets(snapshot),
                cluster.storage(),
                cluster.namespaceLabels(),
                LimitUsage.hourlyBudget(snapshot, 0));
    }

    private static List<StateNode> withRunningNodesClosed(List<StateNode> hosts, Snapshot snapshot) {
        Set<String> starting = snapshot.claims().stream()
                .filter(claim -> claim.initializedAt() == null)
                .map(NodeClaim::hostName)
                .collect(Collectors.toSet());
        return hosts.stream()
                .map(host -> starting.contains(host.name()) ? host : host.withOpen(false))
                .toList();
    }

    static String triggerOf(SchedulingPlan plan, Snapshot snapshot) {
        List<Pod> pods =
                plan.nodes().stream().flatMap(node -> node.pods().stream()).toList();
        if (snapshot.state().sleep().waking()) return "waking";
        if (pods.stream().allMatch(PodDemand::isHeadroom))
            return plan.nodes().stream().anyMatch(node -> HeadroomPods.askedFor(node.pool(), snapshot))
                    ? "headroom"
                    : "rising-load";
        return pods.stream().anyMatch(pod -> pod.nodeName() != null) ? "displaced-pods" : "pending-pods";
    }

    /** Pods that were fitted into the spare room of nodes in flight get reservations there, so that they are steered too. */
    static List<StateChange> reserveOnStartingNodes(SchedulingPlan plan, PodReservations room, Snapshot snapshot) {
        Map<String, List<Pod>> byHost = room.unreserved().stream()
                .filter(pod -> plan.placements().containsKey(pod.key()))
                .collect(Collectors.groupingBy(pod -> plan.placements().get(pod.key())));
        var changes = new ArrayList<StateChange>();
        for (NodeClaim claim : snapshot.servedClaims()) {
            List<Pod> added = byHost.get(snapshot.nodeName(claim));
            if (added == null || claim.terminating() || claim.openedAt() != null || claim.moveId() != null) continue;
            changes.add(PodReservations.extend(claim, room.reservedOn(claim), added, snapshot));
        }
        return changes;
    }
}
