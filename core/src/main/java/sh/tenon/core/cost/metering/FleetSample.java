package sh.tenon.core.cost.metering;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import sh.tenon.core.catalog.TypeLabels;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cost.CostOwner;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.cost.BilledNode;

/** The nodes that cost money, or did a moment ago, and who uses which share of each. */
final class FleetSample {
    private final Snapshot snapshot;
    private final List<BilledNode> nodes = new ArrayList<>();

    FleetSample(Snapshot snapshot) {
        this.snapshot = snapshot;
        var billing = new NodeBilling(snapshot);
        snapshot.claims().stream()
                .filter(claim -> claim.machine() != null)
                .forEach(claim -> nodes.add(billing.of(claim)));
        // A read of EC2 that lags can have an instance adopted again after its claim was deleted.
        snapshot.state().all(BilledNode.class).stream()
                .filter(ended -> snapshot.state().claim(ended.name()).isEmpty())
                .forEach(nodes::add);
    }

    List<BilledNode> nodes() {
        return nodes;
    }

    /**
     * Each node's shares, which add up to 1.
     *
     * @param charged the pods that pay
     * @param rest what the remaining room is called
     */
    Map<BilledNode, Map<CostOwner, Double>> shares(Predicate<Pod> charged, CostOwner.Kind rest) {
        var all = new LinkedHashMap<BilledNode, Map<CostOwner, Double>>();
        for (BilledNode node : nodes) {
            var shares = new LinkedHashMap<CostOwner, Double>();
            snapshot.state().claim(node.name()).ifPresent(claim -> {
                List<Pod> pods = snapshot.podsOn(claim).stream()
                        .filter(pod -> !pod.finished())
                        .toList();
                Resources capacity = snapshot.nodeOf(claim).map(Node::capacity).orElse(claim.charge());
                var split = new PriceSplit(capacity, accelerators(claim), pods);
                pods.stream()
                        .filter(charged)
                        .forEach(pod -> shares.merge(
                                CostOwner.of(pod, node.pool(), node.capacityType()), split.shareOf(pod), Double::sum));
            });
            double used = shares.values().stream().mapToDouble(share -> share).sum();
            shares.put(CostOwner.nobody(rest, node.pool(), node.capacityType()), Math.max(0, 1 - used));
            all.put(node, shares);
        }
        return all;
    }

    private static long accelerators(NodeClaim claim) {
        return Stream.of(TypeLabels.GPU_COUNT, TypeLabels.ACCELERATOR_COUNT)
                .map(label -> claim.labels().getOrDefault(label, ""))
                .filter(count -> count.matches("\\d{1,4}"))
                .mapToLong(Long::parseLong)
                .sum();
    }
}
