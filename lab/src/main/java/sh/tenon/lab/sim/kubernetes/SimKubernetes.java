package sh.tenon.lab.sim.kubernetes;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.IntUnaryOperator;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodDisruptionBudget;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.CapacityBuffer;
import sh.tenon.core.pool.NodeOverlay;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.core.port.AdmissionWebhook;
import sh.tenon.core.port.ClassStatus;
import sh.tenon.core.port.Cluster;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.Crd;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.port.ObjectStatus;
import sh.tenon.core.port.PoolStatus;
import sh.tenon.core.resource.Resources;
import sh.tenon.lab.sim.engine.VirtualClock;

/**
 * The simulated cluster, as its users and operators reach it. A workload is named {@code namespace/name}, or by its name
 * alone in the namespace {@code default}.
 */
public final class SimKubernetes {
    /** In place of a workload's name, for {@link #refusePods} and {@link #admitPods}. */
    public static final String ALL = "*/*";

    final VirtualClock clock;
    final SimAdmission admission;
    public final ApiServer api;
    final SimVolumes volumes;
    final ControllerManager controllers;
    final PodScheduler scheduler;
    final PodBudgets budgets;
    public final SimKubelets kubelets;
    private final SimCluster port;
    final Map<String, NodePool> pools = new TreeMap<>();
    /** Those of every pool so far. The agents that lift them go on doing so when a pool has gone. */
    public final Set<Taint> startupTaints = new HashSet<>();

    final Map<String, NodeClass> classes = new TreeMap<>();
    final List<KarpenterResources.Rejected> rejected = new ArrayList<>();
    final Map<String, PoolStatus> poolStatuses = new TreeMap<>();
    final Map<String, ClassStatus> classStatuses = new TreeMap<>();
    final List<ClusterEvent> events = new ArrayList<>();
    /** By name, like the statuses of both. */
    public final Map<String, NodeOverlay> overlays = new TreeMap<>();

    public final Map<String, CapacityBuffer> buffers = new TreeMap<>();
    public final Map<String, ProvisioningRequest> requests = new TreeMap<>();
    public final Map<String, ObjectStatus> statuses = new TreeMap<>();
    public final SimNodeClaims nodeClaims;
    boolean refusingNodeWrites;
    Duration loadBalancerDrain = Duration.ZERO;
    boolean reachable = true;

    @Nullable
    Crd poolCrd;

    final Runnable hint;
    private final List<UnaryOperator<Node>> taintAgents = new ArrayList<>();

    /** @param hint called as the admission webhook would be */
    public SimKubernetes(VirtualClock clock, Random random, Runnable hint, Consumer<Eviction> evictions) {
        this.clock = clock;
        this.hint = hint;
        api = new ApiServer(clock);
        nodeClaims = new SimNodeClaims(clock, hint);
        volumes = new SimVolumes(clock, api);
        admission = new SimAdmission(clock, api);
        poolCrd = new Crd(api.newUid(), clock.instant().minus(Duration.ofDays(30)), false);
        controllers = new ControllerManager(clock, api, volumes, admission, random);
        scheduler = new PodScheduler(clock, api, volumes, random);
        budgets = new PodBudgets(api, controllers);
        kubelets = new SimKubelets(clock, api, volumes, controllers);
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
        if (poolCrd == null || poolCrd.terminating())
            throw new IllegalStateException("The pools' CRD is not installed");
        startupTaints.addAll(pool.template().startupTaints());
        NodePool held = pools.get(pool.name());
        pools.put(pool.name(), pool.withGeneration(held == null ? 1 : held.generation() + 1));
        rejected.removeIf(entry ->
                entry.kind().equals(KarpenterResources.POOL) && entry.name().equals(pool.name()));
        hint.run();
    }

    public void apply(NodeClass nodeClass) {
        NodeClass held = classes.get(nodeClass.name());
        classes.put(nodeClass.name(), nodeClass.withGeneration(held == null ? 1 : held.generation() + 1));
        hint.run();
    }

    public void apply(ProvisioningRequest request) {
        requests.put(request.name(), request.withUid(api.newUid()).withCreatedAt(clock.instant()));
        hint.run();
    }

    /** Adds a PersistentVolumeClaim, by {@code namespace/name}. */
    public void apply(String key, Storage.VolumeClaim claim) {
        volumes.claim(key, claim);
    }

    /** Adds a budget that lets as many pods be unavailable as this one does now. */
    public void apply(PodDisruptionBudget budget) {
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

    /** The pools vanish at once. Their CRD is terminating for this long, and then absent, so that listing them fails. */
    public void deletePoolCrd(Duration terminating) {
        Crd crd = requireNonNull(poolCrd, "The pools' CRD is not installed");
        poolCrd = new Crd(crd.uid(), crd.createdAt(), true);
        pools.clear();
        poolStatuses.clear();
        nodeClaims.deleteCrd();
        rejected.removeIf(entry -> entry.kind().equals(KarpenterResources.POOL));
        hint.run();
        clock.after(terminating, () -> poolCrd = null);
    }

    /** Installs the CRD again, with a new uid and no pools. */
    public void installPoolCrd() {
        if (poolCrd != null) throw new IllegalStateException("The pools' CRD is still there");
        poolCrd = new Crd(api.newUid(), clock.instant(), false);
        nodeClaims.installCrd();
    }

    public Workload workload(String name) {
        return controllers.named(name).workload;
    }

    public List<Workload> workloads() {
        return controllers
                .all(WorkloadController.class)
                .map(controller -> controller.workload)
                .toList();
    }

    public void scale(String workload, int replicas) {
        if (replicas < workload(workload).replicas()) hint.run();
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

    /**
     * Admission refuses the new pods of a workload, or of {@link #ALL}.
     *
     * @param replicaFailure whether a ReplicaSet then gets that condition; a StatefulSet has none
     */
    public void refusePods(String workload, boolean replicaFailure) {
        admission.refusals.put(
                Workload.keyOf(workload), replicaFailure ? SimAdmission.Refusal.REPORTED : SimAdmission.Refusal.SILENT);
    }

    /** Adds a webhook that fails closed: new pods in the namespaces that it selects are refused while this workload has no ready pod. */
    public void failClosed(Workload backend, LabelSelector namespaces) {
        admission.webhooks.add(new AdmissionWebhook(
                backend.name() + ".example.com",
                backend.name(),
                backend.spec().namespace(),
                backend.name(),
                backend.selector(),
                List.of(new AdmissionWebhook.Rule(List.of(""), List.of("CREATE"), List.of("pods"), "*")),
                namespaces,
                LabelSelector.EVERYTHING,
                false));
    }

    /** Ends {@link #refusePods}. Controllers find out at their next try, about as long after as they have been refused. */
    public void admitPods(String workload) {
        admission.refusals.remove(Workload.keyOf(workload));
    }

    /** Admission changes the requests of the workload's new pods, as a LimitRange does. Its template stays as it is. */
    public void resizeAtAdmission(String workload, UnaryOperator<Resources> change) {
        admission.resizes.put(Workload.keyOf(workload), change);
    }

    /** Resizes each running pod of the workload for which its node and its quota have room. Its template stays as it is. */
    public void resizeInPlace(String workload, UnaryOperator<Resources> change) {
        for (Pod pod : pods(workload)) {
            Resources requests = change.apply(pod.spec().requests());
            Resources more = requests.minus(pod.spec().requests());
            boolean fits = pod.running()
                    && api.node(requireNonNull(pod.nodeName()))
                            .filter(node -> Resources.sum(
                                            podsOn(node.name()),
                                            held -> held.spec().requests())
                                    .plus(more)
                                    .fitsIn(node.allocatable()))
                            .isPresent();
            if (fits && admission.withinQuota(pod.namespace(), more))
                api.put(pod.withSpec(pod.spec().withRequests(requests)).withResized(true));
        }
    }

    /** Sets a namespace's ResourceQuota, by keys such as {@code pods} and {@code requests.cpu}; none takes it away. */
    public void quota(String namespace, Map<String, Long> hard) {
        if (hard.isEmpty()) admission.quotas.remove(namespace);
        else admission.quotas.put(namespace, new TreeMap<>(hard));
    }

    /** Whether the workload's pods that start from now on run without ever being ready. Ending it makes them ready. */
    public void neverReady(String workload, boolean failing) {
        kubelets.neverReady(controllers.named(workload), failing);
    }

    /** An agent taints each node this long after it joins. Running the result spares later nodes, and removes no taint. */
    public Runnable taintNewNodes(Predicate<Node> which, Taint taint, Duration after) {
        UnaryOperator<Node> agent = node -> which.test(node) ? node.plusTaint(taint) : node;
        taintAgents.add(agent);
        api.watchNodes((before, joined) -> {
            if (before == null && joined != null && taintAgents.contains(agent))
                clock.after(after, () -> api.edit(joined, agent));
        });
        return () -> taintAgents.remove(agent);
    }

    /** How many static volumes each node has for {@link Workload#withLocalVolume}. At first there are none. */
    public void localVolumes(int perNode) {
        volumes.localVolumesPerNode = perNode;
        scheduler.retryAll();
    }

    /** Whether EBS volumes are made. While not, a pod holds room on the node chosen for it, and stays unbound. */
    public void provisionerAnswers(boolean answering) {
        volumes.provisionerAnswers(answering);
        if (answering) scheduler.resumeBinding();
    }

    /** The scheduler keeps the workload's pods off these nodes, for a reason that shows only in its message. */
    public void schedulerRefuses(String workload, Predicate<Node> nodes, String reason) {
        scheduler.filters.put(Workload.keyOf(workload), new PodScheduler.Filter(nodes, reason));
    }

    /** Ends {@link #schedulerRefuses}. */
    public void schedulerAccepts(String workload) {
        scheduler.filters.remove(Workload.keyOf(workload));
        scheduler.retryAll();
    }

    /** Binds a pod of the caller's making straight to a node. Nothing replaces it. */
    public void bind(Pod pod, String nodeName) {
        api.put(pod.with()
                .uid(api.newUid())
                .nodeName(nodeName)
                .createdAt(clock.instant())
                .scheduledAt(clock.instant())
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

    /** The node's kubelet dies for good while its instance runs on. Its pods no longer start or stop. */
    public void killKubelet(String node) {
        kubelets.silence(node(node));
    }

    /** Whether an admission webhook refuses Tenon's writes to nodes. */
    public void refuseNodeWrites(boolean refusing) {
        refusingNodeWrites = refusing;
    }

    /** Whether Tenon's calls reach the API server. The cluster itself carries on. */
    /** How long load balancers go on using a node that has left them. */
    public void loadBalancerDrain(Duration time) {
        loadBalancerDrain = time;
    }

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
                        .all(WorkloadController.class)
                        .filter(controller -> !(controller instanceof DaemonSetController))
                        .allMatch(controller -> controller.refusal == null
                                && controller.pods.values().stream()
                                        .allMatch(pod -> pod.ready() && pod.deletedAt() == null));
    }

    /** Whether admission refused the last pod that the workload's controller asked for. */
    public boolean refused(String workload) {
        return controllers.named(workload).refusal != null;
    }

    /** Whether admission would let this workload's pod be made again once it has gone. */
    public boolean admitsSuccessor(Pod pod) {
        return admission.admitsInPlaceOf(pod, workload(pod.workload()).spec());
    }

    /** What a node that joined now would have left beside its DaemonSets' pods, as admission would size them. */
    public Resources roomOn(Node node) {
        List<Workload> daemons = controllers
                .all(DaemonSetController.class)
                .filter(daemon -> daemon.daemonSet().runsOn(node.name(), node.labels(), node.taints()))
                .map(daemon -> daemon.workload)
                .toList();
        return node.allocatable()
                .minus(Resources.sum(
                        daemons,
                        daemon -> admission.mutate(daemon.key(), daemon.spec()).requests()));
    }

    /** Whether an unbound pod would be bound to this node if it joined now, and be left there by the taint agents. */
    public boolean wouldRun(Pod pod, Node node) {
        Node joined = node.withCreatedAt(clock.instant()).withAllocatable(roomOn(node));
        for (UnaryOperator<Node> agent : taintAgents) joined = agent.apply(joined);
        return scheduler.wouldBind(pod, joined);
    }

    /** Whether the scheduler holds room on the node for a pod that waits for its volume to be made. */
    public boolean awaitsVolume(String node) {
        return scheduler.holdsRoomOn(node);
    }

    /** By node name. */
    public Map<String, Set<String>> attachedVolumes() {
        return volumes.attached();
    }

    public List<PodDisruptionBudget> podBudgets() {
        return budgets.all();
    }

    /** Tells of each pod as it turns ready. */
    public void onReady(Consumer<Pod> watcher) {
        api.watchPods((before, after) -> {
            if (before != null && after != null && !before.ready() && after.ready()) watcher.accept(after);
        });
    }

    /** Tells of each pod as it gets its node. */
    public void onBinding(Consumer<Pod> watcher) {
        api.watchPods((before, after) -> {
            if (before != null && after != null && before.nodeName() == null && after.nodeName() != null)
                watcher.accept(after);
        });
    }

    void budget(Workload workload, IntUnaryOperator desiredHealthy) {
        budgets.put(
                new PodBudgets.Rule(workload.spec().namespace(), workload.name(), workload.selector(), desiredHealthy));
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
