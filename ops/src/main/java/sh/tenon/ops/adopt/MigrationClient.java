package sh.tenon.ops.adopt;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.infra.aws.AwsCalls;
import sh.tenon.infra.aws.Ec2Tags;
import sh.tenon.ops.connect.ClusterSession;
import sh.tenon.ops.connect.OperationRefusedException;
import sh.tenon.ops.connect.TypedClient;
import software.amazon.awssdk.services.ec2.model.Tag;

/**
 * The calls to Kubernetes and EC2 that moving one pool between Karpenter and Tenon needs, in either direction. Each can
 * safely be repeated.
 */
record MigrationClient(ClusterSession session, String pool) {

    GenericKubernetesResource poolObject() {
        return session.kubernetes()
                .find(client ->
                        client.genericKubernetesResources(TypedClient.POOLS).withName(pool))
                .orElseThrow(() -> new OperationRefusedException(
                        "cluster %s has no pool named %s".formatted(session.name(), pool)));
    }

    /** Karpenter's, and not those that Tenon makes. */
    List<GenericKubernetesResource> nodeClaims() {
        return karpentersNodeClaims(Map.of(Keys.NODE_POOL, pool));
    }

    List<GenericKubernetesResource> karpentersNodeClaims(Map<String, String> labels) {
        return session.kubernetes().list(TypedClient.NODE_CLAIMS, labels).stream()
                .filter(claim -> !claim.getMetadata().getLabels().containsKey(Keys.CLAIM))
                .toList();
    }

    List<Node> nodes() {
        return session.cluster().nodes().stream()
                .filter(node -> pool.equals(node.labels().get(Keys.NODE_POOL)))
                .toList();
    }

    /** The tags of the pool's instances in this cluster, whoever launched them, by instance id. */
    Map<String, Map<String, String>> instances() {
        return session.instances(Map.of(Keys.NODE_POOL, pool)).stream()
                .collect(Collectors.toMap(
                        instance -> instance.instanceId(), instance -> Ec2Tags.fromEc2(instance.tags()), (a, b) -> a));
    }

    void tag(String instanceId, Map<String, String> tags) {

        AwsCalls.call(
                "ec2:CreateTags",
                () -> session.aws()
                        .ec2()
                        .createTags(request -> request.resources(instanceId).tags(Ec2Tags.toEc2(tags))));
    }

    void untag(String instanceId, List<String> keys) {
        List<Tag> removed =
                keys.stream().map(key -> Tag.builder().key(key).build()).toList();
        AwsCalls.call(
                "ec2:DeleteTags",
                () -> session.aws()
                        .ec2()
                        .deleteTags(request -> request.resources(instanceId).tags(removed)));
    }

    /** Takes a finalizer off one of Karpenter's objects. False if the object has gone. */
    boolean removeFinalizer(ResourceDefinitionContext kind, String name, String finalizer) {
        return session.kubernetes()
                .update(
                        client -> client.genericKubernetesResources(kind).withName(name),
                        held -> held.removeFinalizer(finalizer));
    }

    static String instanceId(GenericKubernetesResource nodeClaim) {
        String providerId = requireNonNullElse(nodeClaim.<String>get("status", "providerID"), "");
        return providerId.substring(providerId.lastIndexOf('/') + 1);
    }
}
