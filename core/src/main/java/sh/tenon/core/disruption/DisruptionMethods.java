package sh.tenon.core.disruption;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import sh.tenon.core.disruption.method.Drift;
import sh.tenon.core.disruption.method.Expiration;
import sh.tenon.core.disruption.method.Rebalance;
import sh.tenon.core.disruption.method.Repair;
import sh.tenon.core.disruption.method.ReplacementMethod;
import sh.tenon.core.disruption.method.consolidation.Consolidation;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.DisruptionMethod;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;

/** Every {@link DisruptionMethod}. A new one is added here. */
final class DisruptionMethods {
    /** Most urgent first. Consolidation comes after all of them. */
    static final List<ReplacementMethod> REPLACING =
            List.of(new Repair(), new Rebalance(), new Expiration(), new Drift());

    /** Cancels a move that a later version of Tenon stored before it was rolled back. */
    private record Unknown(Termination.Cause cause) implements DisruptionMethod {
        @Override
        public Optional<String> invalid(
                Snapshot snapshot, Move move, List<Candidate> sources, List<NodeClaim> replacements) {
            return Optional.of("this version of Tenon makes no such move");
        }
    }

    private DisruptionMethods() {}

    static DisruptionMethod of(Move move) {
        return Stream.<DisruptionMethod>concat(REPLACING.stream(), Stream.of(new Consolidation()))
                .filter(method -> method.cause() == move.cause())
                .findFirst()
                .orElseGet(() -> new Unknown(move.cause()));
    }
}
