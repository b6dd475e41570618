package sh.tenon.core.pool;

import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.cluster.PodSchedulingSpec;

/**
 * A {@code CapacityBuffer}: spare room for pods like those of a template or a workload, in whichever pools can hold them.
 *
 * @param pod null if the buffer cannot be used
 * @param podTemplate set if it names one that exists
 * @param reason for its {@code ReadyForProvisioning} condition
 * @param message what is wrong with it, or has no effect
 */
@Buildable
public record CapacityBuffer(
        String namespace,
        String name,
        long generation,
        @Nullable PodSchedulingSpec pod,
        int replicas,
        @Nullable PodTemplate podTemplate,
        String reason,
        String message)
        implements CapacityBufferBuilder.With {
    public static final String ACTIVE_CAPACITY = "buffer.x-k8s.io/active-capacity";

    public record PodTemplate(String name, long generation) {}
}
