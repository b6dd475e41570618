package sh.tenon.core.provisioning.request;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import sh.tenon.core.TextFormat;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.provisioning.launch.Launcher;
import sh.tenon.core.provisioning.reservation.RequestPods;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.Booking;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PodRef;

/** The step of a pass that serves {@code ProvisioningRequest}s. It needs a view of every pod. */
public final class RequestController {
    private static final String TRIGGER = "provisioning-request";
    private static final Duration TIME_SLICE = Duration.ofSeconds(3);

    private final ReconcileContext pass;
    private final ProvisioningRequest request;

    private RequestController(ReconcileContext pass, ProvisioningRequest request) {
        this.pass = pass;
        this.request = request;
    }

    public static void run(ReconcileContext pass) {
        Snapshot snapshot = pass.snapshot();
        KarpenterResources definitions = snapshot.cluster().definitions();
        pass.writer()
                .commit(snapshot.state().all(Booking.class).stream()
                        .filter(booking -> definitions
                                .request(booking.request())
                                .filter(request -> request.uid().equals(booking.uid()) && !request.ended())
                                .isEmpty())
                        .map(booking -> new StateChange().delete(booking))
                        .toList());
        BooleanSupplier outOfTime = pass.timer(TIME_SLICE);
        // An attempt is finished before another starts, or two could each get a part of what one needs.
        Predicate<ProvisioningRequest> holdsRoom = request -> RequestPods.booking(request, snapshot)
                .filter(Booking::holdsRoom)
                .isPresent();
        for (ProvisioningRequest request : definitions.requests().stream()
                .filter(request -> !request.ended())
                .sorted(Comparator.comparing(holdsRoom.negate()::test)
                        .thenComparing(ProvisioningRequest::createdAt)
                        .thenComparing(ProvisioningRequest::key))
                .toList()) {
            if (request.has(ProvisioningRequest.Fault.Kind.FOREIGN)) {
                if (request.conditions().isEmpty())
                    pass.event(ClusterEvent.on(
                            request,
                            true,
                            "NotServed",
                            requireNonNull(request.fault()).message()));
            } else if (holdsRoom.test(request) || !outOfTime.getAsBoolean()) {
                new RequestController(pass, request).advance();
            } else {
                pass.wakeIn(Duration.ofSeconds(10));
            }
        }
        pass.writer().commit(UnusedNodes.changes(pass.snapshot()));
    }

    private void advance() {
        Booking before = decision().withLaunchedRoom();
        if (before.holdsRoom()) store(before);
        BookingDecision.Step step = decision().next(pass);
        // The booking is stored first, so that it finds the claims again if the pass dies.
        store(step.booking());
        if (!step.nodes().isEmpty()) {
            List<Unschedulable> refused =
                    Launcher.launch(pass, step.nodes(), TRIGGER, null).refused();
            store(
                    refused.isEmpty()
                            ? decision().withLaunchedRoom()
                            : decision().giveUp(refused.get(0).reason()));
        } else if (step.booking().phase() == Booking.Phase.PROVISIONING
                && !step.booking().room().equals(before.room())) {
            // The room was there already, and may be ready.
            pass.wakeIn(Duration.ZERO);
        }
        Booking after = RequestPods.booking(request, pass.snapshot()).orElseThrow();
        if (after.phase() == Booking.Phase.WAITING && before.holdsRoom()) pass.wakeIn(Duration.ZERO);
        if (after.phase() == Booking.Phase.PROVISIONING) pass.watch(after.startedAt());
        Instant next = BookingDecision.nextLook(request, after, pass.now());
        if (next.isAfter(pass.now()) && next.isBefore(pass.now().plus(Booking.TERM))) pass.wakeAt(next);
    }

    private BookingDecision decision() {
        return new BookingDecision(pass.snapshot(), request);
    }

    /** A change of phase is audited, and so is each wait that follows an attempt. */
    private void store(Booking next) {
        Snapshot snapshot = pass.snapshot();
        Booking held = RequestPods.booking(request, snapshot).orElse(null);
        var change = new StateChange().put(next);
        if (held == null || held.phase() != next.phase() || held.failures() != next.failures()) {
            String summary = next.summary();
            List<NodeClaim> claims = held == null
                    ? List.of()
                    : snapshot.claims().stream().filter(held::bought).toList();
            change.audit(AuditRecord.about(claims, AuditRecord.Kind.REQUEST, TextFormat.label(next.phase()), summary)
                    .pods(List.of(new PodRef(Booking.auditName(request.key()), request.key(), null)))
                    .details(Map.of("request", request.key(), "reason", next.reason())));
            pass.writer().commit(change);
            pass.event(ClusterEvent.on(
                    request,
                    next.phase() == Booking.Phase.WAITING || next.phase() == Booking.Phase.FAILED,
                    next.reason(),
                    next.message()));
        } else {
            pass.writer().commit(change);
        }
    }
}
