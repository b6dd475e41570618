package sh.tenon.core.pool;

import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.GoDuration;

/**
 * How many of a pool's nodes may be going at once.
 *
 * @param reasons empty for all
 * @param schedule null if always active
 */
public record DisruptionBudget(
        int nodes,
        boolean inPercent,
        Set<Reason> reasons,
        @Nullable Schedule schedule) {
    public enum Reason {
        EMPTY,
        DRIFTED,
        UNDERUTILIZED,
        UNHEALTHY
    }

    public static DisruptionBudget percent(int percent) {
        return new DisruptionBudget(percent, true, Set.of(), null);
    }

    /** How many nodes it allows in a pool of this size. A percentage rounds up. */
    public int of(int poolNodes) {
        return inPercent ? (int) ((nodes * (long) poolNodes + 99) / 100) : nodes;
    }

    /** As a manifest would have it: {@code {nodes: "0", reasons: [Drifted], schedule: "0 9 * * *", duration: 8h}}. */
    public String describe() {
        var fields = new StringJoiner(", ", "{", "}").add("nodes: \"" + nodes + (inPercent ? "%\"" : "\""));
        if (!reasons.isEmpty())
            fields.add("reasons: "
                    + reasons.stream()
                            .sorted()
                            .map(reason -> reason.name().charAt(0)
                                    + reason.name().substring(1).toLowerCase(Locale.ROOT))
                            .toList());
        if (schedule != null)
            fields.add("schedule: \"%s\", duration: %s"
                    .formatted(schedule.schedule(), GoDuration.format(schedule.duration())));
        return fields.toString();
    }
}
