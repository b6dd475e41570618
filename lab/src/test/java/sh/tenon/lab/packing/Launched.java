package sh.tenon.lab.packing;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.placement.KubeScheduler;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.scheduling.Choice;
import sh.tenon.core.scheduling.Host;
import sh.tenon.core.scheduling.Plan;
import sh.tenon.core.scheduling.PlannedNode;
import sh.tenon.core.scheduling.Problem;

/**
 * A plan as it would stand with one choice launched for each node: the hosts before and after, each with its DaemonSet pods.
 *
 * @param seats where each planned pod goes
 */
record Launched(Problem problem, List<Host> standing, List<Host> added, Map<Pod, String> seats) {
    static Launched of(Problem problem, Plan plan, Function<PlannedNode, Choice> pick) {
        var seats = new LinkedHashMap<Pod, String>();
        for (Pod pod : problem.pods()) {
            if (plan.placements().containsKey(pod.key()))
                seats.put(pod, plan.placements().get(pod.key()));
        }
        var added = new ArrayList<Host>();
        for (PlannedNode node : plan.nodes()) {
            String name = "new" + added.size();
            added.add(host(name, node.pool(), pick.apply(node), node.pickedLabels(), problem));
            node.pods().forEach(pod -> seats.put(pod, name));
        }
        return new Launched(
                problem,
                problem.hosts().stream().map(host -> withDaemons(host, problem)).toList(),
                added,
                seats);
    }

    static Host host(String name, NodePool pool, Choice choice, Map<String, String> picked, Problem problem) {
        var labels = new HashMap<>(choice.nodeLabels(pool, picked));
        labels.put(Keys.HOSTNAME, name);
        NodeType type = choice.type();
        Map<String, Integer> volumeLimits = Map.of(Storage.EBS_DRIVER, type.volumeLimit());
        return withDaemons(
                new Host(name, labels, pool.template().taints(), type.allocatable(), List.of(), true, volumeLimits),
                problem);
    }

    private static Host withDaemons(Host host, Problem problem) {
        var pods = new ArrayList<>(host.pods());
        for (DaemonSet daemonSet : host.awaited(problem.daemonSets())) {
            pods.add(Pod.builder(daemonSet.name() + "-" + host.name(), daemonSet.shape())
                    .nodeName(host.name())
                    .build());
        }
        return host.withPods(pods);
    }

    KubeScheduler scheduler() {
        return new KubeScheduler(standing, problem.storage(), problem.namespaceLabels());
    }

    /** Binds pods, once all the nodes are there, until none more is accepted; returns why the others are not. */
    List<String> refusalsInAnyOrder() {
        KubeScheduler scheduler = scheduler();
        added.forEach(scheduler::add);
        var waiting = new ArrayList<>(seats.keySet());
        for (boolean progress = true; progress; ) {
            progress = waiting.removeIf(pod -> {
                boolean accepted = scheduler.refusal(pod, seats.get(pod)).isEmpty();
                if (accepted) scheduler.bind(pod, seats.get(pod));
                return accepted;
            });
        }
        return waiting.stream()
                .map(pod -> pod.key() + ": " + scheduler.refusal(pod, seats.get(pod)))
                .toList();
    }
}
