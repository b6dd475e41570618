package sh.tenon.core.launch;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodShape;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.Host;
import sh.tenon.core.state.Claim;

/**
 * The room there is, with waiting pods in the seats that were bought for them.
 *
 * <p>Seats make a plan outlast its pass. Without them each pass would pack the same pods anew into the nodes in flight,
 * less tightly, and buy more for the rest. A seat bought for one replica can go to any sibling: real pods are seated
 * first and on the nodes that are furthest along, so those open full while the controller is still creating the rest.
 *
 * @param hosts all but the nodes that are going, with seated pods aboard
 * @param seated by claim name
 * @param unseated the rest of the demand
 */
public record Room(List<Host> hosts, Map<String, List<Pod>> seated, List<Pod> unseated) {

    public static Room of(Snapshot snapshot, Demand demand) {
        List<Claim> staying =
                snapshot.claims().stream().filter(claim -> !claim.terminating()).toList();
        List<Bench> benches = staying.stream()
                .filter(claim -> !claim.seats().isEmpty())
                .sorted(Comparator.comparing(Claim::phase)
                        .reversed()
                        .thenComparing(Claim::registeredAt, Comparator.nullsLast(Comparator.naturalOrder()))
                        .thenComparing(Claim::name))
                .map(claim -> new Bench(claim, snapshot))
                .toList();
        Set<String> taken = seat(benches, demand, snapshot);
        var seated = new TreeMap<String, List<Pod>>();
        benches.forEach(bench -> seated.put(bench.claim.name(), List.copyOf(bench.seated)));

        var hosts = new ArrayList<Host>();
        for (Claim claim : staying) {
            Host host = Hosts.of(claim, snapshot);
            List<Pod> remaining = host.pods().stream()
                    .filter(pod -> !taken.contains(pod.key()))
                    .toList();
            // A pod with a seat elsewhere counts there. It has not left yet, so the room it frees is not on offer.
            hosts.add(host.with()
                    .open(host.open() && remaining.size() == host.pods().size())
                    .pods(Stream.concat(remaining.stream(), seated.getOrDefault(claim.name(), List.of()).stream())
                            .toList())
                    .build());
        }
        for (Node node : snapshot.cluster().nodes().values()) {
            if (snapshot.claimOf(node.instanceId()).isEmpty()) hosts.add(Hosts.of(node, snapshot.cluster()));
        }
        return new Room(
                hosts,
                seated,
                demand.all().stream().filter(pod -> !taken.contains(pod.key())).toList());
    }

    public List<Pod> seatedOn(Claim claim) {
        return seated.getOrDefault(claim.name(), List.of());
    }

    /** Seats for the pods of a plan. Headroom gets none: its room is there to be taken. */
    static List<Claim.Seat> seatsFor(List<Pod> pods) {
        return pods.stream()
                .filter(pod -> !Demand.isHeadroom(pod))
                .map(pod -> new Claim.Seat(pod.key(), groupOf(pod)))
                .toList();
    }

    private static Set<String> seat(List<Bench> benches, Demand demand, Snapshot snapshot) {
        var taken = new HashSet<String>();
        if (benches.isEmpty()) return taken;
        var waiting = new LinkedHashMap<String, List<Pod>>();
        demand.all()
                .forEach(pod -> waiting.computeIfAbsent(ticketOf(pod), ticket -> new ArrayList<>())
                        .add(pod));
        if (benches.stream().anyMatch(bench -> bench.claim.moveId() != null)) {
            Map<String, Pod> bound = new HashMap<>();
            snapshot.cluster().pods().stream()
                    .filter(pod -> pod.nodeName() != null && pod.movable())
                    .forEach(pod -> bound.put(pod.key(), pod));
            for (Bench bench : benches) {
                if (bench.claim.moveId() == null) continue;
                for (Claim.Seat seat : bench.claim.seats()) {
                    Pod moving = bound.get(seat.pod());
                    if (moving != null && !bench.host.name().equals(moving.nodeName())) bench.offer(moving, taken);
                }
            }
        }
        for (Predicate<Bench.Candidate> turn :
                List.<Predicate<Bench.Candidate>>of(Bench.Candidate::nominated, candidate -> true)) {
            for (Bench bench : benches) {
                for (String ticket : bench.vacant.keySet()) {
                    for (Pod pod : waiting.getOrDefault(ticket, List.of())) {
                        if (bench.vacant.getOrDefault(ticket, 0) <= 0) break;
                        if (turn.test(new Bench.Candidate(pod, bench.host))) bench.offer(pod, taken);
                    }
                }
            }
        }
        return taken;
    }

    /** Replicas of a ReplicaSet or a Job can stand in for each other, unless they have volumes of their own. */
    private static String groupOf(Pod pod) {
        Owner owner = pod.owner();
        boolean alike = (pod.ownedBy(Owner.REPLICA_SET) || pod.ownedBy(Owner.JOB))
                && pod.shape().volumeClaims().stream().noneMatch(claim -> claim.startsWith(pod.name() + "-"));
        return owner != null && alike ? pod.namespace() + "/" + owner.kind() + "/" + owner.name() : "";
    }

    private static String ticketOf(Pod pod) {
        return ticketOf(new Claim.Seat(pod.key(), groupOf(pod)));
    }

    private static String ticketOf(Claim.Seat seat) {
        return seat.group().isEmpty() ? seat.pod() : seat.group();
    }

    /** One claim's seats while they are being filled. */
    private static final class Bench {
        record Candidate(Pod pod, Host host) {
            boolean nominated() {
                return host.name().equals(pod.nominatedNodeName());
            }
        }

        final Claim claim;
        final Host host;
        final Map<String, Integer> vacant = new TreeMap<>();
        final List<Pod> seated = new ArrayList<>();
        private Resources free;

        Bench(Claim claim, Snapshot snapshot) {
            this.claim = claim;
            this.host = Hosts.of(claim, snapshot);
            claim.seats().forEach(seat -> vacant.merge(ticketOf(seat), 1, Integer::sum));
            host.pods().forEach(pod -> vacant.computeIfPresent(ticketOf(pod), (ticket, count) -> count - 1));
            free = host.allocatable()
                    .minus(Resources.sum(host.pods(), pod -> pod.shape().requests()))
                    .minus(Resources.sum(
                            host.awaited(snapshot.cluster().daemonSets()),
                            daemonSet -> daemonSet.shape().requests()));
        }

        /** A seat holds only while the pod still fits: the node may be smaller than estimated, or others got there first. */
        void offer(Pod pod, Set<String> taken) {
            PodShape shape = pod.shape();
            if (taken.contains(pod.key()) || !host.open() || vacant.getOrDefault(ticketOf(pod), 0) <= 0) return;
            if (!shape.requests().fitsIn(free)
                    || !shape.toleratesAll(host.taints())
                    || !shape.selects(host.name(), host.labels())) return;
            vacant.computeIfPresent(ticketOf(pod), (ticket, count) -> count - 1);
            free = free.minus(shape.requests());
            seated.add(pod);
            taken.add(pod.key());
        }
    }
}
