package sh.tenon.infra.manifest.files;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.infra.manifest.karpenter.BufferReader;
import sh.tenon.infra.manifest.karpenter.ClassSchema;
import sh.tenon.infra.manifest.karpenter.KarpenterResourceReader;
import sh.tenon.infra.manifest.karpenter.PoolSchema;
import sh.tenon.infra.manifest.karpenter.SourceApiVersion;
import sh.tenon.infra.manifest.objects.Admission;
import sh.tenon.infra.manifest.objects.DeviceReader;
import sh.tenon.infra.manifest.objects.Metadata;
import sh.tenon.infra.manifest.yaml.DidYouMean;
import sh.tenon.infra.manifest.yaml.Document;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import sh.tenon.infra.manifest.yaml.Finding;
import sh.tenon.infra.manifest.yaml.ValidationReport;

/** The objects of some files that Tenon reads, by kind. Of two with one name the later counts, as with kubectl apply. */
public final class ObjectIndex {
    private static final Map<String, String> VERSIONS = Map.ofEntries(
            Map.entry(KarpenterResources.POOL, "karpenter.sh/v1"),
            Map.entry(KarpenterResources.CLASS, "karpenter.k8s.aws/v1"),
            Map.entry(KarpenterResources.OVERLAY, "karpenter.sh/v1alpha1"),
            Map.entry(KarpenterResources.BUFFER, BufferReader.GROUP + "/v1beta1"),
            Map.entry(Workload.POD, "v1"),
            Map.entry(Owner.DEPLOYMENT, "apps/v1"),
            Map.entry(Owner.REPLICA_SET, "apps/v1"),
            Map.entry(Owner.STATEFUL_SET, "apps/v1"),
            Map.entry(Owner.DAEMON_SET, "apps/v1"),
            Map.entry(Owner.JOB, "batch/v1"),
            Map.entry("Namespace", "v1"),
            Map.entry("PersistentVolume", "v1"),
            Map.entry("PersistentVolumeClaim", "v1"),
            Map.entry("StorageClass", "storage.k8s.io/v1"),
            Map.entry(Owner.ROLLOUT, "argoproj.io/v1alpha1"),
            Map.entry(Autoscalers.HORIZONTAL, "autoscaling/v2"),
            Map.entry(Autoscalers.KEDA, "keda.sh/v1alpha1"),
            Map.entry("PodTemplate", "v1"),
            Map.entry(DeviceReader.CLASS, DeviceReader.API),
            Map.entry(DeviceReader.TEMPLATE, DeviceReader.API),
            Map.entry(DeviceReader.CLAIM, DeviceReader.API),
            Map.entry("ResourceQuota", "v1"),
            Map.entry(Admission.LIMIT_RANGE, "v1"),
            Map.entry(Admission.RUNTIME_CLASS, "node.k8s.io/v1"),
            Map.entry(Admission.PRIORITY_CLASS, "scheduling.k8s.io/v1"),
            Map.entry("PodDisruptionBudget", "policy/v1"));
    private static final List<String> DEFINITIONS = List.of(KarpenterResources.POOL, KarpenterResources.CLASS);
    private static final List<String> GROUPS = List.of(PoolSchema.GROUP, ClassSchema.GROUP);

    private final Map<String, Map<String, Entry>> byKind = new HashMap<>();
    private final List<ValidationReport> reports = new ArrayList<>();
    private final List<LeftOut> skipped = new ArrayList<>();
    private final List<Finding> unread;

    private record Entry(Document document, FieldCursor object) {}

    ObjectIndex(Documents documents, boolean definitionsOnly) {
        unread = documents.findings();
        // A buffer is checked with the template or the workload that it names.
        boolean hasBuffers = documents.objects().stream()
                .anyMatch(document -> document.kind().equals(KarpenterResources.BUFFER));
        for (Document document : documents.objects()) {
            FieldCursor object = document.open();
            reports.add(object.report());
            boolean wanted = isDefinition(document, object)
                    || ((!definitionsOnly || document.kind().equals(KarpenterResources.OVERLAY) || hasBuffers)
                            && isRead(document, object));
            if (wanted) add(document, object);
            else if (!definitionsOnly) UnplannedKinds.leftOut(document).ifPresent(skipped::add);
        }
    }

    List<FieldCursor> ofKind(String kind) {
        return byKind.getOrDefault(kind, Map.of()).values().stream()
                .map(Entry::object)
                .toList();
    }

    Optional<FieldCursor> definition(String kind, String name) {
        return Optional.ofNullable(byKind.getOrDefault(kind, Map.of()).get(name))
                .map(Entry::object);
    }

    /** The objects of other kinds that have pods. */
    List<LeftOut> skipped() {
        return skipped;
    }

    List<Finding> findings() {
        var all = new ArrayList<>(unread);
        reports.forEach(report -> all.addAll(report.findings()));
        return Finding.inOrder(all);
    }

    private void add(Document document, FieldCursor object) {
        String name = Metadata.name(object);
        String key = DEFINITIONS.contains(document.kind()) ? name : Metadata.namespace(object) + "/" + name;
        if (document.name().isEmpty() && name.isEmpty()) key = document.place();
        Entry earlier = byKind.computeIfAbsent(document.kind(), kind -> new LinkedHashMap<>())
                .put(key, new Entry(document, object));
        if (earlier == null || earlier.document().json().equals(document.json())) return;
        object.get("metadata")
                .get("name")
                .warn("is also defined at " + earlier.document().place()
                        + ", and this one replaces it; rename one to keep both");
        // What is replaced must still be right: kubectl would stop at it.
        if (document.kind().equals(KarpenterResources.POOL))
            KarpenterResourceReader.sort(List.of(earlier.object()), List.of());
        if (document.kind().equals(KarpenterResources.CLASS))
            KarpenterResourceReader.sort(List.of(), List.of(earlier.object()));
    }

    /** Reports what was meant to be a pool or a class, and is too old or misspelt. */
    public static boolean isDefinition(Document document, FieldCursor object) {
        String kind = document.kind();
        String current = DEFINITIONS.contains(kind) ? requireNonNull(VERSIONS.get(kind)) : null;
        if (document.apiVersion().equals(current)) return true;
        if (SourceApiVersion.of(document)
                .filter(apiVersion -> apiVersion != SourceApiVersion.AUTO_MODE)
                .isPresent()) {
            object.get("apiVersion")
                    .error(document.apiVersion() + " is an older API; get v1 objects with: tenon convert -f "
                            + document.source().name());
        } else if (current != null
                && (document.apiVersion().startsWith("karpenter")
                        || !document.group().contains(".")
                        || DidYouMean.nearest(document.group(), GROUPS).isPresent())) {
            object.get("apiVersion").invalid(current);
        } else if (GROUPS.contains(document.group())) {
            if (!Set.of(KarpenterResources.OVERLAY, KarpenterResources.CLAIM, "Machine")
                    .contains(kind)) object.get("kind").oneOf("", DEFINITIONS);
        }
        return false;
    }

    /** A custom resource may share a built-in kind's name, as Volcano's Job does; its group has a dot, and is another. */
    private static boolean isRead(Document document, FieldCursor object) {
        String version = VERSIONS.get(document.kind());
        if (version != null) {
            boolean builtIn =
                    !document.group().contains(".") || document.group().endsWith(".k8s.io");
            return !DEFINITIONS.contains(document.kind()) && (builtIn || version.startsWith(document.group() + "/"));
        }
        DidYouMean.nearest(document.kind(), new TreeSet<>(VERSIONS.keySet()))
                .filter(meant -> document.apiVersion().equals(VERSIONS.get(meant)))
                .ifPresent(meant -> object.get("kind")
                        .warn("is no kind that Tenon reads, and is skipped; did you mean " + meant + "?"));
        return false;
    }
}
