package sh.tenon.core.nodeclass;

import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Digest;

/**
 * A digest for each setting of a class whose change makes a node drift.
 *
 * <p>Claims store these. The spelling below must therefore never change for an existing key: it names each value
 * outright, and leans on no record's {@code toString}. A new field gets a new key.
 */
public final class DriftHashes {
    private DriftHashes() {}

    /** A new map, which the caller may add to. Selectors are left out: what they find is compared directly. */
    public static SortedMap<String, String> of(NodeClass spec) {
        Kubelet kubelet = spec.kubelet();
        NodeClass.MetadataOptions metadata = spec.metadataOptions();
        NodeClass.ConnectionTracking tracking = spec.connectionTracking();
        var digests = new TreeMap<String, String>();
        digests.put("amiFamily", digest(spec.family().spelling()));
        digests.put("role", digest(spec.role()));
        digests.put("instanceProfile", digest(spec.instanceProfile()));
        digests.put(
                "kubelet",
                digest(Arrays.asList(
                        kubelet.clusterDns(),
                        kubelet.maxPods(),
                        kubelet.podsPerCore(),
                        kubelet.kubeReserved(),
                        kubelet.systemReserved(),
                        kubelet.evictionHard(),
                        kubelet.evictionSoft(),
                        kubelet.evictionSoftGracePeriod(),
                        kubelet.evictionMaxPodGracePeriod(),
                        kubelet.imageGcHighThresholdPercent(),
                        kubelet.imageGcLowThresholdPercent(),
                        kubelet.cpuCfsQuota(),
                        kubelet.otherFields())));
        digests.put(
                "blockDeviceMappings",
                digest(spec.blockDevices().stream()
                        .map(it -> Arrays.<Object>asList(
                                it.deviceName(),
                                it.rootVolume(),
                                it.sizeGib(),
                                it.snapshotId(),
                                it.volumeType(),
                                it.iops(),
                                it.throughput(),
                                it.encrypted(),
                                it.kmsKeyId(),
                                it.deleteOnTermination(),
                                it.initializationRate()))
                        .map(DriftHashes::spell)
                        .sorted()
                        .toList()));
        digests.put("kubeletExpressions", digest(kubelet.expressions()));
        digests.put("instanceStorePolicy", digest(spec.raid0()));
        digests.put(
                "metadataOptions",
                digest(List.of(
                        metadata.httpEndpoint(),
                        metadata.httpProtocolIpv6(),
                        metadata.hopLimit(),
                        metadata.tokensRequired())));
        digests.put(
                "networkInterfaces",
                digest(spec.networkInterfaces().stream()
                        .map(it -> spell(List.of(it.networkCardIndex(), it.deviceIndex(), it.efaOnly())))
                        .sorted()
                        .toList()));
        digests.put(
                "connectionTracking",
                digest(
                        tracking == null
                                ? null
                                : Arrays.asList(tracking.tcpEstablished(), tracking.udpStream(), tracking.udp())));
        digests.put("cpuOptions", digest(spec.nestedVirtualization()));
        values(spec.plain()).forEach((field, value) -> digests.put(field, digest(value)));
        digests.put("tags", digest(spec.tags()));
        digests.put("userData", digest(spec.userData()));
        digests.put("launchTemplate", digest(spec.launchTemplate()));
        return digests;
    }

    public static String digest(@Nullable Object value) {
        return Digest.of(spell(value), 10);
    }

    private static Map<String, @Nullable Object> values(Record fields) {
        var values = new TreeMap<String, @Nullable Object>();
        for (RecordComponent field : fields.getClass().getRecordComponents()) {
            if (field.isAnnotationPresent(NodeClass.NoDrift.class)) continue;
            try {
                values.put(field.getName(), field.getAccessor().invoke(fields));
            } catch (ReflectiveOperationException e) {
                throw new LinkageError("The records of a class are public", e);
            }
        }
        return values;
    }

    /** Each scalar is prefixed with its length, so no two values are spelt alike. */
    private static String spell(@Nullable Object value) {
        if (value == null) return "~";
        if (value instanceof Record nested) {
            Map<String, @Nullable Object> fields = values(nested);
            fields.values().removeIf(Objects::isNull);
            return spell(fields);
        }
        if (value instanceof List<?> list)
            return list.stream().map(DriftHashes::spell).collect(Collectors.joining("", "[", "]"));
        if (value instanceof Map<?, ?> map) {
            return map.entrySet().stream()
                    .map(entry -> spell(entry.getKey()) + spell(entry.getValue()))
                    .sorted()
                    .collect(Collectors.joining("", "{", "}"));
        }
        return value.toString().length() + ":" + value;
    }
}
