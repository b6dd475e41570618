package sh.tenon.lab.sim;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.resource.Resources;

/** The simulated cluster behaves as a real one does, with no autoscaler at work. */
class KubernetesTest {
    private final World world = new World(1, Defaults.catalog());
    private final Kubernetes kube = world.kube();

    @BeforeEach
    void withoutAnAutoscaler() {
        world.deliverMessages(List::of);
    }

    @Test
    void controllersMakeTwentyPodsASecond() {
        kube.apply(Workload.deployment("a", 500, 100, 64), Workload.deployment("b", 500, 100, 64));
        world.run(Duration.ofSeconds(10));
        assertThat(kube.pods().size()).isBetween(225, 231);
        assertThat(kube.pods("b").size()).isGreaterThan(90);
    }

    @Test
    void podsWaitUntilANodeIsReadyAndThenFillIt() {
        kube.apply(Workload.deployment("web", 5, 1000, 64));
        addNodes("a");
        assertThat(kube.podsOn("a")).hasSize(4).allMatch(Pod::ready);
        assertThat(kube.pending()).singleElement().matches(Pod::unschedulable);
        assertThat(world.podSecondsPending()).isBetween(60 + 4 * 7.0, 60 + 4 * 13.0);
    }

    @Test
    void nominatedPodsGetTheRoomThatOlderOnesWanted() {
        addNodes("a");
        kube.editNode("a", node -> node.withCordoned(true));
        kube.apply(Workload.deployment("old", 4, 1000, 64), Workload.deployment("chosen", 1, 4000, 64));
        world.run(Duration.ofSeconds(5));
        kube.port().nominate(kube.pods("chosen"), "a");
        kube.editNode("a", node -> node.withCordoned(false));
        world.run(Duration.ofSeconds(1));
        assertThat(kube.podsOn("a")).isEqualTo(kube.pods("chosen"));
    }

    @Test
    void rolloutKeepsThreeQuartersReadyAndReplacesEveryPod() {
        kube.apply(Workload.deployment("web", 8, 100, 64));
        addNodes("a");
        List<String> before = kube.pods("web").stream().map(Pod::uid).toList();
        kube.rollOut("web");
        assertThat(world.reaches(
                        Duration.ofMinutes(2),
                        () -> kube.pods("web").size() > 10
                                || kube.pods("web").stream().filter(Pod::ready).count() < 6))
                .isFalse();
        assertThat(kube.pods()).hasSize(8).allMatch(Pod::ready).noneMatch(pod -> before.contains(pod.uid()));
    }

    @Test
    void daemonSetsIgnoreACordonAndLeaveWithTheirNode() {
        kube.addNode(Node.builder("a", Resources.of(4000, Resources.GIB, 10))
                .cordoned(true)
                .build());
        kube.apply(Workload.daemonSet("agent", 100, 64));
        world.run(Duration.ofMinutes(1));
        assertThat(kube.podsOn("a")).hasSize(1);
        kube.deleteNode("a");
        world.run(Duration.ofMinutes(2));
        assertThat(kube.pods()).isEmpty();
    }

    @Test
    void volumeOfADeadNodeKeepsItsPodWaitingForMinutes() {
        kube.apply(Workload.statefulSet("db", 1, 100, 64).withVolume(true));
        addNodes("a");
        addNodes("b");
        kube.killKubelet("a");
        kube.deleteNode("a");
        world.run(Duration.ofMinutes(5));
        assertThat(kube.podsOn("b")).singleElement().matches(pod -> !pod.running());
        world.run(Duration.ofMinutes(3));
        assertThat(kube.allRunning()).isTrue();
        assertThat(kube.port().attachedVolumes()).containsOnlyKeys("b");
    }

    private void addNodes(String... names) {
        for (String name : names) {
            kube.addNode(Node.builder(name, Resources.of(4000, Resources.GIB, 20))
                    .labels(Map.of(Keys.ZONE, "us-east-1a"))
                    .build());
        }
        world.run(Duration.ofMinutes(1));
    }
}
