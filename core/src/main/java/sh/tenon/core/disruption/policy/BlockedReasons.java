package sh.tenon.core.disruption.policy;

import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatusBuilder;

/**
 * Collects, during one pass, why each node is not being removed, for {@code tenon explain node}. A node has one
 * {@link Blocker}: the first that was given, unless a later one replaces it.
 */
public final class BlockedReasons {
    private static final int MAX_REASONS = 100;
    private final Map<String, Blocker> blockers = new TreeMap<>();
    private final NavigableSet<Instant> ends = new TreeSet<>();

    public void because(NodeClaim claim, Blocker blocker) {
        blockers.putIfAbsent(claim.name(), blocker);
        if (blocker.endsAt() != null) ends.add(blocker.endsAt());
    }

    /** Makes way for a reason that says more. */
    public void forget(NodeClaim claim) {
        blockers.remove(claim.name());
    }

    public void instead(NodeClaim claim, Blocker blocker) {
        blockers.put(claim.name(), blocker);
    }

    public Optional<Blocker> of(String claim) {
        return Optional.ofNullable(blockers.get(claim));
    }

    /** Karpenter's event for each node that a protection, a budget or the lack of a cheaper plan keeps, unless the last pass had that reason for it too. */
    public List<ClusterEvent> events(Snapshot snapshot) {
        var events = new ArrayList<ClusterEvent>();
        var before = new HashMap<String, String>();
        snapshot.state()
                .status()
                .kept()
                .forEach((message, claims) -> claims.forEach(claim -> before.put(claim, message)));
        blockers.forEach((claim, blocker) -> {
            String reason = switch (blocker.kind()) {
                case ANNOTATION, POD_DISRUPTION_BUDGET, DISRUPTION_BUDGET, POD_CANNOT_MOVE -> "DisruptionBlocked";
                case NO_PLAN -> "Unconsolidatable";
                default -> null;
            };
            if (reason != null && !blocker.message().equals(before.get(claim)))
                snapshot.state()
                        .claim(claim)
                        .flatMap(snapshot::nodeOf)
                        .ifPresent(node -> events.add(ClusterEvent.on(node, false, reason, blocker.message())));
        });
        return events;
    }

    /** When the first of them ends by itself. */
    public Optional<Instant> firstEnd() {
        return ends.stream().findFirst();
    }

    /** The number of reasons is capped, since they are stored in one item. */
    public void storeIn(PassStatusBuilder status) {
        var claims = new TreeMap<String, List<String>>();
        var remedies = new TreeMap<String, String>();
        blockers.forEach((claim, blocker) -> {
            boolean listed = claims.size() < MAX_REASONS || claims.containsKey(blocker.message());
            claims.computeIfAbsent(listed ? blocker.message() : "other reasons", unused -> new ArrayList<>())
                    .add(claim);
            if (listed && !blocker.kind().remedy().isEmpty())
                remedies.put(blocker.message(), blocker.kind().remedy());
        });
        status.kept(claims).remedies(remedies);
    }
}
