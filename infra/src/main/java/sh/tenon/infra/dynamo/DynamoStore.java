package sh.tenon.infra.dynamo;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cost.CostHour;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.port.Store;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.infra.aws.AwsCalls;
import sh.tenon.infra.aws.AwsClients;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import software.amazon.awssdk.services.dynamodb.model.CancellationReason;
import software.amazon.awssdk.services.dynamodb.model.ConditionCheck;
import software.amazon.awssdk.services.dynamodb.model.Delete;
import software.amazon.awssdk.services.dynamodb.model.Put;
import software.amazon.awssdk.services.dynamodb.model.ReturnValue;
import software.amazon.awssdk.services.dynamodb.model.TransactWriteItem;
import software.amazon.awssdk.services.dynamodb.model.TransactWriteItemsRequest;
import software.amazon.awssdk.services.dynamodb.model.TransactionCanceledException;
import software.amazon.awssdk.services.dynamodb.model.Update;
import software.amazon.awssdk.services.dynamodb.model.UpdateItemRequest;

/** One cluster's {@link Store} in the stack's table. */
public final class DynamoStore implements Store {
    private static final String COMMIT = "dynamodb:TransactWriteItems";
    private static final String STILL_HELD = "#holder = :holder AND #token = :token";
    private static final String RELEASE = "SET #until = :never";
    private static final Map<String, String> LEASE_NAMES =
            Map.of("#holder", "holder", "#token", "token", "#until", "until");
    /** Reasons for a cancellation that say nothing against trying again. */
    private static final Set<String> PASSING =
            Set.of("None", "TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded");

    private final DynamoTable table;
    private final String cluster;
    private final AuditRows auditRows;
    private final Duration auditRetention;

    public DynamoStore(AwsClients aws, String table, String cluster, Duration auditRetention) {
        this(new DynamoTable(aws, table), cluster, auditRetention);
    }

    DynamoStore(DynamoTable table, String cluster, Duration auditRetention) {
        this.table = table;
        this.cluster = cluster;
        this.auditRows = new AuditRows(cluster);
        this.auditRetention = auditRetention;
    }

    /** A holder may acquire its own lease again, so a repeat after a lost reply does not lock it out. */
    @Override
    public Optional<Lease> acquire(String holder, Instant now, Duration term) {
        return updateLease(UpdateItemRequest.builder()
                        .updateExpression("SET #holder = :holder, #until = :until ADD #token :one")
                        .conditionExpression("attribute_not_exists(pk) OR #until <= :now OR #holder = :holder")
                        .expressionAttributeValues(Map.of(
                                ":holder", AttributeValue.fromS(holder),
                                ":until", DynamoTable.number(now.plus(term).toEpochMilli()),
                                ":now", DynamoTable.number(now.toEpochMilli()),
                                ":one", DynamoTable.number(1))))
                .map(row -> new Lease(holder, DynamoTable.number(row, "token")));
    }

    @Override
    public void release(Lease lease) {

        updateLease(UpdateItemRequest.builder()
                .updateExpression(RELEASE)
                .conditionExpression(STILL_HELD)
                .expressionAttributeValues(releasedBy(lease)));
    }

    @Override
    public List<Stored> items() {
        var items = new ArrayList<Stored>();
        table.partition(ItemRows.PREFIX + cluster)
                .forEachRemaining(row -> ItemRows.read(row).ifPresent(items::add));
        return items;
    }

    @Override
    public Optional<Stored> item(String key) {
        return table.get(ItemRows.PREFIX + cluster, key).flatMap(ItemRows::read);
    }

    @Override
    public Result commit(List<Write> writes, List<AuditRecord> audit, @Nullable Lease fence) {
        return transact(writes, audit, fence == null ? null : check(fence));
    }

    @Override
    public Result commitAndRelease(List<Write> writes, List<AuditRecord> audit, Lease lease) {
        Update release = Update.builder()
                .tableName(table.name())
                .key(leaseKey())
                .updateExpression(RELEASE)
                .conditionExpression(STILL_HELD)
                .expressionAttributeNames(LEASE_NAMES)
                .expressionAttributeValues(releasedBy(lease))
                .build();
        return transact(
                writes, audit, TransactWriteItem.builder().update(release).build());
    }

    @Override
    public void archive(List<CostHour> hours) {
        table.putAll(hours.stream()
                .map(hour -> CostHistory.row(cluster, hour, auditRetention))
                .toList());
    }

    /**
     * The trail's index is written first, since it can be larger than a transaction: an entry whose record never follows
     * is passed over by readers. Every attempt has the same token, so a transaction whose reply was lost is not applied
     * twice, nor mistaken for a conflict.
     */
    private Result transact(List<Write> writes, List<AuditRecord> audit, @Nullable TransactWriteItem fence) {
        if (writes.size() + audit.size() > MAX_COMMIT_SIZE) {
            throw new IllegalArgumentException("A commit holds %d writes and records; the most is %d"
                    .formatted(writes.size() + audit.size(), MAX_COMMIT_SIZE));
        }
        var actions = new ArrayList<TransactWriteItem>();
        if (fence != null) actions.add(fence);
        writes.forEach(write -> actions.add(action(write)));
        for (AuditRecord record : audit) {
            Put put = Put.builder()
                    .tableName(table.name())
                    .item(auditRows.record(record, auditRetention))
                    .build();
            actions.add(TransactWriteItem.builder().put(put).build());
        }
        if (actions.isEmpty()) return Result.COMMITTED;
        table.putAll(auditRows.index(audit, auditRetention));

        var request = TransactWriteItemsRequest.builder()
                .transactItems(actions)
                .clientRequestToken(UUID.randomUUID().toString())
                .build();
        for (int attempt = 1; ; attempt++) {
            try {
                AwsCalls.call(COMMIT, () -> table.client().transactWriteItems(request));
                return Result.COMMITTED;
            } catch (PortFailure failure) {
                if (failure.getCause() instanceof TransactionCanceledException cancelled) {
                    List<String> codes = cancelled.cancellationReasons().stream()
                            .map(CancellationReason::code)
                            .map(code -> requireNonNullElse(code, "None"))
                            .toList();
                    int refused = codes.indexOf("ConditionalCheckFailed");
                    if (refused >= 0) return fence != null && refused == 0 ? Result.LEASE_LOST : Result.CONFLICT;
                    if (!PASSING.containsAll(codes)) throw failure;
                } else if (failure.kind() != PortFailure.Kind.THROTTLED
                        && !AwsCalls.code(failure).equals("TransactionInProgressException")) {
                    throw failure;
                }
                DynamoTable.giveWay(COMMIT, attempt);
            }
        }
    }

    private TransactWriteItem action(Write write) {
        boolean absent = write.expectedVersion() == 0;
        String condition = absent ? "attribute_not_exists(#version)" : "#version = :version";
        Map<String, String> names = Map.of("#version", ItemRows.VERSION);
        Map<String, AttributeValue> values =
                absent ? null : Map.of(":version", DynamoTable.number(write.expectedVersion()));
        if (write.item() == null) {
            return TransactWriteItem.builder()
                    .delete(Delete.builder()
                            .tableName(table.name())
                            .key(DynamoTable.key(ItemRows.PREFIX + cluster, write.key()))
                            .conditionExpression(condition)
                            .expressionAttributeNames(names)
                            .expressionAttributeValues(values)
                            .build())
                    .build();
        }
        return TransactWriteItem.builder()
                .put(Put.builder()
                        .tableName(table.name())
                        .item(ItemRows.write(cluster, write.key(), write.item(), write.expectedVersion() + 1))
                        .conditionExpression(condition)
                        .expressionAttributeNames(names)
                        .expressionAttributeValues(values)
                        .build())
                .build();
    }

    private TransactWriteItem check(Lease fence) {
        return TransactWriteItem.builder()
                .conditionCheck(ConditionCheck.builder()
                        .tableName(table.name())
                        .key(leaseKey())
                        .conditionExpression(STILL_HELD)
                        .expressionAttributeNames(Map.of("#holder", "holder", "#token", "token"))
                        .expressionAttributeValues(heldBy(fence))
                        .build())
                .build();
    }

    /** The lease's row as it now is; empty if the condition did not hold. */
    private Optional<Map<String, AttributeValue>> updateLease(UpdateItemRequest.Builder update) {
        UpdateItemRequest request = update.tableName(table.name())
                .key(leaseKey())
                .expressionAttributeNames(LEASE_NAMES)
                .returnValues(ReturnValue.ALL_NEW)
                .build();
        for (int attempt = 1; ; attempt++) {
            try {
                return AwsCalls.find(
                        "dynamodb:UpdateItem",
                        () -> table.client().updateItem(request).attributes(),
                        "ConditionalCheckFailedException");
            } catch (PortFailure failure) {
                // A commit that is checking its fence holds the row for a moment.
                if (!AwsCalls.code(failure).equals("TransactionConflictException")) throw failure;
                DynamoTable.giveWay("dynamodb:UpdateItem", attempt);
            }
        }
    }

    private Map<String, AttributeValue> leaseKey() {
        return DynamoTable.key("lease#" + cluster, "lease");
    }

    private static Map<String, AttributeValue> heldBy(Lease lease) {
        return Map.of(":holder", AttributeValue.fromS(lease.holder()), ":token", DynamoTable.number(lease.token()));
    }

    private static Map<String, AttributeValue> releasedBy(Lease lease) {
        var values = new HashMap<>(heldBy(lease));
        values.put(":never", DynamoTable.number(0));
        return values;
    }
}
