package sh.tenon.core.nodeclass;

import static java.util.Objects.requireNonNullElse;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import sh.tenon.core.catalog.InstanceType;
import sh.tenon.core.catalog.PodAddresses;
import sh.tenon.core.cluster.PodNetwork;
import sh.tenon.core.resource.Quantity;
import sh.tenon.core.resource.Resources;

/**
 * What a node will report before it exists, by the same sums as the images and Karpenter.
 *
 * <p>An m5.large on AL2023 holds 3 x 9 + 2 = 29 pods. Of 8192 MiB the hypervisor and kernel take 7.5% (615), the
 * kubelet reserves 11 x 29 + 255 (574), and eviction keeps 100 free: 6903 are left.
 */
final class Allocatable {
    private static final int WINDOWS_PODS = 110;
    /** Set aside for the contiguous memory allocator. */
    private static final int GRAVITON_RESERVE_MIB = 64;

    private Allocatable() {}

    static Resources capacity(NodeClass spec, InstanceType type) {
        long mib = type.memoryMib() - (type.arch().equals("arm64") ? GRAVITON_RESERVE_MIB : 0);
        var amounts = new HashMap<String, Long>();
        amounts.put(Resources.CPU, type.vcpus() * 1000L);
        amounts.put(Resources.MEMORY, (mib - (mib * 75 + 999) / 1000) * Resources.MIB);
        amounts.put(Resources.PODS, pods(spec, type));
        amounts.put(Resources.EPHEMERAL_STORAGE, Volumes.ephemeralBytes(spec, type));
        amounts.put("vpc.amazonaws.com/pod-eni", (long) type.network().branchInterfaces());
        amounts.put(
                NodeTypes.EFA,
                spec.networkInterfaces().isEmpty()
                        ? type.network().efaInterfaces()
                        : spec.networkInterfaces().stream()
                                .filter(NodeClass.NetworkInterface::efaOnly)
                                .count());
        if (spec.family().windows()) {
            amounts.put("vpc.amazonaws.com/PrivateIPv4Address", type.network().addressesPerInterface() - 1L);
        }
        UserDataCapacity declared = spec.userDataCapacity();
        amounts.putAll(declared.hugePages().amounts());
        InstanceType.Gpus gpus = type.gpus();
        if (gpus != null) {
            switch (gpus.manufacturer()) {
                case "NVIDIA" -> amounts.put(declared.gpuResource(), (long) gpus.count() * declared.gpuReplicas());
                case "AMD" -> amounts.put("amd.com/gpu", (long) gpus.count());
                case "Habana" -> amounts.put("habana.ai/gaudi", (long) gpus.count());
                default -> {}
            }
        }
        InstanceType.Accelerators neuron = type.accelerators();
        if (neuron != null) {
            amounts.put("aws.amazon.com/neuron", (long) neuron.count());
            amounts.put("aws.amazon.com/neuroncore", (long) neuron.count() * neuron.coresEach());
        }
        return new Resources(amounts);
    }

    /** Negative where the reservations exceed the machine. */
    static Resources of(NodeClass spec, InstanceType type, Resources capacity) {
        // Amazon Linux sizes the reservation from its table of interfaces, whatever maxPods says.
        long pods = spec.family() == AmiFamily.BOTTLEROCKET || spec.family().windows()
                ? capacity.get(Resources.PODS)
                : tableLimit(spec, type);
        Kubelet kubelet = spec.kubelet();
        var usual = Map.of(
                Resources.CPU,
                reservedMillicores(type.vcpus()),
                Resources.MEMORY,
                (11 * pods + 255) * Resources.MIB,
                Resources.EPHEMERAL_STORAGE,
                Resources.GIB);
        var eviction = new Resources(Map.of(
                Resources.MEMORY,
                        threshold(
                                kubelet.evictionHard().getOrDefault("memory.available", "100Mi"),
                                capacity.memoryBytes()),
                Resources.EPHEMERAL_STORAGE,
                        threshold(
                                kubelet.evictionHard().getOrDefault("nodefs.available", "10%"),
                                capacity.get(Resources.EPHEMERAL_STORAGE))));
        return capacity.minus(reserved(kubelet.kubeReserved(), usual))
                .minus(reserved(kubelet.systemReserved(), Map.of()))
                .minus(eviction)
                .minus(Resources.of(0, capacity.hugePageBytes(), 0));
    }

    static long pods(NodeClass spec, InstanceType type) {
        Integer maxPods = spec.kubelet().maxPods();
        PodAddresses addresses = addresses(spec, type);
        long usual = spec.family().windows() ? WINDOWS_PODS : addresses.usualLimit(type.vcpus());
        // Where Tenon writes no user data, the kubelet keeps the limit of its image.
        if (!spec.family().windows() && (spec.launchTemplate() != null || spec.family() == AmiFamily.CUSTOM))
            usual = Math.min(usual, tableLimit(spec, type));
        long pods = maxPods == null ? usual : Math.min(maxPods, addresses.highestLimit());
        long perCore = requireNonNullElse(spec.kubelet().podsPerCore(), 0);
        return perCore > 0 && spec.family() != AmiFamily.BOTTLEROCKET ? Math.min(pods, perCore * type.vcpus()) : pods;
    }

    /** Windows nodes run no CNI DaemonSet. Their pods take addresses of the node's subnet. */
    static PodAddresses addresses(NodeClass spec, InstanceType type) {
        return PodAddresses.of(
                spec.family().windows() ? PodNetwork.UNKNOWN : spec.podNetwork(), type, efaOnlyInterfaces(spec));
    }

    /** The limit that the images know for the type, which is that of the VPC CNI with its defaults. */
    private static long tableLimit(NodeClass spec, InstanceType type) {
        return PodAddresses.of(PodNetwork.UNKNOWN, type, efaOnlyInterfaces(spec))
                .byInterfaces();
    }

    private static long efaOnlyInterfaces(NodeClass spec) {
        return spec.networkInterfaces().stream()
                .filter(it -> it.efaOnly() && it.networkCardIndex() == 0)
                .count();
    }

    /** 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest. */
    private static long reservedMillicores(int cores) {
        return 60 + (cores > 1 ? 10 : 0) + 5L * Math.min(2, Math.max(0, cores - 2)) + 5L * Math.max(0, cores - 4) / 2;
    }

    private static Resources reserved(Map<String, String> given, Map<String, Long> usual) {
        var amounts = new HashMap<>(usual);
        for (String resource : List.of(Resources.CPU, Resources.MEMORY, Resources.EPHEMERAL_STORAGE)) {
            String amount = given.get(resource);
            if (amount != null) amounts.put(resource, Quantity.parse(resource, amount));
        }
        return new Resources(amounts);
    }

    private static long threshold(String text, long capacityBytes) {
        if (!text.endsWith("%")) return Quantity.parse(Resources.MEMORY, text);
        var percent = new BigDecimal(text.substring(0, text.length() - 1));
        // To the kubelet, 100% switches a threshold off.
        if (percent.compareTo(BigDecimal.valueOf(100)) == 0) return 0;
        return percent.multiply(BigDecimal.valueOf(capacityBytes))
                .movePointLeft(2)
                .setScale(0, RoundingMode.CEILING)
                .longValue();
    }
}
