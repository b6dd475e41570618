package sh.tenon.core.port;

import java.util.List;
import java.util.Map;
import sh.tenon.core.cluster.Condition;

/**
 * The status of a {@code NodeOverlay} or a {@code CapacityBuffer}.
 *
 * @param namespace empty for an overlay
 * @param fields those beside the conditions, as JSON values
 */
public record ObjectStatus(
        String kind,
        String namespace,
        String name,
        long generation,
        List<Condition> conditions,
        Map<String, Object> fields) {}
