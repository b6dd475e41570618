package sh.tenon.ops.adopt;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.ConditionBuilder;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.OwnerReferenceBuilder;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import sh.tenon.core.Digest;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.lifecycle.registration.LaunchedWith;
import sh.tenon.core.nodeclass.NodeTypes;
import sh.tenon.core.port.KarpenterResources;

/**
 * The labels, tags, finalizers and owner references that say whether Karpenter or Tenon owns a node, and the edits that
 * change its owner. It also builds the NodeClaim by which Karpenter holds a node.
 */
final class OwnershipMetadata {
    static final String KARPENTER_CLAIM_TAG = "karpenter.sh/nodeclaim";
    static final String KARPENTER_FINALIZER = "karpenter.sh/termination";
    static final String KARPENTER_CLASS_FINALIZER = "karpenter.k8s.aws/termination";

    static final List<String> TENON_TAGS = List.of(
            Keys.STACK_TAG, Keys.CLUSTER_TAG, Keys.CLUSTER_ID_TAG, Keys.POOL_TAG, Keys.NODE_CLASS, Keys.LAUNCH_TAG);

    private static final String API_VERSION = "karpenter.sh/v1";

    private OwnershipMetadata() {}

    /** Frees a Node from its NodeClaim. Tenon's class label also marks it, should the hand-over stop here. */
    static void release(Node node, String nodeClass) {
        node.removeFinalizer(KARPENTER_FINALIZER);
        node.getMetadata().getLabels().remove(Keys.KARPENTER_NODE_CLASS);
        node.getMetadata().getLabels().put(Keys.NODE_CLASS, NodeTypes.classLabel(nodeClass));
        removeClaimOwners(node);
    }

    /** Puts a Node under a NodeClaim. */
    static void putUnder(Node node, GenericKubernetesResource nodeClaim) {
        node.removeFinalizer(Keys.FINALIZER);
        node.addFinalizer(KARPENTER_FINALIZER);
        ObjectMeta metadata = node.getMetadata();
        metadata.getLabels().keySet().removeAll(Set.of(Keys.NODE_CLASS, Keys.CLAIM));
        metadata.getLabels().put(Keys.KARPENTER_NODE_CLASS, nodeClass(nodeClaim));
        metadata.getAnnotations().remove(LaunchedWith.KEY);
        node.getSpec().getTaints().removeIf(taint -> taint.getKey().equals(Taint.SCALE_IN.key()));
        removeClaimOwners(node);
        metadata.getOwnerReferences().add(reference("NodeClaim", nodeClaim));
    }

    static String nodeClass(GenericKubernetesResource nodeClaim) {
        return requireNonNullElse(nodeClaim.get("spec", "nodeClassRef", "name"), "");
    }

    /** From the pool's present template. It has no hash annotations, and Karpenter finds no static drift without them. */
    static GenericKubernetesResource nodeClaim(
            GenericKubernetesResource pool, Map<String, String> nodeLabels, String instanceId) {
        String prefix = pool.getMetadata().getName();
        var labels = new TreeMap<>(nodeLabels);
        labels.keySet()
                .removeAll(Set.of(Keys.HOSTNAME, Keys.CLAIM, Keys.NODE_CLASS, Keys.REGISTERED, Keys.INITIALIZED));
        labels.put(Keys.KARPENTER_NODE_CLASS, pool.get("spec", "template", "spec", "nodeClassRef", "name"));
        return new GenericKubernetesResourceBuilder()
                .withApiVersion(API_VERSION)
                .withKind("NodeClaim")
                .withNewMetadata()
                .withName(prefix.substring(0, Math.min(prefix.length(), 40)) + "-" + Digest.of(instanceId, 12))
                .withFinalizers(KARPENTER_FINALIZER)
                .withOwnerReferences(reference(KarpenterResources.POOL, pool))
                .withLabels(labels)
                .endMetadata()
                .addToAdditionalProperties("spec", pool.get("spec", "template", "spec"))
                .build();
    }

    /** A NodeClaim's status. Without it, Karpenter would take the NodeClaim for a request and launch an instance. */
    static Map<String, Object> launchedStatus(Node node, Instance instance, Instant now) {
        var conditions = Stream.of("Launched", "Registered", "Initialized", Condition.READY)
                .map(type -> new ConditionBuilder()
                        .withType(type)
                        .withStatus("True")
                        .withReason(type)
                        .withMessage("")
                        .withLastTransitionTime(
                                now.truncatedTo(ChronoUnit.SECONDS).toString())
                        .build())
                .toList();
        return Map.of(
                "providerID",
                node.getSpec().getProviderID(),
                "nodeName",
                node.getMetadata().getName(),
                "imageID",
                instance.imageId(),
                "capacity",
                node.getStatus().getCapacity(),
                "allocatable",
                node.getStatus().getAllocatable(),
                "conditions",
                conditions);
    }

    private static void removeClaimOwners(Node node) {
        node.getMetadata()
                .getOwnerReferences()
                .removeIf(owner -> owner.getKind().equals("NodeClaim"));
    }

    private static OwnerReference reference(String kind, HasMetadata owner) {
        return new OwnerReferenceBuilder()
                .withApiVersion(API_VERSION)
                .withKind(kind)
                .withName(owner.getMetadata().getName())
                .withUid(owner.getMetadata().getUid())
                .withBlockOwnerDeletion(true)
                .build();
    }
}
