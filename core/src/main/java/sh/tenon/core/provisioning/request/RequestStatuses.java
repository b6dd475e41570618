package sh.tenon.core.provisioning.request;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.core.port.ObjectStatus;
import sh.tenon.core.provisioning.reservation.RequestPods;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.Booking;

/** What is said of each {@code ProvisioningRequest}, with Cluster Autoscaler's conditions and reasons, and of the pods that wait for one. */
public final class RequestStatuses {
    /** In {@code provisioningClassDetails}, from which Kueue can give the job's pods a node selector. */
    private static final String ZONE_DETAIL = "zone";

    private RequestStatuses() {}

    public static List<ObjectStatus> of(Snapshot snapshot) {
        return snapshot.cluster().definitions().requests().stream()
                .filter(request -> !request.ended())
                .flatMap(request ->
                        RequestPods.booking(request, snapshot)
                                .map(booking -> of(request, booking, snapshot.now()))
                                .stream())
                .toList();
    }

    /** The pending consumers of requests that are not provisioned. */
    public static List<Unschedulable> waitingPods(Snapshot snapshot) {
        var waiting = new ArrayList<Unschedulable>();
        for (ProvisioningRequest request : snapshot.cluster().definitions().requests()) {
            if (!RequestPods.holdsBack(request, snapshot)) continue;
            request.holds(ProvisioningRequest.FAILED)
                    .map(failed -> Booking.fresh(request.key(), request.uid())
                            .in(Booking.Phase.FAILED, failed.reason(), failed.message()))
                    .or(() -> RequestPods.booking(request, snapshot))
                    .filter(booking -> !booking.holdsRoom())
                    .ifPresent(booking -> RequestPods.consumers(request, snapshot).stream()
                            .filter(pod -> pod.unschedulable() && pod.nodeName() == null)
                            .forEach(pod -> waiting.add(new Unschedulable(
                                    pod,
                                    booking.phase() == Booking.Phase.FAILED
                                            ? Unschedulable.Kind.NOT_HANDLED
                                            : Unschedulable.Kind.UNAVAILABLE,
                                    "its " + booking.summary()))));
        }
        return waiting;
    }

    private static ObjectStatus of(ProvisioningRequest request, Booking booking, Instant now) {
        var conditions = new ArrayList<Condition>();
        conditions.add(new Condition(
                ProvisioningRequest.ACCEPTED,
                "True",
                ProvisioningRequest.ACCEPTED,
                String.join("; ", request.ignored()),
                now));
        Function<String, Condition> holding =
                type -> new Condition(type, "True", booking.reason(), booking.message(), now);
        Condition notProvisioned =
                Condition.fails(ProvisioningRequest.PROVISIONED, booking.reason(), booking.message(), now);
        conditions.addAll(
                switch (booking.phase()) {
                    case WAITING, PROVISIONING -> List.of(notProvisioned);
                    case PROVISIONED -> List.of(holding.apply(ProvisioningRequest.PROVISIONED));
                    case EXPIRED ->
                        List.of(
                                request.holds(ProvisioningRequest.PROVISIONED)
                                        .orElse(holding.apply(ProvisioningRequest.PROVISIONED)),
                                holding.apply(ProvisioningRequest.BOOKING_EXPIRED));
                    case FAILED -> List.of(notProvisioned, holding.apply(ProvisioningRequest.FAILED));
                });
        boolean zonal = booking.provisionedAt() != null && !booking.zone().equals(RequestPlanner.ANY_ZONE);
        return new ObjectStatus(
                ProvisioningRequest.KIND,
                request.namespace(),
                request.name(),
                request.generation(),
                conditions,
                zonal ? Map.of("provisioningClassDetails", Map.of(ZONE_DETAIL, booking.zone())) : Map.of());
    }
}
