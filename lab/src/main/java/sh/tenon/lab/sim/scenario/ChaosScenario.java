package sh.tenon.lab.sim.scenario;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.DisruptionPolicy;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.Launch;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;
import sh.tenon.lab.sim.InitialCluster;
import sh.tenon.lab.sim.Simulation;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.invariant.Invariant;
import sh.tenon.lab.sim.invariant.InvariantChecker;
import sh.tenon.lab.sim.invariant.LaunchableNodes;
import sh.tenon.lab.sim.invariant.ProgressInvariants;
import sh.tenon.lab.sim.invariant.SpendingInvariants;
import sh.tenon.lab.sim.kubernetes.SimKubernetes;
import sh.tenon.lab.sim.kubernetes.Workload;

/**
 * Ten minutes of scaling, rollouts and new AMIs under seeded faults, with the safety invariants checked at every call.
 * Then the faults stop, and ordinary changes go on while obstacles and limits stay, under the invariants of progress and
 * spending. Then those are lifted too and every pod must run. Some days then have a
 * {@linkplain SleepScenario night}. Last, the workloads go and nothing may be left.
 */
public final class ChaosScenario {
    private static final Duration FAULT_PERIOD = Duration.ofMinutes(10);
    private static final Duration STEADY_PERIOD = Duration.ofMinutes(12);
    private static final Duration RECOVERY = Duration.ofHours(2);
    /** Time for a dead node to be repaired, and for an instance that never joins to be given up. */
    private static final Duration MAX_WAIT_AFTER_FAULTS = Duration.ofHours(1);

    private static final Duration MAX_WAIT = Duration.ofMinutes(10);
    private static final Duration LOOK_EVERY = Duration.ofSeconds(20);
    /** Long enough for an idle Tenon to refresh its look-ups, and so to learn of the last image that came out. */
    private static final Duration SETTLED_LOOKUPS = Duration.ofMinutes(7);

    private static final Duration REST = Duration.ofMinutes(3);
    /** Of the seeds. */
    private static final int NIGHT_EVERY = 5;

    private static final String FOREIGN_NODE = "managed-1";

    private final InitialCluster setting;
    private final Random random;
    private final Simulation simulation;
    private final ResultRecorder recorder;
    private final InvariantChecker checker;
    private final FaultInjector injector;
    private final PersistentFaults obstacles;
    private final LaunchableNodes newNodes;
    private final ProgressInvariants progress;
    private final Set<Trait> traitsUnseen = EnumSet.allOf(Trait.class);
    private boolean injecting = true;
    /** Null on a day with no night. */
    private @Nullable Random nightsRandom;

    private ChaosScenario(long seed, Random random, InitialCluster setting, Set<String> cannotRun) {
        this.setting = setting;
        this.random = random;
        this.simulation = setting.createSimulation(seed);
        this.recorder = new ResultRecorder(seed, simulation);
        this.checker = new InvariantChecker(simulation);
        this.injector = new FaultInjector(simulation, random, checker);
        this.obstacles = new PersistentFaults(simulation, random, injector);
        this.newNodes = new LaunchableNodes(simulation, setting);
        this.progress = new ProgressInvariants(simulation, checker, newNodes, cannotRun);
    }

    /** On a cluster that the seed draws. */
    public static SimulationResult run(long seed) {
        return drawn(seed).run();
    }

    /** On this cluster. A workload that does not get all its pods without faults need not get them afterwards. */
    public static SimulationResult run(InitialCluster setting, long seed) {
        Simulation withoutFaults = setting.createSimulation(seed);
        setting.workloads().forEach(withoutFaults.kube()::apply);
        withoutFaults.run(FAULT_PERIOD);
        Set<String> cannotRun =
                withoutFaults.kube().pending().stream().map(Pod::workload).collect(Collectors.toSet());
        return new ChaosScenario(seed, randomFor(seed), setting, cannotRun).run();
    }

    static ChaosScenario drawn(long seed) {
        Random random = randomFor(seed);
        var day = new ChaosScenario(seed, random, RandomCluster.draw(random), Set.of());
        if (random.nextInt(6) == 0) day.capCost(0.3 + random.nextDouble());
        // Nearly all of a seed's cost is in Tenon's passes, most of which only look again at what has not changed.
        if (random.nextInt(10) > 0) day.simulation.passGap(Duration.ofSeconds(3 + random.nextInt(8)));
        day.simulation.kube().localVolumes(1);
        day.obstacles.choose(FAULT_PERIOD);
        if (seed % NIGHT_EVERY == 0)
            day.nightsRandom = new Random(new SplittableRandom(seed).split().nextLong());
        return day;
    }

    Simulation simulation() {
        return simulation;
    }

    List<Instance> foreignInstances() {
        return checker.foreignInstances();
    }

    /** The faults that struck, the obstacles that something ran into, and the traits that the cluster was seen to have. */
    Stream<Enum<?>> fired() {
        return Stream.<Enum<?>>concat(
                injector.injected().stream()
                        .map(SimulationResult.InjectedFault::fault)
                        .filter(fault -> !obstacles.unmet(fault)),
                Stream.of(Trait.values()).filter(trait -> !traitsUnseen.contains(trait)));
    }

    SimulationResult run() {
        try {
            recorder.chapter("Workloads come, scale and roll out while faults strike", this::injectFaults);
            if (unbroken()) recorder.chapter("The faults stop", this::recover);
            if (unbroken())
                recorder.chapter("Ordinary changes go on while obstacles and limits stay", this::runSteadily);
            if (unbroken()) recorder.chapter("Obstacles and limits are lifted", this::lift);
            if (unbroken() && nightsRandom != null)
                recorder.chapter("The cluster sleeps and wakes while faults strike", this::sleepAndWake);
            if (unbroken()) recorder.chapter("The workloads are deleted", this::empty);
        } catch (RuntimeException defect) {
            checker.require(
                    false,
                    Invariant.NO_DEFECT,
                    () -> defect + " at "
                            + Stream.of(defect.getStackTrace()).limit(6).toList());
        }
        return recorder.finish(injector.injected(), checker.violations());
    }

    private static Random randomFor(long seed) {
        return new Random(new SplittableRandom(~seed).nextLong());
    }

    private void capCost(@Nullable Double hourly) {
        simulation.editRegistration(registration -> registration.withMaxHourlyCost(hourly));
    }

    private void injectFaults() {
        addNeighbours();
        if (random.nextBoolean()) simulation.reuseAddresses();
        setting.workloads().forEach(simulation.kube()::apply);
        nextChange();
        runUntil(FAULT_PERIOD, () -> false);
        traitsUnseen.removeIf(trait -> trait.shows(simulation));
    }

    /** An instance of another cluster, one of another stack, and an empty node of a managed group. */
    private void addNeighbours() {
        Map<String, String> tags = Map.of(
                Keys.STACK_TAG,
                Defaults.STACK,
                Keys.CLUSTER_TAG,
                Defaults.CLUSTER,
                Keys.CLUSTER_ID_TAG,
                simulation.connection().cloud().controlPlane().orElseThrow().id(),
                Keys.POOL_TAG,
                "default");
        for (String differing : List.of(Keys.STACK_TAG, Keys.CLUSTER_TAG)) {
            var theirs = new TreeMap<>(tags);
            theirs.put(differing, "other");
            checker.foreignInstances().add(simulation.ec2().addForeign(theirs));
        }
        Instance managed = simulation.ec2().addForeign(Map.of());
        checker.foreignInstances().add(managed);
        simulation
                .kube()
                .addNode(Node.builder(FOREIGN_NODE, Resources.of(2000, 4 * Resources.GIB, 20))
                        .providerId("aws:///" + managed.zone() + "/" + managed.id())
                        .taints(List.of(new Taint("CriticalAddonsOnly", "", Taint.Effect.NO_SCHEDULE)))
                        .build());
    }

    private void nextChange() {
        List<Workload> deployments = setting.ofKind(Workload.Kind.DEPLOYMENT);
        simulation.after(Duration.ofSeconds(random.nextInt(100)), () -> {
            if (!injecting || deployments.isEmpty()) return;
            Workload workload = deployments.get(random.nextInt(deployments.size()));
            switch (random.nextInt(12)) {
                case 0 -> simulation.ec2().releaseImage();
                case 1, 2 -> simulation.kube().rollOut(workload.key());
                default -> simulation.kube().scale(workload.key(), random.nextInt(workload.replicas() * 4 + 1));
            }
            checker.availability().forgiveUnwanted();
            nextChange();
        });
    }

    private void recover() {
        injecting = false;
        injector.stop();
        setting.workloads().forEach(simulation.kube()::apply);
        runUntil(RECOVERY, () -> progress.podsRun(MAX_WAIT_AFTER_FAULTS) && recovered());
    }

    /** Whether the faults have left nothing broken behind them. */
    private boolean recovered() {
        Set<String> running =
                simulation.ec2().running().stream().map(Instance::id).collect(Collectors.toSet());
        return !simulation.kube().pools().isEmpty()
                && injector.over()
                && ownNodes().allMatch(node -> node.ready() && running.remove(node.instanceId()))
                && running.isEmpty();
    }

    private void runSteadily() {
        SimKubernetes kube = simulation.kube();
        boolean newImage = random.nextBoolean();
        // Nothing could tell Tenon of a new image during the outage, so a day has one or the other.
        if (!newImage && injector.has(Fault.LOOKUPS_DOWN)) {
            simulation.run(SETTLED_LOOKUPS);
            simulation.ec2().lookupsDown(true);
        }
        obstacles.startTheRest();
        if (newImage) simulation.after(Duration.ofSeconds(30), simulation.ec2()::releaseImage);
        setting.ofKind(Workload.Kind.DEPLOYMENT).stream().limit(1).forEach(workload -> {
            simulation.after(Duration.ofMinutes(4), () -> kube.scale(workload.key(), workload.replicas() * 3));
            simulation.after(Duration.ofMinutes(8), () -> kube.apply(workload));
        });
        if (random.nextInt(3) == 0)
            simulation.after(Duration.ofMinutes(2), () -> injector.incident(Fault.NODE_DELETED));
        var spending = new SpendingInvariants(simulation, checker, newNodes);
        Instant end = simulation.now().plus(STEADY_PERIOD);
        runUntil(RECOVERY, () -> {
            checker.checkLimits();
            spending.check();
            boolean podsRun = progress.podsRun(MAX_WAIT);
            return progress.emptyNodesGone() && podsRun && simulation.now().isAfter(end);
        });
    }

    private void lift() {
        obstacles.lift();
        simulation.ec2().lookupsDown(false);
        capCost(null);
        simulation.kube().pools().forEach(pool -> simulation.kube().apply(pool.withLimits(Map.of())));
        comeToRest();
    }

    private void comeToRest() {
        runUntil(
                RECOVERY,
                () -> atRest() && notRunning().isEmpty() && outstanding().isEmpty());

        checker.require(notRunning().isEmpty(), Invariant.EVERY_POD_RUNS, () -> "these do not run: " + notRunning());
        checker.require(atRest(), Invariant.COMES_TO_REST, () -> "nodes are still being launched, or pods evicted");
        checker.require(outstanding().isEmpty(), Invariant.NOTHING_LEAKED, () -> String.join("; ", outstanding()));
    }

    private void sleepAndWake() {
        SleepScenario.addSystem(simulation.kube());
        comeToRest();
        if (!unbroken()) return;
        new SleepScenario(
                        simulation,
                        checker,
                        requireNonNull(nightsRandom),
                        injector.injected(),
                        time -> runUntil(time, () -> false))
                .run();
        if (unbroken()) comeToRest();
    }

    private void empty() {
        simulation.kube().workloads().forEach(workload -> simulation.kube().delete(workload.key()));
        // A pool that is told to keep nodes is told to stop.
        for (NodePool pool : simulation.kube().pools()) {
            simulation
                    .kube()
                    .apply(pool.withHeadroom(List.of())
                            .withReplicas(pool.replicas() == null ? null : 0)
                            .withDisruption(
                                    DisruptionPolicy.DEFAULT.withBudgets(List.of(DisruptionBudget.percent(100)))));
        }
        runUntil(RECOVERY, () -> leftOver().isEmpty());
        checker.require(leftOver().isEmpty(), Invariant.NOTHING_LEAKED, () -> "left over: " + leftOver());
        checker.checkTrail();
    }

    /** A pool whose nodes expire faster than its budget can replace them has been told never to rest. */
    private boolean atRest() {
        Instant since = simulation.now().minus(REST);
        List<String> causes = simulation.table().audit().stream()
                .filter(entry -> entry.at().isAfter(since)
                        && (entry.kind() == AuditRecord.Kind.LAUNCH || entry.kind() == AuditRecord.Kind.TERMINATION))
                .map(AuditRecord::trigger)
                .distinct()
                .toList();
        if (causes.equals(List.of(Termination.Cause.EXPIRED.label()))) return true;
        return simulation.ec2().launched().stream()
                        .noneMatch(instance -> instance.launchedAt().isAfter(since))
                && simulation.evictions().stream()
                        .noneMatch(eviction -> eviction.at().isAfter(since));
    }

    private List<String> notRunning() {
        return Stream.concat(
                        simulation.kube().workloads().stream()
                                .map(Workload::key)
                                .filter(simulation.kube()::refused),
                        simulation.kube().pods().stream()
                                .filter(pod -> pod.movable() && !pod.ready() && progress.couldRun(pod))
                                .map(Pod::key))
                .toList();
    }

    /** Claims, instances and nodes that do not match up, and nodes that are closed without being on their way out. */
    private List<String> outstanding() {
        var outstanding = new ArrayList<String>();
        Set<String> running =
                simulation.ec2().running().stream().map(Instance::id).collect(Collectors.toCollection(TreeSet::new));
        Map<String, Node> nodes =
                ownNodes().collect(Collectors.toMap(Node::instanceId, node -> node, (a, b) -> a, TreeMap::new));
        for (NodeClaim claim : simulation.claims()) {
            Node node = nodes.remove(claim.instanceId());
            if (!running.remove(claim.instanceId())) outstanding.add("claim " + claim.name() + " has no instance");
            else if (node == null || !node.ready()) outstanding.add("claim " + claim.name() + " has no ready node");
            else if (!claim.terminating()
                    && (node.cordoned()
                            || node.hasTaint(Taint.DISRUPTED)
                            || node.hasTaint(Taint.ASLEEP)
                            || node.hasTaint(Taint.UNREGISTERED))) {
                outstanding.add("node " + node.name() + " is closed");
            }
        }
        running.forEach(id -> outstanding.add("instance " + id + " has no claim"));
        nodes.values().forEach(node -> outstanding.add("node " + node.name() + " has no claim"));
        return outstanding;
    }

    private List<String> leftOver() {
        return Stream.of(
                        simulation.ec2().launched().stream()
                                .filter(instance -> instance.state() != Instance.Lifecycle.TERMINATED)
                                .map(Instance::id),
                        ownNodes().map(Node::name),
                        simulation.claims().stream().map(NodeClaim::key),
                        simulation.table().items(Launch.class).stream().map(Launch::key))
                .flatMap(names -> names)
                .toList();
    }

    private Stream<Node> ownNodes() {
        return simulation.kube().nodes().stream().filter(node -> !node.name().equals(FOREIGN_NODE));
    }

    private void runUntil(Duration limit, BooleanSupplier done) {
        Instant end = simulation.now().plus(limit);
        do {
            simulation.run(LOOK_EVERY);
            checker.availability().forgiveUnwanted();
            obstacles.look();
        } while (unbroken() && simulation.now().isBefore(end) && !done.getAsBoolean());
    }

    private boolean unbroken() {
        return checker.violations().isEmpty();
    }
}
