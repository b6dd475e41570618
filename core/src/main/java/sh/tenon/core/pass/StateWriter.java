package sh.tenon.core.pass;

import static java.util.Objects.requireNonNull;

import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.port.Store;
import sh.tenon.core.state.AuditRecord;

/**
 * Writes a cluster's stored state, and remembers the version of each item that it has read. Every write is conditional
 * on that version, so a decision about an item that has since changed is never stored.
 */
public final class StateWriter {
    /** Another writer got there first. The writer has read the store again, and the decision is to be made anew. */
    public static final class Superseded extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Superseded() {
            super("stored state changed meanwhile");
        }
    }

    /** The lease has gone, or it is not known what the store holds. Nothing more may be decided. */
    public static final class Closed extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Closed(String message, @Nullable Throwable cause) {
            super(message, cause);
        }
    }

    private final Store store;
    private final Supplier<List<Store.Stored>> source;
    private final Store.@Nullable Lease fence;
    private final InstantSource clock;
    private final Supplier<String> ids;
    private final Map<String, Store.Stored> stored = new HashMap<>();
    private final List<AuditRecord> committed = new ArrayList<>();
    private final StateChange deferred = new StateChange();
    private @Nullable StoredState state;

    private StateWriter(
            Store store,
            Supplier<List<Store.Stored>> source,
            Store.@Nullable Lease fence,
            InstantSource clock,
            Supplier<String> ids) {
        this.store = store;
        this.source = source;
        this.fence = fence;
        this.clock = clock;
        this.ids = ids;
        source.get().forEach(entry -> stored.put(entry.item().key(), entry));
    }

    /** All of a cluster's items, for the holder of its lease. */
    public static StateWriter under(Store.Lease lease, Store store, InstantSource clock, Supplier<String> ids) {
        return new StateWriter(store, store::items, lease, clock, ids);
    }

    /** Only these items, for a writer outside the lease. */
    public static StateWriter ofItems(List<String> keys, Store store, InstantSource clock, Supplier<String> ids) {
        return new StateWriter(
                store,
                () -> keys.stream().flatMap(key -> store.item(key).stream()).toList(),
                null,
                clock,
                ids);
    }

    public StoredState state() {
        if (state == null)
            state = new StoredState(
                    stored.values().stream().map(Store.Stored::item).toList());
        return state;
    }

    /** The audit records stored through this writer. */
    public List<AuditRecord> committed() {
        return List.copyOf(committed);
    }

    /** Stores each change whole, in order, in as few commits as they fit. */
    public void commit(List<StateChange> changes) {
        StateChange batch = new StateChange();
        for (StateChange change : changes) {
            if (batch.size() + change.size() > Store.MAX_COMMIT_SIZE) {
                commit(batch);
                batch = new StateChange();
            }
            batch.and(change);
        }
        commit(batch);
    }

    /** Stores the change. Putting an item as it already is writes nothing, unless an audit record rests on it. */
    public void commit(StateChange change) {
        commit(change, (writes, records) -> store.commit(writes, records, fence));
    }

    /** Has a small change stored with the last one of the pass, which saves a call. It is lost if the pass does not get there. */
    public void defer(StateChange change) {
        deferred.and(change);
    }

    /** Stores the last change of a pass, which must write something, and gives up the lease with it. */
    public void commitAndRelease(StateChange change) {
        commit(
                deferred.and(change),
                (writes, records) -> store.commitAndRelease(writes, records, requireNonNull(fence)));
    }

    private void commit(StateChange change, BiFunction<List<Store.Write>, List<AuditRecord>, Store.Result> send) {
        var writes = new ArrayList<Store.Write>();
        change.writes.forEach((key, item) -> {
            Optional<Store.Stored> held = Optional.ofNullable(stored.get(key));
            boolean same = item.equals(held.map(Store.Stored::item));
            if (!same || (item.isPresent() && !change.records.isEmpty())) {
                writes.add(new Store.Write(
                        key, item.orElse(null), held.map(Store.Stored::version).orElse(0L)));
            }
        });
        if (writes.isEmpty() && change.records.isEmpty()) return;
        List<AuditRecord> records = change.records.stream().map(this::stamped).toList();
        state = null;
        try {
            switch (send.apply(writes, records)) {
                case COMMITTED -> remember(writes, records);
                case CONFLICT -> {
                    List<Store.Stored> fresh = source.get();
                    stored.clear();
                    fresh.forEach(entry -> stored.put(entry.item().key(), entry));
                    throw new Superseded();
                }
                case LEASE_LOST -> throw new Closed("another pass has taken over", null);
            }
        } catch (PortFailure failure) {
            throw new Closed("could not store state: " + failure.getMessage(), failure);
        }
    }

    private AuditRecord stamped(AuditRecord record) {
        return record.with()
                .id(ids.get())
                .at(clock.instant())
                .passId(fence == null ? "" : fence.holder())
                .build();
    }

    private void remember(List<Store.Write> writes, List<AuditRecord> records) {
        for (Store.Write write : writes) {
            if (write.item() == null) {
                stored.remove(write.key());
            } else {
                stored.put(write.key(), new Store.Stored(write.item(), write.expectedVersion() + 1));
            }
        }
        committed.addAll(records);
    }
}
