package sh.tenon.core.provisioning.request;

import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.Timers;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.core.provisioning.ProvisioningPlanner;
import sh.tenon.core.provisioning.launch.NodePoolSupplies;
import sh.tenon.core.provisioning.reservation.PodReservations;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.scheduling.model.SchedulingPlan;
import sh.tenon.core.scheduling.model.SchedulingProblem;

/** Finds room for all the pods that a {@code ProvisioningRequest} lacks, on the nodes that there are and on new ones. */
final class RequestPlanner {
    static final String ANY_ZONE = "";

    private static final Set<String> ZONE_KEYS = Set.of(Keys.ZONE, Keys.ZONE_ID);
    private static final Duration SOLVE_TIME = Duration.ofSeconds(2);

    /** @param zone the one that it keeps to, or {@link #ANY_ZONE} */
    record Plan(String zone, SchedulingPlan plan) {
        boolean complete() {
            return plan.unschedulable().isEmpty();
        }

        int lacking() {
            return plan.unschedulable().size();
        }

        /** Why the first pod that has no room has none. */
        String refusal() {
            return plan.unschedulable().get(0).reason();
        }
    }

    private final Snapshot snapshot;
    private final ProvisioningRequest request;
    private final Timers timers;
    private final SchedulingProblem problem;

    RequestPlanner(Snapshot snapshot, ProvisioningRequest request, List<Pod> pods, Timers timers) {
        this.snapshot = snapshot;
        this.request = request;
        this.timers = timers;
        var moving = new HashSet<String>();
        Set<String> marked = Candidate.markedForDisruption(snapshot);
        snapshot.claims().stream()
                .filter(claim -> claim.moveId() != null || claim.terminating() || marked.contains(claim.name()))
                .forEach(claim -> moving.add(snapshot.nodeName(claim)));
        PodReservations room = PodReservations.of(snapshot);
        // A request backs off by itself, and one probe node would be of no use to it.
        List<NodePoolSupply> supplies = request.buys() && snapshot.running()
                ? NodePoolSupplies.of(snapshot, /* restricted= */ false)
                : List.of();
        problem = ProvisioningPlanner.problem(snapshot, room, supplies)
                .withPods(pods)
                .withHosts(room.hosts().stream()
                        .map(host -> moving.contains(host.name()) ? host.withOpen(false) : host)
                        .toList());
    }

    /**
     * The plan that starts an attempt, or else the one that comes nearest. Pods that must share a zone are planned for each
     * zone in turn: the packer would settle on the zone of its first pod, though that may have room for only a few.
     *
     * @return empty if no zone is left to try
     */
    Optional<Plan> first(List<String> triedZones) {
        Plan anywhere = in(ANY_ZONE);
        if (!request.oneZone() && !sharesZone() && !inClusterPlacementGroup(anywhere)) return Optional.of(anywhere);
        Optional<Plan> best = zones().filter(zone -> !triedZones.contains(zone))
                .map(this::in)
                .min(Comparator.comparingInt(Plan::lacking)
                        .thenComparingDouble(plan -> plan.plan().hourlyCost()));
        if (best.filter(Plan::complete).isPresent()) return best;
        // Where no one zone is to blame, the reason names none.
        if (!anywhere.complete()) return Optional.of(anywhere);
        // Each pod set may want a zone of its own.
        return !request.oneZone() && request.podSets().size() > 1 && triedZones.isEmpty()
                ? Optional.of(anywhere)
                : best;
    }

    Plan in(String zone) {
        SchedulingProblem confined = zone.equals(ANY_ZONE)
                ? problem
                : problem.withHosts(problem.hosts().stream()
                                .map(host -> zone.equals(host.labels().get(Keys.ZONE)) ? host : host.withOpen(false))
                                .toList())
                        .withSupplies(problem.supplies().stream()
                                .map(supply -> only(zone, supply))
                                .toList());
        return new Plan(zone, Scheduler.cheapest(confined, timers.timer(SOLVE_TIME)));
    }

    private Stream<String> zones() {
        return Stream.concat(
                        problem.hosts().stream()
                                .flatMap(host -> Stream.ofNullable(host.labels().get(Keys.ZONE))),
                        problem.supplies().stream()
                                .flatMap(supply -> supply.types().stream())
                                .flatMap(type -> type.offerings().stream())
                                .map(Offering::zone))
                .distinct()
                .sorted();
    }

    private boolean sharesZone() {
        return request.podSets().stream()
                .flatMap(set -> set.pod().podAffinity().stream())
                .anyMatch(term -> ZONE_KEYS.contains(term.topologyKey()));
    }

    /** Such a group is in one zone, which its first instance settles. */
    private boolean inClusterPlacementGroup(Plan plan) {
        return plan.plan().nodes().stream()
                .flatMap(node -> snapshot.nodeClass(node.pool().template().nodeClass()).stream())
                .anyMatch(ResolvedClass::clusterPlacement);
    }

    private static NodePoolSupply only(String zone, NodePoolSupply supply) {
        return supply.withTypes(supply.types().stream()
                .map(type -> type.withOfferings(type.offerings().stream()
                        .filter(offering -> offering.zone().equals(zone))
                        .toList()))
                .filter(type -> !type.offerings().isEmpty())
                .toList());
    }
}
