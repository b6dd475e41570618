package sh.tenon.cli.top;

import static java.util.Objects.requireNonNullElse;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.TextFormat;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.explain.Cause;
import sh.tenon.core.explain.ControllerHealth;
import sh.tenon.core.explain.Overview;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;
import sh.tenon.core.state.Termination;

/**
 * One moment of a cluster, as {@code tenon top} shows it.
 *
 * @param nodes every node, whoever launched it, and every claim that has no node yet
 * @param pending the pods without a node, by workload, the longest wait first
 * @param attention what is wrong or switched off, as in {@code status}
 */
public record TopView(
        String cluster,
        Instant at,
        List<Row> nodes,
        List<Pending> pending,
        List<Disruption> disruptions,
        List<Cause> attention) {

    /**
     * @param name the claim's, until it has a node
     * @param hourlyCost null for a node that is not Tenon's
     * @param listPrice for a node that is not Tenon's, its instance's price in the catalog
     */
    public record Row(
            String name,
            String nodePool,
            String instanceType,
            String capacityType,
            String zone,
            String state,
            int pods,
            Fill millicores,
            Fill memoryBytes,
            @Nullable Double hourlyCost,
            @Nullable Double listPrice,
            Instant createdAt) {

        double price() {
            return requireNonNullElse(hourlyCost, requireNonNullElse(listPrice, 0.0));
        }
    }

    /** What pods request, of what there is for them. */
    public record Fill(long requested, long allocatable) {
        double share() {
            return allocatable == 0 ? 0 : (double) requested / allocatable;
        }

        Fill plus(Fill other) {
            return new Fill(requested + other.requested, allocatable + other.allocatable);
        }
    }

    public record Pending(String workload, int pods, Instant since, String reason) {}

    public record Disruption(String cause, String step, List<String> nodes, Instant since, String reason) {}

    /** @param catalog is asked only if some instance is not Tenon's */
    public static TopView of(ControllerHealth controller, List<Node> nodes, List<Pod> pods, Supplier<Catalog> catalog) {
        Map<String, List<Pod>> bound =
                pods.stream().collect(Collectors.groupingBy(pod -> requireNonNullElse(pod.nodeName(), "")));
        List<Move> moves = controller.state().all(Move.class);
        Set<String> moving =
                moves.stream().flatMap(move -> move.sources().stream()).collect(Collectors.toSet());
        var unjoined = new LinkedHashMap<String, NodeClaim>();
        controller
                .claims()
                .forEach(claim -> unjoined.put(claim.machine() == null ? claim.name() : claim.instanceId(), claim));
        var rows = new ArrayList<Row>();
        for (Node node : nodes) {
            NodeClaim claim = unjoined.remove(node.instanceId());
            rows.add(row(
                    node,
                    claim,
                    bound.getOrDefault(node.name(), List.of()),
                    claim != null && moving.contains(claim.name()),
                    catalog));
        }
        for (NodeClaim claim : unjoined.values()) {
            Node expected = Node.builder(claim.hostName(), claim.allocatable())
                    .labels(claim.labels())
                    .createdAt(claim.createdAt())
                    .build();
            rows.add(row(expected, claim, List.of(), false, catalog));
        }
        return new TopView(
                controller.registration().cluster(),
                controller.now(),
                rows,
                pending(bound.getOrDefault("", List.of()), controller),
                disruptions(moves, controller),
                Overview.of(controller).attention());
    }

    /** With only this pool's nodes, and the disruptions of those. A pending pod has no pool yet. */
    public TopView ofPool(String pool) {
        List<Row> own =
                nodes.stream().filter(node -> node.nodePool.equals(pool)).toList();
        Set<String> names = own.stream().map(Row::name).collect(Collectors.toSet());
        return new TopView(
                cluster,
                at,
                own,
                pending,
                disruptions.stream()
                        .filter(each -> !Collections.disjoint(names, each.nodes))
                        .toList(),
                attention);
    }

    public TopView sorted(NodeOrder order) {
        return new TopView(
                cluster, at, nodes.stream().sorted(order.comparator()).toList(), pending, disruptions, attention);
    }

    private static Row row(
            Node node, @Nullable NodeClaim claim, List<Pod> pods, boolean moving, Supplier<Catalog> catalog) {
        Map<String, String> labels = node.labels();
        Resources requested = Resources.sum(pods, pod -> pod.spec().requests());
        String type = labels.getOrDefault(Keys.INSTANCE_TYPE, "");
        String zone = labels.getOrDefault(Keys.ZONE, "");
        // A managed node group says ON_DEMAND or SPOT.
        String capacityType = labels.getOrDefault(
                        Keys.CAPACITY_TYPE, labels.getOrDefault("eks.amazonaws.com/capacityType", ""))
                .toLowerCase(Locale.ROOT)
                .replace('_', '-');
        Double listPrice = claim != null || type.isEmpty()
                ? null
                : catalog.get()
                        .type(type)
                        .map(found -> capacityType.equals("spot")
                                ? found.spotPrices().get(zone)
                                : Double.valueOf(found.onDemandPrice()))
                        .orElse(null);
        return new Row(
                node.name(),
                claim == null ? labels.getOrDefault(Keys.NODE_POOL, "") : claim.pool(),
                type,
                capacityType,
                zone,
                state(node, claim, moving),
                pods.size(),
                new Fill(requested.millicores(), node.allocatable().millicores()),
                new Fill(requested.memoryBytes(), node.allocatable().memoryBytes()),
                claim == null ? null : claim.hourlyCost(),
                listPrice,
                node.createdAt());
    }

    private static String state(Node node, @Nullable NodeClaim claim, boolean moving) {
        if (claim != null && (claim.terminating() || claim.phase() != NodeClaim.Phase.INITIALIZED))
            return ControllerHealth.phase(claim);
        if (node.deletedAt() != null) return "terminating";
        if (moving) return "moving";
        if (!node.ready()) return "not-ready";
        if (node.hasTaint(Taint.ASLEEP)) return "asleep";
        return node.cordoned() ? "cordoned" : "ready";
    }

    private static List<Pending> pending(List<Pod> unbound, ControllerHealth controller) {
        var reasons = new HashMap<String, String>();
        for (NodeClaim claim : controller.claims()) {
            for (NodeClaim.PodReservation reservation : claim.podReservations())
                reasons.put(reservation.pod(), "a node is on its way");
        }
        Map<String, String> refusals = controller.state().status().waiting().stream()
                .collect(Collectors.toMap(
                        PassStatus.Waiting::workload, PassStatus.Waiting::reason, (first, later) -> first));
        return unbound.stream().filter(Pod::movable).collect(Collectors.groupingBy(Pod::workload)).entrySet().stream()
                .map(workload -> {
                    List<Pod> pods = workload.getValue();
                    Pod oldest = Collections.min(
                            pods, Comparator.comparing(Pod::createdAt).thenComparing(Pod::name));
                    String reason = Optional.ofNullable(refusals.get(workload.getKey()))
                            .or(() -> pods.stream()
                                    .flatMap(pod -> Stream.ofNullable(reasons.get(pod.key())))
                                    .findFirst())
                            .orElse(requireNonNullElse(oldest.schedulerMessage(), ""));
                    return new Pending(workload.getKey(), pods.size(), oldest.createdAt(), reason);
                })
                .sorted(Comparator.comparing(Pending::since).thenComparing(Pending::workload))
                .toList();
    }

    /** The moves, and the terminations that are no part of one. */
    private static List<Disruption> disruptions(List<Move> moves, ControllerHealth controller) {
        var found = new ArrayList<Disruption>();
        var ofMoves = new HashSet<String>();
        for (Move move : moves) {
            List<String> claims = Stream.concat(Stream.ofNullable(move.draining()), move.sources().stream())
                    .distinct()
                    .toList();
            ofMoves.addAll(claims);
            List<String> nodes = claims.stream()
                    .flatMap(name -> controller.state().claim(name).stream())
                    .map(NodeClaim::hostName)
                    .toList();
            found.add(new Disruption(
                    move.cause().label(), TextFormat.label(move.phase()), nodes, move.phaseAt(), move.reason()));
        }
        for (NodeClaim claim : controller.claims()) {
            Termination going = claim.termination();
            if (going == null || ofMoves.contains(claim.name())) continue;
            found.add(new Disruption(
                    going.cause().label(),
                    going.drainedAt() == null && going.terminatedAt() == null ? "draining" : "terminating",
                    List.of(claim.hostName()),
                    going.startedAt(),
                    requireNonNullElse(claim.problem(), going.reason())));
        }
        found.sort(Comparator.comparing(Disruption::since));
        return found;
    }
}
