package sh.tenon.core.cluster;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A DaemonSet. The spec includes the tolerations that its controller adds to every pod.
 *
 * @param network the pod network that it runs, if it is a CNI's
 */
public record DaemonSet(
        String name,
        PodSchedulingSpec spec,
        boolean hostNetwork,
        @Nullable PodNetwork network) {
    public DaemonSet(String name, PodSchedulingSpec spec) {
        this(name, spec, false, null);
    }

    public DaemonSet withSpec(PodSchedulingSpec changed) {
        return new DaemonSet(name, changed, hostNetwork, network);
    }

    public boolean owns(Pod pod) {
        return new Owner(Owner.DAEMON_SET, name).equals(pod.owner())
                && pod.namespace().equals(spec.namespace());
    }

    public boolean runsOn(String nodeName, Map<String, String> labels, List<Taint> taints) {
        return spec.matchesNode(nodeName, labels, taints);
    }
}
