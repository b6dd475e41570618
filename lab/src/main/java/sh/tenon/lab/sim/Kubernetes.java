package sh.tenon.lab.sim;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntUnaryOperator;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodBudget;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.ClassStatus;
import sh.tenon.core.port.Cluster;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.Definitions;
import sh.tenon.core.port.PoolStatus;

/**
 * The simulated cluster, as its users and operators reach it. A workload is named {@code namespace/name}, or by its name
 * alone in the namespace {@code default}.
 */
public final class Kubernetes {
    final Timeline timeline;
    final ApiServer api;
    final Volumes volumes;
    final ControllerManager controllers;
    final PodScheduler scheduler;
    final PodBudgets budgets;
    final Kubelets kubelets;
    final SimCluster port;
    final Map<String, NodePool> pools = new TreeMap<>();
    final Map<String, NodeClass> classes = new TreeMap<>();
    final List<Definitions.Rejected> rejected = new ArrayList<>();
    final Map<String, PoolStatus> poolStatuses = new TreeMap<>();
    final Map<String, ClassStatus> classStatuses = new TreeMap<>();
    final List<ClusterEvent> events = new ArrayList<>();
    boolean refusingNodeWrites;
    boolean reachable = true;

    private final Runnable hint;

    /** @param hint called as the admission webhook would be */
    Kubernetes(Timeline timeline, Random random, Runnable hint, Consumer<Eviction> evictions) {
        this.timeline = timeline;
        this.hint = hint;
        api = new ApiServer(timeline);
        volumes = new Volumes(timeline, api);
        controllers = new ControllerManager(timeline, api, volumes, random);
        scheduler = new PodScheduler(timeline, api, volumes, random);
        budgets = new PodBudgets(api, controllers);
        kubelets = new Kubelets(timeline, api, volumes, controllers);
        port = new SimCluster(this, evictions);
        api.watchPods((before, after) -> {
            if (before != null && after != null && after.unschedulable() && !before.unschedulable()) hint.run();
        });
        api.watchNodes((before, after) -> {
            if (!port.writing() && needsPass(before, after)) hint.run();
        });
    }

    /** The port, without the faults and delays that the autoscaler's calls go through. */
    public Cluster port() {
        return port;
    }

    public void apply(Workload... workloads) {
        for (Workload workload : workloads) controllers.apply(workload);
    }

    public void apply(NodePool pool) {
        NodePool held = pools.get(pool.name());
        pools.put(pool.name(), pool.withGeneration(held == null ? 1 : held.generation() + 1));
        rejected.removeIf(
                entry -> entry.kind().equals(Definitions.POOL) && entry.name().equals(pool.name()));
        hint.run();
    }

    public void apply(NodeClass nodeClass) {
        NodeClass held = classes.get(nodeClass.name());
        classes.put(nodeClass.name(), nodeClass.withGeneration(held == null ? 1 : held.generation() + 1));
        hint.run();
    }

    /** Adds a PersistentVolumeClaim, by {@code namespace/name}. */
    public void apply(String key, Storage.VolumeClaim claim) {
        volumes.claim(key, claim);
    }

    /** Adds a budget that lets as many pods be unavailable as this one does now. */
    public void apply(PodBudget budget) {
        budgets.put(new PodBudgets.Rule(
                budget.namespace(),
                budget.name(),
                budget.selector(),
                expected -> expected - budget.disruptionsAllowed()));
    }

    public List<NodePool> pools() {
        return List.copyOf(pools.values());
    }

    public NodePool pool(String name) {
        return requireNonNull(pools.get(name), () -> "There is no pool " + name);
    }

    public void editPool(String name, UnaryOperator<NodePool> change) {
        apply(change.apply(pool(name)));
    }

    public void editClass(String name, UnaryOperator<NodeClass> change) {
        apply(change.apply(requireNonNull(classes.get(name), () -> "There is no class " + name)));
    }

    public void deletePool(String name) {
        pools.remove(name);
        poolStatuses.remove(name);
        hint.run();
    }

    /** Edits a pool so that it can no longer be read. Applying it again mends it. */
    public void breakPool(String name, String reason) {
        rejected.add(new Definitions.Rejected(Definitions.POOL, name, pool(name).generation() + 1, reason));
        pools.remove(name);
        hint.run();
    }

    public Workload workload(String name) {
        return controllers.named(name).workload;
    }

    public List<Workload> workloads() {
        return controllers
                .all(Controller.class)
                .map(controller -> controller.workload)
                .toList();
    }

    public void scale(String workload, int replicas) {
        apply(workload(workload).withReplicas(replicas));
    }

    /** As {@code kubectl rollout restart}. */
    public void rollOut(String workload) {
        controllers.restart(workload);
    }

    public void delete(String workload) {
        controllers.delete(workload);
    }

    /** Gives the workload a PodDisruptionBudget of its own name, in place of any that it has. */
    public void minAvailable(String workload, int pods) {
        budget(workload(workload), expected -> pods);
    }

    public void maxUnavailable(String workload, int pods) {
        budget(workload(workload), expected -> expected - pods);
    }

    public void deleteBudget(String workload) {
        budgets.remove(workload(workload).key());
    }

    /** Binds a pod of the caller's making straight to a node. Nothing replaces it. */
    public void bind(Pod pod, String nodeName) {
        api.put(pod.with()
                .uid(api.newUid())
                .nodeName(nodeName)
                .createdAt(timeline.instant())
                .scheduledAt(timeline.instant())
                .build());
    }

    public void delete(Pod pod) {
        api.delete(pod, pod.gracePeriod());
    }

    /** Adds a node that something else launched. It turns ready as any other does. */
    public void addNode(Node node) {
        kubelets.join(node.plusLabels(Map.of(Keys.HOSTNAME, node.name())), 25, List.of());
    }

    public void editNode(String name, UnaryOperator<Node> change) {
        api.edit(node(name), change);
    }

    /** As {@code kubectl delete node}: finalizers hold it. */
    public void deleteNode(String name) {
        api.delete(node(name));
    }

    /** Sets a condition to {@code True}, {@code False} or {@code Unknown}. {@code Ready} brings its taints with it. */
    public void setCondition(String node, String type, String status) {
        kubelets.setCondition(node(node), type, status);
    }

    /** The node's kubelet dies for good while its instance runs on. Its pods no longer start or stop. */
    public void killKubelet(String node) {
        kubelets.silence(node(node));
    }

    public void bootTimes(BootTimes times) {
        kubelets.times = times;
    }

    /** Startup taints stay until this holds, as Cilium's do until its operator runs. */
    public void holdStartupTaintsUntil(BooleanSupplier condition) {
        kubelets.startupTaintsMayGo = condition;
    }

    /** Whether an admission webhook refuses Tenon's writes to nodes. */
    public void refuseNodeWrites(boolean refusing) {
        refusingNodeWrites = refusing;
    }

    /** Whether Tenon's calls reach the API server. The cluster itself carries on. */
    public void reachable(boolean answering) {
        reachable = answering;
    }

    public List<Node> nodes() {
        return api.nodes();
    }

    public Node node(String name) {
        return api.node(name).orElseThrow(() -> new IllegalArgumentException("There is no node " + name));
    }

    public List<Pod> pods() {
        return api.pods();
    }

    /** The workload's pods that are not being deleted. */
    public List<Pod> pods(String workload) {
        return controllers.named(workload).active();
    }

    public List<Pod> podsOn(String node) {
        return api.podsOn(node);
    }

    /** Pods without a node, apart from those of DaemonSets. */
    public List<Pod> pending() {
        return scheduler.unbound().stream().filter(Pod::movable).toList();
    }

    /** Whether the controllers have made all their pods, and all but the DaemonSets' are ready. */
    public boolean allRunning() {
        return controllers.idle()
                && controllers
                        .all(Controller.class)
                        .filter(controller -> !(controller instanceof DaemonSetController))
                        .flatMap(controller -> controller.pods.values().stream())
                        .allMatch(pod -> pod.ready() && pod.deletedAt() == null);
    }

    /** Tells of each pod as it gets its node. */
    public void onBinding(Consumer<Pod> watcher) {
        api.watchPods((before, after) -> {
            if (before != null && after != null && before.nodeName() == null && after.nodeName() != null)
                watcher.accept(after);
        });
    }

    /** The events that Tenon has recorded, oldest first. */
    public List<ClusterEvent> events() {
        return List.copyOf(events);
    }

    public Optional<PoolStatus> poolStatus(String name) {
        return Optional.ofNullable(poolStatuses.get(name));
    }

    private void budget(Workload workload, IntUnaryOperator desiredHealthy) {
        budgets.put(new PodBudgets.Rule(
                workload.shape().namespace(), workload.name(), workload.selector(), desiredHealthy));
    }

    /** The changes of Tenon's nodes that its webhook is called for. */
    private static boolean needsPass(@Nullable Node before, @Nullable Node after) {
        if (!requireNonNull(after == null ? before : after).labels().containsKey(Keys.NODE_CLASS)) return false;
        return before == null
                || after == null
                || before.ready() != after.ready()
                || before.cordoned() != after.cordoned()
                || !before.taints().equals(after.taints())
                || !before.allocatable().equals(after.allocatable())
                || !Objects.equals(before.deletedAt(), after.deletedAt());
    }
}
