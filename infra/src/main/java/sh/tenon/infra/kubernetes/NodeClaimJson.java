package sh.tenon.infra.kubernetes;

import static java.util.Objects.requireNonNull;

import java.util.List;
import sh.tenon.core.GoDuration;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.port.NodeClaimStatus;
import sh.tenon.core.resource.Quantity;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;
import sh.tenon.infra.manifest.karpenter.ClassSchema;
import sh.tenon.infra.manifest.karpenter.PoolSchema;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** One of Tenon's claims as a NodeClaim object, in the fields that Karpenter writes, so that it passes Karpenter's CRD as well as Tenon's. */
final class NodeClaimJson {
    static final String CLASS_HASH = "karpenter.k8s.aws/ec2nodeclass-hash";

    private NodeClaimJson() {}

    static ObjectNode poolHash(NodeTemplate template) {
        return KubeApi.object()
                .put(NodePoolHash.KEY, NodePoolHash.of(template))
                .put(NodePoolHash.KEY + "-version", NodePoolHash.VERSION);
    }

    /** The version is none of Karpenter's, so a Karpenter that comes back hashes the class again, and sees no drift in the difference. */
    static ObjectNode classHash(String hash) {
        return KubeApi.object().put(CLASS_HASH, hash).put(CLASS_HASH + "-version", "tenon-1");
    }

    /** It has no owner reference: a pool that vanished with its CRD would take the object, and so the node, with it. */
    static ObjectNode metadata(NodeClaimStatus status) {
        NodeClaim claim = status.claim();
        ObjectNode metadata = KubeApi.object();
        ObjectNode labels = metadata.putObject("labels");
        claim.labels().forEach(labels::put);
        labels.put(Keys.NODE_POOL, claim.pool()).put(Keys.CLAIM, claim.name());
        ObjectNode annotations = metadata.putObject("annotations");
        claim.template().annotations().forEach(annotations::put);
        annotations.setAll(poolHash(claim.template())).setAll(classHash(status.classHash()));
        Termination termination = claim.termination();
        if (termination != null && termination.deadline() != null)
            annotations.put("karpenter.sh/nodeclaim-termination-timestamp", StatusPatch.time(termination.deadline()));
        return metadata;
    }

    static ObjectNode object(NodeClaimStatus status) {
        NodeClaim claim = status.claim();
        NodeTemplate template = claim.template();
        ObjectNode object =
                KubeApi.object().put("apiVersion", "karpenter.sh/v1").put("kind", KarpenterResources.CLAIM);
        ObjectNode metadata = metadata(status).put("name", claim.name());
        metadata.putArray("finalizers").add(Keys.FINALIZER);
        object.set("metadata", metadata);
        ObjectNode spec = object.putObject("spec");
        spec.putObject("nodeClassRef")
                .put("group", ClassSchema.GROUP)
                .put("kind", KarpenterResources.CLASS)
                .put("name", template.nodeClass());
        ArrayNode requirements = spec.putArray("requirements");
        for (String key : List.of(Keys.NODE_POOL, Keys.INSTANCE_TYPE, Keys.ZONE, Keys.CAPACITY_TYPE)) {
            JsonNode value = metadata.path("labels").path(key);
            if (!value.isMissingNode())
                requirements
                        .addObject()
                        .put("key", key)
                        .put("operator", "In")
                        .putArray("values")
                        .add(value);
        }
        template.taints().forEach(taint -> add(spec, "taints", taint));
        template.startupTaints().forEach(taint -> add(spec, "startupTaints", taint));
        spec.put(
                "expireAfter",
                template.expireAfter() == null ? PoolSchema.NEVER : GoDuration.format(template.expireAfter()));
        if (template.terminationGracePeriod() != null)
            spec.put("terminationGracePeriod", GoDuration.format(template.terminationGracePeriod()));
        return object;
    }

    static ObjectNode status(NodeClaimStatus wanted, JsonNode held) {
        NodeClaim claim = wanted.claim();
        ObjectNode status = KubeApi.object()
                .put("providerID", "aws:///%s/%s".formatted(claim.zone(), claim.instanceId()))
                .put("imageID", requireNonNull(claim.machine()).imageId())
                .put("nodeName", claim.nodeName())
                .put(
                        "lastPodEventTime",
                        claim.lastPodChangeAt() == null ? null : StatusPatch.time(claim.lastPodChangeAt()));
        status.set("capacity", quantities(wanted.capacity()));
        status.set("allocatable", quantities(wanted.allocatable()));
        return status.set(
                "conditions",
                StatusPatch.conditions(
                        wanted.conditions(), held.at("/metadata/generation").asLong(1), held.path("status")));
    }

    private static ObjectNode quantities(Resources resources) {
        ObjectNode json = KubeApi.object();
        resources.amounts().forEach((name, amount) -> json.put(name, Quantity.format(name, amount)));
        return json;
    }

    private static void add(ObjectNode spec, String list, Taint taint) {
        ObjectNode json = spec.withArrayProperty(list)
                .addObject()
                .put("key", taint.key())
                .put("effect", taint.effect().spelling());
        if (!taint.value().isEmpty()) json.put("value", taint.value());
    }
}
