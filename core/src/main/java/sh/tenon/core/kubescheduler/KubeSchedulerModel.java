package sh.tenon.core.kubescheduler;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.ScoringStrategy;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.kubescheduler.framework.FilterFailure;
import sh.tenon.core.kubescheduler.framework.FilterPlugin;
import sh.tenon.core.kubescheduler.framework.NodeInfo;
import sh.tenon.core.kubescheduler.framework.PodTopologyIndex;
import sh.tenon.core.scheduling.model.StateNode;

/**
 * Predicts what kube-scheduler's default profile would do with a pod, given some nodes and the pods on them. It filters
 * the nodes, and scores those that pass. It does not preempt, queue or keep room for nominated pods.
 *
 * <p>A question about one pod costs a walk over the nodes. The model is mutable, and not for several threads.
 */
public final class KubeSchedulerModel {
    private final Map<String, NodeInfo> nodes = new TreeMap<>();
    private final PodTopologyIndex index;
    private Storage storage;
    private ScoringStrategy scoring = ScoringStrategy.DEFAULT;
    private @Nullable PodSchedulingSpec lastSpec;
    private @Nullable Filters lastFilters;

    /** A namespace that is absent from the labels has only {@code kubernetes.io/metadata.name}. */
    public KubeSchedulerModel(
            Collection<StateNode> hosts, Storage storage, Map<String, Map<String, String>> namespaceLabels) {
        this.storage = storage;
        this.index = new PodTopologyIndex(nodes.values(), namespaceLabels);
        hosts.forEach(this::add);
    }

    public void scoreBy(ScoringStrategy strategy) {
        scoring = strategy;
    }

    /** Adds a host with its pods, in place of any host of that name and its pods. */
    public void add(StateNode host) {
        remove(host.name());
        nodes.put(host.name(), new NodeInfo(host));
        host.pods().forEach(pod -> bind(pod, host.name()));
    }

    /** Takes a host away with its pods, if it is there. */
    public void remove(String host) {
        lastFilters = null;
        NodeInfo node = nodes.remove(host);
        if (node != null) node.pods.values().forEach(pod -> index.count(pod, node, -1));
    }

    public void useStorage(Storage changed) {
        storage = changed;
        lastFilters = null;
    }

    /** Puts a pod on a host whether or not it fits, in place of any pod of that key on that host. */
    public void bind(Pod pod, String host) {
        unbind(pod, host);
        NodeInfo node = node(host);
        node.pods.put(pod.key(), pod);
        count(pod, node, 1);
    }

    /** Takes the pod with this one's key off the host, if it is there. */
    public void unbind(Pod pod, String host) {
        NodeInfo node = node(host);
        Pod held = node.pods.remove(pod.key());
        if (held != null) count(held, node, -1);
    }

    public boolean has(String host) {
        return nodes.containsKey(host);
    }

    /** The host with the pods that are on it now. */
    public StateNode host(String name) {
        NodeInfo node = node(name);
        return node.host.withPods(List.copyOf(node.pods.values()));
    }

    /** Every host with the pods that are on it now, by name. */
    public List<StateNode> hosts() {
        return nodes.keySet().stream().map(this::host).toList();
    }

    /** Why a pod that is not bound anywhere cannot go on the host; empty if it can. */
    public Optional<FilterFailure> refusal(Pod pod, String host) {
        return Optional.ofNullable(filters(pod.spec()).refusal(node(host)));
    }

    /** The host that scores highest, and of several the first by name; empty if none can take the pod. */
    public Optional<String> choose(Pod pod) {
        return best(pod).stream().findFirst();
    }

    /** All the hosts that share the highest score, by name. The real scheduler picks one of them at random. */
    public List<String> best(Pod pod) {
        Filters filters = filters(pod.spec());
        var feasible = new ArrayList<NodeInfo>();
        for (NodeInfo node : nodes.values()) {
            if (filters.refusal(node) == null) feasible.add(node);
        }
        if (feasible.size() <= 1)
            return feasible.stream().map(node -> node.host.name()).toList();
        long[] totals = Scores.of(pod, feasible, index, scoring);
        long highest = Arrays.stream(totals).max().orElseThrow();
        return IntStream.range(0, totals.length)
                .filter(i -> totals[i] == highest)
                .mapToObj(i -> feasible.get(i).host.name())
                .toList();
    }

    private void count(Pod pod, NodeInfo node, int sign) {
        node.count(pod.spec().requests(), sign);
        index.count(pod, node, sign);
        lastFilters = null;
    }

    private Filters filters(PodSchedulingSpec spec) {
        if (lastFilters == null || !spec.equals(lastSpec)) {
            lastSpec = spec;
            lastFilters = new Filters(spec, new FilterPlugin.ClusterState(nodes.values(), index, storage));
        }
        return lastFilters;
    }

    private NodeInfo node(String host) {
        NodeInfo node = nodes.get(host);
        if (node == null) throw new IllegalArgumentException("There is no host named " + host);
        return node;
    }
}
