package sh.tenon.core.nodeclass;

import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;

/** An EBS volume. Without a size, it has its snapshot's. */
@Buildable
public record BlockDevice(
        String deviceName,
        boolean rootVolume,
        @Nullable Integer sizeGib,
        @Nullable String snapshotId,
        @Nullable String volumeType,
        @Nullable Integer iops,
        @Nullable Integer throughput,
        @Nullable Boolean encrypted,
        @Nullable String kmsKeyId,
        @Nullable Boolean deleteOnTermination,
        @Nullable Integer initializationRate)
        implements BlockDeviceBuilder.With {}
