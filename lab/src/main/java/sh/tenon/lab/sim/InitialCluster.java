package sh.tenon.lab.sim;

import java.util.List;
import java.util.Map;
import sh.tenon.core.Buildable;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.cluster.PodDisruptionBudget;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.NodeOverlay;
import sh.tenon.core.pool.NodePool;
import sh.tenon.lab.sim.kubernetes.SimKubernetes;
import sh.tenon.lab.sim.kubernetes.Workload;

/**
 * The pools, classes and workloads that a cluster holds when a simulation begins.
 *
 * @param volumeClaims by {@code namespace/name}
 */
@Buildable
public record InitialCluster(
        Catalog catalog,
        List<NodePool> pools,
        List<NodeClass> classes,
        List<NodeOverlay> overlays,
        List<Workload> workloads,
        List<PodDisruptionBudget> budgets,
        Map<String, Storage.VolumeClaim> volumeClaims) {

    /** How many the workloads ask for, apart from DaemonSets. */
    public long pods() {
        return workloads.stream().mapToLong(Workload::replicas).sum();
    }

    /** A simulation with everything but the workloads. */
    public Simulation createSimulation(long seed) {
        var simulation = new Simulation(seed, catalog);
        SimKubernetes kube = simulation.kube();
        classes.forEach(kube::apply);
        pools.forEach(kube::apply);
        overlays.forEach(overlay -> kube.overlays.put(overlay.name(), overlay));
        budgets.forEach(kube::apply);
        volumeClaims.forEach(kube::apply);
        return simulation;
    }

    public List<Workload> ofKind(Workload.Kind kind) {
        return workloads.stream().filter(workload -> workload.kind() == kind).toList();
    }
}
