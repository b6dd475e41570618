package sh.tenon.core.disruption.policy;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Quotas;
import sh.tenon.core.cluster.TopologySpreadConstraint;
import sh.tenon.core.pass.Effects;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.provisioning.reservation.WorkloadPods;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.PodRef;
import sh.tenon.core.state.Shortfall;
import sh.tenon.core.state.ShortfallBuilder;

/**
 * Keeps moves from evicting the pods of a workload whose evicted pods have not come back.
 *
 * <p>Kubernetes keeps no link from a pod to its successor, so workloads are counted. A Deployment of 12 ready pods loses
 * one to a move, which stores a {@link Shortfall} of 12. While it has 11 pods, no move evicts another. With 12 pods of which
 * 11 are ready, the move that evicted it waits, and other moves may go on for two minutes while six stay ready, so that a
 * rollout keeps the pace of its budget. With 12 ready pods the record goes.
 */
public final class Shortfalls {
    private static final Duration OTHERS_GO_ON_FOR = Duration.ofMinutes(2);
    private static final Duration CREATED_WITHIN = Duration.ofSeconds(30);

    private Shortfalls() {}

    /** What to store before these pods are evicted. */
    public static List<StateChange> beforeEvicting(List<Pod> pods, Snapshot snapshot, Instant now) {
        var changes = new ArrayList<StateChange>();
        for (String workload : workloadsOf(pods.stream())) {
            WorkloadPods replicas = WorkloadPods.of(workload, snapshot);
            Shortfall earlier =
                    find(workload, snapshot).filter(Shortfall::evicted).orElseGet(() -> none(workload, now));
            changes.add(new StateChange()
                    .put(earlier.with()
                            .evicted(true)
                            .pods(Math.max(earlier.pods(), replicas.staying().size()))
                            .ready(Math.max(earlier.ready(), replicas.ready()))
                            .newest(replicas.newest())
                            .created(false)
                            .build()));
        }
        return changes;
    }

    /**
     * Why these pods may not be evicted now. One that is not ready may always go once pods can be created, since its node may
     * be what is wrong with it.
     *
     * @param proven the workloads whose first pod the move has already seen come back
     */
    public static Optional<Blocker> objection(List<Pod> pods, Set<String> proven, Snapshot snapshot) {
        if (snapshot.state().all(Shortfall.class).isEmpty()) return Optional.empty();
        return pods.stream()
                .filter(Pod::movable)
                .flatMap(pod -> find(pod.workload(), snapshot)
                        .filter(shortfall -> shortfall.created()
                                ? pod.ready()
                                        && !proven.contains(pod.workload())
                                        && !othersMayGoOn(shortfall, pods, snapshot)
                                : pod.ready() || shortfall.evicted())
                        .stream())
                .min(Comparator.comparing(Shortfall::workload))
                .map(shortfall -> Blocker.Kind.NO_SUCCESSOR.because(describe(shortfall, snapshot)));
    }

    /**
     * What a move is still waiting for among these workloads, if anything.
     *
     * @param nodeStays whether their node has other pods left. A successor's affinity or spread may not be met until those
     *     have gone too, and then it is enough that it exists.
     */
    public static Optional<Blocker> awaited(
            Collection<String> workloads, Instant evictedAt, boolean nodeStays, Snapshot snapshot) {
        return workloads.stream()
                .flatMap(workload -> find(workload, snapshot).stream())
                .filter(shortfall -> shortfall.evicted() && !shortfall.since().isAfter(evictedAt))
                .filter(shortfall -> !(nodeStays && waitsForOtherPods(shortfall, snapshot)))
                .findFirst()
                .map(shortfall -> Blocker.Kind.NO_SUCCESSOR.because(describe(shortfall, snapshot)));
    }

    /** Forgets the workloads that are whole again, reports those that are overdue, and notes those that were short already. */
    public static Effects upkeep(Snapshot snapshot) {
        var effects = new Effects();
        var changes = new ArrayList<StateChange>();
        for (Shortfall stored : snapshot.state().all(Shortfall.class)) {
            WorkloadPods replicas = WorkloadPods.of(stored.workload(), snapshot);
            if (stored.evicted() ? whole(stored, replicas) : !lacksReplicas(replicas, snapshot)) {
                changes.add(new StateChange().delete(stored));
            } else {
                boolean created = stored.evicted() && replicas.staying().size() >= replicas.atMostWanted(stored.pods());
                changes.add(report(effects, snapshot, stored.withCreated(created), replicas));
            }
        }
        Stream<Pod> next = Candidate.markedForDisruption(snapshot).stream()
                .flatMap(name -> snapshot.state().claim(name).stream())
                .flatMap(claim -> snapshot.podsOn(claim).stream());
        for (String workload : workloadsOf(next)) {
            if (find(workload, snapshot).isEmpty() && lacksReplicas(WorkloadPods.of(workload, snapshot), snapshot))
                changes.add(new StateChange().put(none(workload, snapshot.now())));
        }
        return effects.commit(changes);
    }

    /** The move that is waiting still counts against its budget, which so bounds the nodes whose pods are missing at once. */
    private static boolean othersMayGoOn(Shortfall shortfall, List<Pod> next, Snapshot snapshot) {
        String workload = shortfall.workload();
        boolean awaited = snapshot.state().all(Move.class).stream()
                .anyMatch(move -> (move.phase() == Move.Phase.EVICTING || move.phase() == Move.Phase.DRAINING)
                        && move.workloads().contains(workload));
        long going = next.stream()
                .filter(pod -> pod.ready() && pod.workload().equals(workload))
                .count();
        return awaited
                && !olderThan(OTHERS_GO_ON_FOR, shortfall, snapshot)
                && 2 * (WorkloadPods.of(workload, snapshot).ready() - going) >= shortfall.ready();
    }

    private static boolean whole(Shortfall shortfall, WorkloadPods replicas) {
        if (replicas.staying().size() >= replicas.atMostWanted(shortfall.pods())
                && replicas.ready() >= replicas.atMostWanted(shortfall.ready())) return true;
        // A Job, or any controller that Tenon does not read, may want fewer pods by now. One new pod shows that it
        // works.
        return replicas.wanted() == null
                && ((replicas.staying().isEmpty() && replicas.leaving().isEmpty())
                        || replicas.staying().stream()
                                .anyMatch(pod -> pod.ready() && pod.createdAt().isAfter(shortfall.newest())));
    }

    /** A workload that its quota holds back does not count: an eviction frees the quota that the successor needs. */
    private static boolean lacksReplicas(WorkloadPods replicas, Snapshot snapshot) {
        return replicas.wanted() != null
                && !replicas.staying().isEmpty()
                && replicas.staying().size() < replicas.wanted()
                && new Quotas(requireNonNullElse(snapshot.cluster().quotas(), List.of()))
                        .refusal(replicas.staying().get(0).spec())
                        .isEmpty();
    }

    private static boolean waitsForOtherPods(Shortfall shortfall, Snapshot snapshot) {
        WorkloadPods replicas = WorkloadPods.of(shortfall.workload(), snapshot);
        long waiting = replicas.staying().stream()
                .filter(pod -> pod.unschedulable() && pod.nodeName() == null)
                .map(Pod::spec)
                .filter(spec -> !spec.podAffinity().isEmpty()
                        || spec.spreads().stream().anyMatch(TopologySpreadConstraint::required))
                .count();
        return shortfall.created() && replicas.ready() + waiting >= replicas.atMostWanted(shortfall.ready());
    }

    private static StateChange report(Effects effects, Snapshot snapshot, Shortfall shortfall, WorkloadPods replicas) {
        boolean overdue = olderThan(Move.PHASE_TIMEOUT, shortfall, snapshot)
                || (!shortfall.created()
                        && replicas.leaving().isEmpty()
                        && olderThan(CREATED_WITHIN, shortfall, snapshot));
        if (!overdue) return new StateChange().put(shortfall);
        String summary = "Halted evictions: " + describe(shortfall, snapshot);
        effects.alarm(summary);
        if (shortfall.reported()) return new StateChange().put(shortfall);
        List<Pod> example = replicas.staying().stream().limit(1).toList();
        example.forEach(pod -> effects.event(ClusterEvent.on(pod, true, "DisruptionBlocked", summary)));
        return new StateChange()
                .put(shortfall.withReported(true))
                .audit(AuditRecord.about(List.of(), AuditRecord.Kind.WARNING, "no-successor", summary)
                        .pods(example.stream().map(PodRef::of).toList()));
    }

    private static String describe(Shortfall shortfall, Snapshot snapshot) {
        WorkloadPods replicas = WorkloadPods.of(shortfall.workload(), snapshot);
        if (!shortfall.evicted()) {
            return "%s has only %d of its %d replicas, so an evicted pod might get no successor"
                    .formatted(
                            shortfall.workload(), replicas.staying().size(), replicas.atMostWanted(Integer.MAX_VALUE));
        }
        return shortfall.created()
                ? "an evicted pod of %s has no ready successor yet (it had %s ready)"
                        .formatted(shortfall.workload(), TextFormat.count(shortfall.ready(), "pod"))
                : "an evicted pod of %s has no successor yet, as its controller has not created one (it had %s)"
                        .formatted(shortfall.workload(), TextFormat.count(shortfall.pods(), "pod"));
    }

    private static List<String> workloadsOf(Stream<Pod> pods) {
        return pods.filter(pod -> pod.movable() && pod.owner() != null)
                .map(Pod::workload)
                .distinct()
                .sorted()
                .toList();
    }

    private static Shortfall none(String workload, Instant now) {
        return ShortfallBuilder.builder()
                .workload(workload)
                .newest(Instant.EPOCH)
                .since(now)
                .build();
    }

    private static boolean olderThan(Duration age, Shortfall shortfall, Snapshot snapshot) {
        return snapshot.now().isAfter(shortfall.since().plus(age));
    }

    private static Optional<Shortfall> find(String workload, Snapshot snapshot) {
        return snapshot.state().find(Shortfall.keyOf(workload), Shortfall.class);
    }
}
