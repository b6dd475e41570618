package sh.tenon.core.provisioning.launch;

import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.nodeclass.NodeTypes;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.LaunchOption;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.NodeClaimBuilder;
import sh.tenon.core.state.Termination;

/** Makes claims, and fills in what follows from the instance that they turn out to have. */
public final class NodeClaimFactory {
    /** With a suffix, the name must still be a label value. */
    private static final int MAX_PREFIX = 52;

    /** A node that is lost before this age, having run no pod, counts against its pool. */
    public static final Duration YOUNG = Duration.ofMinutes(10);

    private NodeClaimFactory() {}

    public static NodeClaimBuilder blank(String randomId, Snapshot snapshot, String pool, NodeTemplate template) {
        return NodeClaimBuilder.builder()
                .name(pool.substring(0, Math.min(pool.length(), MAX_PREFIX)) + "-"
                        + randomId.substring(randomId.length() - 10))
                .clusterId(snapshot.controlPlane().id())
                .pool(pool)
                .launchId("")
                .phase(NodeClaim.Phase.LAUNCHING)
                .template(template)
                .charge(Resources.NONE.with(Resources.NODES, 1))
                .allocatable(Resources.NONE)
                .createdAt(snapshot.now());
    }

    /**
     * The claim with the labels, room and price of what was launched. If its class cannot say just now, it gets the
     * labels that EC2's answer gives and keeps its estimates; {@link #completed} adds the rest later.
     */
    public static NodeClaim describing(
            NodeClaim claim, Map<String, String> picked, String instanceType, Offering bought, Snapshot snapshot) {
        var labels = new TreeMap<>(claim.template().labels());
        labels.putAll(picked);
        labels.putAll(bought.labels());
        labels.put(Keys.INSTANCE_TYPE, instanceType);
        labels.put(Keys.NODE_POOL, claim.pool());
        labels.put(Keys.NODE_CLASS, NodeTypes.classLabel(claim.template().nodeClass()));
        return described(claim.withLabels(labels), snapshot);
    }

    /** The claim with what its class says of its type. One that was adopted while the class could not be looked up has the labels of its Node at most. */
    public static NodeClaim completed(NodeClaim claim, Snapshot snapshot) {
        boolean complete = claim.labels().containsKey(Keys.INSTANCE_FAMILY) && claim.hourlyCost() > 0;
        return complete || claim.machine() == null ? claim : described(claim, snapshot);
    }

    private static NodeClaim described(NodeClaim claim, Snapshot snapshot) {
        ResolvedClass nodeClass =
                snapshot.nodeClass(claim.template().nodeClass()).orElse(null);
        NodePool pool = snapshot.pool(claim.pool())
                .orElseGet(
                        () -> NodePool.builder(claim.pool(), claim.template()).build());
        NodeType estimated = nodeClass == null
                ? null
                : nodeClass.typesFor(pool).stream()
                        .filter(type -> type.name().equals(claim.instanceType()))
                        .findFirst()
                        .orElse(null);
        if (nodeClass == null || estimated == null) return claim;
        NodeType type = new CapacityDiscovery(snapshot, pool, nodeClass).corrected(estimated);
        var labels = new TreeMap<>(claim.labels());
        labels.putAll(type.labels());
        NodeClaimBuilder described = claim.with()
                .charge(type.capacity().with(Resources.NODES, 1))
                .allocatable(type.allocatable())
                .volumeLimit(type.volumeLimit());
        String reservation = claim.labels().get(Keys.RESERVATION_ID);
        type.offerings().stream()
                .filter(offering -> offering.zone().equals(claim.zone())
                        && offering.capacityType().label().equals(claim.capacityType()))
                .filter(offering -> reservation == null
                        || offering.reservation() == null
                        || offering.reservation().id().equals(reservation))
                .findFirst()
                .ifPresent(offering -> {
                    labels.putAll(offering.labels());
                    described.hourlyCost(new LaunchOption(type, offering).hourlyCost(pool.priceTerms()));
                });
        return described.labels(labels).build();
    }

    /** Whether it joined, and died or was deleted while young and unused: its successor will probably fare the same. */
    public static boolean lostUnused(NodeClaim claim) {
        Termination termination = claim.termination();
        return termination != null
                && (termination.cause() == Termination.Cause.INSTANCE_GONE
                        || termination.cause() == Termination.Cause.NODE_DELETED)
                && claim.registeredAt() != null
                && !claim.served()
                && !claim.launchId().isEmpty()
                && termination.startedAt().isBefore(claim.createdAt().plus(YOUNG));
    }

    /** What the claim has, for the audit trail. */
    public static AuditRecord.Option option(NodeClaim claim) {
        return new AuditRecord.Option(claim.instanceType(), claim.zone(), claim.capacityType(), claim.hourlyCost(), "");
    }
}
