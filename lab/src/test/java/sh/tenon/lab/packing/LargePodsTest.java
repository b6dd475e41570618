package sh.tenon.lab.packing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.scheduling.model.PlannedNode;
import sh.tenon.core.scheduling.model.SchedulingPlan;
import sh.tenon.core.scheduling.model.SchedulingProblem;
import sh.tenon.infra.catalog.CatalogFile;
import sh.tenon.lab.workloads.App;
import sh.tenon.lab.workloads.BenchmarkWorkloads;

/** Many pods of which a node holds only a few. */
class LargePodsTest {
    /** No plan costs less. It was worked out separately, with SciPy's linear and integer programming. */
    private static final double OPTIMUM = 1721.3448;

    private static final SchedulingProblem PROBLEM = new BenchmarkWorkloads(
                    List.of(
                            new App("rank", 20_000, 102_400, 0, 300, App.Rule.NONE),
                            new App("embed", 44_000, 184_320, 0, 200, App.Rule.NONE),
                            new App("index", 70_000, 307_200, 0, 120, App.Rule.NONE),
                            new App("infer", 6_000, 28_672, 1, 400, App.Rule.NONE),
                            new App("tune", 10_000, 61_440, 1, 150, App.Rule.NONE)),
                    CapacityType.ON_DEMAND)
            .problem(CatalogFile.bundled());

    @Test
    void getTheCheapestFleet() {
        SchedulingPlan plan = Scheduler.solve(PROBLEM);
        PlanAssertions.check(PROBLEM, plan);
        assertThat(plan.hourlyCost()).isBetween(OPTIMUM, 1.001 * OPTIMUM);
    }

    @ParameterizedTest
    @CsvSource({"nodes, 250", "cpu, 30000000", "nvidia.com/gpu, 300"})
    void keepToALimit(String resource, long limit) {
        NodePoolSupply supply = PROBLEM.supplies().get(0);
        SchedulingProblem limited =
                PROBLEM.withSupplies(List.of(supply.withPool(supply.pool().withLimits(Map.of(resource, limit)))));
        SchedulingPlan plan = Scheduler.solve(limited);
        PlanAssertions.check(limited, plan);
        assertThat(Resources.sum(plan.nodes(), PlannedNode::charge)
                        .with(Resources.NODES, plan.nodes().size())
                        .get(resource))
                .isBetween(limit * 9 / 10, limit);
    }
}
