package sh.tenon.core.nodeclass;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;

/**
 * Kubelet settings. Reservations and thresholds keep the user's spelling, which goes to the node as it is.
 *
 * @param otherFields any further kubelet configuration, as maps, lists, strings, numbers and booleans
 */
@Buildable
public record Kubelet(
        List<String> clusterDns,
        @Nullable Integer maxPods,
        @Nullable Integer podsPerCore,
        Map<String, String> kubeReserved,
        Map<String, String> systemReserved,
        Map<String, String> evictionHard,
        Map<String, String> evictionSoft,
        Map<String, String> evictionSoftGracePeriod,
        @Nullable Integer evictionMaxPodGracePeriod,
        @Nullable Integer imageGcHighThresholdPercent,
        @Nullable Integer imageGcLowThresholdPercent,
        @Nullable Boolean cpuCfsQuota,
        Map<String, Object> otherFields)
        implements KubeletBuilder.With {
    public static final Kubelet DEFAULT = KubeletBuilder.builder().build();
}
