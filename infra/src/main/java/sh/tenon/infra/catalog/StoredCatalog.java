package sh.tenon.infra.catalog;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.catalog.InstanceType;
import sh.tenon.core.catalog.SpotModel;
import sh.tenon.core.port.PortFailure;
import sh.tenon.infra.aws.AwsClients;

/**
 * The catalog that the last refresh stored. Until there is one, it is the bundled types and prices in the zones that
 * sell them here. The same instance is given for as long as the stored bytes stay the same.
 */
public final class StoredCatalog implements Supplier<Catalog> {
    private static final Duration OLD_PRICES = Duration.ofDays(2);
    private static final Duration RECHECK = Duration.ofMinutes(15);
    private static final Duration RECHECK_BEFORE_FIRST_REFRESH = Duration.ofMinutes(1);

    private final AwsClients aws;
    private final CatalogStorage storage;
    private final InstantSource clock;
    private @Nullable Catalog current;
    private byte[] currentBytes = {};
    private Instant recheckAt = Instant.MIN;

    public StoredCatalog(AwsClients aws, CatalogStorage storage, InstantSource clock) {
        this.aws = aws;
        this.storage = storage;
        this.clock = clock;
    }

    @Override
    public synchronized Catalog get() {
        Instant now = clock.instant();
        if (current != null && now.isBefore(recheckAt)) return current;
        try {
            byte[] bytes = storage.load().orElse(new byte[0]);
            if (current == null || !Arrays.equals(bytes, currentBytes)) {
                current = CatalogArchive.unpack(bytes)
                        .map(CatalogArchive::catalog)
                        .orElseGet(this::bundledHere);
                currentBytes = bytes;
            }
        } catch (PortFailure e) {
            // Prices that are a few minutes older are no reason to stop launching.
            if (current == null) throw e;
        }
        recheckAt = now.plus(currentBytes.length == 0 ? RECHECK_BEFORE_FIRST_REFRESH : RECHECK);
        return current;
    }

    /** What makes the catalog less than current and complete, in sentences. */
    public synchronized List<String> shortcomings() {
        var notes = new ArrayList<>(get().notes());
        CatalogArchive.unpack(currentBytes)
                .map(CatalogArchive::listedAt)
                .filter(listed ->
                        listed.isAfter(Instant.EPOCH) && listed.plus(OLD_PRICES).isBefore(clock.instant()))
                .ifPresent(listed ->
                        notes.add("On-demand prices were last read at " + listed.truncatedTo(ChronoUnit.MINUTES)));
        return notes;
    }

    /** Zone names differ between accounts, so even us-east-1 has to be asked. */
    private Catalog bundledHere() {
        Map<String, SortedSet<String>> zones = new Ec2Offers(aws).zones();
        var types = new ArrayList<InstanceType>();
        for (InstanceType type : CatalogFile.bundled().types()) {
            if (!zones.containsKey(type.name())) continue;
            List<String> here = List.copyOf(zones.get(type.name()));
            types.add(type.withZones(here)
                    .withSpotPrices(
                            type.spotPrices().isEmpty()
                                    ? Map.of()
                                    : SpotModel.prices(type.family(), type.onDemandPrice(), here)));
        }
        return new Catalog(
                aws.region(),
                types,
                true,
                List.of(
                        "The catalog has not been refreshed yet: types and on-demand prices are the bundled ones of us-east-1, and spot prices are modelled"));
    }
}
