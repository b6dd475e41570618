package sh.tenon.core.provisioning.launch;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Digest;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.PodNetwork;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.observed.ObservedCapacity;

/** Learns what nodes really have room for, since the memory that a hypervisor keeps can only be estimated. */
public final class CapacityDiscovery {
    private static final List<String> MEASURED =
            List.of(Resources.CPU, Resources.MEMORY, Resources.PODS, Resources.EPHEMERAL_STORAGE);

    private final Map<String, ObservedCapacity> byType = new HashMap<>();
    private final ResolvedClass nodeClass;
    private final ExtendedResources extended;

    CapacityDiscovery(Snapshot snapshot, NodePool pool, ResolvedClass nodeClass) {
        this.nodeClass = nodeClass;
        this.extended = new ExtendedResources(snapshot, pool);
        snapshot.state().all(ObservedCapacity.class).stream()
                .filter(seen -> seen.nodeClass().equals(nodeClass.spec().name()))
                .forEach(seen -> byType.put(seen.instanceType(), seen));
    }

    /** What the nodes add to what is known. */
    public static List<StateChange> learn(Snapshot snapshot) {
        var learnt = new TreeMap<String, ObservedCapacity>();
        for (NodeClaim claim : snapshot.claims()) {
            Node node = snapshot.nodeOf(claim).orElse(null);
            NodeClaim.InstanceDetails machine = claim.machine();
            if (node == null
                    || machine == null
                    || claim.phase() == NodeClaim.Phase.INITIALIZED
                    || node.allocatable().memoryBytes() == 0) continue;
            ResolvedClass current =
                    snapshot.nodeClass(claim.template().nodeClass()).orElse(null);
            if (current == null || !current.fingerprint().equals(claim.classFingerprint())) continue;
            String image = current.spec().launchTemplate() == null ? machine.imageId() : "";
            var seen = new ObservedCapacity(
                    claim.template().nodeClass(),
                    claim.instanceType(),
                    specDigest(image, current),
                    measured(node.capacity()),
                    measured(node.allocatable()),
                    node.createdAt());
            ObservedCapacity known = learnt.containsKey(seen.key())
                    ? learnt.get(seen.key())
                    : snapshot.state().find(seen.key(), ObservedCapacity.class).orElse(null);
            learnt.put(
                    seen.key(),
                    known != null && known.specDigest().equals(seen.specDigest()) ? min(known, seen) : seen);
        }
        return Stream.of(
                        learnt.values().stream().map(seen -> new StateChange().put(seen)),
                        ResourceDiscovery.learn(snapshot).stream(),
                        DeviceDiscovery.learn(snapshot).stream())
                .flatMap(changes -> changes)
                .toList();
    }

    /** The types as the pool's next nodes are expected to be. */
    public static List<NodeType> typesOf(Snapshot snapshot, NodePool pool, ResolvedClass nodeClass) {
        return nodeClass.typesFor(pool).stream()
                .map(new CapacityDiscovery(snapshot, pool, nodeClass)::corrected)
                .toList();
    }

    NodeType corrected(NodeType estimated) {
        NodeType type = extended.expected(estimated);
        ObservedCapacity seen = byType.get(type.name());
        if (seen == null || !seen.specDigest().equals(specDigest(type.imageId(), nodeClass))) return type;
        return type.with()
                .capacity(overlaid(type.capacity(), seen.capacity()))
                .allocatable(overlaid(type.allocatable(), seen.allocatable()))
                .build();
    }

    private static ObservedCapacity min(ObservedCapacity known, ObservedCapacity seen) {
        return new ObservedCapacity(
                known.nodeClass(),
                known.instanceType(),
                known.specDigest(),
                min(known.capacity(), seen.capacity()),
                min(known.allocatable(), seen.allocatable()),
                known.observedAt());
    }

    /** An amount that one side lacks was not reported yet, and is not zero. */
    private static Resources min(Resources known, Resources seen) {
        return overlaid(known, seen).min(overlaid(seen, known));
    }

    private static Resources overlaid(Resources base, Resources over) {
        var amounts = new HashMap<>(base.amounts());
        amounts.putAll(over.amounts());
        return new Resources(amounts);
    }

    private static Resources measured(Resources reported) {
        return new Resources(MEASURED.stream().collect(Collectors.toMap(name -> name, reported::get)));
    }

    /** The pod network sets the pod limit, and is not in the fingerprint, since a change to it drifts no node. */
    private static String specDigest(String imageId, ResolvedClass nodeClass) {
        PodNetwork network = nodeClass.spec().podNetwork();
        return Digest.of(
                imageId
                        + new TreeMap<>(nodeClass.fingerprint())
                        + List.of(
                                network.kind(),
                                network.prefixDelegation(),
                                network.reservedInterfaces(),
                                network.maxInterfaces()),
                12);
    }
}
