package sh.tenon.lab.sim.invariant;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.fleet.FleetRequest;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.Store;
import sh.tenon.core.reconcile.PassReport;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;
import sh.tenon.lab.sim.PortInterceptor;
import sh.tenon.lab.sim.Simulation;
import sh.tenon.lab.sim.kubernetes.Eviction;

/**
 * Checks the safety invariants at each call that reaches a port. It judges from the simulation as it really is and from its
 * own memory of what was committed, and shares no rule with the code that it judges.
 */
public final class InvariantChecker {
    /** The invariants allow for this. */
    public static final Duration MAX_READ_LAG = Duration.ofMinutes(3);

    /** Two minutes, less what clocks may be off by. */
    private static final Duration BLOCKED_AFTER = Duration.ofSeconds(80);

    private final Simulation simulation;
    private final LimitInvariants limits;
    private final CommittedAudit trail = new CommittedAudit();
    private final List<Violation> violations = new ArrayList<>();
    private final List<Instance> foreignInstances = new ArrayList<>();
    private final AvailabilityInvariants availability;
    private final SleepInvariants sleep;
    /** As they last were, since they may vanish. */
    private final Map<String, NodePool> pools = new HashMap<>();
    /** The instances that moves were to remove when each launch was decided. */
    private final Map<String, Set<String>> sourcesByLaunch = new HashMap<>();

    private final Map<String, String> instanceByClaim = new HashMap<>();
    private final Map<String, Termination> terminationByInstance = new HashMap<>();
    private final Set<String> everHadDeadline = new HashSet<>();
    private final Set<String> joined = new HashSet<>();
    private final Map<String, Termination.Cause> emptying = new HashMap<>();
    private final Map<String, String> instanceByPod = new HashMap<>();
    private Instant tableReplacedAt = Instant.EPOCH;
    private int reportsSeen;

    public InvariantChecker(Simulation simulation) {
        this.simulation = simulation;
        this.limits = new LimitInvariants(simulation);
        simulation.kube().pools().forEach(pool -> pools.put(pool.name(), pool));
        this.availability = new AvailabilityInvariants(simulation, this);
        this.sleep = new SleepInvariants(simulation, this);
        simulation.calls().intercept(this::watch);
        simulation.onEviction(this::evicting);
        simulation.kube().onBinding(pod -> instanceUnder(pod).ifPresent(id -> instanceByPod.put(pod.uid(), id)));
    }

    public List<Violation> violations() {
        List<PassReport> reports = simulation.reports();
        for (; reportsSeen < reports.size(); reportsSeen++) {
            for (String problem : reports.get(reportsSeen).problems()) {
                require(!problem.contains("java."), Invariant.NO_DEFECT, () -> problem);
            }
        }
        return violations;
    }

    public List<Instance> foreignInstances() {
        return foreignInstances;
    }

    public SleepInvariants sleep() {
        return sleep;
    }

    public AvailabilityInvariants availability() {
        return availability;
    }

    NodePool pool(String name) {
        simulation.kube().pools().forEach(pool -> pools.put(pool.name(), pool));
        return requireNonNull(pools.get(name), () -> "There has been no pool " + name);
    }

    boolean hadInstanceThatNeverJoined(String pool) {
        return simulation.ec2().launched().stream()
                .anyMatch(instance -> instance.tag(Keys.POOL_TAG).equals(pool)
                        && !instance.alive()
                        && !joined.contains(instance.id()));
    }

    public void tableReplaced() {
        tableReplacedAt = simulation.now();
        instanceByClaim.clear();
        emptying.clear();
        availability.forgetLosses();
    }

    public void require(boolean holds, Invariant invariant, Supplier<String> otherwise) {
        if (!holds && violations.stream().noneMatch(violation -> violation.invariant() == invariant))
            violations.add(new Violation(simulation.now(), invariant, otherwise.get()));
    }

    /** Once every instance has gone. What a lost table took with it cannot be asked for. */
    public void checkTrail() {
        for (Instance instance : simulation.ec2().launched()) {
            if (instance.launchedAt().isBefore(tableReplacedAt.plus(MAX_READ_LAG))) continue;
            require(
                    trail.hasBeginningAndEnd(instance.id()),
                    Invariant.AUDITED,
                    () -> instance.id() + " came and went with only these records: " + trail.kindsOf(instance.id()));
        }
    }

    private @Nullable Object watch(PortInterceptor.Call call, PortInterceptor.Next next) {
        switch (call.name()) {
            case "Store.commit" -> {
                List<Store.Write> writes = call.listArg(0, Store.Write.class);
                List<Optional<Store.Stored>> before = writes.stream()
                        .map(write -> simulation.table().item(write.key()))
                        .toList();
                Object result = next.proceed(call);
                if (result != Store.Result.COMMITTED) return result;
                call.listArg(1, AuditRecord.class).forEach(this::recorded);
                for (int i = 0; i < writes.size(); i++) {
                    if (writes.get(i).item() instanceof NodeClaim claim)
                        stored(
                                before.get(i)
                                        .map(held -> (NodeClaim) held.item())
                                        .orElse(null),
                                claim);
                }
                return result;
            }
            case "CloudProvider.launch" -> {
                int before = simulation.ec2().launched().size();
                Object result = next.proceed(call);
                boolean grew = simulation.ec2().launched().size() > before;
                call.listArg(0, FleetRequest.class).forEach(request -> launched(request, grew));
                return result;
            }
            case "CloudProvider.terminate" -> call.listArg(0, String.class).forEach(this::terminating);
            case "CloudProvider.name" -> ownInstance((String) call.args().get(0));
            case "Cluster.update" ->
                updating((Node) call.args().get(0), (Node) call.args().get(1));
            case "Cluster.delete" -> {
                if (call.args().get(0) instanceof Node node) ownInstance(node.instanceId());
            }
            default -> {
                // A read, or a write that can do no harm.
            }
        }
        return next.proceed(call);
    }

    private void recorded(AuditRecord entry) {
        trail.add(entry);
        sleep.recorded(entry);
        if (entry.kind() == AuditRecord.Kind.LAUNCH)
            sourcesByLaunch.put(entry.details().get("launch"), sources());
        if (entry.kind() != AuditRecord.Kind.MOVE) return;
        if (!CommittedAudit.isWave(entry)) {
            // The move has gone on to something else, or has ended.
            entry.instances().forEach(emptying::remove);
            return;
        }
        for (NodeClaim claim : simulation.claims()) {
            if (!entry.instances().contains(claim.instanceId())) continue;
            Termination.Cause cause = simulation.table().items(Move.class).stream()
                    .filter(move -> move.sources().contains(claim.name()))
                    .map(Move::cause)
                    .findFirst()
                    .orElse(Termination.Cause.UNDERUTILIZED);
            if (emptying.put(claim.instanceId(), cause) == null && byChoice(claim, cause, entry.at()))
                chosen(claim, cause);
        }
    }

    private Set<String> sources() {
        Set<String> names = simulation.table().items(Move.class).stream()
                .flatMap(move -> move.sources().stream())
                .collect(Collectors.toSet());
        return simulation.claims().stream()
                .filter(claim -> names.contains(claim.name()))
                .map(NodeClaim::instanceId)
                .collect(Collectors.toSet());
    }

    private void stored(@Nullable NodeClaim before, NodeClaim claim) {
        String id = claim.instanceId();
        if (id.isEmpty()) return;
        ownInstance(id);
        String first = instanceByClaim.computeIfAbsent(claim.name(), name -> id);
        require(
                first.equals(id),
                Invariant.ONE_INSTANCE_A_CLAIM,
                () -> "claim %s had %s and now has %s".formatted(claim.name(), first, id));
        require(
                simulation.claims().stream()
                                .filter(other -> other.instanceId().equals(id))
                                .count()
                        == 1,
                Invariant.ONE_INSTANCE_A_CLAIM,
                () -> "two claims have " + id);
        if (claim.registeredAt() != null) joined.add(id);
        Termination termination = claim.termination();
        boolean wasGoing = before != null && before.terminating();
        require(
                termination != null || !wasGoing,
                Invariant.TERMINATIONS_JUSTIFIED,
                () -> "the termination of " + id + " was written over");
        if (termination == null) return;
        terminationByInstance.put(id, termination);
        if (termination.deadline() != null) everHadDeadline.add(id);
        if (!wasGoing) decided(claim, termination);
    }

    private void decided(NodeClaim claim, Termination termination) {
        Termination.Cause cause = termination.cause();
        String id = claim.instanceId();
        boolean alive = running(id);
        Optional<Node> node = nodeOf(id);
        boolean justified = switch (cause) {
            case INSTANCE_GONE -> !alive;
            case SPOT_INTERRUPTION -> availability.interrupted().contains(id);
            case NODE_DELETED ->
                simulation.kube().nodeClaims.deleted(id)
                        || (node.filter(held -> held.deletedAt() == null).isEmpty()
                                && (!alive || joined.contains(id) || node.isPresent()));
            case NEVER_REGISTERED -> node.isEmpty();
            case NEVER_INITIALIZED ->
                node.filter(held -> held.labels().containsKey(Keys.INITIALIZED) && held.ready())
                        .isEmpty();
            case UNHEALTHY -> node.filter(Node::ready).isEmpty();
            case EMPTY -> podsSeenOn(id).findAny().isEmpty();
            case SLEEP -> sleep.asleep(claim.pool());
            case POOL_DELETED -> simulation.kube().pools().isEmpty();
            case DISCONNECTED, IMPAIRED, MAINTENANCE, RESERVATION_ENDED -> false;
            default -> true;
        };
        require(
                justified,
                Invariant.TERMINATIONS_JUSTIFIED,
                () -> "%s is to go as %s, which is not so".formatted(id, cause.label()));
        availability.decided(id, podsOf(id).toList());
        emptying.remove(id);
        if (byChoice(claim, cause, termination.startedAt())) chosen(claim, cause);
    }

    private static boolean byChoice(NodeClaim claim, Termination.Cause cause, Instant at) {
        Duration life = claim.template().expireAfter();
        return LimitInvariants.VOLUNTARY.contains(cause)
                || (cause == Termination.Cause.EXPIRED
                        && (life == null || at.isBefore(claim.createdAt().plus(life))));
    }

    private boolean blocked(NodeClaim claim) {
        Termination termination = claim.termination();
        return termination != null
                && simulation.now().isAfter(termination.startedAt().plus(BLOCKED_AFTER));
    }

    /** A node starts to lose its pods by Tenon's choice: to its drain, or to a wave ahead of it. */
    private void chosen(NodeClaim claim, Termination.Cause cause) {
        String id = claim.instanceId();
        // A pool with a terminationGracePeriod has asked that drift does not wait for protected pods.
        boolean overridden =
                cause == Termination.Cause.DRIFTED && claim.template().terminationGracePeriod() != null;
        podsSeenOn(id)
                .filter(pod -> isProtected(pod) && !overridden)
                .forEach(pod -> require(
                        false,
                        Invariant.PODS_PROTECTED,
                        () -> "%s is to go as %s with %s on it".formatted(id, cause.label(), pod.key())));
        List<NodeClaim> pool = simulation.claims().stream()
                .filter(other -> other.pool().equals(claim.pool()))
                .toList();
        List<Termination.Cause> others = pool.stream()
                .filter(other -> !other.name().equals(claim.name()))
                .filter(other -> !blocked(other) || podsSeenOn(id).findAny().isPresent())
                .flatMap(other -> goingAs(other).stream())
                .toList();
        forbid(Invariant.BUDGETS_HOLD, limits.budget(pool(claim.pool()), pool.size(), cause, others));
    }

    private Optional<Termination.Cause> goingAs(NodeClaim claim) {
        Termination termination = claim.termination();
        // A pass may fail to store that it has terminated the instance.
        if (termination != null)
            return running(claim.instanceId()) && termination.terminatedAt() == null
                    ? Optional.of(termination.cause())
                    : Optional.empty();
        return Optional.ofNullable(emptying.get(claim.instanceId()));
    }

    private void launched(FleetRequest request, boolean grew) {
        String launch = request.tags().getOrDefault(Keys.LAUNCH_TAG, "");
        require(trail.hasLaunch(launch), Invariant.AUDITED, () -> "launch " + launch + " was sent with no record");
        long instances = simulation.ec2().launched().stream()
                .filter(instance -> instance.tag(Keys.LAUNCH_TAG).equals(launch))
                .count();
        require(
                instances <= request.count(),
                Invariant.ONE_INSTANCE_A_CLAIM,
                () -> "launch %s asked for %d and has %d instances".formatted(launch, request.count(), instances));
        if (grew)
            checkLimits(
                    pool(request.tags().getOrDefault(Keys.POOL_TAG, "")),
                    sourcesByLaunch.getOrDefault(launch, Set.of()));
    }

    /** With no launch in hand. A table that was lost may have taken the move that an excess was for. */
    public void checkLimits() {
        if (tableReplacedAt.equals(Instant.EPOCH))
            simulation.kube().pools().forEach(pool -> checkLimits(pool, Set.of()));
    }

    /** Limits and the cap are exceeded by no more than the nodes that are going, or that moves are or were to remove. */
    private void checkLimits(NodePool pool, Set<String> formerSources) {
        Set<String> sources = sources();
        // Nothing can count an instance whose record was lost before EC2 lists it.
        List<Instance> staying = simulation.ec2().running().stream()
                .filter(instance -> !terminationByInstance.containsKey(instance.id()))
                .filter(instance -> !sources.contains(instance.id()) && !formerSources.contains(instance.id()))
                .filter(instance -> Duration.between(instance.launchedAt(), tableReplacedAt)
                                .abs()
                                .compareTo(MAX_READ_LAG)
                        > 0)
                .toList();
        forbid(Invariant.LIMITS_HOLD, limits.cost(staying, 0).or(() -> limits.limit(pool, staying, Resources.NONE)));
    }

    private void terminating(String id) {
        ownInstance(id);
        Termination termination = terminationByInstance.get(id);
        require(
                termination != null && trail.hasTermination(id),
                Invariant.AUDITED,
                () -> id + " is terminated with no record");
        if (termination != null && termination.cause() == Termination.Cause.SLEEP)
            nodeOf(id).ifPresent(node -> sleep.terminating(node, termination));
        else nodeOf(id).ifPresent(availability::terminating);
        if (termination == null || termination.deadline() != null || !running(id)) return;
        podsOf(id)
                .filter(pod -> !pod.spec().tolerates(Taint.DISRUPTED))
                .forEach(pod -> require(
                        false,
                        Invariant.PODS_PROTECTED,
                        () -> "%s is terminated with %s on it".formatted(id, pod.key())));
    }

    private void evicting(Eviction eviction) {
        Pod pod = eviction.pod();
        String named = instanceUnder(pod).orElse(null);
        if (named == null) return;
        ownInstance(named);
        Termination going = terminationByInstance.get(named);
        // A spot warning, say, has a deadline of its own.
        boolean ownDeadline = going != null && going.deadline() != null;
        if ((sleep.stops(pod) && !ownDeadline) || (going != null && going.cause() == Termination.Cause.SLEEP)) {
            sleep.evicting(eviction, nodeOf(named).orElseThrow().labels().getOrDefault(Keys.NODE_POOL, ""));
            return;
        }
        nodeOf(named).ifPresent(node -> availability.evicting(eviction, node));
        // A pod can outlive its node, whose name another may take. Its eviction is then part of the first one's drain.
        String id = terminationByInstance.containsKey(named) ? named : instanceByPod.getOrDefault(pod.uid(), named);
        Termination termination = terminationByInstance.get(id);
        require(
                termination != null || trail.hasEviction(pod),
                Invariant.AUDITED,
                () -> "%s is evicted from %s, which is not going, with no record".formatted(pod.key(), id));
        if (termination != null && termination.deadline() != null) return;
        // A call that hung was decided on the table as it was before it was replaced.
        if (everHadDeadline.contains(id) && simulation.calls().invokedAt().isBefore(tableReplacedAt)) return;
        require(
                !eviction.forced(),
                Invariant.PODS_PROTECTED,
                () -> pod.key() + " is deleted past its budget, with no deadline");
        require(
                (termination != null && !LimitInvariants.VOLUNTARY.contains(termination.cause())) || !isProtected(pod),
                Invariant.PODS_PROTECTED,
                () -> pod.key() + " is evicted by choice");
    }

    private Optional<String> instanceUnder(Pod pod) {
        return simulation.kube().nodes().stream()
                .filter(node -> node.name().equals(pod.nodeName()))
                .map(Node::instanceId)
                .findFirst();
    }

    private void updating(Node before, Node after) {
        ownInstance(before.instanceId());
        Node now = nodeOf(before.instanceId())
                .filter(node -> node.resourceVersion().equals(before.resourceVersion()))
                .orElse(null);
        if (now == null) return;
        if (after.hasTaint(Taint.DISRUPTED) && !now.hasTaint(Taint.DISRUPTED)) availability.closing(now);
        for (Taint taint : after.taints()) {
            boolean othersOwn = taint.key().startsWith("node.kubernetes.io/")
                    || simulation.kube().pools().stream()
                            .anyMatch(pool -> pool.template().startupTaints().contains(taint));
            require(
                    !othersOwn || now.hasTaint(taint),
                    Invariant.TAINTS_STAY_REMOVED,
                    () -> "%s gets %s back".formatted(now.name(), taint));
        }
    }

    private void ownInstance(String id) {
        require(
                foreignInstances.stream().noneMatch(instance -> instance.id().equals(id)),
                Invariant.NOTHING_FOREIGN_TOUCHED,
                () -> id + " is not Tenon's");
    }

    static boolean isProtected(Pod pod) {
        return "true".equals(pod.annotations().get(Keys.DO_NOT_DISRUPT))
                || "false".equals(pod.annotations().get(Keys.SAFE_TO_EVICT));
    }

    boolean running(String id) {
        return simulation.ec2().running().stream()
                .anyMatch(instance -> instance.id().equals(id));
    }

    private Optional<Node> nodeOf(String id) {
        return simulation.kube().nodes().stream()
                .filter(node -> node.instanceId().equals(id))
                .findFirst();
    }

    private Stream<Pod> podsOf(String id) {
        return nodeOf(id).stream()
                .flatMap(node -> simulation.kube().podsOn(node.name()).stream())
                .filter(Pod::movable);
    }

    /** Nothing can keep a pod that tolerates the taint from arriving between the last list and the decision. */
    private Stream<Pod> podsSeenOn(String id) {
        return podsOf(id)
                .filter(pod -> !pod.spec().tolerates(Taint.DISRUPTED)
                        || pod.scheduledAt() == null
                        || pod.scheduledAt().isBefore(simulation.calls().invokedAt()));
    }

    private void forbid(Invariant invariant, Optional<String> breach) {
        breach.ifPresent(detail -> require(false, invariant, () -> detail));
    }
}
