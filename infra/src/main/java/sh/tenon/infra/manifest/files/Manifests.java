package sh.tenon.infra.manifest.files;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;
import java.util.function.UnaryOperator;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodDisruptionBudget;
import sh.tenon.core.cluster.Quotas;
import sh.tenon.core.cluster.ResourceQuota;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.device.DeviceObjects;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.infra.manifest.yaml.Finding;

/**
 * What a set of files holds. If any finding is an error, the rest is only a part of it.
 *
 * @param workloads with all the replicas that they want; see {@link #withinQuotas}
 * @param podBudgets with the status that they would have with every pod ready
 * @param storage with every claim that a pod names, whether the files have it or not
 * @param leftOut whatever else has pods
 */
public record Manifests(
        KarpenterResources definitions,
        List<Workload> workloads,
        List<DaemonSet> daemonSets,
        List<PodDisruptionBudget> podBudgets,
        Storage storage,
        DeviceObjects devices,
        Map<String, Map<String, String>> namespaceLabels,
        List<ResourceQuota> quotas,
        List<LeftOut> leftOut,
        List<Finding> findings) {

    /** The pods of every workload, named {@code name-index}; none of a DaemonSet. */
    public List<Pod> pods() {
        return workloads.stream().flatMap(workload -> workload.pods().stream()).toList();
    }

    /** As they would be in a cluster with no other pods. */
    public Manifests withinQuotas() {
        return withinQuotas(new Quotas(quotas), workload -> 0);
    }

    /**
     * With only the replicas that the quotas admit, and the rest {@linkplain #leftOut left out}.
     *
     * @param running how many of a workload's pods exist, and have been counted as used
     */
    public Manifests withinQuotas(Quotas room, ToIntFunction<Workload> running) {
        int[] replicas = workloads.stream().mapToInt(running).toArray();
        // Controllers create pods side by side, in batches that double, so no workload takes all of a quota first.
        for (int batch = 1; batch < 2 * WorkloadReader.MAX_PODS; batch *= 2) {
            for (int i = 0; i < replicas.length; i++) {
                Workload workload = workloads.get(i);
                replicas[i] +=
                        room.admit(workload.template().spec(), Math.min(batch, workload.replicas() - replicas[i]));
            }
        }
        var admitted = new ArrayList<Workload>();
        var refused = new ArrayList<>(leftOut);
        for (int i = 0; i < replicas.length; i++) {
            Workload workload = workloads.get(i);
            admitted.add(workload.withReplicas(replicas[i]));
            if (replicas[i] < workload.replicas())
                refused.add(LeftOut.of(
                        workload,
                        workload.replicas() - replicas[i],
                        room.refusal(workload.template().spec()).orElseThrow()));
        }
        return with(admitted, refused);
    }

    /** With each workload changed in this way. */
    public Manifests withEach(UnaryOperator<Workload> change) {
        return with(workloads.stream().map(change).toList(), leftOut);
    }

    private Manifests with(List<Workload> planned, List<LeftOut> rest) {
        return new Manifests(
                definitions,
                planned,
                daemonSets,
                podBudgets,
                storage,
                devices,
                namespaceLabels,
                quotas,
                rest,
                findings);
    }

    public boolean valid() {
        return !Finding.anyError(findings);
    }
}
