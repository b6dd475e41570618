package sh.tenon.lab.local;

import java.time.Duration;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The stand-in kubelets' calls to the API server: a few at a time, and each again until it is accepted or moot. */
final class Chores {
    private static final int THREADS = 4;
    private static final Duration RETRY = Duration.ofSeconds(1);

    private final ScheduledThreadPoolExecutor pool = new ScheduledThreadPoolExecutor(
            THREADS, Background.threads("kubelet"), new ThreadPoolExecutor.DiscardPolicy());

    void now(Runnable chore) {
        after(Duration.ZERO, chore);
    }

    void after(Duration delay, Runnable chore) {
        var unused = pool.schedule(() -> attempt(chore), delay.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** Returns once no call is under way. */
    void stop() {
        pool.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
        pool.getQueue().clear();
        pool.shutdown();
        Await.until("the kubelets to stop", pool::isTerminated);
    }

    private void attempt(Runnable chore) {
        try {
            chore.run();
        } catch (RuntimeException e) {
            // An object that has gone, or has been replaced or changed, brings its own event.
            boolean moot = e instanceof KubeApi.Refused refused
                    && (refused.status() == 404
                            || refused.status() == 409
                            || String.valueOf(e.getMessage()).contains("metadata.uid"));
            if (!moot && !pool.isShutdown()) {
                System.err.println("lab kubelet: " + e);
                after(RETRY, chore);
            }
        }
    }
}
