package sh.tenon.core.catalog;

import sh.tenon.core.cluster.PodNetwork;

/**
 * The addresses that a pod network gives to the pods of one instance type, and those that it takes from the node's subnet.
 *
 * @param interfaces those that can hold pods' addresses
 * @param slots secondary addresses or prefixes on each
 * @param perSlot addresses in each slot
 */
public record PodAddresses(PodNetwork network, int interfaces, int slots, int perSlot) {
    /** A node that takes one address, whatever runs on it. */
    public static final PodAddresses ELSEWHERE = new PodAddresses(PodNetwork.of(PodNetwork.Kind.OVERLAY), 0, 0, 1);

    /** The CNI's own pod and kube-proxy, which need no address. */
    private static final int HOST_PODS = 2;

    private static final int KUBELET_DEFAULT = 110;

    /** What AWS recommends where addresses are plentiful, for a type of over 30 vCPUs. Smaller ones get the kubelet's default. */
    private static final int LARGE_NODE = 250;

    /** EFA-only interfaces on the first network card hold no addresses. */
    public static PodAddresses of(PodNetwork network, InstanceType type, long efaOnlyInterfaces) {
        InstanceType.Network hardware = type.network();
        long interfaces = hardware.interfacesByCard().get(hardware.defaultCard()) - efaOnlyInterfaces;
        if (network.maxInterfaces() > 0) interfaces = Math.min(interfaces, network.maxInterfaces());
        if (network.customNetworking()) interfaces--;
        if (network.podSecurityGroups() && hardware.branchInterfaces() > 0) interfaces--;
        boolean prefixes = (network.prefixDelegation() || network.kind() == PodNetwork.Kind.IPV6)
                && !type.hypervisor().equals("xen");
        return new PodAddresses(
                network, (int) Math.max(0, interfaces), hardware.addressesPerInterface() - 1, prefixes ? 16 : 1);
    }

    /** The pod limit of a node whose class sets none. */
    public long usualLimit(int vcpus) {
        int recommended = vcpus > 30 ? LARGE_NODE : KUBELET_DEFAULT;
        if (network.kind() == PodNetwork.Kind.OVERLAY) return KUBELET_DEFAULT;
        if (network.kind() == PodNetwork.Kind.IPV6) return recommended;
        return perSlot > 1 ? Math.min(recommended, byInterfaces()) : byInterfaces();
    }

    /** A higher pod limit than this is known to leave pods without an address. Pods with security groups have interfaces of their own. */
    public long highestLimit() {
        return network.kind() == PodNetwork.Kind.VPC_CNI && !network.podSecurityGroups()
                ? byInterfaces()
                : Long.MAX_VALUE;
    }

    public long byInterfaces() {
        return interfaces == 0 ? 0 : (long) interfaces * slots * perSlot + HOST_PODS;
    }

    /** The fewest addresses of the node's subnet with which so many pods can run: theirs, and one for each interface that they fill. */
    public int needed(long pods) {
        return inNodeSubnet() ? withInterfaces(roundedUp(pods, perSlot)) : 1;
    }

    /** How many the node takes if its subnet has them, with those that the CNI keeps warm. */
    public int taken(long pods) {
        if (!inNodeSubnet()) return 1;
        long filled;
        if (network.warmAddresses() > 0 || network.minimumAddresses() > 0)
            filled = roundedUp(Math.max(pods + network.warmAddresses(), network.minimumAddresses()), perSlot);
        else if (perSlot > 1) filled = roundedUp(pods, perSlot) + network.warmBlocks();
        else filled = Math.max(1, roundedUp(pods, slots) + network.warmBlocks()) * slots;
        return Math.max(needed(pods), withInterfaces(Math.min(filled, (long) interfaces * slots)));
    }

    /** The most pods that could run with so many addresses of the node's subnet. */
    public long podsWith(int addresses) {
        if (!inNodeSubnet()) return addresses < 1 ? 0 : Long.MAX_VALUE;
        long forPods = addresses - roundedUp(addresses, slots * perSlot + 1);
        return Math.max(0, forPods) / perSlot * perSlot;
    }

    private boolean inNodeSubnet() {
        return (network.kind() == PodNetwork.Kind.VPC_CNI || network.kind() == PodNetwork.Kind.UNKNOWN)
                && !network.customNetworking()
                && slots > 0;
    }

    private int withInterfaces(long filledSlots) {
        return (int) (filledSlots * perSlot + Math.max(1, roundedUp(filledSlots, slots)));
    }

    private static long roundedUp(long amount, int unit) {
        return (amount + unit - 1) / unit;
    }
}
