package sh.tenon.core.device;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The objects of {@code resource.k8s.io}.
 *
 * @param classes the selectors of each DeviceClass, by its name
 * @param templates by {@code namespace/name}
 * @param claims by {@code namespace/name}
 * @param unavailable why they could not be read; null if they were
 */
public record DeviceObjects(
        Map<String, List<DeviceSelector>> classes,
        Map<String, ClaimSpec> templates,
        Map<String, ResourceClaim> claims,
        List<ResourceSlice> slices,
        @Nullable String unavailable) {
    public static final DeviceObjects NONE = new DeviceObjects(Map.of(), Map.of(), Map.of(), List.of(), null);

    /** @param unsupported what it asks for that Tenon cannot plan, in words */
    public record ClaimSpec(List<Request> requests, List<String> unsupported) {}

    /**
     * One request of a claim.
     *
     * @param alternatives one for {@code exactly}, and several for {@code firstAvailable}
     * @param count the most that any alternative asks for
     * @param all whether it asks for every device of the node that matches
     */
    public record Request(List<Alternative> alternatives, int count, boolean all) {}

    public record Alternative(String deviceClass, List<DeviceSelector> selectors) {}

    /**
     * A ResourceClaim.
     *
     * @param madeFor {@code pod uid/name in the pod} if it was made from a template, and otherwise empty
     * @param allocated the {@linkplain Device#key keys} of the devices that it keeps from other claims
     * @param node where those are; empty if it is not allocated, or not to one node
     * @param consumers the uids of the pods that it is reserved for
     */
    public record ResourceClaim(
            ClaimSpec spec, String madeFor, List<String> allocated, String node, List<String> consumers) {}

    /**
     * A ResourceSlice.
     *
     * @param node empty if its devices are not local to one node
     * @param slicesInPool how many slices of this generation make the whole pool
     * @param tainted the {@linkplain Device#key keys} of the devices that a taint keeps claims off
     */
    public record ResourceSlice(
            String driver,
            String pool,
            long generation,
            int slicesInPool,
            String node,
            List<Device> devices,
            Set<String> tainted) {}

    public static DeviceObjects unavailable(String reason) {
        return new DeviceObjects(Map.of(), Map.of(), Map.of(), List.of(), reason);
    }

    /** The slices of each pool's latest generation, once all of them are there. */
    public List<ResourceSlice> completeSlices() {
        var byPool = new TreeMap<String, List<ResourceSlice>>();
        slices.forEach(slice -> byPool.computeIfAbsent(slice.driver() + "/" + slice.pool(), pool -> new ArrayList<>())
                .add(slice));
        var complete = new ArrayList<ResourceSlice>();
        for (List<ResourceSlice> pool : byPool.values()) {
            long latest =
                    pool.stream().mapToLong(ResourceSlice::generation).max().orElseThrow();
            pool.removeIf(slice -> slice.generation() < latest);
            if (pool.size() >= pool.get(0).slicesInPool()) complete.addAll(pool);
        }
        return complete;
    }

    /** As they would be once some files had been applied. A claim cannot be changed. */
    public DeviceObjects applying(DeviceObjects files) {
        return new DeviceObjects(
                merged(classes, files.classes),
                merged(templates, files.templates),
                merged(files.claims, claims),
                slices,
                unavailable);
    }

    private static <T> Map<String, T> merged(Map<String, T> under, Map<String, T> over) {
        var all = new HashMap<>(under);
        all.putAll(over);
        return all;
    }
}
