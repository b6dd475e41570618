package sh.tenon.lab.cases;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.core.pool.ProvisioningRequest.BOOKING_EXPIRED;
import static sh.tenon.core.pool.ProvisioningRequest.FAILED;
import static sh.tenon.core.pool.ProvisioningRequest.PROVISIONED;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodAffinityTerm;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.nodeclass.SelectorTermBuilder;
import sh.tenon.core.pool.NodeOverlay;
import sh.tenon.core.pool.PriceRule;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.core.pool.ProvisioningRequestBuilder;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.Booking;
import sh.tenon.core.state.PassStatus;
import sh.tenon.lab.sim.PortInterceptor;
import sh.tenon.lab.sim.TestSimulation;
import sh.tenon.lab.sim.aws.SimEc2;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.kubernetes.Workload;

class ProvisioningRequestTest {
    private static final String GPU = "nvidia.com/gpu";
    private static final Workload JOB = Workload.deployment("train", 8, 2000, 4096)
            .shaped(spec -> spec.withRequests(spec.requests().with(GPU, 1)))
            .annotated(Keys.CONSUME_REQUEST, "train");
    private static final Workload IN_ONE_ZONE = JOB.shaped(spec -> spec.withPodAffinity(
            List.of(new PodAffinityTerm(Keys.ZONE, JOB.selector(), List.of("default"), LabelSelector.NOTHING))));

    private TestSimulation simulation = TestSimulation.withDefaultPool(7);

    private ProvisioningRequest request(String name, Workload... podSets) {
        return ProvisioningRequestBuilder.builder()
                .namespace("default")
                .name(name)
                .uid("")
                .createdAt(simulation.now())
                .podSets(Stream.of(podSets)
                        .map(set -> new ProvisioningRequest.PodSet(set.spec(), set.replicas()))
                        .toList())
                .buys(true)
                .retries(true)
                .validUntil(simulation.now().plus(ProvisioningRequest.VALID_FOR))
                .build();
    }

    private void ask(Workload... podSets) {
        simulation.kube().apply(request("train", podSets));
    }

    private void stock(String zone, int instances) {
        simulation.ec2().stock(SimEc2.ANY, zone, SimEc2.ANY, instances);
    }

    private Optional<Condition> holds(String type) {
        return simulation.kube().requests.get("train").holds(type);
    }

    private Condition await(String type) {
        simulation.runUntil(type, ofMinutes(40), () -> holds(type).isPresent());
        return holds(type).orElseThrow();
    }

    private String message(String request) {
        return simulation.kube().requests.get(request).conditions().get(1).message();
    }

    private List<Instance> running() {
        return simulation.ec2().running();
    }

    private void theJobStartsAtOnce(Workload... job) {
        int launched = simulation.ec2().launched().size();
        simulation.kube().apply(job);
        simulation.run(ofSeconds(3));
        assertThat(simulation.kube().pending()).isEmpty();
        assertThat(await(BOOKING_EXPIRED).reason()).isEqualTo("CapacityBookingConsumed");
        assertThat(simulation.ec2().launched()).hasSize(launched);
    }

    @Test
    void eightInStockAreKeptEmptyUntilTheJobArrivesAndGoAfterIt() {
        stock(SimEc2.ANY, 8);
        ask(JOB);

        assertThat(await(PROVISIONED).reason()).isEqualTo("CapacityIsProvisioned");
        assertThat(simulation.kube().nodes()).hasSize(8).allMatch(node -> node.ready() && !node.cordoned());
        simulation.run(ofMinutes(9));
        assertThat(running()).hasSize(8);
        assertThat(simulation
                        .table()
                        .items(PassStatus.class)
                        .get(0)
                        .kept()
                        .get("it is booked for ProvisioningRequest default/train"))
                .hasSize(8);

        theJobStartsAtOnce(JOB);
        simulation.kube().delete("train");
        simulation.run(ofMinutes(15));
        assertThat(running()).isEmpty();
        assertThat(simulation.table().items(Booking.class)).isEmpty();
        assertThat(simulation.audit(AuditRecord.Kind.REQUEST))
                .map(AuditRecord::trigger)
                .containsExactly("provisioning", "provisioned", "expired");
    }

    @Test
    void fiveOfEightAreGivenBackWithinSecondsAndTheRequestSucceedsOnceThereIsStock() {
        stock(SimEc2.ANY, 5);
        ask(JOB);

        simulation.run(ofSeconds(15));

        assertThat(simulation.ec2().launched()).hasSize(5);
        assertThat(running()).isEmpty();
        assertThat(message("train"))
                .contains(
                        "room for only 5 of its 8 pods",
                        "InsufficientInstanceCapacity",
                        "gave back the 5 nodes",
                        "the next try");
        assertThat(holds(FAILED)).isEmpty();

        stock(SimEc2.ANY, 8);
        await(PROVISIONED);
        theJobStartsAtOnce(JOB);
    }

    @Test
    void aShortageThatLastsADayCostsLittle() {
        simulation.every(ofSeconds(30), () -> stock(SimEc2.ANY, 5));
        stock(SimEc2.ANY, 5);
        ask(JOB);

        simulation.run(Duration.ofDays(1));

        // Five such nodes cost $120 a day.
        assertThat(simulation.ec2().dollars()).isBetween(1.0, 4.0);
    }

    @Test
    void podsThatComeEarlyGetNoNodesOfTheirOwnAndAreToldWhy() {
        stock(SimEc2.ANY, 5);
        simulation.kube().apply(request("train", JOB).withRetries(false));
        simulation.kube().apply(JOB);

        assertThat(await(FAILED).reason()).isEqualTo("CapacityIsNotFound");
        simulation.ec2().restock();
        simulation.run(ofMinutes(10));

        assertThat(simulation.ec2().launched()).hasSize(5);
        assertThat(running()).isEmpty();
        assertThat(simulation.table().items(PassStatus.class).get(0).waiting())
                .singleElement()
                .matches(waiting -> waiting.count() == 8
                        && waiting.reason().contains("ProvisioningRequest default/train has failed"));
    }

    @Test
    void noPodStartsUntilEveryNodeHasJoined() {
        ask(JOB);
        simulation.kube().apply(JOB);
        simulation.runUntil("the launch", ofMinutes(1), () -> running().size() == 8);
        simulation.run(ofSeconds(20));
        simulation.ec2().terminate(running().get(0).id());

        simulation.runUntil(
                "a pod is bound",
                ofMinutes(10),
                () -> simulation.kube().pods("train").stream().anyMatch(pod -> pod.nodeName() != null));

        assertThat(simulation.kube().nodes()).filteredOn(Node::ready).hasSize(8);
        await(BOOKING_EXPIRED);
        assertThat(holds(PROVISIONED)).isPresent();
        assertThat(simulation.ec2().launched()).hasSize(9);
    }

    @Test
    void podsThatMayUseAnyZoneGetTheStockOfSeveral() {
        Defaults.ZONES.forEach(zone -> stock(zone, 3));
        ask(JOB);

        await(PROVISIONED);

        assertThat(simulation.ec2().launched()).hasSize(8);
        theJobStartsAtOnce(JOB);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void podsThatShareAZoneGetTheOneThatHasThemAll(boolean byAffinity) {
        stock("us-east-1a", 5);
        stock("us-east-1b", 7);
        simulation.kube().apply(request("train", byAffinity ? IN_ONE_ZONE : JOB).withOneZone(!byAffinity));

        await(PROVISIONED);

        assertThat(simulation.ec2().launched()).hasSize(5 + 7 + 8);
        assertThat(running()).hasSize(8).allMatch(instance -> instance.zone().equals("us-east-1c"));
        assertThat(simulation.kube().statuses.get("train").fields())
                .containsEntry("provisioningClassDetails", Map.of("zone", "us-east-1c"));
        theJobStartsAtOnce(IN_ONE_ZONE);
    }

    @ParameterizedTest
    @CsvSource({"true, 1", "false, 2"})
    void onlyAClusterPlacementGroupKeepsItsNodesToOneZone(boolean cluster, int zones) {
        simulation
                .cluster()
                .editClass(
                        "default",
                        spec -> spec.withPlacementGroup(
                                SelectorTermBuilder.builder().id("pg-1").build()));
        simulation.account().resolveWith(resolved -> resolved.withClusterPlacement(cluster));
        simulation
                .cluster()
                .editPool(
                        "default",
                        pool -> pool.withRequirements(List.of(
                                Requirement.in(Keys.CAPACITY_TYPE, "on-demand"),
                                Requirement.in(Keys.INSTANCE_TYPE, "g5.xlarge"))));
        stock("us-east-1a", 5);
        ask(JOB);

        await(PROVISIONED);

        assertThat(running()).hasSize(8).allMatch(instance -> "pg-1".equals(instance.placementGroupId()));
        assertThat(running().stream().map(Instance::zone).distinct()).hasSize(zones);
    }

    @Test
    void eachZoneIsTriedOnceBeforeTheRequestFails() {
        Defaults.ZONES.forEach(zone -> stock(zone, 5));
        simulation.kube().apply(request("train", IN_ONE_ZONE).withRetries(false));

        assertThat(await(FAILED).message()).contains("only 5 of its 8 pods in us-east-1c", "no other zone");
        simulation.run(ofSeconds(10));

        assertThat(simulation.ec2().launched()).hasSize(15);
        assertThat(running()).isEmpty();
    }

    @Test
    void aLimitThatAdmitsOnlySomeLaunchesNoneAndTwoRequestsDoNotShareIt() {
        simulation.cluster().editPool("default", pool -> pool.withLimits(Map.of(GPU, 12L)));
        ask(JOB);
        simulation.kube().apply(request("waits", JOB));

        await(PROVISIONED);
        simulation.run(ofMinutes(2));

        assertThat(simulation.ec2().launched()).hasSize(8);
        assertThat(message("waits")).contains("only 4 of its 8 pods", "limit");

        simulation.kube().requests.remove("train");
        simulation.runUntil(
                "the other's turn",
                ofMinutes(3),
                () -> simulation.kube().requests.get("waits").holds(PROVISIONED).isPresent());
        assertThat(simulation.ec2().launched()).hasSize(8);
    }

    @Test
    void nodesOfAJobThatNeverComesGoEvenFromAPoolThatKeepsEmptyNodes() {
        simulation
                .cluster()
                .editPool(
                        "default", pool -> pool.withDisruption(pool.disruption().withConsolidateAfter(null)));
        ask(JOB);
        Instant provisioned = await(PROVISIONED).since();

        Condition expired = await(BOOKING_EXPIRED);

        assertThat(expired.reason()).isEqualTo("CapacityReservationTimeExpired");
        assertThat(Duration.between(provisioned, expired.since())).isBetween(ofSeconds(595), ofSeconds(605));
        simulation.run(ofMinutes(10));
        assertThat(running()).isEmpty();
    }

    @Test
    void aRequestThatIsDeletedGivesBackItsStartingNodes() {
        ask(JOB);
        simulation.runUntil("the launch", ofMinutes(1), () -> running().size() == 8);

        simulation.kube().requests.clear();
        simulation.run(ofSeconds(10));

        assertThat(running()).isEmpty();
    }

    @Test
    void aBookedNodeThatIsLostIsReplacedOrElseTheRequestFails() {
        stock(SimEc2.ANY, 9);
        ask(JOB);
        await(PROVISIONED);

        simulation.ec2().interrupt(running().get(0).id());
        simulation.run(ofMinutes(3));
        assertThat(simulation.kube().nodes()).hasSize(8).noneMatch(Node::cordoned);

        simulation.ec2().interrupt(running().get(0).id());
        assertThat(await(FAILED).reason()).isEqualTo("FailedToBookCapacity");
        assertThat(holds(PROVISIONED)).isEmpty();
        simulation.run(ofMinutes(10));
        assertThat(running()).isEmpty();
    }

    @Test
    void nodesThatNeverJoinFailTheRequestAndAreNotBoughtAgain() {
        simulation.ec2().releaseBrokenImage();
        ask(JOB);

        assertThat(await(FAILED).message()).contains("did not join");
        simulation.run(ofMinutes(30));

        assertThat(simulation.ec2().launched()).hasSize(8);
        assertThat(running()).isEmpty();
    }

    @Test
    void podSetsOfSeveralSizesAreBoughtForOnceAndOtherPodsGetNodesOfTheirOwn() {
        Workload launcher = Workload.deployment("launcher", 1, 500, 512).annotated(Keys.CONSUME_REQUEST, "train");
        Workload workers = Workload.deployment("workers", 30, 3000, 2048).annotated(Keys.CONSUME_REQUEST, "train");
        ask(launcher, workers);
        simulation.run(ofSeconds(10));
        int booked = running().size();
        simulation.kube().apply(Workload.deployment("web", 1, 100, 128));
        simulation.run(ofSeconds(10));
        assertThat(running()).hasSize(booked + 1);

        await(PROVISIONED);
        simulation.run(ofMinutes(5));

        theJobStartsAtOnce(workers, launcher);
    }

    @Test
    void checkingCapacityBooksRunningNodesAndBuysNone() {
        simulation.kube().apply(request("train", JOB).withBuys(false));
        simulation.run(ofMinutes(2));
        assertThat(message("train")).contains("only 0 of its 8 pods", "buys no nodes");
        assertThat(running()).isEmpty();

        simulation.kube().apply(JOB.withName("earlier").withAnnotations(Map.of()));
        simulation.settle();
        simulation
                .cluster()
                .editPool(
                        "default", pool -> pool.withDisruption(pool.disruption().withConsolidateAfter(ofMinutes(3))));
        simulation.kube().delete("earlier");

        assertThat(await(PROVISIONED).reason()).isEqualTo("CapacityIsFound");
        simulation.run(ofMinutes(8));
        theJobStartsAtOnce(JOB);
    }

    @Test
    void aRequestEndsAtItsDeadlineWithTheLastReason() {
        stock(SimEc2.ANY, 0);
        simulation
                .kube()
                .apply(request("train", JOB).withValidUntil(simulation.now().plusSeconds(100)));

        Condition failed = await(FAILED);

        assertThat(failed.reason()).isEqualTo("Expired");
        assertThat(failed.message()).contains("out of stock");
        assertThat(simulation.elapsed()).isLessThan(ofSeconds(105));
    }

    @Test
    void consolidationEvictsNoPodIntoBookedRoomAndNoPodOfTheJob() {
        Workload workers = Workload.deployment("workers", 2, 3000, 2048).annotated(Keys.CONSUME_REQUEST, "train");
        simulation.kube().apply(Workload.deployment("web", 2, 100, 128), Workload.deployment("large", 1, 14000, 1024));
        simulation.settle();
        simulation
                .cluster()
                .editPool(
                        "default", pool -> pool.withDisruption(pool.disruption().withConsolidateAfter(null)));
        ask(workers);
        await(PROVISIONED);

        simulation.kube().delete("large");
        simulation
                .cluster()
                .editPool(
                        "default", pool -> pool.withDisruption(pool.disruption().withConsolidateAfter(Duration.ZERO)));
        simulation.run(ofMinutes(8));
        assertThat(simulation.evictions()).isEmpty();

        simulation.kube().apply(workers);
        await(BOOKING_EXPIRED);
        List<String> started =
                simulation.kube().pods("workers").stream().map(Pod::uid).toList();
        simulation
                .kube()
                .overlays
                .put(
                        "cheap",
                        new NodeOverlay(
                                "cheap",
                                1,
                                0,
                                new PriceRule(
                                        List.of(Requirement.in("karpenter.k8s.aws/instance-category", "r")), 0.1, 0),
                                null,
                                "",
                                List.of()));
        simulation.run(ofMinutes(30));
        assertThat(simulation.kube().pods("workers")).map(Pod::uid).isEqualTo(started);
    }

    @Test
    void aLaunchThatIsThrottledForLongIsTriedAgainLater() {
        Runnable answering = simulation.faults().fail("CloudProvider.launch", PortFailure.Kind.THROTTLED);
        ask(JOB);
        simulation.run(ofMinutes(12));
        answering.run();

        await(PROVISIONED);

        assertThat(running()).hasSize(8);
    }

    @Test
    void aLostTableCostsNoBookedNode() {
        ask(JOB);
        await(PROVISIONED);

        simulation.table().lose();
        simulation.run(ofMinutes(8));

        assertThat(running()).hasSize(8);
        theJobStartsAtOnce(JOB);
    }

    /** Each run kills one pass, just after the next of the calls that change something. */
    @ParameterizedTest
    @ValueSource(ints = {5, 8})
    void aCrashAfterAnyWriteChangesNoOutcome(int inStock) {
        for (int crashAt = 1; ; crashAt++) {
            simulation = TestSimulation.withDefaultPool(crashAt);
            var left = new AtomicInteger(crashAt);
            PortInterceptor calls = simulation.calls();
            calls.once(
                    call -> Stream.of(
                                            "Store.commit",
                                            "CloudProvider.launch",
                                            "CloudProvider.templates",
                                            "Cluster.delete",
                                            "CloudProvider.terminate",
                                            "Cluster.update",
                                            "Cluster.reportOthers")
                                    .anyMatch(call::is)
                            && left.decrementAndGet() == 0,
                    (call, next) -> {
                        next.proceed(call);
                        return calls.crash();
                    });
            stock(SimEc2.ANY, inStock);
            simulation.kube().apply(request("train", JOB).withRetries(false));

            await(inStock == 8 ? PROVISIONED : FAILED);
            boolean crashed = left.get() <= 0;
            simulation.run(ofMinutes(4));

            assertThat(simulation.ec2().launched()).as("crash %d", crashAt).hasSize(inStock);
            assertThat(running()).as("crash %d", crashAt).hasSize(inStock == 8 ? 8 : 0);
            if (!crashed) {
                assertThat(crashAt).isGreaterThan(8);
                return;
            }
        }
    }
}
