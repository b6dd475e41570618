package sh.tenon.core.sleep;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.GoDuration;
import sh.tenon.core.TextFormat;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.SleepSchedule;
import sh.tenon.core.pool.SleepSettings;
import sh.tenon.core.provisioning.reservation.PodDemand;
import sh.tenon.core.provisioning.reservation.WakingPods;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.AuditRecordBuilder;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.SleepState;
import sh.tenon.core.state.SleepState.Asleep;
import sh.tenon.core.state.SleepState.Trigger;
import sh.tenon.core.state.SleepStateBuilder;

/**
 * Decides which pools are asleep. That follows from the settings, the schedules and the time, and not from an event, so a
 * pass that is lost or late changes only when it happens.
 */
public final class SleepTransitions {
    /** A controller whose pods were refused all night tries again only every 1,000 s. */
    private static final Duration WAKES_WITHIN = Duration.ofMinutes(20);

    private SleepTransitions() {}

    /**
     * A pool is asleep while the cluster is, and while its own schedule says so.
     *
     * @param mayBegin false if pools may only wake
     */
    public static SleepState next(Snapshot snapshot, SleepSettings settings, boolean mayBegin) {
        SleepState before = snapshot.state().sleep();
        // A pass whose clock is behind must not undo what the last one did.
        Instant now = Collections.max(List.of(snapshot.now(), requireNonNullElse(before.changedAt(), Instant.MIN)));
        List<String> served = Stream.concat(
                        snapshot.pools().stream().map(NodePool::name),
                        snapshot.claims().stream().map(NodeClaim::pool))
                .distinct()
                .filter(snapshot::serves)
                .toList();
        boolean ordered = settings.request() != null
                && !settings.request().equals(before.settings().request());
        var pools = new TreeMap<String, Asleep>();
        var nextSleeps = new TreeMap<String, Instant>();
        for (String pool : served) {
            SleepSchedule own = snapshot.pool(pool).map(NodePool::sleep).orElse(null);
            Asleep already = before.pools().get(pool);
            Instant since = already == null ? now : already.since();
            List<Asleep> reasons = Stream.of(
                            requested(settings, since, now),
                            scheduled(Trigger.CLUSTER_SCHEDULE, settings.schedule(), settings, since, now),
                            scheduled(Trigger.POOL_SCHEDULE, own, settings, since, now))
                    .flatMap(Optional::stream)
                    .toList();
            if (!reasons.isEmpty() && (mayBegin || already != null))
                pools.put(pool, continuing(already, combined(reasons), ordered, now));
            else
                Stream.of(settings.schedule(), own)
                        .filter(Objects::nonNull)
                        .flatMap(schedule -> schedule.nextSleep(now).stream())
                        .min(Comparator.naturalOrder())
                        .ifPresent(time -> nextSleeps.put(pool, time));
        }
        boolean whole = !pools.isEmpty() && pools.size() == served.size();
        SleepStateBuilder next =
                before.with().pools(pools).whole(whole).nextSleeps(nextSleeps).settings(settings);
        if (!pools.keySet().equals(before.pools().keySet())) next.changedAt(now);
        if (!pools.keySet().containsAll(before.pools().keySet()))
            next.wokeAt(now).waking(true);
        if (whole) next.waking(false);
        if (pools.isEmpty())
            next.stoppingAt(null).stopDigest(null).kept(Map.of()).needed(List.of());
        return next.build();
    }

    /** Stores the new state, with a record of the pools that go to sleep and of those that wake. */
    static StateChange change(SleepState before, SleepState next) {
        var change = new StateChange();
        if (next.equals(before)) return change;
        List<String> sleeping = among(next, before);
        if (!sleeping.isEmpty()) {
            List<String> clauses = next.whole()
                    ? next.describe()
                    : sleeping.stream().map(next::describe).toList();
            change.audit(record("asleep", "Going to sleep: " + String.join("; ", clauses))
                    .pools(sleeping));
        }
        List<String> waking = among(before, next);
        if (!waking.isEmpty())
            change.audit(record(
                            "waking",
                            "Waking %s %s".formatted(waking.size() == 1 ? "pool" : "pools", TextFormat.some(waking)))
                    .pools(waking));
        return change.put(next);
    }

    /** Ends the waking once every pod that can get a node is ready, and records how long that took. */
    static StateChange finishWaking(Snapshot snapshot, List<Unschedulable> refused) {
        SleepState sleep = snapshot.state().sleep();
        if (!sleep.waking()) return new StateChange();
        Set<String> notComing = refused.stream()
                .filter(entry ->
                        entry.kind() == Unschedulable.Kind.CONSTRAINT || entry.kind() == Unschedulable.Kind.ASLEEP)
                .map(entry -> entry.pod().key())
                .collect(Collectors.toSet());
        long awaited = WakingPods.of(snapshot).size()
                + PodDemand.of(snapshot).expected().size()
                + snapshot.cluster().pods().stream()
                        .filter(pod -> pod.movable() && !pod.ready() && !notComing.contains(pod.key()))
                        .count();
        Duration took = Duration.between(requireNonNull(sleep.wokeAt()), snapshot.now())
                .abs()
                .truncatedTo(ChronoUnit.SECONDS);
        if (awaited > 0 && took.compareTo(WAKES_WITHIN) < 0) return new StateChange();
        String summary = "Awake after " + GoDuration.format(took)
                + (awaited == 0 ? "" : ", with %s still not ready".formatted(TextFormat.count(awaited, "pod")));
        return new StateChange().put(sleep.withWaking(false)).audit(record("awake", summary));
    }

    /** The pools that are asleep in one state and not in the other. */
    static List<String> among(SleepState asleep, SleepState awake) {
        return asleep.pools().keySet().stream()
                .filter(pool -> !awake.asleep(pool))
                .sorted()
                .toList();
    }

    private static AuditRecordBuilder record(String trigger, String summary) {
        return AuditRecord.about(List.of(), AuditRecord.Kind.SLEEP, trigger, summary);
    }

    private static Optional<Asleep> requested(SleepSettings settings, Instant since, Instant now) {
        SleepSettings.Request request = settings.request();
        if (request == null) return Optional.empty();
        SleepSchedule schedule = settings.schedule();
        Instant until = request.until();
        Instant wakesAt = until == null || schedule == null ? until : until.minus(schedule.lead());
        if (wakesAt != null && !now.isBefore(wakesAt)) return Optional.empty();
        return Optional.of(new Asleep(
                Trigger.COMMAND,
                since,
                since.plus(request.deadline()),
                request.force(),
                until,
                wakesAt,
                schedule == null ? "UTC" : schedule.shownIn()));
    }

    private static Optional<Asleep> scheduled(
            Trigger trigger, @Nullable SleepSchedule schedule, SleepSettings settings, Instant since, Instant now) {
        if (schedule == null || !settings.asleepBy(schedule, now)) return Optional.empty();
        return schedule.nextWake(now)
                .map(until -> new Asleep(
                        trigger,
                        since,
                        since.plus(schedule.deadline()),
                        schedule.force(),
                        until,
                        until.minus(schedule.lead()),
                        schedule.shownIn()));
    }

    /** It lasts as long as the longest. An operator's command sets the deadline, and any of them can force it. */
    private static Asleep combined(List<Asleep> reasons) {
        Asleep longest = Collections.max(
                reasons, Comparator.comparing(reason -> requireNonNullElse(reason.wakesAt(), Instant.MAX)));
        return new Asleep(
                longest.trigger(),
                longest.since(),
                reasons.get(0).deadline(),
                reasons.stream().anyMatch(Asleep::forced),
                longest.until(),
                longest.wakesAt(),
                longest.timeZone());
    }

    /** A sleep that is under way keeps its deadline. A new command, or force that is added, gives the pods that still run their time anew. */
    private static Asleep continuing(@Nullable Asleep already, Asleep next, boolean ordered, Instant now) {
        if (already == null) return next;
        Instant deadline = ordered || (next.forced() && !already.forced())
                ? now.plus(Duration.between(next.since(), next.deadline()))
                : already.deadline();
        return new Asleep(
                next.trigger(), next.since(), deadline, next.forced(), next.until(), next.wakesAt(), next.timeZone());
    }
}
