package sh.tenon.core.disruption.method;

import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import sh.tenon.core.disruption.move.Command;
import sh.tenon.core.disruption.policy.BlockedReasons;
import sh.tenon.core.disruption.policy.Blocker;
import sh.tenon.core.disruption.policy.Budgets;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.DisruptionBackoffs;
import sh.tenon.core.disruption.policy.DisruptionEligibility;
import sh.tenon.core.disruption.policy.ReplacementRequest;
import sh.tenon.core.disruption.policy.Shortfalls;
import sh.tenon.core.disruption.simulation.ReplacementPlan;
import sh.tenon.core.disruption.simulation.ReplacementPlanner;
import sh.tenon.core.disruption.simulation.SimulatedCluster;
import sh.tenon.core.pass.Effects;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pass.Timers;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.scheduling.model.NodePoolSupply;

/**
 * Chooses a move for the most urgent node that a {@link ReplacementMethod} wants replaced and that nothing holds back.
 * For every other node that is due, it notes the {@link Blocker}.
 */
public final class ReplacementChooser {
    private static final Duration TIME_SLICE = Duration.ofMillis(600);
    private static final int MAX_TRIES = 10;

    /** A node that a method wants replaced. */
    public record Due(ReplacementMethod method, ReplacementRequest request) {
        Candidate source() {
            return request.candidate();
        }

        /** Whether its pods have stopped working, and lose nothing if it goes without a replacement. */
        boolean dead() {
            return method.drainLimit(source()).filter(Duration::isZero).isPresent()
                    && !source().node().ready();
        }

        Blocker stays(Blocker blocker) {
            return blocker.prefixed("it is %s, but ".formatted(method.describe(request)));
        }
    }

    private final Timers timers;
    private final Snapshot snapshot;
    private final BlockedReasons blocked;
    private final DisruptionEligibility eligibility;
    private final Map<String, Budgets> budgets = new HashMap<>();

    public ReplacementChooser(Snapshot snapshot, Timers timers, BlockedReasons blocked) {
        this.timers = timers;
        this.snapshot = snapshot;
        this.blocked = blocked;
        this.eligibility = new DisruptionEligibility(snapshot);
    }

    /** @param all most urgent first */
    public Decision choose(List<Due> all) {
        var effects = new Effects();
        var allowed = new LinkedHashMap<String, Due>();
        all.forEach(due -> blocked.forget(due.source().claim()));
        for (Due due : all) {
            due.method.alarm(snapshot, due.request).ifPresent(effects::alarm);
            // A spot-only move has less to choose from, so a node for which it fails is still tried for its other
            // reasons.
            objection(due)
                    .ifPresentOrElse(
                            reason -> blocked.because(due.source().claim(), due.stays(reason)),
                            () -> allowed.putIfAbsent(due.source().name() + due.method.spotOnly(), due));
        }
        if (allowed.isEmpty()) return new Decision(effects, null, false);
        effects.wakeIn(Duration.ofSeconds(1));

        BooleanSupplier outOfTime = timers.timer(TIME_SLICE);
        // Pods are not planned onto nodes that are about to be replaced in their turn.
        var simulated = new SimulatedCluster(
                snapshot, null, all.stream().map(due -> due.source().name()).collect(Collectors.toSet()));
        var change = new StateChange();
        int tries = 0;
        for (Due due : allowed.values()) {
            if (tries++ == MAX_TRIES || (tries > 1 && outOfTime.getAsBoolean())) break;
            Candidate source = due.source();
            if (due.dead() && DisruptionBackoffs.on(source.claim(), snapshot).isPresent())
                return terminateFirst(due, effects);
            List<NodePoolSupply> supplies = ReplacementPlanner.supplies(snapshot, due.method.spotOnly());
            boolean mayGoFirst = TerminateFirst.optedIn(source, due.method);
            ReplacementPlanner planner = planner(simulated, supplies);
            ReplacementPlan plan = plan(due, mayGoFirst ? planner.withinLimits() : planner);
            if (!(plan instanceof ReplacementPlan.Viable)) {
                if (due.dead()) return terminateFirst(due, effects);
                if (mayGoFirst
                        && plan(due, planner(simulated, TerminateFirst.withPlaceOf(source, supplies, snapshot)))
                                instanceof ReplacementPlan.Viable) {
                    Optional<Blocker> waits = TerminateFirst.waits(source, snapshot);
                    if (waits.isEmpty()) return terminateFirst(due, effects);
                    blocked.because(source.claim(), due.stays(waits.get()));
                    continue;
                }
            }
            if (plan instanceof ReplacementPlan.Viable viable) {
                due.method.whenStarted(snapshot, due.request).forEach(change::put);
                return new Decision(
                        effects, new Command.StartMove(viable, due.method.cause(), due.request.reason(), change), true);
            }
            if (plan instanceof ReplacementPlan.Impossible impossible) {
                Blocker reason = due.stays(Blocker.Kind.NO_PLAN.because(impossible.reason()));
                blocked.because(source.claim(), reason);
                effects.event(ClusterEvent.on(source.node(), true, "DisruptionBlocked", reason.message()));
                change.put(DisruptionBackoffs.stuck(source.claim(), impossible.reason(), snapshot));
            }
        }
        return new Decision(effects.commit(change), null, true);
    }

    private ReplacementPlanner planner(SimulatedCluster simulated, List<NodePoolSupply> supplies) {
        return new ReplacementPlanner(snapshot, simulated, supplies, timers.timer(TIME_SLICE));
    }

    private ReplacementPlan plan(Due due, ReplacementPlanner planner) {
        return due.source().pool().replicas() != null
                ? planner.replaceStatic(due.source())
                : due.method.plan(snapshot, planner, due.request);
    }

    private static Decision terminateFirst(Due due, Effects effects) {
        return new Decision(
                effects,
                new Command.TerminateFirst(
                        due.source(),
                        due.method.cause(),
                        due.request.reason(),
                        due.method.drainLimit(due.source()).orElse(null)),
                true);
    }

    private Optional<Blocker> objection(Due due) {
        Candidate source = due.source();
        ReplacementMethod method = due.method;
        Budgets budget = budgets.computeIfAbsent(
                source.pool().name() + " " + method.cause() + method.overdue(snapshot, source)
                        + DisruptionEligibility.idleInStaticPool(source),
                key -> eligibility.budget(source, method, move -> true));
        return method.blocked(snapshot, due.request)
                .or(() -> eligibility.objection(source, source.pods(), method))
                .or(() -> method.drainLimit(source).isPresent()
                        ? Optional.empty()
                        : Shortfalls.objection(source.pods(), Set.of(), snapshot))
                .or(() -> method.waits(snapshot, due.request))
                .or(() -> due.dead() ? Optional.empty() : DisruptionBackoffs.on(source.claim(), snapshot))
                .or(() -> source.claim().podReservations().isEmpty()
                        ? Optional.empty()
                        : Optional.of(Blocker.Kind.PODS_ARRIVING.because("pods are on their way to it")))
                .or(() -> budget.left() > 0 ? Optional.empty() : Optional.of(budget.spent()));
    }
}
