package sh.tenon.core.lifecycle.health;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.core.pass.SnapshotBuilder.NOW;

import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.disruption.method.Repair;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.ReplacementRequest;
import sh.tenon.core.pass.SnapshotBuilder;
import sh.tenon.core.state.Termination;

class NodeHealthTest {
    private final SnapshotBuilder cluster = new SnapshotBuilder();

    @BeforeEach
    void fiveNodes() {
        for (String name : List.of("a", "b", "c", "d", "e")) cluster.node(name, "c.2", List.of());
    }

    @Test
    void healthyNodesStay() {
        assertThat(Liveness.of(cluster.build())).isEmpty();
        assertThat(NodeRepair.of(cluster.build(), List.of()).changes()).isEmpty();
    }

    @Test
    void aDeletedNodeGoes() {
        cluster.editNode("b", node -> node.withDeletedAt(NOW));
        assertThat(SnapshotBuilder.terminations(Liveness.of(cluster.build())))
                .containsExactly(entry("b", Termination.Cause.NODE_DELETED));
    }

    @Test
    void aNodeIsRepairedOnceItHasNotBeenReadyForHalfAnHour() {
        notReadyFor("a", 29);
        assertThat(due()).isEmpty();
        notReadyFor("a", 30);
        assertThat(due()).singleElement().satisfies(request -> {
            assertThat(request.candidate().name()).isEqualTo("a");
            assertThat(new Repair().blocked(cluster.build(), request)).isEmpty();
        });
    }

    @Test
    void repairStopsWhileOverAFifthOfAPoolIsUnhealthy() {
        notReadyFor("a", 30);
        notReadyFor("b", 1);
        assertThat(new Repair()
                        .blocked(cluster.build(), due().get(0))
                        .orElseThrow()
                        .message())
                .startsWith("2 of the 5 nodes");
    }

    private List<ReplacementRequest> due() {
        return new Repair().due(cluster.build(), Candidate.all(cluster.build()));
    }

    private void notReadyFor(String name, int minutes) {
        cluster.editNode(
                name,
                node -> node.withConditions(List.of(Condition.fails(
                        Condition.READY, "KubeletNotReady", "", NOW.minus(Duration.ofMinutes(minutes))))));
    }
}
