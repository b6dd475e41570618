package sh.tenon.core.catalog;

import java.util.Locale;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import sh.tenon.core.Keys;

/** The node labels that follow from an instance type. */
public final class TypeLabels {
    private static final String PREFIX = "karpenter.k8s.aws/instance-";
    public static final String GPU_COUNT = PREFIX + "gpu-count";
    public static final String ACCELERATOR_COUNT = PREFIX + "accelerator-count";
    public static final String TENANCY = PREFIX + "tenancy";
    public static final String PLACEMENT_GROUP = "karpenter.k8s.aws/placement-group-id";
    public static final String PARTITION = "karpenter.k8s.aws/placement-group-partition";
    static final String RESERVATION_INTERRUPTIBLE = "karpenter.k8s.aws/capacity-reservation-interruptible";

    private TypeLabels() {}

    /** A new map, which the caller may add to. */
    public static SortedMap<String, String> of(InstanceType type, String region, String os) {
        var labels = new TreeMap<String, String>();
        labels.put(Keys.INSTANCE_TYPE, type.name());
        labels.put("beta.kubernetes.io/instance-type", type.name());
        labels.put(Keys.ARCH, type.arch());
        labels.put("beta.kubernetes.io/arch", type.arch());
        labels.put(Keys.OS, os);
        labels.put("beta.kubernetes.io/os", os);
        labels.put(Keys.REGION, region);
        labels.put("failure-domain.beta.kubernetes.io/region", region);
        labels.put(Keys.INSTANCE_FAMILY, type.family());
        labels.put(PREFIX + "size", type.size());
        labels.put(PREFIX + "hypervisor", type.hypervisor());
        labels.put(PREFIX + "capability-flex", String.valueOf(type.family().contains("-flex")));
        labels.put(
                PREFIX + "encryption-in-transit-supported",
                String.valueOf(type.network().encryptsInTransit()));
        labels.put(TENANCY, "default");
        word(labels, PREFIX + "category", type.category());
        word(labels, PREFIX + "generation", type.generation());
        word(labels, PREFIX + "cpu-manufacturer", type.cpuManufacturer());
        number(labels, PREFIX + "cpu", type.vcpus());
        number(labels, PREFIX + "memory", type.memoryMib());
        number(labels, PREFIX + "cpu-sustained-clock-speed-mhz", type.clockMhz());
        number(labels, PREFIX + "ebs-bandwidth", type.disks().ebsBandwidthMbps());
        number(labels, PREFIX + "network-bandwidth", type.network().bandwidthMbps());
        if (type.disks().localNvme())
            number(labels, PREFIX + "local-nvme", type.disks().localGb());
        InstanceType.Gpus gpus = type.gpus();
        if (gpus != null) {
            word(labels, PREFIX + "gpu-name", gpus.name());
            word(labels, PREFIX + "gpu-manufacturer", gpus.manufacturer());
            number(labels, GPU_COUNT, gpus.count());
            number(labels, PREFIX + "gpu-memory", gpus.memoryMib());
        }
        InstanceType.Accelerators accelerators = type.accelerators();
        if (accelerators != null) {
            word(labels, PREFIX + "accelerator-name", accelerators.name());
            word(labels, PREFIX + "accelerator-manufacturer", "aws");
            number(labels, ACCELERATOR_COUNT, accelerators.count());
        }
        return labels;
    }

    private static void word(Map<String, String> labels, String key, String value) {
        if (!value.isEmpty()) labels.put(key, value.toLowerCase(Locale.ROOT).replace(' ', '-'));
    }

    private static void number(Map<String, String> labels, String key, long value) {
        if (value > 0) labels.put(key, Long.toString(value));
    }
}
