package sh.tenon.core.provisioning;

import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.core.scheduling.SchedulingFixtures.replicas;
import static sh.tenon.core.scheduling.SchedulingFixtures.spec;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.SnapshotBuilder;
import sh.tenon.core.scheduling.model.PlannedNode;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.core.state.Termination;

class ProvisioningPlannerTest {
    private final SnapshotBuilder cluster = new SnapshotBuilder();

    @Test
    void pendingPodsGetTheCheapestNodeThatHoldsThem() {
        cluster.pending(replicas(1, spec("db", 2, 15)));
        assertThat(plan().nodes()).map(node -> node.first().type().name()).containsExactly("r.2");
    }

    @Test
    void nothingIsBoughtForAPodThatFitsOnARunningNode() {
        cluster.node("a", "c.4", List.of()).pending(replicas(1, spec("web", 1, 1)));
        assertThat(plan().nodes()).isEmpty();
        assertThat(plan().plan().placements()).containsEntry("shop/web-0", "a");
    }

    @Test
    void aPoolAtItsLimitRefusesWithThatReason() {
        cluster.pool(pool -> pool.withLimits(Map.of("cpu", 4000L)))
                .node("a", "c.4", replicas(4, spec("db", 1, 1)))
                .pending(replicas(1, spec("web", 1, 1)));
        assertThat(plan().nodes()).isEmpty();
        assertThat(plan().refused())
                .singleElement()
                .satisfies(refused -> assertThat(refused.reason()).contains("cpu limit"));
    }

    @Test
    void thePodsOfANodeThatIsGoingGetANewOne() {
        cluster.node("a", "c.4", replicas(2, spec("web", 1, 1))).going("a", Termination.Cause.NODE_DELETED);
        assertThat(plan().nodes()).flatMap(PlannedNode::pods).hasSize(2);
        assertThat(ProvisioningPlanner.triggerOf(plan().plan(), cluster.build()))
                .isEqualTo("displaced-pods");
    }

    @Test
    void aPausedClusterHoldsEveryPodBack() {
        cluster.stored(ClusterSettings.NONE.withPaused(true)).pending(replicas(2, spec("web", 1, 1)));
        ProvisioningPlanner.Batches batches = ProvisioningPlanner.batches(cluster.build());
        assertThat(batches.pods()).isEmpty();
        assertThat(batches.heldBack())
                .map(Unschedulable::reason)
                .hasSize(2)
                .containsOnly("Tenon is paused for this cluster");
    }

    private ProvisioningPlanner.BatchPlan plan() {
        Snapshot snapshot = cluster.build();
        var batch = ProvisioningPlanner.batches(snapshot)
                .pods()
                .entrySet()
                .iterator()
                .next();
        return ProvisioningPlanner.plan(snapshot, batch.getKey(), batch.getValue(), slice -> () -> false);
    }
}
