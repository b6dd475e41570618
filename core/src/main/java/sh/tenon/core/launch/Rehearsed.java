package sh.tenon.core.launch;

import java.util.ArrayList;
import java.util.Optional;
import java.util.Set;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.state.Claim;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.Termination;

/**
 * The pods that a consolidation is moving have been shown to find room under kube-scheduler's own scoring, which the
 * packer might not find again. So nothing is bought for them unless the scheduler turns one away.
 */
final class Rehearsed {
    private Rehearsed() {}

    static Room leftOut(Room room, Snapshot snapshot) {
        var unseated = new ArrayList<>(room.unseated());
        for (Move move : snapshot.state().all(Move.class)) {
            if (move.cause() != Termination.Cause.UNDERUTILIZED || !move.begun()) continue;
            Set<String> workloads = Set.copyOf(move.workloads());
            if (room.unseated().stream().anyMatch(pod -> pod.unschedulable() && workloads.contains(pod.workload())))
                continue;
            Optional<String> node = Optional.ofNullable(move.draining())
                    .flatMap(snapshot.state()::claim)
                    .map(Claim::hostName);
            unseated.removeIf(pod -> pod.nodeName() == null
                    ? workloads.contains(pod.workload())
                    : node.filter(pod.nodeName()::equals).isPresent());
        }
        return new Room(room.hosts(), room.seated(), unseated);
    }
}
