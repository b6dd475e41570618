package sh.tenon.infra.dynamo;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import sh.tenon.core.port.Store;
import sh.tenon.core.state.Booking;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.core.state.ConsolidationCursor;
import sh.tenon.core.state.DisruptionBackoff;
import sh.tenon.core.state.DriftProgress;
import sh.tenon.core.state.Launch;
import sh.tenon.core.state.LoadHistory;
import sh.tenon.core.state.MetricsState;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;
import sh.tenon.core.state.PoolHealth;
import sh.tenon.core.state.PoolSeen;
import sh.tenon.core.state.SavedLookups;
import sh.tenon.core.state.Shortfall;
import sh.tenon.core.state.SleepState;
import sh.tenon.core.state.StoredItem;
import sh.tenon.core.state.UnavailableOfferings;
import sh.tenon.core.state.WorkloadHealth;
import sh.tenon.core.state.cost.BilledNode;
import sh.tenon.core.state.cost.CostMeter;
import sh.tenon.core.state.observed.ObservedCapacity;
import sh.tenon.core.state.observed.ObservedDevices;
import sh.tenon.core.state.observed.ObservedResources;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;

/**
 * Converts a cluster's stored items, such as claims and moves, to and from DynamoDB rows. Each kind of item has a fixed
 * name in its row.
 */
final class ItemRows {
    static final String VERSION = "version";
    /** Only claims have it, so the index on it holds nothing else. */
    static final String INSTANCE_ID = "instanceId";

    static final String PREFIX = "state#";
    /** A write is billed by the kilobyte, and every pass reads all of these rows. */
    private static final int PLAIN_BYTES = 800;

    /** By the {@code kind} attribute of their rows. The keys are stored, and stay as they are when a class is renamed. */
    static final Map<String, Class<? extends StoredItem>> KINDS = Map.ofEntries(
            Map.entry("Claim", NodeClaim.class),
            Map.entry("Launch", Launch.class),
            Map.entry("Outage", UnavailableOfferings.class),
            Map.entry("PoolHealth", PoolHealth.class),
            Map.entry("ObservedCapacity", ObservedCapacity.class),
            Map.entry("ObservedDevices", ObservedDevices.class),
            Map.entry("ObservedResources", ObservedResources.class),
            Map.entry("PassStatus", PassStatus.class),
            Map.entry("Controls", ClusterSettings.class),
            Map.entry("Move", Move.class),
            Map.entry("Hold", DisruptionBackoff.class),
            Map.entry("Rollout", DriftProgress.class),
            Map.entry("Survey", ConsolidationCursor.class),
            Map.entry("Shortfall", Shortfall.class),
            Map.entry("WorkloadHealth", WorkloadHealth.class),
            Map.entry("PoolSeen", PoolSeen.class),
            Map.entry("Sleep", SleepState.class),
            Map.entry("Booking", Booking.class),
            Map.entry("LoadHistory", LoadHistory.class),
            Map.entry("MetricsState", MetricsState.class),
            Map.entry("CostMeter", CostMeter.class),
            Map.entry("BilledNode", BilledNode.class),
            Map.entry("SavedLookups", SavedLookups.class));

    private static final Map<Class<?>, String> NAMES =
            KINDS.entrySet().stream().collect(Collectors.toUnmodifiableMap(Map.Entry::getValue, Map.Entry::getKey));

    private ItemRows() {}

    static String kindOf(Class<?> type) {
        return requireNonNull(NAMES.get(type), () -> type + " has no stored kind");
    }

    static Map<String, AttributeValue> write(String cluster, String key, StoredItem item, long version) {
        Map<String, AttributeValue> row = DynamoTable.key(PREFIX + cluster, key);
        row.put("kind", AttributeValue.fromS(kindOf(item.getClass())));
        row.put(VERSION, DynamoTable.number(version));
        if (item instanceof NodeClaim claim && !claim.instanceId().isEmpty()) {
            row.put(INSTANCE_ID, AttributeValue.fromS(claim.instanceId()));
        }
        StoredJson.write(item, row, PLAIN_BYTES);
        return row;
    }

    /** Empty for a kind that a later version added within this format. */
    static Optional<Store.Stored> read(Map<String, AttributeValue> row) {
        StoredJson.checkFormat(row);
        return Optional.ofNullable(KINDS.get(DynamoTable.text(row, "kind")))
                .map(kind -> new Store.Stored(StoredJson.read(row, kind), DynamoTable.number(row, VERSION)));
    }
}
