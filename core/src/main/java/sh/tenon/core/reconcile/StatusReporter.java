package sh.tenon.core.reconcile;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.provisioning.reservation.SchedulerRefusals;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;
import sh.tenon.core.state.PassStatusBuilder;
import sh.tenon.core.state.PoolHealth;
import sh.tenon.core.state.SleepState;

/** What a pass tells operators: the stored status, the report's figures, and events on pods that get no node. */
final class StatusReporter {
    private static final String ZONAL_SHIFT = "zonal-shift";
    private static final int MAX_WAITING = 50;
    private static final int MAX_DRIFTED = 200;
    private static final int PODS_NAMED = 5;
    private static final int MAX_REASON = 1000;

    private StatusReporter() {}

    static void fill(
            ReconcileContext pass,
            Snapshot snapshot,
            DriftedNodes drifted,
            List<Unschedulable> refused,
            PassStatusBuilder status,
            PassReportBuilder report) {
        status.pools(pools(snapshot));
        report.pools(status.pools());
        notice(
                status,
                ZONAL_SHIFT,
                Optional.of(String.join(" and ", snapshot.shiftedZones()))
                        .filter(zones -> !zones.isEmpty())
                        .map(
                                "Traffic is being shifted away from %s. No node is launched there, and none is disrupted by choice anywhere"
                                        ::formatted));
        status.drifted(snapshot.claims().stream()
                .filter(claim -> drifted.drift(claim).isPresent())
                .collect(Collectors.groupingBy(
                        claim -> Map.entry(claim.pool(), drifted.holding(claim).orElse("")), Collectors.counting()))
                .entrySet()
                .stream()
                .map(group -> new PassStatus.Drifted(
                        group.getKey().getKey(),
                        group.getValue().intValue(),
                        group.getKey().getValue()))
                .sorted(Comparator.comparing(PassStatus.Drifted::pool).thenComparing(PassStatus.Drifted::heldBy))
                .limit(MAX_DRIFTED)
                .toList());
        // A partial view plans for only some pods, so what the last whole one said of the waiting stands.
        boolean partial = snapshot.cluster().partial();
        if (!partial) explain(pass, snapshot, refused, status);
        Set<String> hopelessPods = refused.stream()
                .filter(entry -> hopeless(entry.kind()) || meantForOthers(entry.pod(), snapshot))
                .map(entry -> entry.pod().key())
                .collect(Collectors.toSet());
        Set<String> hopelessWorkloads = status.waiting().stream()
                .filter(entry -> partial && hopeless(entry.kind()))
                .map(PassStatus.Waiting::workload)
                .collect(Collectors.toSet());
        List<Pod> pending = snapshot.cluster().pods().stream()
                .filter(pod -> pod.unschedulable() && pod.nodeName() == null && pod.movable())
                .toList();
        report.nodes(snapshot.claims().size()).hourlyCost(snapshot.hourlyCost()).pendingPods(pending.size());
        SleepState sleep = snapshot.state().sleep();
        Instant wokeAt = requireNonNullElse(sleep.wokeAt(), Instant.MIN);
        pending.stream()
                .filter(pod -> !sleep.whole())
                .filter(pod -> !hopelessPods.contains(pod.key()) && !hopelessWorkloads.contains(pod.workload()))
                .map(Pod::createdAt)
                .min(Comparator.naturalOrder())
                .map(since -> since.isAfter(wokeAt) ? since : wokeAt)
                .filter(snapshot.now()::isAfter)
                .ifPresent(since -> report.longestWait(Duration.between(since, snapshot.now())));
    }

    private static boolean hopeless(Unschedulable.Kind kind) {
        return kind == Unschedulable.Kind.CONSTRAINT
                || kind == Unschedulable.Kind.NOT_HANDLED
                || kind == Unschedulable.Kind.ASLEEP;
    }

    private static boolean asleep(Unschedulable entry) {
        return entry.kind() == Unschedulable.Kind.ASLEEP;
    }

    private static void explain(
            ReconcileContext pass, Snapshot snapshot, List<Unschedulable> refused, PassStatusBuilder status) {
        List<Unschedulable> ours = refused.stream()
                .filter(entry -> !meantForOthers(entry.pod(), snapshot))
                .toList();
        if (!snapshot.observing())
            ours.forEach(entry -> pass.event(ClusterEvent.on(
                    entry.pod(), !asleep(entry), asleep(entry) ? "Asleep" : "FailedScheduling", entry.reason())));
        // A pod that still runs on a node that is going has not begun to wait.
        List<Unschedulable> pending =
                refused.stream().filter(entry -> entry.pod().nodeName() == null).toList();
        status.waiting(waiting(pending)).waitingPods(pending.size());
        pending.stream()
                .filter(entry -> !asleep(entry))
                .map(Unschedulable::pod)
                .filter(pod -> SchedulerRefusals.probing(pod, snapshot))
                .forEach(pod -> pass.alarm("workload %s gets one probe node at a time, as new nodes do not help it"
                        .formatted(pod.workload())));
        for (NodePool pool : snapshot.pools()) {
            PoolHealth health = snapshot.state().health(pool.name());
            boolean wanted = !refused.stream().allMatch(StatusReporter::asleep)
                    || snapshot.claimsOf(pool.name()).stream().anyMatch(claim -> !claim.served());
            if (health.probing() && wanted && !snapshot.asleep(pool.name()))
                pass.alarm("pool %s launches one probe node at a time: %s".formatted(pool.name(), health.lastError()));
        }
    }

    /** Pods for EKS Auto Mode's nodes get no event: Auto Mode is about to serve them. */
    private static boolean meantForOthers(Pod pod, Snapshot snapshot) {
        Map<String, String> selector = pod.spec().nodeSelector();
        return selector.containsKey("eks.amazonaws.com/compute-type")
                || snapshot.cluster().definitions().foreignPools().contains(selector.getOrDefault(Keys.NODE_POOL, ""));
    }

    private static List<PassStatus.Waiting> waiting(List<Unschedulable> refused) {
        return refused.stream()
                .sorted(Comparator.comparing(
                                (Unschedulable entry) -> entry.pod().createdAt())
                        .thenComparing(entry -> entry.pod().key()))
                .collect(Collectors.groupingBy(
                        entry -> List.of(entry.pod().workload(), entry.reason()),
                        LinkedHashMap::new,
                        Collectors.toList()))
                .values()
                .stream()
                .limit(MAX_WAITING)
                .map(alike -> {
                    Unschedulable first = alike.get(0);
                    return new PassStatus.Waiting(
                            first.pod().workload(),
                            alike.stream()
                                    .limit(PODS_NAMED)
                                    .map(entry -> entry.pod().key())
                                    .toList(),
                            alike.size(),
                            first.kind(),
                            first.reason().substring(0, Math.min(first.reason().length(), MAX_REASON)),
                            first.pod().createdAt());
                })
                .toList();
    }

    private static List<PassStatus.PoolSummary> pools(Snapshot snapshot) {
        Stream<PassStatus.PoolSummary> valid = snapshot.pools().stream()
                .map(pool ->
                        summary(snapshot, pool.name(), snapshot.classFault(pool).orElse(null), pool.limits()));
        Stream<PassStatus.PoolSummary> invalid = snapshot.cluster().definitions().rejected().stream()
                .filter(rejected -> rejected.kind().equals(KarpenterResources.POOL))
                .map(rejected -> summary(snapshot, rejected.name(), "it is invalid: " + rejected.reason(), Map.of()));
        return Stream.concat(valid, invalid).toList();
    }

    private static PassStatus.PoolSummary summary(
            Snapshot snapshot, String pool, @Nullable String fault, Map<String, Long> limits) {
        List<NodeClaim> claims = snapshot.claimsOf(pool);
        return new PassStatus.PoolSummary(
                pool,
                fault,
                limits,
                Resources.sum(claims, NodeClaim::charge),
                claims.stream().mapToDouble(NodeClaim::hourlyCost).sum());
    }

    /** Replaces the notice of this name, or removes it. */
    static void notice(PassStatusBuilder status, String name, Optional<String> text) {
        var notices = new TreeMap<>(status.notices());
        notices.compute(name, (unused, earlier) -> text.orElse(null));
        status.notices(notices);
    }
}
