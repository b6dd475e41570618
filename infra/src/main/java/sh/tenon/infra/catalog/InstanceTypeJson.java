package sh.tenon.infra.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.InstanceType;
import sh.tenon.core.catalog.InstanceTypeBuilder;
import sh.tenon.core.catalog.SpotModel;
import tools.jackson.databind.JsonNode;

/**
 * Reads one instance type of a catalog file, in the form that {@code aws ec2 describe-instance-types} prints. Only the
 * fields that decide a node's size and price are required.
 */
final class InstanceTypeJson {
    private static final Pattern NAME = Pattern.compile("[a-z0-9-]+\\.[a-z0-9-]+");
    private static final Pattern PRICE = Pattern.compile("\\d{1,9}(\\.\\d{1,20})?");
    private static final Map<String, Integer> BRANCH_INTERFACES = branchInterfaces();

    private final JsonNode entry;

    private InstanceTypeJson(JsonNode entry) {
        this.entry = entry;
    }

    /** False for Macs and 32-bit types, which EC2 lists too. */
    static boolean canBeNode(JsonNode entry) {
        List<String> architectures = new InstanceTypeJson(entry).texts("/ProcessorInfo/SupportedArchitectures");
        return architectures.isEmpty() || architectures.contains("x86_64") || architectures.contains("arm64");
    }

    /** A price as AWS spells it; empty unless it is one that a catalog can hold. */
    static Optional<Double> quoted(@Nullable String text) {
        return Optional.ofNullable(text)
                .filter(PRICE.asMatchPredicate())
                .map(Double::valueOf)
                .filter(price -> price > 0);
    }

    /** @throws IllegalArgumentException naming the field at fault */
    static InstanceType read(JsonNode entry, boolean modelSpot) {
        return new InstanceTypeJson(entry).type(modelSpot);
    }

    private InstanceType type(boolean modelSpot) {
        String name = text("/InstanceType");
        if (!NAME.matcher(name).matches()) throw fault("/InstanceType", "a name such as m5.large");
        List<String> architectures = texts("/ProcessorInfo/SupportedArchitectures");
        if (architectures.isEmpty())
            throw fault("/ProcessorInfo/SupportedArchitectures", "a list with x86_64 or arm64");
        if (!entry.path("Zones").isArray()) throw fault("/Zones", "a list of the zones that sell it");
        List<String> zones = texts("/Zones").stream().distinct().sorted().toList();
        List<String> usage =
                entry.has("SupportedUsageClasses") ? texts("/SupportedUsageClasses") : List.of("on-demand", "spot");
        InstanceType type = InstanceTypeBuilder.builder()
                .name(name)
                .arch(architectures.contains("arm64") ? "arm64" : "amd64")
                .vcpus(positive("/VCpuInfo/DefaultVCpus"))
                .memoryMib(positive("/MemoryInfo/SizeInMiB"))
                .cpuManufacturer(text("/ProcessorInfo/Manufacturer"))
                .clockMhz((int) Math.round(1000 * number("/ProcessorInfo/SustainedClockSpeedInGhz")))
                .hypervisor(text("/Hypervisor"))
                .metal(flag("/BareMetal"))
                .nestedVirtualization(texts("/ProcessorInfo/SupportedFeatures").contains("nested-virtualization"))
                .nitroEnclaves(nitroEnclaves(architectures.contains("arm64")))
                .network(network(name))
                .disks(disks())
                .gpus(gpus())
                .accelerators(accelerators())
                .placementStrategies(texts("/PlacementGroupInfo/SupportedStrategies"))
                .zones(zones)
                .onDemand(usage.contains("on-demand"))
                .onDemandPrice(price("/OnDemandPrice"))
                .build();
        if (!usage.contains("spot")) return type;
        if (modelSpot) return type.withSpotPrices(SpotModel.prices(type.family(), type.onDemandPrice(), zones));
        var spot = new TreeMap<String, Double>();
        for (String zone : zones) {
            if (entry.path("SpotPrices").has(zone)) spot.put(zone, price("/SpotPrices/" + zone));
        }
        return type.withSpotPrices(spot);
    }

    /** The bundled catalog does not say. AWS's rule is a virtual Nitro type that is not burstable, with a core to spare for the enclave. */
    private boolean nitroEnclaves(boolean graviton) {
        if (!absent("/NitroEnclavesSupport"))
            return text("/NitroEnclavesSupport").equals("supported");
        return text("/Hypervisor").equals("nitro")
                && !flag("/BurstablePerformanceSupported")
                && positive("/VCpuInfo/DefaultVCpus") >= (graviton ? 2 : 4);
    }

    private InstanceType.Network network(String name) {
        var interfaces = new ArrayList<Integer>();
        double gbps = 0;
        for (int i = 0; i < entry.at("/NetworkInfo/NetworkCards").size(); i++) {
            interfaces.add(positive("/NetworkInfo/NetworkCards/" + i + "/MaximumNetworkInterfaces"));
            gbps += number("/NetworkInfo/NetworkCards/" + i + "/BaselineBandwidthInGbps");
        }
        if (interfaces.isEmpty()) interfaces.add(positive("/NetworkInfo/MaximumNetworkInterfaces"));
        int defaultCard = whole("/NetworkInfo/DefaultNetworkCardIndex");
        if (defaultCard >= interfaces.size())
            throw fault("/NetworkInfo/DefaultNetworkCardIndex", "the index of one of NetworkCards");
        return new InstanceType.Network(
                List.copyOf(interfaces),
                defaultCard,
                positive("/NetworkInfo/Ipv4AddressesPerInterface"),
                BRANCH_INTERFACES.getOrDefault(name, 0),
                whole("/NetworkInfo/EfaInfo/MaximumEfaInterfaces"),
                (int) Math.round(gbps * 1000),
                flag("/NetworkInfo/EncryptionInTransitSupported"));
    }

    private InstanceType.Disks disks() {
        int attachments = whole("/EbsInfo/MaximumEbsAttachments");
        return new InstanceType.Disks(
                whole("/EbsInfo/EbsOptimizedInfo/MaximumBandwidthInMbps"),
                attachments > 0 ? attachments : 27, // what most Nitro types have
                !text("/EbsInfo/AttachmentLimitType").equals("dedicated"),
                whole("/InstanceStorageInfo/TotalSizeInGB"),
                Set.of("required", "supported").contains(text("/InstanceStorageInfo/NvmeSupport")));
    }

    private InstanceType.@Nullable Gpus gpus() {
        String at = "/GpuInfo/Gpus/0";
        if (entry.at(at).isMissingNode()) return null;
        // A slice of a GPU, as on g6f, is counted as none by EC2 and as one by the device plugin.
        return new InstanceType.Gpus(
                text(at + "/Manufacturer"),
                text(at + "/Name"),
                Math.max(1, whole(at + "/Count")),
                whole(at + "/MemoryInfo/SizeInMiB"));
    }

    private InstanceType.@Nullable Accelerators accelerators() {
        String at = "/NeuronInfo/NeuronDevices/0";
        if (entry.at(at).isMissingNode()) return null;
        return new InstanceType.Accelerators(
                text(at + "/Name"), positive(at + "/Count"), whole(at + "/CoreInfo/Count"));
    }

    private boolean absent(String pointer) {
        JsonNode node = entry.at(pointer);
        return node.isMissingNode() || node.isNull();
    }

    private String text(String pointer) {
        if (entry.at(pointer).isString()) return entry.at(pointer).asString();
        if (absent(pointer)) return "";
        throw fault(pointer, "text");
    }

    private List<String> texts(String pointer) {
        JsonNode list = entry.at(pointer);
        if (absent(pointer)) return List.of();
        if (!list.isArray() || !list.valueStream().allMatch(JsonNode::isString))
            throw fault(pointer, "a list of names");
        return list.valueStream().map(JsonNode::asString).toList();
    }

    private boolean flag(String pointer) {
        if (entry.at(pointer).isBoolean()) return entry.at(pointer).asBoolean();
        if (absent(pointer)) return false;
        throw fault(pointer, "true or false");
    }

    private double number(String pointer) {
        JsonNode node = entry.at(pointer);
        double value = node.isNumber() ? node.numberValue().doubleValue() : absent(pointer) ? 0 : -1;
        if (value < 0 || value > Integer.MAX_VALUE) throw fault(pointer, "a number from 0 to " + Integer.MAX_VALUE);
        return value;
    }

    private int whole(String pointer) {
        double value = number(pointer);
        if (value != Math.rint(value)) throw fault(pointer, "a whole number");
        return (int) value;
    }

    private int positive(String pointer) {
        int value = whole(pointer);
        if (value == 0) throw fault(pointer, "a whole number above 0");
        return value;
    }

    private double price(String pointer) {
        double value = number(pointer);
        if (value == 0) throw fault(pointer, "a price above 0, in USD an hour");
        return value;
    }

    private IllegalArgumentException fault(String pointer, String wanted) {
        return new IllegalArgumentException("%s is %s; make it %s"
                .formatted(
                        pointer.substring(1).replace('/', '.'),
                        absent(pointer) ? "missing" : "%.60s".formatted(entry.at(pointer)),
                        wanted));
    }

    private static Map<String, Integer> branchInterfaces() {
        try (InputStream in = requireNonNull(InstanceTypeJson.class.getResourceAsStream("branch-interfaces.txt"))) {
            var counts = new HashMap<String, Integer>();
            new String(in.readAllBytes(), UTF_8)
                    .lines()
                    .filter(line -> !line.startsWith("#"))
                    .forEach(line -> {
                        String[] words = line.replace('=', ' ').split(" ");
                        for (int i = 1; i < words.length; i += 2)
                            counts.put(words[0] + "." + words[i], Integer.valueOf(words[i + 1]));
                    });
            return counts;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
