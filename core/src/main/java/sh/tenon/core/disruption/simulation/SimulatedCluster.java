package sh.tenon.core.disruption.simulation;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.kubescheduler.KubeSchedulerModel;
import sh.tenon.core.pass.ClusterView;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.provisioning.reservation.FuturePods;
import sh.tenon.core.provisioning.reservation.PodDemand;
import sh.tenon.core.provisioning.reservation.PodReservations;
import sh.tenon.core.provisioning.reservation.SchedulerRefusals;
import sh.tenon.core.provisioning.reservation.StateNodes;
import sh.tenon.core.scheduling.model.PlannedNode;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;

/**
 * A model of the cluster on which a drain can be tried out. Pending pods, headroom and the pods of other moves have
 * already taken their room in it.
 *
 * <p>An evicted pod comes back as a new one, which kube-scheduler puts where it likes. That the pods could be packed
 * somewhere therefore proves nothing. {@link #run} evicts them, and lets the model of kube-scheduler place each one.
 */
public final class SimulatedCluster {
    /**
     * How one simulation ended.
     *
     * @param landed the pods that each host took
     */
    public record Result(Map<String, List<Pod>> landed, List<Pod> stranded) {}

    private final Snapshot snapshot;
    private final KubeSchedulerModel scheduler;
    private final Set<String> awaitingPods = new HashSet<>();
    private final List<StateNode> hosts;

    /** By node. The scheduler knows nothing of headroom, so it is taken out of the model while pods are placed. */
    private final Map<String, List<Pod>> headroom = new TreeMap<>();

    /**
     * Builds the model from a snapshot.
     *
     * @param own the move that is to be checked, whose pods are left where they are; null when looking for one
     * @param excluded claims that are not to be counted on for room
     */
    public SimulatedCluster(Snapshot snapshot, @Nullable Move own, Set<String> excluded) {
        this.snapshot = snapshot;
        PodReservations room = PodReservations.of(snapshot);
        var byName = new TreeMap<String, StateNode>();
        room.hosts().forEach(host -> byName.put(host.name(), host));
        var leaving = new TreeMap<String, NodeClaim>();
        var owned = new ArrayList<StateNode>();
        Set<String> markedForDisruption = Candidate.markedForDisruption(snapshot);
        for (NodeClaim claim : snapshot.claims()) {
            if (claim.terminating()) continue;
            if (own != null && (own.id().equals(claim.moveId()) || own.sources().contains(claim.name()))) {
                StateNode host = StateNodes.of(claim, snapshot);
                Stream<Pod> waiting = room.reservedOn(claim).stream().filter(pod -> pod.nodeName() == null);
                byName.put(
                        host.name(),
                        host.withOpen(false)
                                .withPods(Stream.concat(host.pods().stream(), waiting)
                                        .toList()));
                if (host.open()) owned.add(host);
            } else if (markedForDisruption.contains(claim.name())) {
                leaving.put(snapshot.nodeName(claim), claim);
            }
        }
        leaving.keySet().forEach(name -> byName.computeIfPresent(name, (same, host) -> host.withOpen(false)));
        ClusterView cluster = snapshot.cluster();
        scheduler = new KubeSchedulerModel(
                byName.values().stream().map(this::withDaemons).toList(), cluster.storage(), cluster.namespaceLabels());
        scheduler.scoreBy(snapshot.controlPlane().scoring());
        Set<String> ahead = sourcesAhead(own, snapshot);
        leaving.forEach((name, claim) -> {
            List<Pod> pods = evictable(name);
            scheduler.remove(name);
            if (ahead.contains(claim.name())) pods.forEach(this::settle);
        });
        // Pods that are pending already can take a move's own nodes. Those of other moves have yet to be evicted.
        owned.forEach(host -> scheduler.add(scheduler.host(host.name()).withOpen(true)));
        var unplaceable = new HashSet<PodSchedulingSpec>();
        for (Pod pod : room.unreserved()) {
            if (SchedulerRefusals.refusesPodsLike(pod, snapshot)) continue;
            if (!unplaceable.contains(pod.spec()) && !settle(pod)) unplaceable.add(pod.spec());
        }
        for (NodeClaim claim : snapshot.claims()) {
            String name = snapshot.nodeName(claim);
            boolean unusable = claim.phase() != NodeClaim.Phase.INITIALIZED || excluded.contains(claim.name());
            if (unusable && !claim.terminating() && scheduler.has(name))
                scheduler.add(scheduler.host(name).withOpen(false));
        }
        hosts = scheduler.hosts();
        for (StateNode host : hosts) {
            List<Pod> spare = host.pods().stream().filter(PodDemand::isHeadroom).toList();
            spare.forEach(pod -> scheduler.unbind(pod, host.name()));
            if (!spare.isEmpty()) headroom.put(host.name(), spare);
        }
    }

    /** The sources of the moves that have first call on spare room. If two moves each left it to the other, neither would go on. */
    private static Set<String> sourcesAhead(@Nullable Move own, Snapshot snapshot) {
        Comparator<Move> order =
                Comparator.comparing((Move move) -> !move.begun()).thenComparing(Move::id);
        return snapshot.state().all(Move.class).stream()
                .filter(move -> own == null || order.compare(move, own) < 0)
                .flatMap(move -> move.sources().stream())
                .collect(Collectors.toSet());
    }

    public List<StateNode> hosts() {
        return hosts;
    }

    /** Whether a pod that is waiting, or that another move will evict, is expected on the node. */
    public boolean awaitsPods(Candidate candidate) {
        return awaitingPods.contains(candidate.node().name());
    }

    /** What would need room if the host went: its own pods, and the waiting pods and headroom expected there. */
    public List<Pod> movable(String host) {
        return Stream.concat(evictable(host).stream(), headroom.getOrDefault(host, List.of()).stream())
                .toList();
    }

    private List<Pod> evictable(String host) {
        return scheduler.host(host).pods().stream()
                .filter(Pod::movable)
                .map(pod -> FuturePods.successor(pod, snapshot))
                .toList();
    }

    /** A host for a node that is only planned. */
    StateNode hostFor(PlannedNode node, String name) {
        return withDaemons(node.asHost(name));
    }

    /**
     * Drains the sources in turn, and leaves the model as it was.
     *
     * @param turn decides the order of arrival within a wave, and which of the best hosts a pod takes
     * @param mayWait whether pods may wait until their old node has gone
     */
    Result run(List<Candidate> sources, List<StateNode> added, EvictionOrder waves, int turn, boolean mayWait) {
        List<StateNode> before = sources.stream()
                .map(source -> scheduler.host(source.node().name()))
                .toList();
        var result = new Result(new TreeMap<>(), new ArrayList<>());
        added.forEach(scheduler::add);
        before.forEach(source -> scheduler.add(source.withOpen(false)));
        for (StateNode source : before) {
            for (List<Pod> wave : waves.of(evictable(source.name()))) evict(source, wave, turn, mayWait, result);
            scheduler.remove(source.name());
        }
        placeHeadroom(turn, result);
        result.landed().forEach((host, pods) -> pods.forEach(pod -> scheduler.unbind(pod, host)));
        added.forEach(host -> scheduler.remove(host.name()));
        before.forEach(scheduler::add);
        return result;
    }

    private void evict(StateNode source, List<Pod> wave, int turn, boolean mayWait, Result result) {
        Comparator<Pod> arrival = switch (turn) {
            case 0 -> Comparator.comparingLong(EvictionOrder::bulk);
            case 1 -> Comparator.comparingLong(EvictionOrder::bulk).reversed();
            default -> Comparator.comparingInt(pod -> draw(pod, turn));
        };
        List<Pod> pods = wave.stream().sorted(arrival.thenComparing(Pod::key)).toList();
        pods.forEach(pod -> scheduler.unbind(pod, source.name()));
        List<Pod> waiting = place(pods, turn, result);
        if (mayWait) scheduler.remove(source.name());
        // The scheduler tries again as others are bound, which may be what a pod's affinity or spread was waiting for.
        result.stranded().addAll(place(waiting, turn, result));
    }

    /** Headroom keeps its room on the hosts that the move has left alone, and must find it again after the rest. */
    private void placeHeadroom(int turn, Result result) {
        var displacedHeadroom = new ArrayList<Pod>();
        headroom.forEach((host, pods) -> {
            if (!scheduler.has(host) || result.landed().containsKey(host)) {
                displacedHeadroom.addAll(pods);
            } else {
                pods.forEach(pod -> scheduler.bind(pod, host));
                result.landed().put(host, new ArrayList<>(pods));
            }
        });
        displacedHeadroom.sort(Comparator.comparingLong(EvictionOrder::bulk).reversed());
        result.stranded().addAll(place(displacedHeadroom, turn, result));
    }

    private List<Pod> place(List<Pod> pods, int turn, Result result) {
        var left = new ArrayList<Pod>();
        for (Pod pod : pods) {
            List<String> best = scheduler.best(pod);
            if (best.isEmpty()) {
                left.add(pod);
            } else {
                String host = best.get(draw(pod, ~turn) % best.size());
                scheduler.bind(pod, host);
                result.landed().computeIfAbsent(host, name -> new ArrayList<>()).add(pod);
            }
        }
        return left;
    }

    private boolean settle(Pod pod) {
        Optional<String> host = scheduler.choose(pod);
        host.ifPresent(name -> {
            scheduler.bind(pod, name);
            if (!PodDemand.isHeadroom(pod)) awaitingPods.add(name);
        });
        return host.isPresent();
    }

    private StateNode withDaemons(StateNode host) {
        List<DaemonSet> awaited = host.awaited(FuturePods.daemonSets(snapshot));
        if (awaited.isEmpty()) return host;
        Stream<Pod> daemons = awaited.stream()
                .map(daemonSet -> Pod.builder(daemonSet.name() + ":" + host.name(), daemonSet.spec())
                        .owner(new Owner(Owner.DAEMON_SET, daemonSet.name()))
                        .nodeName(host.name())
                        .build());
        return host.withPods(Stream.concat(host.pods().stream(), daemons).toList());
    }

    /** A number that looks random, and is the same whenever this pod meets this turn. */
    private static int draw(Pod pod, int turn) {
        return new SplittableRandom(31L * pod.key().hashCode() + turn).nextInt(Integer.MAX_VALUE);
    }
}
