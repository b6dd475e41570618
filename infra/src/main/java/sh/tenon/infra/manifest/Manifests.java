package sh.tenon.infra.manifest;

import java.util.List;
import java.util.Map;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodBudget;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.port.Definitions;

/**
 * What a set of files holds. If any finding is an error, the rest is only a part of it.
 *
 * @param podBudgets with the status that they would have with every pod ready
 * @param storage with every claim that a pod names, whether the files have it or not
 */
public record Manifests(
        Definitions definitions,
        List<Workload> workloads,
        List<DaemonSet> daemonSets,
        List<PodBudget> podBudgets,
        Storage storage,
        Map<String, Map<String, String>> namespaceLabels,
        List<Finding> findings) {

    /** The pods of every workload, named {@code name-index}; none of a DaemonSet. */
    public List<Pod> pods() {
        return workloads.stream().flatMap(workload -> workload.pods().stream()).toList();
    }

    public boolean valid() {
        return !Finding.anyError(findings);
    }
}
