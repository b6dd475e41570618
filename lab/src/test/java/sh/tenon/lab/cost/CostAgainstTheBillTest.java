package sh.tenon.lab.cost;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.cost.CostReport;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.lab.sim.PortInterceptor;
import sh.tenon.lab.sim.Simulation;
import sh.tenon.lab.sim.TestSimulation;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.kubernetes.Workload;

/**
 * Three teams' load rises and falls each day, on two pools, with rollouts and spot interruptions. The report must match the
 * simulator's bill in all, and line by line. {@code -Dtenon.cost.hours=168} runs a week.
 */
class CostAgainstTheBillTest {
    private static final int HOURS = Integer.getInteger("tenon.cost.hours", 10);
    private static final long SEED = Long.getLong("tenon.cost.seed", 1);
    private static final double TOLERANCE = 0.005;

    private static final List<Workload> WORKLOADS = List.of(
            CostFixtures.ofTeam(Workload.deployment("web", 24, 1000, 1024), "shop", "retail"),
            CostFixtures.ofTeam(Workload.deployment("cart", 8, 500, 4096), "shop", "payments"),
            CostFixtures.ofTeam(Workload.statefulSet("ledger", 3, 2000, 8192), "bank", "payments")
                    .selecting(Keys.NODE_POOL, "default"),
            Workload.deployment("tools", 4, 250, 512),
            CostFixtures.ofTeam(Workload.deployment("train", 2, 2000, 8192), "ml", "research")
                    .shaped(spec -> spec.withRequests(spec.requests().with(Resources.NVIDIA_GPU, 1))));

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void everyGroupingAddsUpToTheBill(boolean faults) {
        var simulation = TestSimulation.withDefaultPool(SEED);
        var random = new Random(SEED);
        simulation.kube().apply(Defaults.pool("spot", CapacityType.SPOT).withWeight(10));
        simulation.kube().apply(Workload.daemonSet("agent", 200, 256));
        WORKLOADS.forEach(simulation.kube()::apply);
        var bill = new TrueBill(simulation);
        simulation.every(Duration.ofSeconds(997), () -> changeLoad(simulation, random));
        if (faults) injectFaults(simulation, random);

        simulation.run(Duration.ofHours(HOURS));
        CostFixtures.awaitMeter(simulation);

        double billed = simulation.ec2().dollars();
        assertThat(simulation.audit(AuditRecord.Kind.TERMINATED)).hasSizeGreaterThan(HOURS / 2);
        assertThat(simulation.table().costHours()).hasSize(HOURS);
        if (faults)
            assertThat(simulation.passes() - simulation.reports().size())
                    .as("crashes")
                    .isGreaterThan(HOURS);
        for (String grouping : TrueBill.GROUPINGS) {
            CostReport report = CostFixtures.report(simulation, grouping);
            Map<String, Double> reported = CostFixtures.byTitle(report);
            Map<String, Double> expected = bill.by(grouping);
            double worst = Stream.concat(reported.keySet().stream(), expected.keySet().stream())
                    .mapToDouble(
                            title -> Math.abs(reported.getOrDefault(title, 0.0) - expected.getOrDefault(title, 0.0)))
                    .max()
                    .orElseThrow();
            System.out.printf(
                    Locale.ROOT,
                    "%d hours, %d instances, %d crashes, by %s: billed $%.2f, reported %+.3f%%, worst line off by %.3f%% of the bill%n",
                    HOURS,
                    simulation.ec2().launched().size(),
                    simulation.passes() - simulation.reports().size(),
                    grouping,
                    billed,
                    100 * (report.total() / billed - 1),
                    100 * worst / billed);
            assertThat(report.total()).as(grouping).isCloseTo(billed, within(TOLERANCE * billed));
            assertThat(worst).as("%s against %s", reported, expected).isLessThan(TOLERANCE * billed);
        }
    }

    private static void changeLoad(Simulation simulation, Random random) {
        double day = simulation.elapsed().toSeconds() / 86_400.0;
        for (Workload workload : WORKLOADS) {
            double load = 0.65 + 0.35 * Math.cos(2 * Math.PI * day) + 0.1 * random.nextGaussian();
            simulation.kube().scale(workload.key(), (int) Math.max(1, Math.round(load * workload.replicas())));
        }
        if (random.nextInt(8) == 0) simulation.kube().rollOut("shop/web");
        List<Instance> spot = simulation.ec2().running().stream()
                .filter(instance -> instance.capacityType() == CapacityType.SPOT)
                .toList();
        if (!spot.isEmpty() && random.nextInt(6) == 0)
            simulation.ec2().interrupt(spot.get(random.nextInt(spot.size())).id());
    }

    /** Messages come twice or not at all, and passes die just before or after the calls that count. */
    private static void injectFaults(Simulation simulation, Random random) {
        simulation.deliverMessages(() -> switch (random.nextInt(10)) {
            case 0 -> List.of();
            case 1, 2 -> List.of(Duration.ZERO, Duration.ofSeconds(random.nextInt(60)));
            default -> List.of(Duration.ZERO);
        });
        simulation.calls().intercept((call, next) -> {
            double chance = call.is("Store.archive")
                    ? 0.4
                    : call.is("CloudProvider.launch") || call.is("CloudProvider.terminate")
                            ? 0.05
                            : call.is("Store.commit") ? 0.02 : 0;
            if (random.nextDouble() >= chance) return next.proceed(call);
            if (random.nextBoolean()) next.proceed(call);
            return random.nextBoolean()
                    ? simulation.calls().crash()
                    : PortInterceptor.failure(call, PortFailure.Kind.UNREACHABLE);
        });
    }
}
