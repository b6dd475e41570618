package sh.tenon.core.disruption.simulation;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.DriftCircuitBreaker;
import sh.tenon.core.disruption.policy.SavingsThreshold;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.provisioning.ProvisioningPlanner;
import sh.tenon.core.provisioning.launch.LimitUsage;
import sh.tenon.core.provisioning.launch.NodePoolSupplies;
import sh.tenon.core.provisioning.reservation.PodDemand;
import sh.tenon.core.provisioning.reservation.PodReservations;
import sh.tenon.core.provisioning.reservation.StateNodes;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.scheduling.model.PlannedNode;
import sh.tenon.core.scheduling.model.SchedulingPlan;
import sh.tenon.core.scheduling.model.SchedulingProblem;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.DisruptionBackoff;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;
import sh.tenon.core.state.Shortfall;
import sh.tenon.core.state.UnavailableOfferings;

/**
 * Finds the cheapest new nodes that let some others go. The packer proposes nodes for their pods, and a {@link
 * DrainSimulation} shows whether kube-scheduler would place them all. If it would not, nodes are added for the pods
 * that are left, twice at most.
 */
public final class ReplacementPlanner {
    /** Few enough for one pass to launch. */
    public static final int MAX_REPLACEMENTS = 8;

    private static final int MAX_TOP_UPS = 2;
    private static final int ORDERS_TO_TRY = 4;

    private static final Set<Unschedulable.Kind> AT_A_LIMIT =
            Set.of(Unschedulable.Kind.POOL_LIMIT, Unschedulable.Kind.COST_CAP);

    private final Snapshot snapshot;
    private final SimulatedCluster simulated;
    private final List<NodePoolSupply> supplies;
    private final BooleanSupplier outOfTime;

    /** Whether a replacement may exceed a limit or the cap by its source. */
    private final boolean mayExceed;

    public ReplacementPlanner(
            Snapshot snapshot, SimulatedCluster simulated, List<NodePoolSupply> supplies, BooleanSupplier outOfTime) {
        this(snapshot, simulated, supplies, outOfTime, /* mayExceed= */ true);
    }

    private ReplacementPlanner(
            Snapshot snapshot,
            SimulatedCluster simulated,
            List<NodePoolSupply> supplies,
            BooleanSupplier outOfTime,
            boolean mayExceed) {
        this.mayExceed = mayExceed;
        this.snapshot = snapshot;
        this.simulated = simulated;
        this.supplies = supplies;
        this.outOfTime = outOfTime;
    }

    /** A planner whose replacements stay within every limit and the cap while their source still runs. */
    public ReplacementPlanner withinLimits() {
        return new ReplacementPlanner(snapshot, simulated, supplies, outOfTime, /* mayExceed= */ false);
    }

    /** What moves may launch: nothing in a pool whose new nodes are failing, and nothing that EC2 has warned of. */
    public static List<NodePoolSupply> supplies(Snapshot snapshot, boolean spotOnly) {
        Set<String> atRisk = snapshot.state().all(DisruptionBackoff.class).stream()
                .filter(backoff -> backoff.kind() == DisruptionBackoff.Kind.OFFERING
                        && snapshot.now().isBefore(backoff.until()))
                .map(DisruptionBackoff::subject)
                .collect(Collectors.toSet());
        var supplies = new ArrayList<NodePoolSupply>();
        for (NodePoolSupply supply : NodePoolSupplies.of(snapshot)) {
            Optional<String> halted =
                    DriftCircuitBreaker.halted(snapshot, supply.pool().name());
            if (halted.isPresent()) {
                supplies.add(supply.with()
                        .types(List.of())
                        .notes(List.of(halted.get()))
                        .build());
            } else if (spotOnly || !atRisk.isEmpty()) {
                supplies.add(supply.withTypes(supply.types().stream()
                        .map(type -> safer(type, atRisk, spotOnly))
                        .filter(type -> !type.offerings().isEmpty())
                        .toList()));
            } else {
                supplies.add(supply);
            }
        }
        return supplies;
    }

    /** The cheapest way found to do without the sources whose replacements cost no more than this an hour. */
    public ReplacementPlan replace(List<Candidate> sources, double max) {
        ReplacementPlan best = cheapest(sources, max);
        boolean limited = snapshot.registration().maxHourlyCost() != null
                || supplies.stream().anyMatch(supply -> !supply.pool().limits().isEmpty());
        if (!limited || sources.size() > 1 || !(best instanceof ReplacementPlan.Viable viable)) return best;
        ReplacementPlanner withinLimits = withinLimits();
        if (alternative(sources.get(0), viable.replacements(), AT_A_LIMIT).isPresent())
            return withinLimits.cheapest(sources, max);
        if (!several(best)) return best;
        // If the move is called off, what exceeds a limit is drained at once, and that must be one node at most.
        if (withinLimits.cheapest(sources, max) instanceof ReplacementPlan.Viable within) return within;
        List<NodePoolSupply> single = supplies.stream()
                .map(supply -> supply.withMaxNewNodes(Math.min(1, supply.maxNewNodes())))
                .toList();
        ReplacementPlan one = new ReplacementPlanner(snapshot, simulated, single, outOfTime).cheapest(sources, max);
        return several(one)
                ? new ReplacementPlan.Impossible(
                        "its pods need several nodes, which a limit or the cost cap has no room for")
                : one;
    }

    private static boolean several(ReplacementPlan plan) {
        return plan instanceof ReplacementPlan.Viable viable
                && viable.replacements().size() > 1;
    }

    private ReplacementPlan cheapest(List<Candidate> sources, double max) {
        Set<String> names = sources.stream().map(source -> source.node().name()).collect(Collectors.toSet());
        List<Pod> pods = sources.stream()
                .flatMap(source -> simulated.movable(source.node().name()).stream())
                .toList();
        List<StateNode> others = simulated.hosts().stream()
                .filter(host -> !names.contains(host.name()))
                .toList();
        SchedulingPlan packed = solve(sources, pods, others, List.of());
        if (!packed.unschedulable().isEmpty()) return impossible(packed.unschedulable());
        if (packed.hourlyCost() > max) return new ReplacementPlan.TooExpensive();
        List<StateNode> closed =
                others.stream().map(host -> host.withOpen(false)).toList();
        ReplacementPlan best = toppedUp(sources, packed.nodes(), closed, max);
        boolean asPacked = best instanceof ReplacementPlan.Viable viable
                && viable.replacements().equals(packed.nodes());
        if (asPacked || packed.placements().isEmpty()) return best;

        // The scheduler prefers an empty node to the gaps that the packer counted on, so try without them.
        SchedulingPlan apart = solve(sources, pods, closed, List.of());
        if (!apart.unschedulable().isEmpty()) return best;
        double toBeat = best instanceof ReplacementPlan.Viable viable ? viable.hourlyCost() : max;
        return toppedUp(sources, apart.nodes(), closed, toBeat) instanceof ReplacementPlan.Viable better
                ? better
                : best;
    }

    /**
     * Nodes for the source's pods, and for as many of some pending pods as can be beside them; at least one. One larger node is
     * tried first, since among several the scheduler deals the pods out in its own way.
     */
    public ReplacementPlan replaceWithRoomFor(Candidate source, List<Pod> pending) {
        return replaceWithRoomFor(source, pending, 1) instanceof ReplacementPlan.Viable one
                ? one
                : withinLimits().replaceWithRoomFor(source, pending, MAX_REPLACEMENTS);
    }

    private ReplacementPlan replaceWithRoomFor(Candidate source, List<Pod> pending, int maxNodes) {
        List<StateNode> closed = closedWithout(source);
        var pods = new ArrayList<>(simulated.movable(source.node().name()));
        pods.addAll(pending);
        List<NodePoolSupply> offered = supplies.stream()
                .filter(supply -> supply.pool().name().equals(source.pool().name()))
                .map(supply -> supply.withMaxNewNodes(Math.min(maxNodes, supply.maxNewNodes())))
                .toList();
        SchedulingPlan plan = Scheduler.solve(problem(pods, closed, offered, uncounted(List.of(source)), 0), outOfTime);
        List<Unschedulable> lost = plan.unschedulable().stream()
                .filter(refused -> refused.pod().nodeName() != null)
                .toList();
        if (!lost.isEmpty()) return impossible(lost);
        if (plan.unschedulable().size() == pending.size()) return impossible(plan.unschedulable());
        return toppedUp(List.of(source), plan.nodes(), closed, Double.POSITIVE_INFINITY);
    }

    private List<StateNode> closedWithout(Candidate source) {
        return simulated.hosts().stream()
                .filter(host -> !host.name().equals(source.node().name()))
                .map(host -> host.withOpen(false))
                .toList();
    }

    /** A static pool's node is replaced by exactly one other, which is of a type that holds its pods. */
    public ReplacementPlan replaceStatic(Candidate source) {
        ReplacementPlan plan = planStatic(source);
        return alternative(
                        source,
                        plan instanceof ReplacementPlan.Viable viable ? viable.replacements() : List.of(),
                        EnumSet.complementOf(EnumSet.of(Unschedulable.Kind.NOT_HANDLED)))
                .<ReplacementPlan>map(pod -> new ReplacementPlan.Impossible(
                        "pending pods of %s would take its replacement, and leave its own pods without room"
                                .formatted(pod.workload())))
                .orElse(plan);
    }

    private ReplacementPlan planStatic(Candidate source) {
        NodePoolSupply supply = supplies.stream()
                .filter(each -> each.pool().name().equals(source.pool().name()))
                .findFirst()
                .orElseThrow();
        List<StateNode> closed = closedWithout(source);
        List<Pod> pods = simulated.movable(source.node().name());
        SchedulingProblem problem =
                problem(pods, closed, List.of(StaticPoolPlanner.onDemand(supply, 1)), uncounted(List.of(source)), 0);
        SchedulingPlan plan =
                pods.isEmpty() ? StaticPoolPlanner.plan(snapshot, supply, 1) : Scheduler.solve(problem, outOfTime);
        // With nothing to move, the node need not wait for its successor.
        if (pods.isEmpty()
                && plan.nodes().isEmpty()
                && !StaticPoolPlanner.plan(problem, problem.supplies().get(0), 1)
                        .nodes()
                        .isEmpty()) return new ReplacementPlan.Viable(List.of(source), List.of());
        return plan.unschedulable().isEmpty()
                ? new ReplacementPlan.Viable(List.of(source), plan.nodes())
                : impossible(plan.unschedulable());
    }

    static SchedulingProblem problem(
            Snapshot snapshot, List<Pod> pods, List<StateNode> hosts, List<NodePoolSupply> supplies) {
        return ProvisioningPlanner.problem(snapshot, new PodReservations(hosts, Map.of(), pods), supplies);
    }

    static double cost(List<PlannedNode> nodes) {
        return nodes.stream().mapToDouble(PlannedNode::hourlyCost).sum();
    }

    /** Adds nodes for the pods that the simulation leaves without one, for as long as the price allows. */
    private ReplacementPlan toppedUp(
            List<Candidate> sources, List<PlannedNode> planned, List<StateNode> closed, double max) {
        var nodes = new ArrayList<>(planned);
        boolean forced = Double.isInfinite(max);
        for (int round = 0; cost(nodes) <= max; round++) {
            if (!forced && (nodes.size() > MAX_REPLACEMENTS || (round > 0 && outOfTime.getAsBoolean()))) break;
            List<Pod> stranded = simulate(sources, nodes, forced).stranded();
            if (stranded.isEmpty())
                return new ReplacementPlan.Viable(
                        sources, round == 0 ? List.copyOf(nodes) : withoutSpare(sources, nodes, forced));
            if (round == MAX_TOP_UPS) {
                return new ReplacementPlan.Impossible(
                        "kube-scheduler would leave a pod of %s without a node, or put it beside a replica that it is kept apart from"
                                .formatted(stranded.get(0).workload()));
            }
            SchedulingPlan more = solve(sources, stranded, closed, nodes);
            if (!more.unschedulable().isEmpty()) return impossible(more.unschedulable());
            nodes.addAll(more.nodes());
        }
        return new ReplacementPlan.TooExpensive();
    }

    private SimulatedCluster.Result simulate(List<Candidate> sources, List<PlannedNode> nodes, boolean forced) {
        List<StateNode> added = IntStream.range(0, nodes.size())
                .mapToObj(i -> simulated.hostFor(nodes.get(i), "planned:" + i))
                .toList();
        var simulation = new DrainSimulation(
                simulated,
                sources,
                added,
                new ReplicaSpreadCheck(sources, SavingsThreshold.listed(sources) - cost(nodes), snapshot));
        return (forced
                        ? simulation.forced(0)
                        : simulation.inWaves(EvictionOrder.LARGEST_FIRST, ORDERS_TO_TRY, /* mostly= */ false))
                .result();
    }

    /** Nodes that were added for stranded pods can leave earlier ones with none. With more nodes than pods, some are spare. */
    private List<PlannedNode> withoutSpare(List<Candidate> sources, List<PlannedNode> nodes, boolean forced) {
        int pods = sources.stream()
                .mapToInt(source -> simulated.movable(source.node().name()).size())
                .sum();
        var kept = new ArrayList<>(nodes);
        for (int i = 0; i < kept.size() && kept.size() > pods; i++) {
            var fewer = new ArrayList<>(kept);
            fewer.remove(i);
            if (simulate(sources, fewer, forced).stranded().isEmpty()) kept.remove(i--);
        }
        return List.copyOf(kept);
    }

    /**
     * The claims that do not count against limits and the cap when their own replacements are bought. The source of a move
     * with several must count, since the move may end half done. So must one whose replacement would be taken by
     * pods that wait for a limit.
     */
    private List<NodeClaim> uncounted(List<Candidate> sources) {
        Candidate source = sources.get(0);
        return !mayExceed
                        || sources.size() > 1
                        || alternative(source, List.of(), AT_A_LIMIT).isPresent()
                ? List.of()
                : List.of(source.claim());
    }

    /** A pod that gets no node of its own for one of these reasons, and so would take the room meant for the source's pods. */
    private Optional<Pod> alternative(
            Candidate source, List<PlannedNode> replacements, Set<Unschedulable.Kind> reasons) {
        if (source.empty()) return Optional.empty();
        Set<String> waiting = snapshot.state().status().waiting().stream()
                .filter(entry -> reasons.contains(entry.kind()))
                .map(PassStatus.Waiting::workload)
                .collect(Collectors.toCollection(HashSet::new));
        // These have taken a replacement before, or have found no room since they were evicted.
        snapshot.state().all(Shortfall.class).stream()
                .filter(shortfall -> source.pool().replicas() != null && shortfall.evicted())
                .forEach(shortfall -> waiting.add(shortfall.workload()));
        List<StateNode> rooms = Stream.concat(
                        Stream.of(StateNodes.of(source.claim(), snapshot)
                                .withTaints(source.pool().template().taints())),
                        replacements.stream().map(node -> node.asHost("planned")))
                .toList();
        return PodDemand.of(snapshot).pending().stream()
                .filter(pod -> waiting.contains(pod.workload()))
                .filter(pod -> rooms.stream()
                        .anyMatch(room -> pod.spec().requests().fitsIn(room.allocatable())
                                && pod.spec().matchesNode(room.name(), room.labels(), room.taints())))
                .findFirst();
    }

    private SchedulingProblem problem(
            List<Pod> pods,
            List<StateNode> hosts,
            List<NodePoolSupply> offered,
            List<NodeClaim> uncounted,
            double promised) {
        List<NodePoolSupply> freed = offered.stream()
                .map(supply -> supply.withUsed(supply.used()
                        .minus(Resources.sum(
                                uncounted.stream()
                                        .filter(claim -> claim.pool()
                                                .equals(supply.pool().name()))
                                        .toList(),
                                NodeClaim::charge))))
                .toList();
        return problem(snapshot, pods, hosts, freed)
                .withHourlyBudget(LimitUsage.hourlyBudget(
                        snapshot,
                        uncounted.stream().mapToDouble(NodeClaim::hourlyCost).sum() - promised));
    }

    private SchedulingPlan solve(
            List<Candidate> sources, List<Pod> pods, List<StateNode> hosts, List<PlannedNode> planned) {
        var left = new ArrayList<NodePoolSupply>();
        for (NodePoolSupply supply : supplies) {
            List<PlannedNode> own = planned.stream()
                    .filter(node -> node.pool().name().equals(supply.pool().name()))
                    .toList();
            left.add(supply.with()
                    .used(supply.used().plus(Resources.sum(own, PlannedNode::charge)))
                    .maxNewNodes(Math.max(0, supply.maxNewNodes() - own.size()))
                    .build());
        }

        double highestCost = planned.stream()
                .mapToDouble(node -> node.choices().stream()
                        .mapToDouble(choice -> choice.hourlyCost(node.pool().priceTerms()))
                        .max()
                        .orElseThrow())
                .sum();
        return Scheduler.solve(problem(pods, hosts, left, uncounted(sources), highestCost), outOfTime);
    }

    private static ReplacementPlan impossible(List<Unschedulable> refused) {
        Unschedulable first = refused.get(0);
        if (first.pod().owner() == null && first.pod().nodeName() == null)
            return new ReplacementPlan.Impossible("no other node can be launched: " + first.reason());
        return new ReplacementPlan.Impossible(
                "there is no other room for %s: %s".formatted(first.pod().workload(), first.reason()));
    }

    private static NodeType safer(NodeType type, Set<String> atRisk, boolean spotOnly) {
        List<Offering> offerings = type.offerings().stream()
                .filter(offering -> !spotOnly || offering.capacityType() == CapacityType.SPOT)
                .filter(offering -> !atRisk.contains(UnavailableOfferings.offering(
                        type.name(), offering.zone(), offering.capacityType().label())))
                .toList();
        return offerings.size() == type.offerings().size() ? type : type.withOfferings(offerings);
    }
}
