package sh.tenon.core.nodeclass;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;

/**
 * Kubelet settings. Reservations and thresholds keep the user's spelling, which goes to the node as it is.
 *
 * @param otherFields any further kubelet configuration, as maps, lists, strings, numbers and booleans
 * @param expressions by the field that each stands for: {@code maxPods}, or one such as {@code kubeReserved.cpu}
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
        Map<String, Object> otherFields,
        Map<String, KubeletExpression> expressions)
        implements KubeletBuilder.With {
    public static final Kubelet DEFAULT = KubeletBuilder.builder().build();

    /** With these amounts, each by a field such as {@code kubeReserved.cpu}, among its reservations. */
    public Kubelet reserving(Map<String, String> amounts) {
        var kube = new TreeMap<>(kubeReserved);
        var system = new TreeMap<>(systemReserved);
        amounts.forEach((field, amount) -> (field.startsWith("kubeReserved.") ? kube : system)
                .put(field.substring(field.indexOf('.') + 1), amount));
        return with().kubeReserved(kube).systemReserved(system).build();
    }
}
