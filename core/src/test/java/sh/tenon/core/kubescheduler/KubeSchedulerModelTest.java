package sh.tenon.core.kubescheduler;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.HostPort;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.cluster.NodeSelectorTerm;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodAffinityTerm;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.ScoringStrategy;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.TopologySpreadConstraint;
import sh.tenon.core.cluster.Weighted;
import sh.tenon.core.kubescheduler.framework.FilterFailure;
import sh.tenon.core.kubescheduler.framework.FilterFailure.Rule;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.StateNode;

class KubeSchedulerModelTest {
    private static final LabelSelector WEB = LabelSelector.of(Map.of("app", "web"));
    private static final PodSchedulingSpec PLAIN = PodSchedulingSpec.builder(
                    "shop", Resources.of(1000, Resources.GIB, 1))
            .labels(Map.of("app", "web"))
            .build();

    private final KubeSchedulerModel scheduler =
            new KubeSchedulerModel(List.of(host("a1"), host("a2"), host("b1")), Storage.NONE, Map.of());
    private int serial;

    @Test
    void refusesWhatDoesNotFitUntilRoomIsFreed() {
        Pod large = pod(PLAIN.withRequests(Resources.of(3500, 0, 1)));
        scheduler.bind(large, "a1");
        assertThat(scheduler.refusal(pod(PLAIN), "a1")).contains(new FilterFailure(Rule.RESOURCES, "cpu"));
        scheduler.unbind(large, "a1");
        assertThat(open(PLAIN)).containsExactly("a1", "a2", "b1");
        assertThat(open(PLAIN.withRequests(PLAIN.requests().with(Resources.NVIDIA_GPU, 1))))
                .isEmpty();
    }

    @Test
    void mostAllocatedPicksTheFullestNodeByTheWeightedResources() {
        scheduler.bind(pod(PLAIN.withRequests(Resources.of(2000, 2 * Resources.GIB, 1))), "a2");
        assertThat(scheduler.best(pod(PLAIN))).containsExactly("a1", "b1");
        scheduler.scoreBy(new ScoringStrategy(true, ScoringStrategy.DEFAULT.weights()));
        assertThat(scheduler.best(pod(PLAIN))).containsExactly("a2");
    }

    @Test
    void heedsTaintsSelectorsAndPorts() {
        scheduler.add(host("a1").withTaints(List.of(Taint.CORDON)));
        PodSchedulingSpec listening = PLAIN.withHostPorts(List.of(new HostPort(HostPort.ANY_ADDRESS, 80, "TCP")));
        scheduler.bind(pod(listening), "a2");
        assertThat(open(listening)).containsExactly("b1");
        assertThat(open(PLAIN.withNodeSelector(Map.of(Keys.ZONE, "a")))).containsExactly("a2");
    }

    @Test
    void appliesAntiAffinityInBothDirectionsWithinItsNamespaces() {
        PodSchedulingSpec loner = PLAIN.withLabels(Map.of()).withPodAntiAffinity(List.of(term(Keys.ZONE)));
        scheduler.bind(pod(loner), "a1");
        assertThat(open(PLAIN)).containsExactly("b1");
        assertThat(open(PLAIN.withNamespace("other"))).hasSize(3);
        scheduler.bind(pod(PLAIN), "b1");
        assertThat(open(loner)).containsExactly("a1", "a2");
        scheduler.remove("a1");
        assertThat(scheduler.refusal(pod(PLAIN), "a2")).isEmpty();
    }

    @Test
    void letsOnlyTheFirstOfAnAffineGroupGoAnywhere() {
        PodSchedulingSpec clingy = PLAIN.withPodAffinity(List.of(term(Keys.ZONE)));
        assertThat(open(clingy)).hasSize(3);
        assertThat(open(clingy.withLabels(Map.of()))).isEmpty();
        scheduler.bind(pod(clingy), "a2");
        assertThat(open(clingy)).containsExactly("a1", "a2");
    }

    @Test
    void spreadsOverTheDomainsThatThePolicyCounts() {
        scheduler.add(host("b1").withTaints(List.of(Taint.CORDON)));
        scheduler.bind(pod(PLAIN), "a1");
        assertThat(open(spread(new TopologySpreadConstraint(Keys.ZONE, 1, true, WEB, 1, true, false))))
                .isEmpty();
        assertThat(open(spread(new TopologySpreadConstraint(Keys.ZONE, 1, true, WEB, 1, true, true))))
                .containsExactly("a1", "a2");
        assertThat(open(spread(new TopologySpreadConstraint(Keys.ZONE, 1, true, WEB, 2, true, true))))
                .isEmpty();
    }

    @Test
    void heedsVolumeZonesAndAttachLimits() {
        var inZoneA = List.of(NodeSelectorTerm.of(Requirement.in(Keys.ZONE, "a")));
        scheduler.useStorage(new Storage(
                Map.of(
                        "shop/one", new Storage.VolumeClaim(Storage.EBS_DRIVER, "pv-1", inZoneA, null),
                        "shop/two", new Storage.VolumeClaim(Storage.EBS_DRIVER, "pv-2", inZoneA, null)),
                Map.of()));
        scheduler.bind(pod(PLAIN.withVolumeClaims(List.of("one"))), "a1");
        assertThat(open(PLAIN.withVolumeClaims(List.of("one")))).containsExactly("a1", "a2");
        assertThat(open(PLAIN.withVolumeClaims(List.of("two")))).containsExactly("a2");
        assertThat(open(PLAIN.withVolumeClaims(List.of("missing")))).isEmpty();
    }

    @Test
    void prefersTheEmptiestHostUnlessThePodPrefersAnother() {
        scheduler.bind(pod(PLAIN), "a1");
        assertThat(scheduler.best(pod(PLAIN))).containsExactly("a2", "b1");
        assertThat(scheduler.choose(
                        pod(PLAIN.withPreferredPodAffinity(List.of(new Weighted<>(1, term(Keys.HOSTNAME)))))))
                .contains("a1");
        var inZoneB = new Weighted<>(1, NodeSelectorTerm.of(Requirement.in(Keys.ZONE, "b")));
        assertThat(scheduler.best(pod(PLAIN.withPreferredNodeAffinity(List.of(inZoneB)))))
                .containsExactly("b1");
    }

    @Test
    void spreadsTheReplicasOfOneOwnerByDefault() {
        var owner = new Owner(Owner.REPLICA_SET, "web");
        scheduler.bind(pod(PLAIN).withOwner(owner), "a1");
        assertThat(scheduler.best(pod(PLAIN).withOwner(owner))).containsExactly("b1");
    }

    private List<String> open(PodSchedulingSpec spec) {
        return scheduler.hosts().stream()
                .map(StateNode::name)
                .filter(name -> scheduler.refusal(pod(spec), name).isEmpty())
                .toList();
    }

    private Pod pod(PodSchedulingSpec spec) {
        return Pod.builder("pod-" + serial++, spec).build();
    }

    private static PodSchedulingSpec spread(TopologySpreadConstraint spread) {
        return PLAIN.withSpreads(List.of(spread));
    }

    private static PodAffinityTerm term(String topologyKey) {
        return new PodAffinityTerm(topologyKey, WEB, List.of("shop"), LabelSelector.NOTHING);
    }

    /** The name's first letter is the zone. */
    private static StateNode host(String name) {
        Map<String, String> labels = Map.of(Keys.HOSTNAME, name, Keys.ZONE, name.substring(0, 1));
        return new StateNode(
                name,
                labels,
                List.of(),
                Resources.of(4000, 8 * Resources.GIB, 10),
                List.of(),
                true,
                Map.of(Storage.EBS_DRIVER, 1));
    }
}
