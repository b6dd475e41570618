package sh.tenon.core.port;

import java.util.List;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.resource.Resources;

/**
 * A pool's status.
 *
 * @param resources the capacity of its nodes, and {@code nodes}
 * @param conditions with {@code Ready}; claims in flight and ignored fields have one each, which any CRD can hold
 */
public record PoolStatus(
        String name, long generation, long classGeneration, Resources resources, List<Condition> conditions) {}
