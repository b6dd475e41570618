package sh.tenon.core.device;

import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.core.pass.SnapshotBuilder.NOW;

import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.disruption.method.Decision;
import sh.tenon.core.disruption.method.consolidation.ConsolidationSearch;
import sh.tenon.core.disruption.move.Command;
import sh.tenon.core.disruption.policy.BlockedReasons;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.lifecycle.registration.UncordonGate;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.SnapshotBuilder;
import sh.tenon.core.provisioning.ProvisioningPlanner;
import sh.tenon.core.provisioning.launch.DeviceDiscovery;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.scheduling.SchedulingFixtures;
import sh.tenon.core.scheduling.model.SchedulingPlan;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.StoredItem;
import sh.tenon.core.state.observed.ObservedDevices;

/** Decisions about pods that claim FPGAs, of which nothing is known until a node has published some. */
class ResourceClaimsTest {
    private static final String DRIVER = "fpga.example.com";
    private static final DeviceObjects.ClaimSpec ONE = new DeviceObjects.ClaimSpec(
            List.of(new DeviceObjects.Request(List.of(new DeviceObjects.Alternative("fpga", List.of())), 1, false)),
            List.of());

    private final SnapshotBuilder cluster = new SnapshotBuilder();
    private final List<DeviceObjects.ResourceSlice> slices = new ArrayList<>();
    private final Map<String, DeviceObjects.ResourceClaim> claims = new HashMap<>();

    @Test
    void buysNothingUntilANodeHasPublishedSuchDevicesAndThenBuysThatType() {
        cluster.pending(pods("train", 3));
        assertThat(plan().unschedulable())
                .hasSize(3)
                .allMatch(entry -> entry.reason().contains("no pool's nodes are known to have any"));

        cluster.node("a", "m.8", List.of());
        publish("a", 2);
        var fresh = new SnapshotBuilder().pending(pods("train", 3)).devices(objects());
        SnapshotBuilder.written(DeviceDiscovery.learn(snapshot())).forEach(fresh::stored);
        assertThat(Scheduler.solve(ProvisioningPlanner.problem(fresh.build())).nodes())
                .map(node -> node.first().type().name())
                .containsExactly("m.8", "m.8");
    }

    @Test
    void learnsFromTheNewestNodeOnceAndForgetsItsUuids() {
        cluster.node("a", "m.8", List.of()).node("b", "m.8", List.of()).editNode("a", node -> node.withCreatedAt(NOW));
        publish("a", 1);
        publish("b", 4);
        List<StoredItem> learnt = SnapshotBuilder.written(DeviceDiscovery.learn(snapshot()));
        assertThat(((ObservedDevices) learnt.get(0)).devices())
                .singleElement()
                .satisfies(device ->
                        assertThat(device.attributes().get("uuid").value()).isEmpty());
        learnt.forEach(cluster::stored);
        assertThat(DeviceDiscovery.learn(snapshot())).isEmpty();
    }

    @Test
    void countsOnlyTheDevicesThatAreFreeAndUntainted() {
        running("a", "m.8", pods("old", 1), 3);
        slices.replaceAll(slice ->
                new DeviceObjects.ResourceSlice(DRIVER, "a", 1, 1, "a", slice.devices(), Set.of(DRIVER + "/a/2")));
        cluster.pending(pods("train", 2));
        assertThat(plan().placements()).hasSize(1);
    }

    @Test
    void countsNoDeviceOfAPoolThatIsIncompleteOrOutdated() {
        cluster.node("a", "m.8", List.of()).pending(pods("train", 1)).stored(known("m.8", 1));
        publish("a", 1);
        assertThat(plan().placements()).hasSize(1);
        slices.add(new DeviceObjects.ResourceSlice(DRIVER, "a", 2, 2, "a", devices("a", 1), Set.of()));
        assertThat(plan().placements()).isEmpty();
    }

    @Test
    void buysNoSecondNodeForAPodWhoseClaimWasAllocatedSinceItWasRead() {
        List<Pod> pods = pods("train", 1);
        cluster.node("a", "m.8", List.of()).pending(pods).stored(known("m.8", 1));
        publish("a", 1);
        allocate("own", pods, "a", 0);
        assertThat(plan().placements()).containsValue("a");
    }

    @Test
    void aNewNodeKeepsItsPodsAndIsNotInitializedUntilItsDriverHasPublished() {
        cluster.node("a", "m.8", List.of())
                .claim(
                        "a",
                        claim -> claim.with()
                                .phase(NodeClaim.Phase.OPEN)
                                .openedAt(NOW)
                                .awaitedDrivers(List.of(DRIVER))
                                .build())
                .pending(pods("train", 2))
                .stored(known("m.8", 2));
        assertThat(plan().placements()).hasSize(2);
        assertThat(lacks()).hasValueSatisfying(lack -> assertThat(lack).contains(DRIVER));
        publish("a", 1);
        assertThat(lacks()).isEmpty();
        assertThat(plan().placements()).hasSize(1);
    }

    @ParameterizedTest
    @CsvSource({"1, false", "2, true"})
    void consolidatesOntoANodeOnlyIfItHasAFreeDevice(int devices, boolean moves) {
        running("a", "m.8", pods("one", 1), devices);
        running("b", "m.8", pods("two", 1), devices);
        assertThat(consolidate().move() != null).isEqualTo(moves);
    }

    @Test
    void replacesANodeOnlyByATypeThatHasTheDevices() {
        running("a", "m.16", pods("train", 2), 2);
        cluster.stored(known("c.4", 1)).stored(known("m.8", 2));
        assertThat(((Command.StartMove) consolidate().move()).plan().replacements())
                .map(node -> node.first().type().name())
                .containsExactly("c.4", "c.4");
    }

    @Test
    void podsThatShareAnAllocatedClaimAreHeldToItsNode() {
        List<Pod> sharing = SchedulingFixtures.replicas(
                3, claiming("serve", new PodSchedulingSpec.ResourceClaim("fpga", "shared", false)));
        cluster.node("a", "m.16", sharing.subList(0, 2)).stored(known("c.4", 1));
        publish("a", 1);
        allocate("shared", sharing.subList(0, 2), "a", 0);
        assertThat(consolidate().move()).isNull();
        cluster.pending(sharing.subList(2, 3));
        assertThat(plan().unschedulable())
                .singleElement()
                .matches(entry -> entry.reason().contains("is in use on node a"));
    }

    @Test
    void buysNothingForAPodWhoseClaimAQuotaHasKeptFromBeingMade() {
        List<Pod> pods = pods("train", 3);
        claims.put(
                "shop/made",
                new DeviceObjects.ResourceClaim(ONE, pods.get(1).uid() + "/fpga", List.of(), "", List.of()));
        Snapshot snapshot = cluster.stored(known("c.4", 1))
                .pending(pods.subList(0, 1))
                .untried(pods.subList(1, 3))
                .devices(objects())
                .build();
        SchedulingPlan plan = Scheduler.solve(ProvisioningPlanner.problem(snapshot));
        assertThat(plan.nodes()).hasSize(2);
        assertThat(plan.unschedulable())
                .singleElement()
                .matches(entry -> entry.reason().contains("no claim has been made"));
    }

    @Test
    void countsOnNoDeviceThatAnInitializedNodeHasNotPublished() {
        cluster.node("a", "m.8", List.of())
                .editNode("a", node -> node.withCreatedAt(NOW))
                .pending(pods("train", 1))
                .stored(known("m.8", 1));
        assertThat(plan().placements()).isEmpty();
    }

    @Test
    void saysWhyClaimsCouldNotBeRead() {
        Snapshot snapshot = cluster.pending(pods("train", 1))
                .devices(DeviceObjects.unavailable("the cluster is old"))
                .build();
        assertThat(Scheduler.solve(ProvisioningPlanner.problem(snapshot)).unschedulable())
                .map(Unschedulable::reason)
                .containsExactly("Tenon cannot plan for: resource claims, since the cluster is old");
    }

    private static List<Pod> pods(String app, int count) {
        return SchedulingFixtures.replicas(
                count, claiming(app, new PodSchedulingSpec.ResourceClaim("fpga", "one", true)));
    }

    private static PodSchedulingSpec claiming(String app, PodSchedulingSpec.ResourceClaim claim) {
        return SchedulingFixtures.spec(app, 1, 1)
                .withResourceClaims(List.of(claim))
                .withUnsupported(List.of(PodSchedulingSpec.CLAIMS_NOT_READ));
    }

    private void running(String node, String type, List<Pod> pods, int devices) {
        cluster.node(node, type, pods);
        publish(node, devices);
        for (int i = 0; i < pods.size(); i++) allocate(pods.get(i).name(), pods.subList(i, i + 1), node, i);
    }

    private void publish(String node, int count) {
        slices.add(new DeviceObjects.ResourceSlice(DRIVER, node, 1, 1, node, devices(node, count), Set.of()));
    }

    private void allocate(String claim, List<Pod> pods, String node, int device) {
        claims.put(
                "shop/" + claim,
                new DeviceObjects.ResourceClaim(
                        ONE,
                        "",
                        List.of(DRIVER + "/" + node + "/" + device),
                        node,
                        pods.stream().map(Pod::uid).toList()));
    }

    private static List<Device> devices(String node, int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> new Device(
                        DRIVER,
                        node + "/" + i,
                        Map.of("uuid", new Device.Attribute("string", "FPGA-" + new UUID(7, i))),
                        Map.of(),
                        false))
                .toList();
    }

    private static ObservedDevices known(String type, int count) {
        return new ObservedDevices("default", type, "", devices("new", count), Instant.EPOCH);
    }

    private DeviceObjects objects() {
        return new DeviceObjects(Map.of("fpga", List.of()), Map.of("shop/one", ONE), claims, slices, null);
    }

    private Snapshot snapshot() {
        return cluster.devices(objects()).build();
    }

    private SchedulingPlan plan() {
        return Scheduler.solve(ProvisioningPlanner.problem(snapshot()));
    }

    private Optional<String> lacks() {
        Snapshot snapshot = snapshot();
        return UncordonGate.lacks(
                snapshot.cluster().nodes().get("a"), snapshot.claims().get(0), snapshot);
    }

    private Decision consolidate() {
        Snapshot snapshot = snapshot();
        return ConsolidationSearch.plan(
                snapshot, Candidate.all(snapshot), slice -> () -> false, new BlockedReasons(), true);
    }
}
