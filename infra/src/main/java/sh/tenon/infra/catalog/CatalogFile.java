package sh.tenon.infra.catalog;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.stream.Collectors;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.catalog.InstanceType;
import tools.jackson.core.JacksonException;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * A catalog as JSON: a {@code Region}, and {@code InstanceTypes} as {@code aws ec2 describe-instance-types} prints them,
 * each with {@code Zones} and an {@code OnDemandPrice} added. Spot prices are modelled unless types have
 * {@code SpotPrices}, by zone.
 */
public final class CatalogFile {
    static final JsonMapper JSON = JsonMapper.builder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .build();
    private static final int MAX_MIB = 32;
    private static final int MAX_FAULTS_SHOWN = 10;

    private CatalogFile() {}

    private static final class Bundled {
        static final Catalog CATALOG = parse(bundledJson(), "the bundled catalog");
    }

    /** us-east-1 at the list prices of July 2026. */
    public static Catalog bundled() {
        return Bundled.CATALOG;
    }

    /** @throws IllegalArgumentException if the file is no catalog; the message names the file, the place and the remedy */
    public static Catalog read(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes((MAX_MIB << 20) + 1);
            if (bytes.length > MAX_MIB << 20) {
                throw new IllegalArgumentException("%s: a catalog may have at most %d MiB".formatted(file, MAX_MIB));
            }
            return parse(JSON.readTree(bytes), file.toString());
        } catch (NoSuchFileException e) {
            throw new IllegalArgumentException(file + ": there is no such catalog file", e);
        } catch (IOException e) {
            throw new IllegalArgumentException(file + ": the catalog cannot be read: " + e.getMessage(), e);
        } catch (JacksonException e) {
            TokenStreamLocation at = e.getLocation();
            throw new IllegalArgumentException(
                    "%s%s: the catalog is not valid JSON: %s"
                            .formatted(
                                    file,
                                    at == null ? "" : ":" + at.getLineNr(),
                                    e.getOriginalMessage().lines().findFirst().orElse("")),
                    e);
        }
    }

    static JsonNode bundledJson() {
        try (InputStream in = requireNonNull(CatalogFile.class.getResourceAsStream("ec2-us-east-1.json"))) {
            return JSON.readTree(in);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static Catalog parse(JsonNode root, String source) {
        JsonNode entries = root.path("InstanceTypes");
        if (!entries.isArray() || !root.path("Region").isString()) {
            throw new IllegalArgumentException(
                    source
                            + ": a catalog is a JSON object with a Region and a list of InstanceTypes, and this lacks one of them");
        }
        if (entries.isEmpty()) throw new IllegalArgumentException(source + ": its list of InstanceTypes is empty");
        boolean modelled = entries.valueStream().noneMatch(entry -> entry.has("SpotPrices"));
        var types = new HashMap<String, InstanceType>();
        var faults = new ArrayList<String>();
        for (int i = 0; i < entries.size(); i++) {
            JsonNode entry = entries.get(i);
            try {
                if (!InstanceTypeJson.canBeNode(entry)) continue;
                InstanceType type = InstanceTypeJson.read(entry, modelled);
                if (types.put(type.name(), type) != null)
                    throw new IllegalArgumentException("it is listed twice; keep one");
            } catch (IllegalArgumentException e) {
                faults.add("%s: InstanceTypes[%d] (%s): %s"
                        .formatted(source, i, entry.path("InstanceType").asString("unnamed"), e.getMessage()));
            }
        }
        if (!faults.isEmpty()) {
            int more = faults.size() - MAX_FAULTS_SHOWN;
            throw new IllegalArgumentException(
                    faults.stream().limit(MAX_FAULTS_SHOWN).collect(Collectors.joining("\n"))
                            + (more > 0 ? "\nand " + more + " more" : ""));
        }
        return new Catalog(
                root.path("Region").asString(),
                List.copyOf(types.values()),
                modelled,
                root.path("Notes").valueStream().map(note -> note.asString("")).toList());
    }
}
