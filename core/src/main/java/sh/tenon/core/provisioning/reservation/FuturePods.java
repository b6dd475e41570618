package sh.tenon.core.provisioning.reservation;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.ReplicaSet;
import sh.tenon.core.cluster.StatefulSet;
import sh.tenon.core.pass.Snapshot;

/**
 * Predicts the requests of pods that do not exist yet, where neither a controller's template nor a running pod says it
 * all. Admission may resize a DaemonSet's pods, and a pod that was resized in place comes back at its old size.
 */
public final class FuturePods {
    private static final String REVISION = "controller-revision-hash";

    private record DaemonSets(List<DaemonSet> admitted) {}

    private record Controllers(Map<String, ReplicaSet> replicaSets, Map<String, StatefulSet> statefulSets) {
        static Controllers of(Snapshot snapshot) {
            var all = new Controllers(new HashMap<>(), new HashMap<>());
            snapshot.cluster()
                    .replicaSets()
                    .forEach(set -> all.replicaSets.put(set.template().namespace() + "/" + set.name(), set));
            snapshot.cluster()
                    .statefulSets()
                    .forEach(set -> all.statefulSets.put(set.template().namespace() + "/" + set.name(), set));
            return all;
        }
    }

    private FuturePods() {}

    /** The DaemonSets, each at least as large as its newest pod, which shows what admission webhooks add. */
    public static List<DaemonSet> daemonSets(Snapshot snapshot) {
        return snapshot.derived(DaemonSets.class, FuturePods::admitted).admitted();
    }

    /**
     * The pod as its controller would make it again. That is the pod itself, which admission has already seen, unless it was
     * resized in place or its StatefulSet has a newer template.
     */
    public static Pod successor(Pod pod, Snapshot snapshot) {
        if (pod.nodeName() == null || pod.owner() == null || !(pod.resized() || pod.ownedBy(Owner.STATEFUL_SET)))
            return pod;
        Controllers controllers = snapshot.derived(Controllers.class, Controllers::of);
        ReplicaSet replicaSet = pod.ownedBy(Owner.REPLICA_SET) ? controllers.replicaSets.get(ownerOf(pod)) : null;
        if (replicaSet != null) return atLeast(pod, pod.spec(), replicaSet.template());
        StatefulSet set = pod.ownedBy(Owner.STATEFUL_SET) ? controllers.statefulSets.get(ownerOf(pod)) : null;
        if (set == null) return pod;
        String revision = pod.spec().labels().getOrDefault(REVISION, set.revision());
        if (set.revision().isEmpty() || revision.equals(set.revision()))
            return pod.resized() ? atLeast(pod, pod.spec(), set.template()) : pod;
        return atLeast(
                pod,
                set.template()
                        .withLabels(pod.spec().labels())
                        .withVolumeClaims(pod.spec().volumeClaims()),
                pod.spec());
    }

    private static Pod atLeast(Pod pod, PodSchedulingSpec spec, PodSchedulingSpec other) {
        return pod.withSpec(spec.withRequests(spec.requests().max(other.requests())));
    }

    private static DaemonSets admitted(Snapshot snapshot) {
        var newest = new HashMap<String, Pod>();
        for (Pod pod : snapshot.cluster().pods()) {
            if (pod.ownedBy(Owner.DAEMON_SET))
                newest.merge(
                        ownerOf(pod), pod, (held, next) -> next.createdAt().isAfter(held.createdAt()) ? next : held);
        }
        return new DaemonSets(snapshot.cluster().daemonSets().stream()
                .map(set -> {
                    PodSchedulingSpec template = set.spec();
                    Pod pod = newest.get(template.namespace() + "/" + set.name());
                    return pod == null
                            ? set
                            : set.withSpec(template.withRequests(
                                    template.requests().max(pod.spec().requests())));
                })
                .toList());
    }

    private static String ownerOf(Pod pod) {
        return pod.namespace() + "/" + requireNonNull(pod.owner()).name();
    }
}
