package sh.tenon.core.catalog;

import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;

/**
 * An instance type's hardware, zones and prices.
 *
 * @param arch {@code amd64} or {@code arm64}
 * @param hypervisor empty on bare metal
 * @param placementStrategies the kinds of placement group that it can join; empty if unknown
 * @param onDemand whether it is sold on demand; some are sold only as capacity blocks
 * @param onDemandPrice USD an hour, for Linux
 * @param spotPrices USD an hour, by each zone in which it is sold as spot
 */
@Buildable
public record InstanceType(
        String name,
        String arch,
        int vcpus,
        long memoryMib,
        String cpuManufacturer,
        int clockMhz,
        String hypervisor,
        boolean metal,
        boolean nestedVirtualization,
        boolean nitroEnclaves,
        Network network,
        Disks disks,
        @Nullable Gpus gpus,
        @Nullable Accelerators accelerators,
        List<String> placementStrategies,
        List<String> zones,
        boolean onDemand,
        double onDemandPrice,
        Map<String, Double> spotPrices)
        implements InstanceTypeBuilder.With {
    private static final Pattern SCHEME = Pattern.compile("([a-z]+)(?:-\\d+tb)?(\\d+).*");

    /**
     * @param interfacesByCard the most interfaces on each network card
     * @param branchInterfaces for pods with security groups of their own
     * @param bandwidthMbps the baseline over all cards; 0 if unknown
     */
    public record Network(
            List<Integer> interfacesByCard,
            int defaultCard,
            int addressesPerInterface,
            int branchInterfaces,
            int efaInterfaces,
            int bandwidthMbps,
            boolean encryptsInTransit) {}

    /** @param attachmentsShared whether network interfaces use up the same slots as volumes */
    public record Disks(
            int ebsBandwidthMbps, int attachments, boolean attachmentsShared, long localGb, boolean localNvme) {}

    /** @param memoryMib of one GPU */
    public record Gpus(String manufacturer, String name, int count, long memoryMib) {}

    /** Inferentia or Trainium devices. */
    public record Accelerators(String name, int count, int coresEach) {}

    /** {@code m7i-flex} of {@code m7i-flex.large}. */
    public String family() {
        return name.substring(0, name.indexOf('.'));
    }

    public String size() {
        return name.substring(name.indexOf('.') + 1);
    }

    /** {@code inf} of {@code inf2.xlarge}; empty for a name that does not follow the scheme. */
    public String category() {
        return part(1);
    }

    public String generation() {
        return part(2);
    }

    private String part(int group) {
        Matcher match = SCHEME.matcher(family());
        return match.matches() ? match.group(group) : "";
    }
}
