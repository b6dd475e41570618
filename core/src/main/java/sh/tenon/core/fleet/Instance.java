package sh.tenon.core.fleet;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.catalog.CapacityType;

/**
 * An EC2 instance that carries this stack's and this cluster's tags.
 *
 * @param stateReason why EC2 stopped or terminated it, beginning with a code such as {@code Client.VolumeLimitExceeded}
 */
@Buildable
public record Instance(
        String id,
        Lifecycle state,
        String type,
        String zone,
        CapacityType capacityType,
        String imageId,
        String subnetId,
        List<String> securityGroupIds,
        @Nullable String reservationId,
        @Nullable String placementGroupId,
        @Nullable Integer partition,
        Map<String, String> tags,
        Instant launchedAt,
        @Nullable String stateReason)
        implements InstanceBuilder.With {

    public enum Lifecycle {
        PENDING,
        RUNNING,
        STOPPING,
        STOPPED,
        SHUTTING_DOWN,
        TERMINATED
    }

    public boolean alive() {
        return state == Lifecycle.PENDING || state == Lifecycle.RUNNING;
    }

    public String tag(String key) {
        return tags.getOrDefault(key, "");
    }
}
