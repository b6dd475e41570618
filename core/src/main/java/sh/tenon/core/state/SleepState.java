package sh.tenon.core.state;

import static java.util.Objects.requireNonNull;

import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.pool.SleepSettings;

/**
 * Which pools are asleep, as the last pass found from the settings, the schedules and the time.
 *
 * @param pools those that are asleep or going to sleep, by name
 * @param whole whether they are all the pools that Tenon serves
 * @param nextSleeps when each pool that is awake and has a schedule goes to sleep
 * @param settings those that this was worked out from
 * @param changedAt when a pool last went to sleep or woke
 * @param stoppingAt when the last of the workloads' pods was seen, ahead of the system's
 * @param stopDigest of the pods that were last put on record as stopping, so that a second try adds no record
 * @param kept why nodes of sleeping pools stay, by claim name
 * @param needed the system workloads that must go on running and have no pod on a node. They get one even in a sleeping pool
 * @param wokeAt when a pool last woke. No pod has waited for longer through any fault of Tenon's
 * @param waking whether pods have yet to come back since then
 */
@Buildable
public record SleepState(
        Map<String, Asleep> pools,
        boolean whole,
        Map<String, Instant> nextSleeps,
        SleepSettings settings,
        @Nullable Instant changedAt,
        @Nullable Instant stoppingAt,
        @Nullable String stopDigest,
        Map<String, String> kept,
        List<String> needed,
        @Nullable Instant wokeAt,
        boolean waking)
        implements StoredItem, SleepStateBuilder.With {
    public static final SleepState AWAKE =
            SleepStateBuilder.builder().settings(SleepSettings.NONE).build();

    private static final DateTimeFormatter HOUR = DateTimeFormatter.ofPattern("EEE yyyy-MM-dd HH:mm", Locale.ENGLISH);

    public enum Trigger {
        COMMAND,
        CLUSTER_SCHEDULE,
        POOL_SCHEDULE
    }

    /**
     * One pool's sleep.
     *
     * @param deadline from when pods are deleted past their PodDisruptionBudgets
     * @param until the hour by which it is to be awake; null if only {@code tenon wake} ends it
     * @param wakesAt when its nodes are launched for that
     * @param timeZone in which to show those times
     */
    public record Asleep(
            Trigger trigger,
            Instant since,
            Instant deadline,
            boolean forced,
            @Nullable Instant until,
            @Nullable Instant wakesAt,
            String timeZone) {
        /** Why and until when, as in "asleep on its schedule, until Tue 2026-01-06 08:00 Europe/Berlin". */
        public String describe() {
            String why = switch (trigger) {
                case COMMAND -> "by `tenon sleep`";
                case CLUSTER_SCHEDULE -> "on the cluster's schedule";
                case POOL_SCHEDULE -> "on the pool's schedule";
            };
            return "asleep %s, until %s".formatted(why, until == null ? "`tenon wake`" : hour(until, timeZone));
        }
    }

    public static String hour(Instant time, String timeZone) {
        return HOUR.format(time.atZone(ZoneId.of(timeZone))) + " " + (timeZone.equals("Z") ? "UTC" : timeZone);
    }

    public boolean asleep(String pool) {
        return pools.containsKey(pool);
    }

    /** When the first of the sleeping pools starts to wake, if a time is set. */
    public Optional<Instant> wakesAt() {
        return pools.values().stream()
                .flatMap(pool -> Stream.ofNullable(pool.wakesAt()))
                .min(Comparator.naturalOrder());
    }

    /** What sleeps, why and until when: one clause for the cluster, or one for each pool. */
    public List<String> describe() {
        List<String> ways =
                pools.values().stream().map(Asleep::describe).distinct().toList();
        if (whole && ways.size() == 1) return List.of("the cluster is " + ways.get(0));
        return pools.keySet().stream().sorted().map(this::describe).toList();
    }

    public String describe(String pool) {
        return "pool %s is %s".formatted(pool, requireNonNull(pools.get(pool)).describe());
    }

    @Override
    public String key() {
        return "sleep";
    }
}
