package sh.tenon.core.state;

import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The last good answer of each look-up in AWS that launching and draining rest on, so that neither waits for it.
 *
 * @param answers by a key that names the question. Only the cloud provider can read them, and it asks again for one that it cannot.
 * @param staleSince when refreshing began to fail; null if the last refresh worked
 */
public record SavedLookups(
        Map<String, String> answers, @Nullable Instant staleSince) implements StoredItem {
    public static final SavedLookups NONE = new SavedLookups(Map.of(), null);

    @Override
    public String key() {
        return "lookups";
    }
}
