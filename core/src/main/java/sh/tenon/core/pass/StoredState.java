package sh.tenon.core.pass;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.core.state.LoadHistory;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;
import sh.tenon.core.state.PoolHealth;
import sh.tenon.core.state.SavedLookups;
import sh.tenon.core.state.SleepState;
import sh.tenon.core.state.StoredItem;
import sh.tenon.core.state.UnavailableOfferings;

/** A cluster's stored items at one moment, each list in key order. */
public final class StoredState {
    private final SortedMap<String, StoredItem> items = new TreeMap<>();
    private final Map<Class<?>, List<StoredItem>> byKind = new HashMap<>();

    public StoredState(Collection<? extends StoredItem> items) {
        items.forEach(item -> this.items.put(item.key(), item));
        this.items
                .values()
                .forEach(item -> byKind.computeIfAbsent(item.getClass(), kind -> new ArrayList<>())
                        .add(item));
    }

    public <T extends StoredItem> List<T> all(Class<T> kind) {
        return byKind.getOrDefault(kind, List.of()).stream().map(kind::cast).toList();
    }

    /** With this item in place of any that has its key. */
    public StoredState with(StoredItem item) {
        return new StoredState(
                Stream.concat(items.values().stream(), Stream.of(item)).toList());
    }

    public Optional<NodeClaim> claim(String name) {
        return find(NodeClaim.keyOf(name), NodeClaim.class);
    }

    public ClusterSettings settings() {
        return find(ClusterSettings.NONE.key(), ClusterSettings.class).orElse(ClusterSettings.NONE);
    }

    public PassStatus status() {
        return find(PassStatus.NEVER.key(), PassStatus.class).orElse(PassStatus.NEVER);
    }

    /** Which pools are asleep. */
    public SleepState sleep() {
        return find(SleepState.AWAKE.key(), SleepState.class).orElse(SleepState.AWAKE);
    }

    public SavedLookups lookups() {
        return find(SavedLookups.NONE.key(), SavedLookups.class).orElse(SavedLookups.NONE);
    }

    public PoolHealth health(String pool) {
        PoolHealth fresh = PoolHealth.fresh(pool);
        return find(fresh.key(), PoolHealth.class).orElse(fresh);
    }

    public LoadHistory load(String pool) {
        return find(LoadHistory.keyOf(pool), LoadHistory.class).orElse(new LoadHistory(pool, List.of()));
    }

    public List<UnavailableOfferings> outages(Instant now) {
        return all(UnavailableOfferings.class).stream()
                .filter(outage -> now.isBefore(outage.until()))
                .toList();
    }

    public <T extends StoredItem> Optional<T> find(String key, Class<T> kind) {
        return Optional.ofNullable(items.get(key)).filter(kind::isInstance).map(kind::cast);
    }
}
