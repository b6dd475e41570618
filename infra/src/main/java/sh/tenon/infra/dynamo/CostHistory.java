package sh.tenon.infra.dynamo;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Map;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import sh.tenon.core.cost.CostHour;
import sh.tenon.core.cost.CostReport;
import sh.tenon.core.cost.Grouping;
import sh.tenon.core.cost.Period;
import sh.tenon.core.state.cost.CostMeter;
import sh.tenon.infra.aws.AwsClients;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import software.amazon.awssdk.services.dynamodb.model.QueryRequest;

/**
 * One cluster's hourly totals of cost. An hour that has ended is one row, filed beside the audit trail under the time at
 * which it starts. The hour that is under way is in the cluster's {@link CostMeter}.
 */
public final class CostHistory {
    private static final int PLAIN_BYTES = 800;

    private final DynamoTable table;
    private final String cluster;
    private final InstantSource clock;

    public CostHistory(AwsClients aws, String table, String cluster, InstantSource clock) {
        this(new DynamoTable(aws, table), cluster, clock);
    }

    CostHistory(DynamoTable table, String cluster, InstantSource clock) {
        this.table = table;
        this.cluster = cluster;
        this.clock = clock;
    }

    static Map<String, AttributeValue> row(String cluster, CostHour hour, Duration retention) {
        Map<String, AttributeValue> row =
                DynamoTable.key(partition(cluster), AuditRows.time(hour.period().from()));
        row.put(
                AuditRows.EXPIRES_AT,
                DynamoTable.number(hour.end().plus(retention).getEpochSecond()));
        StoredJson.write(hour, row, PLAIN_BYTES);
        return row;
    }

    /** Covers the whole hours that the period touches. It must have begun. */
    public CostReport report(Instant since, Instant until, Grouping grouping) {
        Instant now = clock.instant();
        Period period = CostReport.wholeHours(since, until, now);
        // The meter is read first. An hour is archived before the meter moves on, so each hour is then in one or the
        // other.
        CostHour open = table.get(ItemRows.PREFIX + cluster, CostMeter.KEY)
                .map(row -> StoredJson.read(row, CostMeter.class).hour())
                .orElse(null);
        var rows = table.query(QueryRequest.builder()
                .keyConditionExpression("pk = :pk AND sk BETWEEN :from AND :to")
                .expressionAttributeValues(Map.of(
                        ":pk", AttributeValue.fromS(partition(cluster)),
                        ":from", AttributeValue.fromS(AuditRows.time(period.from())),
                        ":to",
                                AttributeValue.fromS(
                                        AuditRows.time(period.until().minusNanos(1)))))
                .consistentRead(true));
        Stream<CostHour> archived = StreamSupport.stream(
                        Spliterators.spliteratorUnknownSize(rows, Spliterator.ORDERED), false)
                // DynamoDB takes days to delete what has expired.
                .filter(row -> DynamoTable.number(row, AuditRows.EXPIRES_AT) > now.getEpochSecond())
                .map(row -> StoredJson.read(row, CostHour.class));
        return CostReport.of(period, grouping, archived, open, now);
    }

    private static String partition(String cluster) {
        return "audit#" + cluster + "#cost";
    }
}
