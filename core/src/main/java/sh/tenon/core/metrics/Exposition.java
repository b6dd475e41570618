package sh.tenon.core.metrics;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.explain.ControllerHealth;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.MetricsState;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;

/** A cluster's metrics in Prometheus' text format, worked out from its stored state and its last {@link Sample}. */
public final class Exposition {
    public static final String CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

    private static final String POOL = "nodepool";
    private static final List<String> LABELS_OF_A_PODS_NODE =
            List.of(POOL, "zone", "arch", "capacity_type", "instance_type");

    /** Its labels are in two pieces, since a node's twenty or so are shared by many lines. */
    private record Line(String shared, String own, double value) {}

    private final ControllerHealth controller;
    private final Map<String, List<Line>> lines = new HashMap<>();

    public Exposition(ControllerHealth controller, List<Sample> parts) {
        this.controller = controller;
        List<Sample.NodeUsage> nodes =
                parts.stream().flatMap(part -> part.nodes().stream()).toList();
        nodes(nodes);
        pods(parts.stream().flatMap(part -> part.pods().stream()).toList(), nodes);
        pools();
        claims();
        health();
        Stream.concat(
                        parts.stream().flatMap(part -> part.gauges().stream()),
                        controller.state().all(MetricsState.class).stream().flatMap(state -> state.counters().stream()))
                .forEach(series -> add(series.name(), new Line("", labels(series.labels()), series.value())));
    }

    /** The text, in pieces. For a large cluster it is tens of megabytes, which compress to a fiftieth. */
    public Stream<String> text() {
        String cluster =
                "{" + label("cluster", controller.registration().cluster()).substring(1);
        return Stream.of(Metric.values())
                .flatMap(metric -> Stream.concat(
                        Stream.of(metric.header()),
                        lines.getOrDefault(metric.metricName(), List.of()).stream()
                                .map(line -> metric.metricName() + cluster + line.shared + line.own + "} "
                                        + number(line.value) + "\n")));
    }

    private void nodes(List<Sample.NodeUsage> nodes) {
        for (Sample.NodeUsage node : nodes) {
            String labels = label("node_name", node.name()) + labels(node.labels());
            Set<String> names = node.allocatable().amounts().keySet();
            add(Metric.KARPENTER_NODES_ALLOCATABLE, labels, names, node.allocatable()::get);
            add(Metric.KARPENTER_NODES_TOTAL_POD_REQUESTS, labels, names, node.podRequests()::get);
            add(Metric.KARPENTER_NODES_TOTAL_DAEMON_REQUESTS, labels, names, node.daemonRequests()::get);
            add(
                    Metric.KARPENTER_NODES_SYSTEM_OVERHEAD,
                    labels,
                    names,
                    node.capacity().minus(node.allocatable())::get);
            add(Metric.KARPENTER_NODES_CURRENT_LIFETIME_SECONDS, labels, age(node.createdAt()));
        }
        Resources requested = Resources.sum(nodes, Sample.NodeUsage::podRequests);
        Resources.sum(nodes, Sample.NodeUsage::allocatable)
                .amounts()
                .forEach((name, amount) -> add(
                        Metric.KARPENTER_CLUSTER_UTILIZATION_PERCENT,
                        resource(name),
                        100.0 * requested.get(name) / amount));
        Set<String> joined = nodes.stream().map(Sample.NodeUsage::name).collect(Collectors.toSet());
        long coming = controller.claims().stream()
                .filter(claim -> !joined.contains(claim.hostName()))
                .count();
        add(Metric.KARPENTER_CLUSTER_STATE_NODE_COUNT, "", (double) (nodes.size() + coming));
    }

    private void pods(List<Sample.PodState> pods, List<Sample.NodeUsage> nodes) {
        var ofNode = new HashMap<String, String>();
        for (Sample.NodeUsage node : nodes) {
            var labels = new TreeMap<>(node.labels());
            labels.keySet().retainAll(LABELS_OF_A_PODS_NODE);
            labels.put("managed", Boolean.toString(labels.containsKey(POOL)));
            ofNode.put(node.name(), labels(labels));
        }
        for (Sample.PodState pod : pods) {
            String name = label("namespace", pod.namespace()) + label("name", pod.name());
            Instant since = pod.pendingSince();
            String state = label("node", pod.node())
                    + label("scheduled", Boolean.toString(!pod.node().isEmpty()))
                    + label("phase", since == null ? "Running" : "Pending")
                    + label("ready", Boolean.toString(pod.ready()));
            add(
                    Metric.KARPENTER_PODS_STATE.metricName(),
                    new Line(ofNode.getOrDefault(pod.node(), label("managed", "false")), state + name, 1));
            if (since == null) continue;
            add(Metric.KARPENTER_PODS_UNSTARTED_TIME_SECONDS, name, age(since));
            if (pod.node().isEmpty()) add(Metric.KARPENTER_PODS_UNBOUND_TIME_SECONDS, name, age(since));
        }
    }

    private void pools() {
        for (PassStatus.PoolSummary pool : controller.state().status().pools()) {
            String labels = label(POOL, pool.name());
            var names = new TreeSet<>(List.of(Resources.CPU, Resources.MEMORY, Resources.NODES));
            names.addAll(pool.used().amounts().keySet());
            names.addAll(pool.limits().keySet());
            add(Metric.KARPENTER_NODEPOOLS_USAGE, labels, names, pool.used()::get);
            add(
                    Metric.KARPENTER_NODEPOOLS_LIMIT,
                    labels,
                    new TreeSet<>(pool.limits().keySet()),
                    name -> pool.limits().getOrDefault(name, 0L));
            add(Metric.KARPENTER_NODEPOOLS_COST_TOTAL, labels, pool.hourlyCost());
        }
    }

    private void claims() {
        for (NodeClaim claim : controller.claims()) {
            if (claim.machine() == null) continue;
            add(
                    Metric.TENON_NODES_HOURLY_COST,
                    label("nodeclaim", claim.name())
                            + label("node_name", requireNonNullElse(claim.nodeName(), ""))
                            + label(POOL, claim.pool())
                            + label("instance_type", claim.instanceType())
                            + label("capacity_type", claim.capacityType())
                            + label("zone", claim.zone()),
                    claim.hourlyCost());
        }
        count(
                Metric.TENON_NODECLAIMS,
                controller.claims().stream()
                        .map(claim -> label(POOL, claim.pool()) + label("phase", ControllerHealth.phase(claim))));
        count(
                Metric.TENON_MOVES,
                controller.state().all(Move.class).stream()
                        .map(move -> label(POOL, move.pool())
                                + label("reason", Counters.reason(move.cause().label()))));
    }

    private void health() {
        PassStatus status = controller.state().status();
        add(Metric.KARPENTER_SCHEDULER_UNSCHEDULABLE_PODS_COUNT, "", status.waitingPods());
        add(Metric.KARPENTER_CLUSTER_STATE_SYNCED, "", controller.faults().isEmpty() ? 1 : 0);
        add(Metric.TENON_ALARMS, "", status.alarms().size());
        add(Metric.TENON_PAUSED, "", controller.state().settings().paused() ? 1 : 0);
        add(Metric.TENON_LAST_PASS_TIMESTAMP_SECONDS, "", (double) status.at().getEpochSecond());
        Double cap = controller.registration().maxHourlyCost();
        if (cap != null) add(Metric.TENON_MAX_HOURLY_COST, "", cap);
    }

    private void count(Metric metric, Stream<String> labels) {
        labels.collect(Collectors.groupingBy(same -> same, TreeMap::new, Collectors.counting()))
                .forEach((same, count) -> add(metric, same, count.doubleValue()));
    }

    /** A line for each resource: CPU in cores, and the rest in bytes or units. */
    private void add(Metric metric, String labels, Set<String> resources, ToLongFunction<String> amount) {
        for (String name : resources)
            add(
                    metric.metricName(),
                    new Line(
                            labels,
                            resource(name),
                            amount.applyAsLong(name) / (name.equals(Resources.CPU) ? 1000.0 : 1.0)));
    }

    private void add(Metric metric, String labels, double value) {
        add(metric.metricName(), new Line(labels, "", value));
    }

    private void add(String metric, Line line) {
        lines.computeIfAbsent(metric, name -> new ArrayList<>()).add(line);
    }

    private double age(Instant since) {
        return (double) Math.max(0, Duration.between(since, controller.now()).toSeconds());
    }

    private static String resource(String name) {
        return label("resource_type", Sample.snakeCase(name));
    }

    private static String labels(Map<String, String> labels) {
        return labels.entrySet().stream()
                .map(each -> label(each.getKey(), each.getValue()))
                .collect(Collectors.joining());
    }

    /** With a comma before it. To Prometheus an empty label is no label. */
    private static String label(String name, String value) {
        return value.isEmpty()
                ? ""
                : "," + name + "=\""
                        + value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n") + "\"";
    }

    private static String number(double value) {
        return value == (double) (long) value ? Long.toString((long) value) : Double.toString(value);
    }
}
