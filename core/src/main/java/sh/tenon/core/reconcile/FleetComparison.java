package sh.tenon.core.reconcile;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.provisioning.ProvisioningPlanner;
import sh.tenon.core.provisioning.reservation.HeadroomPods;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.scheduling.model.LaunchOption;
import sh.tenon.core.scheduling.model.SchedulingPlan;
import sh.tenon.core.scheduling.model.SchedulingProblem;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.core.state.PassStatus;

/**
 * Compares the nodes that run with those that Tenon would buy for their pods and their pools' headroom. Both sides are priced
 * from the same catalog and terms, and a node of a type that its class does not offer is left out of both. A node that Tenon
 * would run too, or cannot judge, counts on both sides: one of a static pool, one that is starting or going, and one with a
 * pod that Tenon could not place.
 */
final class FleetComparison {
    /** A new node that has no pod yet is taken to be starting for this long. */
    private static final Duration FILLS_WITHIN = Duration.ofMinutes(2);

    private FleetComparison() {}

    static PassStatus.Comparison of(Snapshot snapshot, BooleanSupplier outOfTime) {
        var costs = new TreeMap<String, Double>();
        var same = new TreeSet<String>();
        for (Node node : snapshot.cluster().nodes().values()) {
            hourlyCost(node, snapshot).ifPresent(cost -> {
                costs.put(node.name(), cost);
                if (!replaceable(node, snapshot)) same.add(node.name());
            });
        }
        SchedulingPlan plan = planWithout(costs.keySet(), same, snapshot, outOfTime);
        int unplaced = plan.unschedulable().size();
        if (same.addAll(plan.unschedulable().stream()
                .flatMap(entry -> Stream.ofNullable(entry.pod().nodeName()))
                .toList())) plan = planWithout(costs.keySet(), same, snapshot, outOfTime);
        return new PassStatus.Comparison(
                snapshot.now(),
                costs.size(),
                costs.values().stream().mapToDouble(cost -> cost).sum(),
                plan.nodes().size() + same.size(),
                plan.hourlyCost()
                        + same.stream()
                                .mapToDouble(name -> costs.getOrDefault(name, 0.0))
                                .sum(),
                unplaced);
    }

    /** Whether the comparison may have changed since that one was made. */
    static boolean outdated(PassStatus.@Nullable Comparison last, Snapshot snapshot) {
        if (last == null) return true;
        Instant since = last.at().truncatedTo(ChronoUnit.SECONDS);
        return snapshot.cluster().pods().stream()
                        .anyMatch(pod ->
                                pod.scheduledAt() != null && !pod.scheduledAt().isBefore(since))
                || last.runningNodes()
                        != snapshot.cluster().nodes().values().stream()
                                .filter(node -> hourlyCost(node, snapshot).isPresent())
                                .count();
    }

    private static boolean replaceable(Node node, Snapshot snapshot) {
        boolean isStatic = snapshot.pool(node.labels().getOrDefault(Keys.NODE_POOL, ""))
                .map(NodePool::replicas)
                .isPresent();
        boolean unused = snapshot.cluster().podsOn(node.name()).stream().noneMatch(Pod::movable);
        boolean starting = !node.labels().containsKey(Keys.INITIALIZED)
                || snapshot.now().isBefore(node.createdAt().plus(FILLS_WITHIN));
        return !isStatic && !(unused && starting) && node.deletedAt() == null && !node.hasTaint(Taint.DISRUPTED);
    }

    /** Plans anew for the priced nodes, but for those that stay the same. Only their unused room counts, as headroom. */
    private static SchedulingPlan planWithout(
            Set<String> priced, Set<String> same, Snapshot snapshot, BooleanSupplier outOfTime) {
        Predicate<String> replaced = name -> priced.contains(name) && !same.contains(name);
        Stream<Pod> running = priced.stream()
                .filter(replaced)
                .flatMap(name -> snapshot.cluster().podsOn(name).stream())
                .filter(Pod::movable);
        Stream<Pod> headroom = Stream.concat(
                snapshot.pools().stream().flatMap(pool -> HeadroomPods.of(pool, snapshot.now()).stream()),
                snapshot.cluster().definitions().buffers().stream()
                        .flatMap(buffer -> HeadroomPods.of(buffer).stream()));
        SchedulingProblem now = ProvisioningPlanner.problem(snapshot);
        List<StateNode> staying = now.hosts().stream()
                .filter(host -> !replaced.test(host.name()))
                .map(host -> host.withOpen(false))
                .toList();
        List<Pod> spare = headroom.toList();
        Set<String> placed = Scheduler.solve(
                        now.with()
                                .pods(spare)
                                .hosts(now.hosts().stream()
                                        .filter(host -> same.contains(host.name()))
                                        .toList())
                                .supplies(List.of())
                                .build(),
                        outOfTime)
                .placements()
                .keySet();
        return Scheduler.solve(
                now.with()
                        .pods(Stream.concat(running, spare.stream().filter(pod -> !placed.contains(pod.key())))
                                .toList())
                        .hosts(staying)
                        .supplies(now.supplies().stream()
                                .map(supply -> supply.withUsed(Resources.NONE))
                                .toList())
                        .hourlyBudget(Double.POSITIVE_INFINITY)
                        .build(),
                outOfTime);
    }

    private static Optional<Double> hourlyCost(Node node, Snapshot snapshot) {
        Map<String, String> labels = node.labels();
        return snapshot.pool(labels.getOrDefault(Keys.NODE_POOL, ""))
                .flatMap(pool -> snapshot.nodeClass(pool.template().nodeClass()).stream()
                        .flatMap(nodeClass -> nodeClass.types().stream())
                        .filter(type -> type.name().equals(labels.get(Keys.INSTANCE_TYPE)))
                        .flatMap(type -> type.offerings().stream()
                                .filter(offering -> offering.zone().equals(labels.get(Keys.ZONE))
                                        && offering.capacityType().label().equals(labels.get(Keys.CAPACITY_TYPE)))
                                .map(offering -> new LaunchOption(type, offering).hourlyCost(pool.priceTerms())))
                        .findFirst());
    }
}
