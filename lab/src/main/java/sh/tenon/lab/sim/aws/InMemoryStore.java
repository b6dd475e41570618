package sh.tenon.lab.sim.aws;

import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cost.CostHour;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.port.Store;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.StoredItem;

/** The simulator's stand-in for the DynamoDB table. It can also be lost, or restored from an old backup. */
public final class InMemoryStore implements Store {
    /** The table as it once was. */
    public record Backup(List<Stored> items, List<AuditRecord> audit, List<CostHour> costHours) {}

    private static final long INDEX_LAG_MILLIS = 500;

    private record Indexed(String claim, long atMillis) {}

    private final InstantSource clock;
    private final Map<String, Stored> items = new TreeMap<>();
    private final Map<String, Indexed> byInstance = new HashMap<>();
    private final List<AuditRecord> audit = new ArrayList<>();
    private final Map<Instant, CostHour> costHours = new TreeMap<>();
    private @Nullable Lease latest;
    private Instant heldUntil = Instant.MIN;

    public InMemoryStore(InstantSource clock) {
        this.clock = clock;
    }

    @Override
    public Optional<Lease> acquire(String holder, Instant now, Duration term) {
        if (latest != null && now.isBefore(heldUntil) && !latest.holder().equals(holder)) return Optional.empty();
        latest = new Lease(holder, latest == null ? 1 : latest.token() + 1);
        heldUntil = now.plus(term);
        return Optional.of(latest);
    }

    @Override
    public void release(Lease lease) {
        if (lease.equals(latest)) heldUntil = Instant.MIN;
    }

    @Override
    public List<Stored> items() {
        return List.copyOf(items.values());
    }

    /** The items of one kind, by key. */
    public <T extends StoredItem> List<T> items(Class<T> kind) {
        return items.values().stream()
                .map(Stored::item)
                .filter(kind::isInstance)
                .map(kind::cast)
                .toList();
    }

    @Override
    public Optional<Stored> item(String key) {
        return Optional.ofNullable(items.get(key));
    }

    @Override
    public Result commit(List<Write> writes, List<AuditRecord> records, @Nullable Lease fence) {
        if (writes.size() + records.size() > MAX_COMMIT_SIZE) {
            throw new IllegalArgumentException("A commit of %d is over the limit of %d"
                    .formatted(writes.size() + records.size(), MAX_COMMIT_SIZE));
        }
        if (writes.stream().map(Write::key).distinct().count() < writes.size()) {
            throw new PortFailure(PortFailure.Kind.REFUSED, "A transaction cannot write one item twice");
        }
        if (fence != null && !fence.equals(latest)) return Result.LEASE_LOST;
        if (writes.stream().anyMatch(write -> version(write.key()) != write.expectedVersion())) return Result.CONFLICT;
        for (Write write : writes) {
            StoredItem item = write.item();
            if (item == null) items.remove(write.key());
            else hold(new Stored(item, write.expectedVersion() + 1));
        }
        audit.addAll(records);
        return Result.COMMITTED;
    }

    @Override
    public void archive(List<CostHour> hours) {
        hours.forEach(hour -> costHours.put(hour.period().from(), hour));
    }

    /** Those that have been archived, oldest first. */
    public List<CostHour> costHours() {
        return List.copyOf(costHours.values());
    }

    /** The trail, in the order it was committed. */
    public List<AuditRecord> audit() {
        return Collections.unmodifiableList(audit);
    }

    public Backup backUp() {
        return new Backup(items(), List.copyOf(audit), costHours());
    }

    public void restore(Backup backup) {
        items.clear();
        byInstance.clear();
        audit.clear();
        latest = null;
        backup.items.forEach(this::hold);
        audit.addAll(backup.audit);
        costHours.clear();
        archive(backup.costHours);
    }

    /** Everything goes, the trail and the lease included. */
    public void lose() {
        restore(new Backup(List.of(), List.of(), List.of()));
    }

    long version(String key) {
        return item(key).map(Stored::version).orElse(0L);
    }

    /** The claim that has an instance, from an index that lags. */
    public Optional<String> claimOf(String instanceId) {
        return Optional.ofNullable(byInstance.get(instanceId))
                .filter(entry -> entry.atMillis + INDEX_LAG_MILLIS <= clock.millis())
                .map(Indexed::claim)
                .filter(claim -> items.containsKey(NodeClaim.keyOf(claim)));
    }

    private void hold(Stored stored) {
        items.put(stored.item().key(), stored);
        if (stored.item() instanceof NodeClaim claim && claim.machine() != null) {
            byInstance.merge(
                    claim.instanceId(),
                    new Indexed(claim.name(), clock.millis()),
                    (held, next) -> held.claim.equals(next.claim) ? held : next);
        }
    }
}
