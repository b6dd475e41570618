package sh.tenon.functions.consumer;

import com.amazonaws.services.lambda.runtime.events.SQSEvent.SQSMessage;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import sh.tenon.core.reconcile.PassReport;
import sh.tenon.core.reconcile.Reconciler;
import sh.tenon.events.MalformedEvent;
import sh.tenon.events.Message;
import sh.tenon.events.SqsEvents;
import sh.tenon.functions.telemetry.Telemetry;
import sh.tenon.infra.Parallel;
import sh.tenon.infra.queue.SqsRequeuer;
import sh.tenon.infra.queue.VisibilityTimeouts;
import sh.tenon.infra.stack.StackClusters;

/**
 * Takes a batch from the work queue, and runs at most one pass for each cluster in it.
 *
 * <p>Requests have no order, so one that fails does not fail those behind it, as is usual on a FIFO queue.
 */
public final class WorkQueueConsumer implements FunctionBody, AutoCloseable {
    /** Clusters share the execution environment's memory, but one that is slow or unreachable must not hold up the rest. */
    private static final int AT_ONCE = 4;

    private static final int CLUSTERS_REMEMBERED = 1000;

    /** {@link Reconciler#pass}. */
    public interface Runner {
        PassReport pass(String cluster, boolean hinted, Duration timeLeft);
    }

    /** A pass answers every request from before it began reading, but owes a hint its follow-up only if it was hinted. */
    private record Begun(Instant any, Instant hinted) {
        static final Begun NEVER = new Begun(Instant.MIN, Instant.MIN);

        boolean answers(Message.Pass request) {
            return !request.notBefore().isAfter(request.hinted() ? hinted : any);
        }
    }

    private final Dependencies dependencies;
    private final Runner runner;
    private final StackClusters clusters;
    private final SqsRequeuer requeuer;
    private final Telemetry telemetry;
    private final Map<String, Begun> begun = new ConcurrentHashMap<>();

    public WorkQueueConsumer(Dependencies dependencies, Runner runner, StackClusters clusters) {
        this.dependencies = dependencies;
        this.runner = runner;
        this.clusters = clusters;
        this.requeuer = dependencies.requeuer();
        this.telemetry = dependencies.telemetry();
    }

    public static WorkQueueConsumer of(Dependencies dependencies) {
        return of(dependencies, dependencies.clusters());
    }

    public static WorkQueueConsumer of(Dependencies dependencies, StackClusters clusters) {
        return new WorkQueueConsumer(
                dependencies,
                new Reconciler(
                        clusters,
                        dependencies.requeuer(),
                        dependencies.clock(),
                        dependencies.randomIds(),
                        dependencies.samples())::pass,
                clusters);
    }

    @Override
    public String answer(byte[] event, Supplier<Duration> timeLeft) {
        var failures = new BatchItemFailures(
                new VisibilityTimeouts(dependencies.aws(), dependencies.stack().workQueueUrl())::after,
                dependencies.log());
        var wanted = new LinkedHashMap<String, Message.Pass>();
        for (SQSMessage delivery : SqsEvents.messages(event)) {
            failures.attempt(delivery, message -> {
                if (!(message instanceof Message.Pass request)) throw new MalformedEvent("not a request for a pass");
                if (!requeuer.due(request)) {
                    requeuer.defer(request);
                } else if (!begun.getOrDefault(request.cluster(), Begun.NEVER).answers(request)) {
                    wanted.merge(request.cluster(), request, WorkQueueConsumer::both);
                }
            });
        }
        Duration min = timeLeft.get().dividedBy(3);
        var room = new Semaphore(AT_ONCE, true);
        Parallel.each(List.copyOf(wanted.values()), request -> {
            room.acquireUninterruptibly();
            try {
                run(request, timeLeft, min);
            } finally {
                room.release();
            }
        });
        if (begun.size() > CLUSTERS_REMEMBERED) begun.clear();
        clusters.trim();
        return failures.reply();
    }

    @Override
    public void close() {
        clusters.close();
    }

    /** A pass that fails is not left on the queue, where it would lock its cluster: the tick brings the next. */
    private void run(Message.Pass request, Supplier<Duration> timeLeft, Duration min) {
        String cluster = request.cluster();
        try {
            if (timeLeft.get().compareTo(min) < 0) {
                requeuer.pass(cluster, Duration.ZERO);
                return;
            }
            Instant started = awaitSlot(request.notBefore());
            PassReport report = runner.pass(cluster, request.hinted(), timeLeft.get());
            if (report.outcome() == PassReport.Outcome.DONE || report.outcome() == PassReport.Outcome.FAILED) {
                begun.put(
                        cluster,
                        new Begun(
                                started,
                                request.hinted()
                                        ? started
                                        : begun.getOrDefault(cluster, Begun.NEVER)
                                                .hinted()));
            }
            telemetry.passed(
                    report, Duration.between(started, dependencies.clock().instant()));
        } catch (RuntimeException e) {
            telemetry.crashed(cluster, e);
        }
    }

    private Instant awaitSlot(Instant end) {
        long deadline = System.nanoTime() + SqsRequeuer.MAX_WAIT.toNanos();
        Instant now = dependencies.clock().instant();
        for (;
                now.isBefore(end) && System.nanoTime() - deadline < 0;
                now = dependencies.clock().instant()) {
            LockSupport.parkNanos(Math.min(Duration.between(now, end).toNanos(), SqsRequeuer.MAX_WAIT.toNanos()));
        }
        return now;
    }

    private static Message.Pass both(Message.Pass one, Message.Pass other) {
        return new Message.Pass(
                one.cluster(),
                Collections.max(List.of(one.notBefore(), other.notBefore())),
                one.hinted() || other.hinted());
    }
}
