package sh.tenon.core.state;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.pool.SleepSettings;

/**
 * What an operator has told Tenon to do with a cluster. A pass changes it only to drop what an earlier cluster was granted.
 *
 * @param mode null to follow the cluster's registration
 * @param adoptedPools pools that are served even in observe mode
 * @param drainBy set by {@code disconnect --drain}: launch nothing, and have every node gone by then
 * @param grantedTo the id of the cluster that the active mode, the adopted pools or the sleep were meant for
 */
@Buildable
public record ClusterSettings(
        @Nullable Mode mode,
        boolean paused,
        List<String> adoptedPools,
        @Nullable Instant drainBy,
        @Nullable String grantedTo,
        @Nullable SleepSettings sleep)
        implements StoredItem, ClusterSettingsBuilder.With {
    public static final ClusterSettings NONE = new ClusterSettings(null, false, List.of(), null, null, null);

    public enum Mode {
        ACTIVE,
        /** Decide and record; change nothing. */
        OBSERVE
    }

    public boolean observing(Mode registered) {
        return (mode == null ? registered : mode) == Mode.OBSERVE;
    }

    public boolean serves(Mode registered, String pool) {
        return !observing(registered) || adoptedPools.contains(pool);
    }

    public SleepSettings sleepOrNone() {
        return sleep == null ? SleepSettings.NONE : sleep;
    }

    /** A new cluster under an old name keeps what holds Tenon back, and loses what lets it act. */
    public ClusterSettings in(String clusterId) {
        if (grantedTo == null || grantedTo.equals(clusterId)) return this;
        return new ClusterSettings(mode == Mode.ACTIVE ? null : mode, paused, List.of(), drainBy, null, null);
    }

    /** With its grants, if it has any, tied to this cluster. */
    public ClusterSettings tiedTo(String clusterId) {
        return withGrantedTo(
                mode == Mode.ACTIVE || !adoptedPools.isEmpty() || sleepOrNone().any() ? clusterId : null);
    }

    @Override
    public String key() {
        return "controls";
    }
}
