package sh.tenon.core.cluster;

import java.util.Map;
import sh.tenon.core.resource.Resources;

/**
 * How kube-scheduler's {@code NodeResourcesFit} ranks the nodes that a pod fits on, as the cluster is set in EKS.
 *
 * @param mostAllocated whether the fullest node comes first, and not the emptiest
 * @param weights by resource
 */
public record ScoringStrategy(boolean mostAllocated, Map<String, Integer> weights) {
    public static final ScoringStrategy DEFAULT =
            new ScoringStrategy(false, Map.of(Resources.CPU, 1, Resources.MEMORY, 1));
}
