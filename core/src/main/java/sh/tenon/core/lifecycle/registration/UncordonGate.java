package sh.tenon.core.lifecycle.registration;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.nodeclass.NodeTypes;
import sh.tenon.core.pass.ClusterView;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.provisioning.reservation.BookedRoom;
import sh.tenon.core.provisioning.reservation.FuturePods;
import sh.tenon.core.provisioning.reservation.PodDemand;
import sh.tenon.core.provisioning.reservation.PodReservations;
import sh.tenon.core.provisioning.reservation.StateNodes;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.SpreadPreference;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.Booking;
import sh.tenon.core.state.NodeClaim;

/**
 * Decides when a new node opens to ordinary pods.
 *
 * <p>kube-scheduler knows nothing of Tenon's plan, and fills whichever node is ready first. So a new node's
 * unregistered taint is swapped for a cordon, which DaemonSets tolerate. Once their pods are bound and the node is
 * ready, its planned pods are nominated to it and the cordon is lifted.
 */
public final class UncordonGate {
    /** Readiness may itself need an ordinary pod, as Cilium needs its operator, so the wait has to end. */
    private static final Duration MAX_WAIT = Duration.ofSeconds(45);

    /** The wait when one of the node's own pods tolerates its startup taints, and so may be the one that lifts them. */
    private static final Duration WAIT_BEFORE_OPERATOR = Duration.ofSeconds(8);

    /** For a node that is ready and whose pods the controllers are still creating. It ends sooner if they stop. */
    private static final Duration MAX_WAIT_FOR_PODS = Duration.ofMinutes(2);

    private static final Duration MAX_WAIT_FOR_OTHER_NODES = Duration.ofMinutes(1);

    private static final Duration SAME_PLAN = Duration.ofSeconds(10);

    private UncordonGate() {}

    /** The node with its labels and finalizer, cordoned in place of its unregistered taint. */
    static Node registered(Node node, NodeClaim claim) {
        Node owned = LaunchedWith.stamped(node, claim)
                .plusLabels(Map.of(
                        Keys.CLAIM,
                        claim.name(),
                        Keys.NODE_CLASS,
                        NodeTypes.classLabel(claim.template().nodeClass())))
                .plusFinalizer(Keys.FINALIZER);
        if (node.labels().containsKey(Keys.REGISTERED)) return owned;
        Node next = owned.plusLabels(claim.labels())
                .plusLabels(Map.of(Keys.REGISTERED, "true"))
                .plusAnnotations(claim.template().annotations())
                .minusTaint(Taint.UNREGISTERED);
        // Startup taints come from user data alone: one that is missing here may have been lifted already.
        if (!"true".equals(node.labels().get(Keys.DO_NOT_SYNC_TAINTS))) {
            for (Taint taint : claim.template().taints()) next = next.plusTaint(taint);
        }
        return node.cordoned() ? next : next.withCordoned(true).plusAnnotations(Map.of(Keys.OPENING, "true"));
    }

    /** The taint goes with the cordon. Left to its controller it would outlive it, and fail the nominated pods. */
    static Node opened(Node node) {
        return closed(node)
                ? node.minusAnnotation(Keys.OPENING).withCordoned(false).minusTaint(Taint.CORDON)
                : node;
    }

    public static boolean closed(Node node) {
        return node.annotations().containsKey(Keys.OPENING);
    }

    /** What the node still lacks to count as initialized, if anything. */
    public static Optional<String> lacks(Node node, NodeClaim claim, Snapshot snapshot) {
        if (node.labels().containsKey(Keys.INITIALIZED)) return Optional.empty();
        if (!node.ready()) return Optional.of("it is not ready");
        return node.taints().stream()
                .filter(taint -> StateNodes.passing(taint, claim))
                .findFirst()
                .map(taint -> "it still has the taint " + taint)
                .or(() -> claim.awaitedResources().stream()
                        .filter(name -> node.allocatable().get(name) == 0)
                        .findFirst()
                        .map(name -> "it reports no " + name))
                .or(() -> claim.awaitedDrivers().stream()
                        .filter(driver -> !snapshot.cluster()
                                .devices()
                                .publishedBy(node.name())
                                .containsKey(driver))
                        .findFirst()
                        .map(driver -> "the driver " + driver + " has published no ResourceSlice for it"));
    }

    /** The pods that have waited long for an open node which still lacks something, such as their device. */
    public static List<Unschedulable> awaitingInitialization(Snapshot snapshot) {
        var waiting = new ArrayList<Unschedulable>();
        for (NodeClaim claim : snapshot.servedClaims()) {
            Instant opened = claim.openedAt();
            if (opened == null
                    || claim.terminating()
                    || claim.phase() == NodeClaim.Phase.INITIALIZED
                    || snapshot.now().isBefore(opened.plus(PodDemand.BINDS_WITHIN))) continue;
            snapshot.nodeOf(claim)
                    .flatMap(node -> lacks(node, claim, snapshot))
                    .map(lack -> "its node %s is not initialized, and is given up at %s unless it is by then: %s"
                            .formatted(
                                    claim.hostName(),
                                    opened.plus(StateNodes.INITIALIZES_WITHIN).truncatedTo(ChronoUnit.SECONDS),
                                    lack))
                    .ifPresent(reason -> PodReservations.of(snapshot).reservedOn(claim).stream()
                            .filter(pod -> pod.nodeName() == null && !PodDemand.isPlaceholder(pod))
                            .forEach(pod ->
                                    waiting.add(new Unschedulable(pod, Unschedulable.Kind.UNAVAILABLE, reason))));
        }
        return waiting;
    }

    static boolean due(Node node, NodeClaim claim, List<Pod> reserved, Snapshot snapshot) {
        Duration waited = Duration.between(requireNonNull(claim.registeredAt()), snapshot.now());
        boolean daemonsBound = StateNodes.of(claim, snapshot)
                .awaited(FuturePods.daemonSets(snapshot))
                .isEmpty();
        if (daemonsBound && lacks(node, claim, snapshot).isEmpty()) {
            return reserved.stream().noneMatch(PodDemand::isPlaceholder) || waited.compareTo(MAX_WAIT_FOR_PODS) >= 0;
        }
        boolean mayNeedItsPod = claim.template().startupTaints().stream().anyMatch(node::hasTaint)
                && reserved.stream()
                        .anyMatch(pod -> pod.spec().toleratesAll(opened(node).taints()));
        return waited.compareTo(mayNeedItsPod ? WAIT_BEFORE_OPERATOR : MAX_WAIT) >= 0;
    }

    /** Whether the node lacks nothing but the label that says so, and a DaemonSet selects that label. */
    static boolean daemonAwaitsLabel(Node node, NodeClaim claim, Snapshot snapshot) {
        return lacks(node, claim, snapshot).isEmpty()
                && StateNodes.of(claim, snapshot).awaited(FuturePods.daemonSets(snapshot)).stream()
                        .anyMatch(daemonSet -> !daemonSet.spec().selects(node.name(), node.labels()));
    }

    static int nodesWanted(Pod pod, NodeClaim claim, Snapshot snapshot) {
        return snapshot.pool(claim.pool())
                .map(pool -> SpreadPreference.nodesWanted(pod, pool))
                .orElse(1);
    }

    /**
     * Whether a node that is due should wait for others, because it would take the replicas that were planned apart from it.
     * It waits only until enough nodes can open for the workload.
     */
    static boolean waitsToKeepApart(NodeClaim claim, PodReservations room, Snapshot snapshot) {
        if (!snapshot.now().isBefore(requireNonNull(claim.registeredAt()).plus(MAX_WAIT_FOR_OTHER_NODES))) return false;
        var wanted = new TreeMap<String, Integer>();
        for (Pod pod : room.reservedOn(claim)) {
            int nodes = nodesWanted(pod, claim, snapshot);
            if (nodes > 1) wanted.put(pod.workload(), nodes);
        }
        couldTakeAll(claim, room, snapshot).forEach(workload -> wanted.putIfAbsent(workload, 2));
        return wanted.entrySet().stream().anyMatch(workload -> {
            Predicate<Pod> sibling = pod -> pod.movable() && pod.workload().equals(workload.getKey());
            Map<Boolean, Long> due = snapshot.claims().stream()
                    .filter(other -> other.moveId() == null
                            && other.problem() == null
                            && room.reservedOn(other).stream().anyMatch(sibling))
                    .collect(Collectors.partitioningBy(
                            other -> !starting(other, room, snapshot), Collectors.counting()));
            long running = snapshot.claims().stream()
                    .filter(other -> !other.terminating()
                            && snapshot.podsOn(other).stream().anyMatch(sibling))
                    .count();
            return due.getOrDefault(false, 0L) > 0 && running + due.getOrDefault(true, 0L) < workload.getValue();
        });
    }

    /** The workloads whose replicas were planned on several nodes, and would all fit on this one. */
    private static List<String> couldTakeAll(NodeClaim claim, PodReservations room, Snapshot snapshot) {
        StateNode host = StateNodes.of(claim, snapshot);
        Resources spare = host.allocatable()
                .minus(Resources.sum(host.pods(), pod -> pod.spec().requests()))
                .minus(Resources.sum(room.reservedOn(claim), pod -> pod.spec().requests()));
        Set<String> here = room.reservedOn(claim).stream()
                .filter(pod -> pod.spec().requests().fitsIn(spare))
                .map(Pod::workload)
                .collect(Collectors.toSet());
        if (here.isEmpty()) return List.of();
        return room.reserved().entrySet().stream()
                .filter(other -> !other.getKey().equals(claim.name()))
                .flatMap(other -> other.getValue().stream())
                .collect(Collectors.groupingBy(Pod::workload))
                .entrySet()
                .stream()
                .filter(elsewhere -> here.contains(elsewhere.getKey())
                        && Resources.sum(elsewhere.getValue(), pod -> pod.spec().requests())
                                .fitsIn(spare))
                .map(Map.Entry::getKey)
                .toList();
    }

    private static boolean starting(NodeClaim claim, PodReservations room, Snapshot snapshot) {
        return claim.openedAt() == null
                && (claim.registeredAt() == null
                        || snapshot.nodeOf(claim)
                                .filter(node -> !due(node, claim, room.reservedOn(claim), snapshot))
                                .isPresent());
    }

    /** Whether the pod can be bound only once other nodes are open too: by a spread across zones, or beside other pods. */
    static boolean needsOtherNodes(Pod pod) {
        return !pod.spec().podAffinity().isEmpty()
                || pod.spec().spreads().stream()
                        .anyMatch(spread ->
                                spread.required() && !spread.topologyKey().equals(Keys.HOSTNAME));
    }

    /**
     * Whether a node that is due should wait for the others of its plan. Opened alone, it would refuse those of its
     * pods that depend on other nodes, and the pods of nodes that are still closed would take their room.
     */
    static boolean waitsForOtherNodes(NodeClaim claim, PodReservations room, Snapshot snapshot) {
        if (room.reservedOn(claim).stream().noneMatch(UncordonGate::needsOtherNodes)) return false;
        if (!snapshot.now().isBefore(requireNonNull(claim.registeredAt()).plus(MAX_WAIT_FOR_OTHER_NODES))) return false;
        return snapshot.claims().stream()
                .filter(other -> other.openedAt() == null && !other.terminating() && other.problem() == null)
                .filter(other -> Duration.between(other.createdAt(), claim.createdAt())
                                .abs()
                                .compareTo(SAME_PLAN)
                        <= 0)
                .anyMatch(other -> starting(other, room, snapshot));
    }

    /**
     * Whether a node that was bought for a ProvisioningRequest waits for the rest of that request's nodes. Until it has them all
     * it may be given back, so no pod is to start on it.
     *
     * @param incomplete remembers the answer for each booking, by its request
     */
    static boolean waitsForItsRequest(
            NodeClaim claim, PodReservations room, Snapshot snapshot, Map<String, Boolean> incomplete) {
        if (Booking.requestOf(claim) == null) return false;
        BookedRoom booked = BookedRoom.of(snapshot);
        return booked.keeping(claim)
                .map(booking -> incomplete.computeIfAbsent(
                        booking.request(),
                        request -> !booked.missing(booking).isEmpty()
                                || snapshot.claims().stream()
                                        .anyMatch(other -> booking.bought(other)
                                                && !other.terminating()
                                                && starting(other, room, snapshot))))
                .orElseGet(() -> snapshot.podsOn(claim).stream().noneMatch(Pod::movable));
    }

    /** The reserved pods that the open node would take now. The scheduler clears a nomination that it cannot use. */
    static List<Pod> toNominate(Node node, List<Pod> reserved, ClusterView cluster) {
        Resources allocatable = cluster.allocatable(node);
        List<Taint> taints = opened(node).taints();
        return reserved.stream()
                .filter(pod -> pod.nodeName() == null
                        && !PodDemand.isPlaceholder(pod)
                        && !node.name().equals(pod.nominatedNodeName()))
                // Only kube-scheduler is known to follow a nomination, and to clear one that it cannot use.
                .filter(pod -> pod.spec().usesDefaultScheduler())
                // The scheduler counts a node's nominated pods against the skew, so naming these again would stall
                // them.
                .filter(pod -> closed(node) || !needsOtherNodes(pod))
                .filter(pod ->
                        pod.spec().toleratesAll(taints) && pod.spec().requests().fitsIn(allocatable))
                .toList();
    }

    static boolean followsOnHost(Pod pod) {
        return pod.spec().podAffinity().stream()
                .anyMatch(term -> term.topologyKey().equals(Keys.HOSTNAME));
    }
}
