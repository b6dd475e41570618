package sh.tenon.core.provisioning;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.provisioning.launch.Launcher;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.SleepState;

/** The step of a pass that launches the nodes which {@link ProvisioningPlanner} wants for pods that have no room. */
public final class Provisioner {
    private Provisioner() {}

    /** Returns the pending pods that get no node, each with its reason. */
    public static List<Unschedulable> run(ReconcileContext pass) {
        Snapshot snapshot = pass.snapshot();
        ProvisioningPlanner.Batches batches = ProvisioningPlanner.batches(snapshot);
        var refused = new ArrayList<>(batches.heldBack());
        for (ProbeLaunches.Batch batch : ProbeLaunches.Batch.IN_ORDER) {
            List<Pod> pods = batches.pods().get(batch);
            if (pods != null) refused.addAll(provision(pass, pass.snapshot(), batch, pods));
        }
        List<Unschedulable> explained = SleepingPods.among(refused, pass.snapshot());
        List<Pod> needed = SleepingPods.needed(explained, pass.snapshot());
        if (!needed.isEmpty()) {
            Snapshot awake = pass.snapshot().with(SleepState.AWAKE);
            ProvisioningPlanner.inBatches(awake, needed).pods().entrySet().stream()
                    .min(Comparator.comparing(batch -> ProbeLaunches.Batch.IN_ORDER.indexOf(batch.getKey())))
                    .ifPresent(batch -> provision(pass, awake, batch.getKey(), batch.getValue()));
        }
        if (!refused.isEmpty() && snapshot.running())
            ProvisioningPlanner.nextRetry(snapshot).ifPresent(pass::wakeAt);
        // Headroom, and pods that do not exist yet, are nobody's to be told about.
        return explained.stream()
                .filter(entry -> entry.pod().unschedulable() || entry.pod().nodeName() != null)
                .toList();
    }

    private static List<Unschedulable> provision(
            ReconcileContext pass, Snapshot snapshot, ProbeLaunches.Batch batch, List<Pod> pods) {
        ProvisioningPlanner.BatchPlan planned = ProvisioningPlanner.plan(snapshot, batch, pods, pass);
        var refused = new ArrayList<>(planned.refused());
        if (planned.holdUntil() != null) {
            pass.wakeAt(planned.holdUntil());
        } else {
            refused.addAll(Launcher.launch(
                            pass, planned.nodes(), ProvisioningPlanner.triggerOf(planned.plan(), pass.snapshot()), null)
                    .refused());
            if (!batch.refused())
                pass.writer()
                        .commit(ProvisioningPlanner.reserveOnStartingNodes(
                                planned.plan(), planned.reservations(), pass.snapshot()));
        }
        return refused;
    }
}
