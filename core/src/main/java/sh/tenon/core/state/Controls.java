package sh.tenon.core.state;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;

/**
 * What an operator has told Tenon to do with a cluster. Only the command writes it.
 *
 * @param mode null to follow the cluster's registration
 * @param adoptedPools pools that are served even in observe mode
 * @param drainBy set by {@code disconnect --drain}: launch nothing, and have every node gone by then
 */
@Buildable
public record Controls(
        @Nullable Mode mode,
        boolean paused,
        List<String> adoptedPools,
        @Nullable Instant drainBy) implements Item, ControlsBuilder.With {
    public static final Controls NONE = new Controls(null, false, List.of(), null);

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

    @Override
    public String key() {
        return "controls";
    }
}
