package sh.tenon.lab.disruption;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.launch.Demand;
import sh.tenon.core.launch.Launcher;
import sh.tenon.core.launch.Provisioning;
import sh.tenon.core.launch.Room;
import sh.tenon.core.launch.Supplies;
import sh.tenon.core.lifecycle.Evacuation;
import sh.tenon.core.lifecycle.Joining;
import sh.tenon.core.lifecycle.Occupancy;
import sh.tenon.core.lifecycle.Teardown;
import sh.tenon.core.lifecycle.Terminations;
import sh.tenon.core.pass.Change;
import sh.tenon.core.pass.Ledger;
import sh.tenon.core.pass.Observation;
import sh.tenon.core.pass.Pass;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.PriceTerms;
import sh.tenon.core.port.Clusters;
import sh.tenon.core.port.Connection;
import sh.tenon.core.port.Store;
import sh.tenon.core.port.Wakeups;
import sh.tenon.core.reconcile.PassReport;
import sh.tenon.core.scheduling.Choice;
import sh.tenon.core.scheduling.Plan;
import sh.tenon.core.scheduling.PlannedNode;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.state.Claim;
import sh.tenon.core.state.Termination;
import sh.tenon.lab.sim.Autoscaler;
import sh.tenon.lab.sim.World;

/**
 * A re-implementation of Karpenter's documented rules, as a baseline; it is not Karpenter. It packs first-fit and ignores
 * price, and tries emptiness, then several nodes, then one, with at most one new node that has only to be cheaper. It
 * launches, opens and drains with Tenon's code, so the two differ in their decisions alone.
 */
final class KarpenterRules implements Autoscaler {
    private static final Duration VALIDATION = Duration.ofSeconds(15);
    private static final Duration LOOP = Duration.ofSeconds(10);

    private record Command(List<Claim> sources, List<PlannedNode> replacement) {}

    private final Clusters clusters;
    private final Wakeups wakeups;
    private final InstantSource clock;
    private final Supplier<String> ids;
    private Instant coming = Instant.EPOCH;
    private String searched = "";
    private Command command;
    private Instant decidedAt;
    private String launched;

    KarpenterRules(Clusters clusters, Wakeups wakeups, InstantSource clock, Supplier<String> ids) {
        this.clusters = clusters;
        this.wakeups = wakeups;
        this.clock = clock;
        this.ids = ids;
    }

    @Override
    public void tick() {
        wakeups.pass(World.CLUSTER, Duration.ZERO);
    }

    @Override
    public Optional<PassReport> pass(String cluster, boolean hinted, Duration timeLeft) {
        Connection connection = clusters.connect(cluster).orElseThrow();
        Store.Lease lease =
                connection.store().acquire(ids.get(), clock.instant(), timeLeft).orElseThrow();
        Ledger ledger = Ledger.under(lease, connection.store(), clock, ids);
        Observation observed =
                Observation.read(connection, connection.cloud().controlPlane().orElseThrow(), ledger.state(), true);
        var pass = new Pass(
                lease.holder(),
                connection,
                ledger,
                observed,
                clock,
                ids,
                clock.instant().plus(timeLeft));
        ledger.commit(Occupancy.changes(pass.snapshot()));
        provision(pass);
        Joining.run(pass);
        disrupt(pass);
        Evacuation.run(pass);
        Teardown.run(pass);
        if (hinted) pass.wakeIn(Duration.ofSeconds(2));
        pass.nextWake()
                .filter(at -> !coming.isAfter(pass.now()) || at.isBefore(coming))
                .ifPresent(at -> {
                    coming = at;
                    wakeups.pass(cluster, at.isAfter(pass.now()) ? Duration.between(pass.now(), at) : Duration.ZERO);
                });
        connection.store().release(lease);
        return Optional.empty();
    }

    /** A batch closes after a second without a new pod, or after ten. */
    private void provision(Pass pass) {
        Snapshot snapshot = pass.snapshot();
        Room room = room(snapshot);
        if (room.unseated().isEmpty()) return;
        List<Instant> arrivals = room.unseated().stream()
                .filter(Pod::unschedulable)
                .map(Pod::createdAt)
                .sorted()
                .toList();
        if (!arrivals.isEmpty()
                && arrivals.get(arrivals.size() - 1).isAfter(pass.now().minusSeconds(1))
                && arrivals.get(0).isAfter(pass.now().minusSeconds(10))) {
            pass.wakeIn(Duration.ofSeconds(1));
            return;
        }
        Plan plan = Scheduler.firstFit(Provisioning.problem(snapshot, room, Supplies.of(snapshot)));
        Launcher.launch(pass, plan.nodes(), "pending-pods", null);
    }

    private void disrupt(Pass pass) {
        Snapshot snapshot = pass.snapshot();
        if (command == null) {
            String state = snapshot.claims().stream()
                    .map(claim -> claim.name()
                            + claim.podDigest()
                            + claim.phase()
                            + claim.terminating()
                            + claim.seats().size())
                    .collect(Collectors.joining());
            // The same cluster gives the same answer, so skipping these rounds changes nothing but the benchmark's
            // time.
            if (state.equals(searched)) return;
            searched = state;
            command = search(snapshot);
            decidedAt = pass.now();
            pass.wakeIn(command == null ? LOOP : VALIDATION);
        } else if (launched == null) {
            if (pass.now().isBefore(decidedAt.plus(VALIDATION))) {
                pass.wakeAt(decidedAt.plus(VALIDATION));
                return;
            }
            Command again = simulate(snapshot, command.sources());
            if (again == null
                    || again.replacement().size() != command.replacement().size()) {
                finish(pass);
                return;
            }
            for (Claim source : command.sources()) {
                snapshot.nodeOf(source).ifPresent(node -> pass.update(node, node.plusTaint(Taint.DISRUPTED)));
            }
            launched = pass.newId();
            Launcher.launch(pass, again.replacement(), "underutilized", launched);
            pass.wakeIn(Duration.ZERO);
        } else {
            List<Claim> replacements = snapshot.claims().stream()
                    .filter(claim -> launched.equals(claim.moveId()))
                    .toList();
            if (replacements.stream().anyMatch(claim -> claim.phase() != Claim.Phase.INITIALIZED)) return;
            var changes = new ArrayList<Change>();
            for (Claim source : command.sources()) {
                Claim claim = snapshot.state().claim(source.name()).orElseThrow();
                changes.add(
                        Terminations.start(claim, Termination.Cause.UNDERUTILIZED, "it is consolidated", pass.now()));
            }
            replacements.forEach(claim -> changes.add(new Change().put(claim.withMoveId(null))));
            pass.ledger().commit(changes);
            finish(pass);
        }
    }

    private void finish(Pass pass) {
        command = null;
        launched = null;
        searched = "";
        pass.wakeIn(Duration.ofSeconds(1));
    }

    private Command search(Snapshot snapshot) {
        List<Claim> ready = snapshot.claims().stream()
                .filter(claim -> claim.phase() == Claim.Phase.INITIALIZED)
                .toList();
        int allowed = snapshot.pools().get(0).disruption().budgets().get(0).of(ready.size())
                - (int) ready.stream().filter(Claim::terminating).count();
        if (allowed <= 0) return null;
        List<Claim> candidates = ready.stream()
                .filter(claim -> !claim.terminating() && claim.seats().isEmpty())
                .sorted(Comparator.comparingDouble(claim ->
                        -claim.hourlyCost() / (1 + movable(snapshot, claim).size())))
                .toList();
        List<Claim> empty = candidates.stream()
                .filter(claim -> movable(snapshot, claim).isEmpty())
                .limit(allowed)
                .toList();
        Command found = empty.isEmpty() ? null : simulate(snapshot, empty);
        if (found != null) return found;
        for (int low = 2, high = Math.min(allowed, candidates.size()); low <= high; ) {
            int size = (low + high) / 2;
            Command tried = simulate(snapshot, candidates.subList(0, size));
            if (tried == null) {
                high = size - 1;
            } else {
                found = tried;
                low = size + 1;
            }
        }
        for (int i = 0; found == null && i < candidates.size(); i++)
            found = simulate(snapshot, List.of(candidates.get(i)));
        return found;
    }

    /** Null unless the pods fit on the other nodes and at most one that is cheaper than the sources together. */
    private Command simulate(Snapshot snapshot, List<Claim> sources) {
        Room room = room(snapshot);
        Set<String> names = sources.stream().map(Claim::hostName).collect(Collectors.toSet());
        List<Pod> moving = sources.stream()
                .flatMap(claim -> movable(snapshot, claim).stream())
                .toList();
        Plan plan = Scheduler.firstFit(Provisioning.problem(snapshot, room, Supplies.of(snapshot))
                .with()
                .pods(Stream.concat(room.unseated().stream(), moving.stream()).toList())
                .hosts(room.hosts().stream()
                        .filter(host -> !names.contains(host.name()))
                        .toList())
                .build());
        Set<String> starting = snapshot.claims().stream()
                .filter(claim -> claim.phase() != Claim.Phase.INITIALIZED)
                .map(Claim::hostName)
                .collect(Collectors.toSet());
        boolean tooSoon = moving.stream()
                .anyMatch(pod -> starting.contains(plan.placements().get(pod.key())));
        if (tooSoon || !plan.unschedulable().isEmpty() || plan.nodes().size() > 1) return null;
        if (plan.nodes().isEmpty()) return new Command(sources, List.of());
        PlannedNode node = plan.nodes().get(0);
        double ceiling = sources.stream()
                .filter(claim -> node.choices().stream()
                        .anyMatch(choice -> choice.type().name().equals(claim.instanceType())))
                .mapToDouble(Claim::hourlyCost)
                .min()
                .orElse(sources.stream().mapToDouble(Claim::hourlyCost).sum());
        List<Choice> cheaper = node.choices().stream()
                .filter(choice -> choice.hourlyCost(PriceTerms.LIST) < ceiling - 1e-9)
                .toList();
        return cheaper.isEmpty()
                ? null
                : new Command(
                        sources,
                        List.of(new PlannedNode(
                                node.pool(),
                                cheaper,
                                node.pickedLabels(),
                                node.pods(),
                                node.requested(),
                                node.hourlyCost())));
    }

    private static Room room(Snapshot snapshot) {
        Demand demand = Demand.of(snapshot);
        return Room.of(snapshot, new Demand(demand.pending(), List.of(), demand.displaced(), List.of(), List.of()));
    }

    private static List<Pod> movable(Snapshot snapshot, Claim claim) {
        return snapshot.podsOn(claim).stream().filter(Pod::movable).toList();
    }
}
