package sh.tenon.core.reconcile;

import java.time.Duration;
import java.util.List;
import sh.tenon.core.Buildable;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.PassStatus;

/**
 * What a pass did, for logs, metrics and lifecycle events.
 *
 * @param records all that it committed to the audit trail
 * @param problems what failed; the pass has already asked for its retry
 * @param longestWait of the pods that have no node yet and that a pool could hold
 * @param alarms states that need an operator, such as a pool that only probes or instances whose cluster is gone
 */
@Buildable
public record PassReport(
        String cluster,
        String passId,
        Outcome outcome,
        List<AuditRecord> records,
        List<String> problems,
        int nodes,
        double hourlyCost,
        List<PassStatus.PoolSummary> pools,
        int pendingPods,
        Duration longestWait,
        List<String> alarms) {

    public enum Outcome {
        DONE,
        FAILED,
        /** Another pass holds the lease; this one has asked to be run later. */
        BUSY,
        NOT_CONNECTED
    }
}
