package sh.tenon.core.nodeclass;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.catalog.InstanceType;
import sh.tenon.core.resource.Resources;

/** A class's EBS volumes: which there are, which holds pods' files, and what they cost. */
public final class Volumes {
    private static final int USUAL_GIB = 20;

    private Volumes() {}

    /** The class's own mappings, or else its family's. */
    public static List<BlockDevice> of(NodeClass spec) {
        if (!spec.blockDevices().isEmpty()) return spec.blockDevices();
        return switch (spec.family()) {
            case AL2, AL2023 -> List.of(gp3("/dev/xvda", USUAL_GIB));
            case BOTTLEROCKET -> List.of(gp3("/dev/xvda", 4), gp3("/dev/xvdb", USUAL_GIB));
            case WINDOWS_2019, WINDOWS_2022, WINDOWS_2025 -> List.of(gp3("/dev/sda1", 50));
            case CUSTOM -> List.of();
        };
    }

    /** The size of the file system that the kubelet reports as ephemeral storage. */
    static long ephemeralBytes(NodeClass spec, InstanceType type) {
        if (spec.raid0() && !spec.family().windows() && type.disks().localGb() > 0)
            return type.disks().localGb() * 1_000_000_000L;
        List<BlockDevice> devices = of(spec);
        String dataDevice = switch (spec.family()) {
            case AL2, AL2023 -> "/dev/xvda";
            case BOTTLEROCKET -> "/dev/xvdb";
            case WINDOWS_2019, WINDOWS_2022, WINDOWS_2025 -> "/dev/sda1";
            case CUSTOM ->
                devices.isEmpty() ? "" : devices.get(devices.size() - 1).deviceName();
        };
        return Resources.GIB
                * Stream.concat(
                                devices.stream().filter(BlockDevice::rootVolume),
                                devices.stream()
                                        .filter(device -> device.deviceName().equals(dataDevice)))
                        .map(BlockDevice::sizeGib)
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElse(spec.family().windows() ? 50 : USUAL_GIB);
    }

    /**
     * What the EBS CSI driver will offer to pods: the type's slots, less the node's own volumes and, where network
     * interfaces share the slots, the spare interface that the VPC CNI attaches at start.
     */
    static int attachable(NodeClass spec, InstanceType type) {
        int own = Math.max(spec.family() == AmiFamily.BOTTLEROCKET ? 2 : 1, of(spec).size());
        int interfaces = type.disks().attachmentsShared()
                ? Math.max(1, spec.networkInterfaces().size())
                : 0;
        return Math.max(0, type.disks().attachments() - own - interfaces);
    }

    /** USD an hour at us-east-1's list prices. An image's own disk, whose size is not known, counts as 20 GiB. */
    static double hourlyPrice(NodeClass spec) {
        List<BlockDevice> devices = of(spec).isEmpty() ? List.of(gp3("", USUAL_GIB)) : of(spec);
        return devices.stream().mapToDouble(Volumes::monthlyPrice).sum() / Catalog.HOURS_A_MONTH;
    }

    private static double monthlyPrice(BlockDevice device) {
        int gib = requireNonNullElse(device.sizeGib(), USUAL_GIB);
        int iops = requireNonNullElse(device.iops(), 0);
        return switch (requireNonNullElse(device.volumeType(), "gp3")) {
            case "gp2" -> 0.10 * gib;
            case "io1", "io2" -> 0.125 * gib + 0.065 * iops;
            case "st1" -> 0.045 * gib;
            case "sc1" -> 0.015 * gib;
            case "standard" -> 0.05 * gib;
            default ->
                0.08 * gib
                        + 0.005 * Math.max(0, iops - 3000)
                        + 0.04 * Math.max(0, requireNonNullElse(device.throughput(), 0) - 125);
        };
    }

    private static BlockDevice gp3(String deviceName, int gib) {
        return BlockDeviceBuilder.builder()
                .deviceName(deviceName)
                .sizeGib(gib)
                .volumeType("gp3")
                .encrypted(true)
                .build();
    }
}
