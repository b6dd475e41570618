package sh.tenon.core.disruption.method;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodAffinityTerm;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.kubescheduler.KubeSchedulerModel;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.provisioning.ProvisioningPlanner;
import sh.tenon.core.provisioning.reservation.PodDemand;
import sh.tenon.core.provisioning.reservation.PodReservations;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.scheduling.model.StateNode;

/**
 * Finds the pending pods that must share a node with a running pod, and lack only room there. No added node helps such a
 * pod: the full node has to be replaced by nodes that hold both.
 */
final class FullNodeAffinity {
    /** The kind of drift that such a node has. */
    static final String DRIFT = "room for pod affinity";

    /** The scheduler may still make room by preemption. */
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    /** A move makes pods anew, and they can be crowded out in their turn. This bounds how often that replaces a node. */
    private static final Duration YOUNGEST_NODE = Duration.ofMinutes(3);

    private final Snapshot snapshot;
    private final List<Pod> waiting;
    private @Nullable KubeSchedulerModel scheduler;
    private @Nullable Set<String> withoutRoom;

    private FullNodeAffinity(Snapshot snapshot) {
        this.snapshot = snapshot;
        waiting = PodDemand.of(snapshot).pending().stream()
                .filter(pod -> pod.spec().podAffinity().stream()
                        .anyMatch(term -> term.topologyKey().equals(Keys.HOSTNAME)))
                .filter(pod -> pod.createdAt().plus(TIMEOUT).isBefore(snapshot.now()))
                .toList();
    }

    static FullNodeAffinity of(Snapshot snapshot) {
        return snapshot.derived(FullNodeAffinity.class, FullNodeAffinity::new);
    }

    /** A node that was launched after a pod's wait had run out may be the replacement for it, and is not tried again. */
    List<Pod> from(Candidate candidate) {
        if (waiting.isEmpty()
                || candidate.pool().replicas() != null
                || snapshot.now().isBefore(candidate.claim().createdAt().plus(YOUNGEST_NODE))) return List.of();
        return waiting.stream()
                .filter(pod ->
                        candidate.claim().createdAt().isBefore(pod.createdAt().plus(TIMEOUT)))
                .filter(pod -> candidate.movable().stream().anyMatch(other -> follows(pod, other)))
                .filter(pod -> lacksOnlyRoom(pod, candidate.node().name()))
                .toList();
    }

    /** Those of them for which no other node, running or on its way, has room. */
    List<Pod> unservedFrom(Candidate candidate) {
        return from(candidate).stream().filter(this::unserved).toList();
    }

    private boolean unserved(Pod pod) {
        if (withoutRoom == null) {
            withoutRoom = Scheduler.solve(
                            ProvisioningPlanner.problem(snapshot, PodReservations.of(snapshot), List.of()))
                    .unschedulable()
                    .stream()
                    .map(refused -> refused.pod().key())
                    .collect(Collectors.toSet());
        }
        return withoutRoom.contains(pod.key());
    }

    private boolean follows(Pod pod, Pod other) {
        Map<String, String> namespaceLabels =
                snapshot.cluster().namespaceLabels().getOrDefault(other.namespace(), Map.of());
        for (PodAffinityTerm term : pod.spec().podAffinity()) {
            if (!term.matches(other.spec(), namespaceLabels)) return false;
        }
        return true;
    }

    /** It is asked of the cluster as it stands, so that the answer holds while a move is planned and under way. */
    private boolean lacksOnlyRoom(Pod pod, String node) {
        if (scheduler == null) {
            List<StateNode> hosts = snapshot.cluster().nodes().values().stream()
                    .map(each -> new StateNode(
                            each.name(),
                            each.labels(),
                            each.minusTaint(Taint.DISRUPTED).taints(),
                            snapshot.cluster().allocatable(each),
                            snapshot.cluster().podsOn(each.name()),
                            true,
                            Map.of()))
                    .toList();
            scheduler = new KubeSchedulerModel(
                    hosts, snapshot.cluster().storage(), snapshot.cluster().namespaceLabels());
        }
        if (scheduler.refusal(pod, node).isEmpty()) return false;
        Pod weightless = pod.withSpec(pod.spec().withRequests(Resources.NONE));
        return scheduler.refusal(weightless, node).isEmpty();
    }
}
