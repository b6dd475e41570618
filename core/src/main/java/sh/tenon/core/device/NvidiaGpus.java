package sh.tenon.core.device;

import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;

/** What NVIDIA's DRA driver will publish on a node, as far as that follows from the instance type. */
public final class NvidiaGpus {
    public static final String DRIVER = "gpu.nvidia.com";
    private static final String LABEL = "karpenter.k8s.aws/instance-gpu-";

    /** @param memoryMib as the driver reports it, which is not what EC2 does */
    private record Model(
            String productName, String brand, String architecture, String computeCapability, long memoryMib) {}

    /** By EC2's name, with its GiB where it comes in two sizes. */
    private static final Map<String, Model> MODELS = Map.ofEntries(
            Map.entry("v100/16", new Model("Tesla V100-SXM2-16GB", "Tesla", "Volta", "7.0.0", 16_384)),
            Map.entry("v100/32", new Model("Tesla V100-SXM2-32GB", "Tesla", "Volta", "7.0.0", 32_768)),
            Map.entry("t4", new Model("Tesla T4", "Nvidia", "Turing", "7.5.0", 15_360)),
            Map.entry("t4g", new Model("NVIDIA T4G", "Nvidia", "Turing", "7.5.0", 15_360)),
            Map.entry("a10g", new Model("NVIDIA A10G", "Nvidia", "Ampere", "8.6.0", 23_028)),
            Map.entry("a100/40", new Model("NVIDIA A100-SXM4-40GB", "Nvidia", "Ampere", "8.0.0", 40_960)),
            Map.entry("a100/80", new Model("NVIDIA A100-SXM4-80GB", "Nvidia", "Ampere", "8.0.0", 81_920)),
            Map.entry("l4", new Model("NVIDIA L4", "Nvidia", "Ada Lovelace", "8.9.0", 23_034)),
            Map.entry("l40s", new Model("NVIDIA L40S", "Nvidia", "Ada Lovelace", "8.9.0", 46_068)),
            Map.entry("h100", new Model("NVIDIA H100 80GB HBM3", "Nvidia", "Hopper", "9.0.0", 81_152)),
            Map.entry("h200", new Model("NVIDIA H200", "Nvidia", "Hopper", "9.0.0", 143_360)),
            Map.entry("b200", new Model("NVIDIA B200", "Nvidia", "Blackwell", "10.0.0", 182_784)),
            Map.entry("b300", new Model("NVIDIA B300 SXM6 AC", "Nvidia", "Blackwell", "10.3.0", 274_432)));

    private static final Device.Attribute WHOLE_GPU = new Device.Attribute("string", "gpu");

    private NvidiaGpus() {}

    /** For a node with these labels. Of a model that is not listed here, only the count and EC2's figure for memory are known. */
    public static List<Device> of(Map<String, String> labels) {
        if (!"nvidia".equals(labels.get(LABEL + "manufacturer")) || "windows".equals(labels.get(Keys.OS)))
            return List.of();
        String name = labels.getOrDefault(LABEL + "name", "");
        long memoryMib = number(labels.get(LABEL + "memory"));
        Model model = MODELS.getOrDefault(name + "/" + memoryMib / 1024, MODELS.get(name));
        Map<String, Device.Attribute> attributes = model == null
                ? Map.of("type", WHOLE_GPU)
                : Map.of(
                        "type", WHOLE_GPU,
                        "productName", new Device.Attribute("string", model.productName()),
                        "brand", new Device.Attribute("string", model.brand()),
                        "architecture", new Device.Attribute("string", model.architecture()),
                        "cudaComputeCapability", new Device.Attribute("version", model.computeCapability()));
        Map<String, String> capacity = Map.of("memory", (model == null ? memoryMib : model.memoryMib()) + "Mi");
        return LongStream.range(0, number(labels.get(LABEL + "count")))
                .mapToObj(index -> new Device(DRIVER, "new/gpu-" + index, attributes, capacity, false))
                .toList();
    }

    /** As against a MIG slice of one. */
    public static boolean isWholeGpu(Device device) {
        return device.driver().equals(DRIVER)
                && WHOLE_GPU.equals(device.attributes().get("type"));
    }

    /** The labels of an adopted node can hold anything. */
    private static long number(@Nullable String label) {
        return label != null && label.matches("\\d{1,6}") ? Long.parseLong(label) : 0;
    }
}
