package sh.tenon.core.reconcile;

import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.disruption.DisruptionController;
import sh.tenon.core.disruption.scalein.ScaleInController;
import sh.tenon.core.lifecycle.health.Liveness;
import sh.tenon.core.lifecycle.health.MissingPools;
import sh.tenon.core.lifecycle.health.NewNodeHealth;
import sh.tenon.core.lifecycle.health.PodEvents;
import sh.tenon.core.lifecycle.registration.NodeRegistration;
import sh.tenon.core.lifecycle.registration.UncordonGate;
import sh.tenon.core.lifecycle.termination.DrainController;
import sh.tenon.core.lifecycle.termination.TerminationController;
import sh.tenon.core.lifecycle.termination.TerminationDecisions;
import sh.tenon.core.metrics.MetricsPublisher;
import sh.tenon.core.metrics.SampleStore;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateWriter;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.provisioning.Provisioner;
import sh.tenon.core.provisioning.UnboundPodDiagnosis;
import sh.tenon.core.provisioning.launch.CapacityDiscovery;
import sh.tenon.core.provisioning.launch.LaunchRecovery;
import sh.tenon.core.provisioning.request.RequestController;
import sh.tenon.core.provisioning.request.RequestStatuses;
import sh.tenon.core.provisioning.reservation.LoadForecast;
import sh.tenon.core.provisioning.reservation.SchedulerRefusals;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.sleep.SleepController;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.core.state.PassStatusBuilder;

/** The steps of a pass, the most urgent first. One that fails is reported, and the others still run. */
final class ReconcileSteps {
    private static final int MAX_ALARMS = 20;

    private final ReconcileContext pass;
    private final PassStatusBuilder status;
    private final PassReportBuilder report;
    private final PeriodicTasks tasks;
    private List<Unschedulable> refused = List.of();
    private boolean timedOut;

    ReconcileSteps(ReconcileContext pass, PassStatusBuilder status, PassReportBuilder report) {
        this.pass = pass;
        this.status = status;
        this.report = report;
        this.tasks = new PeriodicTasks(pass);
    }

    /** @param samples null unless the stack has the Prometheus endpoint */
    void run(@Nullable SampleStore samples) {
        StateWriter writer = pass.writer();
        // On a partial view most nodes look empty, so nothing is judged by what runs on a node.
        boolean whole = !pass.snapshot().cluster().partial();
        PodListTimeout.note(pass, tasks.done());
        boolean known = step("finding lost launches", () -> LaunchRecovery.run(pass))
                // Records that may be stale are squared with EC2 first, or limits would be counted from too few claims.
                && (!tasks.recordsUncertain() || step("sweeping", tasks::sweep));
        // Nothing is bought while it is not known which pools are asleep.
        known &= step("following the sleep schedule", () -> SleepController.update(pass));
        boolean judged = step("judging nodes", () -> {
            writer.commit(MissingPools.upkeep(pass.snapshot()));
            writer.commit(Liveness.of(pass.snapshot()));
            MissingPools.alarms(pass.snapshot()).forEach(pass::alarm);
            writer.commit(TerminationDecisions.avoidance(pass.snapshot()));
            writer.commit(CapacityDiscovery.learn(pass.snapshot()));
            if (whole) {
                writer.commit(PodEvents.changes(pass.snapshot()));
                writer.commit(NewNodeHealth.changes(pass.snapshot()));
                writer.commit(LoadForecast.upkeep(pass.snapshot()));
                if (servesAny()) pass.apply(SchedulerRefusals.upkeep(pass.snapshot()));
            }
        });
        if (known && servesAny()) step("launching", () -> refused = Provisioner.run(pass));
        step("opening nodes", () -> NodeRegistration.run(pass));
        if (whole && known && servesAny()) step("serving ProvisioningRequests", () -> RequestController.run(pass));
        if (whole && known && judged) step("going to sleep", () -> SleepController.run(pass, refused));
        step("draining", () -> DrainController.run(pass));
        step("terminating", () -> TerminationController.run(pass));
        step("sweeping", tasks::sweepIfDue);
        if (whole && known && judged && servesAny())
            step(
                    "looking for moves",
                    () -> DisruptionController.run(pass).ifPresent(kept -> {
                        kept.events(pass.snapshot()).forEach(pass::event);
                        kept.storeIn(status);
                    }));
        if (whole && servesAny()) step("steering scale-ins", () -> ScaleInController.run(pass));
        if (whole && pass.snapshot().observing())
            step("observing", () -> refused = ObserveMode.run(pass, tasks, status, refused));
        step("cleaning up", tasks::cleanUpIfDue);
        if (whole && (servesAny() || !pass.snapshot().claims().isEmpty()))
            step("counting cost", () -> CostSampling.runIfDue(pass, tasks.done()));
        Snapshot snapshot = pass.snapshot();
        var drifted = new DriftedNodes(snapshot, status.kept());
        StatusReporter.fill(
                pass,
                snapshot,
                drifted,
                Stream.of(
                                refused,
                                UnboundPodDiagnosis.awaitingVolumes(snapshot),
                                UncordonGate.awaitingInitialization(snapshot),
                                RequestStatuses.waitingPods(snapshot))
                        .flatMap(List::stream)
                        .toList(),
                status,
                report);
        if (servesAny()) step("writing statuses", () -> ResourceStatuses.write(pass, snapshot));
        if (whole && servesAny()) step("writing NodeClaims", () -> NodeClaimObjects.run(pass, drifted));
        if (!pass.events().isEmpty()) pass.cluster().record(pass.events());
        if (samples != null) step("publishing metrics", () -> MetricsPublisher.run(pass, samples));
        LookupRefresh.alarm(snapshot.state(), snapshot.now()).ifPresent(pass::alarm);
        status.allowance(pass.allowance()).taskTimes(tasks.done());
        // Some alarms are found only by a sweep, so all stand until the next one.
        List<String> controller = tasks.swept() ? List.of() : status.alarms();
        status.alarms(Stream.concat(pass.alarms().stream(), controller.stream())
                .distinct()
                .limit(MAX_ALARMS)
                .toList());
        report.alarms(pass.alarms());
    }

    private boolean servesAny() {
        ClusterSettings settings = pass.writer().state().settings();
        return !settings.observing(pass.connection().registration().mode())
                || !settings.adoptedPools().isEmpty();
    }

    private boolean step(String name, Runnable work) {
        if (pass.outOfTime()) {
            if (!timedOut) pass.problem("the pass ran out of time before " + name);
            timedOut = true;
            pass.wakeIn(Duration.ZERO);
            return false;
        }
        try {
            work.run();
            return true;
        } catch (StateWriter.Superseded conflict) {
            pass.wakeIn(Duration.ZERO);
        } catch (PortFailure failure) {
            pass.problem(name + " failed: " + failure.getMessage());
        } catch (StateWriter.Closed closed) {
            throw closed;
        } catch (RuntimeException defect) {
            // A defect met in one step, perhaps through one odd object, must not stop drains and launches for good.
            pass.problem("%s failed: %s at %s"
                    .formatted(
                            name,
                            defect,
                            Stream.of(defect.getStackTrace()).limit(6).toList()));
        }
        return false;
    }
}
