package sh.tenon.core.device;

import static java.util.Objects.requireNonNull;

import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import sh.tenon.core.resource.Resources;

/**
 * Turns requests for devices into {@link Resources}, so that whatever adds up CPU and memory adds up devices too. Each
 * {@link DeviceSelection} is a resource: a request asks for its count, and a node has as many as it has free devices that match.
 *
 * <p>Two selections may match the same device, and kube-scheduler gives a claim the first that matches, whatever later claims
 * need. So such a selection has a second resource, which every request that overlaps it uses up. If one pod asks for any GPU and
 * one for an L4, both use up a node's second resource for L4s, and a node with one L4 holds only one of them. On a node with no
 * free L4 that resource is ample, and does not keep the first pod off. This is exact where a node's devices are alike. Where they
 * differ it may leave some unused, and holds in whatever order the pods are bound.
 *
 * <p>A request for all matching devices takes the whole of a third resource, of which each request that overlaps it takes a part.
 */
public final class DeviceCounts {
    public static final DeviceCounts NONE = new DeviceCounts(Map.of(), List.of(), List.of());

    /** No resource of Kubernetes has a parenthesis in its name. */
    private static final String PREFIX = "device(s)";

    private static final long WHOLE = 1024;

    private final Map<String, DeviceSelection> selections = new TreeMap<>();
    /** The selections that share a device with each one, itself included. */
    private final Map<DeviceSelection, Set<DeviceSelection>> overlaps = new HashMap<>();

    private final Set<DeviceSelection> takenWhole = new HashSet<>();
    private final Collection<Device> known;

    /**
     * @param requests all that will be asked about; their classes must exist
     * @param known the devices of every node, and of every node that could be launched
     */
    DeviceCounts(
            Map<String, List<DeviceSelector>> classes,
            Collection<DeviceObjects.Request> requests,
            Collection<Device> known) {
        this.known = known;
        for (DeviceObjects.Request request : requests) {
            DeviceSelection selection = selections.computeIfAbsent(
                    DeviceSelection.nameOf(request), name -> new DeviceSelection(request, classes));
            overlaps.putIfAbsent(selection, new HashSet<>(Set.of(selection)));
            if (request.all()) takenWhole.add(selection);
        }
        known.stream()
                .map(device -> selections.values().stream()
                        .filter(selection -> selection.matches(device))
                        .toList())
                .distinct()
                .forEach(sharing ->
                        sharing.forEach(selection -> overlapping(selection).addAll(sharing)));
    }

    /** Whether the resource is one of those that stand for devices. */
    public static boolean isDevice(String resource) {
        return resource.startsWith(PREFIX);
    }

    /** Whether the resource counts the devices that are asked for of this class, or of this class first. */
    public static boolean countsClass(String resource, String deviceClass) {
        return (resource + " ").startsWith(PREFIX + " of class " + deviceClass + " ");
    }

    public static Resources withoutDevices(Resources resources) {
        if (resources.amounts().keySet().stream().noneMatch(DeviceCounts::isDevice)) return resources;
        var rest = new HashMap<>(resources.amounts());
        rest.keySet().removeIf(DeviceCounts::isDevice);
        return new Resources(rest);
    }

    Resources requested(List<DeviceObjects.Request> requests) {
        var amounts = new HashMap<String, Long>();
        for (DeviceObjects.Request request : requests) {
            DeviceSelection own = selectionOf(request);
            amounts.merge(matching(own), (long) request.count(), Long::sum);
            for (DeviceSelection other : overlapping(own)) {
                if (overlapping(other).size() > 1) amounts.merge(contested(other), (long) request.count(), Long::sum);
                if (takenWhole.contains(other))
                    amounts.merge(whole(other), request.all() && other.equals(own) ? WHOLE : 1, Long::sum);
            }
        }
        return new Resources(amounts);
    }

    /** What a node with these devices has left, when those with the given keys cannot be had. */
    public Resources room(List<Device> devices, Set<String> taken) {
        if (devices.isEmpty()) return Resources.NONE;
        List<Device> free =
                devices.stream().filter(device -> !taken.contains(device.key())).toList();
        var amounts = new HashMap<String, Long>();
        for (DeviceSelection selection : selections.values()) {
            long count = selection.countAmong(free);
            amounts.put(matching(selection), count);
            if (overlapping(selection).size() > 1) amounts.put(contested(selection), count > 0 ? count : free.size());
            if (takenWhole.contains(selection))
                amounts.put(
                        whole(selection),
                        count == devices.stream().filter(selection::matches).count() ? WHOLE : WHOLE - 1);
        }
        return new Resources(amounts);
    }

    /** The drivers of those among the devices that these requests are for, in order. */
    public List<String> drivers(Resources requested, List<Device> devices) {
        return selections.values().stream()
                .filter(selection -> requested.get(matching(selection)) > 0)
                .flatMap(selection -> devices.stream().filter(selection::matches))
                .map(Device::driver)
                .distinct()
                .sorted()
                .toList();
    }

    /** Why no node, new or old, can be counted on for the request, if none can. */
    Optional<String> obstacle(DeviceObjects.Request request, List<Device> notLocal) {
        DeviceSelection selection = selectionOf(request);
        String asks = "asks for devices " + selection.name;
        if (notLocal.stream().anyMatch(selection::matches))
            return Optional.of(asks + ", which are not local to one node");
        if (known.stream().anyMatch(device -> !device.partitioned() && selection.matches(device)))
            return Optional.empty();
        if (known.stream().anyMatch(selection::matches)) return Optional.of(asks + ", which are partitioned on demand");
        return Optional.of(
                asks + ", and no pool's nodes are known to have any"
                        + known.stream()
                                .flatMap(device -> selection.error(device).stream())
                                .min(Comparator.naturalOrder())
                                .map(error -> " (a selector fails: " + error + ")")
                                .orElse(
                                        ". Tenon learns a type's devices once a node of that type has published them in the pool"));
    }

    private DeviceSelection selectionOf(DeviceObjects.Request request) {
        return requireNonNull(selections.get(DeviceSelection.nameOf(request)));
    }

    private Set<DeviceSelection> overlapping(DeviceSelection selection) {
        return requireNonNull(overlaps.get(selection));
    }

    private static String matching(DeviceSelection selection) {
        return PREFIX + " " + selection.name;
    }

    private static String contested(DeviceSelection selection) {
        return PREFIX + ", which may be taken from those " + selection.name;
    }

    private static String whole(DeviceSelection selection) {
        return PREFIX + ", counted in %dths of all those %s".formatted(WHOLE, selection.name);
    }
}
