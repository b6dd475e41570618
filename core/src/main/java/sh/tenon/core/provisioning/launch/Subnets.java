package sh.tenon.core.provisioning.launch;

import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.UnavailableOfferings;

/** Free addresses in a class's subnets, less what launches will take that EC2's figures do not show yet. */
final class Subnets {
    /** EC2's figure may be a minute old, and a node's pods get their addresses only once it has started. */
    private static final Duration UNCOUNTED = Duration.ofMinutes(2);

    private final Map<String, List<ResolvedClass.Subnet>> byZone;
    private final Map<String, Integer> promised = new HashMap<>();
    private final Set<String> full = new HashSet<>();
    private final int daemonPods;

    Subnets(Snapshot snapshot, ResolvedClass nodeClass) {
        byZone = nodeClass.subnets().stream()
                .collect(Collectors.groupingBy(ResolvedClass.Subnet::zone, TreeMap::new, Collectors.toList()));
        List<DaemonSet> withAddresses = snapshot.cluster().daemonSets().stream()
                .filter(set -> !set.hostNetwork())
                .toList();
        daemonPods = snapshot.pools().stream()
                .filter(pool ->
                        pool.template().nodeClass().equals(nodeClass.spec().name()))
                .mapToInt(pool -> (int) withAddresses.stream()
                        .filter(set -> mayRunIn(pool, set))
                        .count())
                .max()
                .orElse(withAddresses.size());
        snapshot.state().outages(snapshot.now()).stream()
                .filter(outage -> outage.kind() == UnavailableOfferings.Kind.SUBNET_FULL)
                .forEach(outage -> full.addAll(outage.scopes()));
        for (NodeClaim claim : snapshot.claims()) {
            if (claim.terminating()
                    || (claim.initializedAt() != null
                            && snapshot.now().isAfter(claim.initializedAt().plus(UNCOUNTED)))) continue;
            int pods = Math.max(
                    claim.podReservations().size() + daemonPods,
                    snapshot.podsOn(claim).size());
            int addresses = nodeClass.types().stream()
                    .filter(type -> type.name().equals(claim.instanceType()))
                    .findFirst()
                    .map(type -> type.addresses().taken(pods))
                    .orElse(pods + 1);
            Optional.ofNullable(claim.machine())
                    .map(NodeClaim.InstanceDetails::subnetId)
                    .or(() -> roomiest(claim.zone()).map(ResolvedClass.Subnet::id))
                    .ifPresent(subnet -> promised.merge(subnet, addresses, Integer::sum));
        }
    }

    /** Unless a taint of the pool keeps it off, or it selects another pool. */
    private static boolean mayRunIn(NodePool pool, DaemonSet set) {
        return set.spec().toleratesAll(pool.template().taints())
                && set.spec()
                        .nodeSelector()
                        .getOrDefault(Keys.NODE_POOL, pool.name())
                        .equals(pool.name());
    }

    /** How many pods of DaemonSets need an address on each node. */
    int daemonPods() {
        return daemonPods;
    }

    Set<String> zones() {
        return byZone.keySet();
    }

    Optional<ResolvedClass.Subnet> roomiest(String zone) {
        return byZone.getOrDefault(zone, List.of()).stream()
                .max(Comparator.<ResolvedClass.Subnet>comparingInt(this::free)
                        .thenComparing(ResolvedClass.Subnet::id, Comparator.reverseOrder()));
    }

    int freeIn(String zone) {
        return roomiest(zone).map(this::free).orElse(0);
    }

    void promise(String zone, int addresses) {
        roomiest(zone).ifPresent(subnet -> promised.merge(subnet.id(), addresses, Integer::sum));
    }

    String describe(String zone) {
        return roomiest(zone)
                .map(subnet -> "subnet %s in %s has %d free addresses".formatted(subnet.id(), zone, free(subnet)))
                .orElse("no subnet is in " + zone);
    }

    private int free(ResolvedClass.Subnet subnet) {
        return full.contains(subnet.id())
                ? 0
                : Math.max(0, subnet.freeAddresses() - promised.getOrDefault(subnet.id(), 0));
    }
}
