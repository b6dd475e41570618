package sh.tenon.systemtest.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.lab.local.aws.LabInstance;
import sh.tenon.lab.local.lambda.LabFunction;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestAws;
import sh.tenon.systemtest.lab.TestLab;

@ExtendWith(SharedLab.class)
class LaunchBenchmark {
    private static final int WARM_UP = 1;
    private static final int ROUNDS = Integer.getInteger("tenon.rounds", 9);

    /** Each pod needs a node of its own, and arrives when Tenon has nothing else to do. */
    @Test
    void aLonePodReachesCreateFleetWithinASecondAndAHalf(TestLab lab) {
        lab.functions().snapStart(LabFunction.WEBHOOK, 1);
        lab.functions().snapStart(LabFunction.RECONCILER, 1);
        lab.cluster()
                .apply(Samples.nodeClass("default")
                        + Samples.pool(
                                "default", List.of("spot", "on-demand"), "", "disruption: {consolidateAfter: Never}"));
        var timings = new Timings();
        for (int round = 0; round < WARM_UP + ROUNDS; round++) {
            lab.awaitQuiet();
            String name = "lone" + round;
            lab.cluster().apply(Samples.deployment(name, 1, "1500m", "1Gi"));
            lab.cluster().awaitRunning("default", round + 1);
            Instant failed = EventTimes.firstFailedScheduling(lab, name);
            if (round >= WARM_UP) {
                timings.add(failed, EventTimes.firstFleet(lab, "default", failed));
            }
        }

        timings.print("First failed scheduling to CreateFleet");
        assertThat(lab.aws().allInstances()).hasSize(WARM_UP + ROUNDS);
        assertThat(timings.median()).isLessThanOrEqualTo(Duration.ofMillis(1500));
    }

    /** Every call to AWS takes 50 ms more, and nothing but the tick has run for a minute. */
    @Test
    void afterAnIdleMinuteAPodReachesCreateFleetWithinASecond(TestLab lab) {
        lab.functions().snapStart(LabFunction.WEBHOOK, 1);
        lab.functions().snapStart(LabFunction.RECONCILER, 1);
        lab.aws().delay(TestAws.USUAL_LATENCY);
        lab.cluster()
                .apply(Samples.nodeClass("default") + Samples.pool("default", "disruption: {consolidateAfter: Never}"));
        var timings = new Timings();
        for (int round = 0; round < WARM_UP + Math.min(ROUNDS, 5); round++) {
            if (round >= WARM_UP) Await.sleep(Duration.ofSeconds(70));
            lab.awaitQuiet();
            lab.cluster().apply(Samples.deployment("idle" + round, 1, "1500m", "1Gi"));
            lab.cluster().awaitRunning("default", round + 1);
            Instant failed = EventTimes.firstFailedScheduling(lab, "idle" + round);
            if (round >= WARM_UP) timings.add(failed, EventTimes.firstFleet(lab, "default", failed));
        }
        timings.print("After an idle minute, first failed scheduling to CreateFleet");
        assertThat(timings.median()).isLessThanOrEqualTo(Duration.ofSeconds(1));
    }

    @Test
    void podsLandOnOnDemandWithinTenSecondsOfASpotStockOut(TestLab lab) {
        Duration boot = Duration.ofSeconds(1);
        var timings = new Timings();
        for (int round = 0; round < WARM_UP + Math.min(ROUNDS, 3); round++) {
            lab.reset();
            lab.cluster().kubelets().behaviour().bootTimes(boot, boot);
            lab.aws().stockOut("spot", "*", "*");
            lab.cluster()
                    .apply(Samples.nodeClass("default")
                            + Samples.pool("default", List.of("spot", "on-demand"), "", ""));
            lab.awaitQuiet();
            lab.cluster().apply(Samples.deployment("web", 10, "1", "2Gi"));
            lab.cluster().awaitRunning("default", 10);
            Instant running = Instant.now();
            assertThat(lab.aws()
                            .requests("CreateFleet")
                            .get(0)
                            .parameters()
                            .at("/TargetCapacitySpecification/DefaultTargetCapacityType")
                            .asString())
                    .isEqualTo("spot");
            assertThat(lab.aws().allInstances()).noneMatch(LabInstance::spot);
            if (round >= WARM_UP) {
                timings.add(EventTimes.firstFailedScheduling(lab, "web"), running.minus(boot));
            }
        }

        timings.print("Spot out of stock, first failed scheduling to ten running pods, less boot time");
        assertThat(timings.worst()).isLessThanOrEqualTo(Duration.ofSeconds(10));
    }
}
