package sh.tenon.lab.sim;

import java.time.Duration;
import java.time.InstantSource;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.fleet.InterruptionNotice;
import sh.tenon.core.metrics.SampleStore;
import sh.tenon.core.port.Clusters;
import sh.tenon.core.port.Requeuer;
import sh.tenon.core.reconcile.InterruptionHandler;
import sh.tenon.core.reconcile.PassReport;
import sh.tenon.core.reconcile.Reconciler;

/** Runs the shipped reconciler and interruption handler in the simulator, called as the Lambda functions call them. */
final class TenonAutoscaler {
    private final Reconciler reconciler;
    private final InterruptionHandler router;

    TenonAutoscaler(
            Clusters clusters,
            Requeuer requeuer,
            InstantSource clock,
            Supplier<String> randomIds,
            @Nullable SampleStore samples) {
        reconciler = new Reconciler(clusters, requeuer, clock, randomIds, samples);
        router = new InterruptionHandler(clusters, requeuer, clock, randomIds);
    }

    PassReport pass(String cluster, boolean hinted, Duration timeLeft) {
        return reconciler.pass(cluster, hinted, timeLeft);
    }

    void notice(InterruptionNotice notice) {
        router.notice(notice);
    }

    void drain(String cluster, String claim) {
        router.drain(cluster, claim);
    }

    void tick() {
        router.tick();
    }
}
