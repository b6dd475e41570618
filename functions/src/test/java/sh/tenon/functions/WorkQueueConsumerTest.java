package sh.tenon.functions;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import sh.tenon.core.reconcile.PassReport;
import sh.tenon.core.reconcile.PassReportBuilder;
import sh.tenon.events.Message;
import sh.tenon.events.Messages;
import sh.tenon.functions.consumer.Dependencies;
import sh.tenon.functions.consumer.EventQueueConsumer;
import sh.tenon.functions.consumer.WorkQueueConsumer;
import sh.tenon.functions.telemetry.Telemetry;
import tools.jackson.databind.JsonNode;

class WorkQueueConsumerTest {
    private final HandlerHarness bench = new HandlerHarness();
    private final List<String> ran = new CopyOnWriteArrayList<>();
    private Function<String, PassReport.Outcome> work = cluster -> PassReport.Outcome.DONE;
    private final WorkQueueConsumer passes = new WorkQueueConsumer(
            bench.dependencies,
            (cluster, hinted, timeLeft) -> {
                ran.add(cluster + (hinted ? " hinted" : ""));
                return PassReportBuilder.builder()
                        .cluster(cluster)
                        .passId("p")
                        .outcome(work.apply(cluster))
                        .longestWait(Duration.ZERO)
                        .build();
            },
            bench.dependencies.clusters());

    private String request(String cluster, long millisFromNow, boolean hinted) {
        return Messages.write(new Message.Pass(cluster, bench.now.plusMillis(millisFromNow), hinted));
    }

    private List<String> deliver(String... bodies) {
        return HandlerHarness.failed(passes.answer(HandlerHarness.batch(bodies), HandlerHarness.A_MINUTE));
    }

    @Test
    void runsOnePassForAllOfAClustersRequests() {
        assertThat(deliver(request("a", -500, true), request("b", -250, false), request("a", -250, false)))
                .isEmpty();

        assertThat(ran).containsExactlyInAnyOrder("a hinted", "b");
    }

    @Test
    void aPassAnswersTheQueuedRequestsFromBeforeItBegan() {
        deliver(request("a", -900, true));
        deliver(request("a", -600, true), request("a", 0, false));
        assertThat(ran).hasSize(1);

        bench.now = bench.now.plusMillis(1);
        deliver(request("a", 0, false));
        assertThat(ran).hasSize(2);
    }

    @Test
    void aPassThatWasNotHintedLeavesAHintItsOwn() {
        deliver(request("a", -500, false));
        deliver(request("a", -250, true));

        assertThat(ran).containsExactly("a", "a hinted");
    }

    @Test
    void aPassThatFoundTheLeaseTakenAnswersNothing() {
        work = cluster -> PassReport.Outcome.BUSY;
        deliver(request("a", -500, false));
        deliver(request("a", -250, false));

        assertThat(ran).hasSize(2);
    }

    @Test
    void readsNothingUntilTheSlotHasClosed() {
        InstantSource clock = InstantSource.system();
        var started = new AtomicReference<Instant>();
        var dependencies = new Dependencies(
                bench.dependencies.aws(),
                bench.dependencies.stack(),
                Telemetry.Metrics.ALARMS,
                /* prometheus= */ false,
                clock,
                bench.log);
        Instant close = clock.instant().plusMillis(300);

        new WorkQueueConsumer(
                        dependencies,
                        (cluster, hinted, timeLeft) -> {
                            started.set(clock.instant());
                            throw new IllegalStateException("enough");
                        },
                        dependencies.clusters())
                .answer(
                        HandlerHarness.batch(Messages.write(new Message.Pass("a", close, true))),
                        HandlerHarness.A_MINUTE);

        assertThat(started.get()).isAfterOrEqualTo(close);
    }

    @Test
    void sendsALaterRequestRoundAndItIsNoRepeatWhenItComesBack() {
        var later = new Message.Pass("a", bench.now.plusSeconds(4), true);
        bench.dependencies.requeuer().enqueue(later);
        deliver(Messages.write(later));
        assertThat(ran).isEmpty();
        JsonNode deferred = bench.requests("SendMessage").get(1);
        assertThat(deferred.path("QueueUrl").asString()).isEqualTo("events");

        bench.now = bench.now.plusSeconds(deferred.path("DelaySeconds").asInt());
        new EventQueueConsumer(bench.dependencies)
                .answer(HandlerHarness.batch(deferred.path("MessageBody").asString()), HandlerHarness.A_MINUTE);
        JsonNode back = bench.requests("SendMessage").get(2);
        deliver(back.path("MessageBody").asString());

        assertThat(back.path("MessageDeduplicationId"))
                .isNotEqualTo(bench.requests("SendMessage").get(0).path("MessageDeduplicationId"));
        assertThat(ran).containsExactly("a hinted");
    }

    @Test
    void aMalformedRecordFailsAloneAndComesBackAtOnce() {
        assertThat(deliver("{", request("a", 0, false), Messages.write(new Message.Drain("a", "claim"))))
                .containsExactly("m0", "m2");

        assertThat(ran).containsExactly("a");
        assertThat(bench.requests("ChangeMessageVisibility"))
                .hasSize(2)
                .allMatch(change -> change.required("VisibilityTimeout").asInt() == 0);
    }

    @Test
    void aClusterThatHangsAndThenCrashesStopsNoOther() {
        var otherDone = new CompletableFuture<PassReport.Outcome>();
        work = cluster -> {
            if (cluster.equals("good")) {
                otherDone.complete(PassReport.Outcome.DONE);
                return PassReport.Outcome.DONE;
            }
            throw new IllegalStateException(
                    "after " + otherDone.orTimeout(30, TimeUnit.SECONDS).join());
        };

        assertThat(deliver(request("bad", 0, false), request("good", 0, false))).isEmpty();

        assertThat(bench.lines())
                .extracting(line -> line.path("Cluster").asString() + " "
                        + line.path("PassFailed").asInt() + " "
                        + line.path("error").asString(""))
                .containsExactlyInAnyOrder("bad 1 after DONE", "good 0 ");
    }

    @Test
    void handsAPassBackWhenLittleTimeIsLeft() {
        var left = new ArrayDeque<>(List.of(Duration.ofSeconds(90), Duration.ofSeconds(10)));

        passes.answer(HandlerHarness.batch(request("a", 0, false)), left::remove);

        assertThat(ran).isEmpty();
        assertThat(bench.requests("SendMessage"))
                .singleElement()
                .matches(sent -> sent.path("MessageGroupId").asString().equals("a"));
    }
}
