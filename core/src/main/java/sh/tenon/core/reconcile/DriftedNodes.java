package sh.tenon.core.reconcile;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import sh.tenon.core.disruption.method.Drift;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.ReplacementRequest;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.state.NodeClaim;

/** The nodes that have drifted and are still there, and what holds each of them. */
final class DriftedNodes {
    /** How a blocker of a drifted node begins, which says nothing new here. */
    private static final Pattern PREAMBLE = Pattern.compile("^it is drifted \\([^)]*\\), but ");

    private final Map<String, ReplacementRequest> drifts;
    private final Map<String, String> blockers = new HashMap<>();

    /** @param kept the claims that stay, by the reason */
    DriftedNodes(Snapshot snapshot, Map<String, List<String>> kept) {
        drifts = Drift.byClaim(snapshot);
        Set<String> moving = Candidate.markedForDisruption(snapshot);
        kept.forEach((reason, claims) -> claims.stream()
                .filter(claim -> drifts.containsKey(claim) && !moving.contains(claim))
                .forEach(claim -> blockers.put(claim, PREAMBLE.matcher(reason).replaceFirst(""))));
        if (!snapshot.running()) drifts.keySet().forEach(claim -> blockers.put(claim, "Tenon is paused"));
    }

    Optional<ReplacementRequest> drift(NodeClaim claim) {
        return Optional.ofNullable(drifts.get(claim.name()));
    }

    /** Empty for a node that has not drifted, or is being replaced. */
    Optional<String> holding(NodeClaim claim) {
        return claim.terminating()
                ? Optional.ofNullable(claim.problem()).filter(any -> drifts.containsKey(claim.name()))
                : Optional.ofNullable(blockers.get(claim.name()));
    }
}
