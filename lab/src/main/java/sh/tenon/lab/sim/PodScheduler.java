package sh.tenon.lab.sim;

import static java.util.Objects.requireNonNull;

import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodShape;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.placement.KubeScheduler;
import sh.tenon.core.scheduling.Host;

/**
 * kube-scheduler's queue around {@link KubeScheduler}'s filters and scores. A nominated pod tries its node first, its room
 * there is kept from other pods, and a failed attempt clears the nomination. Nothing is preempted.
 */
final class PodScheduler {
    private static final long CYCLE_MILLIS = 100;

    private final Timeline timeline;
    private final ApiServer api;
    private final Volumes volumes;
    private final Random random;
    private final KubeScheduler model = new KubeScheduler(List.of(), Storage.NONE, Map.of());
    private final Map<String, Pod> unbound = new LinkedHashMap<>();
    private final Set<String> untried = new HashSet<>();
    private final Runnable wake;
    private boolean roomChanged;

    PodScheduler(Timeline timeline, ApiServer api, Volumes volumes, Random random) {
        this.timeline = timeline;
        this.api = api;
        this.volumes = volumes;
        this.random = random;
        this.wake = timeline.debounced(CYCLE_MILLIS, this::cycle);
        api.watchPods(this::podChanged);
        api.watchNodes(this::nodeChanged);
    }

    List<Pod> unbound() {
        return List.copyOf(unbound.values());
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
        if (node == null || !model.has(node)) return;
        if (after == null) {
            model.unbind(pod, node);
            retryAll();
        } else if (before == null || before.nodeName() == null || pod.deletedAt() != null) {
            model.bind(pod, node);
        }
    }

    private void nodeChanged(@Nullable Node before, @Nullable Node after) {
        if (after == null) {
            model.remove(requireNonNull(before).name());
        } else {
            List<Taint> taints = (after.cordoned() ? after.plusTaint(Taint.CORDON) : after).taints();
            String name = after.name();
            var host = new Host(
                    name, after.labels(), taints, after.allocatable(), api.podsOn(name), true, volumes.limitsOf(name));
            model.add(host);
        }
        retryAll();
    }

    private void retryAll() {
        if (unbound.isEmpty()) return;
        roomChanged = true;
        wake.run();
    }

    private void cycle() {
        List<Pod> queue = unbound.values().stream()
                .filter(pod -> roomChanged || untried.contains(pod.uid()))
                .filter(pod -> pod.shape().schedulingGates().isEmpty())
                .filter(pod -> pod.shape().schedulerName().equals(PodShape.DEFAULT_SCHEDULER))
                .sorted(Comparator.comparingInt(pod -> -pod.shape().priority()))
                .toList();
        roomChanged = false;
        untried.clear();
        model.useStorage(volumes.storage());
        unbound.values().forEach(pod -> nomination(pod).ifPresent(node -> model.bind(pod, node)));
        var hopeless = new HashSet<PodShape>();
        boolean anyBound = false;
        for (Pod pod : queue) {
            nomination(pod).ifPresent(node -> model.unbind(pod, node));
            boolean pointless = pod.nominatedNodeName() == null && hopeless.contains(pod.shape());
            Optional<String> node = pointless ? Optional.empty() : choose(pod);
            if (node.isPresent()) {
                bind(pod, node.get());
                anyBound = true;
            } else {
                if (!pointless) hopeless.add(pod.shape());
                if (!pod.unschedulable() || pod.nominatedNodeName() != null) {
                    api.put(pod.withUnschedulable(true).withNominatedNodeName(null));
                }
            }
            // Room that was kept for this pod is free again unless it took it.
            if (pod.nominatedNodeName() != null && !node.equals(nomination(pod))) retryAll();
        }
        unbound.values().forEach(pod -> nomination(pod).ifPresent(node -> model.unbind(pod, node)));
        if (anyBound && unbound.values().stream().anyMatch(PodScheduler::dependsOnOtherPods)) retryAll();
    }

    private static boolean dependsOnOtherPods(Pod pod) {
        return !pod.shape().podAffinity().isEmpty() || !pod.shape().spreads().isEmpty();
    }

    private Optional<String> nomination(Pod pod) {
        return Optional.ofNullable(pod.nominatedNodeName()).filter(model::has);
    }

    private Optional<String> choose(Pod pod) {
        return nomination(pod)
                .filter(node -> model.refusal(pod, node).isEmpty())
                .or(() -> {
                    List<String> best = model.best(pod);
                    return best.isEmpty() ? Optional.empty() : Optional.of(best.get(random.nextInt(best.size())));
                });
    }

    private void bind(Pod pod, String node) {
        if (!pod.shape().volumeClaims().isEmpty()) {
            volumes.provision(pod, api.node(node).orElseThrow());
            model.useStorage(volumes.storage());
        }
        api.put(pod.with()
                .nodeName(node)
                .nominatedNodeName(null)
                .unschedulable(false)
                .scheduledAt(timeline.instant())
                .build());
    }
}
