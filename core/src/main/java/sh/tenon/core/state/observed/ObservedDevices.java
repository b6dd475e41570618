package sh.tenon.core.state.observed;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import sh.tenon.core.Digest;
import sh.tenon.core.device.Device;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.state.StoredItem;

/**
 * The devices that the newest node of a type has published in a pool. They are kept for as long as the pool is, because nothing
 * else tells of most drivers' devices.
 *
 * @param setup a digest of the labels and the class that the node was launched with
 * @param observedAt when that node was created
 */
public record ObservedDevices(String pool, String instanceType, String setup, List<Device> devices, Instant observedAt)
        implements StoredItem {
    public static String keyOf(String pool, String instanceType) {
        return "devices#" + pool + "#" + instanceType;
    }

    /** Either may decide what a driver publishes, as a label does that picks a MIG layout. */
    public static String setupOf(NodeTemplate template, Map<String, String> classFingerprint) {
        return Digest.of(new TreeMap<>(template.labels()).toString() + new TreeMap<>(classFingerprint), 12);
    }

    @Override
    public String key() {
        return keyOf(pool, instanceType);
    }
}
