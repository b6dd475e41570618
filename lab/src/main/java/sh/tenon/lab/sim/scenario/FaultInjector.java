package sh.tenon.lab.sim.scenario;

import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.GoDuration;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.fleet.InterruptionNotice;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.port.Store;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.Launch;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.StoredItem;
import sh.tenon.lab.sim.PortInterceptor;
import sh.tenon.lab.sim.Simulation;
import sh.tenon.lab.sim.aws.InMemoryStore;
import sh.tenon.lab.sim.aws.SimEc2;
import sh.tenon.lab.sim.invariant.InvariantChecker;
import sh.tenon.lab.sim.kubernetes.SimKubernetes;

/** The faults of one run: those that strike calls and messages, and the accidents that befall the cluster and the account. */
public final class FaultInjector {

    private static final List<Fault> OF_CALLS = List.copyOf(EnumSet.range(Fault.CRASH_BEFORE_CALL, Fault.TWO_PASSES));
    private static final List<Fault> OF_MESSAGES = List.copyOf(EnumSet.range(Fault.LOST_MESSAGE, Fault.LATE_MESSAGE));
    private static final List<Fault> INCIDENTS = List.copyOf(EnumSet.range(Fault.API_SERVER_DOWN, Fault.CRD_DELETED));
    private static final Set<Fault> DRASTIC =
            EnumSet.of(Fault.TABLE_LOST, Fault.TABLE_RESTORED, Fault.BROKEN_IMAGE, Fault.CRD_DELETED);
    private static final Set<String> CHANGES =
            Set.of("CloudProvider.launch", "CloudProvider.terminate", "Cluster.evict", "Cluster.delete");

    private final Simulation simulation;
    private final Random random;
    private final InvariantChecker checker;
    private final Set<Fault> chosen = EnumSet.noneOf(Fault.class);
    private final double intensity;
    private final List<SimulationResult.InjectedFault> injected = new ArrayList<>();
    private InMemoryStore.Backup backup;
    private boolean active = true;
    private int lasting;

    FaultInjector(Simulation simulation, Random random, InvariantChecker checker) {
        this(simulation, random, checker, EnumSet.range(Fault.CRASH_BEFORE_CALL, Fault.CRD_DELETED), Set.of());
    }

    /** With all of the certain faults, and about half of the possible ones. */
    FaultInjector(
            Simulation simulation, Random random, InvariantChecker checker, Set<Fault> possible, Set<Fault> certain) {
        this.simulation = simulation;
        this.random = random;
        this.checker = checker;
        this.intensity = 0.3 + random.nextDouble();
        this.backup = simulation.table().backUp();
        chosen.addAll(certain);
        for (Fault fault : possible) {
            if (random.nextInt(DRASTIC.contains(fault) ? 4 : 2) == 0) chosen.add(fault);
        }
        if (chosen.contains(Fault.LAGGING_READS)) {
            Duration lag = upTo(InvariantChecker.MAX_READ_LAG);
            simulation.ec2().lagReads(lag);
            if (random.nextBoolean()) simulation.ec2().flickerReads();
            note(Fault.LAGGING_READS, "EC2's reads lag by up to " + GoDuration.format(lag));
        }
        if (chosen.contains(Fault.CLOCK_SKEW)) {
            Duration skew = upTo(Duration.ofSeconds(20));
            simulation.calls().skewClocks(skew);
            note(Fault.CLOCK_SKEW, "clocks are off by up to " + GoDuration.format(skew));
        }
        simulation.calls().intercept(this::strike);
        simulation.deliverMessages(this::deliveries);
        nextIncident();
    }

    List<SimulationResult.InjectedFault> injected() {
        return injected;
    }

    /** No new fault starts, and those that last are ended. What they broke stays broken. */
    void stop() {
        active = false;
        simulation.calls().skewClocks(Duration.ZERO);
        simulation.ec2().lagReads(Duration.ofSeconds(2));
        simulation.ec2().restock();
        simulation.ec2().lookupsDown(false);
        simulation.kube().reachable(true);
        simulation.kube().refuseNodeWrites(false);
    }

    boolean has(Fault fault) {
        return chosen.contains(fault);
    }

    /** Whether every fault that lasts a while has ended. */
    boolean over() {
        return lasting == 0;
    }

    private @Nullable Object strike(PortInterceptor.Call call, PortInterceptor.Next next) {
        if (!active) return next.proceed(call);
        if (chosen.contains(Fault.PARTIAL_VIEW) && call.is("Cluster.podsWithin") && random.nextInt(3) > 0) {
            note(Fault.PARTIAL_VIEW, "");
            if (!simulation.calls().nested()) simulation.run(upTo(Duration.ofSeconds(4)));
            return Optional.empty();
        }
        if (chosen.contains(Fault.PROTECTED_POD_RACE) && call.is("Cluster.update")) race(call);
        if (chosen.contains(Fault.SPOT_INTERRUPTION) && call.is("Store.commit")) interruptMeanwhile(call);
        Fault fault = random.nextDouble() < intensity * exposure(call) ? pick(OF_CALLS) : null;
        if (chosen.contains(Fault.TWO_PASSES)
                && writes(call, Launch.class).findAny().isPresent()
                && random.nextInt(6) == 0) fault = Fault.TWO_PASSES;
        boolean takesTime = fault == Fault.SLOW_CALL || fault == Fault.TWO_PASSES;
        if (fault == null || (takesTime && simulation.calls().nested())) return next.proceed(call);
        note(fault, call.name());
        if (takesTime) {
            simulation.run(
                    fault == Fault.SLOW_CALL
                            ? upTo(Duration.ofSeconds(15))
                            : upTo(Duration.ofMinutes(1)).plusSeconds(100));
            return next.proceed(call);
        }
        if (fault == Fault.CRASH_AFTER_CALL || fault == Fault.TIMEOUT) next.proceed(call);
        return switch (fault) {
            case CRASH_BEFORE_CALL, CRASH_AFTER_CALL -> simulation.calls().crash();
            case THROTTLING -> PortInterceptor.failure(call, PortFailure.Kind.THROTTLED);
            default -> PortInterceptor.failure(call, PortFailure.Kind.UNREACHABLE);
        };
    }

    /** Any call may be struck, but the rare ones that change something are the ones worth striking. */
    private static double exposure(PortInterceptor.Call call) {
        boolean decision =
                call.is("Store.commit") && !call.listArg(1, AuditRecord.class).isEmpty();
        if (decision || CHANGES.contains(call.name())) return 0.12;
        return call.is("Cluster.update") || call.is("Cluster.podsOn") ? 0.05 : 0.003;
    }

    private static <T extends StoredItem> Stream<T> writes(PortInterceptor.Call call, Class<T> kind) {
        if (!call.is("Store.commit")) return Stream.empty();
        return call.listArg(0, Store.Write.class).stream()
                .map(Store.Write::item)
                .filter(kind::isInstance)
                .map(kind::cast);
    }

    /** Lets the router mark a claim between a pass's reading it and writing it. */
    private void interruptMeanwhile(PortInterceptor.Call commit) {
        if (simulation.calls().nested() || random.nextInt(20) > 0) return;
        List<String> written = writes(commit, NodeClaim.class)
                .filter(claim -> !claim.terminating())
                .map(NodeClaim::instanceId)
                .toList();
        List<Instance> victims = spot().stream()
                .filter(instance -> written.contains(instance.id()))
                .toList();
        toOne(Fault.SPOT_INTERRUPTION, victims, Instance::id, id -> {
            interrupt(id);
            simulation.run(Duration.ofMillis(300));
        });
    }

    private void interrupt(String instanceId) {
        checker.availability().interrupted().add(instanceId);
        simulation.ec2().interrupt(instanceId);
    }

    private List<Instance> spot() {
        return simulation.ec2().running().stream()
                .filter(instance -> instance.capacityType() == CapacityType.SPOT)
                .toList();
    }

    private void race(PortInterceptor.Call update) {
        Node after = (Node) update.args().get(1);
        boolean open = simulation.kube().nodes().stream()
                .anyMatch(
                        node -> node.uid().equals(after.uid()) && node.taints().isEmpty() && !node.cordoned());
        if (!open || !after.hasTaint(Taint.DISRUPTED) || random.nextBoolean()) return;
        Pod pod = Pod.builder(
                        "late-" + injected.size(),
                        PodSchedulingSpec.builder("default", Resources.NONE).build())
                .annotations(Map.of(Keys.DO_NOT_DISRUPT, "true"))
                .build();
        simulation.kube().bind(pod, after.name());
        note(Fault.PROTECTED_POD_RACE, pod.key() + " on " + after.name());
        simulation.after(
                Duration.ofMinutes(3),
                () -> simulation.kube().pods().stream()
                        .filter(held -> held.key().equals(pod.key()))
                        .forEach(simulation.kube()::delete));
    }

    private List<Duration> deliveries() {
        Fault fault = active && random.nextDouble() < intensity / 5 ? pick(OF_MESSAGES) : null;
        if (fault == null) return List.of(Duration.ZERO);
        note(fault, "");
        if (fault == Fault.LOST_MESSAGE) return List.of();
        Duration late = upTo(Duration.ofSeconds(random.nextBoolean() ? 5 : 200));
        return fault == Fault.LATE_MESSAGE ? List.of(late) : List.of(Duration.ZERO, late);
    }

    private void nextIncident() {
        simulation.after(upTo(Duration.ofSeconds(90)), () -> {
            if (!active) return;
            Fault fault = pick(INCIDENTS);
            if (fault != null) incident(fault);
            if (random.nextInt(4) == 0) backup = simulation.table().backUp();
            nextIncident();
        });
    }

    void incident(Fault fault) {
        SimEc2 ec2 = simulation.ec2();
        SimKubernetes kube = simulation.kube();
        List<Node> nodes = kube.nodes().stream()
                .filter(node -> node.labels().containsKey(Keys.NODE_CLASS))
                .toList();
        switch (fault) {
            case API_SERVER_DOWN -> during(fault, "", () -> kube.reachable(false), () -> kube.reachable(true));
            case LOOKUPS_DOWN -> during(fault, "", () -> ec2.lookupsDown(true), () -> ec2.lookupsDown(false));
            case NODE_WRITES_REFUSED ->
                during(fault, "", () -> kube.refuseNodeWrites(true), () -> kube.refuseNodeWrites(false));
            case ZONE_OUTAGE ->
                one(ec2.running())
                        .map(Instance::zone)
                        .ifPresent(zone -> during(
                                fault,
                                zone,
                                () -> {
                                    ec2.stockOut(SimEc2.ANY, zone, SimEc2.ANY);
                                    ec2.running().stream()
                                            .filter(instance -> instance.zone().equals(zone))
                                            .forEach(instance -> ec2.stop(instance.id()));
                                },
                                ec2::restock));
            case STOCK_OUT -> {
                String kind = random.nextBoolean() ? CapacityType.SPOT.label() : SimEc2.ANY;
                int left = random.nextInt(3);
                during(
                        fault,
                        left + " left of " + kind,
                        () -> ec2.stock(SimEc2.ANY, SimEc2.ANY, kind, left),
                        ec2::restock);
            }
            case QUOTA -> {
                CapacityType kind = random.nextBoolean() ? CapacityType.SPOT : CapacityType.ON_DEMAND;
                during(fault, "16 vCPUs of " + kind.label(), () -> ec2.quota(kind, 16), ec2::restock);
            }
            case BROKEN_IMAGE -> during(fault, "", ec2::releaseBrokenImage, ec2::releaseImage);
            case SPOT_INTERRUPTION -> toOne(fault, spot(), Instance::id, this::interrupt);
            case REBALANCE ->
                toOne(fault, spot(), Instance::id, id -> ec2.announce(InterruptionNotice.Kind.REBALANCE, id));
            case FOREIGN_EVENT ->
                toOne(
                        fault,
                        checker.foreignInstances(),
                        Instance::id,
                        id -> ec2.announce(InterruptionNotice.Kind.SPOT_INTERRUPTION, id));
            case INSTANCE_KILLED -> toOne(fault, ec2.running(), Instance::id, ec2::terminate);
            case NODE_DELETED -> toOne(fault, nodes, Node::name, this::deleteNodeOrNodeClaim);
            case KUBELET_DEAD -> {
                // Only one, since repair rightly stops when many nodes are unhealthy at once.
                chosen.remove(fault);
                toOne(fault, nodes, Node::name, kube::killKubelet);
            }
            case TABLE_LOST, TABLE_RESTORED -> {
                note(fault, "");
                if (fault == Fault.TABLE_LOST) simulation.table().lose();
                else simulation.table().restore(backup);
                checker.tableReplaced();
            }
            case CRD_DELETED -> deleteCrd();
            default -> {
                // The race strikes at a call.
            }
        }
    }

    private void deleteCrd() {
        SimKubernetes kube = simulation.kube();
        List<NodePool> pools = kube.pools();
        if (pools.isEmpty()) return;
        Duration terminating = upTo(Duration.ofSeconds(30));
        Duration absent = terminating.plus(upTo(Duration.ofMinutes(1)));
        simulation.after(absent, kube::installPoolCrd);
        Duration length = absent.plus(upTo(Duration.ofMinutes(3)));
        simulation.after(length, () -> pools.forEach(pool -> kube.apply(pool.withUid(pool.uid() + "+"))));
        note(Fault.CRD_DELETED, "the pools are gone for " + GoDuration.format(length));
        kube.deletePoolCrd(terminating);
        checker.availability().poolsVanished();
    }

    private void during(Fault fault, String detail, Runnable start, Runnable end) {
        Duration length = upTo(Duration.ofMinutes(4));
        note(fault, (detail + " for " + GoDuration.format(length)).strip());
        start.run();
        lasting++;
        simulation.after(length, () -> {
            lasting--;
            end.run();
        });
    }

    private <T> void toOne(Fault fault, List<T> victims, Function<T, String> name, Consumer<String> action) {
        one(victims).map(name).ifPresent(victim -> {
            note(fault, victim);
            action.accept(victim);
        });
    }

    private @Nullable Fault pick(List<Fault> faults) {
        return one(faults.stream().filter(chosen::contains).toList()).orElse(null);
    }

    private <T> Optional<T> one(List<T> of) {
        return of.isEmpty() ? Optional.empty() : Optional.of(of.get(random.nextInt(of.size())));
    }

    private Duration upTo(Duration max) {
        return Duration.ofSeconds(1 + random.nextLong(max.toSeconds()));
    }

    void note(Fault fault, String detail) {
        injected.add(new SimulationResult.InjectedFault(simulation.now(), fault, detail));
    }

    private void deleteNodeOrNodeClaim(String node) {
        String claim = simulation.kube().node(node).labels().get(Keys.CLAIM);
        if (claim != null && claim.hashCode() % 2 == 0)
            simulation.kube().nodeClaims.delete(claim);
        else simulation.kube().deleteNode(node);
    }
}
