package sh.tenon.core.metrics;

import java.util.Locale;
import java.util.Map;
import sh.tenon.core.state.MetricsState;

/**
 * The endpoint's metrics. Each constant is the metric's name in capitals. Those that start with {@code KARPENTER} mean what
 * they mean in Karpenter.
 */
public enum Metric {
    KARPENTER_NODES_ALLOCATABLE("What a node has for pods."),
    KARPENTER_NODES_TOTAL_POD_REQUESTS("What the pods on a node request, those of DaemonSets included."),
    KARPENTER_NODES_TOTAL_DAEMON_REQUESTS("What the DaemonSet pods on a node request."),
    KARPENTER_NODES_SYSTEM_OVERHEAD("A node's capacity less what it has for pods."),
    KARPENTER_NODES_CURRENT_LIFETIME_SECONDS("The age of a node."),
    KARPENTER_NODES_CREATED_TOTAL("Nodes that have joined.", true),
    KARPENTER_NODES_TERMINATED_TOTAL("Nodes that have gone.", true),
    KARPENTER_NODECLAIMS_CREATED_TOTAL("Claims that were made.", true),
    KARPENTER_NODECLAIMS_TERMINATED_TOTAL("Claims that have gone, those that got no instance included.", true),
    KARPENTER_NODECLAIMS_DISRUPTED_TOTAL("Claims whose instances have gone, by the reason.", true),
    KARPENTER_NODEPOOLS_USAGE("What a pool's nodes take from its limits."),
    KARPENTER_NODEPOOLS_LIMIT("A pool's limits."),
    KARPENTER_NODEPOOLS_COST_TOTAL("USD an hour for a pool's nodes."),
    KARPENTER_NODEPOOLS_ALLOWED_DISRUPTIONS("How many of a pool's nodes its budgets let go at once."),
    KARPENTER_NODEPOOLS_NODES_CONSUMING_BUDGETS("The nodes that count against a pool's budgets."),
    KARPENTER_VOLUNTARY_DISRUPTION_ELIGIBLE_NODES(
            "Nodes that nothing but budgets and price keeps from being disrupted."),
    KARPENTER_VOLUNTARY_DISRUPTION_DECISIONS_TOTAL("Decisions to remove or replace nodes by choice.", true),
    KARPENTER_VOLUNTARY_DISRUPTION_DECISIONS_BY_NODEPOOL_TOTAL("The same decisions, by pool.", true),
    KARPENTER_PODS_STATE("1 for each pod that has not finished."),
    KARPENTER_PODS_UNBOUND_TIME_SECONDS("The age of a pod that has no node."),
    KARPENTER_PODS_UNSTARTED_TIME_SECONDS("The age of a pod that does not run yet."),
    KARPENTER_SCHEDULER_UNSCHEDULABLE_PODS_COUNT("Pods for which no node can be launched."),
    KARPENTER_CLUSTER_UTILIZATION_PERCENT("What all pods on nodes request, of what all nodes have for pods."),
    KARPENTER_CLUSTER_STATE_NODE_COUNT("Nodes, and claims that have no node yet."),
    KARPENTER_CLUSTER_STATE_SYNCED("1 while passes run and succeed."),
    TENON_NODES_HOURLY_COST("USD an hour for one of Tenon's nodes."),
    TENON_MAX_HOURLY_COST("The cluster's cost cap, in USD an hour."),
    TENON_NODECLAIMS("Claims, by phase."),
    TENON_NODECLAIMS_LAUNCH_FAILED_TOTAL("Claims for which EC2 gave no instance.", true),
    TENON_MOVES("Consolidations and replacements that are under way."),
    TENON_ALARMS("States that need an operator. tenon status names them."),
    TENON_PAUSED("1 while Tenon is paused."),
    TENON_LAST_PASS_TIMESTAMP_SECONDS("When the last pass began.");

    private final String help;
    private final boolean counter;

    Metric(String help) {
        this(help, false);
    }

    Metric(String help, boolean counter) {
        this.help = help;
        this.counter = counter;
    }

    /** As Prometheus sees it. */
    public String metricName() {
        return name().toLowerCase(Locale.ROOT);
    }

    String header() {
        return "# HELP %1$s %2$s\n# TYPE %1$s %3$s\n".formatted(metricName(), help, counter ? "counter" : "gauge");
    }

    MetricsState.Series series(Map<String, String> labels, long value) {
        return new MetricsState.Series(metricName(), labels, value);
    }
}
