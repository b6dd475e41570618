package sh.tenon.core.pool;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;

/**
 * When a pool's nodes may be removed by choice.
 *
 * @param consolidateAfter null for {@code Never}, which also keeps empty nodes
 * @param minSavingPerPod USD an hour that a move must save for each pod it evicts; null for the default
 * @param minSavingPercent share of the removed nodes' price that a move must save; null for the default
 */
@Buildable
public record DisruptionPolicy(
        Consolidation consolidation,
        @Nullable Duration consolidateAfter,
        List<DisruptionBudget> budgets,
        @Nullable Double minSavingPerPod,
        @Nullable Double minSavingPercent)
        implements DisruptionPolicyBuilder.With {
    public static final DisruptionPolicy DEFAULT = new DisruptionPolicy(
            Consolidation.WHEN_EMPTY_OR_UNDERUTILIZED,
            Duration.ZERO,
            List.of(DisruptionBudget.percent(10)),
            null,
            null);

    public enum Consolidation {
        WHEN_EMPTY,
        WHEN_EMPTY_OR_UNDERUTILIZED,
        BALANCED
    }
}
