package sh.tenon.lab.sim.invariant;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;
import sh.tenon.lab.sim.InitialCluster;
import sh.tenon.lab.sim.Simulation;

/**
 * Every node that the pools could launch. Whether one of them would help a pod is found by trying each on the simulated
 * cluster, and not by planning as Tenon does.
 */
public final class LaunchableNodes {
    /** @param listPrice USD an hour on demand, whatever the capacity type */
    record Option(String pool, Node node, double hourlyCost, double listPrice) {}

    private final Simulation simulation;
    private final LimitInvariants limits;
    private final List<NodeClass> classes;
    private final List<Option> options = new ArrayList<>();
    private final Map<String, Double> listPrices = new HashMap<>();
    private final Map<PodSchedulingSpec, List<Option>> optionsBySpec = new HashMap<>();
    private final Map<String, Set<String>> evictedByInstance = new HashMap<>();

    public LaunchableNodes(Simulation simulation, InitialCluster setting) {
        this.simulation = simulation;
        this.limits = new LimitInvariants(simulation);
        this.classes = setting.classes();
        for (NodePool pool : setting.pools()) {
            for (NodeType type : types(pool)) {
                listPrices.put(
                        type.name(),
                        type.diskHourlyPrice()
                                + type.offerings().stream()
                                        .mapToDouble(Offering::hourlyPrice)
                                        .max()
                                        .orElse(0));
                if (pool.replicas() == null) type.offerings().forEach(offering -> add(pool, type, offering));
            }
        }
        options.sort(Comparator.comparingDouble(Option::listPrice));
        simulation.onEviction(eviction -> simulation.kube().nodes().stream()
                .filter(node -> node.name().equals(eviction.pod().nodeName()))
                .forEach(node -> evictedByInstance
                        .computeIfAbsent(node.instanceId(), id -> new HashSet<>())
                        .add(eviction.pod().workload())));
    }

    /** Those whose labels, taints and size suit the pod, cheapest first. */
    List<Option> suiting(Pod pod) {
        return optionsBySpec.computeIfAbsent(
                pod.spec(),
                spec -> options.stream()
                        .filter(option -> spec.toleratesAll(option.node.taints())
                                && spec.selects(option.node.name(), option.node.labels())
                                && spec.requests().fitsIn(option.node.allocatable()))
                        .toList());
    }

    /** Whether the pod would run on one that the limits and the cap allow. A node that it is leaving counts towards neither. */
    boolean couldHold(Pod pod) {
        if (suiting(pod).isEmpty()) return false;
        Set<String> leaving = new HashSet<>();
        for (Node node : simulation.kube().nodes()) {
            if (node.deletedAt() != null
                    && evictedByInstance
                            .getOrDefault(node.instanceId(), Set.of())
                            .contains(pod.workload())) leaving.add(node.instanceId());
        }
        List<Instance> counted = simulation.ec2().running().stream()
                .filter(instance -> !leaving.contains(instance.id()))
                .toList();
        return simulation.kube().pools().stream()
                .anyMatch(pool -> suiting(pod).stream()
                        .filter(option -> option.pool.equals(pool.name()))
                        .filter(option ->
                                limits.cost(counted, option.hourlyCost).isEmpty())
                        .filter(option -> pool.limits().isEmpty()
                                || limits.limit(
                                                pool,
                                                counted,
                                                option.node.capacity().with(Resources.NODES, 1))
                                        .isEmpty())
                        .anyMatch(option -> simulation.kube().wouldRun(pod, option.node)));
    }

    double listPrice(Instance instance) {
        return listPrices.getOrDefault(instance.type(), 0.0);
    }

    /** Whether the pool would launch this instance's AMI now. */
    boolean current(NodePool pool, Instance instance) {
        return types(pool).stream().anyMatch(type -> type.imageId().equals(instance.imageId()));
    }

    private List<NodeType> types(NodePool pool) {
        return classes.stream()
                .filter(nodeClass -> nodeClass.name().equals(pool.template().nodeClass()))
                .flatMap(nodeClass -> simulation.ec2().types(nodeClass).stream())
                .toList();
    }

    private void add(NodePool pool, NodeType type, Offering offering) {
        var labels = new HashMap<>(Map.of(Keys.NODE_POOL, pool.name(), Keys.HOSTNAME, "new"));
        Stream.of(pool.template().labels(), type.labels(), offering.labels()).forEach(labels::putAll);
        if (!Requirement.allMatch(pool.requirements(), labels)) return;
        Node node = Node.builder("new", type.allocatable())
                .capacity(type.capacity())
                .labels(labels)
                .taints(pool.template().taints())
                .build();
        options.add(new Option(
                pool.name(),
                node,
                offering.hourlyPrice() + type.diskHourlyPrice(),
                listPrices.getOrDefault(type.name(), 0.0)));
    }
}
