package sh.tenon.infra.dynamo;

import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import sh.tenon.core.metrics.Sample;
import sh.tenon.core.metrics.SampleStore;
import sh.tenon.infra.aws.AwsClients;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;

/** Each cluster's sample for the Prometheus endpoint, a row for each part. It is not under {@code state#}, all of which every pass reads. */
public final class DynamoSamples implements SampleStore {
    private static final String PREFIX = "metrics#";

    /** Passes renew the rows, so only those of a disconnected cluster or of an endpoint that was turned off expire. */
    private static final Duration RETENTION = Duration.ofDays(7);

    private final DynamoTable table;
    private final InstantSource clock;

    public DynamoSamples(AwsClients aws, String table, InstantSource clock) {
        this(new DynamoTable(aws, table), clock);
    }

    DynamoSamples(DynamoTable table, InstantSource clock) {
        this.table = table;
        this.clock = clock;
    }

    @Override
    public void write(String cluster, Map<Integer, Sample> parts) {
        var rows = new ArrayList<Map<String, AttributeValue>>();
        parts.forEach((number, part) -> {
            Map<String, AttributeValue> row = DynamoTable.key(PREFIX + cluster, number.toString());
            row.put(
                    AuditRows.EXPIRES_AT,
                    DynamoTable.number(clock.instant().plus(RETENTION).getEpochSecond()));
            StoredJson.write(part, row, 0);
            rows.add(row);
        });
        table.putAll(rows);
    }

    /** Empty until a pass has written one. */
    public List<Sample> read(String cluster) {
        var parts = new ArrayList<Sample>();
        table.partition(PREFIX + cluster).forEachRemaining(row -> parts.add(StoredJson.read(row, Sample.class)));
        return parts;
    }
}
