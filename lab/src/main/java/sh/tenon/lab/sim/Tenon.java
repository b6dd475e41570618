package sh.tenon.lab.sim;

import java.time.Duration;
import java.time.InstantSource;
import java.util.Optional;
import java.util.function.Supplier;
import sh.tenon.core.fleet.Notice;
import sh.tenon.core.port.Clusters;
import sh.tenon.core.port.Wakeups;
import sh.tenon.core.reconcile.PassReport;
import sh.tenon.core.reconcile.Reconciler;
import sh.tenon.core.reconcile.Router;

/** The shipped reconciler and router, called as the Lambda handlers call them. */
public final class Tenon implements Autoscaler {
    private final Reconciler reconciler;
    private final Router router;

    public Tenon(Clusters clusters, Wakeups wakeups, InstantSource clock, Supplier<String> randomIds) {
        reconciler = new Reconciler(clusters, wakeups, clock, randomIds);
        router = new Router(clusters, wakeups, clock, randomIds);
    }

    @Override
    public Optional<PassReport> pass(String cluster, boolean hinted, Duration timeLeft) {
        return Optional.of(reconciler.pass(cluster, hinted, timeLeft));
    }

    @Override
    public void notice(Notice notice) {
        router.notice(notice);
    }

    @Override
    public void drain(String cluster, String claim) {
        router.drain(cluster, claim);
    }

    @Override
    public void tick() {
        router.tick();
    }
}
