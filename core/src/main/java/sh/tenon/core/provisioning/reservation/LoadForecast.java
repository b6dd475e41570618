package sh.tenon.core.provisioning.reservation;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.state.LoadHistory;
import sh.tenon.core.state.NodeClaim;

/**
 * Buys slightly ahead of a load that is climbing. Otherwise each few pods would wait for a boot, and get a tiny node of their own.
 *
 * <p>Say that a pool's pods request 200 CPUs, rising by 20 a minute, and that its nodes take a minute to start. It then keeps
 * room for half a minute's growth, 10 CPUs, as headroom. When it has to buy, it takes no node that holds less than 8% of its load, which is 16 CPUs.
 *
 * <p>Only a pool that consolidates buys ahead, since another could not give the room back.
 */
public final class LoadForecast {
    /** Of the pool's load: the most that is kept free, and the largest size that a new node must have. */
    private static final double MAX_SHARE = 0.08;
    /** A node should last for this much growth. */
    private static final Duration NODE_LASTS = Duration.ofMinutes(20);

    private LoadForecast() {}

    /** Notes each pool's load: what its pods request, and those that it has bought room for. */
    public static List<StateChange> upkeep(Snapshot snapshot) {
        var changes = new ArrayList<StateChange>();
        for (LoadHistory known : snapshot.state().all(LoadHistory.class)) {
            if (snapshot.claimsOf(known.pool()).isEmpty()) changes.add(new StateChange().delete(known));
        }
        for (NodePool pool : snapshot.pools()) {
            if (!snapshot.serves(pool.name())
                    || !pool.removesEmptyNodes()
                    || snapshot.claimsOf(pool.name()).isEmpty()) continue;
            Stream<Pod> coming = snapshot.claimsOf(pool.name()).stream()
                    .filter(claim -> !claim.podReservations().isEmpty())
                    .flatMap(claim -> PodReservations.of(snapshot).reservedOn(claim).stream())
                    .filter(pod -> pod.nodeName() == null);
            LoadHistory known = snapshot.state().load(pool.name());
            LoadHistory next = known.with(
                    snapshot.now(), LoadHistory.loadOf(requests(Stream.concat(running(pool, snapshot), coming))));
            if (!next.equals(known)) changes.add(new StateChange().put(next));
        }
        return changes;
    }

    /** Pods like those that will arrive in half the time that a node takes to start: a sample of the pool's own. */
    static List<PodSchedulingSpec> arriving(NodePool pool, Snapshot snapshot) {
        double left = growthOver(startTime(pool, snapshot).dividedBy(2), pool, snapshot);
        if (left == 0) return List.of();
        var specs = new ArrayList<PodSchedulingSpec>();
        for (Pod pod : running(pool, snapshot)
                .filter(LoadForecast::needsOnlyRoom)
                .sorted(Comparator.comparing(Pod::uid))
                .toList()) {
            left -= LoadHistory.loadOf(pod.spec().requests());
            if (left < 0) break;
            specs.add(pod.spec());
        }
        return specs;
    }

    /** Without the types that the pool would soon outgrow. */
    public static NodePoolSupply withoutSmallTypes(NodePoolSupply supply, Snapshot snapshot) {
        double share = nodeShare(supply.pool(), snapshot);
        if (share == 0) return supply;
        Resources all = requests(running(supply.pool(), snapshot));
        return supply.withTypes(supply.types().stream()
                .filter(type -> type.allocatable().millicores() >= share * all.millicores()
                        && type.allocatable().memoryBytes() >= share * all.memoryBytes())
                .toList());
    }

    /** USD an hour that larger types may add to a plan for this pool: the least size, and half again since sizes come in steps. */
    public static double allowance(NodePool pool, Snapshot snapshot) {
        return 1.5
                * nodeShare(pool, snapshot)
                * snapshot.claimsOf(pool.name()).stream()
                        .mapToDouble(NodeClaim::hourlyCost)
                        .sum();
    }

    private static double nodeShare(NodePool pool, Snapshot snapshot) {
        double growth = growthOver(NODE_LASTS, pool, snapshot);
        return growth == 0
                ? 0
                : Math.min(growth, LoadHistory.LARGE_NODE)
                        / snapshot.state().load(pool.name()).latest();
    }

    private static double growthOver(Duration time, NodePool pool, Snapshot snapshot) {
        if (!pool.consolidates()) return 0;
        LoadHistory history = snapshot.state().load(pool.name());
        return Math.min(
                Math.max(0, history.trend(snapshot.now())) * time.toMillis() / 3_600_000, MAX_SHARE * history.latest());
    }

    /** From launch until pods could run, on the pool's quickest node. */
    private static Duration startTime(NodePool pool, Snapshot snapshot) {
        return snapshot.claimsOf(pool.name()).stream()
                .filter(claim -> !claim.launchId().isEmpty())
                .flatMap(claim ->
                        Stream.ofNullable(claim.initializedAt()).map(at -> Duration.between(claim.createdAt(), at)))
                .min(Comparator.naturalOrder())
                .orElse(Duration.ZERO);
    }

    /** Where the next replica of any other pod may go depends on volumes or on other pods, and cannot be foreseen. */
    private static boolean needsOnlyRoom(Pod pod) {
        PodSchedulingSpec spec = pod.spec();
        return LoadHistory.loadOf(spec.requests()) > 0
                && Stream.of(
                                spec.volumeClaims(),
                                spec.hostPorts(),
                                spec.podAffinity(),
                                spec.podAntiAffinity(),
                                spec.unsupported())
                        .allMatch(List::isEmpty);
    }

    private static Stream<Pod> running(NodePool pool, Snapshot snapshot) {
        return snapshot.claimsOf(pool.name()).stream()
                .flatMap(claim -> snapshot.podsOn(claim).stream())
                .filter(Pod::movable);
    }

    private static Resources requests(Stream<Pod> pods) {
        return Resources.sum(pods.toList(), pod -> pod.spec().requests());
    }
}
