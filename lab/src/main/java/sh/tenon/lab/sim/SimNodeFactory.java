package sh.tenon.lab.sim;

import java.time.Duration;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pool.CapacityRule;
import sh.tenon.core.pool.NodeOverlay;
import sh.tenon.core.resource.Resources;
import sh.tenon.lab.sim.aws.SimInstance;
import sh.tenon.lab.sim.engine.VirtualClock;
import sh.tenon.lab.sim.kubernetes.SimKubernetes;

/**
 * Turns a simulated instance into a Node, with the labels and capacity that its kubelet and the cloud controller would
 * give it.
 */
final class SimNodeFactory {
    private static final Duration RETRY = Duration.ofSeconds(10);
    private static final List<String> OWN_LABELS =
            List.of(Keys.ARCH, Keys.OS, Keys.INSTANCE_TYPE, Keys.REGION, Keys.ZONE, Keys.ZONE_ID);

    private final VirtualClock clock;
    private final BitSet addresses = new BitSet();
    private final Map<String, Integer> addressByInstance = new HashMap<>();
    double memoryShare = 1;
    boolean reusingAddresses;
    /** The extended resources that are set up on a node of a type. If null, the overlays' declarations are true. */
    @Nullable
    Function<NodeType, Map<String, Long>> devicePlugins;

    SimNodeFactory(VirtualClock clock) {
        this.clock = clock;
    }

    void boot(SimInstance server, SimKubernetes kube) {
        int address = addresses.nextClearBit(4);
        addresses.set(address);
        addressByInstance.put(server.instance.id(), address);
        String name = "ip-10-%d-%d-%d.ec2.internal".formatted(address >> 16, (address >> 8) & 255, address & 255);
        clock.afterAbout(kube.kubelets.times.join(), () -> join(server, kube, name));
    }

    void died(SimInstance server, SimKubernetes kube) {
        Node node = server.node;
        if (node != null
                && kube.api
                        .current(node)
                        .filter(now -> now.providerId().equals(node.providerId()))
                        .isPresent()) {
            if (server.terminated()) kube.kubelets.instanceGone(node);
            else kube.kubelets.silence(node);
        }
        Integer address = server.terminated() ? addressByInstance.remove(server.instance.id()) : null;
        if (address != null && reusingAddresses) addresses.clear(address);
    }

    private void join(SimInstance server, SimKubernetes kube, String name) {
        if (!server.instance.alive()) return;
        if (kube.api.node(name).isPresent()) {
            clock.after(RETRY, () -> join(server, kube, name));
            return;
        }
        var labels = new TreeMap<>(server.type.labels());
        labels.putAll(server.offering.labels());
        labels.keySet().retainAll(OWN_LABELS);
        labels.putAll(server.boot.labels());
        labels.put(Keys.HOSTNAME, name);
        Resources missing = Resources.of(0, (long) (server.type.capacity().memoryBytes() * (1 - memoryShare)), 0);
        NodeType type = server.type.withExtended(
                devicePlugins == null ? declared(server, kube) : devicePlugins.apply(server.type));
        Node node = Node.builder(name, type.allocatable().minus(missing))
                .capacity(type.capacity().minus(missing))
                .providerId("aws:///" + server.instance.zone() + "/" + server.instance.id())
                .labels(labels)
                .taints(server.boot.taints())
                .build();
        List<Taint> startupTaints = server.boot.taints().stream()
                .filter(kube.startupTaints::contains)
                .toList();
        kube.kubelets.join(node, server.type.volumeLimit(), startupTaints);
        server.node = kube.node(name);
    }

    private static Map<String, Long> declared(SimInstance server, SimKubernetes kube) {
        return kube.pools().stream()
                .filter(pool -> pool.name().equals(server.boot.labels().get(Keys.NODE_POOL)))
                .findFirst()
                .map(pool -> CapacityRule.declared(
                        NodeOverlay.capacityFor(pool, List.copyOf(kube.overlays.values())), server.type))
                .orElse(Map.of());
    }
}
