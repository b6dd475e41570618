package sh.tenon.core.disruption.method;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import sh.tenon.core.disruption.policy.Blocker;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.ReplacementRequest;
import sh.tenon.core.lifecycle.health.NodeHealth;
import sh.tenon.core.pass.Effects;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;

/** Replaces the nodes that have been {@linkplain NodeHealth unhealthy} for too long. Only {@code karpenter.sh/do-not-repair} and the pool's budgets keep such a node. */
public final class Repair implements ReplacementMethod {
    private static final Duration LONGEST_DRAIN = Duration.ofMinutes(10);

    /** By pool. */
    private record Halts(Map<String, Optional<String>> reasons) {
        static Optional<String> of(Candidate source, Snapshot snapshot) {
            return snapshot.derived(Halts.class, same -> new Halts(new HashMap<>()))
                    .reasons
                    .computeIfAbsent(source.pool().name(), pool -> NodeHealth.halted(pool, Set.of(), snapshot));
        }
    }

    @Override
    public Termination.Cause cause() {
        return Termination.Cause.UNHEALTHY;
    }

    @Override
    public DisruptionBudget.Reason budgetReason() {
        return DisruptionBudget.Reason.UNHEALTHY;
    }

    @Override
    public List<ReplacementRequest> due(Snapshot snapshot, List<Candidate> candidates) {
        return candidates.stream()
                .flatMap(candidate -> NodeHealth.symptom(candidate.claim(), snapshot)
                        .filter(symptom -> !snapshot.now().isBefore(symptom.dueAt()))
                        .map(symptom -> new ReplacementRequest(candidate, "", symptom.description()))
                        .stream())
                .toList();
    }

    @Override
    public String describe(ReplacementRequest request) {
        return "unhealthy";
    }

    @Override
    public Effects observe(Snapshot snapshot, List<ReplacementRequest> requests) {
        var effects = new Effects();
        requests.forEach(request -> blocked(snapshot, request)
                .ifPresent(why -> effects.event(
                        ClusterEvent.on(request.candidate().node(), true, "NodeRepairBlocked", why.message()))));
        return effects;
    }

    @Override
    public Optional<Blocker> blocked(Snapshot snapshot, ReplacementRequest request) {
        return NodeHealth.veto(request.candidate().claim(), snapshot)
                .map(Blocker.Kind.ANNOTATION::because)
                .or(() -> Halts.of(request.candidate(), snapshot).map(Blocker.Kind.BACK_OFF::because));
    }

    @Override
    public Optional<String> alarm(Snapshot snapshot, ReplacementRequest request) {
        return Halts.of(request.candidate(), snapshot)
                .filter(any -> request.candidate().pool().repairs());
    }

    @Override
    public Optional<String> invalid(
            Snapshot snapshot, Move move, List<Candidate> sources, List<NodeClaim> replacements) {
        Candidate source = sources.get(0);
        return NodeHealth.symptom(source.claim(), snapshot).isEmpty()
                ? Optional.of("the node has recovered")
                : NodeHealth.veto(source.claim(), snapshot);
    }

    /** A kubelet that is not ready cannot stop its pods, and a StatefulSet's are not made again until the node has gone. */
    @Override
    public Optional<Duration> drainLimit(Candidate source) {
        Duration grace = requireNonNullElse(source.claim().template().terminationGracePeriod(), LONGEST_DRAIN);
        return Optional.of(source.node().ready() ? Collections.min(List.of(grace, LONGEST_DRAIN)) : Duration.ZERO);
    }
}
