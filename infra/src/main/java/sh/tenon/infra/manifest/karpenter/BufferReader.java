package sh.tenon.infra.manifest.karpenter;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.pool.CapacityBuffer;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.manifest.objects.Metadata;
import sh.tenon.infra.manifest.objects.PodReader;
import sh.tenon.infra.manifest.yaml.FieldCursor;

/** The fields of a {@code CapacityBuffer}, and the reading of one together with the template or the workload that it names. */
public final class BufferReader {
    public static final String GROUP = "autoscaling.x-k8s.io";
    public static final String POD_TEMPLATE = "PodTemplate";

    private static final List<String> SCALABLE = List.of(Owner.DEPLOYMENT, Owner.STATEFUL_SET, Owner.REPLICA_SET);

    static final Schema.Fields SPEC = Schema.object(
            Schema.field(
                    "podTemplateRef",
                    Schema.object(Schema.required("name", CommonSchema.NAME, "Its name.")),
                    "A PodTemplate in the same namespace, which says what the pods are like."),
            Schema.field(
                    "scalableRef",
                    Schema.object(
                            Schema.field("apiGroup", Schema.text(), "Default: apps."),
                            Schema.required("kind", Schema.text(), "Deployment, StatefulSet or ReplicaSet."),
                            Schema.required("name", CommonSchema.NAME, "Its name.")),
                    "A workload in the same namespace, whose pods to keep room for."),
            Schema.field("replicas", Schema.atLeast(0), "How many pods to keep room for."),
            Schema.field(
                    "percentage",
                    Schema.atLeast(0),
                    "The same, as a share of the workload's replicas. The larger of the two applies."),
            Schema.field("limits", PoolSchema.QUANTITIES, "The most that those pods may request together."),
            Schema.field(
                    "provisioningStrategy",
                    Schema.text(),
                    "Only " + CapacityBuffer.ACTIVE_CAPACITY + " is served, which is the default."));

    static final Schema.Fields STATUS = Schema.object(
            CommonSchema.CONDITIONS,
            Schema.field("replicas", Schema.atLeast(0), "How many pods it keeps room for."),
            Schema.field(
                    "podTemplateRef",
                    Schema.object(Schema.field("name", Schema.text(), "Its name.")),
                    "The template that was read."),
            Schema.field("podTemplateGeneration", Schema.atLeast(0), "That template's generation."),
            Schema.field("provisioningStrategy", Schema.text(), "The strategy in use."));

    /** A {@link #POD_TEMPLATE}, or a workload of the group {@code apps}. */
    public record Reference(String kind, String namespace, String name) {}

    private BufferReader() {}

    public static CapacityBuffer read(
            FieldCursor object, Function<Reference, Optional<FieldCursor>> find, PodReader templates) {
        CommonSchema.check(object, SPEC, name -> Optional.empty());
        FieldCursor spec = object.get("spec");
        boolean scalable = spec.get("scalableRef").isSet();
        FieldCursor ref = spec.get(scalable ? "scalableRef" : "podTemplateRef");
        check(spec, scalable);
        var reference = new Reference(
                scalable ? ref.get("kind").oneOf("", SCALABLE) : POD_TEMPLATE,
                Metadata.namespace(object),
                ref.get("name").text(""));
        if (object.report().failed()) return invalid(object);
        FieldCursor found = find.apply(reference).orElse(null);
        if (found == null) {
            String message = "%s %s was not found, so no room is kept".formatted(reference.kind(), reference.name());
            ref.get("name").warn(message);
            return unusable(object, scalable ? "ScalableRefNotFound" : "PodTemplateNotFound", message);
        }
        PodSchedulingSpec pod = templates.template(found, Map.of());
        long replicas =
                replicas(spec, scalable ? found.get("spec").get("replicas").integer(1) : 0, pod.requests());
        if (replicas > Annotations.MAX_SPARE_PODS) {
            spec.error("asks for room for %d pods, and %d is the most; lower it"
                    .formatted(replicas, Annotations.MAX_SPARE_PODS));
            return invalid(object);
        }
        return new CapacityBuffer(
                reference.namespace(),
                Metadata.name(object),
                Metadata.generation(object),
                pod,
                Metadata.deletedAt(object) == null ? (int) replicas : 0,
                scalable ? null : new CapacityBuffer.PodTemplate(reference.name(), Metadata.generation(found)),
                "Resolved",
                String.join("; ", object.report().ignored()));
    }

    private static void check(FieldCursor spec, boolean scalable) {
        if (scalable == spec.get("podTemplateRef").isSet())
            spec.error("must have either podTemplateRef or scalableRef");
        else if (!scalable
                && !spec.get("replicas").isSet()
                && !spec.get("limits").isSet())
            spec.get("replicas").error("is required with podTemplateRef; add it, or limits");
        if (scalable
                && Stream.of("replicas", "percentage", "limits")
                        .noneMatch(size -> spec.get(size).isSet()))
            spec.ignored("has no size, and keeps no room; add replicas, percentage or limits");
        if (!scalable && spec.get("percentage").isSet())
            spec.get("percentage").ignored("has no effect without scalableRef");
        if (spec.get("scalableRef").get("apiGroup").hasContent())
            spec.get("scalableRef").get("apiGroup").oneOf("", List.of("apps"));
        spec.get("provisioningStrategy").oneOf("", List.of(CapacityBuffer.ACTIVE_CAPACITY));
    }

    /** The larger of its count and its share, rounded up, as far as its limits go. With neither, as many as its limits hold. */
    private static long replicas(FieldCursor spec, int ofWorkload, Resources each) {
        long share = ((long) ofWorkload * spec.get("percentage").integer(0) + 99) / 100;
        long wanted = Math.max(share, spec.get("replicas").integer(0));
        OptionalLong most = spec.get("limits").quantities().entrySet().stream()
                .filter(limit -> each.get(limit.getKey()) > 0)
                .mapToLong(limit -> limit.getValue() / each.get(limit.getKey()))
                .min();
        boolean sized = spec.get("replicas").isSet()
                || (ofWorkload > 0 && spec.get("percentage").isSet());
        return sized ? Math.min(wanted, most.orElse(wanted)) : most.orElse(0);
    }

    private static CapacityBuffer invalid(FieldCursor object) {
        return unusable(
                object, "ResolutionFailed", String.join(" | ", object.report().errors()));
    }

    private static CapacityBuffer unusable(FieldCursor object, String reason, String message) {
        return new CapacityBuffer(
                Metadata.namespace(object),
                Metadata.name(object),
                Metadata.generation(object),
                null,
                0,
                null,
                reason,
                message);
    }
}
