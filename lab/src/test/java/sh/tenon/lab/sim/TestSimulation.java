package sh.tenon.lab.sim;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.SavedLookups;
import sh.tenon.lab.sim.aws.AccountControls;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.kubernetes.ClusterControls;
import sh.tenon.lab.sim.kubernetes.Workload;

/** A simulation with the controls that only tests need. */
public final class TestSimulation extends Simulation {
    private final CallFaults faults = new CallFaults(calls());

    public TestSimulation(long seed, Catalog catalog) {
        super(seed, catalog);
    }

    /** On {@link Defaults#catalog()}, with the class and the on-demand pool named {@code default}. */
    public static TestSimulation withDefaultPool(long seed) {
        var simulation = new TestSimulation(seed, Defaults.catalog());
        simulation.kube.apply(Defaults.nodeClass("default"));
        simulation.kube.apply(Defaults.pool("default", CapacityType.ON_DEMAND));
        return simulation;
    }

    public static Workload barePods(String name, int count, long millicores, long mebibytes) {
        return Workload.deployment(name, count, millicores, mebibytes).withKind(Workload.Kind.BARE_PODS);
    }

    public ClusterControls cluster() {
        return new ClusterControls(kube);
    }

    public AccountControls account() {
        return new AccountControls(ec2());
    }

    public CallFaults faults() {
        return faults;
    }

    /** Runs until every pod runs and every claim is an initialised node that is staying, for an hour at most. */
    public Duration settle() {
        return runUntil(
                "every pod runs and no node is coming or going",
                Duration.ofHours(1),
                () -> kube.allRunning()
                        && claims().stream()
                                .allMatch(
                                        claim -> claim.phase() == NodeClaim.Phase.INITIALIZED && !claim.terminating()));
    }

    /** Runs until an idle Tenon has refreshed its look-ups, and so knows of a change in the account. */
    public void awaitLookups() {
        List<SavedLookups> before = table().items(SavedLookups.class);
        runUntil(
                "a refresh",
                Duration.ofMinutes(7),
                () -> !table().items(SavedLookups.class).equals(before));
    }

    /** Whether the API server reaches Tenon's webhook. Without it there is only the tick. */
    public void webhook(boolean up) {
        queues.webhookUp = up;
    }

    /** Nodes that join from now on have this share of the memory that their type is estimated to have. */
    public void realMemory(double share) {
        nodeFactory.memoryShare = share;
    }

    /** EKS no longer knows the cluster. Its instances run on. */
    public void deleteCluster() {
        clusterExists = false;
        kube.reachable(false);
    }

    /** A new, empty cluster under the old name; {@link #kube()} is another object after this. */
    public void recreateCluster() {
        clusterExists = true;
        clusterGeneration++;
        kube = newCluster();
    }

    public List<AuditRecord> audit() {
        return List.copyOf(table().audit());
    }

    /** Nodes that join from now on report these extended resources, whatever overlays declare. */
    public void devicePlugins(Function<NodeType, Map<String, Long>> reported) {
        nodeFactory.devicePlugins = reported;
    }
}
