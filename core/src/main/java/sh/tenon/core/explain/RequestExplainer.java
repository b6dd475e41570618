package sh.tenon.core.explain;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import sh.tenon.core.TextFormat;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.Booking;
import sh.tenon.core.state.NodeClaim;

/** How far a ProvisioningRequest has come and what it waits for, or how it ended. */
public final class RequestExplainer {
    private RequestExplainer() {}

    /**
     * Empty if Tenon has never served the request.
     *
     * @param key {@code namespace/name}
     * @param history the records of its steps, oldest first
     */
    public static Optional<Explanation> of(String key, ControllerHealth controller, List<AuditRecord> history) {
        return controller
                .state()
                .find(Booking.keyOf(key), Booking.class)
                .map(booking -> new Explanation(
                        TextFormat.label(booking.phase()),
                        LaunchBlockers.sentence(booking.summary()),
                        causes(booking, controller),
                        List.of(),
                        history))
                .or(() -> history.stream().reduce((earlier, later) -> later).map(last -> ended(key, last, history)));
    }

    private static Explanation ended(String key, AuditRecord last, List<AuditRecord> history) {
        return Stream.of(Booking.Phase.EXPIRED, Booking.Phase.FAILED)
                        .map(TextFormat::label)
                        .anyMatch(last.trigger()::equals)
                ? new Explanation(
                        last.trigger(), LaunchBlockers.sentence(last.summary()), List.of(), List.of(), history)
                : new Explanation(
                        "gone", "ProvisioningRequest %s was deleted.".formatted(key), List.of(), List.of(), history);
    }

    private static List<Cause> causes(Booking booking, ControllerHealth controller) {
        var causes = new ArrayList<>(controller.faults());
        causes.addAll(controller.suspensions());
        for (NodeClaim claim : controller.claims()) {
            if (!booking.bought(claim) || claim.phase() == NodeClaim.Phase.INITIALIZED) continue;
            causes.add(new Cause(
                    "node",
                    "Its node %s (%s) is %s."
                            .formatted(
                                    claim.hostName(), ControllerHealth.describe(claim), ControllerHealth.phase(claim)),
                    ""));
            causes.addAll(LaunchBlockers.of(claim, controller));
        }
        controller.state().outages(controller.now()).stream()
                .filter(outage -> booking.message().contains(outage.message()))
                .map(LaunchBlockers::of)
                .forEach(causes::add);
        return causes;
    }
}
