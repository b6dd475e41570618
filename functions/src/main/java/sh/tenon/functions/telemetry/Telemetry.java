package sh.tenon.functions.telemetry;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.reconcile.PassReport;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.PassStatus;
import sh.tenon.infra.queue.LifecycleEvents;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Reports the functions' work to operators: as log lines, as CloudWatch metrics embedded in those lines, and as
 * EventBridge events.
 */
public final class Telemetry {
    private static final String NAMESPACE = "Tenon";

    /** The stack's {@code Metrics} parameter: what is published to CloudWatch. */
    public enum Metrics {
        ALARMS,
        CLUSTERS,
        POOLS
    }

    /** Every one is a field of the log line. CloudWatch bills 0.30 USD a month for one that is published, by the hour. */
    private record Metric(String name, String unit, double value, boolean published) {}

    private final String stack;
    private final Metrics wanted;
    private final JsonLog log;
    private final LifecycleEvents events;

    public Telemetry(String stack, Metrics wanted, JsonLog log, LifecycleEvents events) {
        this.wanted = wanted;
        this.stack = stack;
        this.log = log;
        this.events = events;
    }

    public void passed(PassReport report, Duration took) {
        boolean failed = report.outcome() == PassReport.Outcome.FAILED;
        JsonLog.Level level =
                failed ? JsonLog.Level.ERROR : report.alarms().isEmpty() ? JsonLog.Level.INFO : JsonLog.Level.WARN;
        log.write(level, "pass", line -> {
            line.put("cluster", report.cluster())
                    .put("pass", report.passId())
                    .put(
                            "outcome",
                            report.outcome().name().toLowerCase(Locale.ROOT).replace('_', '-'))
                    .put("millis", took.toMillis())
                    .put("pendingPods", report.pendingPods());
            if (failed) report.problems().forEach(line.putArray("problems")::add);
            if (!report.alarms().isEmpty()) report.alarms().forEach(line.putArray("alarms")::add);
            if (failed || report.outcome() == PassReport.Outcome.DONE)
                embed(line, report.cluster(), metrics(report, failed));
        });
        if (wanted == Metrics.POOLS) report.pools().forEach(pool -> publish(report.cluster(), pool));
        recorded(report.cluster(), report.records());
    }

    public void crashed(String cluster, RuntimeException cause) {
        log.failure(
                "pass",
                cause,
                line -> embed(line.put("cluster", cluster).put("outcome", "failed"), cluster, List.of(failure(true))));
    }

    /** The records are in the trail already, so a failure to publish them fails nothing else. */
    public void recorded(String cluster, List<AuditRecord> records) {
        for (AuditRecord record : records) {
            log.write(JsonLog.Level.INFO, record.summary(), line -> {
                line.put("cluster", cluster)
                        .put("record", record.id())
                        .put("kind", record.kind().label())
                        .put("trigger", record.trigger());
                if (!record.passId().isEmpty()) line.put("pass", record.passId());
                record.claims().forEach(line.putArray("claims")::add);
                record.nodes().forEach(line.putArray("nodes")::add);
                record.instances().forEach(line.putArray("instances")::add);
            });
        }
        try {
            events.publish(cluster, records);
        } catch (PortFailure e) {
            log.failure("lifecycle events were lost", e, line -> line.put("cluster", cluster));
        }
    }

    private List<Metric> metrics(PassReport report, boolean failed) {
        boolean all = wanted != Metrics.ALARMS;
        int alarms = report.alarms().size();
        long waited = report.longestWait().toSeconds();
        var metrics = new ArrayList<>(List.of(
                failure(failed),
                new Metric("NeedsAttention", "Count", alarms, all || alarms > 0),
                new Metric("LongestWait", "Seconds", (double) waited, all || waited > 0)));
        // A pass that failed before it had counted would draw an empty cluster.
        if (!failed || report.nodes() > 0) {
            metrics.add(new Metric("Nodes", "Count", report.nodes(), all));
            metrics.add(new Metric("HourlyCost", "None", report.hourlyCost(), all));
        }
        return metrics;
    }

    /** A line of its own, since a line has one value for each dimension. */
    private void publish(String cluster, PassStatus.PoolSummary pool) {
        var metrics = new ArrayList<>(List.of(
                new Metric("Nodes", "Count", (double) pool.used().get(Resources.NODES), true),
                new Metric("HourlyCost", "None", pool.hourlyCost(), true)));
        pool.limits().entrySet().stream()
                .mapToDouble(limit ->
                        limit.getValue() == 0 ? 100 : 100.0 * pool.used().get(limit.getKey()) / limit.getValue())
                .max()
                .ifPresent(percent -> metrics.add(new Metric("LimitUsed", "Percent", percent, true)));
        log.write(
                JsonLog.Level.INFO,
                "pool",
                line -> embed(line.put("NodePool", pool.name()), cluster, metrics, "NodePool"));
    }

    private static Metric failure(boolean failed) {
        return new Metric("PassFailed", "Count", failed ? 1 : 0, true);
    }

    /** CloudWatch's embedded metric format. */
    private void embed(ObjectNode line, String cluster, List<Metric> metrics, String... moreDimensions) {
        line.put("Stack", stack).put("Cluster", cluster);
        ObjectNode directive = line.putObject("_aws")
                .put("Timestamp", log.clock().millis())
                .putArray("CloudWatchMetrics")
                .addObject()
                .put("Namespace", NAMESPACE);
        ArrayNode dimensions =
                directive.putArray("Dimensions").addArray().add("Stack").add("Cluster");
        List.of(moreDimensions).forEach(dimensions::add);
        ArrayNode definitions = directive.putArray("Metrics");
        for (Metric metric : metrics) {
            if (metric.published())
                definitions.addObject().put("Name", metric.name()).put("Unit", metric.unit());
            line.put(metric.name(), metric.value());
        }
    }
}
