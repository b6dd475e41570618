package sh.tenon.core.provisioning;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.provisioning.reservation.HeadroomPods;
import sh.tenon.core.provisioning.reservation.PodDemand;
import sh.tenon.core.provisioning.reservation.WorkloadPods;
import sh.tenon.core.scheduling.model.SchedulingPlan;
import sh.tenon.core.state.NodeClaim;

/**
 * Decides whether to wait for more pods before launching. Pods that arrive together pack better together, but a lone
 * pod gains nothing by waiting. A rollout's pods may need no node at all, once the pods that they replace have gone.
 */
final class Batcher {
    private static final Duration MAX_WAIT = Duration.ofSeconds(10);

    /** One second without a new pod, and one more because creation times are cut to the second. */
    private static final Duration QUIET = Duration.ofSeconds(2);

    private Batcher() {}

    /** When to look again, or empty to launch now. */
    static Optional<Instant> holdUntil(SchedulingPlan plan, Snapshot snapshot) {
        Instant now = snapshot.now();
        List<Pod> pods = plan.nodes().stream()
                .flatMap(node -> node.pods().stream())
                .filter(pod -> !PodDemand.isHeadroom(pod))
                .toList();
        List<Instant> arrivals = pods.stream()
                .filter(pod -> !PodDemand.isPlaceholder(pod))
                .map(Pod::createdAt)
                .sorted()
                .toList();
        if (plan.nodes().isEmpty() || interrupted(snapshot)) return Optional.empty();
        boolean mayWait = arrivals.isEmpty()
                ? pods.isEmpty()
                        && plan.nodes().stream().noneMatch(node -> HeadroomPods.askedFor(node.pool(), snapshot))
                : Duration.between(arrivals.get(0), now).abs().compareTo(MAX_WAIT) < 0;
        if (mayWait && rolloutMakesRoom(pods, plan, snapshot)) return Optional.of(now.plusSeconds(1));
        if (pods.size() < 2 || arrivals.isEmpty()) return Optional.empty();
        Instant until = Collections.min(List.of(
                arrivals.get(0).plus(MAX_WAIT),
                arrivals.get(arrivals.size() - 1).plus(QUIET)));
        boolean clocksDisagree = until.isAfter(now.plus(MAX_WAIT));
        return until.isAfter(now) && !clocksDisagree ? Optional.of(until) : Optional.empty();
    }

    /** Whether a rollout is replacing pods just now, and these pods are all of such rollouts. Their old pods are about to free room. */
    private static boolean rolloutMakesRoom(List<Pod> pods, SchedulingPlan plan, Snapshot snapshot) {
        Predicate<String> rolling = workload -> {
            List<Pod> replicas = WorkloadPods.of(workload, snapshot)
                    .all()
                    .filter(pod -> pod.ownedBy(Owner.REPLICA_SET))
                    .toList();
            return replicas.stream().map(Pod::owner).distinct().count() > 1
                    && replicas.stream()
                            .anyMatch(pod -> plan.placements().containsKey(pod.key()) || changing(pod, snapshot.now()));
        };
        return pods.isEmpty()
                ? WorkloadPods.workloads(snapshot).stream().anyMatch(rolling)
                : pods.stream().map(Pod::workload).distinct().allMatch(rolling);
    }

    /** Whether it is stopping, or has just been created or bound. */
    private static boolean changing(Pod pod, Instant now) {
        return now.isBefore(requireNonNullElse(
                pod.deletedAt(),
                requireNonNullElse(pod.scheduledAt(), pod.createdAt()).plus(QUIET)));
    }

    /** The successors of evicted pods arrive like any others, but have no time to lose. */
    private static boolean interrupted(Snapshot snapshot) {
        return snapshot.claims().stream()
                .map(NodeClaim::termination)
                .anyMatch(termination -> termination != null
                        && termination.cause().interruption()
                        && snapshot.now().isBefore(termination.startedAt().plus(Duration.ofMinutes(2))));
    }
}
