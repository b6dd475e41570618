package sh.tenon.core.metrics;

import static java.util.Objects.requireNonNullElse;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.disruption.method.Drift;
import sh.tenon.core.disruption.policy.Budgets;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.DisruptionBlockers;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.DisruptionPolicy;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.MetricsState;

/**
 * A part of what a pass saw in the cluster and the table does not otherwise hold. It has nothing that changes with time
 * alone, so an idle cluster gives the same sample again and it need not be written.
 *
 * <p>A cluster's sample has {@link #PARTS} parts. A node and its pods are in the part that the node's name hashes to. A row
 * of the table then holds its part even for 150,000 pods, and one new pod rewrites only one part.
 */
public record Sample(List<NodeUsage> nodes, List<PodState> pods, List<MetricsState.Series> gauges) {
    public static final int PARTS = 16;

    /** Karpenter's well-known labels. It puts each on a node's metrics, without its prefix. */
    private static final Pattern WELL_KNOWN = Pattern.compile("karpenter\\.sh/(nodepool|capacity-type)"
            + "|karpenter\\.k8s\\.aws/(instance-(?!type$)|capacity-reservation-|placement-group-)[a-z-]+"
            + "|kubernetes\\.io/(arch|os)|node\\.kubernetes\\.io/(instance-type|windows-build)"
            + "|topology\\.kubernetes\\.io/(zone|region)|topology\\.k8s\\.aws/zone-id");

    /** @param labels under Prometheus' names for them */
    public record NodeUsage(
            String name,
            Map<String, String> labels,
            Instant createdAt,
            Resources capacity,
            Resources allocatable,
            Resources podRequests,
            Resources daemonRequests) {}

    /**
     * @param node empty while it has none
     * @param pendingSince null once it runs
     */
    public record PodState(
            String namespace,
            String name,
            String node,
            boolean ready,
            @Nullable Instant pendingSince) {}

    /** The parts, in order. */
    static List<Sample> of(Snapshot snapshot) {
        List<Sample> parts = IntStream.range(0, PARTS)
                .mapToObj(part ->
                        new Sample(new ArrayList<>(), new ArrayList<>(), part == 0 ? gauges(snapshot) : List.of()))
                .toList();
        for (Node node : snapshot.cluster().nodes().values())
            parts.get(partOf(node.name())).nodes.add(usage(node, snapshot));
        for (Pod pod : snapshot.cluster().pods()) {
            String node = requireNonNullElse(pod.nodeName(), "");
            parts.get(partOf(node.isEmpty() ? pod.key() : node))
                    .pods
                    .add(new PodState(
                            pod.namespace(), pod.name(), node, pod.ready(), pod.running() ? null : pod.createdAt()));
        }
        parts.forEach(
                part -> part.pods.sort(Comparator.comparing(PodState::namespace).thenComparing(PodState::name)));
        return parts;
    }

    /** How Karpenter spells a label's or a resource's name in its metrics. */
    static String snakeCase(String name) {
        return name.toLowerCase(Locale.ROOT).replace('-', '_');
    }

    private static int partOf(String name) {
        return Math.floorMod(name.hashCode(), PARTS);
    }

    private static NodeUsage usage(Node node, Snapshot snapshot) {
        var labels = new TreeMap<String, String>();
        node.labels().forEach((key, value) -> {
            if (WELL_KNOWN.matcher(key).matches()) labels.put(snakeCase(key.substring(key.indexOf('/') + 1)), value);
        });
        labels.put(
                "managed", Boolean.toString(snapshot.claimOf(node.instanceId()).isPresent()));
        List<Pod> pods = snapshot.cluster().podsOn(node.name());
        return new NodeUsage(
                node.name(),
                labels,
                node.createdAt(),
                node.capacity(),
                node.allocatable(),
                Resources.sum(pods, pod -> pod.spec().requests()),
                Resources.sum(
                        pods, pod -> pod.ownedBy(Owner.DAEMON_SET) ? pod.spec().requests() : Resources.NONE));
    }

    private static List<MetricsState.Series> gauges(Snapshot snapshot) {
        var gauges = new ArrayList<MetricsState.Series>();
        var blockers = new DisruptionBlockers(snapshot);
        Set<String> drifted = Drift.byClaim(snapshot).keySet();
        List<Candidate> unprotected = Candidate.all(snapshot).stream()
                .filter(node -> DisruptionBlockers.of(node.node()).isEmpty()
                        && blockers.of(node.pods()).isEmpty())
                .toList();
        for (DisruptionBudget.Reason reason : List.of(
                DisruptionBudget.Reason.EMPTY,
                DisruptionBudget.Reason.DRIFTED,
                DisruptionBudget.Reason.UNDERUTILIZED)) {
            String label = TextFormat.label(reason);
            long eligible = unprotected.stream()
                    .filter(node -> reason == DisruptionBudget.Reason.DRIFTED
                            ? drifted.contains(node.name())
                            : consolidatable(node, reason, snapshot))
                    .count();
            gauges.add(Metric.KARPENTER_VOLUNTARY_DISRUPTION_ELIGIBLE_NODES.series(Map.of("reason", label), eligible));
            for (NodePool pool : snapshot.pools()) {
                Budgets budgets =
                        Budgets.of(snapshot, pool, reason, reason == DisruptionBudget.Reason.EMPTY, move -> true, 0);
                Map<String, String> labels = Map.of("nodepool", pool.name(), "reason", label);
                gauges.add(Metric.KARPENTER_NODEPOOLS_ALLOWED_DISRUPTIONS.series(labels, budgets.allowed()));
                gauges.add(Metric.KARPENTER_NODEPOOLS_NODES_CONSUMING_BUDGETS.series(
                        labels, budgets.disrupted().size()));
            }
        }
        return gauges;
    }

    private static boolean consolidatable(Candidate node, DisruptionBudget.Reason reason, Snapshot snapshot) {
        boolean applies = reason == DisruptionBudget.Reason.EMPTY
                ? node.empty()
                : !node.empty()
                        && node.pool().disruption().consolidation() != DisruptionPolicy.Consolidation.WHEN_EMPTY;
        return applies && node.unsettled(snapshot).isEmpty();
    }
}
