package sh.tenon.core.fleet;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.CapacityType;

/**
 * All of one instant {@code CreateFleet} call. It is stored, so that a repeat is the same to the letter.
 *
 * @param prioritized whether on-demand overrides are tried in their order, because list prices would rank them otherwise
 * @param tags for the fleet and each instance, volume and network interface
 * @param context the class's {@code context}
 */
public record FleetRequest(
        String clientToken,
        CapacityType capacityType,
        int count,
        List<Option> overrides,
        boolean prioritized,
        Map<String, String> tags,
        @Nullable String context) {
    /** One override. An empty image id leaves the image to the template. */
    public record Option(LaunchTemplate template, String instanceType, String zone, String subnetId, String imageId) {}
}
