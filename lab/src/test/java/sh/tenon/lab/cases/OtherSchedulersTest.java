package sh.tenon.lab.cases;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.lab.sim.kubernetes.Workload;

class OtherSchedulersTest {
    private static Workload under(String scheduler, Workload workload) {
        return workload.shaped(spec -> spec.withSchedulerName(scheduler));
    }

    @Test
    void theirPodsGetNodesThatDriftAndGoWhenEmptyAndAreNeverNominated() {
        Case it = Case.of("pods-of-another-scheduler");
        var nominations = new AtomicInteger();
        it.simulation.calls().intercept((call, next) -> {
            if (call.is("Cluster.nominate")) nominations.incrementAndGet();
            return next.proceed(call);
        });
        assertThat(it.settled().ready("exec")).isEqualTo(2);

        it.awaitGone(it.drift("default"));
        assertThat(nominations).hasValue(0);

        it.kube.delete("exec");
        it.simulation.runUntil(
                "the nodes go", ofMinutes(15), () -> it.instances().isEmpty());
    }

    @Test
    void theirNodesExpire() {
        Case it = Case.plain();
        it.cluster.editPool("default", pool -> pool.withTemplate(pool.template().withExpireAfter(ofHours(1))));
        it.kube.apply(under("volcano", Workload.deployment("exec", 2, 1000, 512)));
        it.awaitGone(it.settled().instances());
        assertThat(it.ready("exec")).isEqualTo(2);
    }

    @ParameterizedTest
    @CsvSource({"default-scheduler, true", "yunikorn, false"})
    void onlyKubeSchedulersPodsAreMovedToSaveMoney(String scheduler, boolean moved) {
        Case it = Case.plain();
        it.kube.apply(under(scheduler, Workload.deployment("exec", 24, 1000, 512)));
        it.settled().kube.scale("exec", 1);
        it.simulation.run(ofHours(1));
        assertThat(!it.simulation.evictions().isEmpty()).isEqualTo(moved);
        if (!moved) assertThat(it.explain(it.simulation.claims().get(0))).contains("the scheduler yunikorn");
    }

    @Test
    void podsThatTheirSchedulerKeepsRefusingBuyNoStreamOfNodes() {
        Case it = Case.plain();
        it.kube.apply(under("volcano", Workload.deployment("exec", 1, 1000, 512)));
        it.kube.schedulerRefuses("exec", node -> true, "queue resource quota insufficient");
        it.simulation.run(ofHours(3));
        assertThat(it.simulation.ec2().launched()).hasSizeBetween(1, 12);
    }
}
