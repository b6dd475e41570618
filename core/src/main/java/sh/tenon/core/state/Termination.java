package sh.tenon.core.state;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.TextFormat;

/**
 * The decision that a node goes. It is never taken back.
 *
 * @param deadline when the instance goes whatever is still on it; null if the drain may take any time
 * @param displaced the pods that had to leave, so that the audit trail can say where they went
 * @param drainedAt when the last of them had gone
 * @param terminatedAt when EC2 accepted the termination
 */
@Buildable
public record Termination(
        Cause cause,
        String reason,
        Instant startedAt,
        @Nullable Instant deadline,
        List<PodRef> displaced,
        @Nullable Instant drainedAt,
        @Nullable Instant terminatedAt)
        implements TerminationBuilder.With {

    public enum Cause {
        EMPTY,
        UNDERUTILIZED,
        DRIFTED,
        EXPIRED,
        REBALANCED,
        /** A static pool has more nodes than replicas. */
        SCALED_IN,
        /** It was bought in vain: for a move that was called off, or for pods that it did not help. */
        ROLLED_BACK,
        SPOT_INTERRUPTION,
        RESERVATION_ENDED,
        MAINTENANCE,
        IMPAIRED,
        INSTANCE_GONE,
        NODE_DELETED,
        POOL_DELETED,
        NEVER_REGISTERED,
        NEVER_INITIALIZED,
        UNHEALTHY,
        DISCONNECTED,
        /** Its pool, or the whole cluster, has gone to sleep. */
        SLEEP;

        /** Whether EC2 is taking the instance away, or has. */
        public boolean interruption() {
            return this == SPOT_INTERRUPTION || this == RESERVATION_ENDED || this == INSTANCE_GONE;
        }

        /** As operators read and type it: {@code spot-interruption}. */
        public String label() {
            return TextFormat.label(this);
        }
    }
}
