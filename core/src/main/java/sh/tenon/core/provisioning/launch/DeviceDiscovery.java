package sh.tenon.core.provisioning.launch;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.device.Device;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.observed.ObservedDevices;

/** Learns which devices a pool's instance types have, from the ResourceSlices of its nodes. */
public final class DeviceDiscovery {
    private DeviceDiscovery() {}

    /** What the newest node of each type adds to what is known, and the end of what was known of pools that have gone. */
    public static List<StateChange> learn(Snapshot snapshot) {
        var learnt = new TreeMap<String, ObservedDevices>();
        var changes = new ArrayList<StateChange>();
        for (ObservedDevices known : snapshot.state().all(ObservedDevices.class)) {
            if (exists(known.pool(), snapshot)) learnt.put(known.key(), known);
            else changes.add(new StateChange().delete(known));
        }
        Map<String, ObservedDevices> before = Map.copyOf(learnt);
        for (NodeClaim claim : snapshot.claims()) {
            Node node = snapshot.nodeOf(claim).orElse(null);
            if (node == null || claim.terminating()) continue;
            Map<String, List<Device>> published = snapshot.cluster().devices().publishedBy(node.name());
            if (published.isEmpty() || !exists(claim.pool(), snapshot)) continue;
            learnt.compute(
                    ObservedDevices.keyOf(claim.pool(), claim.instanceType()),
                    (key, known) -> known != null && known.observedAt().isAfter(node.createdAt())
                            ? known
                            : observed(claim, node, published, known == null ? List.of() : known.devices()));
        }
        learnt.values().stream()
                .filter(seen -> !seen.equals(before.get(seen.key())))
                .forEach(seen -> changes.add(new StateChange().put(seen)));
        return changes;
    }

    /** A driver that has not published on this node may yet, so what was known of it stays. */
    private static ObservedDevices observed(
            NodeClaim claim, Node node, Map<String, List<Device>> published, List<Device> known) {
        var byDriver = new TreeMap<>(known.stream().collect(Collectors.groupingBy(Device::driver)));
        published.forEach((driver, devices) -> byDriver.put(
                driver,
                devices.stream().sorted(Comparator.comparing(Device::id)).toList()));
        var devices = new ArrayList<Device>();
        byDriver.values()
                .forEach(ofDriver -> ofDriver.forEach(device -> devices.add(device.onAnotherNode(devices.size()))));
        return new ObservedDevices(
                claim.pool(),
                claim.instanceType(),
                ObservedDevices.setupOf(claim.template(), claim.classFingerprint()),
                devices,
                node.createdAt());
    }

    private static boolean exists(String pool, Snapshot snapshot) {
        return snapshot.pool(pool).isPresent()
                || snapshot.cluster()
                        .definitions()
                        .rejection(KarpenterResources.POOL, pool)
                        .isPresent();
    }
}
