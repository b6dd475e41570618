package sh.tenon.lab.cases;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.Toleration;
import sh.tenon.core.cluster.TopologySpreadConstraint;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.pool.DisruptionPolicy;
import sh.tenon.core.pool.Headroom;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.SleepSchedule;
import sh.tenon.core.pool.SleepSettings;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.lab.sim.PortInterceptor;
import sh.tenon.lab.sim.TestSimulation;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.invariant.InvariantChecker;
import sh.tenon.lab.sim.invariant.SleepInvariants;
import sh.tenon.lab.sim.kubernetes.Eviction;
import sh.tenon.lab.sim.kubernetes.Workload;
import sh.tenon.testkit.TestTier;

class SleepTest {
    private static final String DNS = "kube-system/coredns";
    private static final Workload GATE =
            Workload.deployment("gate", 2, 100, 128).shaped(spec -> spec.withNamespace("policy"));
    private static final Workload JOB =
            Workload.deployment("job", 1, 1500, 1024).annotated(Keys.DO_NOT_DISRUPT, "true");
    /** The simulation starts at 01:00 on a Monday in Berlin. */
    private static final SleepSchedule NIGHTS =
            new SleepSchedule("0 2 * * *", "0 8 * * *", "Europe/Berlin", ofMinutes(10), ofMinutes(5), false);

    private final Case dev = Case.of("coredns-holds-the-last-node");
    private final TestSimulation simulation = dev.simulation;

    @Test
    void reachesZeroNodesPastTheBudgetOfCoreDnsAndComesBack() {
        dev.settled();
        Instant told = simulation.now();
        sleep(false);
        awaitZeroNodes();
        assertThat(simulation.evictions())
                .filteredOn(Eviction::forced)
                .singleElement()
                .satisfies(last -> assertThat(last.at()).isBetween(told.plusSeconds(300), told.plusSeconds(310)));
        assertThat(simulation.audit(AuditRecord.Kind.TERMINATED))
                .extracting(AuditRecord::trigger)
                .containsOnly("sleep");

        int launched = simulation.ec2().launched().size();
        simulation.run(ofHours(12));
        assertThat(simulation.ec2().launched()).hasSize(launched);
        assertThat(dev.status().sleep().state()).isEqualTo("asleep");
        assertThat(dev.kube.pending())
                .hasSize(2)
                .allSatisfy(pod -> assertThat(dev.explain(pod))
                        .contains("The cluster is asleep by `tenon sleep`, until `tenon wake`"));

        wake();
        dev.settled();
        assertThat(dev.status().sleep().state()).isEqualTo("awake");
        assertNothingAlarmed();
    }

    @Test
    void followsAScheduleAndIsReadyByItsHour() {
        addShop();
        tell(SleepSettings.NONE.withSchedule(NIGHTS));
        runTo("00:59:59");
        assertThat(dev.kube.allRunning()).as("%s", simulation).isTrue();
        assertThat(dev.status().sleep().lines())
                .containsExactly("The next sleep begins Mon 2026-01-05 02:00 Europe/Berlin, for default.");
        runTo("06:49:59");
        assertThat(dev.instances()).isEmpty();
        assertThat(dev.status().sleep().lines())
                .containsExactly(
                        "The cluster is asleep on the cluster's schedule, until Mon 2026-01-05 08:00 Europe/Berlin.");
        runTo("06:50:10");
        Set<String> bought = dev.instances();
        runTo("07:00:00");
        assertThat(dev.instances()).isEqualTo(bought);
        assertThat(dev.kube.allRunning()).as("%s", simulation).isTrue();
        assertNothingAlarmed();
    }

    @Test
    void aCommandHoldsUntilTheSchedulesNextTurn() {
        dev.settled();
        tell(SleepSettings.NONE.withSchedule(NIGHTS).sleeping(simulation.now(), ofMinutes(1), false));
        runTo("00:30:00");
        assertThat(dev.instances()).isEmpty();
        runTo("07:00:00");
        assertThat(dev.kube.allRunning()).as("%s", simulation).isTrue();
        simulation.run(ofHours(19));
        assertThat(dev.instances()).isEmpty();
        tell(SleepSettings.NONE.withSchedule(NIGHTS).woken(simulation.now()));
        simulation.run(ofHours(1));
        assertThat(dev.kube.allRunning()).as("%s", simulation).isTrue();
        simulation.run(ofHours(23));
        assertThat(dev.instances()).isEmpty();
    }

    @Test
    void stopsPodsInOrderAndSystemPodsOnlyOnceVolumesAreDetached() {
        addShop();
        var order = new ArrayList<String>();
        simulation.onEviction(eviction -> {
            Pod pod = eviction.pod();
            assertThat(dev.kube.pods())
                    .filteredOn(other ->
                            other.nodeName() != null && !other.workload().equals(pod.workload()))
                    .noneMatch(other -> order.contains(other.workload()));
            if (!pod.namespace().equals("default"))
                assertThat(dev.kube.attachedVolumes()).isEmpty();
            order.add(pod.workload());
        });
        sleep(false);
        awaitZeroNodes();
        assertThat(order.stream().distinct()).containsExactly("default/web", "default/db", DNS, "policy/gate");
        assertThat(dev.kube.pending()).hasSize(order.size());
        assertNothingAlarmed();
    }

    @Test
    void buysTheWholeFleetAtOnceForPodsThatASleepingWebhookRefuses() {
        addShop();
        List<String> zones = dev.kube.pods("db").stream()
                .map(pod -> dev.kube.node(pod.nodeName()).labels().get(Keys.ZONE))
                .toList();
        assertThat(zones).doesNotHaveDuplicates();
        sleep(false);
        awaitZeroNodes();
        dev.kube.pending().stream()
                .filter(pod -> pod.namespace().equals("default"))
                .forEach(dev.kube::delete);
        simulation.run(ofHours(8));
        assertThat(dev.kube.pods("db")).isEmpty();

        wake();
        simulation.run(ofSeconds(15));
        assertThat(simulation.ec2().running()).extracting(Instance::zone).containsAll(zones);
        assertThat(simulation.audit(AuditRecord.Kind.LAUNCH))
                .filteredOn(launch -> launch.trigger().equals("waking"))
                .flatMap(AuditRecord::pods)
                .hasSize(13);
        int terminations = simulation.audit(AuditRecord.Kind.TERMINATION).size();
        simulation.settle();
        assertThat(simulation.audit(AuditRecord.Kind.TERMINATION)).hasSize(terminations);
        assertNothingAlarmed();
    }

    @Test
    void aProtectedPodKeepsItsNodeAndTheSystemUntilItIsDone() {
        addShop();
        dev.kube.apply(JOB);
        dev.settled();
        Pod job = dev.kube.pods("job").get(0);
        sleep(false);
        simulation.run(ofHours(1));
        assertThat(dev.kube.pods("job")).extracting(Pod::uid).containsExactly(job.uid());
        assertThat(Stream.of("job", DNS, "policy/gate", "web", "db").map(dev::ready))
                .containsExactly(1, 1, 1, 0, 0);
        assertThat(simulation.claims())
                .allSatisfy(claim -> assertThat(dev.explain(claim)).contains("It stays, as "));
        assertThat(dev.status().sleep().kept().get(job.nodeName())).contains(job.key(), Keys.DO_NOT_DISRUPT);

        dev.kube.delete("job");
        awaitZeroNodes();
        assertNothingAlarmed();
    }

    @Test
    void whatAProtectedPodNeedsGetsANewNodeIfItLosesItsOwn() {
        dev.settled();
        dev.kube.apply(JOB.shaped(spec -> spec.withRequests(Resources.of(3500, Resources.GIB, 1))));
        dev.settled();
        sleep(false);
        simulation.run(ofMinutes(15));
        Pod dns = dev.kube.pods(DNS).stream().filter(Pod::ready).findFirst().orElseThrow();
        assertThat(dns.nodeName()).isNotEqualTo(dev.kube.pods("job").get(0).nodeName());
        int launched = simulation.ec2().launched().size();
        simulation.ec2().terminate(dev.kube.node(dns.nodeName()).instanceId());
        simulation.run(ofHours(1));
        assertThat(dev.ready(DNS)).isEqualTo(1);
        assertThat(simulation.ec2().launched()).hasSize(launched + 1);
    }

    @ParameterizedTest
    @CsvSource({"annotated, do-not-disrupt", "bare, would not come back", "local, would be lost"})
    void onlyForceStopsAPodThatWouldLoseSomething(String kind, String why) {
        dev.kube.localVolumes(1);
        dev.kube.apply(
                switch (kind) {
                    case "bare" -> TestSimulation.barePods("job", 1, 100, 128);
                    case "local" -> Workload.statefulSet("job", 1, 100, 128).withLocalVolume();
                    default -> JOB;
                });
        dev.settled();
        sleep(false);
        simulation.run(ofHours(1));
        assertThat(dev.ready("job")).isEqualTo(1);
        assertThat(dev.status().sleep().lines()).anyMatch(line -> line.contains(why));
        sleep(true);
        awaitZeroNodes();
    }

    @ParameterizedTest
    @CsvSource({"2, policy, 0", "1, policy, 1", "2, kube-system, 1"})
    void aWebhookStaysUpOnlyIfTheClusterCouldNotWakeWithoutIt(int replicas, String covered, int running) {
        dev.kube.apply(
                GATE.withReplicas(replicas),
                Workload.daemonSet("aws-node", 25, 32)
                        .toleratingEverything()
                        .shaped(spec -> spec.withNamespace("kube-system")));
        dev.settled();
        dev.kube.failClosed(GATE, namespace(covered));
        sleep(true);
        simulation.run(ofMinutes(30));
        assertThat(dev.ready(GATE.key())).isEqualTo(running);
        assertThat(dev.ready(DNS)).isEqualTo(running);
        assertThat(dev.instances().isEmpty()).isEqualTo(running == 0);
        wake();
        simulation.settle();
    }

    @Test
    void aPoolSleepsAloneAndItsSystemPodsMoveToTheOthers() {
        NodePool pool = dev.kube.pool("default");
        dev.kube.apply(pool.withName("office")
                .withUid("office")
                .withWeight(10)
                .withSleep(NIGHTS)
                .withHeadroom(List.of(new Headroom(1, Resources.of(1000, Resources.GIB, 1), null))));
        dev.kube.apply(pool.withName("static").withUid("static").withReplicas(1).withSleep(NIGHTS));
        dev.kube.apply(
                Workload.deployment("desk", 2, 500, 512).selecting(Keys.NODE_POOL, "office"),
                Workload.deployment("batch", 2, 500, 512).selecting(Keys.NODE_POOL, "default"));
        runTo("00:55:00");
        AtomicInteger dns = dev.fewestReady(DNS);
        runTo("03:00:00");
        assertThat(simulation.claims()).extracting(NodeClaim::pool).containsOnly("default");
        assertThat(dns).hasPositiveValue();
        assertThat(Stream.of(DNS, "batch", "desk").map(dev::ready)).containsExactly(2, 2, 0);
        assertThat(dev.explain(dev.kube.pods("desk").get(0)))
                .contains("Pool office is asleep on the pool's schedule, until Mon 2026-01-05 08:00 Europe/Berlin");
        runTo("07:00:00");
        assertThat(dev.kube.allRunning()).as("%s", simulation).isTrue();
        assertThat(simulation.claims()).extracting(NodeClaim::pool).contains("office", "static");
        assertNothingAlarmed();
    }

    @Test
    void aPodThatToleratesEveryTaintAndKeepsComingBackHoldsNoNode() {
        dev.kube.apply(Workload.deployment("agent", 2, 100, 128)
                .shaped(spec -> spec.withTolerations(List.of(Toleration.EVERYTHING))));
        dev.settled();
        // As if the kubelet restored the node's capacity at once.
        simulation.calls().intercept((call, next) -> call.is("Cluster.markFull") ? null : next.proceed(call));
        sleep(false);
        simulation.run(ofMinutes(15));
        assertThat(dev.instances()).isEmpty();
    }

    @Test
    void forcingASleepThatIsUnderWayGivesAProtectedPodTheWholeDeadline() {
        dev.kube.apply(JOB);
        dev.settled();
        sleep(false);
        simulation.run(ofHours(1));
        sleep(true);
        simulation.run(ofMinutes(4));
        assertThat(dev.ready("job")).isEqualTo(1);
        awaitZeroNodes();
    }

    @Test
    void wakingHalfWayOpensTheNodesThatAreLeft() {
        addShop();
        sleep(false);
        simulation.run(ofSeconds(30));
        assertThat(dev.ready("web")).isLessThan(6);
        wake();
        simulation.settle();
        assertThat(dev.kube.nodes()).noneMatch(node -> node.hasTaint(Taint.ASLEEP));
        assertThat(simulation.evictions()).noneMatch(Eviction::forced);
    }

    @Test
    void aSleepingHourTakesFewerCallsThanAnIdleOne() {
        dev.settled();
        simulation.run(ofMinutes(15));
        List<Integer> idle = callsInAnHour();
        sleep(false);
        simulation.run(ofMinutes(15));
        List<Integer> asleep = callsInAnHour();
        System.out.printf(
                "Calls to the cluster, the cloud and the table in an hour: %s idle, %s asleep%n", idle, asleep);
        assertThat(asleep.get(0)).isLessThan(idle.get(0) / 2);
        assertThat(asleep.get(1)).isLessThan(idle.get(1) / 2);
        assertThat(asleep.get(2)).isLessThanOrEqualTo(idle.get(2));
    }

    @Test
    void stopsNothingWhileItMayNotListWebhooks() {
        dev.settled();
        simulation
                .calls()
                .intercept(
                        (call, next) -> call.is("Cluster.admissionWebhooks") ? Optional.empty() : next.proceed(call));
        sleep(false);
        simulation.run(ofMinutes(15));
        assertThat(dev.kube.allRunning()).as("%s", simulation).isTrue();
        assertThat(dev.status().attention()).anyMatch(cause -> cause.cause().contains("tenon connect"));
    }

    @Test
    void aNewClusterUnderTheOldNameIsAwake() {
        dev.settled();
        String id = simulation.connection().cloud().controlPlane().orElseThrow().id();
        simulation.store(ClusterSettings.NONE
                .withSleep(SleepSettings.NONE.sleeping(simulation.now(), Duration.ZERO, false))
                .tiedTo(id));
        awaitZeroNodes();
        simulation.recreateCluster();
        simulation.kube().apply(Defaults.nodeClass("default"));
        simulation.kube().apply(dev.kube.pool("default"));
        simulation.kube().apply(GATE);
        simulation.settle();
        assertThat(dev.status().sleep().pools()).isEmpty();
    }

    /** Each kind of write, in each stage of the night, is crashed before and after. */
    @Test
    void survivesACrashAtEveryStep() {
        var steps = new LinkedHashSet<String>();
        new SleepTest().night((step, call, next, calls) -> {
            steps.add(step);
            return next.proceed(call);
        });
        assertThat(steps)
                .anyMatch(step -> step.contains("Cluster.delete"))
                .anyMatch(step -> step.contains("CloudProvider.launch"))
                .hasSizeGreaterThan(20);
        steps.stream()
                .limit(TestTier.size(6, steps.size()))
                .parallel()
                .forEach(target -> Stream.of(false, true).forEach(after -> {
                    var struck = new AtomicBoolean();
                    new SleepTest().night((step, call, next, calls) -> {
                        if (!step.equals(target) || struck.getAndSet(true)) return next.proceed(call);
                        if (after) next.proceed(call);
                        return calls.crash();
                    });
                    assertThat(struck).as(target).isTrue();
                }));
    }

    @Test
    void needsNoMessageButTheTick() {
        simulation.webhook(false);
        night((step, call, next, calls) ->
                call.is("Requeuer.pass") && !call.args().get(1).equals(Duration.ZERO) ? null : next.proceed(call));
    }

    private interface AtStep {
        Object strike(String step, PortInterceptor.Call call, PortInterceptor.Next next, PortInterceptor calls);
    }

    private void night(AtStep fault) {
        var checker = new InvariantChecker(simulation);
        addShop();
        Set<String> writes = Set.of(
                "Store.commit",
                "Cluster.update",
                "Cluster.evict",
                "Cluster.delete",
                "Cluster.nominate",
                "CloudProvider.launch",
                "CloudProvider.terminate",
                "Requeuer.pass");
        simulation.calls().intercept((call, next) -> {
            if (!writes.contains(call.name())) return next.proceed(call);
            List<AuditRecord> stages = simulation.audit(AuditRecord.Kind.SLEEP);
            String what = call.name().equals("Store.commit")
                    ? call.listArg(1, AuditRecord.class).stream()
                            .map(AuditRecord::kind)
                            .distinct()
                            .toList()
                            .toString()
                    : "";
            return fault.strike(
                    call.name() + what + " after "
                            + (stages.isEmpty()
                                    ? "nothing"
                                    : stages.get(stages.size() - 1).summary()),
                    call,
                    next,
                    simulation.calls());
        });
        Instant from = simulation.now();
        checker.sleep()
                .expect(new SleepInvariants.Night(
                        Set.of("default"), from, from.plus(ofMinutes(25)), ofMinutes(5), false));
        sleep(false);
        simulation.run(ofMinutes(25));
        checker.sleep().checkAsleep(from);
        assertThat(dev.instances()).isEmpty();
        wake();
        simulation.settle();
        assertThat(checker.violations()).as("%s", simulation).isEmpty();
    }

    /** A database with a volume in each zone, and a webhook in front of it and of a Deployment. Both have budgets. */
    private void addShop() {
        Workload db = Workload.statefulSet("db", 3, 1000, 2048).withVolume(true).withShutdown(ofSeconds(20));
        dev.kube.apply(
                GATE,
                Workload.deployment("web", 6, 700, 1024),
                db.shaped(spec ->
                        spec.withSpreads(List.of(TopologySpreadConstraint.of(Keys.ZONE, 1, true, db.selector())))));
        dev.kube.minAvailable("web", 4);
        dev.kube.minAvailable("db", 2);
        dev.cluster.editPool(
                "default",
                pool -> pool.withDisruption(
                        pool.disruption().withConsolidation(DisruptionPolicy.Consolidation.WHEN_EMPTY)));
        dev.settled();
        dev.kube.failClosed(GATE, namespace("default"));
    }

    private static LabelSelector namespace(String name) {
        return LabelSelector.of(Map.of("kubernetes.io/metadata.name", name));
    }

    private void sleep(boolean force) {
        tell(SleepSettings.NONE.sleeping(simulation.now(), SleepSchedule.DEFAULT_DEADLINE, force));
    }

    private void wake() {
        tell(SleepSettings.NONE.woken(simulation.now()));
    }

    private void tell(SleepSettings settings) {
        simulation.store(ClusterSettings.NONE.withSleep(settings));
        simulation.wake();
    }

    private void awaitZeroNodes() {
        simulation.runUntil(
                "zero nodes",
                ofMinutes(12),
                () -> simulation.claims().isEmpty() && dev.instances().isEmpty());
    }

    private void runTo(String utc) {
        simulation.run(Duration.between(simulation.now(), Instant.parse("2026-01-05T" + utc + "Z")));
    }

    private List<Integer> callsInAnHour() {
        List<String> ports = List.of("Cluster.", "CloudProvider.", "Store.");
        Map<String, Integer> before =
                ports.stream().collect(Collectors.toMap(port -> port, simulation.faults()::count));
        simulation.run(ofHours(1));
        return ports.stream()
                .map(port -> simulation.faults().count(port) - before.get(port))
                .toList();
    }

    private void assertNothingAlarmed() {
        assertThat(simulation.reports()).allSatisfy(report -> {
            assertThat(report.alarms()).isEmpty();
            assertThat(report.problems()).isEmpty();
            assertThat(report.longestWait()).isLessThan(ofMinutes(3));
        });
    }
}
