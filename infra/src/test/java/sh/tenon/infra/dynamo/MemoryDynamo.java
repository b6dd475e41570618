package sh.tenon.infra.dynamo;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import software.amazon.awssdk.services.dynamodb.DynamoDbClient;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import software.amazon.awssdk.services.dynamodb.model.BatchGetItemRequest;
import software.amazon.awssdk.services.dynamodb.model.BatchGetItemResponse;
import software.amazon.awssdk.services.dynamodb.model.BatchWriteItemRequest;
import software.amazon.awssdk.services.dynamodb.model.BatchWriteItemResponse;
import software.amazon.awssdk.services.dynamodb.model.GetItemRequest;
import software.amazon.awssdk.services.dynamodb.model.GetItemResponse;
import software.amazon.awssdk.services.dynamodb.model.KeysAndAttributes;
import software.amazon.awssdk.services.dynamodb.model.PutItemRequest;
import software.amazon.awssdk.services.dynamodb.model.PutItemResponse;
import software.amazon.awssdk.services.dynamodb.model.QueryRequest;
import software.amazon.awssdk.services.dynamodb.model.QueryResponse;
import software.amazon.awssdk.services.dynamodb.model.TransactWriteItem;
import software.amazon.awssdk.services.dynamodb.model.TransactWriteItemsRequest;
import software.amazon.awssdk.services.dynamodb.model.TransactWriteItemsResponse;
import software.amazon.awssdk.services.dynamodb.model.WriteRequest;

/**
 * Enough of DynamoDB to count what is read and to misbehave on request. It tests no condition: the expressions are
 * checked on the emulator, in the lab. It has no Scan.
 */
final class MemoryDynamo implements DynamoDbClient {
    final Map<String, NavigableMap<String, Map<String, AttributeValue>>> partitions = new HashMap<>();
    final Deque<RuntimeException> transactionFailures = new ArrayDeque<>();
    final List<TransactWriteItemsRequest> transactions = new ArrayList<>();
    /** How many keys of a batch are served at a time; the rest come back as unprocessed. */
    int batchShare = Integer.MAX_VALUE;

    int requests;
    int rowsRead;

    DynamoTable table() {
        return new DynamoTable(() -> this, "table");
    }

    synchronized void store(Map<String, AttributeValue> row) {
        partitions
                .computeIfAbsent(row.get("pk").s(), key -> new TreeMap<>())
                .put(row.get("sk").s(), row);
    }

    private NavigableMap<String, Map<String, AttributeValue>> partition(AttributeValue key) {
        return partitions.getOrDefault(key.s(), new TreeMap<>());
    }

    @Override
    public synchronized QueryResponse query(QueryRequest request) {
        requests++;
        Map<String, AttributeValue> values = request.expressionAttributeValues();
        var range = partition(values.get(":pk"));
        if (values.containsKey(":from"))
            range = range.subMap(
                    values.get(":from").s(), true, values.get(":to").s(), true);
        if (Boolean.FALSE.equals(request.scanIndexForward())) range = range.descendingMap();
        if (request.hasExclusiveStartKey())
            range = range.tailMap(request.exclusiveStartKey().get("sk").s(), false);
        int limit = requireNonNullElse(request.limit(), 1000);
        var page = new ArrayList<Map<String, AttributeValue>>();
        for (var rows = range.values().iterator(); rows.hasNext() && page.size() < limit; ) page.add(rows.next());
        rowsRead += page.size();
        return QueryResponse.builder()
                .items(page.stream()
                        .filter(row -> !values.containsKey(":ending")
                                || row.get("endings")
                                        .ss()
                                        .contains(values.get(":ending").s()))
                        .toList())
                .lastEvaluatedKey(page.size() == limit ? page.get(limit - 1) : null)
                .build();
    }

    @Override
    public synchronized BatchGetItemResponse batchGetItem(BatchGetItemRequest request) {
        requests++;
        KeysAndAttributes asked = request.requestItems().get("table");
        assertThat(asked.keys().stream().map(key -> key.get("sk").s()))
                .hasSizeBetween(1, 100)
                .doesNotHaveDuplicates();
        var found = new ArrayList<>(asked.keys().stream()
                .limit(batchShare)
                .map(key -> partition(key.get("pk")).get(key.get("sk").s()))
                .filter(Objects::nonNull)
                .toList());
        Collections.reverse(found);
        rowsRead += found.size();
        var left = asked.keys().stream().skip(batchShare).toList();
        return BatchGetItemResponse.builder()
                .responses(Map.of("table", found))
                .unprocessedKeys(
                        left.isEmpty()
                                ? Map.of()
                                : Map.of("table", asked.toBuilder().keys(left).build()))
                .build();
    }

    @Override
    public synchronized BatchWriteItemResponse batchWriteItem(BatchWriteItemRequest request) {
        requests++;
        List<WriteRequest> writes = request.requestItems().get("table");
        assertThat(writes.stream()
                        .map(write -> write.putRequest().item())
                        .map(row -> row.get("pk").s() + " " + row.get("sk").s()))
                .hasSizeBetween(1, 25)
                .doesNotHaveDuplicates();
        writes.stream()
                .limit(batchShare)
                .forEach(write -> store(write.putRequest().item()));
        var left = writes.stream().skip(batchShare).toList();
        return BatchWriteItemResponse.builder()
                .unprocessedItems(left.isEmpty() ? Map.of() : Map.of("table", left))
                .build();
    }

    @Override
    public synchronized TransactWriteItemsResponse transactWriteItems(TransactWriteItemsRequest request) {
        requests++;
        transactions.add(request);
        if (!transactionFailures.isEmpty()) throw transactionFailures.remove();
        request.transactItems().stream()
                .map(TransactWriteItem::put)
                .filter(Objects::nonNull)
                .forEach(put -> store(put.item()));
        return TransactWriteItemsResponse.builder().build();
    }

    @Override
    public synchronized GetItemResponse getItem(GetItemRequest request) {
        requests++;
        return GetItemResponse.builder()
                .item(partition(request.key().get("pk"))
                        .get(request.key().get("sk").s()))
                .build();
    }

    @Override
    public PutItemResponse putItem(PutItemRequest request) {
        store(request.item());
        return PutItemResponse.builder().build();
    }

    @Override
    public String serviceName() {
        return SERVICE_NAME;
    }

    @Override
    public void close() {}
}
