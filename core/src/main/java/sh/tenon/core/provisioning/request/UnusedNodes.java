package sh.tenon.core.provisioning.request;

import java.util.ArrayList;
import java.util.List;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.lifecycle.termination.TerminationDecisions;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.provisioning.reservation.BookedRoom;
import sh.tenon.core.state.Booking;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;

/**
 * Gives back the nodes that were bought for a {@code ProvisioningRequest}, got no pod, and are no longer booked. It goes by the
 * claims alone, so it makes no difference why the booking ended, or whether the pass that ended it lived on.
 */
final class UnusedNodes {
    private UnusedNodes() {}

    static List<StateChange> changes(Snapshot snapshot) {
        var changes = new ArrayList<StateChange>();
        for (NodeClaim claim : snapshot.servedClaims()) {
            String request = Booking.requestOf(claim);
            if (request == null
                    || !unused(claim, snapshot)
                    || BookedRoom.of(snapshot).keeping(claim).isPresent()) continue;
            if (claim.phase() != NodeClaim.Phase.INITIALIZED) {
                String why = snapshot.state()
                        .find(Booking.keyOf(request), Booking.class)
                        .map(Booking::message)
                        .orElse("it has ended");
                changes.add(TerminationDecisions.start(
                        claim,
                        Termination.Cause.ROLLED_BACK,
                        "it was bought for ProvisioningRequest %s: %s".formatted(request, why),
                        snapshot.now()));
            } else if (claim.wastedAt() == null) {
                // Pods may be on their way to a node that is in service, so it goes as empty nodes do.
                changes.add(new StateChange().put(claim.withWastedAt(snapshot.now())));
            }
        }
        return changes;
    }

    static boolean unused(NodeClaim claim, Snapshot snapshot) {
        return claim.machine() != null
                && !claim.terminating()
                && !claim.served()
                && snapshot.podsOn(claim).stream().noneMatch(Pod::movable);
    }
}
