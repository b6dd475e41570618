package sh.tenon.core.reconcile;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.TextFormat;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.metrics.SampleStore;
import sh.tenon.core.pass.ClusterReader;
import sh.tenon.core.pass.ClusterView;
import sh.tenon.core.pass.ObservedState;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pass.StateWriter;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.Clusters;
import sh.tenon.core.port.Connection;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.port.Requeuer;
import sh.tenon.core.port.Store;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.core.state.PassStatus;
import sh.tenon.core.state.PassStatusBuilder;
import sh.tenon.core.state.SavedLookups;

/** Runs one pass over one cluster, under its lease: observe, decide and act, and then say when to look again. */
public final class Reconciler {
    /** The API server calls Tenon's webhook before it stores the object in question, and waits this long at most. */
    public static final Duration WEBHOOK_TIMEOUT = Duration.ofSeconds(2);

    /** Kept back from the function's time, to store the status and ask for the next pass. */
    private static final Duration CLOSING_TIME = Duration.ofSeconds(5);

    /** Anything later than this is left to the tick. */
    private static final Duration TICK = Duration.ofMinutes(1);

    private static final Duration MIN_RETRY = Duration.ofSeconds(3);

    private final Clusters clusters;
    private final Requeuer requeuer;
    private final InstantSource clock;
    private final Supplier<String> ids;
    private final @Nullable SampleStore samples;

    /** @param samples null unless the stack has the Prometheus endpoint */
    public Reconciler(
            Clusters clusters,
            Requeuer requeuer,
            InstantSource clock,
            Supplier<String> randomIds,
            @Nullable SampleStore samples) {
        this.samples = samples;
        this.clusters = clusters;
        this.requeuer = requeuer;
        this.clock = clock;
        this.ids = randomIds;
    }

    /**
     * Runs a pass. A failure of the cluster, the cloud or the store is in the report, with the retry already asked for.
     *
     * @param hinted whether the webhook asked for it
     * @param timeLeft until the caller is stopped by force, which is also the lease's term
     */
    public PassReport pass(String cluster, boolean hinted, Duration timeLeft) {
        String passId = ids.get().substring(16);
        PassReportBuilder report =
                PassReportBuilder.builder().cluster(cluster).passId(passId).longestWait(Duration.ZERO);
        try {
            Connection connection = clusters.connect(cluster).orElse(null);
            if (connection == null)
                return report.outcome(PassReport.Outcome.NOT_CONNECTED).build();
            Instant started = clock.instant();
            Store.Lease lease =
                    connection.store().acquire(passId, started, timeLeft).orElse(null);
            if (lease == null) {
                requeuer.pass(cluster, MIN_RETRY);
                return report.outcome(PassReport.Outcome.BUSY).build();
            }
            boolean released = false;
            try {
                StateWriter writer = StateWriter.under(lease, connection.store(), clock, ids);
                Instant deadline =
                        started.plus(Collections.max(List.of(timeLeft.minus(CLOSING_TIME), timeLeft.dividedBy(2))));
                try {
                    run(connection, writer, passId, hinted, started, deadline, report);
                    released = true;
                } finally {
                    report.records(writer.committed());
                }
            } finally {
                if (!released) connection.store().release(lease);
            }
        } catch (PortFailure | StateWriter.Closed | StateWriter.Superseded failure) {
            report.problems(List.of(String.valueOf(failure.getMessage())));
            retry(cluster);
        }
        return report.outcome(report.build().problems().isEmpty() ? PassReport.Outcome.DONE : PassReport.Outcome.FAILED)
                .build();
    }

    private void run(
            Connection connection,
            StateWriter writer,
            String passId,
            boolean hinted,
            Instant started,
            Instant deadline,
            PassReportBuilder report) {
        PassStatus last = writer.state().status();
        PassStatusBuilder status = last.with().passId(passId).at(started);
        if (connection.problems().isEmpty() && SleepingPass.suffices(writer.state(), hinted, started)) {
            report.pendingPods(last.waitingPods());
            writer.state()
                    .sleep()
                    .wakesAt()
                    .ifPresent(wanted -> wake(connection.registration().cluster(), wanted, last.wakeAt(), status));
            writer.commitAndRelease(
                    new StateChange().put(status.succeededAt(started).build()));
            return;
        }
        var wakes = new ArrayList<Instant>();
        List<String> problems;
        CloudProvider.ControlPlane read = null;
        connection.cloud().lookups().restore(writer.state().lookups().answers());
        try {
            Optional<CloudProvider.ControlPlane> controlPlane =
                    connection.cloud().controlPlane();
            if (controlPlane.isPresent()) {
                ClusterView view = new ClusterReader(connection.cluster(), controlPlane.get(), writer.state())
                        .within(PodListTimeout.of(last, started, deadline), started);
                // Only now is the saved identity known to be that of the cluster which answers.
                dropEarlierGrants(writer, controlPlane.get());
                ObservedState observed = ObservedState.of(view, connection, controlPlane.get(), writer.state(), true);
                read = controlPlane.get();
                var pass = new ReconcileContext(passId, connection, writer, observed, clock, ids, deadline);
                new ReconcileSteps(pass, status, report).run(samples);
                pass.nextWake().ifPresent(wakes::add);
                problems = pass.problems();
            } else {
                long running = connection.cloud().instances().stream()
                        .filter(Instance::alive)
                        .count();
                problems = List.of(
                        "the cluster has been deleted, and %s of it still run; remove them with: tenon disconnect %s --purge"
                                .formatted(
                                        TextFormat.count(running, "instance"),
                                        connection.registration().cluster()));
                report.alarms(problems);
                status.alarms(problems);
            }
        } catch (PortFailure failure) {
            problems = List.of("the cluster could not be read: " + failure.getMessage());
        }
        problems =
                Stream.concat(connection.problems().stream(), problems.stream()).toList();
        Map<String, String> used = connection.cloud().lookups().answers();
        SavedLookups lookups = LookupRefresh.run(connection, writer.state(), read, status, clock.instant());
        Instant now = clock.instant();
        if (!lookups.answers().equals(used)) wakes.add(now);
        if (problems.isEmpty()) {
            status.succeededAt(now);
            status.failingSince(null);
        } else {
            Instant since = requireNonNullElse(last.failingSince(), now);
            status.failingSince(since);
            wakes.add(now.plus(MIN_RETRY).plus(Duration.between(since, now).dividedBy(2)));
        }
        Instant followUpAt = hinted ? started.plus(WEBHOOK_TIMEOUT) : last.followUpAt();
        if (followUpAt != null && started.isBefore(followUpAt)) wakes.add(followUpAt);
        report.problems(problems);
        status.problems(problems.stream().limit(10).toList()).followUpAt(followUpAt);
        wakes.stream()
                .min(Comparator.naturalOrder())
                .ifPresent(wanted -> wake(connection.registration().cluster(), wanted, last.wakeAt(), status));
        writer.commitAndRelease(new StateChange().put(status.build()).put(lookups));
    }

    private static void dropEarlierGrants(StateWriter writer, CloudProvider.ControlPlane controlPlane) {
        ClusterSettings stored = writer.state().settings();
        ClusterSettings own = stored.in(controlPlane.id());
        if (own.equals(stored)) return;
        String summary = "Dropped the active mode, adopted pools or sleep of an earlier cluster of this name";
        writer.commit(new StateChange()
                .put(own)
                .audit(AuditRecord.about(List.of(), AuditRecord.Kind.WARNING, "new-cluster", summary)));
    }

    /** Sends nothing if an earlier wake-up is on its way, or each tick and hint would start a chain of its own. */
    private void wake(String cluster, Instant wanted, @Nullable Instant coming, PassStatusBuilder status) {
        Instant now = clock.instant();
        Duration delay = wanted.isAfter(now) ? Duration.between(now, wanted) : Duration.ZERO;
        boolean covered = coming != null && coming.isAfter(now) && !coming.isAfter(wanted);
        if (covered || delay.compareTo(TICK) >= 0) return;
        requeuer.pass(cluster, delay);
        if (!delay.isZero()) status.wakeAt(wanted);
    }

    private void retry(String cluster) {
        try {
            requeuer.pass(cluster, Duration.ofSeconds(10));
        } catch (PortFailure alsoDown) {
            // The report already tells of a failure, and the tick brings the next pass.
        }
    }
}
