package sh.tenon.infra.manifest.karpenter;

import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.core.port.KarpenterResources;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** The CustomResourceDefinitions, for clusters that do not have Karpenter's. Each call makes the same, fresh trees. */
public final class Crds {
    private static final String READY = condition(Condition.READY, "status");

    private Crds() {}

    public static List<ObjectNode> all() {
        return List.of(nodePool(), nodeClass(), nodeClaim(), nodeOverlay(), capacityBuffer(), provisioningRequest());
    }

    static ObjectNode nodePool() {
        ObjectNode version = version(
                "Which nodes may be launched for pending pods, and when they may go.",
                PoolSchema.SPEC,
                CrdRules::ofPool,
                PoolSchema.STATUS);
        version.withObjectProperty("subresources")
                .putObject("scale")
                .put("specReplicasPath", ".spec.replicas")
                .put("statusReplicasPath", ".status.nodes");
        column(version, "NodeClass", "string", ".spec.template.spec.nodeClassRef.name");
        column(version, "Nodes", "integer", ".status.nodes");
        column(version, "Ready", "string", READY);
        column(version, "Age", "date", ".metadata.creationTimestamp");
        column(version, "Weight", "integer", ".spec.weight").put("priority", 1);
        column(version, "CPU", "string", ".status.resources.cpu").put("priority", 1);
        column(version, "Memory", "string", ".status.resources.memory").put("priority", 1);
        return definition(PoolSchema.GROUP, KarpenterResources.POOL, "nodepools", List.of(), version);
    }

    static ObjectNode nodeClass() {
        ObjectNode version = version(
                "How the nodes of a pool boot: image, network, disks and role.",
                ClassSchema.SPEC,
                CrdRules::ofClass,
                ClassSchema.STATUS);
        column(version, "Ready", "string", READY);
        column(version, "Age", "date", ".metadata.creationTimestamp");
        column(version, "Role", "string", ".spec.role").put("priority", 1);
        return definition(
                ClassSchema.GROUP, KarpenterResources.CLASS, "ec2nodeclasses", List.of("ec2nc", "ec2ncs"), version);
    }

    private static ObjectNode nodeClaim() {
        ObjectNode version = version(
                "One of Tenon's nodes. Deleting it drains and terminates the node.",
                PoolSchema.NODE_SPEC,
                CrdRules::ofClaim,
                Schema.object(
                        CommonSchema.CONDITIONS,
                        Schema.field("nodeName", Schema.text(), "Its Node."),
                        Schema.field("providerID", Schema.text(), "Its instance."),
                        Schema.field("imageID", Schema.text(), "Its AMI."),
                        Schema.field("capacity", PoolSchema.QUANTITIES, "All that the node has."),
                        Schema.field("allocatable", PoolSchema.QUANTITIES, "What pods may use of that."),
                        Schema.field("lastPodEventTime", Schema.text(), "When a pod last came or went.")));
        column(version, "Type", "string", label(Keys.INSTANCE_TYPE));
        column(version, "Capacity", "string", label(Keys.CAPACITY_TYPE));
        column(version, "Zone", "string", label(Keys.ZONE));
        column(version, "Node", "string", ".status.nodeName");
        column(version, "Ready", "string", READY);
        column(version, "Age", "date", ".metadata.creationTimestamp");
        column(version, "ImageID", "string", ".status.imageID").put("priority", 1);
        column(version, "ID", "string", ".status.providerID").put("priority", 1);
        column(version, "NodePool", "string", label(Keys.NODE_POOL)).put("priority", 1);
        column(version, "NodeClass", "string", ".spec.nodeClassRef.name").put("priority", 1);
        column(version, "Drifted", "string", condition("Drifted", "status"));
        column(version, "Held By", "string", condition("DisruptionBlocked", "message"));
        return definition(PoolSchema.GROUP, KarpenterResources.CLAIM, "nodeclaims", List.of(), version);
    }

    private static ObjectNode nodeOverlay() {
        ObjectNode version = version(
                        "Another price for some instance types.",
                        OverlayReader.SPEC,
                        CrdRules::ofOverlay,
                        Schema.object(CommonSchema.CONDITIONS))
                .put("name", "v1alpha1");
        column(version, "Ready", "string", READY);
        column(version, "Age", "date", ".metadata.creationTimestamp");
        column(version, "Weight", "integer", ".spec.weight").put("priority", 1);
        return definition(PoolSchema.GROUP, KarpenterResources.OVERLAY, "nodeoverlays", List.of("overlays"), version);
    }

    private static ObjectNode capacityBuffer() {
        ObjectNode version = version(
                        "Spare room for pods that do not exist yet.",
                        BufferReader.SPEC,
                        CrdRules::ofBuffer,
                        BufferReader.STATUS)
                .put("name", "v1beta1");
        column(version, "PodTemplate", "string", ".status.podTemplateRef.name");
        column(version, "Replicas", "integer", ".status.replicas");
        column(version, "Provisioning", "string", condition("Provisioning", "reason"));
        column(version, "Age", "date", ".metadata.creationTimestamp");
        return ofAutoscaling(KarpenterResources.BUFFER, "capacitybuffers", List.of("cb"), version);
    }

    private static ObjectNode provisioningRequest() {
        ObjectNode version = version(
                "Room for all of a job's pods, or for none.",
                RequestReader.SPEC,
                CrdRules::ofRequest,
                RequestReader.STATUS);
        column(version, "Provisioned", "string", condition(ProvisioningRequest.PROVISIONED, "status"));
        column(version, "Failed", "string", condition(ProvisioningRequest.FAILED, "status"));
        column(version, "Expired", "string", condition(ProvisioningRequest.BOOKING_EXPIRED, "status"));
        column(version, "Age", "date", ".metadata.creationTimestamp");
        column(version, "Message", "string", condition(ProvisioningRequest.PROVISIONED, "message"));
        return ofAutoscaling(ProvisioningRequest.KIND, "provisioningrequests", List.of("provreq", "provreqs"), version);
    }

    private static ObjectNode ofAutoscaling(String kind, String plural, List<String> shortNames, ObjectNode version) {
        ObjectNode crd = definition(BufferReader.GROUP, kind, plural, shortNames, version);
        crd.withObject("/spec")
                .put("scope", "Namespaced")
                .withObject("/names")
                .putArray("categories")
                .add("autoscaling");
        return crd;
    }

    private static String label(String key) {
        return ".metadata.labels." + key.replace(".", "\\.");
    }

    private static String condition(String type, String field) {
        return ".status.conditions[?(@.type==\"%s\")].%s".formatted(type, field);
    }

    private static ObjectNode definition(
            String group, String kind, String plural, List<String> shortNames, ObjectNode version) {
        ObjectNode crd = JsonNodeFactory.instance
                .objectNode()
                .put("apiVersion", "apiextensions.k8s.io/v1")
                .put("kind", "CustomResourceDefinition");
        crd.putObject("metadata").put("name", plural + "." + group);
        ObjectNode spec = crd.putObject("spec").put("group", group).put("scope", "Cluster");
        ObjectNode names = spec.putObject("names")
                .put("kind", kind)
                .put("listKind", kind + "List")
                .put("plural", plural)
                .put("singular", kind.toLowerCase(Locale.ROOT));
        names.putArray("categories").add("karpenter");
        shortNames.forEach(name -> names.withArrayProperty("shortNames").add(name));
        spec.putArray("versions").add(version);
        return crd;
    }

    private static ObjectNode version(String description, Schema spec, Consumer<ObjectNode> addRules, Schema status) {
        ObjectNode version = JsonNodeFactory.instance
                .objectNode()
                .put("name", "v1")
                .put("served", true)
                .put("storage", true);
        version.putObject("subresources").putObject("status");
        ObjectNode root = version.putObject("schema")
                .putObject("openAPIV3Schema")
                .put("type", "object")
                .put("description", description);
        root.putArray("required").add("spec");
        ObjectNode properties = root.putObject("properties");
        properties.putObject("apiVersion").put("type", "string");
        properties.putObject("kind").put("type", "string");
        properties.putObject("metadata").put("type", "object");
        ObjectNode checked = spec.openApi();
        addRules.accept(checked);
        properties.set("spec", checked);
        properties.set("status", status.openApi());
        return version;
    }

    private static ObjectNode column(ObjectNode version, String name, String type, String path) {
        return version.withArrayProperty("additionalPrinterColumns")
                .addObject()
                .put("name", name)
                .put("type", type)
                .put("jsonPath", path);
    }
}
