package sh.tenon.systemtest.cluster;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.cluster.NodeSelectorTerm;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodAffinityTerm;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Toleration;
import sh.tenon.core.cluster.TopologySpreadConstraint;
import sh.tenon.core.device.DeviceCounts;
import sh.tenon.core.resource.Quantity;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.SchedulingProblem;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.infra.kubernetes.KubeApi;
import sh.tenon.infra.manifest.objects.DeviceReader;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * One mix's objects on a real control plane. Its names and label keys carry its number, so that many mixes can share the
 * control plane without seeing each other's nodes, domains or pods.
 *
 * <p>A pod is held to one node by asking for a resource that only that node has. A node selector would do, but would change
 * which nodes its spread constraints count.
 */
final class RealSchedulerHarness {
    private static final JsonMapper JSON = new JsonMapper();
    static final String DEVICE_API = "/apis/" + DeviceReader.API;
    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    private final KubeApi api;
    private final String mix;
    private final RandomDevices devices;
    private final Set<String> claims = new HashSet<>();
    private int serial;

    /** @param devices null for a mix without any */
    RealSchedulerHarness(KubeApi api, long seed, RandomDevices devices) {
        this.devices = devices;
        this.api = api;
        this.mix = (devices == null ? "mix" : "dra") + seed;
    }

    /** The namespaces, volumes and device classes. */
    void prepare(SchedulingProblem problem) {
        if (devices != null) devices.classes().forEach(each -> post(DEVICE_API + "/deviceclasses", each));
        problem.namespaceLabels()
                .forEach((name, labels) -> post(
                        "/api/v1/namespaces",
                        Map.of("metadata", Map.of("name", name(name), "labels", labels(labels)))));
        problem.storage().claims().forEach((key, claim) -> {
            String[] namespaceAndName = key.split("/");
            String volume = name(claim.volumeName());
            var spec = new HashMap<String, Object>(Map.of(
                    "capacity", Map.of("storage", "1Gi"),
                    "accessModes", List.of("ReadWriteOnce"),
                    "csi", Map.of("driver", claim.driver(), "volumeHandle", volume)));
            if (!claim.topology().isEmpty()) spec.put("nodeAffinity", Map.of("required", nodeTerms(claim.topology())));
            post("/api/v1/persistentvolumes", Map.of("metadata", Map.of("name", volume), "spec", spec));
            post(
                    "/api/v1/namespaces/" + name(namespaceAndName[0]) + "/persistentvolumeclaims",
                    Map.of(
                            "metadata",
                            Map.of(
                                    "name",
                                    namespaceAndName[1],
                                    "annotations",
                                    Map.of("pv.kubernetes.io/bind-completed", "yes")),
                            "spec",
                            Map.of(
                                    "volumeName", volume,
                                    "accessModes", List.of("ReadWriteOnce"),
                                    "resources", Map.of("requests", Map.of("storage", "1Gi")))));
        });
    }

    /** Adds the hosts with their pods, and returns once the scheduler has seen them. */
    void add(List<StateNode> hosts, boolean withVolumeLimits) {
        if (hosts.isEmpty()) return;
        for (StateNode host : hosts) {
            if (withVolumeLimits) addVolumeLimits(host);
            addNode(host);
            if (devices != null)
                devices.slices(host, name(host.name())).forEach(slice -> post(DEVICE_API + "/resourceslices", slice));
            for (Pod pod : host.pods()) {
                String path = create(pod.spec(), Map.of("nodeName", name(host.name())), null);
                for (JsonNode claim : pod.spec().resourceClaims().isEmpty()
                        ? List.<JsonNode>of()
                        : api.get(path).json().at("/spec/resourceClaims"))
                    api.merge(
                                    claimsOf(pod.spec()) + "/"
                                            + claim.path("resourceClaimName").asString() + "/status",
                                    devices.allocation(host.name()))
                            .orThrow();
                if (pod.deletedAt() == null) continue;
                // A finalizer keeps it as a pod that is stopping.
                api.merge(path, JSON.valueToTree(Map.of("metadata", Map.of("finalizers", List.of("example.com/hold")))))
                        .orThrow();

                delete(path);
            }
        }
        // Nodes reach the scheduler in order, and so do pods: once it binds this pod to this node it has seen the rest.
        String marker = "marker" + serial++;
        addNode(new StateNode(marker, Map.of(), List.of(), Resources.of(1, 1, 1), List.of(), true, Map.of()));
        assertThat(binds(PodSchedulingSpec.builder("shop", Resources.NONE).build(), marker))
                .isEmpty();
    }

    /** Offers the pod to the scheduler for one host. Returns nothing once it is bound, or else why it was not. */
    Optional<String> binds(PodSchedulingSpec spec, String host) {
        String path = create(spec, Map.of(), host);
        JsonNode pod = await(path, seen -> seen.at("/spec/nodeName").isString());
        return pod.at("/spec/nodeName").isString()
                ? Optional.empty()
                : Optional.of(pod.at("/status").toString());
    }

    /** Offers the pod for one host or, given null, for any. Returns where it was bound, or nothing once it is refused. */
    Optional<String> tryOnce(PodSchedulingSpec spec, String host) {
        String path = create(spec, Map.of(), host);
        JsonNode pod = await(path, seen -> !seen.at("/status/conditions").isEmpty());
        delete(path);
        if (pod.at("/spec/nodeName").isString())
            return Optional.of(pod.at("/spec/nodeName").asString());
        assertThat(pod.at("/status/conditions/0/reason").asString(""))
                .as("%s", pod)
                .isEqualTo("Unschedulable");
        return Optional.empty();
    }

    /** Takes the nodes away, so that later mixes are not slowed by them. */
    void clear() {
        delete("/api/v1/nodes?labelSelector=mix%3D" + mix);
    }

    private JsonNode await(String path, Predicate<JsonNode> done) {
        long deadline = System.nanoTime() + TIMEOUT.toNanos();
        for (long pause = 20; ; pause = Math.min(400, pause * 2)) {
            LockSupport.parkNanos(pause * 1_000_000);
            JsonNode pod = api.get(path).json();
            if (done.test(pod) || System.nanoTime() > deadline) return pod;
        }
    }

    private void addVolumeLimits(StateNode host) {
        var drivers = host.volumeLimits().entrySet().stream()
                .map(limit -> Map.of(
                        "name",
                        limit.getKey(),
                        "nodeID",
                        host.name(),
                        "allocatable",
                        Map.of("count", limit.getValue())))
                .toList();
        post(
                "/apis/storage.k8s.io/v1/csinodes",
                Map.of("metadata", Map.of("name", name(host.name())), "spec", Map.of("drivers", drivers)));
    }

    /** A closed host and a marker have no {@code open} seats, which every pod that may go anywhere asks for. */
    private void addNode(StateNode host) {
        var labels = labels(host.labels());
        labels.put("mix", mix);
        Map<String, String> room = quantities(host.allocatable());
        if (host.open()) room.put(reservation(host.name()), "100");
        if (host.open() && !host.labels().isEmpty()) room.put(reservation("open"), "100");
        var taints = host.taints().stream()
                .map(taint -> Map.of(
                        "key",
                        taint.key(),
                        "value",
                        taint.value(),
                        "effect",
                        taint.effect().spelling()))
                .toList();
        post(
                "/api/v1/nodes",
                Map.of(
                        "metadata", Map.of("name", name(host.name()), "labels", labels),
                        "spec", Map.of("taints", taints),
                        "status", Map.of("capacity", room, "allocatable", room)));
    }

    private String create(PodSchedulingSpec spec, Map<String, Object> more, String host) {
        Map<String, String> requests = quantities(spec.requests().with(Resources.PODS, 0));
        if (!more.containsKey("nodeName")) requests.put(reservation(host == null ? "open" : host), "1");
        var ports = spec.hostPorts().stream()
                .map(port -> Map.of(
                        "containerPort", port.port(),
                        "hostPort", port.port(),
                        "hostIP", port.address(),
                        "protocol", port.protocol()))
                .toList();
        var json = new HashMap<>(more);
        json.put(
                "containers",
                List.of(Map.of(
                        "name",
                        "main",
                        "image",
                        "example.invalid/app",
                        "ports",
                        ports,
                        "resources",
                        Map.of("limits", requests))));
        json.put("nodeSelector", labels(spec.nodeSelector()));
        json.put(
                "tolerations",
                spec.tolerations().stream()
                        .map(RealSchedulerHarness::toleration)
                        .toList());
        json.put("affinity", affinity(spec));
        json.put(
                "topologySpreadConstraints",
                spec.spreads().stream().map(this::spread).toList());
        json.put(
                "volumes",
                spec.volumeClaims().stream()
                        .map(claim -> Map.of("name", claim, "persistentVolumeClaim", Map.of("claimName", claim)))
                        .toList());
        String pods = "/api/v1/namespaces/" + name(spec.namespace()) + "/pods";
        String name = "pod" + serial++;
        json.put(
                "resourceClaims",
                spec.resourceClaims().stream()
                        .map(entry -> claim(entry, spec, name))
                        .toList());
        post(pods, Map.of("metadata", Map.of("name", name, "labels", labels(spec.labels())), "spec", json));
        return pods + "/" + name;
    }

    /** No controller runs, so this makes each pod's claim from its template. */
    private Object claim(PodSchedulingSpec.ResourceClaim entry, PodSchedulingSpec spec, String pod) {
        String claim = entry.fromTemplate() ? pod + "-" + entry.name() : entry.source();
        if (claims.add(spec.namespace() + "/" + claim)) post(claimsOf(spec), devices.claim(claim, entry));
        return Map.of("name", entry.name(), "resourceClaimName", claim);
    }

    private String claimsOf(PodSchedulingSpec spec) {
        return DEVICE_API + "/namespaces/" + name(spec.namespace()) + "/resourceclaims";
    }

    /** Preferences are left out: they never make the scheduler refuse a node. */
    private Map<String, Object> affinity(PodSchedulingSpec spec) {
        String required = "requiredDuringSchedulingIgnoredDuringExecution";
        var affinity = new HashMap<String, Object>();
        if (!spec.nodeAffinity().isEmpty())
            affinity.put("nodeAffinity", Map.of(required, nodeTerms(spec.nodeAffinity())));
        if (!spec.podAffinity().isEmpty()) affinity.put("podAffinity", Map.of(required, podTerms(spec.podAffinity())));
        if (!spec.podAntiAffinity().isEmpty()) {
            affinity.put("podAntiAffinity", Map.of(required, podTerms(spec.podAntiAffinity())));
        }
        return affinity;
    }

    private Object nodeTerms(List<NodeSelectorTerm> terms) {
        return Map.of(
                "nodeSelectorTerms",
                terms.stream()
                        .map(term -> Map.of(
                                "matchExpressions", tests(term.requirements()),
                                "matchFields",
                                        term.nameRequirements().stream()
                                                .map(test -> test(
                                                        test.key(),
                                                        test,
                                                        List.of(name(
                                                                test.values().get(0)))))
                                                .toList()))
                        .toList());
    }

    private Object podTerms(List<PodAffinityTerm> terms) {
        return terms.stream()
                .map(term -> {
                    var json = new HashMap<String, Object>(Map.of(
                            "topologyKey", key(term.topologyKey()),
                            "labelSelector", selector(term.selector()),
                            "namespaces",
                                    term.namespaces().stream().map(this::name).toList()));
                    if (!term.namespaceSelector().equals(LabelSelector.NOTHING)) {
                        json.put("namespaceSelector", selector(term.namespaceSelector()));
                    }
                    return json;
                })
                .toList();
    }

    private Object spread(TopologySpreadConstraint spread) {
        var json = new HashMap<String, Object>(Map.of(
                "topologyKey",
                key(spread.topologyKey()),
                "maxSkew",
                spread.maxSkew(),
                "whenUnsatisfiable",
                spread.required() ? "DoNotSchedule" : "ScheduleAnyway",
                "labelSelector",
                selector(spread.selector()),
                "nodeAffinityPolicy",
                spread.honoursNodeAffinity() ? "Honor" : "Ignore",
                "nodeTaintsPolicy",
                spread.honoursTaints() ? "Honor" : "Ignore"));
        if (spread.required()) json.put("minDomains", spread.minDomains());
        return json;
    }

    private static Object toleration(Toleration toleration) {
        return Map.of(
                "key",
                toleration.key(),
                "operator",
                toleration.value() == null ? "Exists" : "Equal",
                "value",
                requireNonNullElse(toleration.value(), ""),
                "effect",
                toleration.effect() == null ? "" : toleration.effect().spelling());
    }

    private Object selector(LabelSelector selector) {
        return Map.of("matchExpressions", tests(selector.requirements()));
    }

    private Object tests(List<Requirement> requirements) {
        return requirements.stream()
                .map(test -> test(key(test.key()), test, test.values()))
                .toList();
    }

    private static Object test(String key, Requirement test, List<String> values) {
        String operator = switch (test.operator()) {
            case IN -> "In";
            case NOT_IN -> "NotIn";
            case EXISTS -> "Exists";
            case DOES_NOT_EXIST -> "DoesNotExist";
            case GT -> "Gt";
            case LT -> "Lt";
            case GTE, LTE -> throw new IllegalArgumentException("Only a pool can have " + test);
        };
        return Map.of("key", key, "operator", operator, "values", values);
    }

    private static Map<String, String> quantities(Resources resources) {
        var quantities = new HashMap<String, String>();
        DeviceCounts.withoutDevices(resources)
                .amounts()
                .forEach((name, amount) -> quantities.put(name, Quantity.format(name, amount)));
        return quantities;
    }

    private Map<String, String> labels(Map<String, String> labels) {
        var own = new HashMap<String, String>();
        labels.forEach((key, value) -> own.put(key(key), value));
        return own;
    }

    private String key(String key) {
        return mix + ".test/" + key.replace('/', '-');
    }

    private String reservation(String host) {
        return "seats.test/" + name(host);
    }

    private String name(String name) {
        return mix + "-" + name;
    }

    private void post(String path, Object object) {
        api.create(path, JSON.valueToTree(object)).orThrow();
    }

    private void delete(String path) {
        api.delete(path, KubeApi.object().put("gracePeriodSeconds", 0)).orThrow();
    }
}
