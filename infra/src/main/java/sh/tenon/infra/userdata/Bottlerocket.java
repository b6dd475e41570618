package sh.tenon.infra.userdata;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.nodeclass.Kubelet;
import tools.jackson.databind.node.ObjectNode;

/** User data for Bottlerocket: the class's TOML, with Tenon's {@code settings.kubernetes} keys laid over it. */
final class Bottlerocket {
    /** Bottlerocket does not boot with a key that it does not know. Keys that would give every node one name or address are left out too. */
    private static final Set<String> KUBERNETES_KEYS = Set.of("""
            allowed-unsafe-sysctls api-server cloud-provider cluster-certificate cluster-dns-ip cluster-domain cluster-name
            container-log-max-files container-log-max-size container-log-max-workers container-log-monitor-interval
            cpu-cfs-quota-enforced cpu-manager-policy cpu-manager-policy-options cpu-manager-reconcile-period
            credential-providers device-ownership-from-security-context event-burst event-qps eviction-hard
            eviction-max-pod-grace-period eviction-soft eviction-soft-grace-period hostname-override-source ids-per-pod
            image-gc-high-threshold-percent image-gc-low-threshold-percent kube-api-burst kube-api-qps kube-reserved
            log-level max-pods memory-manager-policy memory-manager-reserved-memory node-labels node-taints pod-pids-limit
            registry-burst registry-qps seccomp-default server-tls-bootstrap shutdown-grace-period
            shutdown-grace-period-for-critical-pods single-process-oom-kill static-pods system-reserved
            topology-manager-policy topology-manager-policy-options topology-manager-scope
            image-maximum-gc-age image-minimum-gc-age max-parallel-image-pulls memory-swap-behavior
            pod-infra-container-image reserved-cpus static-pods-enabled""".split("\\s+"));

    private static final Set<String> REPLACED = Set.of("node-taints", "max-pods", "cluster-dns-ip");

    private static final Pattern RELEASE = Pattern.compile("(?:^v?|-v)(\\d{1,4})\\.(\\d{1,4})\\.\\d+");

    private Bottlerocket() {}

    /** @param release an alias's version or an image's name */
    static String userData(Bootstrap node, String release) {
        ObjectNode root = Toml.read(node.own());
        SettingsTable settings = new SettingsTable(root).under("settings");
        SettingsTable kubernetes = settings.under("kubernetes");
        kubernetes.table().retain(KUBERNETES_KEYS);
        kubernetes.set("cluster-name", node.cluster().name());
        kubernetes.set("api-server", node.cluster().endpoint());
        kubernetes.set("cluster-certificate", node.cluster().certificateAuthority());
        kubernetes.set("cluster-dns-ip", node.dns().orElse(null));
        Kubelet kubelet = node.kubelet();
        kubernetes.set("max-pods", kubelet.maxPods());
        kubernetes.set("kube-reserved", kubelet.kubeReserved());
        kubernetes.set("system-reserved", kubelet.systemReserved());
        kubernetes.set("eviction-hard", kubelet.evictionHard());
        kubernetes.set("eviction-soft", kubelet.evictionSoft());
        kubernetes.set("eviction-soft-grace-period", kubelet.evictionSoftGracePeriod());
        kubernetes.set("eviction-max-pod-grace-period", kubelet.evictionMaxPodGracePeriod());
        // Older releases take these two only as strings.
        kubernetes.set(
                "image-gc-high-threshold-percent", Objects.toString(kubelet.imageGcHighThresholdPercent(), null));
        kubernetes.set("image-gc-low-threshold-percent", Objects.toString(kubelet.imageGcLowThresholdPercent(), null));
        kubernetes.set("cpu-cfs-quota-enforced", kubelet.cpuCfsQuota());
        node.labels().forEach(kubernetes.under("node-labels")::set);
        ObjectNode taints = kubernetes.table().putObject("node-taints");
        for (Taint taint : node.taints())
            taints.withArrayProperty(taint.key())
                    .add(taint.value() + ":" + taint.effect().spelling());
        if (node.raid0())
            mountInstanceStore(settings.under("bootstrap-commands").under("000-mount-instance-storage"), release);
        return Toml.write(root);
    }

    /** The keys of the class's own {@code settings.kubernetes} that never reach a node. */
    static List<String> droppedKeys(String own) {
        return Toml.read(own).at("/settings/kubernetes").propertyNames().stream()
                .filter(key -> !KUBERNETES_KEYS.contains(key) || REPLACED.contains(key))
                .toList();
    }

    private static void mountInstanceStore(SettingsTable command, String release) {
        var bind = new ArrayList<>(List.of("apiclient", "ephemeral-storage", "bind"));
        if (!knowsWhatToBind(release))
            bind.addAll(List.of("--dirs", "/var/lib/containerd", "/var/lib/kubelet", "/var/log/pods"));
        command.set("commands", List.of(List.of("apiclient", "ephemeral-storage", "init"), bind));
        command.set("mode", "always");
        command.set("essential", true);
    }

    /** From 1.46 on. Naming the directories works on every release, so an unknown one gets them. */
    private static boolean knowsWhatToBind(String release) {
        Matcher version = RELEASE.matcher(release);
        if (!version.find()) return release.equals("latest");
        return Integer.parseInt(version.group(1)) > 1 || Integer.parseInt(version.group(2)) >= 46;
    }
}
