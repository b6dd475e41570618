package sh.tenon.core.lifecycle.health;

import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;

/**
 * Which nodes are unhealthy, and whether they may be repaired. When many are unhealthy at once the cause is seldom the nodes, and new ones would
 * fare no better, so repair stops.
 */
public final class NodeHealth {
    private static final int MAX_UNHEALTHY_PERCENT = 20;
    private static final Duration TOLERATED = Duration.ofMinutes(30);
    private static final Set<String> CONDITIONS = Set.of(
            "StorageReady", "NetworkingReady", "KernelReady", "ContainerRuntimeReady", "AcceleratedHardwareReady");

    /** The GPU errors that do not clear by themselves, as the node monitoring agent names them in a condition's reason. */
    private static final Pattern LASTING_GPU_FAULT =
            Pattern.compile("XID(46|48|54|62|63|64|74|79|95|109|110|119|120|136|140|143|155|156|158)");

    private static final Duration GPU_FAULT_TOLERATED = Duration.ofMinutes(10);

    /** @param dueAt when the node has been unhealthy for long enough */
    public record Symptom(String description, Instant dueAt) {}

    private NodeHealth() {}

    public static Optional<Symptom> symptom(NodeClaim claim, Snapshot snapshot) {
        // A node that is starting, or that has been shut down, is not ready without being ill.
        boolean judged = claim.phase() == NodeClaim.Phase.INITIALIZED
                || claim.terminating()
                || (claim.launchId().isEmpty() && claim.openedAt() != null);
        Termination termination = claim.termination();
        if (!judged || (termination != null && !mayStay(claim) && termination.cause() != Termination.Cause.UNHEALTHY))
            return Optional.empty();
        return snapshot.nodeOf(claim).stream()
                .flatMap(node -> node.conditions().stream())
                .filter(NodeHealth::failing)
                .map(condition -> new Symptom(
                        "its condition %s has been %s since %s"
                                .formatted(condition.type(), condition.status(), condition.since()),
                        condition
                                .since()
                                .plus(
                                        LASTING_GPU_FAULT
                                                        .matcher(condition.reason())
                                                        .find()
                                                ? GPU_FAULT_TOLERATED
                                                : TOLERATED)))
                .min(Comparator.comparing(Symptom::dueAt));
    }

    /** Why the user does not want this node repaired, if that is so. */
    public static Optional<String> veto(NodeClaim claim, Snapshot snapshot) {
        if (snapshot.pool(claim.pool()).filter(pool -> !pool.repairs()).isPresent())
            return Optional.of("pool %s has repair switched off".formatted(claim.pool()));
        return snapshot.nodeOf(claim)
                .filter(node -> "true".equals(node.annotations().get(Keys.DO_NOT_REPAIR)))
                .map(node -> "the node is annotated " + Keys.DO_NOT_REPAIR);
    }

    /**
     * Why repair has stopped in a pool, if it has.
     *
     * @param impaired the instances whose status checks fail
     */
    public static Optional<String> halted(String pool, Set<String> impaired, Snapshot snapshot) {
        List<NodeClaim> claims = snapshot.claimsOf(pool).stream()
                .filter(claim -> claim.machine() != null)
                .toList();
        long unhealthy = claims.stream()
                .filter(claim -> impaired.contains(claim.instanceId())
                        || symptom(claim, snapshot).isPresent())
                .count();
        return unhealthy > (claims.size() * MAX_UNHEALTHY_PERCENT + 99) / 100
                ? Optional.of("%d of the %d nodes of pool %s are unhealthy, so none is replaced"
                        .formatted(unhealthy, claims.size(), pool))
                : Optional.empty();
    }

    /** Whether the node is staying, or in a drain that could take for ever. */
    static boolean mayStay(NodeClaim claim) {
        Termination termination = claim.termination();
        return termination == null || (termination.deadline() == null && termination.drainedAt() == null);
    }

    private static boolean failing(Condition condition) {
        if (condition.type().equals(Condition.READY)) return !condition.isTrue();
        return CONDITIONS.contains(condition.type()) && condition.status().equals("False");
    }
}
