package sh.tenon.core.reconcile;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodeOverlay;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.ClassStatus;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.port.ObjectStatus;
import sh.tenon.core.port.PoolStatus;
import sh.tenon.core.provisioning.launch.ExtendedResources;
import sh.tenon.core.provisioning.request.RequestStatuses;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PoolHealth;

/** The status of pools, classes and overlays, with Karpenter's condition types and some of Tenon's own. */
final class ResourceStatuses {
    private static final String VALID = "ValidationSucceeded";
    private static final String CLASS_READY = "NodeClassReady";
    private static final String REGISTRATION = "NodeRegistrationHealthy";
    private static final String SETTLED = "ClaimsSettled";
    private static final String APPLIED = "AllFieldsApplied";
    private static final String AS_DECLARED = "CapacityAsDeclared";
    private static final int CLAIMS_NAMED = 10;

    private ResourceStatuses() {}

    static void write(ReconcileContext pass, Snapshot snapshot) {
        Instant now = snapshot.now();
        var pools = new ArrayList<PoolStatus>();
        var classes = new ArrayList<ClassStatus>();
        var servedClasses = new HashSet<String>();
        var unmet = new ArrayList<ExtendedResources.Unmet>();
        for (NodePool pool : snapshot.pools()) {
            if (!snapshot.serves(pool.name())) continue;
            servedClasses.add(pool.template().nodeClass());
            unmet.addAll(ExtendedResources.unmet(snapshot, pool));
            snapshot.classFault(pool)
                    .ifPresent(fault -> pass.event(ClusterEvent.on(pool, true, "NodeClassNotReady", fault)));
            // A look-up that failed once says nothing new about the pool.
            if (!snapshot.unresolved().containsKey(pool.template().nodeClass())) pools.add(of(pool, snapshot));
        }
        unmet.forEach(each -> pass.alarm(each.message()));
        snapshot.unresolved()
                .forEach((name, why) -> pass.problem("class %s could not be looked up: %s".formatted(name, why)));
        snapshot.classes().forEach((name, resolved) -> {
            if (snapshot.observing() && !servedClasses.contains(name)) return;
            List<Condition> conditions = withReady(
                    resolved.conditions(), List.of(applied(resolved.spec().ignoredFields(), now)), now);
            classes.add(new ClassStatus(name, resolved.spec().generation(), resolved, conditions));
        });
        for (KarpenterResources.Rejected rejected :
                snapshot.cluster().definitions().rejected()) {
            if (snapshot.observing()) break;
            List<Condition> conditions = withReady(
                    List.of(Condition.fails(VALID, "ValidationFailed", rejected.reason(), now)), List.of(), now);
            if (rejected.kind().equals(KarpenterResources.POOL)) {
                pools.add(new PoolStatus(
                        rejected.name(),
                        rejected.generation(),
                        0,
                        Resources.sum(snapshot.claimsOf(rejected.name()), NodeClaim::charge),
                        conditions));
            } else {
                classes.add(new ClassStatus(rejected.name(), rejected.generation(), null, conditions));
            }
        }
        var others = new ArrayList<ObjectStatus>();
        if (!snapshot.observing())
            snapshot.cluster().definitions().overlays().forEach(overlay -> others.add(of(overlay, unmet, now)));
        others.addAll(BufferStatuses.of(snapshot, pass));
        others.addAll(RequestStatuses.of(snapshot));
        if (!others.isEmpty()) pass.cluster().reportOthers(others);
        pass.cluster().report(pools, classes);
    }

    private static ObjectStatus of(NodeOverlay overlay, List<ExtendedResources.Unmet> unmet, Instant now) {
        Condition valid = overlay.error().isEmpty()
                ? Condition.holds(VALID, now)
                : Condition.fails(VALID, "RuntimeValidation", overlay.error(), now);
        return new ObjectStatus(
                KarpenterResources.OVERLAY,
                "",
                overlay.name(),
                overlay.generation(),
                withReady(
                        List.of(valid),
                        List.of(
                                applied(overlay.ignoredFields(), now),
                                asDeclared(
                                        unmet.stream()
                                                .filter(each -> each.overlay().equals(overlay.name()))
                                                .toList(),
                                        now)),
                        now),
                Map.of());
    }

    private static PoolStatus of(NodePool pool, Snapshot snapshot) {
        Instant now = snapshot.now();
        List<NodeClaim> claims = snapshot.claimsOf(pool.name());
        Condition classReady = snapshot.classFault(pool)
                .map(fault -> Condition.fails(CLASS_READY, "NodeClassNotReady", fault, now))
                .orElse(Condition.holds(CLASS_READY, now));
        List<Condition> conditions = withReady(
                List.of(Condition.holds(VALID, now), classReady),
                List.of(
                        registration(snapshot.state().health(pool.name()), now),
                        settled(claims, now),
                        applied(pool.ignoredFields(), now),
                        asDeclared(ExtendedResources.unmet(snapshot, pool), now)),
                now);
        long classGeneration = snapshot.nodeClass(pool.template().nodeClass())
                .map(resolved -> resolved.spec().generation())
                .orElse(0L);
        return new PoolStatus(
                pool.name(), pool.generation(), classGeneration, Resources.sum(claims, NodeClaim::charge), conditions);
    }

    private static List<Condition> withReady(List<Condition> needed, List<Condition> informing, Instant now) {
        Condition ready = needed.stream()
                .filter(condition -> !condition.isTrue())
                .findFirst()
                .map(failing -> Condition.fails(
                        Condition.READY,
                        "UnhealthyDependents",
                        "%s=%s: %s".formatted(failing.type(), failing.status(), failing.message()),
                        now))
                .orElse(Condition.holds(Condition.READY, now));
        return Stream.of(needed, informing, List.of(ready))
                .flatMap(List::stream)
                .toList();
    }

    private static Condition registration(PoolHealth health, Instant now) {
        if (health.joined().isEmpty())
            return new Condition(
                    REGISTRATION, "Unknown", "AwaitingReconciliation", "no node has been launched yet", now);
        return Collections.frequency(health.joined(), false) < 2
                ? Condition.holds(REGISTRATION, now)
                : Condition.fails(REGISTRATION, "RegistrationFailed", health.lastError(), now);
    }

    private static Condition settled(List<NodeClaim> claims, Instant now) {
        List<String> inFlight = claims.stream()
                .filter(claim -> claim.terminating() || claim.phase() != NodeClaim.Phase.INITIALIZED)
                .map(claim -> "%s (%s, %s)"
                        .formatted(
                                claim.name(),
                                claim.instanceType(),
                                claim.terminating()
                                        ? "terminating"
                                        : claim.phase().name().toLowerCase(Locale.ROOT)))
                .toList();
        if (inFlight.isEmpty()) return Condition.holds(SETTLED, now);
        String more = inFlight.size() > CLAIMS_NAMED ? " and %d more".formatted(inFlight.size() - CLAIMS_NAMED) : "";
        return Condition.fails(
                SETTLED,
                "ClaimsInFlight",
                String.join(", ", inFlight.subList(0, Math.min(CLAIMS_NAMED, inFlight.size()))) + more,
                now);
    }

    private static Condition applied(List<String> ignored, Instant now) {
        return ignored.isEmpty()
                ? Condition.holds(APPLIED, now)
                : Condition.fails(APPLIED, "FieldsIgnored", String.join("; ", ignored), now);
    }

    private static Condition asDeclared(List<ExtendedResources.Unmet> unmet, Instant now) {
        return unmet.isEmpty()
                ? Condition.holds(AS_DECLARED, now)
                : Condition.fails(AS_DECLARED, "NodesReportLess", unmet.get(0).message(), now);
    }
}
