package sh.tenon.lab.disruption;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.DisruptionPolicy;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.Move;
import sh.tenon.lab.sim.kubernetes.Workload;

class DriftTest {
    private final DisruptionHarness fleet = DisruptionHarness.ofFullNodes(4, CapacityType.ON_DEMAND);
    private final Set<String> old = fleet.names();

    static Stream<Named<Consumer<DisruptionHarness>>> changes() {
        return Stream.of(
                Named.of("AMI", fleet -> fleet.simulation.ec2().releaseImage()),
                Named.of(
                        "Kubernetes version",
                        fleet -> fleet.simulation.account().upgrade("1.35")),
                Named.of("template", fleet -> fleet.template(template -> template.withLabels(Map.of("team", "a")))),
                Named.of("requirements", fleet -> fleet.require(Requirement.in(Keys.INSTANCE_FAMILY, "r5"))),
                Named.of(
                        "class",
                        fleet -> fleet.cluster.editClass(
                                "default",
                                spec -> spec.withPlain(NodeClass.PlainFields.UNSET.withDetailedMonitoring(true)))),
                Named.of(
                        "security groups",
                        fleet -> fleet.simulation.claims().forEach(claim -> addGroup(fleet, claim.instanceId()))),
                Named.of(
                        "placement group",
                        fleet -> fleet.simulation
                                .claims()
                                .forEach(claim -> fleet.simulation
                                        .ec2()
                                        .edit(
                                                claim.instanceId(),
                                                instance -> instance.withPlacementGroupId("pg-old")))),
                Named.of("DaemonSet", fleet -> fleet.kube.apply(Workload.daemonSet("agent", 1500, 256))));
    }

    @ParameterizedTest
    @MethodSource("changes")
    void rollsEveryNodeInsideTheBudget(Consumer<DisruptionHarness> change) {
        fleet.require(Requirement.in("karpenter.k8s.aws/instance-cpu", "4", "8"));
        fleet.policy(policy -> policy.withConsolidation(DisruptionPolicy.Consolidation.WHEN_EMPTY));
        fleet.budgets(DisruptionHarness.nodes(2));
        change.accept(fleet);
        fleet.simulation.run(Duration.ofMinutes(15));
        fleet.rest();
        assertThat(fleet.names()).as(fleet.simulation.toString()).doesNotContainAnyElementsOf(old);
        assertThat(fleet.causes()).filteredOn("drifted"::equals).hasSize(4);
        assertThat(fleet.mostGoing()).isLessThanOrEqualTo(2);
        assertThat(fleet.simulation.evictions()).hasSize(4);
        fleet.staysAsItIs();
    }

    @Test
    void leavesASubnetThatIsNoLongerSelected() {
        String subnet = fleet.simulation.claims().get(0).machine().subnetId();
        fleet.simulation
                .account()
                .resolveWith(resolved -> resolved.withSubnets(resolved.subnets().stream()
                        .filter(each -> !each.id().equals(subnet))
                        .toList()));
        fleet.simulation.awaitLookups();
        fleet.rest();
        assertThat(fleet.simulation.ec2().running())
                .hasSize(4)
                .noneMatch(instance -> instance.subnetId().equals(subnet));
    }

    @Test
    void waitsUntilANewImageIsOldEnough() {
        fleet.cluster.editClass("default", spec -> spec.withMinImageAge(Duration.ofMinutes(90)));
        fleet.simulation.ec2().releaseImage();
        fleet.staysAsItIs();
        fleet.simulation.run(DisruptionHarness.HOUR);
        assertThat(fleet.names()).doesNotContainAnyElementsOf(old);
    }

    @Test
    void ignoresWeightLimitsAndFieldsThatOnlyANewReleaseRecords() {
        fleet.cluster.editPool("default", pool -> pool.withWeight(7).withLimits(Map.of(Resources.NODES, 9L)));
        fleet.simulation.account().resolveWith(resolved -> {
            var fingerprint = new TreeMap<>(resolved.fingerprint());
            fingerprint.put("learnedLater", "abc");
            return resolved.withFingerprint(fingerprint);
        });
        fleet.staysAsItIs();
    }

    @Test
    void judgesNothingByAClassThatCannotBeLookedUp() {
        fleet.simulation.faults().fail("CloudProvider.resolve", PortFailure.Kind.UNREACHABLE);
        fleet.simulation.ec2().releaseImage();
        fleet.staysAsItIs();
    }

    @Test
    void haltsWhenTheNewImageCannotJoinAndGoesOnWithTheNext() {
        fleet.budgets(DisruptionBudget.percent(100));
        fleet.simulation.ec2().releaseBrokenImage();
        fleet.simulation.run(Duration.ofHours(6));
        assertThat(fleet.names()).containsAll(old);
        assertThat(fleet.simulation.evictions()).isEmpty();
        assertThat(fleet.simulation.ec2().launched()).hasSizeBetween(5, 8);
        assertThat(fleet.alarms()).anyMatch(alarm -> alarm.contains("halted"));
        fleet.simulation.ec2().releaseImage();
        fleet.simulation.awaitLookups();
        fleet.rest();
        assertThat(fleet.names()).hasSize(4).doesNotContainAnyElementsOf(old);
    }

    @Test
    void waitsOutAFailedLookUpOfTheClassRatherThanWasteAReplacement() {
        fleet.simulation.ec2().releaseImage();
        fleet.awaitMove(Move.Phase.LAUNCHING);
        fleet.simulation.run(Duration.ofSeconds(10));
        Runnable mend = fleet.simulation.faults().fail("CloudProvider.resolve", PortFailure.Kind.THROTTLED);
        fleet.simulation.run(Duration.ofSeconds(90));
        assertThat(fleet.simulation.evictions()).isEmpty();
        mend.run();
        fleet.rest();
        assertThat(fleet.steps("called-off")).isEmpty();
        assertThat(fleet.simulation.ec2().launched()).hasSize(8);
    }

    @Test
    void haltsWhenPodsThatWereReadyAreNotOnTheReplacement() {
        fleet.seeing(pods -> pods.map(pod -> fleet.simulation.claims().stream()
                        .anyMatch(claim ->
                                old.contains(claim.name()) && claim.hostName().equals(pod.nodeName()))
                ? pod
                : pod.withReady(false)));
        fleet.simulation.ec2().releaseImage();
        fleet.simulation.awaitLookups();
        fleet.simulation.run(Duration.ofMinutes(15));
        assertThat(fleet.simulation.evictions()).as(fleet.simulation.toString()).hasSize(1);
        assertThat(fleet.alarms()).anyMatch(alarm -> alarm.contains("not ready on replacement"));
    }

    @Test
    void haltsWhenReplacementsDriftTheSameWay() {
        fleet.simulation.every(
                Duration.ofMinutes(1),
                () -> fleet.simulation.ec2().running().forEach(instance -> addGroup(fleet, instance.id())));
        fleet.simulation.run(DisruptionHarness.HOUR);
        assertThat(fleet.simulation.ec2().launched()).hasSizeBetween(5, 8);
        assertThat(fleet.alarms()).anyMatch(alarm -> alarm.contains("security groups"));
        fleet.staysAsItIs();
    }

    @Test
    void passesProtectedPodsOnlyWithATerminationGracePeriod() {
        fleet.template(template -> template.withTerminationGracePeriod(Duration.ofMinutes(2)));
        fleet.kube.minAvailable("web", 4);
        fleet.staysAsItIs();
        fleet.cluster.deleteBudget("web");
        fleet.rest();
        Set<String> withDeadline = fleet.names();
        fleet.kube.minAvailable("web", 4);
        fleet.simulation.ec2().releaseImage();
        fleet.rest();
        assertThat(fleet.names()).doesNotContainAnyElementsOf(withDeadline);
    }

    private static void addGroup(DisruptionHarness fleet, String instanceId) {
        fleet.simulation
                .ec2()
                .edit(
                        instanceId,
                        instance -> instance.withSecurityGroupIds(
                                Stream.concat(instance.securityGroupIds().stream(), Stream.of("sg-organisation"))
                                        .distinct()
                                        .toList()));
    }
}
