package sh.tenon.ops.adopt;

import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.ops.connect.ClusterSession;
import sh.tenon.ops.connect.ClusterSettingsEditor;
import sh.tenon.ops.connect.KarpenterDetector;
import sh.tenon.ops.connect.NodeRoles;
import sh.tenon.ops.connect.OperationRefusedException;
import sh.tenon.ops.connect.Poller;
import sh.tenon.ops.connect.TypedClient;

/**
 * Takes over one pool's nodes from Karpenter. Karpenter serves every pool for as long as it runs, so it has to be stopped.
 * The steps are ordered so that no node is lost if the command dies after any of them, even if Karpenter then comes back:
 * the instance loses the tag that Karpenter sweeps by, and the Node its owner, before the NodeClaim goes.
 */
public final class AdoptFromKarpenter {
    private static final Duration CLAIMS_WAIT = Duration.ofMinutes(3);

    private final ClusterSession session;
    private final String pool;
    private final MigrationClient migration;
    private final Consumer<String> progress;

    public AdoptFromKarpenter(ClusterSession session, String pool, Consumer<String> progress) {
        this.session = session;
        this.pool = pool;
        this.migration = new MigrationClient(session, pool);
        this.progress = progress;
    }

    /**
     * Returns the pool's nodes, once each has its claim.
     *
     * @param acceptChanges whether to go on although some of Karpenter's settings have no equivalent
     */
    public List<String> run(boolean acceptChanges) {
        ClusterRegistration registration = session.registration();
        migration.poolObject();
        KarpenterDetector.requireStopped(session, "and so still serves pool " + pool);
        String nodeClass = usableClass();
        requireNoSelectorOnKarpentersLabel();
        Map<String, Map<String, String>> instances = migration.instances();
        List<GenericKubernetesResource> nodeClaims = migration.nodeClaims();
        List<Node> nodes = migration.nodes().stream()
                .filter(node -> node.labels().containsKey(Keys.KARPENTER_NODE_CLASS)
                        || node.labels().containsKey(Keys.NODE_CLASS))
                .toList();
        requireAtRest(nodes, nodeClaims, instances);
        // Once the pool is Tenon's its annotations are the user's, who may have removed one on purpose.
        if (!session.state().settings().serves(registration.mode(), pool) || !nodeClaims.isEmpty())
            carrySettingsOver(acceptChanges);

        String clusterId = session.requireClusterId();
        for (int i = 0; i < nodes.size(); i++) {
            Node node = nodes.get(i);
            List<GenericKubernetesResource> its = nodeClaims.stream()
                    .filter(claim -> MigrationClient.instanceId(claim).equals(node.instanceId()))
                    .toList();
            Map<String, String> tags = instances.getOrDefault(node.instanceId(), Map.of());
            if (its.isEmpty()
                    && tags.containsKey(Keys.STACK_TAG)
                    && !tags.containsKey(Keys.KARPENTER_NODE_CLASS)
                    && node.labels().containsKey(Keys.NODE_CLASS)) continue;
            progress.accept("Taking over %s (%d of %d)".formatted(node.name(), i + 1, nodes.size()));
            migration.untag(
                    node.instanceId(), List.of(Keys.KARPENTER_NODE_CLASS, OwnershipMetadata.KARPENTER_CLAIM_TAG));
            session.kubernetes()
                    .update(
                            client -> client.nodes().withName(node.name()),
                            held -> OwnershipMetadata.release(held, nodeClass));
            its.forEach(this::discard);
            migration.tag(
                    node.instanceId(),
                    Map.of(
                            Keys.STACK_TAG,
                            registration.stack(),
                            Keys.CLUSTER_TAG,
                            session.name(),
                            Keys.CLUSTER_ID_TAG,
                            clusterId,
                            Keys.POOL_TAG,
                            pool,
                            Keys.NODE_CLASS,
                            nodeClass));
        }
        releaseClass(nodeClass);

        boolean woken = new ClusterSettingsEditor(session)
                .grant(
                        "adopt",
                        "Took over pool %s, with %s".formatted(pool, TextFormat.count(nodes.size(), "node")),
                        settings -> settings.serves(registration.mode(), pool)
                                ? settings
                                : settings.withAdoptedPools(
                                        Stream.concat(settings.adoptedPools().stream(), Stream.of(pool))
                                                .sorted()
                                                .toList()));
        if (!woken) session.wake();
        awaitClaims(nodes);
        return nodes.stream().map(Node::name).toList();
    }

    private void carrySettingsOver(boolean acceptChanges) {
        KarpenterSettings settings =
                KarpenterSettings.read(session.kubernetes()).orElse(null);
        if (settings == null) {
            progress.accept("No Deployment of Karpenter's was found, so none of its settings is carried over");
            return;
        }
        KarpenterResources all =
                session.cluster().definitions().onNetworkOf(session.cluster().daemonSets());
        NodePool spec = all.pool(pool).orElseThrow();
        SettingsTransfer transfer = SettingsTransfer.of(
                settings,
                spec,
                all.classes().stream()
                        .filter(nodeClass ->
                                nodeClass.name().equals(spec.template().nodeClass()))
                        .findFirst()
                        .orElseThrow(),
                all);
        if (!acceptChanges && !transfer.changes().isEmpty())
            throw new OperationRefusedException(
                    "Tenon would work otherwise than Karpenter is set to, so nothing was changed: %s. Mend that, or go on with --accept-changes"
                            .formatted(String.join(". Also, ", transfer.changes())));
        transfer.changes().forEach(change -> progress.accept("Accepted: " + change));
        var added = new TreeMap<>(transfer.annotations());
        added.keySet()
                .removeAll(migration.poolObject().getMetadata().getAnnotations().keySet());
        session.kubernetes()
                .update(
                        client -> client.genericKubernetesResources(TypedClient.POOLS)
                                .withName(pool),
                        held -> added.forEach(held.getMetadata().getAnnotations()::putIfAbsent));
        added.forEach((key, value) -> progress.accept(
                "Carried over to pool %s; add it to the pool's manifest too: %s: \"%s\"".formatted(pool, key, value)));
    }

    /** Nodes that Tenon could not replace are not taken. */
    private String usableClass() {
        KarpenterResources definitions = session.cluster().definitions();
        NodePool spec = definitions
                .pool(pool)
                .orElseThrow(() -> new OperationRefusedException("Tenon cannot serve pool %s: %s"
                        .formatted(
                                pool,
                                definitions
                                        .rejection(KarpenterResources.POOL, pool)
                                        .map(KarpenterResources.Rejected::reason)
                                        .orElse("its class is not an EC2NodeClass"))));
        String name = spec.template().nodeClass();
        NodeClass nodeClass = definitions.classes().stream()
                .filter(candidate -> candidate.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new OperationRefusedException("Tenon cannot use class %s: %s"
                        .formatted(
                                name,
                                definitions
                                        .rejection(KarpenterResources.CLASS, name)
                                        .map(KarpenterResources.Rejected::reason)
                                        .orElse("it does not exist"))));
        session.cloud()
                .resolve(nodeClass, session.cluster().clusterDns().orElse(null), false)
                .fault()
                .map(Condition::message)
                .or(() -> new NodeRoles(session).fault(nodeClass))
                .ifPresent(fault -> {
                    throw new OperationRefusedException(
                            "Tenon could not launch from class %s: %s".formatted(name, fault));
                });
        return name;
    }

    private void requireNoSelectorOnKarpentersLabel() {
        var specs = new TreeMap<String, PodSchedulingSpec>();
        session.cluster()
                .daemonSets()
                .forEach(set -> specs.put("DaemonSet " + set.spec().namespace() + "/" + set.name(), set.spec()));
        session.cluster().pods().stream()
                .filter(Pod::movable)
                .forEach(pod -> specs.put("workload " + pod.workload(), pod.spec()));
        specs.forEach((owner, spec) -> {
            if (spec.nodeSelector().containsKey(Keys.KARPENTER_NODE_CLASS)
                    || spec.nodeAffinity().toString().contains(Keys.KARPENTER_NODE_CLASS))
                throw new OperationRefusedException(
                        "%s selects nodes by %s, which adopted nodes lose, so its pods would have no node; select by %s instead"
                                .formatted(owner, Keys.KARPENTER_NODE_CLASS, Keys.NODE_POOL));
        });
    }

    private void requireAtRest(
            List<Node> nodes, List<GenericKubernetesResource> nodeClaims, Map<String, Map<String, String>> instances) {
        Set<String> joined = nodes.stream().map(Node::instanceId).collect(Collectors.toSet());
        var busy = new ArrayList<String>();
        for (GenericKubernetesResource claim : nodeClaims) {
            if (claim.isMarkedForDeletion())
                busy.add("NodeClaim " + claim.getMetadata().getName() + " is being deleted");
            else if (!joined.contains(MigrationClient.instanceId(claim)))
                busy.add("NodeClaim " + claim.getMetadata().getName() + " has no Node");
        }
        for (Node node : nodes) {
            if (node.labels().containsKey(Keys.CLAIM)) continue;
            if (node.deletedAt() != null || node.hasTaint(Taint.DISRUPTED))
                busy.add("node " + node.name() + " is being disrupted");
            else if (!instances.containsKey(node.instanceId()))
                busy.add("node " + node.name() + " has no instance of this cluster and pool");
        }
        if (!busy.isEmpty()) {
            throw new OperationRefusedException(
                    "Karpenter has unfinished work in pool %s, so nothing was changed: %s. Let it run until that is done, and stop it again"
                            .formatted(pool, String.join("; ", busy)));
        }
    }

    private void discard(GenericKubernetesResource nodeClaim) {
        if (migration.removeFinalizer(
                TypedClient.NODE_CLAIMS, nodeClaim.getMetadata().getName(), OwnershipMetadata.KARPENTER_FINALIZER))
            session.kubernetes().call(client -> client.resource(nodeClaim).delete());
    }

    /** With Karpenter gone nothing would lift its finalizer, and the class could never be deleted. */
    private void releaseClass(String nodeClass) {
        boolean inUse = migration.karpentersNodeClaims(Map.of()).stream()
                .anyMatch(claim -> OwnershipMetadata.nodeClass(claim).equals(nodeClass));
        if (!inUse)
            migration.removeFinalizer(TypedClient.CLASSES, nodeClass, OwnershipMetadata.KARPENTER_CLASS_FINALIZER);
    }

    private void awaitClaims(List<Node> nodes) {
        progress.accept("Waiting for the reconciler to claim " + TextFormat.count(nodes.size(), "node"));
        Set<String> wanted = nodes.stream().map(Node::instanceId).collect(Collectors.toSet());
        boolean claimed = Poller.until(
                CLAIMS_WAIT,
                () -> migration.nodes().stream()
                        .filter(node -> wanted.contains(node.instanceId()))
                        .allMatch(node -> node.labels().containsKey(Keys.CLAIM)));
        if (!claimed)
            throw new OperationRefusedException(
                    "the nodes are Tenon's now and keep running, but the reconciler has not claimed them all; run `tenon doctor`, then this again");
    }
}
