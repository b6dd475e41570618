package sh.tenon.core.provisioning.launch;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongToIntFunction;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.nodeclass.NodeTypes;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.LaunchOption;
import sh.tenon.core.scheduling.model.PlannedNode;

/**
 * Planned nodes that are alike, and that one {@code CreateFleet} request buys.
 *
 * @param choices the nodes' own, less those whose subnet has no room for them
 */
record LaunchBatch(List<PlannedNode> nodes, List<LaunchOption> choices) {
    /** One transaction must hold the launch and all of its claims, with an audit record for each. */
    private static final int MAX_NODES = 25;

    /** Groups like nodes. Those for pods that are being evicted come first. */
    static List<List<PlannedNode>> group(List<PlannedNode> nodes) {
        var groups = new LinkedHashMap<List<Object>, List<PlannedNode>>();
        nodes.stream()
                .sorted(Comparator.comparing(node -> node.pods().stream().noneMatch(pod -> pod.nodeName() != null)))
                .forEach(node -> groups.computeIfAbsent(groupingKey(node), key -> new ArrayList<>())
                        .add(node));
        return List.copyOf(groups.values());
    }

    /** As many of the like nodes as the subnets and the allowance take; empty if not even one has a subnet. */
    static Optional<LaunchBatch> of(List<PlannedNode> alike, int allowed, Subnets subnets) {
        for (int count = Math.min(alike.size(), Math.min(allowed, MAX_NODES)); count > 0; count /= 2) {
            List<PlannedNode> nodes = alike.subList(0, count);
            List<LaunchOption> choices = withAddresses(nodes, subnets);
            if (!choices.isEmpty()) return Optional.of(new LaunchBatch(List.copyOf(nodes), choices));
        }
        return Optional.empty();
    }

    NodePool pool() {
        return nodes.get(0).pool();
    }

    Map<String, String> pickedLabels() {
        return nodes.get(0).pickedLabels();
    }

    CapacityType capacityType() {
        return choices.get(0).offering().capacityType();
    }

    /**
     * EC2 may put every node of a request in one zone, so each zone has to hold them all.
     *
     * @param forPods the addresses of a node with so many pods
     */
    static int addresses(List<PlannedNode> nodes, Subnets subnets, LongToIntFunction forPods) {
        return nodes.stream()
                .mapToInt(node -> forPods.applyAsInt((long) node.pods().size() + subnets.daemonPods()))
                .sum();
    }

    /** For each type, the zones where the nodes could fill up; failing those, where the planned pods get addresses. */
    private static List<LaunchOption> withAddresses(List<PlannedNode> nodes, Subnets subnets) {
        Predicate<LaunchOption> roomy =
                choice -> subnets.freeIn(choice.offering().zone())
                        >= (long) nodes.size()
                                * choice.type()
                                        .addresses()
                                        .taken(choice.type().allocatable().get(Resources.PODS));
        List<LaunchOption> all = nodes.get(0).choices();
        Set<String> typesWithRoom =
                all.stream().filter(roomy).map(choice -> choice.type().name()).collect(Collectors.toSet());
        return all.stream()
                .filter(choice -> typesWithRoom.contains(choice.type().name())
                        ? roomy.test(choice)
                        : subnets.freeIn(choice.offering().zone())
                                >= addresses(nodes, subnets, choice.type().addresses()::needed))
                .toList();
    }

    /** EFA interfaces are attached at launch, and only where a pod asks for them. */
    static boolean needsEfa(PlannedNode node) {
        return node.requested().get(NodeTypes.EFA) > 0;
    }

    private static List<Object> groupingKey(PlannedNode node) {
        return List.of(
                node.pool().name(),
                node.pickedLabels(),
                needsEfa(node),
                node.choices().stream()
                        .map(choice -> List.of(choice.type().name(), choice.offering()))
                        .toList());
    }
}
