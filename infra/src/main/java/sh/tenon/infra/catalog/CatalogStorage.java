package sh.tenon.infra.catalog;

import java.util.Optional;

/** Where a stack keeps its catalog between refreshes. Failures are {@code PortFailure}s. */
public interface CatalogStorage {
    /** Empty until the first refresh. */
    Optional<byte[]> load();

    void save(byte[] bytes);
}
