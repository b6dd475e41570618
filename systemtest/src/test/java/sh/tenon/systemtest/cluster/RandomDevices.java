package sh.tenon.systemtest.cluster;

import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.device.Device;
import sh.tenon.core.device.DeviceObjects;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.nodeclass.ResolvedClassBuilder;
import sh.tenon.core.pass.ClusterDevices;
import sh.tenon.core.pass.ClusterView;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.scheduling.model.SchedulingProblem;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.core.state.StoredItem;
import sh.tenon.core.state.observed.ObservedDevices;
import sh.tenon.infra.manifest.objects.DeviceReader;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/**
 * Adds devices and resource claims to a mix of {@link RandomProblems}. Tenon reads the same JSON that the API server is given.
 * Drivers and classes carry the mix's number, since they belong to no namespace.
 */
final class RandomDevices {
    private static final JsonMapper JSON = new JsonMapper();

    private record Model(String name, int cores, String version, String memory) {}

    private static final List<Model> MODELS = List.of(
            new Model("small", 16, "7.5.0", "15360Mi"),
            new Model("medium", 64, "8.9.0-rc.1", "24G"),
            new Model("large", 128, "10.0.0", "80Gi"));
    private static final List<String> SELECTORS = List.of(
            "device.attributes['DRIVER'].model == 'large'",
            "device.attributes['DRIVER'].model.upperAscii().matches('^(SMALL|MEDIUM)$')",
            "device.capacity['DRIVER'].memory.compareTo(quantity('23Gi')) >= 0",
            "device.capacity['DRIVER'].memory == quantity('15Gi')",
            "device.capacity['DRIVER'].memory.isGreaterThan(quantity('16Gi'))",
            "device.attributes['DRIVER'].version.isLessThan(semver('8.9.0'))",
            "device.attributes['DRIVER'].version.major() >= 8",
            "cel.bind(own, device.attributes['DRIVER'], own.cores > 16 && own.model in ['small', 'medium'])",
            "has(device.attributes['example.com'].linked)",
            "!device.attributes['example.com'].?linked.orValue(false)");

    /** Whether Tenon's count is exact in this mix, and not merely safe: each node's devices are alike, and no claim is shared. */
    final boolean exact;

    private final Random random;
    private final String gpu;
    private final String nic;
    /** The devices of each driver, by the name of a standing host or of an instance type. */
    private final Map<String, Map<String, List<Object>>> layouts = new HashMap<>();
    /** The specs of claims and templates, by name. */
    private final Map<String, Object> specs = new TreeMap<>();
    /** The GPU that a resident holds, by host. */
    private final Map<String, String> held = new TreeMap<>();

    RandomDevices(long seed) {
        random = new Random(new SplittableRandom(~seed).nextLong());
        exact = seed % 2 == 0;
        gpu = "gpu.mix" + seed + ".test";
        nic = "nic.mix" + seed + ".test";
    }

    /** The problem as a pass would make it, had the hosts and the pools' earlier nodes published these devices. */
    SchedulingProblem addTo(SchedulingProblem plain) {
        List<NodeType> types = plain.supplies().get(0).types();
        var observed = new ArrayList<StoredItem>();
        for (NodeType type : types) {
            layouts.put(type.name(), layout());
            List<Device> devices = slices(type.name(), "new", "new").stream()
                    .flatMap(slice -> DeviceReader.slice(slice).devices().stream())
                    .toList();
            plain.supplies()
                    .forEach(supply -> observed.add(
                            new ObservedDevices(supply.pool().name(), type.name(), "", devices, Instant.EPOCH)));
        }
        var withClaims = new HashMap<Map.Entry<PodSchedulingSpec, Boolean>, PodSchedulingSpec>();
        var pods = new ArrayList<Pod>();
        for (Pod pod : plain.pods())
            pods.add(pod.withUnschedulable(pod.nodeName() == null)
                    .withSpec(withClaims.computeIfAbsent(
                            Map.entry(pod.spec(), pod.nodeName() == null),
                            key -> claiming(key.getKey(), key.getValue()))));
        plain.hosts().forEach(host -> pods.addAll(residents(host)));

        ResolvedClass nodeClass = ResolvedClassBuilder.builder()
                .spec(NodeClass.builder("default", AmiFamily.AL2023).build())
                .types(types)
                .build();
        ClusterView view = ClusterDevices.counted(
                ClusterView.of(
                                new KarpenterResources(
                                        plain.supplies().stream()
                                                .map(NodePoolSupply::pool)
                                                .toList(),
                                        List.of(),
                                        List.of(),
                                        List.of()),
                                plain.hosts().stream()
                                        .map(host -> Node.builder(host.name(), host.allocatable())
                                                .build())
                                        .toList(),
                                pods)
                        .withDevices(new ClusterDevices(objects(plain))),
                Map.of("default", nodeClass),
                new StoredState(observed));
        return plain.with()
                .pods(view.pods().subList(0, plain.pods().size()))
                .hosts(plain.hosts().stream()
                        .map(host -> host.withAllocatable(
                                        view.allocatable(view.nodes().get(host.name())))
                                .withPods(view.podsOn(host.name())))
                        .toList())
                .supplies(plain.supplies().stream()
                        .map(supply -> supply.withTypes(types.stream()
                                .map(type -> view.devices()
                                        .addedTo(type, supply.pool().name()))
                                .toList()))
                        .toList())
                .build();
    }

    List<JsonNode> classes() {
        return Stream.of(gpu, nic)
                .map(driver -> object(
                        Map.of("name", driver),
                        Map.of("selectors", List.of(selector("device.driver == '" + driver + "'")))))
                .toList();
    }

    /** A claim of this name for the pod's entry. */
    JsonNode claim(String name, PodSchedulingSpec.ResourceClaim entry) {
        return object(Map.of("name", name), specs.get(entry.source()));
    }

    /** The status of the claim of the host's resident. */
    JsonNode allocation(String host) {
        var result = Map.of("request", "r0", "driver", gpu, "pool", host, "device", held.get(host));
        return JSON.valueToTree(Map.of(
                "status", Map.of("allocation", Map.of("devices", Map.of("results", List.of(result))))));
    }

    /** What the host publishes under this node name. */
    List<JsonNode> slices(StateNode host, String nodeName) {
        return slices(host.labels().getOrDefault(Keys.INSTANCE_TYPE, host.name()), host.name(), nodeName);
    }

    private List<JsonNode> slices(String layout, String pool, String nodeName) {
        return layouts.getOrDefault(layout, Map.of()).entrySet().stream()
                .map(driver -> object(
                        Map.of("name", nodeName + "." + driver.getKey()),
                        Map.of(
                                "driver", driver.getKey(),
                                "nodeName", nodeName,
                                "pool", Map.of("name", pool, "generation", 1, "resourceSliceCount", 1),
                                "devices", driver.getValue())))
                .toList();
    }

    private DeviceObjects objects(SchedulingProblem plain) {
        var templates = new ArrayList<FieldCursor>();
        var claims = new ArrayList<FieldCursor>();
        for (String namespace : plain.namespaceLabels().keySet()) {
            specs.forEach((name, spec) -> {
                var metadata = Map.of("name", name, "namespace", namespace);
                templates.add(FieldCursor.live(object(metadata, Map.of("spec", spec))));
                claims.add(FieldCursor.live(object(metadata, spec)));
            });
        }
        for (String host : held.keySet()) {
            ObjectNode claim = ((ObjectNode) object(Map.of("name", host), specs.get("resident")))
                    .setAll((ObjectNode) allocation(host));
            claim.withArray("/status/reservedFor").addObject().put("uid", "shop/" + host + "-holder");
            claims.add(FieldCursor.live(claim));
        }
        return DeviceReader.read(
                classes().stream().map(FieldCursor::live).toList(),
                templates,
                claims,
                plain.hosts().stream()
                        .flatMap(host -> slices(host, host.name()).stream())
                        .map(DeviceReader::slice)
                        .toList());
    }

    private List<Pod> residents(StateNode host) {
        layouts.put(host.name(), layout());
        var pods = new ArrayList<>(host.pods());
        int gpus = layouts.get(host.name()).getOrDefault(gpu, List.of()).size();
        if (gpus > 0 && chance(60)) {
            held.put(host.name(), "d" + random.nextInt(gpus));
            specs.put("resident", claimSpec(List.of(Map.of("name", "r0", "exactly", Map.of("deviceClassName", gpu)))));
            PodSchedulingSpec spec = PodSchedulingSpec.builder("shop", Resources.of(0, 0, 1))
                    .resourceClaims(List.of(new PodSchedulingSpec.ResourceClaim("c0", "resident", true)))
                    .build();
            pods.add(Pod.builder(host.name() + "-holder", spec)
                    .nodeName(host.name())
                    .build());
        }
        return pods;
    }

    private Map<String, List<Object>> layout() {
        var layout = new TreeMap<String, List<Object>>();
        Model usual = any(MODELS);
        boolean mixed = !exact && chance(50);
        if (chance(80))
            layout.put(
                    gpu,
                    IntStream.range(0, any(List.of(1, 2, 4, 8)))
                            .mapToObj(index -> device(index, mixed ? any(MODELS) : usual))
                            .toList());
        if (chance(50))
            layout.put(
                    nic,
                    IntStream.range(0, any(List.of(1, 4)))
                            .<Object>mapToObj(index -> Map.of("name", "d" + index))
                            .toList());
        return layout;
    }

    private static Object device(int index, Model model) {
        var attributes = new HashMap<String, Object>(Map.of(
                "model", Map.of("string", model.name()),
                "cores", Map.of("int", model.cores()),
                "version", Map.of("version", model.version())));
        if (model.cores() > 100) attributes.put("example.com/linked", Map.of("bool", true));
        return Map.of(
                "name",
                "d" + index,
                "attributes",
                attributes,
                "capacity",
                Map.of("memory", Map.of("value", model.memory())));
    }

    private PodSchedulingSpec claiming(PodSchedulingSpec spec, boolean waiting) {
        var claims = new ArrayList<PodSchedulingSpec.ResourceClaim>();
        for (int left = any(List.of(0, 1, 1, 1, 1, 1, 1, 2)); left > 0; left--) {
            String source = "source" + specs.size();
            specs.put(source, claimSpec(chance(80) ? List.of(request("r0")) : List.of(request("r0"), request("r1"))));
            claims.add(new PodSchedulingSpec.ResourceClaim("c" + left, source, exact || !waiting || chance(75)));
        }
        return spec.withResourceClaims(claims);
    }

    private Object request(String name) {
        if (chance(85))
            return Map.of(
                    "name",
                    name,
                    "exactly",
                    chance(10) ? alternative("allocationMode", "All") : alternative("count", count()));
        int first = count();
        var alternatives = List.of(alternative("count", first), alternative("count", exact ? first : count()));
        alternatives.get(0).put("name", "first");
        alternatives.get(1).put("name", "second");
        alternatives.forEach(alternative -> alternative.put("deviceClassName", gpu));
        return Map.of("name", name, "firstAvailable", alternatives);
    }

    private Map<String, Object> alternative(String field, Object value) {
        var alternative = new HashMap<>(Map.of("deviceClassName", chance(85) ? gpu : nic, field, value));
        if (alternative.containsValue(gpu) && chance(55))
            alternative.put("selectors", List.of(selector(any(SELECTORS).replace("DRIVER", gpu))));
        return alternative;
    }

    private int count() {
        return any(List.of(1, 1, 1, 1, 2, 3));
    }

    private static Object claimSpec(List<Object> requests) {
        return Map.of("devices", Map.of("requests", requests));
    }

    private static Object selector(String expression) {
        return Map.of("cel", Map.of("expression", expression));
    }

    private static JsonNode object(Map<String, String> metadata, Object spec) {
        return JSON.valueToTree(Map.of("metadata", metadata, "spec", spec));
    }

    private boolean chance(int percent) {
        return random.nextInt(100) < percent;
    }

    private <T> T any(List<T> options) {
        return options.get(random.nextInt(options.size()));
    }
}
