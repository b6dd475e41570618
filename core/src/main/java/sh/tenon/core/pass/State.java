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
import sh.tenon.core.state.Claim;
import sh.tenon.core.state.Controls;
import sh.tenon.core.state.Item;
import sh.tenon.core.state.Outage;
import sh.tenon.core.state.PassStatus;
import sh.tenon.core.state.PoolHealth;

/** A cluster's stored items at one moment, each list in key order. */
public final class State {
    private final SortedMap<String, Item> items = new TreeMap<>();
    private final Map<Class<?>, List<Item>> byKind = new HashMap<>();

    public State(Collection<? extends Item> items) {
        items.forEach(item -> this.items.put(item.key(), item));
        this.items
                .values()
                .forEach(item -> byKind.computeIfAbsent(item.getClass(), kind -> new ArrayList<>())
                        .add(item));
    }

    public <T extends Item> List<T> all(Class<T> kind) {
        return byKind.getOrDefault(kind, List.of()).stream().map(kind::cast).toList();
    }

    public Optional<Claim> claim(String name) {
        return find(Claim.keyOf(name), Claim.class);
    }

    public Controls controls() {
        return find(Controls.NONE.key(), Controls.class).orElse(Controls.NONE);
    }

    public PassStatus status() {
        return find(PassStatus.NEVER.key(), PassStatus.class).orElse(PassStatus.NEVER);
    }

    public PoolHealth health(String pool) {
        PoolHealth fresh = PoolHealth.fresh(pool);
        return find(fresh.key(), PoolHealth.class).orElse(fresh);
    }

    public List<Outage> outages(Instant now) {
        return all(Outage.class).stream()
                .filter(outage -> now.isBefore(outage.until()))
                .toList();
    }

    public <T extends Item> Optional<T> find(String key, Class<T> kind) {
        return Optional.ofNullable(items.get(key)).filter(kind::isInstance).map(kind::cast);
    }
}
