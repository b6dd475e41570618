package sh.tenon.core.pass;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.cluster.Weighted;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.Cluster;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PoolSeen;
import sh.tenon.core.state.Shortfall;

/** Reads what a pass needs of a cluster, once. Any read that fails fails the whole. */
public final class ClusterReader {
    /** Pods that were unschedulable may still be on their way to a node of this age. */
    private static final Duration NEW_NODE = Duration.ofMinutes(3);

    private static final Duration DRIVERS_PUBLISH_WITHIN = Duration.ofMinutes(10);
    /** Each is a request of its own, and more would take longer than the list that they stand in for. */
    private static final int MAX_NODES = 200;

    private final Cluster cluster;
    private final StoredState state;
    private final List<NodeClaim> claims;
    private final ClusterViewBuilder view = ClusterViewBuilder.builder().storage(Storage.NONE);
    private List<Node> nodes = List.of();
    private @Nullable List<Pod> everyPod;

    public ClusterReader(Cluster cluster, CloudProvider.ControlPlane controlPlane, StoredState state) {
        this.cluster = cluster;
        this.state = state;
        this.claims = state.all(NodeClaim.class).stream()
                .filter(claim -> claim.clusterId().equals(controlPlane.id()))
                .toList();
    }

    /** With every pod, however long that takes. */
    ClusterView whole() {
        begin(() -> Optional.of(cluster.pods()));
        return finish(requireNonNull(everyPod), /* newNodes= */ false);
    }

    /** With every pod if they can be had in this time, and otherwise a {@linkplain ClusterView#partial partial} view. */
    public ClusterView within(Duration timeout, Instant now) {
        begin(() -> cluster.podsWithin(timeout));
        boolean newNodes = claims.stream()
                .flatMap(claim -> Stream.ofNullable(claim.initializedAt()))
                .anyMatch(at -> now.isBefore(at.plus(DRIVERS_PUBLISH_WITHIN)));
        return finish(everyPod == null ? podsInFlux(now) : everyPod, newNodes);
    }

    private void begin(Supplier<Optional<List<Pod>>> pods) {
        cluster.together(List.of(
                () -> {
                    KarpenterResources definitions = cluster.definitions();
                    List<DaemonSet> daemonSets = cluster.daemonSets();
                    view.definitions(definitions.onNetworkOf(daemonSets))
                            .daemonSets(daemonSets)
                            .clusterDns(cluster.clusterDns().orElse(null));
                    if (!claims.isEmpty()) view.podBudgets(cluster.podBudgets());
                },
                () -> nodes = confirmed(cluster.nodes()),
                () -> everyPod = pods.get().orElse(null)));
    }

    /** A claim whose Node has gone is ended without a drain, so no list is taken at its word for that. */
    private List<Node> confirmed(List<Node> listed) {
        Set<String> present = listed.stream().map(Node::instanceId).collect(Collectors.toSet());
        var all = new ArrayList<>(listed);
        for (NodeClaim claim : claims) {
            boolean ended = claim.termination() != null && claim.termination().terminatedAt() != null;
            if (claim.nodeName() == null || ended || present.contains(claim.instanceId())) continue;
            cluster.node(claim.nodeName())
                    .filter(node -> node.instanceId().equals(claim.instanceId()))
                    .ifPresent(all::add);
        }
        return all;
    }

    /** @param newNodes whether to read the ResourceSlices, to learn from, although no pod needs them */
    private ClusterView finish(List<Pod> pods, boolean newNodes) {
        Set<PodSchedulingSpec> specs = Collections.newSetFromMap(new IdentityHashMap<>());
        pods.forEach(pod -> specs.add(pod.spec()));
        view.definitions().requests().forEach(request -> request.podSets().forEach(set -> specs.add(set.pod())));
        var reads = new ArrayList<Runnable>();
        boolean podsToCome = pods.stream().anyMatch(Pod::unschedulable)
                || claims.stream()
                        .anyMatch(claim ->
                                claim.terminating() || !claim.podReservations().isEmpty());
        // The pass that wakes a pool reads the cluster before it knows that it will.
        boolean waking = state.sleep().waking() || !state.sleep().pools().isEmpty();
        boolean moving = waking
                || !state.all(Move.class).isEmpty()
                || !state.all(Shortfall.class).isEmpty();
        if (!view.partial() && (podsToCome || moving || pods.stream().anyMatch(Pod::resized))) {
            reads.add(() -> view.replicaSets(cluster.replicaSets()));
            reads.add(() -> view.quotas(cluster.quotas().orElse(null)));
        }
        if (!view.partial()
                && (moving || (!claims.isEmpty() && pods.stream().anyMatch(pod -> pod.ownedBy(Owner.STATEFUL_SET)))))
            reads.add(() -> view.statefulSets(cluster.statefulSets().orElse(List.of())));
        if (claims.stream().anyMatch(NodeClaim::terminating))
            reads.add(() -> view.loadBalancerDrain(cluster.loadBalancerDrain()));
        if (poolsChanged()) reads.add(() -> view.poolCrd(cluster.poolCrd().orElse(null)));
        if (waking || specs.stream().anyMatch(spec -> !spec.volumeClaims().isEmpty()))
            reads.add(() -> view.storage(cluster.storage()));
        if (specs.stream().anyMatch(ClusterReader::selectsNamespaces))
            reads.add(() -> view.namespaceLabels(cluster.namespaceLabels()));
        boolean claimed = Stream.of(
                        specs.stream(),
                        view.daemonSets().stream().map(DaemonSet::spec),
                        view.definitions().buffers().stream().flatMap(buffer -> Stream.ofNullable(buffer.pod())))
                .flatMap(some -> some)
                .anyMatch(spec -> !spec.resourceClaims().isEmpty());
        if (claimed
                || newNodes
                || claims.stream()
                        .anyMatch(claim -> claim.initializedAt() == null
                                && !claim.awaitedDrivers().isEmpty()))
            reads.add(() -> view.devices(new ClusterDevices(cluster.deviceObjects(claimed))));
        if (!reads.isEmpty()) cluster.together(reads);
        return ClusterView.indexing(view, nodes, pods).build();
    }

    /**
     * The unbound pods, and those of the nodes that are coming or going. The unbound are read first: a pod that is bound
     * between the reads is then seen twice rather than never, and an evicted pod is never seen beside its successor.
     */
    private List<Pod> podsInFlux(Instant now) {
        List<Pod> unbound = cluster.unboundPods();
        Stream<String> nominated = unbound.stream().map(Pod::nominatedNodeName).filter(Objects::nonNull);
        Set<String> names = Stream.concat(nodesInFlux(now), nominated)
                .distinct()
                .limit(MAX_NODES)
                .collect(Collectors.toCollection(TreeSet::new));
        view.partial(true).nodesRead(names);
        var byUid = new LinkedHashMap<String, Pod>();
        Stream.concat(unbound.stream(), cluster.podsOnEach(names).stream()).forEach(pod -> byUid.put(pod.uid(), pod));
        return List.copyOf(byUid.values());
    }

    /** The most pressing first: nothing is bought while a node with reservations is unread. */
    private Stream<String> nodesInFlux(Instant now) {
        var moving = new HashSet<String>();
        state.all(Move.class).forEach(move -> moving.addAll(move.sources()));
        var names = new HashMap<String, String>();
        nodes.forEach(node -> names.put(node.instanceId(), node.name()));
        Stream<String> unsettled = Stream.<Predicate<NodeClaim>>of(
                        claim -> !claim.podReservations().isEmpty(),
                        claim -> claim.termination() != null
                                && claim.termination().cause().interruption()
                                && claim.termination().drainedAt() == null,
                        claim -> claim.phase() != NodeClaim.Phase.INITIALIZED
                                || claim.terminating()
                                || claim.moveId() != null
                                || moving.contains(claim.name()))
                .flatMap(rank -> claims.stream().filter(claim -> claim.machine() != null && rank.test(claim)))
                .map(claim -> names.get(claim.instanceId()))
                .filter(Objects::nonNull);
        return Stream.concat(
                unsettled,
                nodes.stream()
                        .filter(node -> now.isBefore(node.createdAt().plus(NEW_NODE)))
                        .map(Node::name));
    }

    /** Whether a pool that has nodes is missing, is being deleted, or is not the one that was last seen. */
    private boolean poolsChanged() {
        return claims.stream()
                .map(NodeClaim::pool)
                .distinct()
                .anyMatch(name -> view.definitions()
                        .pool(name)
                        .filter(pool -> !pool.deleting())
                        .flatMap(pool -> state.find(PoolSeen.keyOf(name), PoolSeen.class)
                                .filter(seen -> seen.uid().equals(pool.uid())))
                        .isEmpty());
    }

    private static boolean selectsNamespaces(PodSchedulingSpec spec) {
        return Stream.of(
                        spec.podAffinity().stream(),
                        spec.podAntiAffinity().stream(),
                        spec.preferredPodAffinity().stream().map(Weighted::term),
                        spec.preferredPodAntiAffinity().stream().map(Weighted::term))
                .flatMap(terms -> terms)
                .anyMatch(term -> !term.namespaceSelector().equals(LabelSelector.NOTHING));
    }
}
