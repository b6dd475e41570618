package sh.tenon.core.state;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;

/**
 * Nodes that are to go once their pods have somewhere else to run. Its replacements are the claims that carry its id.
 * It is a plan and never a licence: every condition is checked again before each node goes.
 *
 * @param pool of its first source
 * @param sources the claims that have yet to go, in order
 * @param replacements how many were asked for
 * @param removed how many sources have started to go
 * @param phaseAt when the phase began
 * @param draining the source that went last
 * @param workloads those that had a ready pod on it
 */
@Buildable
public record Move(
        String id,
        Termination.Cause cause,
        String reason,
        String pool,
        List<String> sources,
        int replacements,
        int removed,
        Phase phase,
        Instant phaseAt,
        @Nullable String draining,
        List<String> workloads)
        implements Item, MoveBuilder.With {
    public enum Phase {
        /** The replacements are not all ready. */
        LAUNCHING,
        /** The sources are being tainted and the move checked. */
        CHECKING,
        /** Single replicas on the next source have been asked to roll. */
        SURGING,
        /** One source is being emptied, or its pods' successors are not ready yet. */
        DRAINING
    }

    @Override
    public String key() {
        return "move#" + id;
    }

    public Move entering(Phase next, Instant now) {
        return with().phase(next).phaseAt(now).build();
    }
}
