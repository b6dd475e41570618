package sh.tenon.core.reconcile;

import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import sh.tenon.core.cost.metering.Metering;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;

/** The step that adds the time since the last sample to the hourly totals of cost. */
final class CostSampling {
    private static final String TASK = "cost";
    /** Under a minute, since the tick comes anywhere in its minute. */
    private static final Duration EVERY = Duration.ofSeconds(45);

    private CostSampling() {}

    /** The meter and the time of the sample, which is among the tasks done, are stored in the pass's last commit. */
    static void runIfDue(ReconcileContext pass, Map<String, Instant> done) {
        Snapshot snapshot = pass.snapshot();
        if (!PeriodicTasks.due(done, TASK, EVERY, snapshot.now())) return;
        Metering metering = Metering.of(snapshot, done.getOrDefault(TASK, Instant.EPOCH));
        if (!metering.finished().isEmpty()) pass.connection().store().archive(metering.finished());
        pass.writer().defer(metering.change());
        done.put(TASK, snapshot.now());
    }
}
