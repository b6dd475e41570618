package sh.tenon.core.explain;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.resource.Quantity;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.Booking;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;
import sh.tenon.core.state.PoolHealth;

/**
 * What {@code tenon status} shows of a cluster. Costs are USD an hour.
 *
 * @param mode {@code active} or {@code observe}
 * @param inFlight the number of claims in each phase but the last
 * @param comparison in observe mode, the running fleet against the one that Tenon would buy
 * @param attention what is wrong or switched off
 */
public record Overview(
        String stack,
        String cluster,
        String mode,
        boolean paused,
        List<String> adoptedPools,
        SleepSummary sleep,
        @Nullable LastPass lastPass,
        int nodes,
        double hourlyCost,
        @Nullable Double maxHourlyCost,
        Map<String, Long> inFlight,
        List<Pool> pools,
        int waitingPods,
        List<Waiting> waiting,
        List<PassStatus.Drifted> drifted,
        PassStatus.@Nullable Comparison comparison,
        List<Cause> attention) {
    public record LastPass(String id, Instant at, boolean succeeded) {}

    /** Amounts are in Kubernetes' notation. */
    public record Pool(
            String name,
            boolean ready,
            int nodes,
            double hourlyCost,
            Map<String, String> used,
            Map<String, String> limits) {}

    public record Waiting(String workload, int pods, String reason, Instant since) {}

    public static Overview of(ControllerHealth controller) {
        PassStatus status = controller.state().status();
        ClusterSettings settings = controller.state().settings();
        List<NodeClaim> claims = controller.claims();
        return new Overview(
                controller.registration().stack(),
                controller.registration().cluster(),
                controller.observing() ? "observe" : "active",
                settings.paused(),
                controller.observing() ? settings.adoptedPools() : List.of(),
                SleepSummary.of(controller),
                status.passId().isEmpty()
                        ? null
                        : new LastPass(
                                status.passId(), status.at(), status.problems().isEmpty()),
                claims.size(),
                cost(claims),
                controller.registration().maxHourlyCost(),
                claims.stream()
                        .filter(claim -> claim.terminating() || claim.phase() != NodeClaim.Phase.INITIALIZED)
                        .collect(Collectors.groupingBy(ControllerHealth::phase, TreeMap::new, Collectors.counting())),
                status.pools().stream().map(pool -> pool(pool, claims)).toList(),
                status.waitingPods(),
                status.waiting().stream()
                        .map(entry -> new Waiting(entry.workload(), entry.count(), entry.reason(), entry.since()))
                        .toList(),
                status.drifted(),
                controller.observing() ? status.comparison() : null,
                attention(controller));
    }

    private static Pool pool(PassStatus.PoolSummary pool, List<NodeClaim> all) {
        List<NodeClaim> claims =
                all.stream().filter(claim -> claim.pool().equals(pool.name())).toList();
        return new Pool(
                pool.name(),
                pool.fault() == null,
                claims.size(),
                cost(claims),
                quantities(Resources.sum(claims, NodeClaim::charge).amounts()),
                quantities(pool.limits()));
    }

    private static List<Cause> attention(ControllerHealth controller) {
        var causes = new ArrayList<>(controller.faults());
        causes.addAll(controller.suspensions());
        new TreeMap<>(controller.state().status().notices())
                .forEach((kind, notice) -> causes.add(new Cause(kind, LaunchBlockers.sentence(notice), "")));
        for (PassStatus.PoolSummary pool : controller.state().status().pools()) {
            if (pool.fault() != null)
                causes.add(new Cause(
                        "pool-not-ready",
                        "Pool %s is not ready: %s".formatted(pool.name(), pool.fault()),
                        "Run `tenon doctor`."));
        }
        controller
                .state()
                .all(PoolHealth.class)
                .forEach(health -> LaunchBlockers.of(health).ifPresent(causes::add));
        controller.state().outages(controller.now()).forEach(outage -> causes.add(LaunchBlockers.of(outage)));
        controller.claims().forEach(claim -> causes.addAll(LaunchBlockers.of(claim, controller)));
        controller.state().all(Booking.class).stream()
                .filter(booking -> booking.phase() == Booking.Phase.WAITING)
                .forEach(booking ->
                        causes.add(new Cause("request-waiting", LaunchBlockers.sentence(booking.summary()), "")));
        for (String alarm : controller.state().status().alarms()) {
            if (causes.stream()
                    .map(Cause::cause)
                    .noneMatch(told -> told.contains(alarm) || told.equals(LaunchBlockers.sentence(alarm))))
                causes.add(new Cause("alarm", LaunchBlockers.sentence(alarm), ""));
        }
        return causes.stream().distinct().toList();
    }

    private static double cost(List<NodeClaim> claims) {
        return claims.stream().mapToDouble(NodeClaim::hourlyCost).sum();
    }

    private static Map<String, String> quantities(Map<String, Long> amounts) {
        var spelled = new TreeMap<String, String>();
        amounts.forEach((name, amount) -> spelled.put(name, Quantity.format(name, amount)));
        return spelled;
    }
}
