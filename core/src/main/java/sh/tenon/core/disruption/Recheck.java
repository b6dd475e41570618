package sh.tenon.core.disruption;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.state.Claim;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.Termination;

/** What has to hold again, on what this pass has read, each time a move is about to drain a node. */
final class Recheck {
    private Recheck() {}

    /** Why the move no longer makes sense, if it does not. Waiting would not help. */
    static Optional<String> pointless(Snapshot snapshot, Move move, List<Candidate> sources, List<Claim> replacements) {
        Candidate first = sources.get(0);
        for (Claim replacement : replacements) {
            if (replacement.rebalanceAt() != null && move.removed() == 0) {
                return Optional.of("replacement %s is at risk of interruption".formatted(replacement.hostName()));
            }
        }
        return switch (move.cause()) {
            case UNDERUTILIZED ->
                sources.stream()
                        .flatMap(source -> Consolidation.againstPolicy(source).stream())
                        .findFirst()
                        .or(() -> unless(
                                move.removed() > 0 || pays(snapshot, sources, replacements),
                                "it no longer saves enough"));
            case DRIFTED -> stillDrifted(snapshot, first, replacements);
            case EXPIRED -> unless(Expiry.near(first.claim(), snapshot.now()), "the node is not near its expiry");
            case REBALANCED -> unless(Renewal.rebalance(first).isPresent(), "the pool no longer rebalances");
            default -> Optional.of("this version of Tenon makes no such move");
        };
    }

    /**
     * Where the sources' pods are likely to land, if most orders leave none of them without a node. Once a first source
     * has gone the replacements are paid for, and only the next one has to fit.
     */
    static Optional<Stage.Landing> landing(Snapshot snapshot, Move move, List<Candidate> sources) {
        var stage = new Stage(snapshot, move, Set.of());
        List<Stage.Landing> landings =
                stage.rehearse(sources, List.of(), move.cause() != Termination.Cause.UNDERUTILIZED);
        String next = sources.get(0).node().name();
        List<Stage.Landing> good = landings.stream()
                .filter(landing ->
                        landing.stranded().stream().allMatch(pod -> move.removed() > 0 && !next.equals(pod.nodeName())))
                .toList();
        return 2 * good.size() > landings.size() ? Optional.of(good.get(0)) : Optional.empty();
    }

    private static boolean pays(Snapshot snapshot, List<Candidate> sources, List<Claim> replacements) {
        var toll = new Toll(snapshot);
        double cost = replacements.stream().mapToDouble(toll::price).sum();
        return toll.price(sources) - cost >= toll.of(sources) - 1e-6;
    }

    private static Optional<String> stillDrifted(Snapshot snapshot, Candidate source, List<Claim> replacements) {
        var drift = new Drift(snapshot);
        if (drift.of(source).isEmpty()) return Optional.of("the node is no longer seen to have drifted");
        return Rollouts.halted(snapshot, source.pool().name())
                .or(() -> replacements.stream()
                        .flatMap(claim -> Candidate.of(claim, snapshot).flatMap(drift::of).stream())
                        .map(motive -> "its replacement has drifted too: " + motive.reason())
                        .findFirst());
    }

    private static Optional<String> unless(boolean holds, String otherwise) {
        return holds ? Optional.empty() : Optional.of(otherwise);
    }
}
