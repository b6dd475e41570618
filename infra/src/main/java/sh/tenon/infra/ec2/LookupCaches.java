package sh.tenon.infra.ec2;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.time.Duration;
import java.time.InstantSource;
import java.util.concurrent.TimeUnit;

/** Makes the small caches that spare EC2 repeated look-ups. A load that throws is not remembered. */
final class LookupCaches {
    private LookupCaches() {}

    /** Upkeep runs on the caller's thread, since Lambda freezes all others between invocations. */
    static <K, V> Cache<K, V> expiring(InstantSource clock, int maxEntries, Duration lifetime) {
        return Caffeine.newBuilder()
                .maximumSize(maxEntries)
                .expireAfterWrite(lifetime)
                .ticker(() -> TimeUnit.MILLISECONDS.toNanos(clock.millis()))
                .executor(Runnable::run)
                .build();
    }
}
