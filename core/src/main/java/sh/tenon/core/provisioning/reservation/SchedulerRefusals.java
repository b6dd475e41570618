package sh.tenon.core.provisioning.reservation;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Digest;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.kubescheduler.KubeSchedulerModel;
import sh.tenon.core.pass.ClusterView;
import sh.tenon.core.pass.Effects;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.state.WorkloadHealth;

/**
 * Finds the pods that kube-scheduler keeps refusing although Tenon's model of it sees room, as when a node has no local
 * volume left. The scheduler is right: running nodes then no longer count as room for them, and they get new ones.
 */
public final class SchedulerRefusals {
    /** Three times the scheduler's longest back-off. */
    private static final Duration BINDS_WITHIN = Duration.ofSeconds(30);

    /** Half of what the scheduler gets through by default, for the time that a long queue adds. */
    private static final int PODS_PER_SECOND = 25;

    private record ByOwner(Map<String, List<Pod>> pods) {}

    private SchedulerRefusals() {}

    /** Whether the scheduler has been refusing the pods of this one's controller. */
    public static boolean refusesPodsLike(Pod pod, Snapshot snapshot) {
        return find(pod, snapshot).filter(WorkloadHealth::refused).isPresent();
    }

    public static boolean probing(Pod pod, Snapshot snapshot) {
        return find(pod, snapshot).filter(WorkloadHealth::probing).isPresent();
    }

    public static WorkloadHealth healthOf(String owner, Snapshot snapshot) {
        return snapshot.state()
                .find(WorkloadHealth.keyOf(owner), WorkloadHealth.class)
                .orElseGet(() -> WorkloadHealth.fresh(owner, lastBoundAt(owner, snapshot)));
    }

    /** A digest that changes with any pool or class. */
    public static String specDigest(Snapshot snapshot) {
        return Digest.of(
                snapshot.pools().stream()
                        .map(pool -> snapshot.specDigestOf(pool.name()))
                        .toList()
                        .toString(),
                12);
    }

    /** Starts, advances and ends the records of controllers whose pods fit and are not bound. */
    public static Effects upkeep(Snapshot snapshot) {
        var effects = new Effects();
        Instant now = snapshot.now();
        List<Pod> pending = PodDemand.of(snapshot).pending();
        Set<String> waiting = pending.stream().map(WorkloadHealth::ownerOf).collect(Collectors.toSet());
        Set<String> fitting = fitting(pending, snapshot);
        var owners = new TreeSet<>(fitting);
        snapshot.state().all(WorkloadHealth.class).forEach(health -> owners.add(health.owner()));
        var changes = new ArrayList<StateChange>();
        for (String owner : owners) {
            WorkloadHealth health = healthOf(owner, snapshot);
            boolean idle = waiting.contains(owner)
                    ? !fitting.contains(owner) && !health.refused() && health.wastedNodes() == 0
                    : now.isAfter(health.probeAt());
            if (idle || lastBoundAt(owner, snapshot).isAfter(health.lastBoundAt())) {
                changes.add(new StateChange().delete(health));
            } else if (!fitting.contains(owner)) {
                changes.add(new StateChange().put(health.withFitsSince(null)));
            } else {
                Instant since = requireNonNullElse(health.fitsSince(), now);
                Instant due = since.plus(BINDS_WITHIN).plusSeconds(pending.size() / PODS_PER_SECOND);
                if (now.isBefore(due)) effects.wakeAt(due);
                changes.add(new StateChange().put(health.withFitsSince(since).withRefused(!now.isBefore(due))));
            }
        }
        return effects.commit(changes);
    }

    private static Optional<WorkloadHealth> find(Pod pod, Snapshot snapshot) {
        return snapshot.state().find(WorkloadHealth.keyOf(WorkloadHealth.ownerOf(pod)), WorkloadHealth.class);
    }

    /** The owners, not refused yet, of the pods that the model would bind to a node as it is now. */
    private static Set<String> fitting(List<Pod> pending, Snapshot snapshot) {
        ClusterView cluster = snapshot.cluster();
        List<Pod> old = pending.stream()
                .filter(pod -> snapshot.now().isAfter(pod.createdAt().plus(BINDS_WITHIN)))
                .filter(pod -> pod.spec().usesDefaultScheduler()
                        && pod.spec().unsupported().isEmpty())
                .filter(pod -> !refusesPodsLike(pod, snapshot))
                .toList();
        if (old.isEmpty()) return Set.of();
        var scheduler = new KubeSchedulerModel(
                cluster.nodes().values().stream()
                        .map(node -> StateNodes.of(node, cluster))
                        .toList(),
                cluster.storage(),
                cluster.namespaceLabels());
        var fits = new HashMap<PodSchedulingSpec, Boolean>();
        return old.stream()
                .filter(pod -> fits.computeIfAbsent(
                        pod.spec(), spec -> scheduler.choose(pod).isPresent()))
                .map(WorkloadHealth::ownerOf)
                .collect(Collectors.toSet());
    }

    private static Instant lastBoundAt(String owner, Snapshot snapshot) {
        ByOwner all = snapshot.derived(
                ByOwner.class,
                same -> new ByOwner(same.cluster().pods().stream()
                        .filter(Pod::movable)
                        .collect(Collectors.groupingBy(WorkloadHealth::ownerOf))));
        return all.pods.getOrDefault(owner, List.of()).stream()
                .flatMap(pod -> Stream.ofNullable(pod.scheduledAt()))
                .max(Comparator.naturalOrder())
                .orElse(Instant.EPOCH);
    }
}
