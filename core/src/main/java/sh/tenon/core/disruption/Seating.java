package sh.tenon.core.disruption;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.launch.Room;
import sh.tenon.core.pass.Change;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.state.Claim;
import sh.tenon.core.state.Move;

/** Seats tell provisioning that evicted pods have room, which it would otherwise judge by a packing of its own. */
final class Seating {
    private Seating() {}

    /** A replacement gets seats for all the pods that are expected on it, and another node for those about to be evicted. */
    static List<Change> of(Snapshot snapshot, Move move, Stage.Landing landing, List<Pod> evicted) {
        Set<String> keys = evicted.stream().map(Pod::key).collect(Collectors.toSet());
        var changes = new ArrayList<Change>();
        for (Claim claim : snapshot.servedClaims()) {
            boolean replacement = move.id().equals(claim.moveId());
            if (claim.terminating()) continue;
            List<Pod> coming = landing.landed().getOrDefault(claim.hostName(), List.of()).stream()
                    .filter(pod -> replacement || keys.contains(pod.key()))
                    .toList();
            if (coming.isEmpty() && !replacement) continue;
            Stream<Pod> there = snapshot.podsOn(claim).stream().filter(Pod::movable);
            Stream<Pod> waiting = Room.of(snapshot).seatedOn(claim).stream().filter(pod -> pod.nodeName() == null);
            changes.add(new Change()
                    .put(claim.withSeats(Room.seatsFor(Stream.of(there, waiting, coming.stream())
                            .flatMap(some -> some)
                            .toList()))));
        }
        return changes;
    }
}
