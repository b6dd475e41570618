package sh.tenon.infra.catalog;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The stored form of a catalog: {@link CatalogFile}'s JSON with a format version, gzipped. */
final class CatalogArchive {
    private static final int FORMAT = 1;

    private CatalogArchive() {}

    static byte[] pack(ObjectNode catalog) {
        var bytes = new ByteArrayOutputStream();
        try (var gzip = new GZIPOutputStream(bytes)) {
            gzip.write(CatalogFile.JSON.writeValueAsBytes(catalog.put("Format", FORMAT)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    /** Empty if the bytes are damaged or of another format. The next refresh replaces them. */
    static Optional<JsonNode> unpack(byte[] bytes) {
        try (var gzip = new GZIPInputStream(new ByteArrayInputStream(bytes))) {
            return Optional.of(CatalogFile.JSON.readTree(gzip))
                    .filter(root -> root.path("Format").asInt(0) == FORMAT);
        } catch (IOException | JacksonException unreadable) {
            return Optional.empty();
        }
    }
}
