package sh.tenon.lab.sim.kubernetes;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.kubescheduler.KubeSchedulerModel;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.lab.sim.engine.VirtualClock;

/**
 * kube-scheduler's queue around {@link KubeSchedulerModel}'s filters and scores. A nominated pod tries its node first, its room
 * there is kept from other pods, and a failed attempt clears the nomination. Nothing is preempted. It adds what that model
 * cannot see: which nodes have a volume to bind, the wait for a provisioner, and the filters of a custom profile.
 */
final class PodScheduler {
    /** A filter plugin that keeps a workload's pods off these nodes. */
    record Filter(Predicate<Node> refuses, String reason) {}

    private static final long CYCLE_MILLIS = 100;
    private static final Duration BIND_TIMEOUT = Duration.ofMinutes(10);

    /** By workload key. */
    final Map<String, Filter> filters = new HashMap<>();

    private final VirtualClock clock;
    private final ApiServer api;
    private final SimVolumes volumes;
    private final Random random;
    private final KubeSchedulerModel model = new KubeSchedulerModel(List.of(), Storage.NONE, Map.of());
    private final Map<String, Pod> unbound = new LinkedHashMap<>();
    private final Set<String> untried = new HashSet<>();
    /** The node on which room is held for each pod that waits for its provisioner, by uid. */
    private final Map<String, String> assumed = new HashMap<>();

    private final Runnable wake;
    private boolean roomChanged;

    PodScheduler(VirtualClock clock, ApiServer api, SimVolumes volumes, Random random) {
        this.clock = clock;
        this.api = api;
        this.volumes = volumes;
        this.random = random;
        this.wake = clock.debounced(CYCLE_MILLIS, this::cycle);
        api.watchPods(this::podChanged);
        api.watchNodes(this::nodeChanged);
    }

    List<Pod> unbound() {
        return List.copyOf(unbound.values());
    }

    boolean holdsRoomOn(String node) {
        return assumed.containsValue(node);
    }

    /** Whether the pod would be bound to this node, if it were added with no pods on it. */
    boolean wouldBind(Pod pod, Node node) {
        if (ownRefusal(pod, node).isPresent() || volumes.unanswered(pod)) return false;
        model.useStorage(volumes.storage());
        model.add(new StateNode(
                node.name(), node.labels(), node.taints(), node.allocatable(), List.of(), true, Map.of()));
        boolean passes = model.refusal(pod, node.name()).isEmpty();
        model.remove(node.name());
        return passes;
    }

    private void podChanged(@Nullable Pod before, @Nullable Pod after) {
        Pod pod = requireNonNull(after == null ? before : after);
        String node = pod.nodeName();
        if (node == null && after != null) {
            unbound.put(pod.uid(), pod);
            if (before == null) {
                untried.add(pod.uid());
                wake.run();
            }
            return;
        }
        unbound.remove(pod.uid());
        if (assumed.remove(pod.uid()) != null) retryAll();
        if (node == null || !model.has(node)) return;
        if (after == null) {
            model.unbind(pod, node);
            retryAll();
        } else if (before == null || before.nodeName() == null || pod.deletedAt() != null) {
            model.bind(pod, node);
        } else if (!before.spec().requests().equals(pod.spec().requests())) {
            model.bind(pod, node);
            retryAll();
        }
    }

    private void nodeChanged(@Nullable Node before, @Nullable Node after) {
        if (after == null) {
            model.remove(requireNonNull(before).name());
        } else {
            List<Taint> taints = (after.cordoned() ? after.plusTaint(Taint.CORDON) : after).taints();
            String name = after.name();
            var host = new StateNode(
                    name, after.labels(), taints, after.allocatable(), api.podsOn(name), true, volumes.limitsOf(name));
            model.add(host);
        }
        retryAll();
    }

    /** The provisioner answers again, so the pods that waited for it are tried at once. */
    void resumeBinding() {
        assumed.clear();
        retryAll();
    }

    void retryAll() {
        if (unbound.isEmpty()) return;
        roomChanged = true;
        wake.run();
    }

    private void cycle() {
        List<Pod> queue = unbound.values().stream()
                .filter(pod -> roomChanged || untried.contains(pod.uid()))
                .filter(pod -> !assumed.containsKey(pod.uid()))
                .filter(pod -> pod.spec().schedulingGates().isEmpty())
                .sorted(Comparator.comparingInt(pod -> -pod.spec().priority()))
                .toList();
        roomChanged = false;
        untried.clear();
        model.useStorage(volumes.storage());
        unbound.values().forEach(pod -> nomination(pod).ifPresent(node -> model.bind(pod, node)));
        var hopeless = new HashMap<PodSchedulingSpec, String>();
        boolean anyBound = false;
        for (Pod pod : queue) {
            nomination(pod).ifPresent(node -> model.unbind(pod, node));
            boolean pointless = pod.nominatedNodeName() == null && hopeless.containsKey(pod.spec());
            Optional<String> node = pointless ? Optional.empty() : choose(pod);
            if (node.isPresent()) {
                bind(pod, node.get());
                anyBound = true;
            } else {
                String message = hopeless.computeIfAbsent(pod.spec(), spec -> message(pod));
                if (!message.equals(pod.schedulerMessage()) || pod.nominatedNodeName() != null) {
                    api.put(pod.with()
                            .unschedulable(true)
                            .schedulerMessage(message)
                            .nominatedNodeName(null)
                            .build());
                }
            }
            // Room that was kept for this pod is free again unless it took it.
            if (pod.nominatedNodeName() != null && !node.equals(nomination(pod))) retryAll();
        }
        unbound.values().forEach(pod -> nomination(pod).ifPresent(node -> model.unbind(pod, node)));
        if (anyBound && unbound.values().stream().anyMatch(PodScheduler::dependsOnOtherPods)) retryAll();
    }

    private static boolean dependsOnOtherPods(Pod pod) {
        return !pod.spec().podAffinity().isEmpty() || !pod.spec().spreads().isEmpty();
    }

    private Optional<String> nomination(Pod pod) {
        return Optional.ofNullable(assumed.getOrDefault(pod.uid(), pod.nominatedNodeName()))
                .filter(model::has);
    }

    private Optional<String> choose(Pod pod) {
        List<String> refused = pod.spec().volumeClaims().isEmpty() && filters.isEmpty()
                ? List.of()
                : api.nodes().stream()
                        .filter(node -> ownRefusal(pod, node).isPresent())
                        .map(Node::name)
                        .toList();
        refused.forEach(node -> model.add(model.host(node).withOpen(false)));
        Optional<String> chosen = nomination(pod)
                .filter(node -> model.refusal(pod, node).isEmpty())
                .or(() -> {
                    List<String> best = model.best(pod);
                    return best.isEmpty() ? Optional.empty() : Optional.of(best.get(random.nextInt(best.size())));
                });
        refused.forEach(node -> model.add(model.host(node).withOpen(true)));
        return chosen;
    }

    private Optional<String> ownRefusal(Pod pod, Node node) {
        if (!volumes.canBind(pod, node)) return Optional.of(SchedulerMessage.NO_VOLUME);
        return Optional.ofNullable(filters.get(pod.workload()))
                .filter(filter -> filter.refuses.test(node))
                .map(Filter::reason);
    }

    private String message(Pod pod) {
        return SchedulerMessage.of(api.nodes().stream()
                .flatMap(
                        node -> model
                                .refusal(pod, node.name())
                                .map(SchedulerMessage::reason)
                                .or(() -> ownRefusal(pod, node))
                                .stream())
                .toList());
    }

    /** The pod's conditions stay as they are while it waits. The timeout is an error, and not "unschedulable". */
    private void awaitProvisioner(Pod pod, String node) {
        assumed.put(pod.uid(), node);
        model.bind(pod, node);
        clock.after(BIND_TIMEOUT, () -> {
            if (assumed.remove(pod.uid()) == null) return;
            api.edit(pod, now -> now.withUnschedulable(false).withSchedulerMessage(SchedulerMessage.BINDING_FAILED));
            retryAll();
        });
    }

    private void bind(Pod pod, String node) {
        if (!pod.spec().volumeClaims().isEmpty()) {
            boolean bound = volumes.provision(pod, api.node(node).orElseThrow());
            model.useStorage(volumes.storage());
            if (!bound) {
                awaitProvisioner(pod, node);
                return;
            }
        }
        api.put(pod.with()
                .nodeName(node)
                .nominatedNodeName(null)
                .unschedulable(false)
                .schedulerMessage(null)
                .scheduledAt(clock.instant())
                .build());
    }
}
