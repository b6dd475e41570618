package sh.tenon.core.provisioning.request;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Backoff;
import sh.tenon.core.GoDuration;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.Timers;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.core.provisioning.reservation.BookedRoom;
import sh.tenon.core.provisioning.reservation.RequestPods;
import sh.tenon.core.scheduling.model.PlannedNode;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.core.state.Booking;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;
import sh.tenon.core.state.UnavailableOfferings;

/**
 * Decides the next step of one {@code ProvisioningRequest}. It changes nothing: {@link RequestController} stores the booking
 * that it returns, and then launches the nodes.
 *
 * <p>Say that eight nodes are wanted and EC2 gives five. The other three are planned again, without the offerings that have run
 * out. If there is no plan for them the attempt ends, and {@link UnusedNodes} gives the five back.
 */
final class BookingDecision {
    private static final String NOT_FOUND = "CapacityIsNotFound";

    /** An attempt launches nothing after this, so that nodes which never start are not replaced again and again. */
    private static final Duration LAUNCHES_WITHIN = Duration.ofMinutes(10);

    /** For a node that stays without starting, as one does that Tenon may not write. */
    private static final Duration READY_WITHIN = Duration.ofMinutes(30);

    /** An attempt that has found room for each pod this many times keeps losing it. */
    private static final int MAX_TIMES_FOUND = 3;

    private static final Duration LONGEST_WAIT = Duration.ofMinutes(10);

    /** Nodes that are given back are paid for, each for a minute at least. */
    private static final Duration LONGEST_WAIT_AFTER_PAYING = Duration.ofHours(1);

    /** @param nodes to launch once the booking is stored */
    record Step(Booking booking, List<PlannedNode> nodes) {
        Step(Booking booking) {
            this(booking, List.of());
        }
    }

    private final Snapshot snapshot;
    private final ProvisioningRequest request;
    private final Booking booking;
    private final Instant now;

    BookingDecision(Snapshot snapshot, ProvisioningRequest request) {
        this.snapshot = snapshot;
        this.request = request;
        this.now = snapshot.now();
        this.booking = RequestPods.booking(request, snapshot).orElseGet(() -> fresh(request));
    }

    /** One that is provisioned already has lost its record, or was served by another autoscaler. Its room is found anew. */
    private static Booking fresh(ProvisioningRequest request) {
        Booking fresh = Booking.fresh(request.key(), request.uid());
        return request.holds(ProvisioningRequest.PROVISIONED)
                .map(provisioned -> fresh.in(Booking.Phase.PROVISIONED, provisioned.reason(), provisioned.message())
                        .withStartedAt(provisioned.since())
                        .withProvisionedAt(provisioned.since()))
                .orElse(fresh);
    }

    /** The booking with the room of the nodes that have been launched for it, which their claims' reservations describe. */
    Booking withLaunchedRoom() {
        Set<String> known = booking.room().stream().map(Booking.Room::host).collect(Collectors.toSet());
        var room = new ArrayList<>(booking.room());
        for (NodeClaim claim : bought()) {
            if (claim.machine() != null && !known.contains(claim.name()))
                room.addAll(room(claim.name(), claim.podReservations().stream().map(NodeClaim.PodReservation::pod)));
        }
        return booking.withRoom(room);
    }

    /** Expects {@link #withLaunchedRoom} to have been stored. */
    Step next(Timers timers) {
        if (booking.phase() == Booking.Phase.EXPIRED || booking.phase() == Booking.Phase.FAILED)
            return new Step(booking);
        Instant provisionedAt = booking.provisionedAt();
        if (provisionedAt != null && !now.isBefore(provisionedAt.plus(Booking.TERM)))
            return expired(
                    "CapacityReservationTimeExpired",
                    "its pods were not all bound within " + GoDuration.format(Booking.TERM));
        if (provisionedAt == null && !now.isBefore(request.validUntil()))
            return new Step(failed(
                    "Expired",
                    "it was not provisioned by " + time(request.validUntil())
                            + (booking.message().isEmpty() ? "" : ": " + booking.message())));
        ProvisioningRequest.Fault fault = request.fault();
        if (fault != null) {
            return new Step(
                    fault.kind() == ProvisioningRequest.Fault.Kind.INVALID || booking.holdsRoom()
                            ? failed("FailedToCreatePods", fault.message())
                            : booking.in(Booking.Phase.WAITING, "PodTemplateNotFound", fault.message()));
        }
        List<Pod> awaited = RequestPods.awaited(request, snapshot).stream()
                .flatMap(List::stream)
                .toList();
        if (awaited.isEmpty()) return expired("CapacityBookingConsumed", "all of its pods are bound");
        return booking.holdsRoom() ? advance(timers) : start(awaited, timers);
    }

    /** When time alone calls for another step. */
    static Instant nextLook(ProvisioningRequest request, Booking booking, Instant now) {
        Instant provisionedAt = booking.provisionedAt();
        if (provisionedAt != null) return provisionedAt.plus(Booking.TERM);
        return now.isBefore(booking.retryAt()) && booking.retryAt().isBefore(request.validUntil())
                ? booking.retryAt()
                : request.validUntil();
    }

    private Step start(List<Pod> pods, Timers timers) {
        if (now.isBefore(booking.retryAt())) return new Step(booking);
        if (!snapshot.running()) return new Step(booking.in(Booking.Phase.WAITING, NOT_FOUND, suspension()));
        // What the last attempt bought counts against limits and quotas until it has gone.
        if (snapshot.claims().stream()
                .anyMatch(claim -> request.key().equals(Booking.requestOf(claim))
                        && claim.initializedAt() == null
                        && !claim.served()))
            return new Step(
                    booking.message().isEmpty()
                            ? booking.in(
                                    Booking.Phase.WAITING,
                                    NOT_FOUND,
                                    "the nodes of an earlier request of its name are going")
                            : booking);
        RequestPlanner.Plan plan = new RequestPlanner(snapshot, request, pods, timers)
                .first(booking.triedZones())
                .orElse(null);
        if (plan != null && plan.complete())
            return carryOut(
                    booking.in(
                                    Booking.Phase.PROVISIONING,
                                    "CapacityIsBeingProvisioned",
                                    "room is being found for " + TextFormat.count(request.pods(), "pod"))
                            .withStartedAt(now)
                            .withZone(plan.zone()),
                    plan);
        if (!booking.triedZones().isEmpty())
            return new Step(retryLater(booking, booking.message() + "; no other zone has room for them all"));
        String why = plan == null ? "no zone has room for all of its pods" : shortfall(plan);
        return new Step(request.retries() ? booking.in(Booking.Phase.WAITING, NOT_FOUND, why) : failed(NOT_FOUND, why));
    }

    private Step advance(Timers timers) {
        // What became of a launch is not known yet.
        if (bought().stream().anyMatch(claim -> claim.machine() == null)) return new Step(booking);
        BookedRoom booked = BookedRoom.of(snapshot);
        List<Pod> missing = booked.missing(booking);
        boolean provisioned = booking.phase() == Booking.Phase.PROVISIONED;
        if (missing.isEmpty()) return new Step(provisioned ? booking : awaitNodes(booked.hosts(booking)));
        int found = booking.room().stream().mapToInt(Booking.Room::pods).sum() + missing.size();
        if (!provisioned && now.isAfter(booking.startedAt().plus(LAUNCHES_WITHIN)))
            return new Step(
                    found > request.pods()
                            ? failed("NodesNotReady", loss())
                            : giveUp("its nodes could not all be launched within "
                                    + GoDuration.format(LAUNCHES_WITHIN)));
        if (found > MAX_TIMES_FOUND * request.pods()) return new Step(giveUp(loss()));
        RequestPlanner.Plan plan = new RequestPlanner(snapshot, request, missing, timers).in(booking.zone());
        if (plan.complete()) return carryOut(booking, plan);
        return new Step(giveUp(snapshot.running() ? shortfall(plan) : suspension()));
    }

    /** Ends the attempt. A job that has been told that it may start has to be told that it cannot. */
    Booking giveUp(String why) {
        if (booking.phase() == Booking.Phase.PROVISIONED)
            return failed("FailedToBookCapacity", "it lost room that it had booked, and " + why);
        Booking next = released(booking.in(Booking.Phase.WAITING, NOT_FOUND, why));
        if (booking.zone().equals(RequestPlanner.ANY_ZONE)) return retryLater(next, next.message());
        return next.withTriedZones(Stream.concat(booking.triedZones().stream(), Stream.of(booking.zone()))
                .toList());
    }

    private Booking retryLater(Booking waiting, String why) {
        if (!request.retries()) return waiting.in(Booking.Phase.FAILED, NOT_FOUND, why);
        Instant retryAt = now.plus(Backoff.doubled(
                UnavailableOfferings.TERM,
                waiting.failures(),
                waiting.givenBack() > 0 ? LONGEST_WAIT_AFTER_PAYING : LONGEST_WAIT));
        return waiting.with()
                .message(why + "; the next try is at " + time(retryAt))
                .triedZones(List.of())
                .failures(waiting.failures() + 1)
                .retryAt(retryAt)
                .build();
    }

    private Booking awaitNodes(List<StateNode> hosts) {
        Set<String> starting = snapshot.claims().stream()
                .filter(claim -> claim.phase() != NodeClaim.Phase.INITIALIZED)
                .map(snapshot::nodeName)
                .collect(Collectors.toSet());
        long late =
                hosts.stream().map(StateNode::name).filter(starting::contains).count();
        String room = "room for %s on %s"
                .formatted(TextFormat.count(request.pods(), "pod"), TextFormat.count(hosts.size(), "node"));
        if (late == 0)
            return booking.in(
                            Booking.Phase.PROVISIONED,
                            bought().isEmpty() ? "CapacityIsFound" : "CapacityIsProvisioned",
                            "%s is kept until %s".formatted(room, time(now.plus(Booking.TERM))))
                    .withProvisionedAt(now);
        return now.isAfter(booking.startedAt().plus(READY_WITHIN))
                ? failed(
                        "NodesNotReady",
                        "%d of its nodes did not start within %s".formatted(late, GoDuration.format(READY_WITHIN)))
                : booking.withMessage("it has %s, and waits for them all to be ready".formatted(room));
    }

    private Step carryOut(Booking holding, RequestPlanner.Plan plan) {
        Map<String, String> claimNames = snapshot.claims().stream()
                .collect(Collectors.toMap(snapshot::nodeName, NodeClaim::name, (first, second) -> first));
        var room = new ArrayList<>(holding.room());
        plan.plan().placements().entrySet().stream()
                .collect(Collectors.groupingBy(
                        Map.Entry::getValue, TreeMap::new, Collectors.mapping(Map.Entry::getKey, Collectors.toList())))
                .forEach((host, pods) -> room.addAll(room(claimNames.getOrDefault(host, host), pods.stream())));
        return new Step(holding.withRoom(room), plan.plan().nodes());
    }

    private static List<Booking.Room> room(String host, Stream<String> placeholderKeys) {
        return placeholderKeys
                .collect(Collectors.groupingBy(RequestPods::podSetOf, TreeMap::new, Collectors.counting()))
                .entrySet()
                .stream()
                .map(set -> new Booking.Room(host, set.getKey(), set.getValue().intValue()))
                .toList();
    }

    private Step expired(String reason, String message) {
        return new Step(booking.in(Booking.Phase.EXPIRED, reason, message).withRoom(List.of()));
    }

    private Booking failed(String reason, String message) {
        return released(booking.in(Booking.Phase.FAILED, reason, message));
    }

    private Booking released(Booking next) {
        int nodes = (int) bought().stream()
                .filter(claim -> UnusedNodes.unused(claim, snapshot))
                .count();
        return next.with()
                .room(List.of())
                .givenBack(booking.givenBack() + nodes)
                .message(
                        nodes == 0
                                ? next.message()
                                : "%s; Tenon gave back the %s that it had launched"
                                        .formatted(next.message(), TextFormat.count(nodes, "node")))
                .build();
    }

    private String shortfall(RequestPlanner.Plan plan) {
        return "there is room for only %d of its %s%s%s"
                .formatted(
                        request.pods() - plan.lacking(),
                        TextFormat.count(request.pods(), "pod"),
                        plan.zone().equals(RequestPlanner.ANY_ZONE) ? "" : " in " + plan.zone(),
                        request.buys() ? ": " + plan.refusal() : ", and its class buys no nodes");
    }

    private String loss() {
        return "its nodes did not keep their room: "
                + bought().stream()
                        .flatMap(claim -> Stream.ofNullable(claim.termination()))
                        .map(Termination::reason)
                        .findFirst()
                        .orElse("they have gone, are smaller than expected, or were given other pods");
    }

    private String suspension() {
        return snapshot.state().settings().paused()
                ? "Tenon is paused for this cluster"
                : "this cluster is being disconnected from Tenon";
    }

    private List<NodeClaim> bought() {
        return snapshot.claims().stream().filter(booking::bought).toList();
    }

    private static String time(Instant instant) {
        return instant.truncatedTo(ChronoUnit.SECONDS).toString();
    }
}
