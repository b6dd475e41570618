package sh.tenon.core.disruption;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.launch.Demand;
import sh.tenon.core.launch.Provisioning;
import sh.tenon.core.launch.Room;
import sh.tenon.core.lifecycle.Terminations;
import sh.tenon.core.pass.Change;
import sh.tenon.core.pass.Pass;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.scheduling.Host;
import sh.tenon.core.scheduling.Problem;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.state.Termination;

/** Removes nodes that run nothing but DaemonSet and static pods. */
final class Emptiness {
    private static final Duration SLICE = Duration.ofMillis(700);

    private Emptiness() {}

    /** True if any node is now going. */
    static boolean run(Pass pass, Snapshot snapshot, List<Candidate> candidates, Set<String> spokenFor, Kept kept) {
        var protections = new Protections(snapshot);
        var idle = new ArrayList<Candidate>();
        for (Candidate candidate : candidates) {
            if (!candidate.empty()) continue;
            candidate
                    .unsettled(pass, snapshot)
                    .or(() -> protections.of(candidate.pods()))
                    .ifPresentOrElse(reason -> kept.because(candidate.claim(), reason), () -> idle.add(candidate));
        }
        if (idle.isEmpty()) return false;
        idle.sort(Comparator.comparingDouble(
                        (Candidate candidate) -> -candidate.claim().hourlyCost())
                .thenComparing(Candidate::name));

        var left = new HashMap<String, Integer>();
        var changes = new ArrayList<Change>();
        List<Candidate> unwanted = unwanted(snapshot, idle, kept, pass.timer(SLICE));
        BooleanSupplier late = pass.timer(SLICE);
        for (Candidate candidate : unwanted) {
            NodePool pool = candidate.pool();
            int allowed = left.computeIfAbsent(
                    pool.name(), name -> Budgets.left(snapshot, pool, Termination.Cause.EMPTY, spokenFor, 0));
            if (allowed == 0) {
                kept.because(candidate.claim(), Budgets.spent(pool));
            } else if (late.getAsBoolean()) {
                pass.wakeIn(Duration.ZERO);
            } else if (stillEmpty(pass, candidate.node(), protections)) {
                left.put(pool.name(), allowed - 1);
                changes.add(Terminations.start(candidate.claim(), Termination.Cause.EMPTY, "it is empty", pass.now()));
            }
        }
        pass.ledger().commit(changes);
        if (!changes.isEmpty()) pass.wakeIn(Duration.ZERO);
        return !changes.isEmpty();
    }

    /** Leaves the node tainted either way; {@link Closing#reopen} sees to those that stay. */
    static boolean stillEmpty(Pass pass, Node node, Protections protections) {
        return Closing.closeAndList(pass, node)
                .filter(pods -> pods.stream().noneMatch(Pod::movable)
                        && protections.of(pods).isEmpty())
                .isPresent();
    }

    /** Those without which as many waiting pods, and as much headroom, still find room. */
    private static List<Candidate> unwanted(Snapshot snapshot, List<Candidate> idle, Kept kept, BooleanSupplier late) {
        if (Demand.of(snapshot).all().isEmpty()) return idle;
        Problem waiting = Provisioning.problem(snapshot, Room.of(snapshot), List.of());
        int placed = Scheduler.solve(waiting).placements().size();
        if (placed == 0 || placedWithout(waiting, idle) >= placed) return idle;
        var unwanted = new ArrayList<Candidate>();
        var probes = new ArrayList<Candidate>();
        Problem spare = waiting.withPods(Demand.of(snapshot).headroom());
        int spareRoom = placedWithout(spare, List.of());
        for (Candidate candidate : idle) {
            // Pods only seem to fit the nodes of a pool that is probing: their scheduler has been refusing them.
            // Headroom has no scheduler, and would only be bought again.
            if (snapshot.state().health(candidate.pool().name()).probing()) {
                probes.add(candidate);
                if (placedWithout(spare, probes) >= spareRoom) continue;
                probes.remove(probes.size() - 1);
            }
            unwanted.add(candidate);
            if (late.getAsBoolean() || placedWithout(waiting, unwanted) < placed) {
                unwanted.remove(unwanted.size() - 1);
                kept.because(candidate.claim(), "waiting pods or headroom need its room");
            }
        }
        unwanted.addAll(probes);
        return unwanted;
    }

    private static int placedWithout(Problem problem, List<Candidate> gone) {
        Set<String> names =
                gone.stream().map(candidate -> candidate.node().name()).collect(Collectors.toSet());
        List<Host> rest = problem.hosts().stream()
                .filter(host -> !names.contains(host.name()))
                .toList();
        return Scheduler.solve(problem.withHosts(rest)).placements().size();
    }
}
