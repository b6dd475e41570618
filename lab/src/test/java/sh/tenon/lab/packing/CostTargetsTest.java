package sh.tenon.lab.packing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pool.PriceAdjustments;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.scheduling.model.PlannedNode;
import sh.tenon.core.scheduling.model.SchedulingPlan;
import sh.tenon.core.scheduling.model.SchedulingProblem;
import sh.tenon.infra.catalog.CatalogFile;
import sh.tenon.lab.workloads.App;
import sh.tenon.lab.workloads.BenchmarkWorkloads;

@Tag("slow")
class CostTargetsTest {
    private static final Catalog CATALOG = CatalogFile.bundled();

    private static SchedulingProblem problem(BenchmarkWorkloads.Kind kind, int seed) {
        return BenchmarkWorkloads.of(kind, kind.usualPods(), seed).problem(CATALOG);
    }

    private static SchedulingPlan checkedPlan(SchedulingProblem problem) {
        SchedulingPlan plan = Scheduler.solve(problem);
        PlanAssertions.check(problem, plan);
        assertThat(LaunchedPlan.of(
                                problem,
                                plan,
                                node -> node.choices().get(node.choices().size() - 1))
                        .refusalsInAnyOrder())
                .isEmpty();
        return plan;
    }

    /** The figures were worked out separately, with SciPy's linear programming. */
    @ParameterizedTest
    @CsvSource({
        "BURST, 0.6396, 0.6902",
        "WEB, 25.7248, 28.4152",
        "SKEWED, 174.5536, 192.8210",
        "UNIQUE, 211.0161, 233.8406"
    })
    void boundAndFirstFitAgreeWithTheReference(BenchmarkWorkloads.Kind kind, double bound, double firstFit) {
        SchedulingProblem problem = problem(kind, 1);
        SchedulingPlan plan = Scheduler.firstFit(problem);
        assertThat(plan.hourlyCost()).isCloseTo(firstFit, within(1e-4));
        assertThat(Scheduler.lowerBound(problem, plan).orElseThrow()).isCloseTo(bound, within(1e-4));
    }

    @ParameterizedTest
    @CsvSource({"WEB, 8", "SKEWED, 8", "TOPOLOGY, 2", "UNIQUE, 2"})
    void costsWithinTwoPercentOfTheBound(BenchmarkWorkloads.Kind kind, int seeds) {
        for (int seed = 1; seed <= seeds; seed++) {
            SchedulingProblem problem = problem(kind, seed);
            SchedulingPlan plan = checkedPlan(problem);
            assertThat(plan.unschedulable()).isEmpty();
            assertThat(plan.hourlyCost() / Scheduler.lowerBound(problem, plan).orElseThrow())
                    .as("seed %d", seed)
                    .isBetween(1.0, 1.02);
        }
    }

    /** On these seeds a whole memory-rich node is too much, and the best buy is a smaller one. */
    @ParameterizedTest
    @ValueSource(ints = {89, 95, 108, 176})
    void buysOnlyAsMuchOfADearerFamilyAsIsNeeded(int seed) {
        SchedulingProblem problem = problem(BenchmarkWorkloads.Kind.WEB, seed);
        SchedulingPlan plan = Scheduler.solve(problem);
        assertThat(plan.hourlyCost())
                .isLessThan(1.02 * Scheduler.lowerBound(problem, plan).orElseThrow());
    }

    @ParameterizedTest
    @CsvSource({"WEB, 300, 2", "WEB, 300, 3", "WEB, 1000, 1", "SKEWED, 1000, 1", "TOPOLOGY, 10000, 1"})
    void noWorkloadHasAllOfItsReplicasOnOneNode(BenchmarkWorkloads.Kind kind, int pods, int seed) {
        SchedulingProblem problem = BenchmarkWorkloads.of(kind, pods, seed).problem(CATALOG);
        SchedulingPlan plan = checkedPlan(problem);
        problem.pods().stream()
                .collect(Collectors.groupingBy(Pod::workload))
                .forEach((workload, replicas) -> assertThat(plan.nodes())
                        .as(workload)
                        .noneMatch(node -> replicas.size() > 1 && node.pods().containsAll(replicas)));
        assertThat(plan.hourlyCost())
                .isLessThan(1.02 * Scheduler.solve(withoutOwners(problem)).hourlyCost());
    }

    /** Pods without a controller are nobody's replicas, so their plan is the cheapest one. */
    private static SchedulingProblem withoutOwners(SchedulingProblem problem) {
        return problem.withPods(
                problem.pods().stream().map(pod -> pod.withOwner(null)).toList());
    }

    @Test
    void smallBurstCostsNoMoreThanFirstFit() {
        for (int seed = 1; seed <= 10; seed++) {
            SchedulingProblem problem = problem(BenchmarkWorkloads.Kind.BURST, seed);
            assertThat(checkedPlan(problem).hourlyCost())
                    .as("seed %d", seed)
                    .isLessThanOrEqualTo(Scheduler.firstFit(problem).hourlyCost());
        }
    }

    @Test
    void everySpotRequestNamesFifteenTypesAndTheFleetBeatsFirstFit() {
        for (int seed = 1; seed <= 3; seed++) {
            SchedulingProblem problem = problem(BenchmarkWorkloads.Kind.SPOT, seed);
            SchedulingPlan plan = checkedPlan(problem);
            assertThat(plan.unschedulable()).isEmpty();
            for (PlannedNode node : plan.nodes()) {
                assertThat(node.first().offering().capacityType()).isEqualTo(CapacityType.SPOT);
                assertThat(node.choices().stream()
                                .map(choice -> choice.type().name())
                                .distinct())
                        .hasSizeGreaterThanOrEqualTo(15);
                assertThat(node.hourlyCost()).isGreaterThan(node.first().hourlyCost(PriceAdjustments.LIST));
            }
            assertThat(plan.hourlyCost())
                    .isLessThan(0.9 * Scheduler.firstFit(problem).hourlyCost());
        }
    }

    /** The bound, $6,981.77, is that of a linear program that knows which pod fits which type. */
    @Test
    void productionGpuPodsCostWithinOnePercentOfTheBound() throws IOException {
        Path specs = Path.of(System.getProperty("tenon.home"), "../shared/data/alibaba-gpu-2023-shapes.csv");
        assumeTrue(Files.exists(specs));
        var apps = new ArrayList<App>();
        List<String> rows = Files.readAllLines(specs);
        for (String row : rows.subList(1, rows.size())) {
            int[] cells = Arrays.stream(row.strip().split(","))
                    .mapToInt(Integer::parseInt)
                    .toArray();
            apps.add(new App("app" + apps.size(), cells[0], cells[1], cells[2], cells[3], App.Rule.NONE));
        }
        SchedulingPlan plan = checkedPlan(new BenchmarkWorkloads(apps, CapacityType.ON_DEMAND).problem(CATALOG));
        assertThat(plan.unschedulable()).hasSize(3);
        assertThat(plan.hourlyCost()).isBetween(6981.77, 1.01 * 6981.77);
    }
}
