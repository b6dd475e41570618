package sh.tenon.core.pass;

import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import sh.tenon.core.Digest;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.SleepState;

/**
 * Everything that a decision may look at: the cluster's objects, the resolved node classes, the stored state and the
 * time. It never changes. A step that has acted asks its {@link ReconcileContext} for a new one.
 */
public final class Snapshot {
    private final Instant now;
    private final ClusterRegistration registration;
    private final ObservedState observed;
    private final StoredState state;
    private final List<NodeClaim> claims;
    private final List<NodeClaim> servedClaims;
    private final Map<String, List<NodeClaim>> claimsByPool;
    private final Map<Class<?>, Object> derived = new HashMap<>();
    private final Map<String, Node> nodesByInstance = new HashMap<>();
    private final Map<String, NodeClaim> claimsByInstance = new HashMap<>();

    public Snapshot(Instant now, ClusterRegistration registration, ObservedState observed, StoredState state) {
        this.now = now;
        this.registration = registration;
        this.observed = observed;
        this.state = state;
        this.claims = state.all(NodeClaim.class).stream()
                .filter(claim ->
                        claim.clusterId().equals(observed.controlPlane().id()))
                .toList();
        this.claimsByPool =
                claims.stream().collect(Collectors.groupingBy(NodeClaim::pool, Collectors.toUnmodifiableList()));
        ClusterSettings settings = state.settings();
        this.servedClaims = claims.stream()
                .filter(claim -> settings.serves(registration.mode(), claim.pool()))
                .toList();
        observed.cluster().nodes().values().forEach(node -> nodesByInstance.put(node.instanceId(), node));
        claims.forEach(claim -> claimsByInstance.put(claim.instanceId(), claim));
        nodesByInstance.remove("");
        claimsByInstance.remove("");
    }

    public Instant now() {
        return now;
    }

    public ClusterRegistration registration() {
        return registration;
    }

    public CloudProvider.ControlPlane controlPlane() {
        return observed.controlPlane();
    }

    /** The ids of the zones that traffic is being shifted away from. */
    public List<String> shiftedZones() {
        Map<String, Instant> shifts = controlPlane().zonalShifts();
        return shifts == null
                ? List.of()
                : shifts.entrySet().stream()
                        .filter(shift -> now.isBefore(shift.getValue()))
                        .map(Map.Entry::getKey)
                        .sorted()
                        .toList();
    }

    public ClusterView cluster() {
        return observed.cluster();
    }

    public StoredState state() {
        return state;
    }

    /** A value that follows from the snapshot alone, worked out once however many steps ask for it. */
    public <T> T derived(Class<T> kind, Function<Snapshot, T> derive) {
        Object value = derived.get(kind);
        if (value == null) {
            value = derive.apply(this);
            derived.put(kind, value);
        }
        return kind.cast(value);
    }

    /** The same moment with other objects in the cluster, to ask what would happen. */
    public Snapshot with(ClusterView cluster, Map<String, ResolvedClass> classes) {
        return new Snapshot(
                now, registration, new ObservedState(controlPlane(), cluster, classes, observed.unresolved()), state);
    }

    /** This cluster's claims, by name. Those of an earlier cluster of the same name are left out. */
    public List<NodeClaim> claims() {
        return claims;
    }

    /** The claims that Tenon may act on. */
    public List<NodeClaim> servedClaims() {
        return servedClaims;
    }

    public List<NodeClaim> claimsOf(String pool) {
        return claimsByPool.getOrDefault(pool, List.of());
    }

    public Optional<Node> nodeOf(NodeClaim claim) {
        return nodeOf(claim.instanceId());
    }

    public Optional<Node> nodeOf(String instanceId) {
        return Optional.ofNullable(nodesByInstance.get(instanceId));
    }

    /** The name under which plans know a claim's node: the Node's, or until it has one the claim's own. */
    public String nodeName(NodeClaim claim) {
        return nodeOf(claim).map(Node::name).orElse(claim.name());
    }

    public Optional<NodeClaim> claimOf(String instanceId) {
        return Optional.ofNullable(claimsByInstance.get(instanceId));
    }

    public List<Pod> podsOn(NodeClaim claim) {
        return nodeOf(claim).map(node -> cluster().podsOn(node.name())).orElse(List.of());
    }

    public List<NodePool> pools() {
        return cluster().definitions().pools().stream()
                .sorted(Comparator.comparing(NodePool::name))
                .toList();
    }

    public Optional<NodePool> pool(String name) {
        return cluster().definitions().pool(name);
    }

    /** By name; those that could not be looked up in this pass are absent. */
    public Map<String, ResolvedClass> classes() {
        return observed.classes();
    }

    public Optional<ResolvedClass> nodeClass(String name) {
        return Optional.ofNullable(observed.classes().get(name));
    }

    /** Why a class could not be looked up in this pass, by its name. */
    public Map<String, String> unresolved() {
        return observed.unresolved();
    }

    /** Why the pool's class cannot launch, if it cannot. */
    public Optional<String> classFault(NodePool pool) {
        String name = pool.template().nodeClass();
        ResolvedClass resolved = observed.classes().get(name);
        if (resolved != null) {
            if (resolved.spec().deleting()) return Optional.of("class %s is being deleted".formatted(name));
            return resolved.fault().map(fault -> "class %s is not ready: %s".formatted(name, fault.message()));
        }
        if (unresolved().containsKey(name))
            return Optional.of("class %s could not be looked up: %s"
                    .formatted(name, unresolved().get(name)));
        return Optional.of(cluster()
                .definitions()
                .rejection(KarpenterResources.CLASS, name)
                .map(rejected -> "class %s is invalid: %s".formatted(name, rejected.reason()))
                .orElseGet(() -> "class %s does not exist".formatted(name)));
    }

    /** A digest that changes when the pool, its class or the class's images do. */
    public String specDigestOf(String poolName) {
        return pool(poolName)
                .flatMap(pool -> nodeClass(pool.template().nodeClass())
                        .map(resolved -> List.of(
                                pool.uid(),
                                pool.generation(),
                                resolved.spec().uid(),
                                resolved.spec().generation(),
                                resolved.images().stream()
                                        .map(ResolvedClass.Image::id)
                                        .sorted()
                                        .toList())))
                .map(parts -> Digest.of(parts.toString(), 12))
                .orElse("");
    }

    public boolean observing() {
        return state.settings().observing(registration.mode());
    }

    /** Whether Tenon may change anything about this pool's nodes. */
    public boolean serves(String pool) {
        return state.settings().serves(registration.mode(), pool);
    }

    /** Whether Tenon may start things by its own choice: neither paused nor being disconnected. */
    public boolean running() {
        return !state.settings().paused() && state.settings().drainBy() == null;
    }

    /** Whether the pool is asleep, or going to sleep. It launches nothing then, and nothing but sleep removes its nodes by choice. */
    public boolean asleep(String pool) {
        return state.sleep().asleep(pool);
    }

    /** The same moment with other pools asleep, to ask what would happen. */
    public Snapshot with(SleepState sleep) {
        return new Snapshot(now, registration, observed, state.with(sleep));
    }

    /** USD an hour for all claims, those in flight and those on their way out included. */
    public double hourlyCost() {
        return claims.stream().mapToDouble(NodeClaim::hourlyCost).sum();
    }
}
