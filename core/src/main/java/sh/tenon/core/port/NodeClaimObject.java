package sh.tenon.core.port;

import java.time.Instant;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A NodeClaim in the cluster, as far as Tenon reads it.
 *
 * @param own whether Tenon made it. Karpenter's, Auto Mode's and those that people write are never changed
 * @param pool empty for one that belongs to no pool
 * @param instanceId empty if its status names no instance
 */
public record NodeClaimObject(
        String name,
        String uid,
        boolean own,
        String pool,
        String instanceId,
        @Nullable Instant deletedAt,
        Set<String> annotationKeys) {}
