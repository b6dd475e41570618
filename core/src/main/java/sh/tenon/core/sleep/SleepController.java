package sh.tenon.core.sleep;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.SleepSettings;
import sh.tenon.core.port.AdmissionWebhook;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.SleepState;

/** The two steps of a pass that carry out sleep. The first comes before any launch, and the second before the drains. */
public final class SleepController {
    private static final Duration TIME_SLICE = Duration.ofSeconds(1);
    /** For the scheduler to see a taint, and for the bindings that it had begun to be stored. */
    private static final Duration TAINT_SETTLES = Duration.ofSeconds(2);

    public static final String NOT_ALLOWED =
            "Tenon may not list admission webhooks, so it cannot tell whether the cluster would wake, and puts nothing to sleep; run `tenon connect` again";

    private SleepController() {}

    /** Stores which pools are asleep, and opens the nodes of the others. */
    public static void update(ReconcileContext pass) {
        Snapshot snapshot = pass.snapshot();
        SleepState before = snapshot.state().sleep();
        SleepSettings settings = snapshot.state().settings().sleepOrNone();
        SleepState next = SleepTransitions.next(snapshot, settings, mayStop(pass));
        if (!SleepTransitions.among(next, before).isEmpty() && webhooks(pass).isEmpty())
            next = SleepTransitions.next(snapshot, settings, /* mayBegin= */ false);
        pass.writer().commit(SleepTransitions.change(before, next));
        next.wakesAt().ifPresent(pass::wakeAt);
        next.nextSleeps().values().forEach(pass::wakeAt);
        for (NodeClaim claim : snapshot.claims()) {
            if (next.asleep(claim.pool()) || claim.terminating()) continue;
            snapshot.nodeOf(claim)
                    .filter(node -> node.hasTaint(Taint.ASLEEP))
                    .ifPresent(node -> taint(pass, node, held -> held.minusTaint(Taint.ASLEEP)));
        }
    }

    /**
     * Takes the sleeping pools one step towards zero nodes. It needs a view of every pod.
     *
     * @param refused the pods that this pass has found no node for
     */
    public static void run(ReconcileContext pass, List<Unschedulable> refused) {
        pass.writer().commit(SleepTransitions.finishWaking(pass.snapshot(), refused));
        SleepState sleep = pass.snapshot().state().sleep();
        if (sleep.waking()) pass.watch(requireNonNull(sleep.wokeAt()));
        if (sleep.pools().isEmpty() || !mayStop(pass) || !closed(pass)) return;
        List<AdmissionWebhook> webhooks = webhooks(pass).orElse(null);
        if (webhooks == null) return;
        Map<String, Map<String, String>> namespaces =
                webhooks.isEmpty() ? Map.of() : pass.cluster().namespaceLabels();
        Snapshot snapshot = pass.snapshot();
        SleepPlan plan = SleepPlan.of(
                snapshot,
                new SleepBlockers(snapshot, webhooks, namespaces),
                SleepBlockers.sleeping(snapshot).isEmpty()
                        ? Map.of()
                        : pass.cluster().attachedVolumes());
        pass.apply(plan.effects());
        if (!plan.done()) pass.watch(requireNonNull(sleep.changedAt()));
        stop(pass, plan);
    }

    /** Settings that could not be read may have been changed to observe mode. */
    private static boolean mayStop(ReconcileContext pass) {
        return pass.snapshot().running() && pass.connection().problems().isEmpty();
    }

    private static Optional<List<AdmissionWebhook>> webhooks(ReconcileContext pass) {
        Optional<List<AdmissionWebhook>> webhooks = pass.cluster().admissionWebhooks();
        if (webhooks.isEmpty()) pass.alarm(NOT_ALLOWED);
        return webhooks;
    }

    /** Taints the nodes, and says whether they all were before the pods were read. Otherwise a stopped pod would only move. */
    private static boolean closed(ReconcileContext pass) {
        Snapshot snapshot = pass.snapshot();
        List<Node> open = SleepBlockers.sleeping(snapshot).stream()
                .filter(claim -> !claim.terminating())
                .flatMap(claim -> snapshot.nodeOf(claim).stream())
                .filter(node -> !node.hasTaint(Taint.ASLEEP))
                .toList();
        BooleanSupplier outOfTime = pass.timer(TIME_SLICE);
        for (Node node : open) {
            if (outOfTime.getAsBoolean()) break;
            if (taint(pass, node, held -> held.plusTaint(Taint.ASLEEP))) pass.wakeIn(TAINT_SETTLES);
        }
        return open.isEmpty();
    }

    private static boolean taint(ReconcileContext pass, Node node, UnaryOperator<Node> edit) {
        try {
            return pass.edit(node, edit).isPresent();
        } catch (PortFailure failure) {
            if (failure.kind() != PortFailure.Kind.REFUSED) throw failure;
            pass.alarm("the taint %s of node %s cannot be changed: %s"
                    .formatted(Taint.ASLEEP.key(), node.name(), failure.getMessage()));
            return false;
        }
    }

    private static void stop(ReconcileContext pass, SleepPlan plan) {
        plan.delete().stream()
                .collect(Collectors.groupingBy(Pod::gracePeriod, TreeMap::new, Collectors.toList()))
                .forEach((grace, pods) -> pass.cluster().delete(pods, grace));
        Map<String, String> refusals =
                plan.evict().isEmpty() ? Map.of() : pass.cluster().evict(plan.evict());
        List<Pod> stopped = Stream.concat(plan.evict().stream(), plan.delete().stream())
                .filter(pod -> !refusals.containsKey(pod.key()))
                .toList();
        stopped.forEach(pod -> pass.event(ClusterEvent.on(pod, false, "Evicted", "its node's pool is going to sleep")));
        if (!stopped.isEmpty()) pass.watch(pass.now());
    }
}
