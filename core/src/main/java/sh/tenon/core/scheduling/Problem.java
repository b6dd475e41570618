package sh.tenon.core.scheduling;

import java.util.List;
import java.util.Map;
import sh.tenon.core.Buildable;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Storage;

/**
 * Pods that need room, and where room can come from. The order of no list matters.
 *
 * @param pods with distinct keys; one that is bound now is to be moved, and keeps its spread and preferences even if
 *     that takes a new node
 * @param namespaceLabels by namespace; one that is absent has only {@code kubernetes.io/metadata.name}
 * @param hourlyBudget USD an hour that the new nodes may cost together; infinite where there is no cap
 */
@Buildable
public record Problem(
        List<Pod> pods,
        List<Host> hosts,
        List<Supply> supplies,
        List<DaemonSet> daemonSets,
        Storage storage,
        Map<String, Map<String, String>> namespaceLabels,
        double hourlyBudget)
        implements ProblemBuilder.With {

    public static ProblemBuilder builder() {
        return ProblemBuilder.builder().storage(Storage.NONE).hourlyBudget(Double.POSITIVE_INFINITY);
    }
}
