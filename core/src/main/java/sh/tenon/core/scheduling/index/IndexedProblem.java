package sh.tenon.core.scheduling.index;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pool.PreferencePolicy;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.scheduling.model.SchedulingProblem;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.core.scheduling.model.Unschedulable;

/**
 * A {@link SchedulingProblem} prepared for packing. Equal pods are grouped, largest first. What each pool can launch is
 * split into {@link NodeSource}s. Everything is sorted, so that the order of the input does not change the plan.
 */
public final class IndexedProblem {
    private static final Comparator<PodEquivalenceGroup> LARGEST_FIRST = Comparator.<PodEquivalenceGroup>comparingLong(
                    group -> -group.request[0])
            .thenComparingLong(group -> -group.request[1])
            .thenComparing(group -> group.spec.namespace())
            .thenComparing(group -> group.pods.get(0).name());

    /** Heaviest first. Among equals Karpenter takes the last by name, and so does Tenon where they cost the same. */
    private static final Comparator<NodePoolSupply> PREFERRED = Comparator.<NodePoolSupply>comparingInt(
                    supply -> supply.pool().weight())
            .thenComparing(supply -> supply.pool().name())
            .reversed();

    public final SchedulingProblem problem;
    /** Those that some pod asks for, starting with CPU and memory. */
    public final List<String> resources;

    public final List<PodEquivalenceGroup> groups = new ArrayList<>();
    public final List<Unschedulable> notHandled = new ArrayList<>();
    public final List<NodePoolSupply> supplies;
    public final Set<PreferencePolicy> policies = EnumSet.noneOf(PreferencePolicy.class);
    public final List<NodeSource> nodeSources = new ArrayList<>();
    public final List<StateNode> hosts;

    public IndexedProblem(SchedulingProblem problem) {
        this.problem = problem;
        var handled = new ArrayList<List<Pod>>();
        for (List<Pod> alike : bySpec(problem.pods())) {
            alike.sort(Comparator.comparing(Pod::name));
            String obstacle = obstacle(alike.get(0).spec(), problem.storage());
            if (obstacle == null) {
                handled.add(alike);
            } else {
                alike.forEach(pod -> notHandled.add(new Unschedulable(pod, Unschedulable.Kind.NOT_HANDLED, obstacle)));
            }
        }
        List<PodSchedulingSpec> specs =
                handled.stream().map(alike -> alike.get(0).spec()).toList();
        resources = resources(specs);
        handled.forEach(alike -> groups.add(new PodEquivalenceGroup(alike, resources, problem.storage())));
        groups.sort(LARGEST_FIRST);
        // No pod is to get a new node because the one with room for it is next to go.
        hosts = problem.hosts().stream()
                .map(host -> !host.taints().contains(Taint.SCALE_IN)
                        ? host
                        : host.withTaints(host.taints().stream()
                                .filter(taint -> !taint.equals(Taint.SCALE_IN))
                                .toList()))
                .sorted(Comparator.comparing(StateNode::name))
                .toList();
        supplies = problem.supplies().stream()
                .filter(supply ->
                        supply.pool().replicas() == null && !supply.pool().deleting())
                .sorted(PREFERRED)
                .toList();
        for (NodePoolSupply supply : supplies) {
            policies.add(supply.pool().preferencePolicy());
            for (Map<String, String> picked : CustomLabelResolver.picks(supply, specs, problem.hosts())) {
                for (OfferingIndex index : OfferingIndexCache.of(supply, picked, problem.daemonSets())) {
                    nodeSources.add(new NodeSource(nodeSources.size(), supply, index, resources));
                }
            }
        }
    }

    public RemainingLimits newLimits() {
        return new RemainingLimits(nodeSources, problem.hourlyBudget());
    }

    private static Collection<List<Pod>> bySpec(List<Pod> pods) {
        var waiting = new HashMap<PodSchedulingSpec, List<Pod>>();
        var moving = new HashMap<PodSchedulingSpec, List<Pod>>();
        // Replicas share one instance of their spec, which spares hashing it for each.
        var waitingSeen = new IdentityHashMap<PodSchedulingSpec, List<Pod>>();
        var movingSeen = new IdentityHashMap<PodSchedulingSpec, List<Pod>>();
        for (Pod pod : pods) {
            Map<PodSchedulingSpec, List<Pod>> groups = pod.nodeName() == null ? waiting : moving;
            (pod.nodeName() == null ? waitingSeen : movingSeen)
                    .computeIfAbsent(pod.spec(), spec -> groups.computeIfAbsent(spec, s -> new ArrayList<>()))
                    .add(pod);
        }
        var all = new ArrayList<>(waiting.values());
        all.addAll(moving.values());
        return all;
    }

    private static List<String> resources(List<PodSchedulingSpec> specs) {
        var others = new TreeSet<String>();
        for (PodSchedulingSpec spec : specs) {
            others.addAll(spec.requests().amounts().keySet());
            for (CountedResource derived : CountedResource.DERIVED) {
                if (derived.usedBy(spec)) others.add(derived.name());
            }
        }
        var names = new LinkedHashSet<>(List.of(Resources.CPU, Resources.MEMORY));
        names.addAll(others);
        return List.copyOf(names);
    }

    /** Why no node could help such a pod, or null. */
    private static @Nullable String obstacle(PodSchedulingSpec spec, Storage storage) {
        if (!spec.schedulingGates().isEmpty()) {
            return "waits for the scheduling gate " + TextFormat.some(spec.schedulingGates());
        }

        if (!spec.unsupported().isEmpty()) return "Tenon cannot plan for: " + String.join("; ", spec.unsupported());
        for (String name : spec.volumeClaims()) {
            Optional<Storage.VolumeClaim> claim = storage.claim(spec.namespace(), name);
            if (claim.isEmpty()) return "its volume claim %s does not exist".formatted(name);
            if (claim.get().problem() != null) {
                return "its volume claim %s cannot be used: %s"
                        .formatted(name, claim.get().problem());
            }
        }
        return null;
    }
}
