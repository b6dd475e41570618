package sh.tenon.core.provisioning.reservation;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodBuilder;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.pass.ClusterView;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;

/**
 * The pods that need room on some node: those that are pending, and those that soon will be. Pods that do not exist yet
 * are represented by <em>placeholder</em> pods, which live only in memory.
 *
 * @param pending those that their scheduler has found no node for
 * @param untried those just created, which it has not come to yet
 * @param displaced those on nodes that are going, which their owners will make again
 * @param expected placeholder pods for replicas that controllers have yet to create, at 20 a second by default.
 *     Planning for them packs a large scale-out as one problem instead of many small ones.
 * @param headroom placeholder pods for the spare room that pools keep
 */
public record PodDemand(
        List<Pod> pending, List<Pod> untried, List<Pod> displaced, List<Pod> expected, List<Pod> headroom) {
    /** After this long, a pod that seems to fit on a running node is not about to be bound there. */
    public static final Duration BINDS_WITHIN = Duration.ofMinutes(2);

    /** A colon is in no real pod's uid. */
    private static final String PLACEHOLDER = "stand-in:";

    static final Duration REPLACING = Duration.ofMinutes(2);
    private static final Duration LEAD_TIME = Duration.ofMinutes(5);

    public static PodDemand of(Snapshot snapshot) {
        return snapshot.derived(PodDemand.class, PodDemand::in);
    }

    private static PodDemand in(Snapshot snapshot) {
        ClusterView cluster = snapshot.cluster();
        Instant now = snapshot.now();
        List<Pod> unbound = cluster.pods().stream()
                .filter(pod -> pod.nodeName() == null
                        && pod.movable()
                        && !preempting(pod, cluster)
                        && !RequestPods.heldBack(pod, snapshot)
                        && cluster.awaitedVolume(pod).isEmpty())
                .sorted(Comparator.comparing(Pod::createdAt).thenComparing(Pod::key))
                .toList();
        List<Pod> pending = unbound.stream().filter(Pod::unschedulable).toList();
        boolean replacing = snapshot.claims().stream()
                .map(NodeClaim::termination)
                .anyMatch(termination -> termination != null
                        && !termination.displaced().isEmpty()
                        && now.isBefore(termination.startedAt().plus(REPLACING)));
        boolean scalingOut = !pending.isEmpty()
                || snapshot.claims().stream()
                        .anyMatch(claim -> !claim.podReservations().isEmpty());
        if (!scalingOut && !replacing)
            return new PodDemand(
                    pending, List.of(), displaced(snapshot, pending), List.of(), HeadroomPods.all(snapshot));

        List<Pod> untried = unbound.stream()
                .filter(PodDemand::predictable)
                .filter(pod -> !pod.unschedulable()
                        && pod.spec().schedulingGates().isEmpty()
                        && now.isBefore(pod.createdAt().plus(REPLACING)))
                .toList();

        return new PodDemand(
                pending,
                untried,
                displaced(snapshot, pending),
                ExpectedPods.of(snapshot).stream()
                        .filter(PodDemand::predictable)
                        .toList(),
                HeadroomPods.all(snapshot));
    }

    /** Another scheduler may hold a pod back for its queue's quota, so such a pod counts only once it is marked unschedulable. */
    private static boolean predictable(Pod pod) {
        return pod.spec().usesDefaultScheduler();
    }

    /** Whether the pod is one of those that do not exist. */
    public static boolean isPlaceholder(Pod pod) {
        return pod.uid().startsWith(PLACEHOLDER);
    }

    public static boolean isHeadroom(Pod pod) {
        return isPlaceholder(pod) && pod.owner() == null;
    }

    /** All of them, the most pressing first. */
    public List<Pod> all() {
        return Stream.of(pending, untried, displaced, expected, headroom)
                .flatMap(List::stream)
                .toList();
    }

    /** The scheduler is making room for it by evicting others. Tenon's own nominations come with no victims. */
    private static boolean preempting(Pod pod, ClusterView cluster) {
        return pod.nominatedNodeName() != null
                && cluster.podsOn(pod.nominatedNodeName()).stream()
                        .anyMatch(victim -> victim.deletedAt() != null
                                && victim.spec().priority() < pod.spec().priority());
    }

    /** Whether the node's deadline is so close that even its protected pods need room elsewhere. */
    static boolean endIsNear(Termination termination, Instant now) {
        return termination.deadline() != null
                && now.isAfter(termination.deadline().minus(LEAD_TIME));
    }

    private static List<Pod> displaced(Snapshot snapshot, List<Pod> pending) {
        var pods = new ArrayList<Pod>();
        List<PodSchedulingSpec> waiting =
                snapshot.claims().stream().anyMatch(claim -> StalledDrains.is(claim, snapshot))
                        ? pending.stream().map(Pod::spec).distinct().toList()
                        : List.of();
        for (NodeClaim claim : snapshot.claims()) {
            Termination termination = claim.termination();
            if (termination == null) continue;
            boolean endIsNear = endIsNear(termination, snapshot.now());
            boolean stalled = StalledDrains.is(claim, snapshot);
            for (Pod pod : snapshot.podsOn(claim)) {
                if (stalled
                        && (StalledDrains.inTheWay(pod, waiting, snapshot)
                                || StalledDrains.stuck(pod, termination, snapshot))) continue;
                // A StatefulSet makes the successor only when its pod has gone, so that pod stands for it until then.
                boolean returns = pod.owner() != null && (pod.movable() || pod.ownedBy(Owner.STATEFUL_SET));
                if (returns && (endIsNear || !pod.doNotDisrupt(snapshot.now())))
                    pods.add(FuturePods.successor(pod, snapshot));
            }
        }
        return List.copyOf(pods);
    }

    static PodBuilder placeholder(String name, PodSchedulingSpec spec) {
        return Pod.builder(name, spec).uid(PLACEHOLDER + spec.namespace() + "/" + name);
    }
}
