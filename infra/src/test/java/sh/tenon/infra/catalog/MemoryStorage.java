package sh.tenon.infra.catalog;

import java.util.Optional;

final class MemoryStorage implements CatalogStorage {
    private byte[] stored;

    @Override
    public Optional<byte[]> load() {
        return Optional.ofNullable(stored);
    }

    @Override
    public void save(byte[] bytes) {
        stored = bytes;
    }
}
