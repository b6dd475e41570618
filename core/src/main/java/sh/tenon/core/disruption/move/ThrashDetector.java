package sh.tenon.core.disruption.move;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.disruption.policy.DisruptionBackoffs;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.provisioning.reservation.HeadroomPods;
import sh.tenon.core.provisioning.reservation.PodDemand;
import sh.tenon.core.provisioning.reservation.PodReservations;
import sh.tenon.core.state.DisruptionBackoff;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;

/** Notices that a consolidation has been undone: a node was bought for its evicted pods, or for headroom that they took. */
final class ThrashDetector {
    /** What the node was bought for, in words, and what keeps it from happening again. */
    record Reversal(String boughtFor, List<DisruptionBackoff> backoffs) {}

    private ThrashDetector() {}

    static Optional<Reversal> of(Snapshot snapshot, Move move) {

        var successors = new ReplacementPods(snapshot, move);
        var workloads = new TreeSet<String>();
        var backoffs = new ArrayList<DisruptionBackoff>();
        for (NodeClaim claim : snapshot.claims()) {
            if (claim.moveId() != null || claim.createdAt().isBefore(move.evictingSince())) continue;
            List<String> boughtFor = PodReservations.of(snapshot).reservedOn(claim).stream()
                    .filter(pod -> pod.nodeName() == null && successors.isNew(pod) && !PodDemand.isPlaceholder(pod))
                    .map(Pod::workload)
                    .filter(move.workloads()::contains)
                    .toList();
            workloads.addAll(boughtFor);
            boolean tookHeadroom = claim.podReservations().isEmpty()
                    && snapshot.pool(claim.pool())
                            .filter(pool ->
                                    !HeadroomPods.of(pool, snapshot.now()).isEmpty()
                                            || !snapshot.cluster()
                                                    .definitions()
                                                    .buffers()
                                                    .isEmpty())
                            .isPresent();
            if (!boughtFor.isEmpty() || tookHeadroom)
                backoffs.add(DisruptionBackoffs.undone(
                        claim, "it had to be bought for the pods of the last move", snapshot));
        }
        if (backoffs.isEmpty()) return Optional.empty();
        // If new load took the room, the move was sound, and its workloads are not to blame.
        if (snapshot.cluster().pods().stream().filter(successors::isNew).count() <= evicted(snapshot, move))
            workloads.forEach(workload -> backoffs.add(DisruptionBackoffs.undone(workload, snapshot)));
        return Optional.of(new Reversal(workloads.isEmpty() ? "headroom" : String.join(", ", workloads), backoffs));
    }

    private static int evicted(Snapshot snapshot, Move move) {
        if (move.halfWay()) return requireNonNull(move.evictedWaves()).pods().size();
        return Stream.ofNullable(move.draining())
                .flatMap(name -> snapshot.state().claim(name).stream())
                .flatMap(claim -> Stream.ofNullable(claim.termination()))
                .mapToInt(termination -> termination.displaced().size())
                .findFirst()
                .orElse(Integer.MAX_VALUE);
    }
}
