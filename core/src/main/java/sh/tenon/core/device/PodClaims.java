package sh.tenon.core.device;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Digest;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodAffinityTerm;
import sh.tenon.core.cluster.PodSchedulingSpec;

/**
 * Joins pods with their resource claims, and gives each the spec by which it is planned: the devices are among its requests, or
 * it says why they cannot be. Until then a spec with claims is unsupported, so that nothing plans it without its devices.
 */
public final class PodClaims {
    /** With a claim's digest, the label of the one waiting pod that asks for the devices of a claim that several share. */
    private static final String HOLDER_LABEL = "tenon.sh/holds-claim-";

    /**
     * One of a pod's claims.
     *
     * @param title such as {@code ResourceClaimTemplate one-gpu}
     * @param spec null if the object does not exist
     */
    private record Use(String title, DeviceObjects.@Nullable ClaimSpec spec) {}

    /** All that a counted spec follows from, so that replicas go on sharing one. */
    private record Key(PodSchedulingSpec spec, List<Use> uses, List<String> problems, Map<String, Boolean> holds) {}

    private final DeviceObjects objects;
    private final Map<String, DeviceObjects.ResourceClaim> madeFor = new HashMap<>();
    /** The pods that name each claim and are not stopping, oldest first. */
    private final Map<String, List<Pod>> users = new HashMap<>();

    private final Predicate<DeviceObjects.ResourceClaim> inUse;
    private final List<Device> notLocal;
    private final DeviceCounts counts;
    private final Map<Key, PodSchedulingSpec> counted = new HashMap<>();
    private final Map<DeviceObjects.Request, Optional<String>> obstacles = new HashMap<>();

    /**
     * @param templates the specs of the pods that controllers will make
     * @param known the devices of every node, and of every node that could be launched
     * @param inUse whether a claim's allocation belongs to a pod that is bound
     */
    public PodClaims(
            DeviceObjects objects,
            List<Pod> pods,
            List<PodSchedulingSpec> templates,
            Collection<Device> known,
            Predicate<DeviceObjects.ResourceClaim> inUse) {
        this.objects = objects;
        this.inUse = inUse;
        objects.claims().values().forEach(claim -> madeFor.put(claim.madeFor(), claim));
        notLocal = objects.slices().stream()
                .filter(slice -> slice.node().isEmpty())
                .flatMap(slice -> slice.devices().stream())
                .toList();
        var uses = new HashSet<Use>();
        pods.stream()
                .filter(pod -> !pod.spec().resourceClaims().isEmpty())
                .sorted(Comparator.comparing(Pod::createdAt).thenComparing(Pod::name))
                .forEach(pod -> pod.spec().resourceClaims().forEach(claim -> {
                    uses.add(use(claim, pod.namespace(), pod));
                    if (!claim.fromTemplate() && pod.deletedAt() == null)
                        users.computeIfAbsent(pod.namespace() + "/" + claim.source(), key -> new ArrayList<>())
                                .add(pod);
                }));
        templates.forEach(spec -> spec.resourceClaims().forEach(claim -> uses.add(use(claim, spec.namespace(), null))));
        counts = new DeviceCounts(
                objects.classes(), uses.stream().flatMap(this::requestsOf).toList(), known);
    }

    public DeviceCounts counts() {
        return counts;
    }

    public Pod counted(Pod pod) {
        return pod.spec().resourceClaims().isEmpty() ? pod : pod.withSpec(counted(pod.spec(), pod));
    }

    public PodSchedulingSpec counted(PodSchedulingSpec template) {
        return template.resourceClaims().isEmpty() ? template : counted(template, null);
    }

    private PodSchedulingSpec counted(PodSchedulingSpec spec, @Nullable Pod pod) {
        var key = new Key(spec, new ArrayList<>(), new ArrayList<>(), new TreeMap<>());
        for (PodSchedulingSpec.ResourceClaim claim : spec.resourceClaims()) {
            Use use = use(claim, spec.namespace(), pod);
            if (pod != null && use.spec() != null && lacksClaim(pod, claim))
                key.problems().add("no claim has been made from " + use.title() + " yet, as when a quota refuses it");
            if (claim.fromTemplate() || takesDevices(spec.namespace() + "/" + claim.source(), use, pod, key))
                key.uses().add(use);
        }
        return counted.computeIfAbsent(key, this::build);
    }

    /** kube-scheduler does not try a pod until its claims exist. */
    private boolean lacksClaim(Pod pod, PodSchedulingSpec.ResourceClaim claim) {
        return claim.fromTemplate()
                && pod.nodeName() == null
                && !pod.unschedulable()
                && !madeFor.containsKey(pod.uid() + "/" + claim.name());
    }

    /** Whether the pod is to ask for the devices of a claim that it names. Notes in the key what sharing the claim means for it. */
    private boolean takesDevices(String name, Use use, @Nullable Pod pod, Key key) {
        DeviceObjects.ResourceClaim claim = objects.claims().get(name);
        if (claim == null) return true;
        List<Pod> sharing = users.getOrDefault(name, List.of());
        if (pod == null || (pod.nodeName() != null && sharing.size() > 1)) {
            key.problems().add(use.title() + " is shared with other pods, which holds them to one node");
        } else if (pod.nodeName() == null && inUse.test(claim)) {
            key.problems()
                    .add("%s is in use on %s, so no other node can help"
                            .formatted(use.title(), claim.node().isEmpty() ? "a node" : "node " + claim.node()));
            return sharing.size() == 1;
        } else if (pod.nodeName() == null && sharing.size() > 1) {
            boolean first = sharing.get(0).uid().equals(pod.uid());
            key.holds().put(HOLDER_LABEL + Digest.of(name, 12), first);
            return first;
        }
        return true;
    }

    private PodSchedulingSpec build(Key key) {
        PodSchedulingSpec spec = key.spec();
        var unsupported = new LinkedHashSet<>(spec.unsupported());
        unsupported.remove(PodSchedulingSpec.CLAIMS_NOT_READ);
        if (objects.unavailable() != null) unsupported.add("resource claims, since " + objects.unavailable());
        else key.uses().forEach(use -> problems(use).forEach(problem -> unsupported.add(use.title() + " " + problem)));
        unsupported.addAll(key.problems());
        var labels = new TreeMap<>(spec.labels());
        var affinity = new ArrayList<>(spec.podAffinity());
        key.holds().forEach((label, holder) -> {
            if (holder) labels.put(label, "true");
            else
                affinity.add(new PodAffinityTerm(
                        Keys.HOSTNAME,
                        LabelSelector.of(Map.of(label, "true")),
                        List.of(spec.namespace()),
                        LabelSelector.NOTHING));
        });
        return spec.with()
                .requests(spec.requests()
                        .plus(counts.requested(
                                key.uses().stream().flatMap(this::requestsOf).toList())))
                .labels(labels)
                .podAffinity(affinity)
                .unsupported(List.copyOf(unsupported))
                .build();
    }

    /** A waiting pod has the claim that was made for it. A bound one is planned as its successor, which gets a new claim. */
    private Use use(PodSchedulingSpec.ResourceClaim claim, String namespace, @Nullable Pod pod) {
        String key = namespace + "/" + claim.source();
        DeviceObjects.ResourceClaim made = !claim.fromTemplate()
                ? objects.claims().get(key)
                : pod == null || pod.nodeName() != null ? null : madeFor.get(pod.uid() + "/" + claim.name());
        return new Use(
                (claim.fromTemplate() ? "ResourceClaimTemplate " : "ResourceClaim ") + claim.source(),
                made != null
                        ? made.spec()
                        : claim.fromTemplate() ? objects.templates().get(key) : null);
    }

    private List<String> problems(Use use) {
        if (use.spec() == null) return List.of("does not exist");
        var problems = new ArrayList<>(use.spec().unsupported());
        use.spec().requests().stream()
                .flatMap(this::missingClasses)
                .forEach(name -> problems.add("names the DeviceClass %s, which does not exist".formatted(name)));
        requestsOf(use)
                .forEach(request -> obstacles
                        .computeIfAbsent(request, same -> counts.obstacle(request, notLocal))
                        .ifPresent(problems::add));
        return problems;
    }

    private Stream<DeviceObjects.Request> requestsOf(Use use) {
        return Stream.ofNullable(use.spec())
                .flatMap(spec -> spec.requests().stream())
                .filter(request -> missingClasses(request).findAny().isEmpty());
    }

    private Stream<String> missingClasses(DeviceObjects.Request request) {
        return request.alternatives().stream()
                .map(DeviceObjects.Alternative::deviceClass)
                .filter(name -> !objects.classes().containsKey(name));
    }
}
