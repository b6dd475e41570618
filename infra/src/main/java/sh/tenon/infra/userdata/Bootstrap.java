package sh.tenon.infra.userdata;

import static java.util.Objects.requireNonNullElse;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.nodeclass.Kubelet;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.NodeTypes;
import sh.tenon.core.port.CloudProvider;

/**
 * All that goes into one node's user data, whatever its language.
 *
 * @param kubelet with the pod limit and the DNS address filled in
 * @param own the class's user data, with Unix line ends; empty if it has none
 */
record Bootstrap(
        ClusterAccess cluster,
        Kubelet kubelet,
        SortedMap<String, String> labels,
        List<Taint> taints,
        boolean raid0,
        String own) {
    private static final Pattern RESERVED = Pattern.compile("(.*\\.)?(kubernetes|k8s)\\.io/.*");
    private static final Pattern OPEN_TO_KUBELETS = Pattern.compile("(.*\\.)?(node|kubelet)\\.kubernetes\\.io/.*");
    private static final Pattern WELL_KNOWN =
            Pattern.compile("(karpenter\\.sh|.*\\.k8s\\.aws|topology\\.ebs\\.csi\\.aws\\.com)/.*");
    /**
     * Flags pass through a shell, a systemd unit and the kubelet's own comma-separated lists, and the last two have no
     * way to quote. No valid label, taint or amount needs one, so anything that would is refused.
     */
    private static final Pattern PLAIN = Pattern.compile("[A-Za-z0-9._/%+-]*");

    static Bootstrap of(NodeClass spec, ClusterAccess cluster, Kubelet kubelet, CloudProvider.Boot boot) {
        var labels = new TreeMap<>(boot.labels());
        // A kubelet that is given a label it may not set refuses to start. Tenon adds those when the node registers.
        labels.keySet()
                .removeIf(key -> RESERVED.matcher(key).matches()
                        && !OPEN_TO_KUBELETS.matcher(key).matches());
        labels.remove(Keys.KARPENTER_NODE_CLASS);
        labels.put(Keys.NODE_CLASS, NodeTypes.classLabel(spec.name()));
        labels.put(Keys.DO_NOT_SYNC_TAINTS, "true");
        var taints = new TreeSet<>(Comparator.comparing(Taint::key).thenComparing(Taint::effect));
        taints.addAll(boot.taints());
        return new Bootstrap(cluster, kubelet, labels, List.copyOf(taints), spec.raid0(), ownText(spec));
    }

    static String ownText(NodeClass spec) {
        String text = requireNonNullElse(spec.userData(), "").replace("\r\n", "\n");
        if (text.startsWith("\uFEFF")) text = text.substring(1);
        return text.isBlank() ? "" : text;
    }

    /** Whether the key is neither Kubernetes', Karpenter's nor AWS's. */
    static boolean isUsersOwn(String labelKey) {
        return !RESERVED.matcher(labelKey).matches()
                && !WELL_KNOWN.matcher(labelKey).matches();
    }

    Optional<String> dns() {
        return kubelet.clusterDns().stream().findFirst();
    }

    String labelList() {
        return list(labels, "=");
    }

    /** Each kubelet flag with its value, for the families that have no configuration file. */
    Map<String, String> kubeletFlags() {
        var flags = new LinkedHashMap<String, String>();
        BiConsumer<String, @Nullable Object> flag = (name, value) -> {
            if (value != null && !value.toString().isEmpty()) flags.put("--" + name, value.toString());
        };
        flag.accept("node-labels", labelList());
        flag.accept(
                "register-with-taints",
                taints.stream()
                        .map(taint -> new Taint(plain(taint.key()), plain(taint.value()), taint.effect()).toString())
                        .collect(Collectors.joining(",")));
        flag.accept("max-pods", kubelet.maxPods());
        flag.accept("pods-per-core", kubelet.podsPerCore());
        flag.accept("system-reserved", list(kubelet.systemReserved(), "="));
        flag.accept("kube-reserved", list(kubelet.kubeReserved(), "="));
        flag.accept("eviction-hard", list(kubelet.evictionHard(), "<"));
        flag.accept("eviction-soft", list(kubelet.evictionSoft(), "<"));
        flag.accept("eviction-soft-grace-period", list(kubelet.evictionSoftGracePeriod(), "="));
        flag.accept("eviction-max-pod-grace-period", kubelet.evictionMaxPodGracePeriod());
        flag.accept("image-gc-high-threshold", kubelet.imageGcHighThresholdPercent());
        flag.accept("image-gc-low-threshold", kubelet.imageGcLowThresholdPercent());
        flag.accept("cpu-cfs-quota", kubelet.cpuCfsQuota());
        return flags;
    }

    private static String list(Map<String, String> values, String separator) {
        return new TreeMap<>(values)
                .entrySet().stream()
                        .map(entry -> plain(entry.getKey()) + separator + plain(entry.getValue()))
                        .collect(Collectors.joining(","));
    }

    private static String plain(String text) {
        if (PLAIN.matcher(text).matches()) return text;
        throw new IllegalArgumentException(
                "\"%s\" cannot go into a kubelet flag; use only letters, digits and . _ - / in labels, taints and amounts"
                        .formatted(text));
    }
}
