package sh.tenon.core.port;

import java.util.List;
import java.util.Optional;
import sh.tenon.core.Buildable;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.PodNetwork;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.CapacityBuffer;
import sh.tenon.core.pool.NodeOverlay;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.ProvisioningRequest;

/**
 * The pools, classes, overlays, buffers and provisioning requests in a cluster.
 *
 * @param rejected those that cannot be used as written. They still exist: their nodes are left alone.
 * @param foreignPools the names of pools of another class group, such as EKS Auto Mode's
 */
@Buildable
public record KarpenterResources(
        List<NodePool> pools,
        List<NodeClass> classes,
        List<Rejected> rejected,
        List<String> foreignPools,
        List<NodeOverlay> overlays,
        List<CapacityBuffer> buffers,
        List<ProvisioningRequest> requests)
        implements KarpenterResourcesBuilder.With {
    public static final String POOL = "NodePool";
    public static final String CLASS = "EC2NodeClass";
    public static final String CLAIM = "NodeClaim";
    public static final String OVERLAY = "NodeOverlay";
    public static final String BUFFER = "CapacityBuffer";

    public KarpenterResources(
            List<NodePool> pools, List<NodeClass> classes, List<Rejected> rejected, List<String> foreignPools) {
        this(pools, classes, rejected, foreignPools, List.of(), List.of(), List.of());
    }

    /** With these overlays in place of its own, and each pool priced by them. */
    public KarpenterResources pricedBy(List<NodeOverlay> all) {
        return withOverlays(all)
                .withPools(pools.stream()
                        .map(pool ->
                                pool.withPriceTerms(pool.priceTerms().withOverlays(NodeOverlay.rulesFor(pool, all))))
                        .toList());
    }

    /** With the pod network of these DaemonSets in each class that names none. */
    public KarpenterResources onNetworkOf(List<DaemonSet> daemonSets) {
        PodNetwork network = PodNetwork.of(daemonSets);
        return network.equals(PodNetwork.UNKNOWN)
                ? this
                : withClasses(classes.stream()
                        .map(spec -> spec.podNetwork().equals(PodNetwork.UNKNOWN) ? spec.withPodNetwork(network) : spec)
                        .toList());
    }

    /** The kind is {@link #POOL} or {@link #CLASS}. */
    public record Rejected(String kind, String name, long generation, String reason) {}

    public Optional<NodePool> pool(String name) {
        return pools.stream().filter(pool -> pool.name().equals(name)).findFirst();
    }

    /** By {@code namespace/name}. */
    public Optional<ProvisioningRequest> request(String key) {
        return requests.stream().filter(request -> request.key().equals(key)).findFirst();
    }

    public Optional<Rejected> rejection(String kind, String name) {
        return rejected.stream()
                .filter(entry -> entry.kind().equals(kind) && entry.name().equals(name))
                .findFirst();
    }
}
