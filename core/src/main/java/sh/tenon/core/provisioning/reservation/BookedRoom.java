package sh.tenon.core.provisioning.reservation;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.pass.ClusterView;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.core.state.Booking;
import sh.tenon.core.state.NodeClaim;

/**
 * The room that {@link Booking}s hold, checked against the nodes as they are now. A node may have gone, or have been given
 * other pods: kube-scheduler knows nothing of bookings.
 */
public final class BookedRoom {
    private final Snapshot snapshot;

    /** By the name under which plans know the node. */
    private final Map<String, List<Pod>> podsByHost = new HashMap<>();

    private final Map<String, Booking> bookingByHost = new HashMap<>();
    private final Map<String, List<StateNode>> hostsByRequest = new HashMap<>();
    private final Map<String, List<Pod>> missingByRequest = new HashMap<>();
    private final List<Booking> bookings = new ArrayList<>();

    private BookedRoom(Snapshot snapshot) {
        this.snapshot = snapshot;
        for (ProvisioningRequest request : snapshot.cluster().definitions().requests()) {
            RequestPods.booking(request, snapshot)
                    .filter(booking -> booking.holdsRoom() && !request.ended())
                    .ifPresent(booking -> fill(request, booking));
        }
    }

    public static BookedRoom of(Snapshot snapshot) {
        return snapshot.derived(BookedRoom.class, BookedRoom::new);
    }

    /** The placeholders of a request that holds room, for which it holds none. */
    public List<Pod> missing(Booking booking) {
        return missingByRequest.getOrDefault(booking.request(), List.of());
    }

    /** The nodes on which it holds room. */
    public List<StateNode> hosts(Booking booking) {
        return hostsByRequest.getOrDefault(booking.request(), List.of());
    }

    /** The booking that keeps the claim's node: one that has room on it, or has bought it. */
    public Optional<Booking> keeping(NodeClaim claim) {
        if (bookings.isEmpty()) return Optional.empty();
        return Optional.ofNullable(bookingByHost.get(snapshot.nodeName(claim)))
                .or(() -> bookings.stream()
                        .filter(booking -> booking.bought(claim))
                        .findFirst());
    }

    /** A booking on one of whose running nodes kube-scheduler could put the pod, if it were evicted. */
    public Optional<Booking> exposedTo(Pod pod) {
        return bookings.stream()
                .filter(booking -> hosts(booking).stream()
                        .anyMatch(host ->
                                !host.inFlight() && pod.spec().matchesNode(host.name(), host.labels(), host.taints())))
                .findFirst();
    }

    /** The host with the placeholders that have room on it. One that a request may yet give back takes no other pods. */
    StateNode on(StateNode host, @Nullable NodeClaim claim) {
        List<Pod> booked = podsByHost.getOrDefault(host.name(), List.of());
        boolean closed = claim != null && claim.openedAt() == null && Booking.requestOf(claim) != null;
        if (booked.isEmpty() && !closed) return host;
        return host.with()
                .open(host.open() && !closed)
                .pods(Stream.concat(host.pods().stream(), booked.stream()).toList())
                .build();
    }

    private void fill(ProvisioningRequest request, Booking booking) {
        bookings.add(booking);
        List<Deque<Pod>> awaited = RequestPods.awaited(request, snapshot).stream()
                .<Deque<Pod>>map(ArrayDeque::new)
                .toList();
        Map<String, Long> consumers = RequestPods.consumers(request, snapshot).stream()
                .flatMap(pod -> Stream.ofNullable(pod.nodeName()))
                .collect(Collectors.groupingBy(name -> name, Collectors.counting()));
        var used = new LinkedHashMap<String, StateNode>();
        // Room on a node that has consumers has probably been taken by them.
        List<Map.Entry<StateNode, Booking.Room>> rooms = booking.room().stream()
                .filter(room -> room.podSet() < awaited.size())
                .flatMap(room -> host(room.host()).map(host -> Map.entry(host, room)).stream())
                .sorted(Comparator.comparing(
                        entry -> consumers.getOrDefault(entry.getKey().name(), 0L)))
                .toList();
        for (Map.Entry<StateNode, Booking.Room> entry : rooms) {
            StateNode host = entry.getKey();
            Deque<Pod> queue = awaited.get(entry.getValue().podSet());
            List<Pod> booked = podsByHost.computeIfAbsent(host.name(), name -> new ArrayList<>());
            Resources free = host.allocatable()
                    .minus(Resources.sum(host.pods(), pod -> pod.spec().requests()))
                    .minus(Resources.sum(booked, pod -> pod.spec().requests()))
                    .minus(Resources.sum(
                            host.awaited(FuturePods.daemonSets(snapshot)),
                            daemonSet -> daemonSet.spec().requests()));
            for (int i = 0; i < entry.getValue().pods() && !queue.isEmpty(); i++) {
                PodSchedulingSpec spec = queue.element().spec();
                if (!spec.requests().fitsIn(free) || !spec.matchesNode(host.name(), host.labels(), host.taints()))
                    break;
                free = free.minus(spec.requests());
                booked.add(queue.remove());
                used.put(host.name(), host);
                bookingByHost.putIfAbsent(host.name(), booking);
            }
        }
        hostsByRequest.put(booking.request(), List.copyOf(used.values()));
        missingByRequest.put(
                booking.request(), awaited.stream().flatMap(Deque::stream).toList());
    }

    private Optional<StateNode> host(String name) {
        ClusterView cluster = snapshot.cluster();
        Optional<NodeClaim> claim = snapshot.state().claim(name);
        Optional<StateNode> host = claim.isPresent()
                ? claim.filter(found -> !found.terminating()).map(found -> StateNodes.of(found, snapshot))
                : Optional.ofNullable(cluster.nodes().get(name)).map(node -> StateNodes.of(node, cluster));
        return host.filter(found -> found.open() || !cluster.knows(found.name()));
    }
}
