package sh.tenon.lab.local;

import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;

/** An SQS event source mapping: batches, partial failures, and redelivery of whatever is not reported done. */
final class QueuePoller implements AutoCloseable {
    private final Layer layer;
    private final HostedFunction function;
    private final String queueArn;
    private final int batchSize;
    private final boolean partialFailures;
    private final Duration visibilityMargin;
    private final BooleanSupplier duplicating;
    private volatile boolean closed;

    /** It starts held. */
    QueuePoller(
            Layer layer, HostedFunction function, JsonNode mapping, Duration visibility, BooleanSupplier duplicating) {
        this.layer = layer;
        this.function = function;
        this.duplicating = duplicating;
        queueArn = Json.text(mapping, "/Queue");
        batchSize = mapping.path("BatchSize").asInt(10);
        partialFailures = Json.text(mapping, "/FunctionResponseTypes/0").equals("ReportBatchItemFailures");
        visibilityMargin = visibility.minus(function.declaredTimeout());
        hold(true);
        for (int i = 0; i < HostedFunction.MAX_SANDBOXES; i++) {
            Background.loop("poller", () -> !closed, this::poll);
        }
    }

    /** Holding returns once the batches under way are done. */
    void hold(boolean held) {
        layer.call("hold", queueArn, held);
    }

    /** A shortened function timeout shortens the visibility timeout in proportion. */
    void applyTimeout() {
        double share = (double) function.timeout().toMillis()
                / function.declaredTimeout().toMillis();
        layer.call(
                "visibility",
                queueArn,
                function.timeout().toSeconds() + (long) Math.ceil(share * visibilityMargin.toSeconds()));
    }

    void redeliver() {
        layer.call("redeliver", queueArn);
    }

    boolean busy(Duration within) {
        return layer.call("busy", queueArn, within.toSeconds()).asBoolean();
    }

    @Override
    public void close() {
        closed = true;
    }

    private void poll() {
        JsonNode records = layer.call("receive", queueArn, batchSize);
        if (records.isEmpty()) {
            return;
        }
        Set<String> done = Set.of();
        try {
            if (duplicating.getAsBoolean()) {
                deliver(records);
            }
            done = deliver(records);
        } finally {
            layer.call("settle", queueArn, done);
        }
    }

    /** The ids of the messages that were handled. A report that names an unknown one fails the whole batch. */
    private Set<String> deliver(JsonNode records) {
        Set<String> ids = records.valueStream()
                .map(record -> Json.text(record, "/messageId"))
                .collect(Collectors.toCollection(HashSet::new));
        String reply;
        try {
            reply = function.invoke(Json.of("Records", records).toString());
        } catch (LabFailure notedInItsLog) {
            return Set.of();
        }
        if (partialFailures) {
            for (JsonNode failure : Json.MAPPER.readTree(reply).path("batchItemFailures")) {
                if (!ids.remove(Json.text(failure, "/itemIdentifier"))) {
                    return Set.of();
                }
            }
        }
        return ids;
    }
}
