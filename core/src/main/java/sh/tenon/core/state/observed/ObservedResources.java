package sh.tenon.core.state.observed;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.state.StoredItem;

/** What a pool's nodes have shown of the extended resources that are declared for them, or that the catalog does not know. */
public record ObservedResources(String pool, List<Report> reports) implements StoredItem {
    /**
     * The amount of one resource on the newest node of one type.
     *
     * @param hardware the type's architecture and accelerators
     * @param stated what the catalog, the user data and the overlays gave. The report applies only while they still do
     * @param shortage set if the node had less than was declared
     */
    public record Report(
            String instanceType,
            String hardware,
            String resource,
            long stated,
            long reported,
            @Nullable Shortage shortage) {}

    /**
     * @param overlay the one that made the declaration; empty if the class's user data did
     * @param specDigest of the pool, its class and the DaemonSets. After a change to any, the declaration is tried again
     * @param until when it is tried again in any case
     */
    public record Shortage(String overlay, String specDigest, Instant until) {}

    public static String keyOf(String pool) {
        return "resources#" + pool;
    }

    @Override
    public String key() {
        return keyOf(pool);
    }
}
