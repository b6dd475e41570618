package sh.tenon.core.pass;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodDisruptionBudget;
import sh.tenon.core.device.DeviceObjects;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.nodeclass.ResolvedClassBuilder;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.PriceAdjustments;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.scheduling.SchedulingFixtures;
import sh.tenon.core.scheduling.model.LaunchOption;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.NodeClaimBuilder;
import sh.tenon.core.state.StoredItem;
import sh.tenon.core.state.Termination;
import sh.tenon.core.state.TerminationBuilder;

/** Describes a cluster with one pool, for a test of a decision. Its types are those of {@link SchedulingFixtures}. */
public final class SnapshotBuilder {
    /** A Monday. */
    public static final Instant NOW = Instant.parse("2026-01-05T12:00:00Z");

    private static final Instant LAUNCHED = NOW.minus(Duration.ofDays(1));
    private static final NodeClass CLASS =
            NodeClass.builder("default", AmiFamily.AL2023).build();

    private final List<Node> nodes = new ArrayList<>();
    private final List<Pod> pods = new ArrayList<>();
    private final List<PodDisruptionBudget> podBudgets = new ArrayList<>();
    private final Map<String, StoredItem> items = new TreeMap<>();
    private DeviceObjects devices = DeviceObjects.NONE;
    private NodePool pool = SchedulingFixtures.pool("default");

    public SnapshotBuilder pool(UnaryOperator<NodePool> edit) {
        pool = edit.apply(pool);
        return this;
    }

    public SnapshotBuilder budgets(DisruptionBudget... budgets) {
        return pool(held -> held.withDisruption(held.disruption().withBudgets(List.of(budgets))));
    }

    /** A node in zone a that has run these pods for a day. Its claim has the same name. */
    public SnapshotBuilder node(String name, String typeName, List<Pod> running) {
        NodeType type = SchedulingFixtures.TYPES.stream()
                .filter(each -> each.name().equals(typeName))
                .findFirst()
                .orElseThrow();
        var option = new LaunchOption(type, type.offerings().get(0));
        Map<String, String> labels = option.nodeLabels(pool, Map.of(Keys.HOSTNAME, name));
        nodes.add(Node.builder(name, type.allocatable())
                .providerId("aws:///a/i-" + name)
                .labels(labels)
                .conditions(List.of(Condition.holds(Condition.READY, LAUNCHED)))
                .build());
        running.forEach(pod ->
                pods.add(pod.with().nodeName(name).running(true).ready(true).build()));
        return stored(NodeClaimBuilder.builder()
                .name(name)
                .clusterId("id")
                .pool(pool.name())
                .launchId(name)
                .phase(NodeClaim.Phase.INITIALIZED)
                .template(pool.template())
                .labels(labels)
                .charge(type.capacity())
                .allocatable(type.allocatable())
                .hourlyCost(option.hourlyCost(PriceAdjustments.LIST))
                .createdAt(LAUNCHED)
                .initializedAt(LAUNCHED)
                .openedAt(LAUNCHED)
                .served(true)
                .nodeName(name)
                .machine(new NodeClaim.InstanceDetails("i-" + name, "", "subnet-a", List.of(), null, LAUNCHED))
                .build());
    }

    public SnapshotBuilder claim(String name, UnaryOperator<NodeClaim> edit) {
        return stored(edit.apply((NodeClaim) items.get(NodeClaim.keyOf(name))));
    }

    public SnapshotBuilder pending(List<Pod> waiting) {
        waiting.forEach(pod -> pods.add(pod.withUnschedulable(true)));
        return this;
    }

    /** Pods that have just been created, and that the scheduler has not come to. */
    public SnapshotBuilder untried(List<Pod> created) {
        created.forEach(pod -> pods.add(pod.withCreatedAt(NOW)));
        return this;
    }

    public SnapshotBuilder podBudget(PodDisruptionBudget budget) {
        podBudgets.add(budget);
        return this;
    }

    public SnapshotBuilder devices(DeviceObjects objects) {
        devices = objects;
        return this;
    }

    public SnapshotBuilder stored(StoredItem item) {
        items.put(item.key(), item);
        return this;
    }

    public Snapshot build() {
        ResolvedClass resolved = ResolvedClassBuilder.builder()
                .spec(CLASS)
                .types(SchedulingFixtures.TYPES)
                .subnets(Stream.of("a", "b", "c")
                        .map(zone -> new ResolvedClass.Subnet("subnet-" + zone, zone, zone, 8000))
                        .toList())
                .build();
        ClusterView cluster = ClusterView.of(
                        new KarpenterResources(List.of(pool), List.of(CLASS), List.of(), List.of()), nodes, pods)
                .withPodBudgets(podBudgets)
                .withDevices(new ClusterDevices(devices));
        var state = new StoredState(List.copyOf(items.values()));
        Map<String, ResolvedClass> classes = Map.of("default", resolved);
        return new Snapshot(
                NOW,
                ClusterRegistration.of("tenon", "test"),
                new ObservedState(
                        new CloudProvider.ControlPlane("id", "1.34"),
                        ClusterDevices.counted(cluster, classes, state),
                        classes,
                        Map.of()),
                state);
    }

    public SnapshotBuilder going(String name, Termination.Cause cause) {
        return claim(
                name,
                claim -> claim.withTermination(TerminationBuilder.builder()
                        .cause(cause)
                        .reason("a test says so")
                        .startedAt(NOW)
                        .build()));
    }

    public SnapshotBuilder editNode(String name, UnaryOperator<Node> edit) {
        nodes.replaceAll(node -> node.name().equals(name) ? edit.apply(node) : node);
        return this;
    }

    /** What these changes store. */
    public static List<StoredItem> written(List<StateChange> changes) {
        return changes.stream()
                .flatMap(change -> change.writes.values().stream())
                .flatMap(Optional::stream)
                .toList();
    }

    /** The claims that these changes start to terminate, each with its cause. */
    public static Map<String, Termination.Cause> terminations(List<StateChange> changes) {
        return written(changes).stream()
                .filter(NodeClaim.class::isInstance)
                .map(NodeClaim.class::cast)
                .filter(NodeClaim::terminating)
                .collect(Collectors.toMap(
                        NodeClaim::name, claim -> claim.termination().cause()));
    }
}
