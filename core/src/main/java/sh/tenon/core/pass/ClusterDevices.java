package sh.tenon.core.pass;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.device.Device;
import sh.tenon.core.device.DeviceCounts;
import sh.tenon.core.device.DeviceObjects;
import sh.tenon.core.device.NvidiaGpus;
import sh.tenon.core.device.PodClaims;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.observed.ObservedDevices;

/**
 * The devices that nodes have published in ResourceSlices, those that new nodes are expected to, and how much room both give
 * to pods with resource claims.
 */
public final class ClusterDevices {
    public static final ClusterDevices NONE = new ClusterDevices(DeviceObjects.NONE);

    private final DeviceObjects objects;
    /** By node, then by driver. */
    private final Map<String, Map<String, List<Device>>> published = new HashMap<>();
    /** By {@link ObservedDevices#keyOf}. */
    private final Map<String, List<Device>> expected = new HashMap<>();

    private final Set<String> taken = new HashSet<>();
    private final IdentityHashMap<PodSchedulingSpec, PodSchedulingSpec> written = new IdentityHashMap<>();
    private DeviceCounts counts = DeviceCounts.NONE;

    /** With nothing {@linkplain #counted counted} yet. */
    public ClusterDevices(DeviceObjects objects) {
        this.objects = objects;
        for (DeviceObjects.ResourceSlice slice : objects.completeSlices()) {
            published
                    .computeIfAbsent(slice.node(), node -> new TreeMap<>())
                    .computeIfAbsent(slice.driver(), driver -> new ArrayList<>())
                    .addAll(slice.devices());
            taken.addAll(slice.tainted());
        }
    }

    /** The view with the devices of each pod's claims among its requests. */
    public static ClusterView counted(ClusterView view, Map<String, ResolvedClass> classes, StoredState state) {
        List<PodSchedulingSpec> templates = view.podTemplates();
        if (Stream.concat(view.pods().stream().map(Pod::spec), templates.stream())
                .allMatch(spec -> spec.resourceClaims().isEmpty())) return view;
        var devices = new ClusterDevices(view.devices().objects);
        for (NodePool pool : view.definitions().pools()) {
            ResolvedClass nodeClass = classes.get(pool.template().nodeClass());
            if (nodeClass != null) devices.expect(pool, nodeClass, state);
        }
        var known = new HashSet<Device>();
        devices.expected.values().forEach(known::addAll);
        view.nodes().keySet().forEach(node -> devices.publishedBy(node).values().forEach(known::addAll));
        Predicate<DeviceObjects.ResourceClaim> inUse = inUse(view);
        devices.objects.claims().values().stream()
                .filter(inUse)
                .forEach(claim -> devices.taken.addAll(claim.allocated()));
        var claims = new PodClaims(devices.objects, view.pods(), templates, known, inUse);
        devices.counts = claims.counts();
        return view.withSpecs(
                        pod -> pod.withSpec(
                                devices.noting(pod.spec(), claims.counted(pod).spec())),
                        template -> devices.noting(template, claims.counted(template)))
                .withDevices(devices);
    }

    /** The view as it was before it was {@linkplain #counted counted}. */
    public static ClusterView asWritten(ClusterView view) {
        UnaryOperator<PodSchedulingSpec> restore =
                spec -> view.devices().written.getOrDefault(spec, spec);
        return view.withSpecs(pod -> pod.withSpec(restore.apply(pod.spec())), restore);
    }

    /** By driver; a driver that has yet to publish all of its slices is absent. */
    public Map<String, List<Device>> publishedBy(String node) {
        return published.getOrDefault(node, Map.of());
    }

    /** The type with the devices that its nodes will have in the pool. */
    public NodeType addedTo(NodeType type, String pool) {
        Resources room = counts.room(expected(pool, type.name()), Set.of());
        return room.amounts().isEmpty()
                ? type
                : type.withAllocatable(type.allocatable().plus(room));
    }

    /** The drivers that must have published on a planned node before its pods can be bound, whichever type is launched. */
    public List<String> driversFor(Resources requested, String pool, List<NodeType> types) {
        if (written.isEmpty()) return List.of();
        List<List<String>> byType = types.stream()
                .map(type -> counts.drivers(requested, expected(pool, type.name())))
                .toList();
        return byType.get(0).stream()
                .filter(driver -> byType.stream().allMatch(drivers -> drivers.contains(driver)))
                .toList();
    }

    /**
     * A node's room with its devices. Those that are free are known exactly, so what its bound pods ask for is added to them.
     *
     * @param starting its claim, while the drivers that have not published are still counted on
     */
    public Resources addedTo(Resources allocatable, String node, List<Pod> bound, @Nullable NodeClaim starting) {
        if (written.isEmpty()) return allocatable;
        var devices = new ArrayList<Device>();
        publishedBy(node).values().forEach(devices::addAll);
        if (starting != null)
            expected(starting.pool(), starting.instanceType()).stream()
                    .filter(device -> !publishedBy(node).containsKey(device.driver()))
                    .forEach(devices::add);
        Resources asked = Resources.sum(bound, pod -> pod.spec().requests());
        return allocatable.plus(counts.room(devices, taken)).plus(asked.minus(DeviceCounts.withoutDevices(asked)));
    }

    private List<Device> expected(String pool, String instanceType) {
        return expected.getOrDefault(ObservedDevices.keyOf(pool, instanceType), List.of());
    }

    /** Once a pool whose GPUs were split has changed, they may be whole or split until the next node shows which. */
    private void expect(NodePool pool, ResolvedClass nodeClass, StoredState state) {
        String setup = ObservedDevices.setupOf(pool.template(), nodeClass.fingerprint());
        for (NodeType type : nodeClass.types()) {
            String key = ObservedDevices.keyOf(pool.name(), type.name());
            Optional<ObservedDevices> seen = state.find(key, ObservedDevices.class);
            var devices = new ArrayList<>(seen.map(ObservedDevices::devices).orElse(List.of()));
            boolean current =
                    seen.filter(observed -> observed.setup().equals(setup)).isPresent();
            if (devices.stream()
                    .noneMatch(device ->
                            current ? device.driver().equals(NvidiaGpus.DRIVER) : NvidiaGpus.isWholeGpu(device)))
                devices.addAll(NvidiaGpus.of(type.labels()));
            if (!devices.isEmpty()) expected.put(key, devices);
        }
    }

    /**
     * Claims are read after pods. One that has just been allocated for a pod that was read as waiting is left out, or that pod's
     * devices would count twice.
     */
    private static Predicate<DeviceObjects.ResourceClaim> inUse(ClusterView view) {
        Set<String> bound = view.pods().stream()
                .filter(pod -> pod.nodeName() != null)
                .map(Pod::uid)
                .collect(Collectors.toSet());
        return claim -> claim.consumers().stream().anyMatch(uid -> bound.contains(uid) || !view.knows(claim.node()));
    }

    private PodSchedulingSpec noting(PodSchedulingSpec asWritten, PodSchedulingSpec counted) {
        if (!asWritten.resourceClaims().isEmpty()) written.put(counted, asWritten);
        return counted;
    }
}
