package sh.tenon.core.lifecycle.health;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.TypeLabels;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.fleet.InterruptionNotice;
import sh.tenon.core.lifecycle.registration.Adoption;
import sh.tenon.core.lifecycle.termination.TerminationController;
import sh.tenon.core.lifecycle.termination.TerminationDecisions;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.provisioning.launch.NodeClaimFactory;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.Launch;
import sh.tenon.core.state.NodeClaim;

/**
 * Compares claims, instances and Nodes, and repairs any that have lost their counterpart. An instance without a claim
 * is never terminated here. It gets a claim, and then goes only for a reason that any node would, such as never having
 * joined.
 *
 * @param orphans Tenon's Nodes whose instance and claim are both gone
 * @param strays instances that still run for an earlier cluster of this name
 */
public record GarbageCollection(List<StateChange> changes, List<Node> orphans, int strays) {
    /** A dead kubelet shows within a minute; the rest is for a network that comes back. */
    private static final Duration SILENT_FOR = Duration.ofMinutes(3);

    public static GarbageCollection of(Snapshot snapshot, List<Instance> instances, Supplier<String> ids) {
        Map<String, Instance> byId = instances.stream()
                .collect(Collectors.toMap(Instance::id, instance -> instance, (a, b) -> a, TreeMap::new));
        String clusterId = snapshot.controlPlane().id();
        Set<String> unresolved =
                snapshot.state().all(Launch.class).stream().map(Launch::id).collect(Collectors.toSet());
        var changes = new ArrayList<StateChange>();
        int strays = 0;
        for (Instance instance : byId.values()) {
            if (instance.state() == Instance.Lifecycle.TERMINATED
                    || instance.state() == Instance.Lifecycle.SHUTTING_DOWN) continue;
            if (!instance.tag(Keys.CLUSTER_ID_TAG).equals(clusterId)) {
                strays++;
            } else if (snapshot.claimOf(instance.id()).isEmpty()
                    && !unresolved.contains(instance.tag(Keys.LAUNCH_TAG))
                    && !instance.tag(Keys.POOL_TAG).isEmpty()
                    && snapshot.serves(instance.tag(Keys.POOL_TAG))) {
                changes.add(adopt(instance, snapshot, ids.get()));
            }
        }
        for (NodeClaim claim : snapshot.state().all(NodeClaim.class)) {
            Instance instance = byId.get(claim.instanceId());
            if (claim.machine() == null) continue;
            if (!claim.clusterId().equals(clusterId)) {
                if (instance == null || instance.state() == Instance.Lifecycle.TERMINATED) changes.add(forget(claim));
            } else if (snapshot.serves(claim.pool())) {
                changes.add(check(claim, claim.machine(), instance, snapshot));
            }
        }
        List<Node> orphans = snapshot.cluster().nodes().values().stream()
                .filter(node -> orphaned(node, byId.get(node.instanceId()), snapshot))
                .toList();
        return new GarbageCollection(changes, orphans, strays);
    }

    private static StateChange adopt(Instance instance, Snapshot snapshot, String randomId) {
        NodeClaim claim = Adoption.claimFor(instance, snapshot, randomId);
        return new StateChange()
                .put(claim)
                .audit(AuditRecord.about(
                                List.of(claim),
                                AuditRecord.Kind.ADOPTED,
                                "sweep",
                                "Instance %s had Tenon's tags and no claim; it now has claim %s"
                                        .formatted(instance.id(), claim.name()))
                        .choice(NodeClaimFactory.option(claim))
                        .hourlyCostChange(claim.hourlyCost()));
    }

    private static StateChange forget(NodeClaim claim) {
        return new StateChange()
                .delete(claim)
                .audit(AuditRecord.about(
                                List.of(claim),
                                AuditRecord.Kind.TERMINATED,
                                "cluster-deleted",
                                "Instance %s of an earlier cluster of this name is gone".formatted(claim.instanceId()))
                        .hourlyCostChange(-claim.hourlyCost()));
    }

    private static StateChange check(
            NodeClaim claim, NodeClaim.InstanceDetails machine, @Nullable Instance instance, Snapshot snapshot) {
        Instant now = snapshot.now();
        if (instance != null && instance.alive()) {
            if (claim.terminating()) return new StateChange();
            NodeClaim seen = claim.withMachine(Adoption.machine(instance, machine.launchedAt()));
            if (instance.partition() != null) {
                var labels = new TreeMap<>(seen.labels());
                labels.put(TypeLabels.PARTITION, instance.partition().toString());
                seen = seen.withLabels(labels);
            }
            if (claim.capacityType().equals(CapacityType.RESERVED.label())
                    && instance.capacityType() == CapacityType.ON_DEMAND) return leftReservation(seen, snapshot);
            return new StateChange().put(NodeClaimFactory.completed(seen, snapshot));
        }
        // EC2's word is enough. Its silence is not: reads lag, and the tags may have been taken off a running instance.
        boolean gone = instance != null
                || (now.isAfter(machine.launchedAt().plus(TerminationController.READS_LAG))
                        && snapshot.nodeOf(claim).map(node -> silent(node, now)).orElse(true));
        return gone
                ? TerminationDecisions.onNotice(
                        claim,
                        new InterruptionNotice(InterruptionNotice.Kind.STOPPED, machine.instanceId(), now, 0),
                        now)
                : new StateChange();
    }

    /** An instance whose reservation has ended runs on, at the on-demand price. */
    private static StateChange leftReservation(NodeClaim claim, Snapshot snapshot) {
        NodeClaim repriced = NodeClaimFactory.completed(
                claim.withLabels(onDemand(claim.labels())).withHourlyCost(0), snapshot);
        return new StateChange()
                .put(repriced)
                .audit(AuditRecord.about(
                                List.of(repriced),
                                AuditRecord.Kind.WARNING,
                                "reservation-ended",
                                "Node %s is no longer in a capacity reservation, and runs on demand"
                                        .formatted(claim.hostName()))
                        .hourlyCostChange(repriced.hourlyCost() - claim.hourlyCost()));
    }

    /** The node with the capacity type of its claim, if that has left its reservation, and with the partition that EC2 chose for it. */
    public static Node relabelled(Node node, NodeClaim claim) {
        boolean left = CapacityType.RESERVED.label().equals(node.labels().get(Keys.CAPACITY_TYPE))
                && claim.capacityType().equals(CapacityType.ON_DEMAND.label());
        Node priced = left ? node.withLabels(onDemand(node.labels())) : node;
        String partition = claim.labels().get(TypeLabels.PARTITION);
        return partition == null ? priced : priced.plusLabels(Map.of(TypeLabels.PARTITION, partition));
    }

    private static Map<String, String> onDemand(Map<String, String> reserved) {
        var labels = new TreeMap<>(reserved);
        labels.keySet().removeIf(key -> key.startsWith(Keys.RESERVATION_PREFIX));
        labels.put(Keys.CAPACITY_TYPE, CapacityType.ON_DEMAND.label());
        return labels;
    }

    private static boolean orphaned(Node node, @Nullable Instance instance, Snapshot snapshot) {
        boolean tenons =
                node.finalizers().contains(Keys.FINALIZER) || node.labels().containsKey(Keys.NODE_CLASS);
        if (!tenons
                || snapshot.claimOf(node.instanceId()).isPresent()
                || !snapshot.serves(node.labels().getOrDefault(Keys.NODE_POOL, ""))) return false;
        if (instance != null) return instance.state() == Instance.Lifecycle.TERMINATED;
        return snapshot.now().isAfter(node.createdAt().plus(TerminationController.READS_LAG))
                && silent(node, snapshot.now());
    }

    private static boolean silent(Node node, Instant now) {
        return !node.ready()
                && now.isAfter(node.condition(Condition.READY)
                        .map(Condition::since)
                        .orElse(node.createdAt())
                        .plus(SILENT_FOR));
    }
}
