package sh.tenon.lab.cases;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.core.catalog.TypeLabels.PARTITION;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.TopologySpreadConstraint;
import sh.tenon.core.nodeclass.SelectorTermBuilder;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.kubernetes.Workload;

class PlacementGroupTest {
    private final Case it = Case.plain();

    PlacementGroupTest() {
        it.cluster.editClass(
                "default",
                spec -> spec.withPlacementGroup(
                        SelectorTermBuilder.builder().id("pg-1").build()));
        it.simulation
                .account()
                .resolveWith(resolved -> resolved.withPartitions(resolved.placementGroupId() == null ? 0 : 3));
    }

    private List<String> partitionsOf(String workload) {
        return it.kube.pods(workload).stream()
                .map(pod -> it.kube.node(pod.nodeName()).labels().get(PARTITION))
                .sorted()
                .toList();
    }

    private void require(Requirement requirement) {
        it.cluster.editPool(
                "default",
                pool -> pool.withRequirements(Stream.concat(pool.requirements().stream(), Stream.of(requirement))
                        .toList()));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void replicasThatSpreadOverPartitionsGetEveryOne(boolean poolNamesThem) {
        if (poolNamesThem) require(Requirement.in(PARTITION, "1", "2", "3", "4"));
        Workload broker = Workload.deployment("broker", 6, 500, 512);
        it.kube.apply(broker.shaped(
                spec -> spec.withSpreads(List.of(TopologySpreadConstraint.of(PARTITION, 1, true, broker.selector())))));
        it.settled().simulation.run(ofMinutes(20));
        assertThat(partitionsOf("broker")).containsExactly("1", "1", "2", "2", "3", "3");
        assertThat(it.simulation.ec2().launched()).hasSize(3);
    }

    @Test
    void aPodChoosesAmongThePartitionsThatExist() {
        it.kube.apply(
                Workload.deployment("third", 1, 500, 512).selecting(PARTITION, "3"),
                Workload.deployment("fourth", 1, 500, 512).selecting(PARTITION, "4"));
        it.simulation.run(ofMinutes(5));
        assertThat(partitionsOf("third")).containsExactly("3");
        assertThat(it.simulation.ec2().launched()).hasSize(1);
        assertThat(it.explain(it.kube.pending().get(0))).contains(PARTITION);
    }

    @Test
    void otherPodsGoToThePartitionWithTheFewestNodesAmongThoseThatThePoolAllows() {
        require(Requirement.of(PARTITION, Requirement.Operator.NOT_IN, "1"));
        it.kube.apply(Workload.deployment("web", 1, 1500, 512));
        it.settled().kube.scale("web", 2);
        it.simulation.settle();
        assertThat(partitionsOf("web")).containsExactly("2", "3");
    }

    @Test
    void aStockOutInAGroupStopsNoLaunchOutsideIt() {
        require(Requirement.in(Keys.INSTANCE_TYPE, "m5.large"));
        it.kube.apply(Defaults.nodeClass("free"));
        it.kube.apply(it.kube
                .pool("default")
                .with()
                .name("free")
                .uid("free")
                .template(NodeTemplate.of("free"))
                .build());
        it.simulation
                .account()
                .failFleets(
                        request -> request.tags().get(Keys.POOL_TAG).equals("default"), "InsufficientInstanceCapacity");
        it.kube.apply(Workload.deployment("grouped", 1, 500, 512).selecting(Keys.NODE_POOL, "default"));
        it.simulation.run(ofSeconds(20));
        assertThat(it.explain(it.kube.pending().get(0))).contains("for placement group pg-1");

        it.kube.apply(Workload.deployment("web", 1, 500, 512));
        it.simulation.run(ofSeconds(20));
        assertThat(it.simulation.account().requests())
                .extracting(request -> request.tags().get(Keys.POOL_TAG))
                .containsExactly("default", "free");
    }
}
