package sh.tenon.core.disruption;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.launch.Room;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.state.Hold;
import sh.tenon.core.state.Move;

/** Notices that a consolidation has been undone: its evicted pods found no room, and a node was bought for them. */
final class Undoing {
    private Undoing() {}

    /**
     * A hold for each workload that this happened to.
     *
     * @param since the pods created from this time on are the evicted ones' successors, or new load
     */
    static List<Hold> holds(Snapshot snapshot, Move move, Instant since) {
        List<Pod> created = snapshot.cluster().pods().stream()
                .filter(pod -> pod.movable() && pod.createdAt().isAfter(since))
                .toList();
        List<Pod> homeless = created.stream()
                .filter(pod -> pod.nodeName() == null && move.workloads().contains(pod.workload()))
                .toList();
        if (homeless.isEmpty()) return List.of();
        Set<String> bought = snapshot.claims().stream()
                .filter(claim -> claim.moveId() == null && !claim.createdAt().isBefore(move.phaseAt()))
                .flatMap(claim -> claim.seats().stream())
                .map(seat -> seat.group().isEmpty() ? seat.pod() : seat.group())
                .collect(Collectors.toSet());
        int evicted = Stream.ofNullable(move.draining())
                .flatMap(name -> snapshot.state().claim(name).stream())
                .flatMap(claim -> Stream.ofNullable(claim.termination()))
                .mapToInt(termination -> termination.displaced().size())
                .findFirst()
                .orElse(Integer.MAX_VALUE);
        // New load may have taken the room, and then the move was sound: it is held back only if that keeps happening.
        Duration term = created.size() > evicted ? Duration.ofMinutes(15) : Duration.ofDays(1);
        return homeless.stream()
                .filter(pod -> Room.seatsFor(List.of(pod)).stream()
                        .anyMatch(seat -> bought.contains(seat.pod()) || bought.contains(seat.group())))
                .map(Pod::workload)
                .distinct()
                .sorted()
                .map(workload -> Holds.undone(workload, term, snapshot))
                .toList();
    }
}
