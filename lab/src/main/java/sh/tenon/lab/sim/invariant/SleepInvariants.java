package sh.tenon.lab.sim.invariant;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.reconcile.PassReport;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PodRef;
import sh.tenon.core.state.Termination;
import sh.tenon.lab.sim.Simulation;
import sh.tenon.lab.sim.kubernetes.Eviction;

/**
 * Judges what Tenon does in the name of sleep, by what the operator asked for and not by what Tenon has stored. The pods that
 * sleep stops are exempt from the invariants of availability, and are held to these instead.
 */
public final class SleepInvariants {
    /** What clocks may be off by. */
    private static final Duration SKEW = Duration.ofSeconds(20);
    /** A pass that began while the pools slept may hang, and carry on once they are awake. */
    private static final Duration HANG = Duration.ofMinutes(6);

    /** What the operator has asked for. */
    public record Night(Set<String> pools, Instant from, Instant until, Duration deadline, boolean forced) {}

    private final Simulation simulation;
    private final InvariantChecker checker;
    private final Set<String> podsStopped = new HashSet<>();
    private @Nullable Night night;

    SleepInvariants(Simulation simulation, InvariantChecker checker) {
        this.simulation = simulation;
        this.checker = checker;
    }

    public void expect(Night asked) {
        night = asked;
    }

    void recorded(AuditRecord entry) {
        if (entry.kind() != AuditRecord.Kind.SLEEP) return;
        simulation.kube().pods().stream()
                .filter(pod -> entry.pods().contains(PodRef.of(pod)))
                .forEach(pod -> podsStopped.add(pod.uid()));
    }

    boolean asleep(String pool) {
        Instant now = simulation.now();
        return night != null
                && night.pools().contains(pool)
                && now.isAfter(night.from().minus(SKEW))
                && now.isBefore(night.until().plus(HANG));
    }

    /** Whether the pod is on record as stopping for sleep. */
    boolean stops(Pod pod) {
        return podsStopped.contains(pod.uid());
    }

    void evicting(Eviction eviction, String pool) {
        Pod pod = eviction.pod();
        Night asked = night;
        checker.require(
                asked != null && asked.pools().contains(pool),
                Invariant.SLEEPS_IN_ORDER,
                () -> pod.key() + " is stopped in a pool that was not told to sleep");
        if (asked == null) return;
        checker.require(
                asked.forced() || !isProtected(pod),
                Invariant.PODS_PROTECTED,
                () -> pod.key() + " is stopped by a sleep that is not forced");
        checker.require(
                !eviction.forced()
                        || simulation
                                .now()
                                .isAfter(asked.from().plus(asked.deadline()).minus(SKEW.multipliedBy(2))),
                Invariant.PODS_PROTECTED,
                () -> pod.key() + " is deleted past its budget, before the deadline");
        if (!system(pod) || !stops(pod) || simulation.now().isAfter(asked.until())) return;
        // A pod on a node that has died cannot stop, and one that tolerates every taint goes only with its node.
        nodesAsleep()
                .filter(node -> alive(node) && node.hasTaint(Taint.ASLEEP))
                .flatMap(node -> simulation.kube().podsOn(node.name()).stream())
                .filter(other -> !other.belongsToNode()
                        && !system(other)
                        && !isProtected(other)
                        && !other.spec().tolerates(Taint.ASLEEP))
                .filter(other -> other.scheduledAt() != null
                        && other.scheduledAt().isBefore(simulation.calls().invokedAt()))
                .forEach(other -> checker.require(
                        false,
                        Invariant.SLEEPS_IN_ORDER,
                        () -> "%s is stopped before %s has gone".formatted(pod.key(), other.key())));
    }

    /** The instance of a node that goes for sleep is terminated. */
    void terminating(Node node, Termination termination) {
        if (!alive(node)) return;
        List<Pod> pods = simulation.kube().podsOn(node.name()).stream()
                .filter(pod -> !pod.belongsToNode())
                .toList();
        pods.stream()
                .filter(pod -> pod.scheduledAt() != null && pod.scheduledAt().isBefore(termination.startedAt()))
                .forEach(pod -> checker.require(
                        false,
                        Invariant.SLEEPS_IN_ORDER,
                        () -> "%s is terminated with %s on it".formatted(node.name(), pod.key())));
        checker.require(
                !pods.isEmpty() || !simulation.kube().attachedVolumes().containsKey(node.name()),
                Invariant.SLEEPS_IN_ORDER,
                () -> node.name() + " is terminated with a volume attached");
    }

    /** Some time after the faults have stopped: only protected pods run, with the system pods that they need. */
    public void checkAsleep(Instant quietSince) {
        Night asked = requireNonNull(night);
        Set<String> sleeping = nodesAsleep().map(Node::name).collect(Collectors.toSet());
        boolean needed = simulation.kube().pods().stream()
                .anyMatch(pod -> pod.movable()
                        && pod.nodeName() != null
                        && !system(pod)
                        && (!sleeping.contains(pod.nodeName()) || isProtected(pod)));
        Predicate<Pod> mayRun = pod -> pod.movable() && (system(pod) ? needed : isProtected(pod) && !asked.forced());
        for (String node : sleeping) {
            List<Pod> pods = simulation.kube().podsOn(node);
            checker.require(
                    pods.stream().anyMatch(mayRun),
                    Invariant.STAYS_ASLEEP,
                    () -> "%s is still there, with %s"
                            .formatted(node, pods.stream().map(Pod::key).toList()));
            pods.stream()
                    .filter(pod ->
                            pod.movable() && !mayRun.test(pod) && !pod.spec().tolerates(Taint.ASLEEP))
                    .forEach(pod -> checker.require(false, Invariant.STAYS_ASLEEP, () -> pod.key() + " still runs"));
        }
        simulation.kube().pods().stream()
                .filter(pod -> needed && pod.movable() && system(pod))
                .collect(Collectors.groupingBy(Pod::workload, TreeMap::new, Collectors.toList()))
                .forEach((workload, pods) -> checker.require(
                        pods.stream().anyMatch(Pod::ready),
                        Invariant.STAYS_ASLEEP,
                        () -> "pods go on running without " + workload));
        Set<String> joined = nodesAsleep().map(Node::instanceId).collect(Collectors.toSet());
        simulation.ec2().launched().stream()
                .filter(instance -> asked.pools().contains(instance.tag(Keys.POOL_TAG))
                        && (instance.launchedAt().isAfter(quietSince)
                                || (instance.alive() && !joined.contains(instance.id()))))
                .forEach(instance -> checker.require(
                        false,
                        Invariant.STAYS_ASLEEP,
                        () -> instance.id() + " was launched or left running in a sleeping pool"));
        if (asked.pools().size() < simulation.kube().pools().size()) return;
        PassReport last = simulation.reports().get(simulation.reports().size() - 1);
        // A drain that was blocked before the night goes on alarming, and rightly so.
        List<String> drainingBefore = simulation.claims().stream()
                .filter(claim -> claim.termination() != null
                        && claim.termination().startedAt().isBefore(asked.from()))
                .map(NodeClaim::hostName)
                .toList();
        checker.require(
                last.alarms().stream().allMatch(alarm -> drainingBefore.stream().anyMatch(alarm::contains))
                        && last.problems().isEmpty()
                        && last.longestWait().isZero(),
                Invariant.STAYS_ASLEEP,
                () -> "an alarm would fire: %s, %s, a wait of %s"
                        .formatted(last.alarms(), last.problems(), last.longestWait()));
    }

    private Stream<Node> nodesAsleep() {
        Set<String> pools = requireNonNull(night).pools();
        return simulation.kube().nodes().stream()
                .filter(node -> pools.contains(node.labels().getOrDefault(Keys.NODE_POOL, "")));
    }

    private boolean alive(Node node) {
        return node.ready() && checker.running(node.instanceId());
    }

    /** DNS, and the webhook that fails closed. */
    private static boolean system(Pod pod) {
        return pod.namespace().equals("kube-system") || pod.namespace().equals("policy");
    }

    private boolean isProtected(Pod pod) {
        return InvariantChecker.isProtected(pod)
                || pod.owner() == null
                || (!pod.spec().volumeClaims().isEmpty()
                        && simulation.kube().workload(pod.workload()).claimTemplates().stream()
                                .anyMatch(claim -> !claim.driver().equals(Storage.EBS_DRIVER)));
    }
}
