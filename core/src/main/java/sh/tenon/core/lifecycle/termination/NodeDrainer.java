package sh.tenon.core.lifecycle.termination;

import static java.util.Objects.requireNonNull;

import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pass.NodeEdit;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pass.StateWriter;
import sh.tenon.core.port.Cluster;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PodRef;
import sh.tenon.core.state.Termination;

/** Empties one node, a step at a time. The router and the reconciler may both be at it: every step can be repeated. */
public final class NodeDrainer {
    /** Enough to tell where a node's pods went, without a claim outgrowing its item. */
    private static final int MAX_REMEMBERED = 750;

    /** Load balancers read only the label's key. Its value tells Tenon's label from an operator's. */
    private static final String OWN_EXCLUSION = "tenon";

    private NodeDrainer() {}

    /** Takes one step from fresh reads, outside any pass. True if pods are left and there is time for another. */
    public static boolean step(Cluster cluster, StateWriter writer, NodeClaim claim, InstantSource clock) {
        Termination termination = requireNonNull(claim.termination());
        Node node = claim.nodeName() == null
                ? null
                : cluster.node(claim.nodeName())
                        .filter(found -> found.instanceId().equals(claim.instanceId()))
                        .orElse(null);
        if (node == null) return false;
        if (!taint(cluster, node, termination)) return !TerminationDecisions.overdue(termination, clock.instant());
        List<Pod> pods = cluster.podsOn(node.name());
        DrainAction step = DrainAction.of(pods, termination, clock.instant());
        writer.commit(
                new StateChange().put(remembering(claim, pods, step.remaining().isEmpty() ? clock.instant() : null)));
        step.applyTo(cluster, node);
        return !step.remaining().isEmpty() && !TerminationDecisions.overdue(termination, clock.instant());
    }

    /**
     * Evicts pods, and returns the refusals by pod key. The taint does not keep away the successor of a pod that tolerates it,
     * so while such a pod is leaving, the node is also marked as full. If that fails, the pod is not evicted.
     *
     * @param leaving the pods whose successors are still to be scheduled
     */
    public static Map<String, String> evict(Cluster cluster, Node node, List<Pod> pods, List<Pod> leaving) {

        var refusals = new HashMap<String, String>();
        try {
            if (leaving.stream().anyMatch(NodeDrainer::mayReturn)) cluster.markFull(node);
        } catch (PortFailure failure) {
            String reason = "it tolerates the taint, and the node cannot be marked as full: " + failure.getMessage();
            pods.stream().filter(NodeDrainer::mayReturn).forEach(pod -> refusals.put(pod.key(), reason));
        }
        List<Pod> going =
                pods.stream().filter(pod -> !refusals.containsKey(pod.key())).toList();
        if (!going.isEmpty()) refusals.putAll(cluster.evict(going));
        return refusals;
    }

    static boolean mayReturn(Pod pod) {
        return !pod.belongsToNode() && pod.spec().tolerates(Taint.DISRUPTED);
    }

    /** The node closed to new pods, and out of load balancers. */
    static Node closed(Node node) {
        return node.plusTaint(Taint.DISRUPTED).plusLabels(Map.of(Keys.EXCLUDE_FROM_LOAD_BALANCERS, OWN_EXCLUSION));
    }

    /** Whether a drain has taken the node out of load balancers. */
    public static boolean begunOn(Node node) {
        return OWN_EXCLUSION.equals(node.labels().get(Keys.EXCLUDE_FROM_LOAD_BALANCERS));
    }

    /** The node open to pods, and back in load balancers unless somebody else took it out. */
    public static Node reopened(Node node) {
        var labels = new TreeMap<>(node.labels());
        labels.remove(Keys.EXCLUDE_FROM_LOAD_BALANCERS, OWN_EXCLUSION);
        return node.minusTaint(Taint.DISRUPTED).withLabels(labels);
    }

    /** Whether the pods should go even from a node that cannot be tainted, and to which they might return. */
    static boolean hasDeadline(Termination termination) {
        return termination.deadline() != null;
    }

    /** The claim with these pods among those that its termination displaces, and with the time at which it was found drained. */
    static NodeClaim remembering(NodeClaim claim, List<Pod> pods, @Nullable Instant drainedAt) {
        Termination termination = requireNonNull(claim.termination());
        Stream<PodRef> present =
                pods.stream().filter(Pod::movable).map(PodRef::of).sorted(Comparator.comparing(PodRef::pod));
        return claim.withTermination(termination
                .withDrainedAt(drainedAt)
                .withDisplaced(Stream.concat(termination.displaced().stream(), present)
                        .distinct()
                        .limit(MAX_REMEMBERED)
                        .toList()));
    }

    private static boolean taint(Cluster cluster, Node node, Termination termination) {
        try {
            return NodeEdit.apply(cluster, node, NodeDrainer::closed).isPresent();
        } catch (PortFailure failure) {
            if (failure.kind() == PortFailure.Kind.REFUSED) return hasDeadline(termination);
            throw failure;
        }
    }
}
