package sh.tenon.core.port;

import java.util.List;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.nodeclass.ResolvedClass;

/**
 * A class's status.
 *
 * @param resolved null for a class that was rejected
 * @param conditions with {@code Ready}
 */
public record ClassStatus(
        String name, long generation, @Nullable ResolvedClass resolved, List<Condition> conditions) {}
