package sh.tenon.core.port;

import java.util.List;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.NodeClaim;

/**
 * What the NodeClaim object of one of Tenon's claims is to say.
 *
 * @param classHash of the class as the node was launched with it
 * @param conditions with {@code Ready}
 */
public record NodeClaimStatus(
        NodeClaim claim, Resources capacity, Resources allocatable, String classHash, List<Condition> conditions) {}
