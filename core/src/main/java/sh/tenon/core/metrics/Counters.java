package sh.tenon.core.metrics;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.MetricsState;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.Termination;

/**
 * Adds a pass's audit records to the stored counters. Only passes count. The router also starts terminations, so a
 * disruption is counted when its instance has gone, which a pass records.
 */
final class Counters {
    private static final String POOL = "nodepool";
    private static final String REASON = "reason";

    /** Karpenter's names for the causes that it has under another. */
    private static final Map<String, String> REASONS = Map.of(
            "spot-interruption", "spot_interrupted",
            "reservation-ended", "capacity_reservation_interrupted",
            "maintenance", "scheduled_change",
            "impaired", "instance_status",
            "instance-gone", "instance_terminated",
            "never-registered", "registration_timeout",
            "rebalanced", "rebalance_recommendation");

    /** By each series with a value of zero. */
    private final Map<MetricsState.Series, Long> totals = new LinkedHashMap<>();

    private Counters() {}

    /** @param state as the records have left it */
    static List<MetricsState.Series> after(
            List<MetricsState.Series> before, List<AuditRecord> records, StoredState state) {
        var counters = new Counters();
        before.forEach(counters::add);
        records.stream().filter(record -> !record.pools().isEmpty()).forEach(record -> counters.count(record, state));
        List<String> emptied = records.stream()
                .filter(record -> record.kind() == AuditRecord.Kind.TERMINATION
                        && record.trigger().equals(Termination.Cause.EMPTY.label()))
                .flatMap(record -> record.pools().stream())
                .distinct()
                .toList();
        // As in Karpenter, the empty nodes that go together are one decision.
        if (!emptied.isEmpty()) counters.decided(emptied, "delete", "empty", "empty");
        return counters.totals.entrySet().stream()
                .map(total -> new MetricsState.Series(
                        total.getKey().name(), total.getKey().labels(), total.getValue()))
                .toList();
    }

    /** Without those of pools that have gone with all their nodes, which would otherwise pile up. */
    static List<MetricsState.Series> pruned(List<MetricsState.Series> counters, Snapshot snapshot) {
        return counters.stream()
                .filter(series -> {
                    String pool = series.labels().get(POOL);
                    return pool == null
                            || snapshot.pool(pool).isPresent()
                            || !snapshot.claimsOf(pool).isEmpty();
                })
                .toList();
    }

    private void count(AuditRecord record, StoredState state) {
        String pool = record.pools().get(0);
        int claims = record.claims().size();
        switch (record.kind()) {
            case LAUNCH -> {
                boolean replaces = Stream.of(Termination.Cause.values())
                        .anyMatch(cause -> cause.label().equals(record.trigger()));
                add(Metric.KARPENTER_NODECLAIMS_CREATED_TOTAL.series(
                        Map.of(POOL, pool, REASON, replaces ? reason(record) : "provisioned"), claims));
            }
            case LAUNCH_FAILED -> {
                add(Metric.TENON_NODECLAIMS_LAUNCH_FAILED_TOTAL.series(Map.of(POOL, pool), claims));
                add(Metric.KARPENTER_NODECLAIMS_TERMINATED_TOTAL.series(Map.of(POOL, pool), claims));
            }
            case REGISTERED ->
                record.claims().stream()
                        .flatMap(name -> state.claim(name).stream())
                        .forEach(claim -> add(Metric.KARPENTER_NODES_CREATED_TOTAL.series(
                                Map.of(POOL, pool, "zone", claim.zone()), 1)));
            case TERMINATED -> {
                AuditRecord.Option node = record.choice();
                if (node == null) return;
                add(Metric.KARPENTER_NODES_TERMINATED_TOTAL.series(
                        Map.of(POOL, pool, "zone", node.zone()), record.nodes().size()));
                add(Metric.KARPENTER_NODECLAIMS_TERMINATED_TOTAL.series(
                        Map.of(POOL, pool, "zone", node.zone(), "capacity_type", node.capacityType()), claims));
                add(Metric.KARPENTER_NODECLAIMS_DISRUPTED_TOTAL.series(
                        Map.of(POOL, pool, REASON, reason(record), "capacity_type", node.capacityType()), claims));
            }
            case MOVE -> {
                if (!"started".equals(record.details().get("step"))) return;
                boolean replaces = state.all(Move.class).stream()
                        .anyMatch(move -> move.id().equals(record.details().get("move")) && move.replacements() > 0);
                boolean consolidates = record.trigger().equals(Termination.Cause.UNDERUTILIZED.label());
                decided(
                        record.pools(),
                        replaces ? "replace" : "delete",
                        reason(record),
                        !consolidates ? "" : claims > 1 ? "multi" : "single");
            }
            default -> {}
        }
    }

    private void decided(List<String> pools, String decision, String reason, String type) {
        var labels = new TreeMap<>(Map.of("decision", decision, REASON, reason, "consolidation_type", type));
        add(Metric.KARPENTER_VOLUNTARY_DISRUPTION_DECISIONS_TOTAL.series(labels, 1));
        for (String pool : pools) {
            labels.put(POOL, pool);
            add(Metric.KARPENTER_VOLUNTARY_DISRUPTION_DECISIONS_BY_NODEPOOL_TOTAL.series(labels, 1));
        }
    }

    private static String reason(AuditRecord record) {
        return reason(record.trigger());
    }

    static String reason(String cause) {
        return REASONS.getOrDefault(cause, Sample.snakeCase(cause));
    }

    private void add(MetricsState.Series more) {
        totals.merge(new MetricsState.Series(more.name(), more.labels(), 0), more.value(), Long::sum);
    }
}
