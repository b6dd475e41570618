package sh.tenon.lab.cases;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.pool.CapacityBuffer;
import sh.tenon.core.pool.NodeOverlay;
import sh.tenon.core.pool.PriceRule;
import sh.tenon.core.resource.Resources;
import sh.tenon.lab.sim.kubernetes.Workload;

class BuffersAndOverlaysTest {
    private final Case it = Case.plain();

    private void buffer(PodSchedulingSpec pod, int replicas) {
        it.kube.buffers.put("spare", new CapacityBuffer("default", "spare", 1, pod, replicas, null, "Resolved", ""));
    }

    private Condition provisioning() {
        return it.kube.statuses.get("spare").conditions().get(1);
    }

    @Test
    void realPodsTakeABuffersRoomAtOnceAndItIsBoughtAgainAndGivenBackWithTheBuffer() {
        Workload web = Workload.deployment("web", 4, 1000, 512);
        buffer(web.spec(), 4);
        it.simulation.run(ofMinutes(30));
        assertThat(provisioning().reason()).isEqualTo("FitsExistingCapacity");
        int launched = it.simulation.ec2().launched().size();
        assertThat(it.instances()).hasSize(launched);

        it.kube.apply(web);
        it.simulation.run(ofSeconds(2));
        assertThat(it.kube.pending()).isEmpty();
        it.simulation.run(ofMinutes(5));
        assertThat(it.instances()).hasSizeGreaterThan(launched);

        it.kube.delete("web");
        it.kube.buffers.clear();
        it.simulation.runUntil(
                "the nodes go", ofMinutes(15), () -> it.instances().isEmpty());
    }

    @Test
    void aBufferThatALimitHoldsBackSaysSo() {
        it.cluster.editPool("default", pool -> pool.withLimits(Map.of(Resources.CPU, 4000L)));
        buffer(Workload.deployment("web", 1, 1000, 512).spec(), 10);

        it.simulation.run(ofMinutes(5));

        assertThat(provisioning().reason()).isEqualTo("RequiresNewCapacity");
        assertThat(provisioning().message()).contains("of its 10 pods have no room", "limit");
    }

    @Test
    void anOverlayMovesPodsToTheTypeThatItMakesCheaper() {
        it.kube.apply(Workload.deployment("web", 1, 1000, 512));
        assertThat(it.settled().simulation.claims().get(0).instanceType()).doesNotStartWith("r");

        var cheap = new PriceRule(List.of(Requirement.in("karpenter.k8s.aws/instance-category", "r")), 0.1, 0);
        it.kube.overlays.put("savings", new NodeOverlay("savings", 1, 0, cheap, null, "", List.of()));
        it.simulation.run(ofMinutes(15));

        assertThat(it.simulation.claims())
                .singleElement()
                .matches(claim -> claim.instanceType().startsWith("r"));
    }

    @Test
    void minValuesOnTheZoneHoldsForThePoolAndNotForAPodThatNamesOne() {
        it.cluster.editPool(
                "default",
                pool -> pool.withRequirements(
                        List.of(new Requirement(Keys.ZONE, Requirement.Operator.EXISTS, List.of(), 9))));
        it.kube.apply(Workload.deployment("web", 1, 1000, 512).selecting(Keys.ZONE, "us-east-1a"));
        it.simulation.run(ofMinutes(2));
        assertThat(it.explain(it.kube.pending().get(0))).contains("minValues 9 on " + Keys.ZONE);

        it.cluster.editPool(
                "default",
                pool -> pool.withRequirements(
                        List.of(new Requirement(Keys.ZONE, Requirement.Operator.EXISTS, List.of(), 2))));

        it.simulation.runUntil("it runs", ofMinutes(3), () -> it.ready("web") == 1);
    }
}
