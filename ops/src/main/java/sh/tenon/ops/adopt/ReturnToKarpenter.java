package sh.tenon.ops.adopt;

import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import sh.tenon.core.Keys;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.ops.connect.ClusterSession;
import sh.tenon.ops.connect.ClusterSettingsEditor;
import sh.tenon.ops.connect.InstalledObjects;
import sh.tenon.ops.connect.KarpenterDetector;
import sh.tenon.ops.connect.OperationRefusedException;
import sh.tenon.ops.connect.TypedClient;

/**
 * Gives one pool's nodes to Karpenter, those that Tenon launched included. Tenon's tags come off last, so an instance that
 * still has them is one to do again; and Karpenter's tag goes on only once a NodeClaim holds the instance.
 */
public final class ReturnToKarpenter {
    private final ClusterSession session;
    private final String pool;
    private final MigrationClient migration;
    private final ClusterSettingsEditor settingsEditor;
    private final Consumer<String> progress;

    public ReturnToKarpenter(ClusterSession session, String pool, Consumer<String> progress) {
        this.session = session;
        this.pool = pool;
        this.migration = new MigrationClient(session, pool);
        this.settingsEditor = new ClusterSettingsEditor(session);
        this.progress = progress;
    }

    /** Returns the nodes that were given. */
    public List<String> run() {
        ClusterRegistration registration = session.registration();
        GenericKubernetesResource poolObject = migration.poolObject();
        KarpenterDetector.requireStopped(
                session, "and would launch an instance for each NodeClaim that it saw half made");
        boolean hasCrd = session.kubernetes()
                .find(client ->
                        client.apiextensions().v1().customResourceDefinitions().withName("nodeclaims.karpenter.sh"))
                .filter(crd -> !InstalledObjects.isOwn(crd))
                .isPresent();
        if (!hasCrd) {
            throw new OperationRefusedException(
                    "the cluster does not have Karpenter's NodeClaim CRD; install Karpenter's CRDs first, with its controller at zero replicas");
        }
        Set<String> otherPools = otherPools();
        settingsEditor.betweenPasses(Duration.ofSeconds(30), () -> {
            requireAtRest();
            return settingsEditor.grant(
                    "adopt",
                    "Handing pool %s to Karpenter".formatted(pool),
                    settings -> settings.observing(registration.mode())
                            ? settings.withAdoptedPools(settings.adoptedPools().stream()
                                    .filter(name -> !name.equals(pool))
                                    .toList())
                            : settings.withMode(ClusterSettings.Mode.OBSERVE)
                                    .withAdoptedPools(List.copyOf(otherPools)));
        });
        session.removeNodeClaimObjects(pool::equals);
        Map<String, Node> nodes =
                migration.nodes().stream().collect(Collectors.toMap(Node::instanceId, node -> node, (a, b) -> a));
        List<GenericKubernetesResource> nodeClaims = migration.nodeClaims();
        var given = new ArrayList<String>();
        for (Instance instance : session.cloud().instances()) {
            Node node = nodes.get(instance.id());
            if (node == null || !instance.alive()) continue;
            progress.accept("Handing over " + node.name());
            give(
                    node,
                    instance,
                    nodeClaims.stream()
                            .filter(claim -> MigrationClient.instanceId(claim).equals(instance.id()))
                            .findFirst()
                            .orElseGet(() -> create(poolObject, node)));
            given.add(node.name());
        }
        if (!claims().isEmpty())
            throw new OperationRefusedException(
                    "EC2 did not list every instance of the pool, and %s left; run this again"
                            .formatted(TextFormat.count(claims().size(), "claim")));
        return given;
    }

    private Set<String> otherPools() {
        var names = new TreeSet<String>();
        session.kubernetes()
                .list(TypedClient.POOLS, Map.of())
                .forEach(object -> names.add(object.getMetadata().getName()));
        session.state().all(NodeClaim.class).forEach(claim -> names.add(claim.pool()));
        names.remove(pool);
        return names;
    }

    private void requireAtRest() {
        List<String> busy = claims().stream()
                .filter(claim ->
                        claim.terminating() || claim.phase() != NodeClaim.Phase.INITIALIZED || claim.moveId() != null)
                .map(NodeClaim::hostName)
                .toList();
        if (!busy.isEmpty())
            throw new OperationRefusedException(
                    "nodes of pool %s are in flight (%s), so nothing was changed; run `tenon pause`, and try again once `tenon claims` shows them settled"
                            .formatted(pool, String.join(", ", busy)));
    }

    private GenericKubernetesResource create(GenericKubernetesResource poolObject, Node node) {
        GenericKubernetesResource wanted = OwnershipMetadata.nodeClaim(poolObject, node.labels(), node.instanceId());
        return session.kubernetes()
                .find(client -> client.resource(wanted))
                .orElseGet(() -> session.kubernetes()
                        .call(client -> client.resource(wanted).create()));
    }

    private void give(Node node, Instance instance, GenericKubernetesResource nodeClaim) {
        var held = session.kubernetes()
                .find(client -> client.nodes().withName(node.name()))
                .orElseThrow(() ->
                        new OperationRefusedException("node %s has just gone; run this again".formatted(node.name())));
        String patch = TypedClient.tree(Map.of(
                        "status",
                        OwnershipMetadata.launchedStatus(
                                held, instance, session.clock().instant())))
                .toString();
        session.kubernetes()
                .call(client ->
                        client.resource(nodeClaim).status().patch(PatchContext.of(PatchType.JSON_MERGE), patch));
        session.kubernetes()
                .update(
                        client -> client.nodes().withName(node.name()),
                        current -> OwnershipMetadata.putUnder(current, nodeClaim));
        migration.tag(
                instance.id(),
                Map.of(
                        Keys.KARPENTER_NODE_CLASS,
                        OwnershipMetadata.nodeClass(nodeClaim),
                        OwnershipMetadata.KARPENTER_CLAIM_TAG,
                        nodeClaim.getMetadata().getName(),
                        "eks:eks-cluster-name",
                        session.name()));
        for (NodeClaim claim : claims()) {
            if (!claim.instanceId().equals(instance.id())) continue;
            settingsEditor
                    .writer(List.of(claim.key()))
                    .commit(new StateChange()
                            .delete(claim)
                            .audit(settingsEditor.record(
                                    List.of(claim),
                                    "handed-back",
                                    "Node %s was handed to Karpenter".formatted(node.name()))));
        }
        migration.untag(instance.id(), OwnershipMetadata.TENON_TAGS);
    }

    private List<NodeClaim> claims() {
        return session.state().all(NodeClaim.class).stream()
                .filter(claim -> claim.pool().equals(pool))
                .toList();
    }
}
