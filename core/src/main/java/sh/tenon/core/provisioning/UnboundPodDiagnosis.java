package sh.tenon.core.provisioning;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.ClusterView;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.provisioning.reservation.PodDemand;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.scheduling.model.Unschedulable;

/** Says why a pod that has room on a running node is not bound there. Buying more would not help it. */
public final class UnboundPodDiagnosis {
    private UnboundPodDiagnosis() {}

    /** What can be said of one pod now, as {@code explain} asks. */
    public static Optional<Unschedulable> explain(String key, Snapshot snapshot) {
        return snapshot.cluster().pods().stream()
                .filter(pod -> pod.key().equals(key)
                        && snapshot.cluster().awaitedVolume(pod).isPresent())
                .map(pod -> new Unschedulable(pod, Unschedulable.Kind.NOT_HANDLED, cause(pod, snapshot)))
                .findFirst()
                .or(() ->
                        SleepingPods.among(
                                        Scheduler.solve(ProvisioningPlanner.problem(snapshot))
                                                .unschedulable(),
                                        snapshot)
                                .stream()
                                .filter(entry -> entry.pod().key().equals(key))
                                .findFirst());
    }

    /** The pods that have waited long for a volume to be made. */
    public static List<Unschedulable> awaitingVolumes(Snapshot snapshot) {
        return snapshot.cluster().assumedByNode().entrySet().stream()
                .filter(entry -> Optional.ofNullable(snapshot.cluster().nodes().get(entry.getKey()))
                        .filter(node -> settled(node, snapshot))
                        .isPresent())
                .flatMap(entry -> entry.getValue().stream())
                .filter(pod -> pod.createdAt().isBefore(snapshot.now().minus(PodDemand.BINDS_WITHIN)))
                .map(pod -> new Unschedulable(pod, Unschedulable.Kind.NOT_HANDLED, cause(pod, snapshot)))
                .toList();
    }

    private static boolean settled(Node node, Snapshot snapshot) {
        Instant longAgo = snapshot.now().minus(PodDemand.BINDS_WITHIN);
        return snapshot.claimOf(node.instanceId())
                .map(claim ->
                        claim.initializedAt() != null && claim.initializedAt().isBefore(longAgo))
                .orElse(node.createdAt().isBefore(longAgo));
    }

    /** The pods that have waited long for a running node that the plan puts them on. */
    static List<Unschedulable> among(List<Pod> pods, Map<String, String> placements, Snapshot snapshot) {
        Instant longAgo = snapshot.now().minus(PodDemand.BINDS_WITHIN);
        var stuck = new ArrayList<Unschedulable>();
        for (Pod pod : pods) {
            Node node = snapshot.cluster().nodes().get(placements.getOrDefault(pod.key(), ""));
            if (node == null || !pod.unschedulable() || pod.createdAt().isAfter(longAgo)) continue;
            if (settled(node, snapshot))
                stuck.add(new Unschedulable(
                        pod,
                        Unschedulable.Kind.NOT_HANDLED,
                        "it has room on node %s, but %s".formatted(node.name(), cause(pod, snapshot))));
        }
        return stuck;
    }

    static String cause(Pod pod, Snapshot snapshot) {
        Optional<ClusterView.AwaitedVolume> awaited = snapshot.cluster().awaitedVolume(pod);
        if (awaited.isPresent()) {
            return "its PersistentVolumeClaim %s/%s is pending: no volume has been provisioned for node %s"
                    .formatted(
                            pod.namespace(),
                            awaited.get().claim(),
                            awaited.get().node());
        }
        String unbound = pod.spec().volumeClaims().stream()
                .filter(name -> snapshot.cluster()
                        .storage()
                        .claim(pod.namespace(), name)
                        .filter(claim -> claim.volumeName() == null)
                        .isPresent())
                .findFirst()
                .map(name -> "its PersistentVolumeClaim %s/%s is pending, and ".formatted(pod.namespace(), name))
                .orElse("");
        String scheduler = pod.spec().usesDefaultScheduler()
                ? "kube-scheduler"
                : "the scheduler " + pod.spec().schedulerName();
        return unbound
                + scheduler
                + (pod.schedulerMessage() == null ? " has not bound it" : " says: " + pod.schedulerMessage());
    }
}
