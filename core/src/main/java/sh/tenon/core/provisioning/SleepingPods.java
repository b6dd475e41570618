package sh.tenon.core.provisioning;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.provisioning.launch.NodePoolSupplies;
import sh.tenon.core.provisioning.reservation.PodReservations;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.SleepState;

/** Tells which of the pods that get no node are only waiting for a pool to wake. */
final class SleepingPods {
    private SleepingPods() {}

    /** For a cluster that is all asleep, which needs no plan to tell. */
    static List<Unschedulable> all(List<Pod> pods, SleepState sleep) {
        String reason = String.join("; ", sleep.describe());
        return pods.stream()
                .map(pod -> new Unschedulable(pod, Unschedulable.Kind.ASLEEP, reason))
                .toList();
    }

    /** The same refusals, with sleep as the reason wherever a sleeping pool could hold the pod. */
    static List<Unschedulable> among(List<Unschedulable> refused, Snapshot snapshot) {
        SleepState sleep = snapshot.state().sleep();
        if (sleep.pools().isEmpty() || refused.isEmpty()) return refused;
        if (sleep.whole()) return all(refused.stream().map(Unschedulable::pod).toList(), sleep);
        Snapshot awake = snapshot.with(SleepState.AWAKE);
        var reasons = new HashMap<String, String>();
        for (NodePool pool : snapshot.pools()) {
            if (!sleep.asleep(pool.name())) continue;
            List<Pod> pods = refused.stream()
                    .map(Unschedulable::pod)
                    .filter(pod -> !reasons.containsKey(pod.key()))
                    .toList();
            // A static pool is sized by its replicas, and a limit may be taken up by nodes that are still going.
            NodePoolSupply supply =
                    NodePoolSupplies.of(awake, pool.withReplicas(null).withLimits(Map.of()));
            var room = new PodReservations(PodReservations.of(snapshot).hosts(), Map.of(), pods);
            Scheduler.solve(ProvisioningPlanner.problem(awake, room, List.of(supply))
                            .withHourlyBudget(Double.POSITIVE_INFINITY))
                    .nodes()
                    .forEach(node -> node.pods().forEach(pod -> reasons.put(pod.key(), sleep.describe(pool.name()))));
        }
        return refused.stream()
                .map(entry -> {
                    String reason = reasons.get(entry.pod().key());
                    return reason == null ? entry : new Unschedulable(entry.pod(), Unschedulable.Kind.ASLEEP, reason);
                })
                .toList();
    }

    /** One pod of each system workload that has to run even now, unless a node is on its way for it. */
    static List<Pod> needed(List<Unschedulable> refused, Snapshot snapshot) {
        var workloads = new HashSet<>(snapshot.state().sleep().needed());
        if (workloads.isEmpty()) return List.of();
        Stream.concat(
                        PodReservations.of(snapshot).reserved().values().stream()
                                .flatMap(List::stream),
                        snapshot.cluster().pods().stream().filter(pod -> pod.nodeName() != null && pod.movable()))
                .map(Pod::workload)
                .forEach(workloads::remove);
        return refused.stream()
                .filter(entry -> entry.kind() == Unschedulable.Kind.ASLEEP
                        && entry.pod().unschedulable()
                        && workloads.remove(entry.pod().workload()))
                .map(Unschedulable::pod)
                .toList();
    }
}
