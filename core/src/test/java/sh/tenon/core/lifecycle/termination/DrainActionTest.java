package sh.tenon.core.lifecycle.termination;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Toleration;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.Termination;

class DrainActionTest {
    private static final Instant NOW = Instant.parse("2026-01-05T00:00:00Z");
    private static final PodSchedulingSpec SHAPE =
            PodSchedulingSpec.builder("shop", Resources.of(100, 0, 1)).build();

    private final Pod web = Pod.builder("web", SHAPE).build();
    private final Pod logs = Pod.builder("logs", SHAPE)
            .owner(new Owner(Owner.DAEMON_SET, "logs"))
            .build();
    private final Pod dns =
            Pod.builder("dns", SHAPE.withPriority(2_000_000_000)).build();
    private final Pod cni = logs.with().name("cni").spec(dns.spec()).build();

    @Test
    void evictsInWavesWithCriticalDaemonsLast() {
        assertThat(DrainAction.of(List.of(cni, dns, logs, web), by(null), NOW).evict())
                .containsExactly(web);
        assertThat(DrainAction.of(List.of(cni, dns, logs), by(null), NOW).evict())
                .containsExactly(logs);
        assertThat(DrainAction.of(List.of(cni, dns), by(null), NOW).evict()).containsExactly(dns);
        assertThat(DrainAction.of(List.of(cni), by(null), NOW).evict()).containsExactly(cni);
    }

    @Test
    void waitsForAWaveToStopButNotForAPodThatIsStuck() {
        Pod stopping = web.withDeletedAt(NOW);

        assertThat(DrainAction.of(List.of(stopping, logs), by(null), NOW.plusSeconds(59))
                        .evict())
                .isEmpty();
        assertThat(DrainAction.of(List.of(stopping, logs), by(null), NOW.plusSeconds(61))
                        .evict())
                .containsExactly(logs);
    }

    @Test
    void leavesThePodsOfTheNodeUnlessTheyMustNotBeDisrupted() {
        Pod mirror = web.withOwner(new Owner(Owner.NODE, "node-1"));
        Pod daemon = web.withSpec(SHAPE.withTolerations(List.of(Toleration.EVERYTHING)))
                .withOwner(new Owner(Owner.DAEMON_SET, "agent"));
        Pod busy = daemon.withAnnotations(Map.of(Keys.DO_NOT_DISRUPT, "true"));

        DrainAction step = DrainAction.of(List.of(mirror, daemon, busy), by(null), NOW);

        assertThat(step.remaining()).containsExactly(busy);
        assertThat(step.evict()).isEmpty();
    }

    @Test
    void evictsAPodThatToleratesTheTaintUnlessEc2IsTakingTheNode() {
        Pod tolerant = web.withSpec(SHAPE.withTolerations(List.of(Toleration.EVERYTHING)));

        assertThat(DrainAction.of(List.of(tolerant), by(null), NOW).evict()).containsExactly(tolerant);
        assertThat(DrainAction.of(List.of(tolerant), by(NOW).withCause(Termination.Cause.SPOT_INTERRUPTION), NOW)
                        .remaining())
                .isEmpty();
    }

    @Test
    void deletesEachPodInTimeForItsOwnGracePeriodWhateverItsWave() {
        Pod slow = dns.withGracePeriod(Duration.ofSeconds(90));

        DrainAction step = DrainAction.of(
                List.of(web, slow), by(NOW.plusSeconds(100)).withCause(Termination.Cause.SPOT_INTERRUPTION), NOW);

        assertThat(step.delete()).isEqualTo(Map.of(Duration.ofSeconds(90), List.of(slow)));
        assertThat(step.evict()).containsExactly(web);
    }

    @Test
    void letsAProtectedPodRunUntilOnlyItsGracePeriodIsLeftOfTheNodes() {
        Pod busy = web.withAnnotations(Map.of(Keys.DO_NOT_DISRUPT, "true")).withGracePeriod(Duration.ofSeconds(30));
        Termination going = by(NOW.plusSeconds(60));

        assertThat(DrainAction.of(List.of(busy), going, NOW.plusSeconds(27)).delete())
                .isEmpty();
        assertThat(DrainAction.of(List.of(busy), going, NOW.plusSeconds(28)).delete())
                .isEqualTo(Map.of(Duration.ofSeconds(30), List.of(busy)));
    }

    @Test
    void shortensAGracePeriodThatWouldOutlastTheInstanceButNeverToZero() {
        Pod stopping = web.with()
                .gracePeriod(Duration.ofHours(1))
                .deletedAt(NOW.plusSeconds(3000))
                .build();

        assertThat(DrainAction.of(List.of(stopping), by(NOW.plusSeconds(100)), NOW)
                        .delete())
                .containsOnlyKeys(Duration.ofSeconds(100));
        assertThat(DrainAction.of(List.of(web), by(NOW.minusSeconds(5)), NOW).delete())
                .containsOnlyKeys(Duration.ofSeconds(1));
    }

    private static Termination by(Instant deadline) {
        return new Termination(Termination.Cause.DRIFTED, "", NOW, deadline, List.of(), null, null);
    }
}
