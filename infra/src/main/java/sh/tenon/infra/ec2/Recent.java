package sh.tenon.infra.ec2;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;

/** A small cache that forgets by age and by disuse. Two threads that miss together both load, and neither waits. */
final class Recent<K, V> {
    private record Entry<V>(V value, Instant expiresAt) {}

    private final InstantSource clock;
    private final int capacity;
    private final Function<V, Duration> lifetime;
    private final Map<K, Entry<V>> entries = new LinkedHashMap<>(16, 0.75f, true);

    Recent(InstantSource clock, int capacity, Duration lifetime) {
        this(clock, capacity, value -> lifetime);
    }

    Recent(InstantSource clock, int capacity, Function<V, Duration> lifetime) {
        this.clock = clock;
        this.capacity = capacity;
        this.lifetime = lifetime;
    }

    /** A load that throws is not remembered. */
    V get(K key, Supplier<V> load) {
        Instant now = clock.instant();
        synchronized (this) {
            Entry<V> entry = entries.get(key);
            if (entry != null && now.isBefore(entry.expiresAt())) return entry.value();
        }
        V value = load.get();
        synchronized (this) {
            entries.put(key, new Entry<>(value, now.plus(lifetime.apply(value))));
            if (entries.size() > capacity)
                entries.remove(entries.keySet().iterator().next());
        }
        return value;
    }

    synchronized void clear() {
        entries.clear();
    }
}
