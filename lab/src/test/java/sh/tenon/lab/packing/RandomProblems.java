package sh.tenon.lab.packing;

import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.NodeTypeBuilder;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.catalog.PodAddresses;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.HostPort;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.cluster.NodeSelectorTerm;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodAffinityTerm;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.PodSchedulingSpecBuilder;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.Toleration;
import sh.tenon.core.cluster.TopologySpreadConstraint;
import sh.tenon.core.cluster.Weighted;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.pool.PriceAdjustments;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.scheduling.model.SchedulingProblem;
import sh.tenon.core.scheduling.model.StateNode;

/** Small random problems that mix every constraint. A seed always gives the same one. */
public final class RandomProblems {
    static final List<String> ZONES = List.of("a", "b", "c");
    static final String TEAM = "example.com/team";
    static final String RACK = "example.com/rack";
    static final String WIDGET = "example.com/widget";

    private static final List<String> APPS = List.of("web", "db", "cache");
    private static final List<String> NAMESPACES = List.of("shop", "bank");
    private static final List<Taint> TAINTS = List.of(
            new Taint("dedicated", "batch", Taint.Effect.NO_SCHEDULE),
            new Taint("dedicated", "data", Taint.Effect.NO_EXECUTE),
            new Taint("slow", "", Taint.Effect.PREFER_NO_SCHEDULE));

    private final Random random;
    private final Map<String, Storage.VolumeClaim> claims = new TreeMap<>();

    private RandomProblems(long seed) {
        random = new Random(new SplittableRandom(seed).nextLong());
    }

    /** At most {@code mostPods} pods. */
    public static SchedulingProblem of(long seed, int maxPods) {
        return new RandomProblems(seed).problem(maxPods);
    }

    private SchedulingProblem problem(int maxPods) {
        List<NodeType> types = some(3, chance(20) ? 24 : 9, this::type);
        List<NodePoolSupply> supplies = some(1, 3, number -> supply("pool" + number, types));
        List<DaemonSet> daemonSets = some(0, 2, this::daemonSet);
        List<StateNode> hosts = some(0, chance(30) ? 0 : 4, number -> host("host" + number));
        var pods = new ArrayList<Pod>();
        for (int left = 1 + random.nextInt(maxPods); left > 0; ) {
            PodSchedulingSpec spec = spec();
            String on = chance(15) ? "leaving" : null;
            for (int copies = 1 + random.nextInt(Math.max(4, maxPods / 4)); copies > 0 && left > 0; copies--, left--) {
                String name = "pod" + pods.size();
                pods.add(Pod.builder(name, chance(10) ? withVolume(spec, name) : spec)
                        .nodeName(on)
                        .build());
            }
        }
        return SchedulingProblem.builder()
                .pods(pods)
                .hosts(hosts)
                .supplies(supplies)
                .daemonSets(daemonSets)
                .storage(new Storage(claims, Map.of()))
                .namespaceLabels(Map.of("shop", Map.of("tier", "front"), "bank", Map.of("tier", "back")))
                .hourlyBudget(chance(10) ? 0.6 * random.nextDouble() : Double.POSITIVE_INFINITY)
                .build();
    }

    private NodeType type(int number) {
        int cores = any(1, 2, 2, 4, 4, 8, 16);
        int gib = cores * any(2, 4, 8);
        int widgets = chance(20) ? any(1, 4) : 0;
        String family = any("c1", "m1", "r1", "m2");
        String name = family + ".size" + number;
        double price = (0.03 * cores + 0.004 * gib + 0.2 * widgets) * (0.9 + 0.3 * random.nextDouble());
        var offerings = new ArrayList<Offering>();
        for (String zone : ZONES) {
            if (chance(15)) continue;
            offerings.add(Offering.of(zone, CapacityType.ON_DEMAND, price));
            if (chance(70)) offerings.add(Offering.of(zone, CapacityType.SPOT, price * (0.3 + random.nextDouble())));
            if (chance(2)) {
                var reservation = new Offering.Reservation("cr-" + number + zone, "default", any(1, 2), null, false);
                offerings.add(new Offering(zone, "", CapacityType.RESERVED, price / 1e7, reservation));
            }
        }
        Resources capacity =
                Resources.of(1000L * cores, gib * Resources.GIB, any(4, 8, 30)).with(WIDGET, widgets);
        return NodeTypeBuilder.builder()
                .addresses(PodAddresses.ELSEWHERE)
                .name(name)
                .labels(Map.of(
                        Keys.INSTANCE_TYPE,
                        name,
                        Keys.INSTANCE_FAMILY,
                        family,
                        Keys.ARCH,
                        any("amd64", "amd64", "arm64"),
                        "karpenter.k8s.aws/instance-cpu",
                        Integer.toString(cores)))
                .capacity(capacity)
                .allocatable(capacity.minus(Resources.of(70, 400 * Resources.MIB, 0)))
                .volumeLimit(any(1, 2, 25))
                .diskHourlyPrice(0.002)
                .imageId("")
                .specialised(widgets > 0)
                .offerings(offerings)
                .build();
    }

    private NodePoolSupply supply(String name, List<NodeType> types) {
        var requirements = new ArrayList<Requirement>();
        if (chance(60)) requirements.add(Requirement.in(Keys.CAPACITY_TYPE, any("on-demand", "on-demand", "spot")));
        if (chance(20)) requirements.add(Requirement.of(Keys.ZONE, Requirement.Operator.NOT_IN, any(ZONES)));
        if (chance(25)) requirements.add(Requirement.in(RACK, "r1", "r2"));
        if (chance(15))
            requirements.add(new Requirement(Keys.INSTANCE_FAMILY, Requirement.Operator.EXISTS, List.of(), 2));
        var limits = new HashMap<String, Long>();
        if (chance(20)) limits.put(Resources.CPU, 1000L * any(0, 4, 8, 20));
        if (chance(10)) limits.put(Resources.MEMORY, Resources.GIB * any(16, 64));
        if (chance(10)) limits.put(Resources.NODES, (long) any(1, 3));
        NodeTemplate template = NodeTemplate.of("default")
                .withLabels(chance(40) ? Map.of(TEAM, any("red", "blue")) : Map.of())
                .withTaints(chance(25) ? List.of(any(TAINTS)) : List.of());
        NodePool pool = NodePool.builder(name, template)
                .requirements(requirements)
                .limits(limits)
                .weight(any(0, 0, 10))
                .priceTerms(chance(15) ? PriceAdjustments.of(Map.of("m1", 40.0), 0.01) : PriceAdjustments.LIST)
                .build();
        Resources used =
                chance(20) ? Resources.of(2000, 8 * Resources.GIB, 0).with(Resources.NODES, 1) : Resources.NONE;
        return new NodePoolSupply(pool, types, List.of(), used, chance(5) ? 1 : Integer.MAX_VALUE, List.of());
    }

    private DaemonSet daemonSet(int number) {
        PodSchedulingSpecBuilder spec = PodSchedulingSpec.builder(
                        "shop", Resources.of(any(50, 300), 100 * Resources.MIB, 1))
                .labels(Map.of("daemon", "d" + number));
        if (chance(70)) spec.tolerations(List.of(Toleration.EVERYTHING));
        if (chance(40)) spec.nodeAffinity(List.of(NodeSelectorTerm.of(nodeTest())));
        if (number == 0 && chance(30)) spec.hostPorts(List.of(new HostPort(HostPort.ANY_ADDRESS, 80, "TCP")));
        return new DaemonSet("d" + number, spec.build());
    }

    private StateNode host(String name) {
        int cores = any(2, 4, 8);
        var labels = new HashMap<>(Map.of(
                Keys.HOSTNAME,
                name,
                Keys.ARCH,
                any("amd64", "arm64"),
                Keys.CAPACITY_TYPE,
                any("on-demand", "spot"),
                "karpenter.k8s.aws/instance-cpu",
                Integer.toString(cores)));
        if (chance(92)) labels.put(Keys.ZONE, chance(5) ? "d" : any(ZONES));
        if (chance(40)) labels.put(TEAM, any("red", "blue"));
        if (chance(30)) labels.put(RACK, any("r1", "r2", "r3"));
        List<Pod> residents = some(0, 3, number -> {
            String pod = name + "-resident" + number;
            PodSchedulingSpec spec = chance(15) ? withVolume(spec(), pod) : spec();
            return Pod.builder(pod, spec)
                    .nodeName(name)
                    .deletedAt(chance(8) ? Instant.EPOCH : null)
                    .build();
        });
        return new StateNode(
                name,
                labels,
                chance(20) ? List.of(any(TAINTS)) : List.of(),
                Resources.of(1000L * cores, 3L * cores * Resources.GIB, any(4, 20))
                        .with(WIDGET, any(0, 0, 2)),
                residents,
                chance(90),
                Map.of(Storage.EBS_DRIVER, any(1, 25)));
    }

    private PodSchedulingSpec spec() {
        Resources requests = Resources.of(
                        chance(3) ? 20_000 : any(0, 100, 500, 900, 1500, 3000),
                        any(0, 256, 1024, 3000) * Resources.MIB,
                        1)
                .with(WIDGET, chance(8) ? 1 : 0);
        String namespace = chance(75) ? "shop" : "bank";
        String app = any(APPS);
        PodSchedulingSpecBuilder spec = PodSchedulingSpec.builder(namespace, requests)
                .labels(Map.of("app", app, "version", any("v1", "v1", "v2")))
                .priority(chance(10) ? 100 : 0);
        if (chance(12)) spec.nodeSelector(any(Map.of(TEAM, "red"), Map.of(RACK, "r2"), Map.of(Keys.ARCH, "amd64")));
        if (chance(20)) spec.nodeAffinity(some(1, 2, number -> nodeTerm()));
        if (chance(15)) spec.preferredNodeAffinity(some(1, 2, number -> weighted(NodeSelectorTerm.of(nodeTest()))));
        if (chance(45)) spec.tolerations(List.of(toleration()));
        if (chance(10)) {
            spec.hostPorts(List.of(new HostPort(
                    any(HostPort.ANY_ADDRESS, "10.0.0.1", "10.0.0.2"), any(80, 443), any("TCP", "TCP", "UDP"))));
        }
        if (chance(20)) spec.podAntiAffinity(some(1, 2, number -> podTerm(namespace, app)));
        if (chance(18)) spec.podAffinity(some(1, chance(80) ? 1 : 2, number -> podTerm(namespace, app)));
        if (chance(8)) spec.preferredPodAffinity(List.of(weighted(podTerm(namespace, app))));
        if (chance(8)) spec.preferredPodAntiAffinity(List.of(weighted(podTerm(namespace, app))));
        if (chance(35)) {
            var byKey = new LinkedHashMap<String, TopologySpreadConstraint>();
            some(1, 2, number -> spread(app)).forEach(spread -> byKey.put(spread.topologyKey(), spread));
            spec.spreads(List.copyOf(byKey.values()));
        }
        return spec.build();
    }

    private PodSchedulingSpec withVolume(PodSchedulingSpec spec, String pod) {
        List<NodeSelectorTerm> topology =
                chance(70) ? List.of(NodeSelectorTerm.of(Requirement.in(Keys.ZONE, any(ZONES)))) : List.of();
        claims.put(
                spec.namespace() + "/" + pod, new Storage.VolumeClaim(Storage.EBS_DRIVER, "pv-" + pod, topology, null));
        return spec.withVolumeClaims(List.of(pod));
    }

    private NodeSelectorTerm nodeTerm() {
        if (chance(90)) return new NodeSelectorTerm(some(1, 2, number -> nodeTest()), List.of());
        var name = Requirement.of("metadata.name", any(Requirement.Operator.IN, Requirement.Operator.NOT_IN), "host0");
        return new NodeSelectorTerm(List.of(), List.of(name));
    }

    private Requirement nodeTest() {
        return any(
                Requirement.in(Keys.ZONE, any(ZONES), any(ZONES)),
                Requirement.of(Keys.ZONE, Requirement.Operator.NOT_IN, any(ZONES)),
                Requirement.in(Keys.ARCH, any("amd64", "arm64")),
                Requirement.in(Keys.CAPACITY_TYPE, any("on-demand", "spot")),
                Requirement.of(any(TEAM, RACK), any(Requirement.Operator.EXISTS, Requirement.Operator.DOES_NOT_EXIST)),
                Requirement.of(RACK, Requirement.Operator.NOT_IN, "r1"),
                Requirement.of(
                        "karpenter.k8s.aws/instance-cpu", any(Requirement.Operator.GT, Requirement.Operator.LT), "4"));
    }

    private Toleration toleration() {
        return any(
                Toleration.EVERYTHING,
                new Toleration("dedicated", null, null),
                new Toleration("dedicated", "batch", Taint.Effect.NO_SCHEDULE),
                new Toleration("", null, Taint.Effect.NO_EXECUTE));
    }

    private PodAffinityTerm podTerm(String namespace, String app) {
        LabelSelector selector = chance(6) ? LabelSelector.of(Map.of("daemon", "d0")) : selector(app);
        String key = selector.toString().contains("daemon") ? Keys.HOSTNAME : topologyKey();
        return switch (random.nextInt(8)) {
            case 0 -> new PodAffinityTerm(key, selector, NAMESPACES, LabelSelector.NOTHING);
            case 1 -> new PodAffinityTerm(key, selector, List.of(), LabelSelector.EVERYTHING);
            case 2 ->
                new PodAffinityTerm(key, selector, List.of(), LabelSelector.of(Map.of("tier", any("front", "back"))));
            default -> new PodAffinityTerm(key, selector, List.of(namespace), LabelSelector.NOTHING);
        };
    }

    private TopologySpreadConstraint spread(String app) {
        boolean required = chance(80);
        return new TopologySpreadConstraint(
                topologyKey(),
                any(1, 1, 2),
                required,
                chance(3) ? LabelSelector.EVERYTHING : selector(app),
                required && chance(15) ? any(2, 4) : 1,
                chance(80),
                chance(25));
    }

    private LabelSelector selector(String app) {
        return switch (random.nextInt(8)) {
            case 0, 1 -> LabelSelector.of(Map.of("app", any(APPS)));
            case 2 -> LabelSelector.of(Map.of("app", app, "version", "v1"));
            case 3 -> new LabelSelector(List.of(Requirement.in("app", app, any(APPS))));
            default -> LabelSelector.of(Map.of("app", app));
        };
    }

    private String topologyKey() {
        return chance(15) ? any(RACK, Keys.CAPACITY_TYPE, Keys.ARCH) : any(Keys.ZONE, Keys.HOSTNAME);
    }

    private <T> Weighted<T> weighted(T term) {
        return new Weighted<>(1 + random.nextInt(100), term);
    }

    private boolean chance(int percent) {
        return random.nextInt(100) < percent;
    }

    @SafeVarargs
    private <T> T any(T... options) {
        return options[random.nextInt(options.length)];
    }

    private <T> T any(List<T> options) {
        return options.get(random.nextInt(options.size()));
    }

    private <T> List<T> some(int min, int max, Function<Integer, T> make) {
        return IntStream.range(0, min + random.nextInt(max - min + 1))
                .mapToObj(make::apply)
                .toList();
    }
}
