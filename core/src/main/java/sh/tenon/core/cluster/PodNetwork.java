package sh.tenon.core.cluster;

import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import sh.tenon.core.Buildable;

/**
 * How pods get their addresses, which sets a node's pod limit and what it takes from its subnet. All but the kind are settings of the VPC CNI.
 *
 * @param prefixDelegation whether each slot of an interface holds sixteen addresses
 * @param customNetworking whether pods use the subnets of an {@code ENIConfig}, and not the primary interface
 * @param podSecurityGroups whether one interface is a trunk
 * @param subnetDiscovery whether pods also use the subnets tagged {@code kubernetes.io/role/cni}
 * @param maxInterfaces {@code MAX_ENI}; 0 for the type's
 * @param warmBlocks how many whole interfaces, or with prefix delegation prefixes, are kept free
 * @param warmAddresses {@code WARM_IP_TARGET}. With this or the minimum set, no whole block is kept free.
 */
@Buildable
public record PodNetwork(
        Kind kind,
        boolean prefixDelegation,
        boolean customNetworking,
        boolean podSecurityGroups,
        boolean subnetDiscovery,
        int maxInterfaces,
        int warmBlocks,
        int warmAddresses,
        int minimumAddresses)
        implements PodNetworkBuilder.With {
    public static final PodNetwork UNKNOWN = of(Kind.UNKNOWN);

    public enum Kind {
        /** Taken for the VPC CNI with its defaults, but a class's {@code maxPods} is trusted. */
        UNKNOWN,
        VPC_CNI,
        /** The VPC CNI in an IPv6 cluster. */
        IPV6,
        OVERLAY,
        /** Cilium, whose DaemonSet is the same whether it runs an overlay or takes the addresses of network interfaces. */
        OVERLAY_OR_INTERFACES
    }

    /** With the VPC CNI's default settings. */
    public static PodNetwork of(Kind kind) {
        return PodNetworkBuilder.builder().kind(kind).warmBlocks(1).build();
    }

    /** That of the VPC CNI if it is among these, since the others then run beside it, for policies. */
    public static PodNetwork of(List<DaemonSet> daemonSets) {
        return daemonSets.stream()
                .flatMap(set -> Stream.ofNullable(set.network()))
                .min(Comparator.comparing(PodNetwork::kind))
                .orElse(UNKNOWN);
    }

    /** How many of a node's interfaces hold no pod's address. */
    public int reservedInterfaces() {
        return (customNetworking ? 1 : 0) + (podSecurityGroups ? 1 : 0);
    }

    /** As it is in a cluster of this IP family. */
    public PodNetwork inCluster(boolean ipv6) {
        return ipv6 && (kind == Kind.UNKNOWN || kind == Kind.VPC_CNI) ? of(Kind.IPV6) : this;
    }
}
