package sh.tenon.lab.sim;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.StringJoiner;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.metrics.SampleStore;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.Cluster;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.core.port.Clusters;
import sh.tenon.core.port.Connection;
import sh.tenon.core.port.Requeuer;
import sh.tenon.core.port.Store;
import sh.tenon.core.reconcile.PassReport;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;
import sh.tenon.core.state.StoredItem;
import sh.tenon.core.state.Termination;
import sh.tenon.lab.sim.aws.InMemoryStore;
import sh.tenon.lab.sim.aws.SimCloudProvider;
import sh.tenon.lab.sim.aws.SimEc2;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.engine.VirtualClock;
import sh.tenon.lab.sim.kubernetes.Eviction;
import sh.tenon.lab.sim.kubernetes.SimKubernetes;

/**
 * One cluster, its AWS account and its Tenon stack, in memory and on a virtual clock. The shipped reconciler runs in
 * it, and the same seed and the same calls give the same run.
 *
 * <pre>{@code
 * var simulation = new Simulation(7, Defaults.catalog());
 * simulation.kube().apply(Defaults.nodeClass("default"));
 * simulation.kube().apply(Defaults.pool("default", CapacityType.SPOT));
 * simulation.kube().apply(Workload.deployment("web", 20, 500, 512));
 * simulation.runUntil("every pod runs", Duration.ofMinutes(5), () -> simulation.kube().allRunning());
 * }</pre>
 */
public class Simulation {

    /** A Monday. */
    public static final Instant START = Instant.parse("2026-01-05T00:00:00Z");

    private final Random random;
    private final VirtualClock clock;
    private final PortInterceptor calls;
    private final InMemoryStore table;
    private final SimEc2 ec2;

    final SimNodeFactory nodeFactory;
    private final PendingTimeMeter meter;
    final SimQueues queues;
    private final List<Eviction> evictions = new ArrayList<>();
    private Consumer<Eviction> evictionWatcher = evictions::add;
    SimKubernetes kube;
    private ClusterRegistration registration = ClusterRegistration.of(Defaults.STACK, Defaults.CLUSTER);

    int clusterGeneration = 1;
    boolean clusterExists = true;
    private @Nullable SampleStore samples;

    /** With no pool, class or workload. */
    public Simulation(long seed, Catalog catalog) {
        // Random's first values are much alike for seeds that are close.
        random = new Random(new SplittableRandom(seed).nextLong());
        clock = new VirtualClock(START, random);
        calls = new PortInterceptor(clock, random);
        table = new InMemoryStore(clock);
        nodeFactory = new SimNodeFactory(clock);
        meter = new PendingTimeMeter(clock);
        queues = new SimQueues(clock, calls, this::newExecutionEnvironment);
        kube = newCluster();
        ec2 = new SimEc2(
                clock,
                random,
                catalog,
                notice -> queues.retry(notice, Duration.ZERO),
                server -> nodeFactory.boot(server, kube),
                server -> nodeFactory.died(server, kube));

        queues.tickEveryMinuteFrom(Duration.ofMillis(random.nextInt(60_000)));
    }

    public SimKubernetes kube() {
        return kube;
    }

    public SimEc2 ec2() {
        return ec2;
    }

    public InMemoryStore table() {
        return table;
    }

    public PortInterceptor calls() {
        return calls;
    }

    /** The ports, without the faults and delays that the autoscaler's calls go through. */
    public Connection connection() {
        return new Connection(registration, kube.port(), newCloud(), table);
    }

    public Instant now() {
        return clock.instant();
    }

    public Duration elapsed() {
        return Duration.between(START, now());
    }

    public void run(Duration time) {
        clock.advance(time.toMillis());
    }

    /** Runs until the condition holds, which is tested after each event, and says whether it did in time. */
    public boolean reaches(Duration limit, BooleanSupplier condition) {
        long end = clock.millis() + limit.toMillis();
        while (!condition.getAsBoolean()) {
            if (!clock.step(end)) return condition.getAsBoolean();
        }
        return true;
    }

    /**
     * Runs until the condition holds, and returns how long that took.
     *
     * @throws AssertionError with the state of the simulation, if it does not hold within the limit
     */
    public Duration runUntil(String what, Duration limit, BooleanSupplier condition) {
        Instant from = now();
        if (!reaches(limit, condition)) throw new AssertionError("Not within %s: %s%n%s".formatted(limit, what, this));
        return Duration.between(from, now());
    }

    /** Does something later, in the course of a run. */
    public void after(Duration delay, Runnable action) {
        clock.after(delay, action);
    }

    /** Does something now and then again at each interval, for as long as the simulation runs. */
    public void every(Duration interval, Runnable action) {
        action.run();
        after(interval, () -> every(interval, action));
    }

    /** Writes an item whatever is there, as an operator's command does. */
    public void store(StoredItem item) {
        long version = table().item(item.key()).map(Store.Stored::version).orElse(0L);
        table().commit(List.of(new Store.Write(item.key(), item, version)), List.of(), null);
    }

    /** Asks for a pass, as an operator's command does. */
    public void wake() {
        queues.pass(Defaults.CLUSTER, Duration.ZERO);
    }

    public void editRegistration(UnaryOperator<ClusterRegistration> change) {
        registration = change.apply(registration);
    }

    /** The least time from the end of one pass to the start of the next, as when the queue is slow to deliver. */
    public void passGap(Duration gap) {
        queues.passGap = gap;
    }

    /** Decides the fate of each message: one extra delay for each of its deliveries, and none if it is lost. */
    public void deliverMessages(Supplier<List<Duration>> deliveries) {
        queues.deliveries = deliveries;
    }

    /** Has passes work as on a stack with the Prometheus endpoint. Call it before the first pass. */
    public void sampleInto(SampleStore store) {
        samples = store;
    }

    /** New instances take the addresses, and so the node names, of terminated ones. */
    public void reuseAddresses() {
        nodeFactory.reusingAddresses = true;
    }

    public List<NodeClaim> claims() {
        return table.items(NodeClaim.class);
    }

    public List<AuditRecord> audit(AuditRecord.Kind kind) {
        return table.audit().stream().filter(entry -> entry.kind() == kind).toList();
    }

    public List<PassReport> reports() {
        return Collections.unmodifiableList(queues.reports);
    }

    /** Passes that were started, whether or not they ended. */
    public int passes() {
        return queues.passes;
    }

    /** The pods that the autoscaler has evicted or deleted, each once, oldest first. */
    public List<Eviction> evictions() {
        return List.copyOf(evictions);
    }

    /** Tells of each of {@link #evictions()} from now on, just before the pod goes. */
    public void onEviction(Consumer<Eviction> watcher) {
        evictionWatcher = evictionWatcher.andThen(watcher);
    }

    public double podSecondsPending() {
        return meter.podSecondsPending();
    }

    /** The claims, what is pending, the latest problems and the end of the trail, for a failing test to print. */
    @Override
    public String toString() {
        var lines = new StringJoiner("\n  ");
        lines.add("After %s and %d passes: %d instances, %d nodes, %d pods"
                .formatted(
                        elapsed(),
                        passes(),
                        ec2.running().size(),
                        kube.nodes().size(),
                        kube.pods().size()));
        for (NodeClaim claim : claims()) {
            Termination termination = claim.termination();
            lines.add(String.join(
                    " ",
                    claim.name(),
                    claim.phase().name(),
                    claim.instanceType(),
                    claim.instanceId(),
                    claim.hostName(),
                    termination == null ? "" : termination.cause().label(),
                    requireNonNullElse(claim.problem(), "")));
        }
        lines.add("pending: " + kube.pending().stream().map(Pod::key).limit(10).toList());
        table.items(PassStatus.class)
                .forEach(status -> lines.add("waiting: " + status.waiting()).add("kept: " + status.kept()));
        if (!reports().isEmpty())
            lines.add("problems: " + reports().get(reports().size() - 1).problems());
        table.audit().stream()
                .skip(Math.max(0, table.audit().size() - 25))
                .forEach(entry -> lines.add(Duration.between(START, entry.at()) + " "
                        + entry.kind().label() + " " + entry.claims() + " " + entry.summary()));
        return lines.toString();
    }

    /** It has looked nothing up yet. */
    private CloudProvider newCloud() {
        return new SimCloudProvider(
                ec2,
                clock,
                () -> clusterExists ? Optional.of(Defaults.CLUSTER + "-" + clusterGeneration) : Optional.empty());
    }

    final SimKubernetes newCluster() {
        var cluster = new SimKubernetes(clock, random, queues::hint, eviction -> evictionWatcher.accept(eviction));
        cluster.api.watchPods(meter);
        return cluster;
    }

    private TenonAutoscaler newExecutionEnvironment() {
        Cluster cluster = calls.wrap(Cluster.class, () -> kube.port());
        CloudProvider cloud = newCloud();
        CloudProvider account = calls.wrap(CloudProvider.class, () -> cloud);
        Store store = calls.wrap(Store.class, () -> table);
        var clusters = new Clusters() {
            @Override
            public List<String> names() {
                return List.of(Defaults.CLUSTER);
            }

            @Override
            public Optional<Connection> connect(String name) {
                return name.equals(Defaults.CLUSTER)
                        ? Optional.of(new Connection(registration, cluster, account, store))
                        : Optional.empty();
            }

            @Override
            public Optional<Owning> find(String instanceId) {
                return table.claimOf(instanceId).map(claim -> new Owning(Defaults.CLUSTER, claim));
            }
        };
        HexFormat hex = HexFormat.of();
        return new TenonAutoscaler(
                calls.wrap(Clusters.class, () -> clusters),
                calls.wrap(Requeuer.class, () -> queues),
                calls.clock(),
                () -> hex.toHexDigits(random.nextLong()) + hex.toHexDigits(random.nextLong()),
                samples);
    }
}
