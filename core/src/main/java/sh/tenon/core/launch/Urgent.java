package sh.tenon.core.launch;

import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodShape;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.state.Claim;

/**
 * The pods that are bought for on a partial view, where room on the nodes that were not read cannot be counted on.
 *
 * <p>That is no loss for a pod that its scheduler has just turned away, and a fair price for one whose node EC2 is about
 * to take. Any other pod may well fit where there is room, or has waited long already, and is left for a whole view.
 */
final class Urgent {
    private Urgent() {}

    static List<Pod> among(List<Pod> pods, Snapshot snapshot) {
        // Pods get no seat on a node that was not read, so they would be bought for a second time.
        boolean seatsUnread = snapshot.claims().stream()
                .filter(claim -> !claim.seats().isEmpty())
                .flatMap(claim -> snapshot.nodeOf(claim).stream())
                .anyMatch(node -> !snapshot.cluster().knows(node.name()));
        if (seatsUnread) return List.of();
        Instant longAgo = snapshot.now().minus(Provisioning.BINDS_WITHIN);
        Set<String> interrupted = snapshot.claims().stream()
                .filter(claim -> claim.termination() != null
                        && claim.termination().cause().interruption())
                .map(Claim::hostName)
                .collect(Collectors.toSet());
        return pods.stream()
                .filter(pod -> pod.nodeName() == null
                        ? pod.unschedulable() && pod.createdAt().isAfter(longAgo)
                        : interrupted.contains(pod.nodeName()))
                .filter(pod -> !dependsOnOtherNodes(pod.shape()))
                .toList();
    }

    /** A rule that keeps pods apart by hostname is met by a new node whatever runs elsewhere. */
    private static boolean dependsOnOtherNodes(PodShape shape) {
        return !shape.podAffinity().isEmpty()
                || shape.podAntiAffinity().stream()
                        .anyMatch(term -> !term.topologyKey().equals(Keys.HOSTNAME))
                || shape.spreads().stream()
                        .anyMatch(spread ->
                                spread.required() && !spread.topologyKey().equals(Keys.HOSTNAME));
    }
}
