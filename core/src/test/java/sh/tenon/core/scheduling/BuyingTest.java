package sh.tenon.core.scheduling;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static sh.tenon.core.scheduling.SchedulingFixtures.TYPES;
import static sh.tenon.core.scheduling.SchedulingFixtures.both;
import static sh.tenon.core.scheduling.SchedulingFixtures.firstTypes;
import static sh.tenon.core.scheduling.SchedulingFixtures.pods;
import static sh.tenon.core.scheduling.SchedulingFixtures.pool;
import static sh.tenon.core.scheduling.SchedulingFixtures.problem;
import static sh.tenon.core.scheduling.SchedulingFixtures.spec;
import static sh.tenon.core.scheduling.SchedulingFixtures.term;
import static sh.tenon.core.scheduling.SchedulingFixtures.type;
import static sh.tenon.core.scheduling.SchedulingFixtures.types;
import static sh.tenon.core.scheduling.SchedulingFixtures.withSpot;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.PriceAdjustments;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.scheduling.model.PlannedNode;
import sh.tenon.core.scheduling.model.SchedulingPlan;
import sh.tenon.core.scheduling.model.SchedulingProblem;

/** Which pool, capacity type and types a node gets, and what it is said to cost. */
class BuyingTest {
    private static final PodSchedulingSpec WEB = spec("web", 1, 1);
    private static final List<NodeType> WITH_SPOT =
            TYPES.stream().map(type -> withSpot(type, 0.4)).toList();

    /** The cheapest spot offers cost 4.1 and 5.1 cents, and the others are dearer. */
    @Test
    void narrowsASpotRequestToWhatTheCapAffords() {
        SchedulingPlan plan = Scheduler.solve(problem(
                        pods(1, WEB),
                        SchedulingFixtures.TYPES.stream()
                                .map(type -> SchedulingFixtures.withSpot(type, 0.5))
                                .toList())
                .withHourlyBudget(0.052));
        assertThat(plan.nodes())
                .singleElement()
                .satisfies(node -> assertThat(SchedulingFixtures.types(node)).containsExactly("c.2", "m.2"));
    }

    @Test
    void buysTwoSmallNodesWhereFirstFitBuysOneLargeOne() {
        SchedulingProblem problem = problem(pods(18, WEB));
        assertThat(firstTypes(Scheduler.firstFit(problem))).containsExactly("c.64");
        assertThat(firstTypes(Scheduler.solve(problem))).containsExactly("c.16", "c.2");
    }

    @Test
    void returnsFirstFitWhenThereIsNoTimeForMore() {
        SchedulingProblem problem = problem(pods(18, WEB));
        assertThat(Scheduler.solve(problem, () -> true)).isEqualTo(Scheduler.firstFit(problem));
    }

    @Test
    void prefersSmallerNodesAtEqualCost() {
        List<NodeType> diskless =
                TYPES.stream().map(type -> type.withDiskHourlyPrice(0)).toList();
        assertThat(firstTypes(Scheduler.solve(problem(pods(8, WEB), diskless)))).containsOnly("c.2");
        assertThat(firstTypes(Scheduler.solve(problem(pods(640, WEB), diskless))))
                .containsOnly("c.2");
    }

    @Test
    void dealsEachWorkloadsReplicasOverTheNodes() {
        SchedulingPlan plan =
                Scheduler.cheapest(problem(both(pods(64, WEB), pods(64, spec("api", 1, 1)))), () -> false);
        assertThat(plan.nodes())
                .hasSize(2)
                .allSatisfy(node -> assertThat(node.pods())
                        .filteredOn(pod -> pod.name().startsWith("web"))
                        .hasSize(32));
    }

    @Test
    void ranksFallbacksByCostAndGivesLikeNodesOneList() {
        PodSchedulingSpec alone = WEB.withPodAntiAffinity(List.of(term(Keys.HOSTNAME, "web")));
        SchedulingPlan plan = Scheduler.solve(problem(pods(3, alone)));
        assertThat(types(plan.nodes().get(0))).containsExactly("c.2", "m.2", "r.2", "c.4", "m.4", "r.4", "c.8");
        assertThat(plan.nodes().stream().map(PlannedNode::choices).distinct()).hasSize(1);
    }

    @Test
    void fillsTheHeaviestPoolToItsLimitAndThenTheNext() {
        NodePool heavy = pool("heavy", Requirement.in(Keys.INSTANCE_FAMILY, "r"))
                .withWeight(10)
                .withLimits(Map.of(Resources.CPU, 20_000L));
        SchedulingPlan plan = Scheduler.solve(problem(pods(36, WEB), heavy, pool("light")));
        assertThat(plan.nodes().stream()
                        .collect(Collectors.groupingBy(
                                node -> node.pool().name(),
                                Collectors.summingInt(node -> node.pods().size()))))
                .isEqualTo(Map.of("heavy", 20, "light", 16));
    }

    @Test
    void ridesInALighterPoolOnlyWhereThatIsFree() {
        NodePool heavy =
                pool("heavy", Requirement.in(Keys.INSTANCE_FAMILY, "r")).withWeight(10);
        PodSchedulingSpec tied = spec("tied", 3, 1).withNodeSelector(Map.of(Keys.NODE_POOL, "light"));
        SchedulingPlan plan = Scheduler.solve(problem(both(pods(1, tied), pods(9, WEB)), heavy, pool("light")));
        assertThat(firstTypes(plan)).containsExactly("r.8", "c.4");
    }

    @Test
    void takesTheCheapestOfPoolsThatWeighTheSame() {
        SchedulingPlan plan = Scheduler.solve(problem(
                pods(1, WEB),
                pool("x", Requirement.in(Keys.INSTANCE_FAMILY, "c")),
                pool("y", Requirement.in(Keys.INSTANCE_FAMILY, "r"))));
        assertThat(firstTypes(plan)).containsExactly("c.2");
    }

    @Test
    void narrowsTheChoicesNearALimit() {
        SchedulingPlan plan =
                Scheduler.solve(problem(pods(1, WEB), pool("default").withLimits(Map.of(Resources.CPU, 3_000L))));
        assertThat(types(plan.nodes().get(0))).containsExactly("c.2", "m.2", "r.2");
    }

    @Test
    void spendsWhatRepackingSavesOnMorePods() {
        SchedulingPlan plan = Scheduler.solve(problem(pods(40, WEB)).withHourlyBudget(1.7));
        assertThat(plan.unschedulable()).isEmpty();
        assertThat(plan.hourlyCost()).isLessThanOrEqualTo(1.7);
    }

    @Test
    void givesTheLastOfALimitToTheHighestPriority() {
        List<Pod> pods = both(pods(1, spec("batch", 2, 1)), pods(1, WEB.withPriority(1000)));
        SchedulingPlan plan = Scheduler.solve(problem(pods, pool("default").withLimits(Map.of(Resources.CPU, 2_000L))));
        assertThat(plan.unschedulable())
                .extracting(refused -> refused.pod().name())
                .containsExactly("batch-0");
    }

    @Test
    void staticAndDeletingPoolsGetNoNodesForPods() {
        SchedulingPlan plan = Scheduler.solve(problem(
                pods(1, WEB), pool("static").withReplicas(3), pool("going").withDeleting(true)));
        assertThat(plan.nodes()).isEmpty();
    }

    @Test
    void keepsMinValuesEvenWhereFallbacksWouldBeTooDear() {
        var families = new Requirement(Keys.INSTANCE_FAMILY, Requirement.Operator.EXISTS, List.of(), 2);
        List<NodeType> types = List.of(type("c", 2, 2, 0.04), type("c", 64, 2, 0.04), type("x", 4, 16, 1));
        SchedulingPlan plan = Scheduler.solve(
                problem(pods(8, WEB)).withSupplies(List.of(NodePoolSupply.of(pool("default", families), types))));
        assertThat(plan.unschedulable()).isEmpty();
        assertThat(plan.nodes()).allSatisfy(node -> assertThat(types(node)).contains("x.4"));
    }

    @Test
    void usesSpecialisedTypesOnlyForPodsThatNeedThem() {
        List<NodeType> types =
                List.of(type("m", 4, 4, 0.05), type("metal", 8, 4, 0.01).withSpecialised(true));
        assertThat(firstTypes(Scheduler.solve(problem(pods(2, spec("web", 4, 1)), types))))
                .containsExactly("m.4", "m.4");
        assertThat(firstTypes(Scheduler.solve(problem(pods(1, spec("web", 6, 1)), types))))
                .containsExactly("metal.8");
    }

    @Test
    void fillsReservationsThenBuysSpot() {
        var reservation = new Offering.Reservation("cr-1", "default", 2, null, false);
        var types = new ArrayList<>(WITH_SPOT);
        types.add(type("z", 4, 4, 0)
                .withOfferings(List.of(new Offering("a", "", CapacityType.RESERVED, 1e-8, reservation))));
        SchedulingPlan plan = Scheduler.solve(problem(pods(10, WEB), types));
        assertThat(plan.nodes())
                .extracting(node -> node.first().offering().capacityType().label()
                        + node.pods().size())
                .containsExactlyInAnyOrder("reserved4", "reserved4", "spot2");
    }

    @Test
    void neverAsksForSpotThatIsDearerThanOnDemand() {
        PlannedNode node =
                Scheduler.solve(problem(pods(1, WEB), WITH_SPOT)).nodes().get(0);
        assertThat(node.choices())
                .allMatch(choice -> choice.offering().capacityType() == CapacityType.SPOT)
                .allMatch(choice -> choice.offering().hourlyPrice() <= 0.08 + 1e-9);

        List<NodeType> dear = TYPES.stream().map(type -> withSpot(type, 1.1)).toList();
        assertThat(Scheduler.solve(problem(pods(1, WEB), dear)).nodes().get(0).choices())
                .allMatch(choice -> choice.offering().capacityType() == CapacityType.ON_DEMAND);
    }

    @Test
    void packsSpotSoThatFifteenTypesFitAndPricesItAboveTheCheapest() {
        var types = new ArrayList<NodeType>();
        for (int i = 0; i < 30; i++) types.add(withSpot(type("f" + i, 4, 4, 0.05 + 0.001 * i), 0.4));
        types.add(withSpot(type("bargain", 64, 4, 0.02), 0.4));
        NodePool spot = pool("default", Requirement.in(Keys.CAPACITY_TYPE, "spot"));
        SchedulingPlan plan =
                Scheduler.solve(problem(pods(64, WEB)).withSupplies(List.of(NodePoolSupply.of(spot, types))));
        assertThat(plan.nodes()).hasSize(16).allSatisfy(node -> {
            assertThat(types(node)).hasSizeGreaterThanOrEqualTo(15);
            // The expected rank is just under 2, and each rank costs $0.0016 more.
            assertThat(node.hourlyCost()).isCloseTo(0.081 + 1.966 * 0.0016, within(1e-5));
        });
    }

    @Test
    void aSpotPoolOfFewTypesIsNotHeldToTheSmallest() {
        List<NodeType> types = Stream.of(2, 4, 8)
                .flatMap(cpus -> Stream.of("c", "m", "r").map(family -> withSpot(type(family, cpus, 4, 0.05), 0.4)))
                .toList();
        NodePool spot = pool("default", Requirement.in(Keys.CAPACITY_TYPE, "spot"));
        SchedulingPlan plan = Scheduler.solve(problem(pods(12, WEB))
                .withSupplies(List.of(NodePoolSupply.of(spot, types)))
                .withDaemonSets(List.of(new DaemonSet("agent", spec("agent", 1, 0)))));
        assertThat(plan.nodes())
                .hasSize(4)
                .allSatisfy(node -> assertThat(types(node)).hasSize(6));
    }

    @Test
    void packsForWhatTheUserPays() {
        NodePool discounted = pool("default").withPriceTerms(PriceAdjustments.of(Map.of("m", 50.0), 0));
        SchedulingPlan plan = Scheduler.solve(problem(pods(2, WEB), discounted));
        assertThat(firstTypes(plan)).containsExactly("m.2");
        assertThat(plan.hourlyCost()).isCloseTo(0.051, within(1e-9));

        NodePool licensed = pool("default").withPriceTerms(PriceAdjustments.of(Map.of(), 2));
        assertThat(firstTypes(Scheduler.solve(problem(pods(18, WEB), licensed))))
                .containsExactly("c.64");
    }

    @Test
    void boundsTheCostFromBelow() {
        SchedulingProblem problem = problem(pods(18, WEB));
        assertThat(Scheduler.lowerBound(problem, Scheduler.solve(problem)).orElseThrow())
                .isCloseTo(18 * (0.04 + 0.001 / 64), within(1e-9));
        assertThat(Scheduler.lowerBound(problem, SchedulingPlan.EMPTY)).isEmpty();
    }
}
