package sh.tenon.core.lifecycle.health;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.fleet.InterruptionNotice;
import sh.tenon.core.lifecycle.termination.TerminationDecisions;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;

/**
 * Terminates the unhealthy nodes that no move can replace: those whose instance fails EC2's status checks, and those that are draining without a
 * deadline, never initialized or have lost their pool. The disruption method {@code Repair} has all others.
 *
 * @param halted why repair has stopped, for each pool where it has
 */
public record NodeRepair(List<StateChange> changes, Set<String> halted) {
    private static final Duration IMPAIRED_FOR = Duration.ofMinutes(2);

    /** From the nodes' conditions and EC2's {@code IMPAIRED} notices. */
    public static NodeRepair of(Snapshot snapshot, List<InterruptionNotice> impairments) {
        var repair = new NodeRepair(new ArrayList<>(), new TreeSet<>());
        Map<String, InterruptionNotice> impaired = impairments.stream()
                .collect(Collectors.toMap(InterruptionNotice::instanceId, notice -> notice, (a, b) -> a));
        var halts = new HashMap<String, Optional<String>>();
        for (NodeClaim claim : snapshot.servedClaims()) {
            if (!NodeHealth.mayStay(claim) || NodeHealth.veto(claim, snapshot).isPresent()) continue;
            remedy(claim, impaired.get(claim.instanceId()), snapshot)
                    .ifPresent(change -> halts.computeIfAbsent(
                                    claim.pool(), pool -> NodeHealth.halted(pool, impaired.keySet(), snapshot))
                            .ifPresentOrElse(repair.halted::add, () -> repair.changes.add(change)));
        }
        return repair;
    }

    private static Optional<StateChange> remedy(
            NodeClaim claim, @Nullable InterruptionNotice impairment, Snapshot snapshot) {
        Instant now = snapshot.now();
        if (impairment != null && !now.isBefore(impairment.at().plus(IMPAIRED_FOR)))
            return Optional.of(TerminationDecisions.onNotice(claim, impairment, now));
        boolean movable = !claim.terminating()
                && claim.phase() == NodeClaim.Phase.INITIALIZED
                && snapshot.pool(claim.pool()).isPresent();
        return NodeHealth.symptom(claim, snapshot)
                .filter(symptom -> !movable && !now.isBefore(symptom.dueAt()))
                .map(symptom -> TerminationDecisions.start(
                        claim, Termination.Cause.UNHEALTHY, symptom.description(), now, now));
    }
}
