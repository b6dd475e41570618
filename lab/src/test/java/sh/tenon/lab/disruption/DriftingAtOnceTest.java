package sh.tenon.lab.disruption;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.cluster.PodAffinityTerm;
import sh.tenon.core.cluster.TopologySpreadConstraint;
import sh.tenon.core.cluster.Weighted;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.kubernetes.Workload;

/** Every node drifts under a budget of 100%, so that all the moves run together and their workloads overlap. */
class DriftingAtOnceTest {
    private static final int REPLICAS = 16;

    /** On seed 5 the moves compete for one place. On seed 8 evicted pods take the room of later ones. */
    @ParameterizedTest
    @ValueSource(ints = {5, 8})
    void noMoveIsCalledOff(int seed) {
        DisruptionHarness fleet = DisruptionHarness.seeded(seed);
        fleet.kube.apply(Defaults.pool("default", CapacityType.ON_DEMAND));
        fleet.policy(policy -> policy.withConsolidateAfter(null));
        fleet.budgets(new DisruptionBudget(100, true, Set.of(), null));
        workloads(new Random(seed)).forEach(fleet.kube::apply);
        fleet.rest();
        Set<String> old = fleet.names();

        fleet.template(template -> template.withLabels(Map.of("drifted", "true")));
        fleet.simulation.runUntil(
                "every node is new", Duration.ofMinutes(10), () -> Collections.disjoint(old, fleet.names()));
        assertThat(fleet.steps("called-off")).isEmpty();
        assertThat(fleet.simulation.evictions()).hasSizeLessThan(7 * REPLICAS);
    }

    private static List<Workload> workloads(Random random) {
        Workload zones = sized("zones", random);
        Workload hosts = sized("hosts", random);
        Workload together = sized("together", random);
        Workload near = sized("near", random);
        Workload apart = sized("apart", random);
        return List.of(
                sized("plain", random),
                zones.shaped(spec ->
                        spec.withSpreads(List.of(TopologySpreadConstraint.of(Keys.ZONE, 1, true, zones.selector())))),
                hosts.shaped(spec -> spec.withSpreads(List.of(TopologySpreadConstraint.of(
                        Keys.HOSTNAME, 1, true, random.nextBoolean() ? hosts.selector() : zones.selector())))),
                together.shaped(spec ->
                        spec.withPreferredPodAffinity(List.of(new Weighted<>(1, term(Keys.HOSTNAME, together))))),
                near.shaped(spec -> spec.withPreferredPodAffinity(List.of(new Weighted<>(1, term(Keys.ZONE, near))))),
                apart.shaped(spec -> spec.withPodAntiAffinity(List.of(term(Keys.HOSTNAME, apart)))));
    }

    private static Workload sized(String name, Random random) {
        return Workload.deployment(name, REPLICAS, 100 + random.nextInt(1400), 128L << random.nextInt(6));
    }

    private static PodAffinityTerm term(String topologyKey, Workload workload) {
        return new PodAffinityTerm(topologyKey, workload.selector(), List.of("default"), LabelSelector.NOTHING);
    }
}
