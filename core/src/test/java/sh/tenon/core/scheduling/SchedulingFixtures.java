package sh.tenon.core.scheduling;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.NodeTypeBuilder;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.catalog.PodAddresses;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodAffinityTerm;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.scheduling.model.PlannedNode;
import sh.tenon.core.scheduling.model.SchedulingPlan;
import sh.tenon.core.scheduling.model.SchedulingProblem;
import sh.tenon.core.scheduling.model.StateNode;

/** A small catalog with round numbers, and pods to plan on it. Nothing is reserved for the kubelet. */
public final class SchedulingFixtures {
    static final List<String> ZONES = List.of("a", "b", "c");
    static final String SIZE = "karpenter.k8s.aws/instance-size";
    /** Each family in 2 to 64 vCPU. A vCPU costs 4, 5 and 7 cents an hour, and comes with 2, 4 and 8 GiB. */
    public static final List<NodeType> TYPES = IntStream.of(2, 4, 8, 16, 64)
            .boxed()
            .flatMap(
                    cores -> Stream.of(type("c", cores, 2, 0.04), type("m", cores, 4, 0.05), type("r", cores, 8, 0.07)))
            .toList();

    private SchedulingFixtures() {}

    /** On demand in every zone, with a disk that costs a tenth of a cent. */
    static NodeType type(String family, int cores, int gibPerCore, double pricePerCore) {
        String name = family + "." + cores;
        Resources capacity = Resources.of(1000L * cores, Resources.GIB * cores * gibPerCore, 110);
        return NodeTypeBuilder.builder()
                .addresses(PodAddresses.ELSEWHERE)
                .name(name)
                .labels(Map.of(Keys.INSTANCE_TYPE, name, Keys.INSTANCE_FAMILY, family, SIZE, Integer.toString(cores)))
                .capacity(capacity)
                .allocatable(capacity)
                .volumeLimit(27)
                .diskHourlyPrice(0.001)
                .imageId("")
                .offerings(ZONES.stream()
                        .map(zone -> Offering.of(zone, CapacityType.ON_DEMAND, cores * pricePerCore))
                        .toList())
                .build();
    }

    /** The type, also sold as spot at a share of its price. */
    static NodeType withSpot(NodeType type, double share) {
        var offerings = new ArrayList<>(type.offerings());
        type.offerings().forEach(o -> offerings.add(Offering.of(o.zone(), CapacityType.SPOT, share * o.hourlyPrice())));
        return type.withOfferings(offerings);
    }

    public static NodePool pool(String name, Requirement... requirements) {
        return NodePool.builder(name, NodeTemplate.of("default"))
                .requirements(List.of(requirements))
                .build();
    }

    static NodePool tainted(NodePool pool, Taint taint) {
        return pool.withTemplate(pool.template().withTaints(List.of(taint)));
    }

    public static PodSchedulingSpec spec(String app, double cores, double gib) {
        return PodSchedulingSpec.builder("shop", Resources.of((long) (1000 * cores), (long) (gib * Resources.GIB), 1))
                .labels(Map.of("app", app))
                .build();
    }

    public static LabelSelector app(String app) {
        return LabelSelector.of(Map.of("app", app));
    }

    static PodAffinityTerm term(String topologyKey, String app) {
        return new PodAffinityTerm(topologyKey, app(app), List.of("shop"), LabelSelector.NOTHING);
    }

    static List<Pod> pods(int count, PodSchedulingSpec spec) {
        return IntStream.range(0, count)
                .mapToObj(i ->
                        Pod.builder(spec.labels().get("app") + "-" + i, spec).build())
                .toList();
    }

    /** Pods of the ReplicaSet that is named after their app. */
    public static List<Pod> replicas(int count, PodSchedulingSpec spec) {
        var owner = new Owner(Owner.REPLICA_SET, spec.labels().get("app"));
        return pods(count, spec).stream().map(pod -> pod.withOwner(owner)).toList();
    }

    /** How many pods of the app each new node has, leaving out those with none. */
    static List<Long> perNode(SchedulingPlan plan, String app) {
        return plan.nodes().stream()
                .map(node -> node.pods().stream()
                        .filter(pod -> app(app).matches(pod.spec().labels()))
                        .count())
                .filter(count -> count > 0)
                .toList();
    }

    static List<Pod> both(List<Pod> some, List<Pod> others) {
        return Stream.concat(some.stream(), others.stream()).toList();
    }

    static StateNode host(String name, String zone, int cores, List<Pod> pods) {
        Resources allocatable = Resources.of(1000L * cores, 4L * cores * Resources.GIB, 110);
        return new StateNode(name, Map.of(Keys.ZONE, zone), List.of(), allocatable, pods, true, Map.of());
    }

    /** With the pool {@code default} if none is given. */
    static SchedulingProblem problem(List<Pod> pods, NodePool... pools) {
        List<NodePool> all = pools.length == 0 ? List.of(pool("default")) : List.of(pools);
        return SchedulingProblem.builder()
                .pods(pods)
                .supplies(
                        all.stream().map(pool -> NodePoolSupply.of(pool, TYPES)).toList())
                .build();
    }

    static SchedulingProblem problem(List<Pod> pods, List<NodeType> types) {
        return problem(pods).withSupplies(List.of(NodePoolSupply.of(pool("default"), types)));
    }

    static List<String> firstTypes(SchedulingPlan plan) {
        return plan.nodes().stream().map(node -> node.first().type().name()).toList();
    }

    static List<String> types(PlannedNode node) {
        return node.choices().stream()
                .map(choice -> choice.type().name())
                .distinct()
                .toList();
    }

    /** Pods by the zones that their node may land in, as one string. */
    static Map<String, Integer> podsByZones(SchedulingPlan plan) {
        var counts = new TreeMap<String, Integer>();
        for (PlannedNode node : plan.nodes()) {
            String zones = node.choices().stream()
                    .map(choice -> choice.offering().zone())
                    .distinct()
                    .sorted()
                    .collect(Collectors.joining());
            counts.merge(zones, node.pods().size(), Integer::sum);
        }
        return counts;
    }
}
