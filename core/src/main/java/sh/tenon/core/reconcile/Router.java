package sh.tenon.core.reconcile;

import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import sh.tenon.core.fleet.Notice;
import sh.tenon.core.lifecycle.Drain;
import sh.tenon.core.lifecycle.Terminations;
import sh.tenon.core.pass.Ledger;
import sh.tenon.core.port.Clusters;
import sh.tenon.core.port.Connection;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.port.Wakeups;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.Claim;
import sh.tenon.core.state.Controls;
import sh.tenon.core.state.Termination;

/**
 * Handles what cannot wait behind a pass, outside the lease: it marks an interrupted claim, taints and drains its node,
 * and wakes the reconciler for the replacement. It never launches or terminates.
 */
public final class Router {
    /** An instance that no claim has may be ours all the same, its launch not yet recorded. These add up to the warning. */
    private static final List<Duration> RETRIES =
            Stream.of(2, 8, 30, 60).map(Duration::ofSeconds).toList();

    private static final Duration DRAIN_INTERVAL = Duration.ofSeconds(4);
    private static final int ATTEMPTS = 5;

    private final Clusters clusters;
    private final Wakeups wakeups;
    private final InstantSource clock;
    private final Supplier<String> ids;

    public Router(Clusters clusters, Wakeups wakeups, InstantSource clock, Supplier<String> randomIds) {
        this.clusters = clusters;
        this.wakeups = wakeups;
        this.clock = clock;
        this.ids = randomIds;
    }

    /** Asks for a pass of every cluster. One that cannot be asked for does not stop the rest. */
    public void tick() {
        PortFailure failed = null;
        for (String cluster : clusters.names()) {
            try {
                wakeups.pass(cluster, Duration.ZERO);
            } catch (PortFailure failure) {
                failed = failure;
            }
        }
        if (failed != null) throw failed;
    }

    /** Returns the audit records that it stored. It throws only if the notice has not been stored and should come again. */
    public List<AuditRecord> notice(Notice notice) {
        Clusters.Owning owning = clusters.find(notice.instanceId()).orElse(null);
        if (owning == null) {
            // The sweep finds a stopped instance by itself, so other people's many state changes are not kept.
            if (notice.kind() != Notice.Kind.STOPPED && notice.attempt() < RETRIES.size()) {
                wakeups.retry(
                        new Notice(notice.kind(), notice.instanceId(), notice.at(), notice.attempt() + 1),
                        RETRIES.get(notice.attempt()));
            }
            return List.of();
        }
        Connection connection = clusters.connect(owning.cluster()).orElse(null);
        if (connection == null) return List.of();
        Ledger ledger = ledger(connection, owning.claim());
        for (int attempt = 1; ; attempt++) {
            Claim claim = served(connection, ledger, owning.claim())
                    .filter(found -> found.instanceId().equals(notice.instanceId()))
                    .orElse(null);
            if (claim == null) return List.of();
            try {
                ledger.commit(Terminations.onNotice(claim, notice, clock.instant()));
                break;
            } catch (Ledger.Superseded conflict) {
                if (attempt == ATTEMPTS) throw conflict;
            }
        }
        wakeups.pass(owning.cluster(), Duration.ZERO);
        if (!ledger.committed().isEmpty()) drain(connection, ledger, owning.claim());
        return ledger.committed();
    }

    public void drain(String cluster, String claim) {
        clusters.connect(cluster).ifPresent(connection -> drain(connection, ledger(connection, claim), claim));
    }

    private void drain(Connection connection, Ledger ledger, String name) {
        Claim claim = served(connection, ledger, name).orElse(null);
        Termination termination = claim == null ? null : claim.termination();
        if (claim == null || termination == null || termination.drainedAt() != null) return;
        String cluster = connection.registration().cluster();
        // Only EC2's own deadline is worth a step every few seconds. Slower drains are left to the passes.
        boolean racing = termination.cause().interruption()
                && termination.deadline() != null
                && clock.instant().isBefore(termination.deadline());
        try {
            if (!Drain.step(connection.cluster(), ledger, claim, clock)) {
                wakeups.pass(cluster, Duration.ZERO);
            } else if (racing) {
                wakeups.drain(cluster, name, DRAIN_INTERVAL);
            }
        } catch (PortFailure | Ledger.Superseded | Ledger.Closed failure) {
            // The claim is marked, so the passes carry on and report whatever is wrong.
            if (racing) wakeups.drain(cluster, name, Duration.ofSeconds(1));
        }
    }

    private Ledger ledger(Connection connection, String claim) {
        return Ledger.ofItems(List.of(Claim.keyOf(claim), Controls.NONE.key()), connection.store(), clock, ids);
    }

    private static Optional<Claim> served(Connection connection, Ledger ledger, String name) {
        return ledger.state()
                .claim(name)
                .filter(claim -> ledger.state()
                        .controls()
                        .serves(connection.registration().mode(), claim.pool()));
    }
}
