package sh.tenon.core.scheduling.model;

import java.util.List;
import sh.tenon.core.Buildable;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;

/**
 * What one pool can launch now.
 *
 * @param types its class's types with the offerings that are available; the pool's requirements are not yet applied
 * @param partitions those of its placement group that it may use, the one with the fewest of its nodes first
 * @param used the capacity, and the node count, already charged to its limits
 * @param maxNewNodes a cap on this plan's nodes besides the limits, as while the pool may only probe
 * @param notes why the pool has less to offer than it might (not ready, backing off, stock-outs), for pods' reasons
 */
@Buildable
public record NodePoolSupply(
        NodePool pool,
        List<NodeType> types,
        List<String> partitions,
        Resources used,
        int maxNewNodes,
        List<String> notes)
        implements NodePoolSupplyBuilder.With {
    public static NodePoolSupply of(NodePool pool, List<NodeType> types) {
        return new NodePoolSupply(pool, types, List.of(), Resources.NONE, Integer.MAX_VALUE, List.of());
    }
}
