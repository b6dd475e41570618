package sh.tenon.lab.sim.invariant;

import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodDisruptionBudget;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.state.Termination;
import sh.tenon.lab.sim.Simulation;
import sh.tenon.lab.sim.kubernetes.Eviction;
import sh.tenon.lab.sim.kubernetes.Workload;

/**
 * Counts the ready pods that each workload has lost by Tenon's choice and not got back. It does not ask Tenon for its
 * reasons: a pod is lost by choice if Tenon removes it from a healthy node that nobody has deleted and EC2 is not taking
 * back. Each pod of the workload that turns ready makes good the oldest loss.
 */
public final class AvailabilityInvariants {
    /**
     * @param nodesAtOnce how many of the pool's nodes its budget then let go
     * @param foreseeable whether no successor could be created, and none had been for this node's pods
     */
    private record Loss(String instance, String pool, int nodesAtOnce, boolean foreseeable) {}

    private final Simulation simulation;
    private final InvariantChecker checker;
    private final Map<String, List<Loss>> lossesByWorkload = new HashMap<>();
    /** Pairs of a workload and an instance that it began to leave while its pods could be created. */
    private final Set<List<String>> begunWell = new HashSet<>();

    private final Set<String> interrupted = new HashSet<>();
    private final Set<String> terminated = new HashSet<>();
    private final Set<String> closedWithoutPool = new HashSet<>();
    private final Set<String> decidedWithPool = new HashSet<>();
    private Instant poolsVanishedAt = Instant.MAX;

    AvailabilityInvariants(Simulation simulation, InvariantChecker checker) {
        this.simulation = simulation;
        this.checker = checker;
        simulation.kube().onReady(pod -> {
            List<Loss> losses = losses(pod.workload());
            if (!losses.isEmpty()) begunWell.add(List.of(pod.workload(), losses.remove(0).instance));
        });
    }

    /** The instances that have had a spot warning. */
    public Set<String> interrupted() {
        return interrupted;
    }

    public void poolsVanished() {
        poolsVanishedAt = simulation.now();
    }

    /** Tenon stores the decision that the instance is to go. */
    void decided(String instance, List<Pod> pods) {
        if (!withoutPools()) decidedWithPool.add(instance);
        pods.stream()
                .filter(pod -> workload(pod.workload()).isPresent()
                        && simulation.kube().admitsSuccessor(pod))
                .forEach(pod -> begunWell.add(List.of(pod.workload(), instance)));
    }

    /** Tenon taints the node. */
    void closing(Node node) {
        if (withoutPools() && !decidedWithPool.contains(node.instanceId())) closedWithoutPool.add(node.uid());
        else closedWithoutPool.remove(node.uid());
    }

    /** An invocation from before the pools vanished may have had a reason for what it does. */
    private boolean withoutPools() {
        return simulation.kube().pools().isEmpty()
                && simulation.calls().invokedAt().isAfter(poolsVanishedAt);
    }

    /** A call that hung can arrive for a pod of a dead node after another node has taken that one's name. */
    private boolean forAnEarlierNode(Pod pod, Node node) {
        Instant scheduled = pod.scheduledAt();
        return scheduled != null
                && scheduled.isBefore(node.createdAt())
                && simulation.calls().invokedAt().isBefore(node.createdAt());
    }

    void evicting(Eviction eviction, Node node) {
        if (!byChoice(node) || forAnEarlierNode(eviction.pod(), node)) return;
        checkPool(node);
        if (eviction.forced() || "true".equals(eviction.pod().annotations().get(Keys.DO_NOT_DISRUPT)))
            checkProtections(List.of(eviction.pod()), node);
        // Only a pool's own terminationGracePeriod forces a pod out, and it asks for that whatever becomes of the pod.
        if (eviction.forced()) begunWell.add(List.of(eviction.pod().workload(), node.instanceId()));
        lose(eviction.pod(), node);
    }

    /** Nothing can keep a pod that tolerates every taint from arriving while a termination is on its way. */
    void terminating(Node node) {
        if (!byChoice(node) || !terminated.add(node.instanceId())) return;
        checkPool(node);
        Instant invoked = simulation.calls().invokedAt();
        List<Pod> pods = simulation.kube().podsOn(node.name()).stream()
                .filter(pod -> pod.movable() && pod.running())
                .filter(pod -> pod.scheduledAt() != null && pod.scheduledAt().isBefore(invoked))
                .toList();
        checkProtections(pods, node);
        pods.forEach(pod -> lose(pod, node));
    }

    /** The table is Tenon's only record of which workloads it has evicted from. */
    void forgetLosses() {
        lossesByWorkload.clear();
    }

    /** A workload that has shrunk has lost no more than it now lacks. */
    public void forgiveUnwanted() {
        lossesByWorkload.forEach((key, losses) -> {
            if (losses.isEmpty()) return;
            long lacking = workload(key)
                    .map(workload -> workload.replicas()
                            - simulation.kube().pods(key).stream()
                                    .filter(this::serving)
                                    .count())
                    .orElse(0L);
            while (losses.size() > Math.max(0, lacking)) losses.remove(0);
        });
    }

    private boolean serving(Pod pod) {
        return pod.ready()
                && simulation.kube().nodes().stream()
                        .noneMatch(
                                node -> node.name().equals(pod.nodeName()) && terminated.contains(node.instanceId()));
    }

    private boolean byChoice(Node node) {
        return node.ready()
                && node.deletedAt() == null
                && node.labels().containsKey(Keys.INITIALIZED)
                && !simulation.kube().nodeClaims.deletedByUser(node.instanceId())
                && !interrupted.contains(node.instanceId())
                && simulation.ec2().running().stream()
                        .anyMatch(instance -> instance.id().equals(node.instanceId()));
    }

    private void checkPool(Node node) {
        checker.require(
                !closedWithoutPool.contains(node.uid()),
                Invariant.NODES_OUTLIVE_THE_CRD,
                () -> node.name() + " is removed, though its pool only vanished with the CRD");
    }

    /** A pool with a terminationGracePeriod has asked that protections and budgets give way in the end. */
    private void checkProtections(List<Pod> pods, Node node) {
        if (poolOf(node).template().terminationGracePeriod() != null) return;
        for (Pod pod : pods) {
            checker.require(
                    !InvariantChecker.isProtected(pod),
                    Invariant.WORKLOADS_STAY_AVAILABLE,
                    () -> "%s may not be disrupted, and goes with %s".formatted(pod.key(), node.name()));
        }
        for (PodDisruptionBudget budget : simulation.kube().podBudgets()) {
            long taken = pods.stream()
                    .filter(pod -> pod.ready() && budget.covers(pod))
                    .count();
            checker.require(
                    taken <= budget.disruptionsAllowed(),
                    Invariant.WORKLOADS_STAY_AVAILABLE,
                    () -> "%d ready pods go with %s, and their budget %s allows %d"
                            .formatted(taken, node.name(), budget.name(), budget.disruptionsAllowed()));
        }
    }

    private void lose(Pod pod, Node node) {
        String key = pod.workload();
        if (!pod.ready()
                || !pod.movable()
                || pod.owner() == null
                || workload(key).isEmpty()) return;
        forgiveUnwanted();
        if (simulation.kube().admitsSuccessor(pod)) begunWell.add(List.of(key, node.instanceId()));
        NodePool pool = poolOf(node);
        List<Loss> losses = losses(key);
        boolean foreseeable = !begunWell.contains(List.of(key, node.instanceId()));
        losses.add(new Loss(node.instanceId(), pool.name(), nodesAtOnce(pool), foreseeable));
        checker.require(
                losses.stream().filter(Loss::foreseeable).count() <= 1,
                Invariant.ONE_POD_AT_MOST,
                () -> "%s is evicted, though %s has lost a pod already and none can be created"
                        .formatted(pod.key(), key));

        List<Loss> inPool =
                losses.stream().filter(loss -> loss.pool.equals(pool.name())).toList();
        long nodes = inPool.stream().map(Loss::instance).distinct().count();
        int allowed = inPool.stream().mapToInt(Loss::nodesAtOnce).max().orElseThrow();
        checker.require(
                nodes <= allowed || budgetsOf(pod).findAny().isPresent(),
                Invariant.WORKLOADS_STAY_AVAILABLE,
                () -> "%s lacks %d pods that were taken from %d nodes of pool %s, whose budget is %d"
                        .formatted(key, inPool.size(), nodes, pool.name(), allowed));
    }

    private int nodesAtOnce(NodePool pool) {
        int size = (int) simulation.ec2().running().stream()
                .filter(instance -> instance.tag(Keys.POOL_TAG).equals(pool.name()))
                .count();
        return Stream.of(Termination.Cause.UNDERUTILIZED, Termination.Cause.DRIFTED)
                .mapToInt(cause -> new LimitInvariants(simulation).allowed(pool, size, cause))
                .reduce(1, Math::max);
    }

    private List<Loss> losses(String workload) {
        return lossesByWorkload.computeIfAbsent(workload, key -> new ArrayList<>());
    }

    private Stream<PodDisruptionBudget> budgetsOf(Pod pod) {
        return simulation.kube().podBudgets().stream().filter(budget -> budget.covers(pod));
    }

    private Optional<Workload> workload(String key) {
        return simulation.kube().workloads().stream()
                .filter(workload -> workload.key().equals(key))
                .findFirst();
    }

    private NodePool poolOf(Node node) {
        return checker.pool(node.labels().getOrDefault(Keys.NODE_POOL, ""));
    }
}
