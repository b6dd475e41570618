package sh.tenon.core.disruption;

import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.core.pass.SnapshotBuilder.NOW;
import static sh.tenon.core.scheduling.SchedulingFixtures.app;
import static sh.tenon.core.scheduling.SchedulingFixtures.replicas;
import static sh.tenon.core.scheduling.SchedulingFixtures.spec;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.GoDuration;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodDisruptionBudget;
import sh.tenon.core.disruption.method.Decision;
import sh.tenon.core.disruption.method.Drift;
import sh.tenon.core.disruption.method.Emptiness;
import sh.tenon.core.disruption.method.Expiration;
import sh.tenon.core.disruption.method.ReplacementChooser;
import sh.tenon.core.disruption.method.ReplacementMethod;
import sh.tenon.core.disruption.method.StaticPools;
import sh.tenon.core.disruption.method.consolidation.ConsolidationSearch;
import sh.tenon.core.disruption.move.Command;
import sh.tenon.core.disruption.policy.BlockedReasons;
import sh.tenon.core.disruption.policy.Blocker;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.Shortfalls;
import sh.tenon.core.pass.Effects;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.SnapshotBuilder;
import sh.tenon.core.pass.Timers;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.Schedule;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.ShortfallBuilder;
import sh.tenon.core.state.Termination;

class DisruptionPlanningTest {
    private static final Timers NO_HURRY = slice -> () -> false;
    private static final DisruptionBudget NONE = new DisruptionBudget(0, false, Set.of(), null);

    private final SnapshotBuilder cluster = new SnapshotBuilder();
    private final BlockedReasons blocked = new BlockedReasons();

    @Test
    void emptyNodesGoTheMostExpensiveFirst() {
        cluster.node("small", "c.2", List.of()).node("large", "c.8", List.of()).node("busy", "c.2", pods("web", 1));
        assertThat(emptyNodes()).containsExactly("large", "small");
    }

    @Test
    void anEmptyNodeWaitsOutConsolidateAfterAndSaysUntilWhen() {
        cluster.pool(pool -> pool.withDisruption(pool.disruption().withConsolidateAfter(Duration.ofMinutes(5))))
                .node("a", "c.2", List.of())
                .claim("a", claim -> claim.withLastPodChangeAt(NOW.minusSeconds(60)));
        assertThat(emptyNodes()).isEmpty();
        assertThat(blocker("a").kind()).isEqualTo(Blocker.Kind.POOL_POLICY);
        assertThat(blocked.firstEnd()).contains(NOW.plusSeconds(240));
    }

    @Test
    void anEmptyNodeStaysForAPendingPodThatFitsThere() {
        cluster.node("small", "c.2", List.of()).node("large", "c.8", List.of()).pending(replicas(1, spec("web", 6, 1)));
        assertThat(emptyNodes()).containsExactly("small");
        assertThat(blocker("large").kind()).isEqualTo(Blocker.Kind.PODS_ARRIVING);
    }

    @Test
    void aHalfIdleNodeIsReplacedByACheaperOne() {
        cluster.node("a", "c.16", pods("web", 3));
        assertThat((Command.StartMove) consolidate().move()).satisfies(move -> {
            assertThat(move.cause()).isEqualTo(Termination.Cause.UNDERUTILIZED);
            assertThat(move.plan().sources()).map(Candidate::name).containsExactly("a");
            assertThat(move.plan().hourlyCost()).isBetween(0.12, 0.17);
        });
    }

    @Test
    void aFullNodeIsLeftAlone() {
        cluster.node("a", "c.4", pods("web", 4));
        assertThat(consolidate().move()).isNull();
        assertThat(blocker("a").kind()).isEqualTo(Blocker.Kind.NO_PLAN);
    }

    @Test
    void aProtectedPodKeepsItsNode() {
        cluster.node("a", "c.16", List.of(pods("web", 1).get(0).withAnnotations(Map.of(Keys.DO_NOT_DISRUPT, "true"))));
        assertThat(consolidate().move()).isNull();
        assertThat(blocker("a").kind()).isEqualTo(Blocker.Kind.ANNOTATION);
    }

    @Test
    void aPodDisruptionBudgetThatAllowsNothingKeepsItsNode() {
        cluster.node("a", "c.16", pods("web", 2))
                .podBudget(new PodDisruptionBudget("shop", "web", app("web"), 0, 2, 2, false));
        assertThat(consolidate().move()).isNull();
        assertThat(blocker("a").kind()).isEqualTo(Blocker.Kind.POD_DISRUPTION_BUDGET);
    }

    @Test
    void aWorkloadWhoseEvictedPodHasNotComeBackLosesNoMore() {
        cluster.node("a", "c.16", pods("web", 2))
                .stored(ShortfallBuilder.builder()
                        .workload("shop/web")
                        .evicted(true)
                        .pods(3)
                        .ready(3)
                        .newest(NOW)
                        .since(NOW.minusSeconds(60))
                        .build());
        assertThat(consolidate().move()).isNull();
        assertThat(blocker("a").kind()).isEqualTo(Blocker.Kind.NO_SUCCESSOR);
        assertThat(Shortfalls.upkeep(cluster.build()).all()).hasAtLeastOneElementOfType(Effects.Alarm.class);
    }

    @ParameterizedTest
    @CsvSource({
        "0 9 * * mon-fri, 8h, ' until 2026-01-05T17:00:00Z'",
        "0 9-14 * * *, 90m, ' until 2026-01-05T15:30:00Z'",
        "* * * * *, 1h, ''"
    })
    void aScheduledBudgetIsNamedWithItsEnd(String cron, String duration, String until) {
        cluster.budgets(
                        DisruptionBudget.percent(10),
                        new DisruptionBudget(
                                0,
                                false,
                                Set.of(DisruptionBudget.Reason.UNDERUTILIZED),
                                new Schedule(cron, GoDuration.parse(duration).orElseThrow())))
                .node("a", "c.16", pods("web", 1));
        assertThat(consolidate().move()).isNull();
        assertThat(blocker("a").message())
                .startsWith(
                        "the disruption budget of pool default, {nodes: \"0\", reasons: [Underutilized], schedule: \""
                                + cron)
                .endsWith("allows no disruption" + until);
    }

    @Test
    void aNodeThatIsGoingTakesUpTheBudget() {
        cluster.node("a", "c.16", pods("web", 1)).node("b", "c.2", List.of()).going("b", Termination.Cause.EMPTY);
        assertThat(consolidate().move()).isNull();
        assertThat(blocker("a").message())
                .isEqualTo(
                        "the disruption budget of pool default, {nodes: \"10%\"}, allows 1 node at a time, and is taken by b");
    }

    @Test
    void aNodeThatLacksItsPoolsNewLabelIsReplaced() {
        cluster.node("a", "c.4", pods("web", 4))
                .pool(pool -> pool.withTemplate(pool.template().withLabels(Map.of("team", "shop"))));
        assertThat(((Command.StartMove) replace(new Drift()).move()).cause()).isEqualTo(Termination.Cause.DRIFTED);
        cluster.budgets(NONE);
        assertThat(replace(new Drift()).move()).isNull();
        assertThat(blocker("a").kind()).isEqualTo(Blocker.Kind.DISRUPTION_BUDGET);
    }

    @Test
    void aNodePastItsExpiryGoesEvenUnderABudgetOfNone() {
        cluster.budgets(NONE)
                .node("young", "c.4", pods("db", 4))
                .node("old", "c.4", pods("web", 4))
                .claim("old", claim -> claim.withCreatedAt(NOW.minus(Duration.ofDays(31))));
        assertThat(((Command.StartMove) replace(new Expiration()).move()).plan().sources())
                .map(Candidate::name)
                .containsExactly("old");
    }

    @Test
    void aStaticPoolGrowsToItsReplicasAndGivesUpItsIdlestNode() {
        cluster.node("busy", "c.4", pods("web", 3))
                .node("idle", "c.4", pods("db", 1))
                .pool(pool -> pool.withReplicas(5));
        assertThat(StaticPools.plan(cluster.build()))
                .singleElement()
                .isInstanceOfSatisfying(
                        Command.ScaleOut.class, out -> assertThat(out.nodes()).isEqualTo(3));
        cluster.pool(pool -> pool.withReplicas(1));
        assertThat(StaticPools.plan(cluster.build()))
                .singleElement()
                .isInstanceOfSatisfying(
                        Command.ScaleIn.class,
                        in -> assertThat(in.claims()).map(NodeClaim::name).containsExactly("idle"));
    }

    private static List<Pod> pods(String app, int count) {
        return replicas(count, spec(app, 1, 1));
    }

    private List<String> emptyNodes() {
        Snapshot snapshot = cluster.build();
        return Emptiness.plan(snapshot, Candidate.all(snapshot), NO_HURRY, blocked).nodes().stream()
                .map(Candidate::name)
                .toList();
    }

    private Decision consolidate() {
        Snapshot snapshot = cluster.build();
        return ConsolidationSearch.plan(snapshot, Candidate.all(snapshot), NO_HURRY, blocked, true);
    }

    private Decision replace(ReplacementMethod method) {
        Snapshot snapshot = cluster.build();
        return new ReplacementChooser(snapshot, NO_HURRY, blocked)
                .choose(method.due(snapshot, Candidate.all(snapshot)).stream()
                        .map(request -> new ReplacementChooser.Due(method, request))
                        .toList());
    }

    private Blocker blocker(String node) {
        return blocked.of(node).orElseThrow();
    }
}
