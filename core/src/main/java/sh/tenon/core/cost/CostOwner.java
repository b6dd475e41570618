package sh.tenon.core.cost;

import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;

/**
 * Whom a part of a node's price is charged to. It has everything that a report can group by. Replicas share one owner.
 *
 * @param namespace empty for room that no pod is charged for
 * @param workload its name within the namespace
 * @param labels those of its pods, without the ones that differ by pod or revision
 */
public record CostOwner(
        Kind kind, String pool, String capacityType, String namespace, String workload, Map<String, String> labels) {
    /** Stands for the names that were dropped to keep an hour's totals small. */
    public static final String OTHER = "(other)";

    /** Controllers set these to another value for each pod, run or revision. */
    public static final Set<String> LABELS_NOT_KEPT = Set.of(
            "pod-template-hash",
            "rollouts-pod-template-hash",
            "pod-template-generation",
            "controller-revision-hash",
            "statefulset.kubernetes.io/pod-name",
            "apps.kubernetes.io/pod-index",
            "controller-uid",
            "job-name",
            "batch.kubernetes.io/controller-uid",
            "batch.kubernetes.io/job-name",
            "batch.kubernetes.io/job-completion-index");

    /** A CronJob names each Job after itself and the minute since 1970 for which it was scheduled. */
    private static final Pattern SCHEDULED_MINUTE = Pattern.compile("-\\d{8}$");

    public enum Kind {
        WORKLOAD,
        /** DaemonSets' pods and static pods. */
        DAEMONSET,
        /** Room that no pod asked for, what the kubelet reserves included. */
        IDLE,
        /** Room whose pods are not known, since Tenon could not look at the time. */
        UNOBSERVED
    }

    public static CostOwner of(Pod pod, String pool, String capacityType) {
        var labels = new TreeMap<>(pod.spec().labels());
        labels.keySet().removeAll(LABELS_NOT_KEPT);
        String name = pod.workload().substring(pod.namespace().length() + 1);
        if (pod.ownedBy(Owner.JOB)) name = SCHEDULED_MINUTE.matcher(name).replaceFirst("");
        if (pod.ownedBy(Owner.NODE)) name = pod.name().replace("-" + pod.nodeName(), "");
        return new CostOwner(
                pod.belongsToNode() ? Kind.DAEMONSET : Kind.WORKLOAD,
                pool,
                capacityType,
                pod.namespace(),
                name,
                labels);
    }

    public static CostOwner nobody(Kind kind, String pool, String capacityType) {
        return new CostOwner(kind, pool, capacityType, "", "", Map.of());
    }
}
