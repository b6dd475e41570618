package sh.tenon.infra.manifest.files;

import java.io.InputStream;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.PodDisruptionBudget;
import sh.tenon.core.cluster.Quotas;
import sh.tenon.core.cluster.ResourceQuota;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.CapacityBuffer;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.infra.manifest.karpenter.BufferReader;
import sh.tenon.infra.manifest.karpenter.ClassSchema;
import sh.tenon.infra.manifest.karpenter.KarpenterResourceReader;
import sh.tenon.infra.manifest.karpenter.OverlayReader;
import sh.tenon.infra.manifest.karpenter.PoolReader;
import sh.tenon.infra.manifest.objects.Admission;
import sh.tenon.infra.manifest.objects.ClusterObjects;
import sh.tenon.infra.manifest.objects.DeviceReader;
import sh.tenon.infra.manifest.objects.Metadata;
import sh.tenon.infra.manifest.objects.PodReader;
import sh.tenon.infra.manifest.objects.StorageReader;
import sh.tenon.infra.manifest.yaml.DidYouMean;
import sh.tenon.infra.manifest.yaml.FieldCursor;

/** Reads files of Kubernetes objects, in YAML or JSON. Nothing here throws for bad input: it becomes findings. */
public final class ManifestFiles {
    private ManifestFiles() {}

    /** Each source is a file, a directory, or {@code -} for {@code stdin}. */
    public static Manifests read(List<String> sources, InputStream stdin) {
        return read(sources, stdin, Admission.NONE);
    }

    /** As they would be in a cluster that has this admission already. */
    public static Manifests read(List<String> sources, InputStream stdin, Admission ofCluster) {
        return read(new ObjectIndex(Documents.read(sources, stdin), false), (pool, nodeClass) -> List.of(), ofCluster);
    }

    /** As {@link #read}, for text whose findings are to bear this name. */
    public static Manifests parse(String name, String text) {
        return read(
                new ObjectIndex(Documents.parse(name, text), false), (pool, nodeClass) -> List.of(), Admission.NONE);
    }

    /** Only the pools and classes, which are also put to a review. */
    public static Manifests readDefinitions(List<String> sources, InputStream stdin, ManifestValidator review) {
        return read(new ObjectIndex(Documents.read(sources, stdin), true), review, Admission.NONE);
    }

    private static Manifests read(ObjectIndex index, ManifestValidator review, Admission ofCluster) {
        KarpenterResources definitions = definitions(index, review);
        var storage = new StorageReader(index.ofKind("PersistentVolume"), index.ofKind("StorageClass"));
        var pods = new PodReader(ofCluster.with(
                index.ofKind(Admission.LIMIT_RANGE),
                index.ofKind(Admission.RUNTIME_CLASS),
                index.ofKind(Admission.PRIORITY_CLASS)));
        var reader = new WorkloadReader(pods, storage, index::ofKind);
        List<Workload> workloads = reader.read();
        List<ResourceQuota> quotas = index.ofKind("ResourceQuota").stream()
                .map(ClusterObjects::quota)
                .toList();
        var leftOut = new ArrayList<>(reader.leftOut());
        leftOut.addAll(notCounted(index));
        var daemonSets = new ArrayList<DaemonSet>();
        var unused = new Quotas(quotas);
        for (FieldCursor object : index.ofKind(Owner.DAEMON_SET)) {
            DaemonSet set = pods.daemonSet(object);
            pods.refusal(PodReader.templateOf(object), set.spec().namespace())
                    .or(() -> unused.refusal(set.spec()))
                    .ifPresentOrElse(
                            reason -> leftOut.add(LeftOut.of(object, null, reason)), () -> daemonSets.add(set));
        }
        List<CapacityBuffer> buffers = index.ofKind(KarpenterResources.BUFFER).stream()
                .map(buffer -> BufferReader.read(
                        buffer, named -> index.definition(named.kind(), named.namespace() + "/" + named.name()), pods))
                .toList();
        return new Manifests(
                definitions
                        .onNetworkOf(daemonSets)
                        .withBuffers(buffers)
                        .pricedBy(index.ofKind(KarpenterResources.OVERLAY).stream()
                                .map(OverlayReader::read)
                                .toList()),
                workloads,
                List.copyOf(daemonSets),
                index.ofKind("PodDisruptionBudget").stream()
                        .map(budget -> podBudget(budget, workloads))
                        .toList(),
                claims(index.ofKind("PersistentVolumeClaim"), workloads, storage),
                DeviceReader.read(
                        index.ofKind(DeviceReader.CLASS),
                        index.ofKind(DeviceReader.TEMPLATE),
                        index.ofKind(DeviceReader.CLAIM),
                        List.of()),
                ClusterObjects.namespaceLabels(index.ofKind("Namespace").stream()
                        .map(FieldCursor::json)
                        .toList()),
                quotas,
                leftOut.stream()
                        .distinct()
                        .sorted(Comparator.comparing(LeftOut::title))
                        .toList(),
                index.findings());
    }

    private static KarpenterResources definitions(ObjectIndex index, ManifestValidator review) {
        KarpenterResources definitions = KarpenterResourceReader.sort(
                index.ofKind(KarpenterResources.POOL), index.ofKind(KarpenterResources.CLASS));
        var unused = new ArrayList<>(definitions.classes());
        for (FieldCursor pool : index.ofKind(KarpenterResources.POOL)) {
            FieldCursor reference = PoolReader.classRef(pool);
            String className =
                    PoolReader.isForeign(pool) ? "" : reference.get("name").text("");
            if (PoolReader.isForeign(pool)) {
                reference
                        .get("group")
                        .warn(
                                "is not " + ClassSchema.GROUP
                                        + ", so Tenon leaves this pool alone; tenon convert turns an Auto Mode pool into one of Tenon's");
            } else if (!className.isEmpty()
                    && index.definition(KarpenterResources.CLASS, className).isEmpty()) {
                List<String> names = index.ofKind(KarpenterResources.CLASS).stream()
                        .map(Metadata::name)
                        .toList();
                reference
                        .get("name")
                        .warn("the EC2NodeClass " + className
                                + " is not among the files, so it must exist in the cluster"
                                + DidYouMean.hint(className, names));
            }
            definitions.pool(Metadata.name(pool)).ifPresent(valid -> {
                NodeClass nodeClass = definitions.classes().stream()
                        .filter(each -> each.name().equals(className))
                        .findFirst()
                        .orElse(null);
                unused.remove(nodeClass);
                review.of(valid, nodeClass).forEach(problem -> note(problem, index));
            });
        }
        unused.forEach(nodeClass -> review.of(null, nodeClass).forEach(problem -> note(problem, index)));
        return definitions;
    }

    private static void note(ManifestValidator.Problem problem, ObjectIndex index) {
        FieldCursor field = index.definition(problem.kind(), problem.name()).orElseThrow();
        for (String key : problem.field().split("\\.")) field = field.get(key);
        field.report().add(problem.severity(), field, problem.message());
    }

    /** An operator's object that was saved with the workloads or pods that it made is planned through those. */
    private static List<LeftOut> notCounted(ObjectIndex index) {
        var controllers = new HashSet<String>();
        for (String kind : WorkloadReader.KINDS) {
            for (FieldCursor object : index.ofKind(kind)) {
                Owner owner = Metadata.controller(object);
                // The Job of a CronJob is only one of its runs.
                if (owner != null && !kind.equals(Owner.JOB))
                    controllers.add(owner.kind() + " " + Metadata.namespace(object) + "/" + owner.name());
            }
        }
        return index.skipped().stream()
                .filter(object -> !controllers.contains(object.title()))
                .toList();
    }

    private static Storage claims(List<FieldCursor> given, List<Workload> workloads, StorageReader reader) {
        var claims = new HashMap<String, Storage.VolumeClaim>();
        given.forEach(claim -> claims.put(StorageReader.key(claim), reader.inFiles(claim)));
        for (Workload workload : workloads) {
            for (int index = 0;
                    index < workload.replicas() && !workload.claimTemplates().isEmpty();
                    index++) {
                workload.claims(index).forEach(claims::putIfAbsent);
            }
            workload.template()
                    .spec()
                    .volumeClaims()
                    .forEach(name -> claims.putIfAbsent(workload.namespace() + "/" + name, StorageReader.ASSUMED));
        }
        return new Storage(claims, Map.of());
    }

    private static PodDisruptionBudget podBudget(FieldCursor object, List<Workload> workloads) {
        PodDisruptionBudget budget = ClusterObjects.podBudget(object);
        int pods = workloads.stream()
                .filter(workload -> budget.covers(workload.template()))
                .mapToInt(Workload::replicas)
                .sum();
        FieldCursor unavailable = object.get("spec").get("maxUnavailable");
        int desired = unavailable.isSet()
                ? Math.max(0, pods - share(unavailable, pods))
                : share(object.get("spec").get("minAvailable"), pods);
        return new PodDisruptionBudget(
                budget.namespace(),
                budget.name(),
                budget.selector(),
                Math.max(0, pods - desired),
                pods,
                desired,
                budget.alwaysAllowsUnhealthy());
    }

    /** A count, or a percentage that rounds up. */
    private static int share(FieldCursor field, int pods) {
        String text = field.text("0");
        if (text.matches("\\d{1,3}%")) return (pods * Integer.parseInt(text.replace("%", "")) + 99) / 100;
        return field.integer(0, 0, Integer.MAX_VALUE);
    }
}
