package sh.tenon.infra.dynamo;

import java.time.Instant;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.state.AuditRecord;

/**
 * Which audit records are wanted. Every filter that is set must hold.
 *
 * @param since inclusive
 * @param until exclusive
 * @param workload {@code namespace/name}
 * @param pod {@code namespace/name}
 * @param kinds any of these; empty for all
 */
@Buildable
public record AuditQuery(
        @Nullable Instant since,
        @Nullable Instant until,
        @Nullable String pool,
        @Nullable String node,
        @Nullable String claim,
        @Nullable String instance,
        @Nullable String namespace,
        @Nullable String workload,
        @Nullable String pod,
        Set<AuditRecord.Kind> kinds,
        boolean newestFirst)
        implements AuditQueryBuilder.With {

    boolean matches(AuditRecord record) {
        return (since == null || !record.at().isBefore(since))
                && (until == null || record.at().isBefore(until))
                && (pool == null || record.pools().contains(pool))
                && (node == null || record.nodes().contains(node))
                && (claim == null || record.claims().contains(claim))
                && (instance == null || record.instances().contains(instance))
                && (namespace == null
                        || record.pods().stream().anyMatch(ref -> ref.pod().startsWith(namespace + "/")))
                && (workload == null
                        || record.pods().stream().anyMatch(ref -> ref.workload().equals(workload)))
                && (pod == null
                        || record.pods().stream().anyMatch(ref -> ref.pod().equals(pod)))
                && (kinds.isEmpty() || kinds.contains(record.kind()));
    }
}
