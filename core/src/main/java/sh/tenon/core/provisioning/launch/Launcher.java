package sh.tenon.core.provisioning.launch;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.fleet.FleetReply;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.scheduling.model.LaunchOption;
import sh.tenon.core.scheduling.model.PlannedNode;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.LaunchRateLimit;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.UnavailableOfferings;

/** Buys planned nodes: stores the intent, calls EC2, and stores what came of it. */
public final class Launcher {
    /** Fleet requests that are sent side by side. A larger scale-out goes on in the next pass, planned afresh. */
    private static final int MAX_REQUESTS = 20;

    private static final Duration PREPARING_TIME = Duration.ofMillis(1500);

    /**
     * What a call achieved.
     *
     * @param claims those that have an instance or may have one
     * @param refused the pods of nodes for which no subnet has room
     */
    public record Result(List<NodeClaim> claims, List<Unschedulable> refused) {}

    private Launcher() {}

    /** Launches as many of the nodes as EC2's rate limits and the time allow, and asks for a pass if any are left. */
    public static Result launch(
            ReconcileContext pass, List<PlannedNode> nodes, String trigger, @Nullable String moveId) {
        if (nodes.isEmpty()) return new Result(List.of(), List.of());
        Snapshot snapshot = pass.snapshot();
        Optional<UnavailableOfferings> throttled = throttling(snapshot);
        if (throttled.isPresent()) {
            pass.wakeAt(throttled.get().until());
            return new Result(List.of(), List.of());
        }
        var refused = new ArrayList<Unschedulable>();
        var changes = new ArrayList<StateChange>();
        List<LaunchIntent> intents = prepare(pass, snapshot, nodes, trigger, moveId, changes, refused);
        // A few at a time, since a request with hundreds of overrides is large and a commit is limited in bytes too.
        for (int from = 0; from < changes.size(); from += 10)
            pass.writer().commit(changes.subList(from, Math.min(changes.size(), from + 10)));
        if (intents.isEmpty()) return new Result(List.of(), refused);

        List<FleetReply> replies = pass.cloud()
                .launch(intents.stream()
                        .map(intent -> intent.launch().request())
                        .toList());
        var outcomes = new LaunchOutcomes(pass);
        for (int i = 0; i < intents.size(); i++)
            outcomes.firstReply(intents.get(i).launch(), replies.get(i));
        outcomes.commit();
        StoredState state = pass.writer().state();
        return new Result(
                intents.stream()
                        .flatMap(intent -> intent.claims().stream())
                        .flatMap(claim -> state.claim(claim.name()).stream())
                        .toList(),
                refused);
    }

    static Optional<UnavailableOfferings> throttling(Snapshot snapshot) {
        return snapshot.state().outages(snapshot.now()).stream()
                .filter(outage -> outage.kind() == UnavailableOfferings.Kind.THROTTLED)
                .findFirst();
    }

    private static List<LaunchIntent> prepare(
            ReconcileContext pass,
            Snapshot snapshot,
            List<PlannedNode> nodes,
            String trigger,
            @Nullable String moveId,
            List<StateChange> changes,
            List<Unschedulable> refused) {
        var intents = new ArrayList<LaunchIntent>();
        var subnetsByClass = new HashMap<String, Subnets>();
        var failedPools = new HashSet<String>();
        // A move is launched once, and is called off if a part is missing.
        BooleanSupplier outOfTime = moveId == null ? pass.timer(PREPARING_TIME) : pass::outOfTime;
        var waiting = new ArrayDeque<>(LaunchBatch.group(nodes));
        while (!waiting.isEmpty()) {
            LaunchRateLimit allowance = pass.allowance().refilled(pass.now());
            if (allowance.grantable() == 0
                    || intents.size() == MAX_REQUESTS
                    || (!intents.isEmpty() && outOfTime.getAsBoolean())) {
                pass.wakeIn(allowance.grantable() == 0 ? Duration.ofSeconds(2) : Duration.ZERO);
                break;
            }
            List<PlannedNode> alike = waiting.remove();
            NodePool pool = alike.get(0).pool();
            if (failedPools.contains(pool.name())) continue;
            ResolvedClass nodeClass =
                    snapshot.nodeClass(pool.template().nodeClass()).orElseThrow();
            Subnets subnets =
                    subnetsByClass.computeIfAbsent(nodeClass.spec().name(), name -> new Subnets(snapshot, nodeClass));
            LaunchBatch order =
                    LaunchBatch.of(alike, allowance.grantable(), subnets).orElse(null);
            if (order == null) {
                String reason = "pool %s: %s, too few for a node and its pods"
                        .formatted(
                                pool.name(),
                                subnets.describe(alike.get(0).first().offering().zone()));
                alike.forEach(node -> node.pods()
                        .forEach(pod -> refused.add(new Unschedulable(pod, Unschedulable.Kind.UNAVAILABLE, reason))));
                continue;
            }
            try {
                LaunchIntent intent = LaunchIntent.of(pass, snapshot, order, nodeClass, subnets, moveId);
                intents.add(intent);
                changes.add(intent.change(order, trigger));
                intent.events(order).forEach(pass::event);
            } catch (PortFailure failure) {
                failedPools.add(pool.name());
                changes.add(noTemplate(pass, snapshot, pool, trigger, failure));
                continue;
            }
            pass.allowance(allowance.afterCall(order.nodes().size()));
            LaunchOption first = order.choices().get(0);
            subnets.promise(
                    first.offering().zone(),
                    LaunchBatch.addresses(order.nodes(), subnets, first.type().addresses()::taken));
            if (order.nodes().size() < alike.size())
                waiting.addFirst(alike.subList(order.nodes().size(), alike.size()));
        }
        return intents;
    }

    private static StateChange noTemplate(
            ReconcileContext pass, Snapshot snapshot, NodePool pool, String trigger, PortFailure failure) {
        String error = "no launch template: " + failure.getMessage();
        pass.event(ClusterEvent.on(pool, true, "LaunchFailed", error));
        pass.wakeIn(Duration.ZERO);
        return new StateChange()
                .put(snapshot.state()
                        .health(pool.name())
                        .afterFailure(snapshot.specDigestOf(pool.name()), error, pass.now()))
                .audit(AuditRecord.about(
                                List.of(),
                                AuditRecord.Kind.LAUNCH_FAILED,
                                trigger,
                                "Pool %s has %s".formatted(pool.name(), error))
                        .pools(List.of(pool.name())));
    }
}
