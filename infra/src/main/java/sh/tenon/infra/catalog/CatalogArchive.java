package sh.tenon.infra.catalog;

import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.infra.Gzip;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The stored form of a catalog: {@link CatalogFile}'s JSON with a format version, gzipped.
 *
 * @param listPrices the on-demand prices that came from the price list, by type
 * @param listedAt when that was last read
 */
record CatalogArchive(Catalog catalog, Map<String, Double> listPrices, Instant listedAt) {
    private static final int FORMAT = 1;

    static byte[] pack(ObjectNode catalog) {
        return Gzip.pack(CatalogFile.JSON.writeValueAsBytes(catalog.put("Format", FORMAT)));
    }

    /** Empty if the bytes are damaged or of another format. The next refresh replaces them. */
    static Optional<CatalogArchive> unpack(byte[] bytes) {
        try (InputStream json = Gzip.open(bytes)) {
            JsonNode root = CatalogFile.JSON.readTree(json);
            if (root.path("Format").asInt(0) != FORMAT) return Optional.empty();
            Catalog catalog = CatalogFile.parse(root, "the stored catalog");
            var listPrices = new HashMap<String, Double>();
            for (JsonNode entry : root.path("InstanceTypes")) {
                if (entry.path("Listed").asBoolean(false) && InstanceTypeJson.canBeNode(entry))
                    listPrices.put(
                            entry.path("InstanceType").asString(),
                            entry.path("OnDemandPrice").asDouble());
            }
            return Optional.of(new CatalogArchive(
                    catalog, listPrices, Instant.parse(root.path("ListedAt").asString(Instant.EPOCH.toString()))));
        } catch (IOException | JacksonException | IllegalArgumentException | DateTimeParseException unreadable) {
            return Optional.empty();
        }
    }
}
