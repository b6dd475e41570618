package sh.tenon.infra.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Stream;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodDisruptionBudget;
import sh.tenon.core.cluster.ReplicaSet;
import sh.tenon.core.cluster.ResourceQuota;
import sh.tenon.core.cluster.StatefulSet;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.device.DeviceObjects;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.AdmissionWebhook;
import sh.tenon.core.port.ClassStatus;
import sh.tenon.core.port.Cluster;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.Crd;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.port.NodeClaimObject;
import sh.tenon.core.port.NodeClaimStatus;
import sh.tenon.core.port.ObjectStatus;
import sh.tenon.core.port.PoolStatus;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.Parallel;
import sh.tenon.infra.manifest.objects.Admission;
import sh.tenon.infra.manifest.objects.ClusterObjects;
import sh.tenon.infra.manifest.objects.PodReader;
import sh.tenon.infra.manifest.objects.StorageReader;
import sh.tenon.infra.manifest.objects.WebhookReader;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A real API server. Keep one for each cluster: what it has read makes the next read cheap. */
public final class KubernetesCluster implements Cluster, AutoCloseable {
    private static final String UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed";
    /** A reader remembers each spec that it has seen, so it is replaced after this many objects. */
    private static final int READER_LIFETIME = 200_000;

    private final KubeApi api;
    private final InstantSource clock;
    private final PodWrites podWrites;
    private final EventRecorder events;
    private final List<ListWatchCache<?>> mirrors = new ArrayList<>();
    private final CustomResources resources;
    private final NodeClaimWrites nodeClaims;
    private final DeviceCollections devices;
    private final ListWatchCache<Node> nodes;
    private final ListWatchCache<Pod> pods;
    private final PodTemplateCache<DaemonSet> daemonSets;
    private final PodTemplateCache<Optional<ReplicaSet>> replicaSets;
    private final PodTemplateCache<StatefulSet> statefulSets;
    private final ListWatchCache<ResourceQuota> quotas;
    private final ListWatchCache<PodDisruptionBudget> budgets;
    private final ListWatchCache<JsonNode> volumeClaims;
    private final ListWatchCache<JsonNode> volumes;
    private final ListWatchCache<JsonNode> storageClasses;
    private final ListWatchCache<JsonNode> csiNodes;
    private final ListWatchCache<JsonNode> namespaces;
    private final ListWatchCache<JsonNode> attachments;

    private final ListWatchCache<Duration> loadBalancerDrains;
    private PodReader reader = new PodReader();
    private int readerUses;

    public KubernetesCluster(KubeApi api, InstantSource clock) {
        this.api = api;
        this.clock = clock;
        podWrites = new PodWrites(api);
        devices = new DeviceCollections(api);
        events = new EventRecorder(api, clock);
        resources = new CustomResources(api, path -> mirror(path, json -> json), this::admission);
        nodeClaims = new NodeClaimWrites(api, mirror(ApiPaths.CLAIMS, json -> json));
        nodes = mirror(ApiPaths.NODES, ClusterObjects::node);
        pods = mirror(KubeApi.with(ApiPaths.PODS, "fieldSelector", UNFINISHED), this::pod);
        daemonSets = new PodTemplateCache<>(api, "/apis/apps/v1/daemonsets", PodReader::daemonSet);
        replicaSets = new PodTemplateCache<>(
                api,
                "/apis/apps/v1/replicasets",
                (templates, json) -> json.at("/spec/replicas").asInt(1) == 0
                        ? Optional.empty()
                        : Optional.of(templates.replicaSet(json)));
        statefulSets = new PodTemplateCache<>(api, "/apis/apps/v1/statefulsets", PodReader::statefulSet);
        quotas = mirror("/api/v1/resourcequotas", ClusterObjects::quota);
        budgets = mirror("/apis/policy/v1/poddisruptionbudgets", ClusterObjects::podBudget);
        volumeClaims = mirror("/api/v1/persistentvolumeclaims", json -> json);
        volumes = mirror("/api/v1/persistentvolumes", json -> json);
        storageClasses = mirror("/apis/storage.k8s.io/v1/storageclasses", json -> json);
        csiNodes = mirror("/apis/storage.k8s.io/v1/csinodes", json -> json);
        namespaces = mirror("/api/v1/namespaces", json -> json);
        loadBalancerDrains = mirror("/api/v1/services", LoadBalancerDrain::of);
        attachments = mirror("/apis/storage.k8s.io/v1/volumeattachments", json -> json.path("spec"));
    }

    /** Runs the list parser and the pod reader, with no call to anything, so that a snapshot holds them compiled. */
    public static void prime() {
        String pod = """
                {"metadata": {"name": "a", "namespace": "b", "uid": "c", "resourceVersion": "1", "labels": {"app": "a"},
                   "creationTimestamp": "2026-01-01T00:00:00Z", "managedFields": [{"fieldsV1": {"f:spec": {}}}]},
                 "spec": {"containers": [{"name": "a", "resources": {"requests": {"cpu": "250m", "memory": "1Gi"}}}],
                   "tolerations": [{"key": "a", "operator": "Exists"}]},
                 "status": {"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False"}]}}""";
        String list = "{\"metadata\": {}, \"items\": [" + String.join(",", Collections.nCopies(2000, pod)) + "]}";
        var page = new ApiResponse("GET", 200, list.getBytes(UTF_8));
        ListPage.read(page, metadata -> false, new PodReader()::pod);
        ListPage.read(page, metadata -> true, object -> {});
    }

    /** How many objects are held from earlier reads. */
    public int cachedObjects() {
        return mirrors.stream().mapToInt(ListWatchCache::size).sum()
                + devices.size()
                + daemonSets.size()
                + replicaSets.size()
                + statefulSets.size();
    }

    @Override
    public KarpenterResources definitions() {
        return resources.read();
    }

    @Override
    public List<Node> nodes() {
        return nodes.read();
    }

    @Override
    public Optional<Node> node(String name) {
        return api.find(ApiPaths.node(name)).map(ClusterObjects::node);
    }

    @Override
    public List<Pod> pods() {
        return pods.read();
    }

    @Override
    public Optional<List<Pod>> podsWithin(Duration timeout) {
        Instant end = clock.instant().plus(timeout);
        return pods.read(() -> !clock.instant().isBefore(end));
    }

    @Override
    public List<Pod> podsOnEach(Collection<String> nodeNames) {
        var byNode = new ConcurrentSkipListMap<String, List<Pod>>();
        Parallel.each(List.copyOf(nodeNames), name -> byNode.put(name, podsOn(name)));
        return byNode.values().stream().flatMap(List::stream).toList();
    }

    @Override
    public List<Pod> unboundPods() {
        return podsOn("");
    }

    @Override
    public void together(List<Runnable> reads) {
        Parallel.each(reads, Runnable::run);
    }

    @Override
    public List<Pod> podsOn(String nodeName) {
        String path = KubeApi.with(ApiPaths.PODS, "fieldSelector", "spec.nodeName=" + nodeName + "," + UNFINISHED);
        return new ListWatchCache<>(api, path, new PodReader()::pod).read();
    }

    @Override
    public List<DaemonSet> daemonSets() {
        return daemonSets.read();
    }

    @Override
    public List<ReplicaSet> replicaSets() {
        return replicaSets.read().stream().flatMap(Optional::stream).toList();
    }

    @Override
    public Optional<List<StatefulSet>> statefulSets() {
        return KubeApi.ifAllowed(statefulSets::read);
    }

    @Override
    public Optional<List<ResourceQuota>> quotas() {
        return KubeApi.ifAllowed(quotas::read);
    }

    @Override
    public Optional<Crd> poolCrd() {
        return KubeApi.ifAllowed(() -> api.find(ApiPaths.POOL_CRD))
                .flatMap(found -> found)
                .map(ClusterObjects::crd);
    }

    /** How this cluster changes new pods. */
    public Admission admission() {
        return daemonSets.admission();
    }

    @Override
    public List<PodDisruptionBudget> podBudgets() {
        return budgets.read();
    }

    @Override
    public Storage storage() {
        List<JsonNode> claims = volumeClaims.read();
        if (claims.isEmpty()) return StorageReader.read(claims, List.of(), List.of(), csiNodes.read());
        return StorageReader.read(claims, volumes.read(), storageClasses.read(), csiNodes.read());
    }

    @Override
    public DeviceObjects deviceObjects(boolean withClaims) {
        return devices.read(withClaims);
    }

    @Override
    public Map<String, Map<String, String>> namespaceLabels() {
        return ClusterObjects.namespaceLabels(namespaces.read());
    }

    @Override
    public Optional<String> clusterDns() {
        return api.find("/api/v1/namespaces/kube-system/services/kube-dns")
                .map(service -> service.at("/spec/clusterIP").asString(""))
                .filter(address -> !address.isEmpty() && !address.equals("None"));
    }

    @Override
    public Duration loadBalancerDrain() {
        return KubeApi.ifAllowed(loadBalancerDrains::read).orElse(List.of()).stream()
                .max(Comparator.naturalOrder())
                .orElse(Duration.ZERO);
    }

    @Override
    public Optional<List<AdmissionWebhook>> admissionWebhooks() {
        return KubeApi.ifAllowed(() -> WebhookReader.failingClosed(
                Stream.of("validating", "mutating")
                        .flatMap(kind ->
                                list("/apis/admissionregistration.k8s.io/v1/" + kind + "webhookconfigurations")
                                        .stream())
                        .toList(),
                (namespace, name) -> list(KubeApi.with(
                                "/api/v1/namespaces/" + namespace + "/services",
                                "fieldSelector",
                                "metadata.name=" + name))
                        .stream()
                        .findFirst()));
    }

    @Override
    public Map<String, Set<String>> attachedVolumes() {
        var byNode = new TreeMap<String, Set<String>>();
        for (JsonNode spec : attachments.read()) {
            String volume = spec.at("/source/persistentVolumeName").asString("");
            if (!volume.isEmpty())
                byNode.computeIfAbsent(spec.path("nodeName").asString(""), node -> new TreeSet<>())
                        .add(volume);
        }
        return byNode;
    }

    @Override
    public Optional<Node> update(Node before, Node after) {
        JsonNode stored = NodePatch.keepsTimedTaint(before, after)
                ? api.find(ApiPaths.node(before.name())).orElseGet(KubeApi::object)
                : KubeApi.object();
        ApiResponse reply =
                api.merge(ApiPaths.node(before.name()), NodePatch.between(before, after, stored.at("/spec/taints")));
        return reply.conflict() || reply.notFound() ? Optional.empty() : Optional.of(ClusterObjects.node(reply.json()));
    }

    @Override
    public void markFull(Node node) {
        ObjectNode patch = KubeApi.object();
        patch.withObject("/status/allocatable").put(Resources.PODS, "0");
        ApiResponse reply = api.merge(ApiPaths.node(node.name()) + "/status", patch);
        if (!reply.notFound()) reply.orThrow();
    }

    @Override
    public void delete(Node node) {
        ApiResponse reply = api.delete(ApiPaths.node(node.name()), PodWrites.onlyIfUid(node.uid()));
        if (!PodWrites.gone(reply)) reply.orThrow();
    }

    @Override
    public Optional<String> restart(String namespace, String deployment, Instant at) {
        return DeploymentRestarter.restart(api, namespace, deployment, at);
    }

    @Override
    public void nominate(List<Pod> pods, String nodeName) {
        podWrites.nominate(pods, nodeName);
    }

    @Override
    public void setDeletionCosts(Map<Pod, Integer> costs) {
        podWrites.setDeletionCosts(costs);
    }

    @Override
    public Map<String, String> evict(List<Pod> pods) {
        return podWrites.evict(pods);
    }

    @Override
    public void delete(List<Pod> pods, Duration gracePeriod) {
        podWrites.delete(pods, gracePeriod);
    }

    @Override
    public void report(List<PoolStatus> pools, List<ClassStatus> classes) {
        resources.report(pools, classes);
    }

    @Override
    public void reportOthers(List<ObjectStatus> statuses) {
        resources.reportOthers(statuses);
    }

    @Override
    public void annotateHashes(List<NodePool> pools, Map<String, String> classHashes) {
        resources.annotateHashes(pools, classHashes);
    }

    @Override
    public Optional<List<NodeClaimObject>> nodeClaims() {
        return nodeClaims.read();
    }

    @Override
    public Optional<Crd> nodeClaimCrd() {
        return api.find(ApiPaths.CLAIM_CRD).map(ClusterObjects::crd);
    }

    @Override
    public boolean writeNodeClaims(List<NodeClaimStatus> wanted, List<String> gone, BooleanSupplier outOfTime) {
        return nodeClaims.write(wanted, gone, outOfTime);
    }

    @Override
    public void record(List<ClusterEvent> happened) {
        events.record(happened);
    }

    @Override
    public void close() {
        api.close();
    }

    private List<JsonNode> list(String path) {
        return new ListWatchCache<JsonNode>(api, path, json -> json).read();
    }

    private synchronized Pod pod(JsonNode json) {
        if (++readerUses > READER_LIFETIME) {
            reader = new PodReader();
            readerUses = 0;
        }
        return reader.pod(json);
    }

    private <T> ListWatchCache<T> mirror(String path, Function<JsonNode, T> toModel) {
        var mirror = new ListWatchCache<>(api, path, toModel);
        mirrors.add(mirror);
        return mirror;
    }
}
