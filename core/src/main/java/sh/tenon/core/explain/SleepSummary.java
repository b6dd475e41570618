package sh.tenon.core.explain;

import static java.util.Objects.requireNonNull;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.TextFormat;
import sh.tenon.core.pool.SleepSchedule;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.SleepState;

/**
 * What {@code tenon status} shows of sleep.
 *
 * @param state {@code awake}, {@code going-to-sleep}, {@code asleep} or {@code waking}
 * @param pools those that are asleep or going to sleep
 * @param kept why nodes of those pools stay, by node name
 * @param nextSleeps when each pool that is awake goes to sleep, if it has a schedule
 * @param schedule the whole cluster's
 * @param lines the same in sentences; none for a cluster that never sleeps
 */
public record SleepSummary(
        String state,
        Map<String, SleepState.Asleep> pools,
        Map<String, String> kept,
        Map<String, Instant> nextSleeps,
        @Nullable SleepSchedule schedule,
        List<String> lines) {
    public static SleepSummary of(ControllerHealth controller) {
        SleepState sleep = controller.state().sleep();
        SleepSchedule schedule = controller.state().settings().sleepOrNone().schedule();
        Map<Boolean, List<NodeClaim>> stays = controller.claims().stream()
                .filter(claim -> sleep.asleep(claim.pool()))
                .collect(Collectors.partitioningBy(claim -> sleep.kept().containsKey(claim.name())));
        var kept = new TreeMap<String, String>();
        stays.getOrDefault(true, List.of())
                .forEach(claim -> kept.put(claim.hostName(), sleep.kept().get(claim.name())));
        int going = stays.getOrDefault(false, List.of()).size();

        var lines = new ArrayList<>(sleep.describe());
        if (going > 0) lines.add(TextFormat.count(going, "node") + " still to go");
        kept.forEach((node, reason) -> lines.add("node %s stays, as %s".formatted(node, reason)));
        if (sleep.waking())
            lines.add("waking, for %s so far".formatted(controller.age(requireNonNull(sleep.wokeAt()))));
        sleep.nextSleeps().keySet().stream()
                .sorted()
                .collect(Collectors.groupingBy(
                        pool -> requireNonNull(sleep.nextSleeps().get(pool)), TreeMap::new, Collectors.toList()))
                .forEach((time, pools) -> lines.add("the next sleep begins %s, for %s"
                        .formatted(
                                SleepState.hour(time, schedule == null ? "UTC" : schedule.shownIn()),
                                TextFormat.some(pools))));
        String state = going > 0
                ? "going-to-sleep"
                : sleep.waking() ? "waking" : sleep.pools().isEmpty() ? "awake" : "asleep";
        return new SleepSummary(
                state,
                new TreeMap<>(sleep.pools()),
                kept,
                new TreeMap<>(sleep.nextSleeps()),
                schedule,
                lines.stream().map(LaunchBlockers::sentence).toList());
    }
}
