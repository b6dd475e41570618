package sh.tenon.core.pool;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.cluster.Requirement;

/**
 * A valid pool whose class is an {@code EC2NodeClass}.
 *
 * @param limits in the units of {@link Resources}, and {@code nodes}; a key that is absent is unlimited, and 0 is a limit
 * @param replicas set for a static pool, which holds that many nodes and gets none for pending pods
 * @param sleep when it sleeps, besides whenever the whole cluster does
 * @param rebalances whether a rebalance recommendation replaces the node
 * @param loadBalancerDrain how long a drained node stays for load balancers; null for what the Services need
 * @param terminatesFirst the reasons for which a node goes before its replacement is launched, where the pool has no room for both
 * @param ignoredFields fields that were set and have no effect, in words, for the status
 */
@Buildable
public record NodePool(
        String name,
        String uid,
        long generation,
        boolean deleting,
        NodeTemplate template,
        List<Requirement> requirements,
        int weight,
        Map<String, Long> limits,
        @Nullable Integer replicas,
        DisruptionPolicy disruption,
        PriceAdjustments priceTerms,
        List<Headroom> headroom,
        @Nullable SleepSchedule sleep,
        boolean rebalances,
        boolean repairs,
        boolean consolidatesSpotToSpot,
        Set<DisruptionBudget.Reason> terminatesFirst,
        @Nullable Duration loadBalancerDrain,
        PreferencePolicy preferencePolicy,
        List<String> ignoredFields)
        implements NodePoolBuilder.With {

    public static NodePoolBuilder builder(String name, NodeTemplate template) {
        return NodePoolBuilder.builder()
                .name(name)
                .uid(name)
                .template(template)
                .disruption(DisruptionPolicy.DEFAULT)
                .priceTerms(PriceAdjustments.LIST)
                .rebalances(true)
                .repairs(true)
                .consolidatesSpotToSpot(true)
                .preferencePolicy(PreferencePolicy.LIMITED);
    }

    public boolean removesEmptyNodes() {
        return replicas == null && disruption.consolidateAfter() != null;
    }

    /** Whether its nodes may be removed or replaced to save money while they have pods. */
    public boolean consolidates() {
        return removesEmptyNodes() && disruption.consolidation() != DisruptionPolicy.Consolidation.WHEN_EMPTY;
    }
}
