package sh.tenon.core.reconcile;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.TextFormat;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.fleet.InterruptionNotice;
import sh.tenon.core.lifecycle.health.GarbageCollection;
import sh.tenon.core.lifecycle.health.NodeRepair;
import sh.tenon.core.lifecycle.registration.LaunchedWith;
import sh.tenon.core.lifecycle.termination.TerminationDecisions;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.state.Launch;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PoolHealth;
import sh.tenon.core.state.StoredItem;
import sh.tenon.core.state.UnavailableOfferings;
import sh.tenon.core.state.observed.ObservedCapacity;

/**
 * The work that a pass does only now and then, because it reads all of a cluster's instances or more: garbage
 * collection, repair, and the removal of old launch templates.
 */
final class PeriodicTasks {
    private static final String SWEEP = "sweep";
    private static final String CLEAN_UP = "clean-up";

    /** Under a minute, since the tick comes anywhere in its minute. */
    private static final Duration SWEEP_EVERY = Duration.ofSeconds(45);

    private static final Duration RECORDS_STALE_AFTER = Duration.ofMinutes(3);
    private static final Duration CLEAN_UP_EVERY = Duration.ofMinutes(10);
    private static final Duration CAPACITY_KEPT = Duration.ofDays(60);

    /** Half of what EC2 lets an account tag at once. */
    private static final int MAX_NAMED = 50;

    private final ReconcileContext pass;
    private final Map<String, Instant> done;
    private boolean swept;

    PeriodicTasks(ReconcileContext pass) {
        this.pass = pass;
        this.done = new TreeMap<>(pass.writer().state().status().taskTimes());
    }

    Map<String, Instant> done() {
        return done;
    }

    boolean swept() {
        return swept;
    }

    boolean due(String task, Duration every) {
        return due(done, task, every, pass.now());
    }

    /** A time in the future, which a clock that was ahead has left, does not put the task off for long. */
    static boolean due(Map<String, Instant> done, String task, Duration every, Instant now) {
        return Duration.between(done.getOrDefault(task, Instant.EPOCH), now)
                        .abs()
                        .compareTo(every)
                >= 0;
    }

    void did(String task) {
        done.put(task, pass.now());
    }

    /** True after a long gap, a lost or restored table, or when a node of Tenon's shows that a claim is missing. */
    boolean recordsUncertain() {
        if (due(SWEEP, RECORDS_STALE_AFTER)) return true;
        Snapshot snapshot = pass.snapshot();
        return snapshot.cluster().nodes().values().stream()
                .anyMatch(node -> node.labels().containsKey(Keys.NODE_CLASS)
                        && snapshot.claimOf(node.instanceId()).isEmpty()
                        && snapshot.serves(node.labels().getOrDefault(Keys.NODE_POOL, "")));
    }

    void sweepIfDue() {
        if (due(SWEEP, SWEEP_EVERY)) sweep();
    }

    void sweep() {
        List<Instance> instances = pass.instances();
        GarbageCollection sweep = GarbageCollection.of(pass.snapshot(), instances, pass::newId);
        pass.writer().commit(sweep.changes());
        did(SWEEP);
        swept = true;
        if (sweep.strays() > 0) {
            pass.alarm("%s of an earlier cluster of this name still run; remove them with: tenon disconnect %s --purge"
                    .formatted(
                            TextFormat.count(sweep.strays(), "instance"),
                            pass.connection().registration().cluster()));
        }
        try {
            sweep.orphans().forEach(pass::remove);
            repair(instances);
            name(instances);
            stamp();
        } catch (PortFailure failure) {
            pass.problem("sweeping failed: " + failure.getMessage());
        }
    }

    void cleanUpIfDue() {
        Snapshot snapshot = pass.snapshot();
        StoredState state = snapshot.state();
        Instant now = snapshot.now();
        Stream<StoredItem> spent = Stream.of(
                        state.all(UnavailableOfferings.class).stream().filter(outage -> !now.isBefore(outage.until())),
                        state.all(ObservedCapacity.class).stream()
                                .filter(seen -> now.isAfter(seen.observedAt().plus(CAPACITY_KEPT))),
                        state.all(PoolHealth.class).stream()
                                .filter(health -> snapshot.pool(health.pool()).isEmpty()
                                        && snapshot.claimsOf(health.pool()).isEmpty()))
                .flatMap(items -> items);
        pass.writer().commit(spent.map(item -> new StateChange().delete(item)).toList());
        // A class that is invalid just now may still need its instance profile.
        if (!due(CLEAN_UP, CLEAN_UP_EVERY)
                || snapshot.observing()
                || !snapshot.running()
                || !snapshot.cluster().definitions().rejected().isEmpty()) return;
        did(CLEAN_UP);
        Set<String> inUse = state.all(Launch.class).stream()
                .flatMap(launch -> launch.request().overrides().stream())
                .map(option -> option.template().id())
                .collect(Collectors.toSet());
        pass.cloud().collectGarbage(inUse, snapshot.cluster().definitions().classes());
    }

    private void repair(List<Instance> instances) {
        Set<String> served = pass.snapshot().servedClaims().stream()
                .map(NodeClaim::instanceId)
                .collect(Collectors.toSet());
        List<String> ids = instances.stream()
                .filter(instance -> instance.state() == Instance.Lifecycle.RUNNING)
                .map(Instance::id)
                .filter(served::contains)
                .toList();
        if (ids.isEmpty()) return;
        Map<InterruptionNotice.Kind, List<InterruptionNotice>> statusCheckFailures =
                pass.cloud().statusCheckFailures(ids).stream().collect(Collectors.groupingBy(InterruptionNotice::kind));
        Snapshot snapshot = pass.snapshot();
        pass.writer()
                .commit(statusCheckFailures.getOrDefault(InterruptionNotice.Kind.MAINTENANCE, List.of()).stream()
                        .map(InterruptionNotice::instanceId)
                        .distinct()
                        .flatMap(id -> snapshot.claimOf(id).stream())
                        .map(claim -> TerminationDecisions.onNotice(
                                claim,
                                new InterruptionNotice(
                                        InterruptionNotice.Kind.MAINTENANCE, claim.instanceId(), snapshot.now(), 0),
                                snapshot.now()))
                        .toList());
        if (snapshot.running()) {
            NodeRepair repair = NodeRepair.of(
                    pass.snapshot(), statusCheckFailures.getOrDefault(InterruptionNotice.Kind.IMPAIRED, List.of()));
            pass.writer().commit(repair.changes());
            repair.halted().forEach(pass::alarm);
        }
        if (pass.snapshot().servedClaims().stream()
                .anyMatch(claim -> claim.termination() != null
                        && !claim.termination().startedAt().isBefore(snapshot.now()))) {
            pass.wakeIn(Duration.ZERO);
        }
    }

    /** Brings nodes up to date with their claims. Registration writes the annotation, so it is missing only if somebody has removed it or the node is older than it. */
    private void stamp() {
        Snapshot snapshot = pass.snapshot();
        BooleanSupplier outOfTime = pass.timer(Duration.ofMillis(500));
        for (NodeClaim claim : snapshot.servedClaims()) {
            if (outOfTime.getAsBoolean()) return;
            if (claim.terminating() || claim.phase() != NodeClaim.Phase.INITIALIZED) continue;
            snapshot.nodeOf(claim)
                    .ifPresent(node ->
                            pass.update(node, GarbageCollection.relabelled(LaunchedWith.stamped(node, claim), claim)));
        }
    }

    /** Instances of one request share their tags, so each gets its node's name afterwards. */
    private void name(List<Instance> instances) {
        Snapshot snapshot = pass.snapshot();
        BooleanSupplier outOfTime = pass.timer(Duration.ofMillis(500));
        List<NodeClaim> unnamed = instances.stream()
                .filter(instance -> instance.alive() && !instance.tags().containsKey("Name"))
                .flatMap(instance -> snapshot.claimOf(instance.id()).stream())
                .filter(claim -> snapshot.serves(claim.pool()) && !claim.terminating() && claim.nodeName() != null)
                .limit(MAX_NAMED)
                .toList();
        for (NodeClaim claim : unnamed) {
            if (outOfTime.getAsBoolean()) return;
            pass.cloud().name(claim.instanceId(), claim.hostName());
        }
    }
}
