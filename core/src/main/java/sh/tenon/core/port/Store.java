package sh.tenon.core.port;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cost.CostHour;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.StoredItem;

/**
 * The stored state and audit trail of one cluster, which in production are in DynamoDB. Reads are strongly consistent.
 */
public interface Store {
    /** The most writes and audit records, together, that one commit may hold. */
    int MAX_COMMIT_SIZE = 90;

    /** The right to run a pass. The token grows with each holder. */
    record Lease(String holder, long token) {}

    /** An item and its version: 1 when first written, and one more with each write. */
    record Stored(StoredItem item, long version) {}

    /** A put, or with no item a delete, that holds only if the stored version is the expected one; 0 is absent. */
    record Write(String key, @Nullable StoredItem item, long expectedVersion) {}

    enum Result {
        COMMITTED,
        CONFLICT,
        LEASE_LOST
    }

    /** Empty while another holder's term runs. */
    Optional<Lease> acquire(String holder, Instant now, Duration term);

    /** Does nothing if the lease has passed to another. */
    void release(Lease lease);

    List<Stored> items();

    Optional<Stored> item(String key);

    /** All or nothing. With a fence, nothing unless that lease is the latest one given out. */
    Result commit(List<Write> writes, List<AuditRecord> audit, @Nullable Lease fence);

    /** Keeps hours of cost with the audit trail, where no pass reads them. One that starts at the same time is replaced. */
    void archive(List<CostHour> hours);

    /** A fenced {@link #commit} that, if it holds, also releases the lease. */
    default Result commitAndRelease(List<Write> writes, List<AuditRecord> audit, Lease lease) {
        Result result = commit(writes, audit, lease);
        if (result == Result.COMMITTED) release(lease);
        return result;
    }
}
