package sh.tenon.core.lifecycle.termination;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cost.metering.NodeBilling;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.provisioning.launch.NodeClaimFactory;
import sh.tenon.core.provisioning.launch.PoolHealthUpdates;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.StoredItem;
import sh.tenon.core.state.Termination;
import sh.tenon.core.state.UnavailableOfferings;

/**
 * The step that removes drained nodes. It waits for volumes to detach, and terminates the instance. Only once EC2
 * reports it gone does it delete the Node and the claim.
 */
public final class TerminationController {
    /** For load balancers to notice the label. */
    private static final Duration MIN_DRAIN = Duration.ofSeconds(5);

    /** Where there is no deadline. Kubernetes detaches by force after six minutes, so a longer wait gains nothing. */
    private static final Duration MAX_VOLUME_WAIT = Duration.ofMinutes(6);

    /** An instance that EC2 does not list this long after its launch is gone, and not merely new. */
    public static final Duration READS_LAG = Duration.ofMinutes(10);

    /** An instance that still runs this long after it was terminated was not, whatever EC2 seemed to say. */
    private static final Duration STOPS_WITHIN = Duration.ofMinutes(1);

    private TerminationController() {}

    public static void run(ReconcileContext pass) {
        Snapshot snapshot = pass.snapshot();
        List<NodeClaim> drained = snapshot.servedClaims().stream()
                .filter(claim ->
                        claim.termination() != null && claim.termination().drainedAt() != null)
                .toList();
        if (drained.isEmpty()) return;
        drained.forEach(claim -> pass.watch(requireNonNull(completion(claim).drainedAt())));
        Map<Boolean, List<NodeClaim>> sent = drained.stream()
                .collect(Collectors.partitioningBy(claim -> completion(claim).terminatedAt() != null));
        terminate(pass, snapshot, released(pass, snapshot, sent.getOrDefault(false, List.of())));
        finish(pass, snapshot, sent.getOrDefault(true, List.of()));
    }

    /**
     * Whether the node is empty, and stays only for the connections that pass through it to other nodes' pods. It was taken out of load
     * balancers no later than it was found drained. A node that never opened was never in one.
     */
    public static boolean awaitsLoadBalancers(NodeClaim claim, Snapshot snapshot) {
        Termination termination = claim.termination();
        if (termination == null
                || termination.drainedAt() == null
                || termination.terminatedAt() != null
                || claim.initializedAt() == null) return false;
        Duration wait = snapshot.pool(claim.pool())
                .map(NodePool::loadBalancerDrain)
                .orElse(snapshot.cluster().loadBalancerDrain());
        return wait != null
                && !wait.isZero()
                && snapshot.now().isBefore(termination.drainedAt().plus(wait));
    }

    /**
     * The volumes that are still attached to the claim's node although their pods have gone.
     *
     * @param attached by node name
     */
    public static Set<String> detaching(NodeClaim claim, Map<String, Set<String>> attached, Snapshot snapshot) {
        var volumes = new HashSet<>(attached.getOrDefault(snapshot.nodeName(claim), Set.of()));
        for (Pod staying : snapshot.podsOn(claim)) {
            staying.spec()
                    .volumeClaims()
                    .forEach(name -> snapshot.cluster()
                            .storage()
                            .claim(staying.namespace(), name)
                            .map(Storage.VolumeClaim::volumeName)
                            .ifPresent(volumes::remove));
        }
        return volumes;
    }

    /** Those whose volumes have been detached, or that can wait no longer. */
    private static List<NodeClaim> released(ReconcileContext pass, Snapshot snapshot, List<NodeClaim> claims) {
        if (claims.isEmpty()) return claims;
        Instant now = snapshot.now();
        Map<String, Set<String>> attached = pass.cluster().attachedVolumes();
        return claims.stream()
                .filter(claim -> {
                    Termination termination = completion(claim);
                    Node node = snapshot.nodeOf(claim).orElse(null);
                    if (node == null || TerminationDecisions.overdue(termination, now)) return true;
                    if (now.isBefore(requireNonNull(termination.drainedAt()).plus(MIN_DRAIN))) return false;
                    if (awaitsLoadBalancers(claim, snapshot)) {
                        pass.event(ClusterEvent.on(
                                node,
                                false,
                                "AwaitingLoadBalancers",
                                "load balancers may still send traffic through the node"));
                        return false;
                    }
                    Set<String> volumes = detaching(claim, attached, snapshot);
                    boolean waitedEnough = termination.deadline() == null
                            && now.isAfter(
                                    requireNonNull(termination.drainedAt()).plus(MAX_VOLUME_WAIT));
                    if (volumes.isEmpty() || waitedEnough) return true;
                    pass.event(ClusterEvent.on(
                            node,
                            false,
                            "AwaitingVolumeDetachment",
                            "still attached: " + TextFormat.some(new TreeSet<>(volumes))));
                    return false;
                })
                .toList();
    }

    private static void terminate(ReconcileContext pass, Snapshot snapshot, List<NodeClaim> claims) {
        var changes = new ArrayList<StateChange>();
        var going = new ArrayList<NodeClaim>();
        for (NodeClaim claim : claims) {
            if (stillEmpty(pass, snapshot, claim)) {
                going.add(claim);
            } else {
                changes.add(new StateChange()
                        .put(claim.withTermination(completion(claim).withDrainedAt(null))));
            }
        }
        Map<String, String> refused = going.isEmpty()
                ? Map.of()
                : pass.cloud()
                        .terminate(going.stream().map(NodeClaim::instanceId).toList());
        Map<String, Instance> listed = refused.isEmpty() ? Map.of() : listed(pass, refused.keySet());
        for (NodeClaim claim : going) {
            String code = refused.get(claim.instanceId());
            if (code == null || gone(claim, listed, snapshot)) {
                changes.add(new StateChange()
                        .put(claim.withTermination(completion(claim).withTerminatedAt(pass.now()))
                                .withProblem(null)));
            } else if (!code.endsWith(".NotFound")) {
                String problem = "instance %s cannot be terminated: %s".formatted(claim.instanceId(), code);
                pass.problem(problem);
                changes.add(new StateChange().put(claim.withProblem(problem)));
            }
        }
        pass.writer().commit(changes);
    }

    /** The record that it was drained may be old: the node may have joined since, or lost its taint. */
    private static boolean stillEmpty(ReconcileContext pass, Snapshot snapshot, NodeClaim claim) {
        Node node = snapshot.nodeOf(claim).orElse(null);
        if (node == null || TerminationDecisions.overdue(completion(claim), snapshot.now())) return true;
        if (!node.hasTaint(Taint.DISRUPTED) && !NodeDrainer.hasDeadline(completion(claim))) return false;
        // Hundreds of nodes may be warned at once, and EC2 takes them whatever a second list would show.
        boolean warned = completion(claim).cause() == Termination.Cause.SPOT_INTERRUPTION
                && snapshot.cluster().knows(node.name());
        return DrainAction.of(
                        warned ? snapshot.podsOn(claim) : pass.cluster().podsOn(node.name()),
                        completion(claim),
                        pass.now())
                .remaining()
                .isEmpty();
    }

    private static void finish(ReconcileContext pass, Snapshot snapshot, List<NodeClaim> claims) {
        if (claims.isEmpty()) return;
        Map<String, Instance> listed =
                listed(pass, claims.stream().map(NodeClaim::instanceId).toList());
        var landings = new RescheduledPods(snapshot);
        var billing = new NodeBilling(snapshot);
        var health = new PoolHealthUpdates(snapshot);

        var changes = new ArrayList<StateChange>();
        BooleanSupplier outOfTime = pass.timer(Duration.ofSeconds(1));
        for (NodeClaim claim : claims) {
            if (outOfTime.getAsBoolean()) break;
            if (survives(claim, listed.get(claim.instanceId()), snapshot.now()))
                changes.add(new StateChange()
                        .put(claim.withTermination(completion(claim).withTerminatedAt(null))));
            if (!gone(claim, listed, snapshot) || !removeNode(pass, snapshot, claim)) continue;
            Termination termination = completion(claim);
            Optional<String> ec2Says = Optional.ofNullable(listed.get(claim.instanceId()))
                    .map(Instance::stateReason)
                    .filter(any -> termination.cause() == Termination.Cause.INSTANCE_GONE);
            String summary = "Node %s (%s, %s) is gone: %s%s"
                    .formatted(
                            claim.hostName(),
                            claim.instanceId(),
                            claim.instanceType(),
                            termination.reason(),
                            ec2Says.map(" (%s)"::formatted).orElse(""));
            StateChange change = new StateChange()
                    .delete(claim)
                    .put(billing.of(claim))
                    .audit(AuditRecord.about(
                                    List.of(claim),
                                    AuditRecord.Kind.TERMINATED,
                                    termination.cause().label(),
                                    summary)
                            .pods(landings.of(claim))
                            .choice(NodeClaimFactory.option(claim))
                            .hourlyCostChange(-claim.hourlyCost()));

            if (NodeClaimFactory.lostUnused(claim)) {
                String error =
                        "node %s was lost before it ran a pod: %s".formatted(claim.hostName(), termination.reason());
                change.put(health.wasted(claim, error, Duration.ZERO));
            }
            if (claim.registeredAt() == null)
                ec2Says.ifPresent(reason -> change.put(failedToStart(claim, reason, health, snapshot.now())));
            changes.add(change);
        }
        pass.writer().commit(changes);
    }

    /** EC2 can accept a launch, and only then find that it has no capacity or cannot make a volume. */
    private static StoredItem failedToStart(NodeClaim claim, String ec2Reason, PoolHealthUpdates health, Instant now) {
        String error = "instance %s died before it joined: %s".formatted(claim.instanceId(), ec2Reason);
        return ec2Reason.startsWith("Server.InsufficientInstanceCapacity")
                ? new UnavailableOfferings(
                        UnavailableOfferings.Kind.STOCK_OUT,
                        List.of(UnavailableOfferings.offering(
                                claim.instanceType(), claim.zone(), claim.capacityType())),
                        now.plus(UnavailableOfferings.TERM),
                        error)
                : health.update(claim.pool(), known -> known.withLastError(error));
    }

    private static boolean survives(NodeClaim claim, @Nullable Instance instance, Instant now) {
        return instance != null
                && instance.state() != Instance.Lifecycle.TERMINATED
                && instance.state() != Instance.Lifecycle.SHUTTING_DOWN
                && now.isAfter(requireNonNull(completion(claim).terminatedAt()).plus(STOPS_WITHIN));
    }

    private static boolean removeNode(ReconcileContext pass, Snapshot snapshot, NodeClaim claim) {
        try {
            return snapshot.nodeOf(claim).map(pass::remove).orElse(true);
        } catch (PortFailure failure) {
            pass.problem("node %s cannot be removed: %s".formatted(claim.hostName(), failure.getMessage()));
            return false;
        }
    }

    private static boolean gone(NodeClaim claim, Map<String, Instance> listed, Snapshot snapshot) {
        Instance instance = listed.get(claim.instanceId());
        if (instance != null) return instance.state() == Instance.Lifecycle.TERMINATED;
        return snapshot.now()
                        .isAfter(requireNonNull(claim.machine()).launchedAt().plus(READS_LAG))
                && snapshot.nodeOf(claim).filter(Node::ready).isEmpty();
    }

    private static Map<String, Instance> listed(ReconcileContext pass, Collection<String> ids) {
        return pass.cloud().instances(ids).stream()
                .collect(Collectors.toMap(Instance::id, instance -> instance, (a, b) -> a));
    }

    private static Termination completion(NodeClaim claim) {
        return requireNonNull(claim.termination());
    }
}
