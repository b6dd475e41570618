package sh.tenon.core.disruption.simulation;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.provisioning.reservation.WorkloadPods;
import sh.tenon.core.scheduling.model.SpreadPreference;

/**
 * Keeps a consolidation from putting replicas together that a plan would keep apart. A workload that asks to be apart keeps
 * the nodes it wants, or as many as it has. Any other keeps two, unless the move saves 2% of the whole fleet's cost.
 */
public final class ReplicaSpreadCheck {
    private static final double WORTH_ONE_NODE = 0.02;

    private record Before(Set<String> otherNodes, int nodesKept) {}

    private final Map<String, Before> workloads = new HashMap<>();

    /** @param saving USD an hour */
    public ReplicaSpreadCheck(List<Candidate> sources, double saving, Snapshot snapshot) {
        int fewest = saving < WORTH_ONE_NODE * snapshot.hourlyCost() ? 2 : 1;
        Set<String> going = sources.stream().map(source -> source.node().name()).collect(Collectors.toSet());
        for (Candidate source : sources) {
            for (Pod pod : source.movable()) {
                workloads.computeIfAbsent(pod.workload(), workload -> {
                    Set<String> nodes = WorkloadPods.of(workload, snapshot).staying().stream()
                            .flatMap(sibling -> Stream.ofNullable(sibling.nodeName()))
                            .collect(Collectors.toCollection(HashSet::new));
                    int kept =
                            Math.min(nodes.size(), Math.max(fewest, SpreadPreference.nodesWanted(pod, source.pool())));
                    nodes.removeAll(going);
                    return new Before(nodes, kept);
                });
            }
        }
        workloads.values().removeIf(before -> before.otherNodes.size() >= before.nodesKept || before.nodesKept < 2);
    }

    /** The pods that landed beside a sibling and need a node of their own. */
    List<Pod> among(Map<String, List<Pod>> landed) {
        var tooClose = new ArrayList<Pod>();
        workloads.forEach((workload, before) -> {
            var nodes = new HashSet<>(before.otherNodes);
            var doubled = new ArrayList<Pod>();
            landed.forEach((host, pods) -> pods.stream()
                    .filter(pod -> pod.workload().equals(workload) && !nodes.add(host))
                    .forEach(doubled::add));
            doubled.stream().limit(Math.max(0, before.nodesKept - nodes.size())).forEach(tooClose::add);
        });
        tooClose.sort(Comparator.comparing(Pod::key));
        return tooClose;
    }
}
