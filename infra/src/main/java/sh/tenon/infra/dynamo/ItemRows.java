package sh.tenon.infra.dynamo;

import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.port.Store;
import sh.tenon.core.state.Claim;
import sh.tenon.core.state.Item;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;

/** A cluster's items as rows. A row's {@code kind} is the simple name of its record. */
final class ItemRows {
    static final String VERSION = "version";
    /** Only claims have it, so the index on it holds nothing else. */
    static final String INSTANCE_ID = "instanceId";

    static final String PREFIX = "state#";
    /** A write is billed by the kilobyte, and every pass reads all of these rows. */
    private static final int PLAIN_BYTES = 800;

    private static final Map<String, Class<? extends Item>> KINDS = Stream.of(Item.class.getPermittedSubclasses())
            .collect(Collectors.toUnmodifiableMap(Class::getSimpleName, kind -> kind.asSubclass(Item.class)));

    private ItemRows() {}

    static Map<String, AttributeValue> write(String cluster, String key, Item item, long version) {
        Map<String, AttributeValue> row = Table.key(PREFIX + cluster, key);
        row.put("kind", AttributeValue.fromS(item.getClass().getSimpleName()));
        row.put(VERSION, Table.number(version));
        if (item instanceof Claim claim && !claim.instanceId().isEmpty()) {
            row.put(INSTANCE_ID, AttributeValue.fromS(claim.instanceId()));
        }
        StoredJson.write(item, row, PLAIN_BYTES);
        return row;
    }

    /** Empty for a kind that a later version added within this format. */
    static Optional<Store.Stored> read(Map<String, AttributeValue> row) {
        StoredJson.checkFormat(row);
        return Optional.ofNullable(KINDS.get(Table.text(row, "kind")))
                .map(kind -> new Store.Stored(StoredJson.read(row, kind), Table.number(row, VERSION)));
    }
}
