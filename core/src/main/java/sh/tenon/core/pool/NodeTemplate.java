package sh.tenon.core.pool;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.cluster.Taint;

/**
 * The part of a pool's template that is stamped on each node. A claim keeps the one it was made from, so drift is a
 * comparison of values and needs no hash.
 *
 * @param expireAfter null for {@code Never}
 * @param terminationGracePeriod null if a drain may take any time
 */
@Buildable
public record NodeTemplate(
        String nodeClass,
        Map<String, String> labels,
        Map<String, String> annotations,
        List<Taint> taints,
        List<Taint> startupTaints,
        @Nullable Duration expireAfter,
        @Nullable Duration terminationGracePeriod)
        implements NodeTemplateBuilder.With {

    /** With Karpenter's defaults. */
    public static NodeTemplate of(String nodeClass) {
        return NodeTemplateBuilder.builder()
                .nodeClass(nodeClass)
                .expireAfter(Duration.ofDays(30))
                .build();
    }
}
