package sh.tenon.core.provisioning.reservation;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.WellKnownLabels;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pass.ClusterDevices;
import sh.tenon.core.pass.ClusterView;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.core.scheduling.model.StateNodeBuilder;
import sh.tenon.core.state.NodeClaim;

/** Nodes and claims as the scheduler is to see them: a node that is still starting is shown as it will be. */
public final class StateNodes {
    private static final Set<String> NOT_READY_TAINTS =
            Set.of("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable");
    private static final Set<String> STARTING_TAINTS =
            Set.of("node.kubernetes.io/network-unavailable", "node.cloudprovider.kubernetes.io/uninitialized");

    /** How long a new node's devices are counted on before their plugin has reported them. */
    private static final Duration DEVICES_DUE = Duration.ofMinutes(5);

    public static final Duration INITIALIZES_WITHIN = Duration.ofMinutes(15);

    private StateNodes() {}

    /** Whether the taint is one that a healthy node of this claim loses as it starts. */
    public static boolean passing(Taint taint, NodeClaim claim) {
        return NOT_READY_TAINTS.contains(taint.key())
                || STARTING_TAINTS.contains(taint.key())
                || taint.key().startsWith("readiness.k8s.io/")
                || claim.template().startupTaints().stream().anyMatch(taint::sameSlotAs);
    }

    /**
     * The node controller mirrors the cordon and readiness in taints, from a cache. On a node that has just opened it can
     * put one back for a moment, and that is no reason to buy another node.
     */
    private static boolean outdated(Taint taint, Node node) {
        return taint.sameSlotAs(Taint.CORDON)
                ? !node.cordoned()
                : NOT_READY_TAINTS.contains(taint.key()) && node.ready();
    }

    /** A node that is not Tenon's. */
    static StateNode of(Node node, ClusterView cluster) {
        return new StateNode(
                node.name(),
                node.labels(),
                node.taints().stream().filter(taint -> !outdated(taint, node)).toList(),
                cluster.allocatable(node),
                cluster.occupying(node.name()),
                node.ready() && !node.cordoned() && node.deletedAt() == null && cluster.knows(node.name()),
                cluster.storage().attachLimits().getOrDefault(node.name(), Map.of()));
    }

    public static StateNode of(NodeClaim claim, Snapshot snapshot) {
        Map<String, Integer> expectedLimits =
                claim.volumeLimit() > 0 ? Map.of(Storage.EBS_DRIVER, claim.volumeLimit()) : Map.of();
        Node node = snapshot.nodeOf(claim).orElse(null);
        ClusterDevices devices = snapshot.cluster().devices();
        var labels = new HashMap<>(claim.labels());
        labels.putAll(WellKnownLabels.afterJoining(claim.name()));
        if (node == null) {
            labels.put(Keys.HOSTNAME, claim.name());
            return new StateNode(
                            claim.name(),
                            labels,
                            claim.template().taints(),
                            devices.addedTo(claim.allocatable(), claim.name(), List.of(), claim),
                            List.of(),
                            claim.registeredAt() == null,
                            expectedLimits)
                    .withInFlight(true);
        }
        StateNodeBuilder host = of(node, snapshot.cluster()).with();
        // An adopted node that runs pods is kept even if it never initializes, and then counts as what it is.
        boolean starting = claim.phase() != NodeClaim.Phase.INITIALIZED
                && (claim.openedAt() == null
                        || snapshot.now().isBefore(claim.openedAt().plus(INITIALIZES_WITHIN)));
        if (starting || snapshot.now().isBefore(node.createdAt().plus(DEVICES_DUE))) {
            var amounts = new HashMap<>(claim.allocatable().amounts());
            amounts.putAll(node.allocatable().amounts());
            host.allocatable(devices.addedTo(
                    new Resources(amounts), node.name(), snapshot.podsOn(claim), starting ? claim : null));
        }
        var limits = new HashMap<>(expectedLimits);
        limits.putAll(host.volumeLimits());
        host.volumeLimits(limits);
        if (!starting)
            return host.open(host.open() && !node.hasTaint(Taint.DISRUPTED)).build();

        labels.putAll(node.labels());
        Stream<Taint> lasting = node.taints().stream()
                .filter(taint -> !passing(taint, claim)
                        && !taint.sameSlotAs(Taint.UNREGISTERED)
                        && !taint.sameSlotAs(Taint.CORDON));
        Stream<Taint> toCome = claim.registeredAt() == null ? claim.template().taints().stream() : Stream.empty();
        boolean operatorCordoned = node.cordoned() && !node.annotations().containsKey(Keys.OPENING);
        return host.labels(labels)
                .inFlight(claim.openedAt() == null)
                .taints(Stream.concat(lasting, toCome).distinct().toList())
                .open(!operatorCordoned
                        && node.deletedAt() == null
                        && snapshot.cluster().knows(node.name()))
                .build();
    }
}
