package sh.tenon.core.disruption;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import sh.tenon.core.Backoff;
import sh.tenon.core.Digest;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.pass.Change;
import sh.tenon.core.pass.Pass;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.Claim;
import sh.tenon.core.state.Rollout;

/** Stops replacing a pool's nodes when the replacements do not work, or are no better. */
final class Rollouts {
    private Rollouts() {}

    /** The stored rollout, or a new one if what the pool's nodes should look like has changed since. */
    static Rollout of(Snapshot snapshot, String pool) {
        Optional<Rollout> stored = snapshot.state().find(Rollout.keyOf(pool), Rollout.class);
        // A class that could not be looked up has not changed for all that is known.
        boolean unknown = snapshot.setupOf(pool).isEmpty();
        String target = target(snapshot, pool);
        return stored.filter(rollout -> unknown || rollout.target().equals(target))
                .orElseGet(() -> new Rollout(pool, target, snapshot.now(), false, 0, Instant.EPOCH, "", List.of()));
    }

    static Optional<String> halted(Snapshot snapshot, String pool) {
        if (snapshot.state().find(Rollout.keyOf(pool), Rollout.class).isEmpty()) return Optional.empty();
        Rollout rollout = of(snapshot, pool);
        return snapshot.now().isBefore(rollout.retryAt())
                ? Optional.of("replacing nodes of pool %s is halted until %s: %s"
                        .formatted(pool, rollout.retryAt().truncatedTo(ChronoUnit.SECONDS), rollout.lastError()))
                : Optional.empty();
    }

    static Rollout failed(Snapshot snapshot, String pool, String error) {
        Rollout rollout = of(snapshot, pool);
        int failures = rollout.failures() + 1;
        return rollout.with()
                .proven(false)
                .failures(failures)
                .retryAt(snapshot.now()
                        .plus(Backoff.doubled(Duration.ofMinutes(30), failures - 1, Duration.ofHours(12))))
                .lastError(error)
                .build();
    }

    static Rollout worked(Snapshot snapshot, String pool) {
        Rollout rollout = of(snapshot, pool);
        return snapshot.now().isBefore(rollout.retryAt())
                ? rollout
                : rollout.with().proven(true).failures(0).lastError("").build();
    }

    /** A node that was launched under the present target and has drifted all the same shows that the next would too. */
    static void noteFutile(Pass pass, Snapshot snapshot, List<Motive> drifts) {
        var rollouts = new TreeMap<String, Rollout>();
        var changes = new ArrayList<Change>();
        for (Motive drift : drifts) {
            Claim claim = drift.candidate().claim();
            Rollout rollout = rollouts.computeIfAbsent(claim.pool(), pool -> of(snapshot, pool));
            if (claim.createdAt().isBefore(rollout.since()) || rollout.futile().contains(drift.kind())) continue;
            Rollout halted = rollout.withFutile(Stream.concat(rollout.futile().stream(), Stream.of(drift.kind()))
                    .toList());
            rollouts.put(claim.pool(), halted);
            String summary = "%s: new node %s drifted too, because %s"
                    .formatted(futile(claim.pool(), drift.kind()), claim.hostName(), drift.reason());
            pass.event(ClusterEvent.on(drift.candidate().pool(), true, "RolloutHalted", summary));
            changes.add(new Change()
                    .put(halted)
                    .audit(AuditRecord.about(List.of(claim), AuditRecord.Kind.WARNING, "rollout-halted", summary)));
        }
        pass.ledger().commit(changes);
    }

    static String futile(String pool, String kind) {
        return "pool %s no longer replaces nodes for drift of their %s".formatted(pool, kind);
    }

    /** Forgets a rollout once its target has changed, so that a return to that target starts afresh. */
    static List<Change> upkeep(Snapshot snapshot) {
        return snapshot.state().all(Rollout.class).stream()
                .filter(rollout -> !rollout.equals(of(snapshot, rollout.pool()))
                        || (snapshot.pool(rollout.pool()).isEmpty()
                                && snapshot.claimsOf(rollout.pool()).isEmpty()))
                .map(rollout -> new Change().delete(rollout))
                .toList();
    }

    private static String target(Snapshot snapshot, String pool) {
        var parts = new TreeSet<String>();
        parts.add(snapshot.setupOf(pool));
        snapshot.pool(pool)
                .flatMap(found -> snapshot.nodeClass(found.template().nodeClass()))
                .ifPresent(resolved -> {
                    resolved.subnets().forEach(subnet -> parts.add(subnet.id()));
                    resolved.securityGroups().forEach(group -> parts.add(group.id()));
                    resolved.reservations()
                            .forEach(held -> parts.add(held.reservation().id()));
                    parts.add(new TreeMap<>(resolved.fingerprint()) + " " + resolved.placementGroupId());
                });
        for (DaemonSet daemonSet : snapshot.cluster().daemonSets()) {
            parts.add(daemonSet.name() + " " + daemonSet.shape().requests());
        }
        return Digest.of(parts.toString(), 12);
    }
}
