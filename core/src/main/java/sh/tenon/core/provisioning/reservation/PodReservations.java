package sh.tenon.core.provisioning.reservation;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.core.state.NodeClaim;

/**
 * Matches the pods that need room with the room that was reserved for them when their nodes were bought. Only the pods
 * that are left over are planned for.
 *
 * <p>A claim stores one reservation for each pod that it was bought for. Without them, each pass would pack the same
 * pods anew into the starting nodes, less tightly, and buy more nodes for the rest.
 *
 * <p>Any replica can take a reservation that was made for its sibling. If two nodes hold ten reservations each for a
 * Deployment that has only twelve pods so far, the node that is furthest along gets ten, and so opens full.
 *
 * @param hosts every node, with the pods that have room reserved or {@linkplain BookedRoom booked} on it. One that is draining is among them only if its
 *     drain has stalled
 * @param reserved those pods, by claim name
 * @param unreserved the pods that still need room
 */
public record PodReservations(List<StateNode> hosts, Map<String, List<Pod>> reserved, List<Pod> unreserved) {

    /** For all of the snapshot's demand. */
    public static PodReservations of(Snapshot snapshot) {
        return snapshot.derived(PodReservations.class, same -> of(same, PodDemand.of(same)));
    }

    /** Drops the reservations that their pods can no longer use, and matches again, until all that are left hold. */
    public static PodReservations of(Snapshot snapshot, PodDemand demand) {
        var invalid = new HashMap<String, Set<String>>();
        while (true) {
            PodReservations room = of(snapshot, demand, invalid);
            Map<String, List<Pod>> unusable = ReservationAffinity.unusable(room, snapshot);
            if (unusable.isEmpty()) return room;
            unusable.forEach(
                    (claim, pods) -> pods.forEach(pod -> invalid.computeIfAbsent(claim, name -> new HashSet<>())
                            .add(ClaimReservations.reservationKeyOf(pod))));
        }
    }

    private static PodReservations of(Snapshot snapshot, PodDemand demand, Map<String, Set<String>> invalid) {
        List<NodeClaim> staying =
                snapshot.claims().stream().filter(claim -> !claim.terminating()).toList();
        List<ClaimReservations> allReserving = staying.stream()
                .filter(claim -> !claim.podReservations().isEmpty())
                .sorted(Comparator.comparing(NodeClaim::phase)
                        .reversed()
                        .thenComparing(NodeClaim::registeredAt, Comparator.nullsLast(Comparator.naturalOrder()))
                        .thenComparing(NodeClaim::name))
                .map(claim -> new ClaimReservations(claim, invalid.getOrDefault(claim.name(), Set.of()), snapshot))
                .toList();
        Set<String> taken = reservation(allReserving, demand, snapshot);
        var reserved = new TreeMap<String, List<Pod>>();
        allReserving.forEach(reserving -> reserved.put(reserving.claimName(), reserving.reserved()));

        var hosts = new ArrayList<StateNode>();
        BookedRoom booked = BookedRoom.of(snapshot);
        for (NodeClaim claim : staying) {
            StateNode host = booked.on(StateNodes.of(claim, snapshot), claim);
            List<Pod> remaining = host.pods().stream()
                    .filter(pod -> !taken.contains(pod.key()))
                    .toList();
            // A pod with a reservation elsewhere counts there. It has not left yet, so the room it frees is not on
            // offer.
            hosts.add(host.with()
                    .open(host.open() && remaining.size() == host.pods().size())
                    .pods(Stream.concat(remaining.stream(), reserved.getOrDefault(claim.name(), List.of()).stream())
                            .toList())
                    .build());
        }
        hosts.addAll(StalledDrains.hosts(snapshot, demand.displaced()));
        for (Node node : snapshot.cluster().nodes().values()) {
            if (snapshot.claimOf(node.instanceId()).isEmpty())
                hosts.add(booked.on(StateNodes.of(node, snapshot.cluster()), null));
        }
        return new PodReservations(
                List.copyOf(hosts),
                Collections.unmodifiableMap(reserved),
                demand.all().stream().filter(pod -> !taken.contains(pod.key())).toList());
    }

    public List<Pod> reservedOn(NodeClaim claim) {
        return reserved.getOrDefault(claim.name(), List.of());
    }

    /** Reservations for the pods of a plan. Headroom gets none: its room is there to be taken. */
    public static List<NodeClaim.PodReservation> reservationsFor(List<Pod> pods) {
        return pods.stream()
                .filter(pod -> !PodDemand.isHeadroom(pod))
                .map(ClaimReservations::reservationFor)
                .toList();
    }

    /** Pods keep the reservations they have, by running on a node being replaced or by nomination; the rest go in order. */
    private static Set<String> reservation(List<ClaimReservations> allReserving, PodDemand demand, Snapshot snapshot) {
        var taken = new HashSet<String>();
        if (allReserving.isEmpty()) return taken;
        List<ClaimReservations> replacements =
                allReserving.stream().filter(ClaimReservations::inMove).toList();
        if (!replacements.isEmpty()) {
            Map<String, Pod> bound = new HashMap<>();
            snapshot.cluster().pods().stream()
                    .filter(pod -> pod.nodeName() != null && pod.movable())
                    .forEach(pod -> bound.put(pod.key(), pod));
            replacements.forEach(reserving -> reserving.takeMoving(bound, taken));
        }
        Map<String, ClaimReservations> byHost = new HashMap<>();
        allReserving.forEach(reserving -> byHost.put(reserving.hostName(), reserving));
        var waiting = new HashMap<String, Deque<Pod>>();
        for (Pod pod : demand.all()) {
            ClaimReservations nominated = byHost.get(pod.nominatedNodeName());
            if (nominated == null || !nominated.offer(pod, taken))
                waiting.computeIfAbsent(ClaimReservations.reservationKeyOf(pod), reservationKey -> new ArrayDeque<>())
                        .add(pod);
        }
        allReserving.forEach(reserving -> reserving.fill(waiting, taken));
        return taken;
    }

    /** Rewrites a claim's reservations, for the pods that are bound to its node, those that hold room there, and these further ones. */
    public static StateChange extend(NodeClaim claim, List<Pod> holding, List<Pod> further, Snapshot snapshot) {
        List<Pod> bound = snapshot.podsOn(claim).stream().filter(Pod::movable).toList();
        return new StateChange()
                .put(claim.withPodReservations(reservationsFor(
                        Stream.of(bound, holding, further).flatMap(List::stream).toList())));
    }
}
