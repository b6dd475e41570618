package sh.tenon.core.disruption.policy;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.provisioning.reservation.BookedRoom;
import sh.tenon.core.state.Booking;
import sh.tenon.core.state.DisruptionBackoff;
import sh.tenon.core.state.Move;

/**
 * Decides whether a {@link DisruptionMethod} may disrupt a node, by its annotations, its pods and its pool's budgets.
 * Choosing a move and checking it again later both ask here.
 */
public final class DisruptionEligibility {
    private final Snapshot snapshot;
    private final DisruptionBlockers blockers;
    private final Map<String, String> heldWorkloads;

    public DisruptionEligibility(Snapshot snapshot) {
        this.snapshot = snapshot;
        this.blockers = new DisruptionBlockers(snapshot);
        this.heldWorkloads = snapshot.state().all(DisruptionBackoff.class).stream()
                .filter(backoff -> backoff.kind() == DisruptionBackoff.Kind.WORKLOAD
                        && DisruptionBackoffs.inForce(backoff, snapshot))
                .collect(Collectors.toMap(DisruptionBackoff::subject, DisruptionBackoff::reason));
    }

    /** What the node or these pods of it say against its going. */
    public Optional<Blocker> objection(Candidate candidate, List<Pod> pods, DisruptionMethod method) {
        if (method.overdue(snapshot, candidate) || method.drainLimit(candidate).isPresent()) return Optional.empty();
        Optional<Blocker> ofNode = DisruptionBlockers.of(candidate.node());
        if (ofNode.isPresent() || method.overridesPodProtections(snapshot, candidate)) return ofNode;
        Optional<Blocker> ofPods = blockers.of(pods);
        if (ofPods.isPresent() || !method.optional()) return ofPods;
        return pods.stream()
                .filter(Pod::movable)
                .flatMap(pod -> notWorthMoney(pod).stream())
                .min(Blocker.BY_MESSAGE);
    }

    /** The budget of the node's pool. One past its expiry goes even under a budget of none, but alone. */
    public Budgets budget(Candidate candidate, DisruptionMethod method, Predicate<Move> counted) {
        return Budgets.of(
                snapshot,
                candidate.pool(),
                method.budgetReason(),
                idleInStaticPool(candidate),
                counted,
                method.overdue(snapshot, candidate) ? 1 : 0);
    }

    /** Other pools remove their empty nodes without a move. */
    public static boolean idleInStaticPool(Candidate candidate) {
        return candidate.pool().replicas() != null && candidate.empty();
    }

    private Optional<Blocker> notWorthMoney(Pod pod) {
        boolean expendable = "true".equals(pod.annotations().get(Keys.SAFE_TO_EVICT));
        if (pod.spec().tolerates(Taint.DISRUPTED) && !expendable) {
            return Optional.of(
                    Blocker.Kind.POD_CANNOT_MOVE.because("a pod of %s tolerates %s, so it could come back to the node"
                            .formatted(pod.workload(), Taint.DISRUPTED.key())));
        }
        if (pod.provisioningRequest() != null && !expendable) {
            return Optional.of(Blocker.Kind.POD_CANNOT_MOVE.because(
                    "a pod of %s came with a ProvisioningRequest, so its job needs all of its pods at once"
                            .formatted(pod.workload())));
        }
        if (!pod.spec().usesDefaultScheduler()) {
            return Optional.of(Blocker.Kind.POD_CANNOT_MOVE.because(
                    "a pod of %s belongs to the scheduler %s, and Tenon cannot tell where that would put it"
                            .formatted(pod.workload(), pod.spec().schedulerName())));
        }
        if (pod.owner() == null && !expendable) {
            return Optional.of(Blocker.Kind.POD_CANNOT_MOVE.because(
                    "pod %s has no controller that would make it again".formatted(pod.key())));
        }
        Optional<Booking> exposed = BookedRoom.of(snapshot).exposedTo(pod);
        if (exposed.isPresent()) {
            return Optional.of(Blocker.Kind.PODS_ARRIVING.because(
                    "a pod of %s could take room that is booked for ProvisioningRequest %s"
                            .formatted(pod.workload(), exposed.get().request())));
        }
        return heldWorkloads.isEmpty()
                ? Optional.empty()
                : Optional.ofNullable(heldWorkloads.get(pod.workload())).map(Blocker.Kind.BACK_OFF::because);
    }
}
