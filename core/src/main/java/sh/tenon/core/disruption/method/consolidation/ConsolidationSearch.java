package sh.tenon.core.disruption.method.consolidation;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Digest;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.disruption.method.Decision;
import sh.tenon.core.disruption.move.Command;
import sh.tenon.core.disruption.policy.BlockedReasons;
import sh.tenon.core.disruption.policy.Blocker;
import sh.tenon.core.disruption.policy.Budgets;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.DisruptionBackoffs;
import sh.tenon.core.disruption.policy.DisruptionEligibility;
import sh.tenon.core.disruption.policy.DisruptionMethod;
import sh.tenon.core.disruption.policy.DriftCircuitBreaker;
import sh.tenon.core.disruption.policy.SavingsThreshold;
import sh.tenon.core.disruption.policy.Shortfalls;
import sh.tenon.core.disruption.simulation.ReplacementPlan;
import sh.tenon.core.disruption.simulation.ReplacementPlanner;
import sh.tenon.core.disruption.simulation.SimulatedCluster;
import sh.tenon.core.pass.ClusterView;
import sh.tenon.core.pass.Effects;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pass.Timers;
import sh.tenon.core.pool.DisruptionPolicy;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.provisioning.reservation.HeadroomPods;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.state.ConsolidationCursor;
import sh.tenon.core.state.DisruptionBackoff;
import sh.tenon.core.state.Move;
import sh.tenon.core.state.NodeClaim;

/**
 * Looks for nodes whose pods could run for less, and chooses a move for the best set of them.
 *
 * <p>Nodes are ranked by the money that they waste for each of their pods, and {@link CandidateSets} of them are packed
 * anew. Of the first few sets that pay, the one that saves most beyond its {@link SavingsThreshold} is moved. Two
 * half-empty nodes at $0.20 an hour, with five pods each, may become one at $0.20. That saves $0.20, against a
 * threshold of $0.04.
 *
 * <p>A pass tries only so many sets, and a {@link ConsolidationCursor} says where to go on. Once all have been tried,
 * none is until the cluster changes.
 */
public final class ConsolidationSearch {
    private static final Duration TIME_SLICE = Duration.ofMillis(600);
    private static final Duration RESUME_AFTER = Duration.ofSeconds(3);
    private static final Duration ONE_CHANGE = Duration.ofMinutes(1);
    private static final int MAX_PACKINGS = 40;
    private static final int PACKINGS_TO_COMPARE = 8;
    private static final int MAX_OBSTACLES = 50;
    private static final double ROUNDING = 1e-9;

    /** Moves that run side by side spoil each other's simulations, so only a large cluster has several. */
    private static final int NODES_FOR_EACH_MOVE = 50;

    private static final DisruptionMethod METHOD = new Consolidation();

    private final Timers timers;
    private final Effects effects = new Effects();
    private Command.@Nullable StartMove move;
    private final Snapshot snapshot;
    private final BlockedReasons blocked;
    private final SavingsThreshold threshold;
    private final List<Candidate> eligible = new ArrayList<>();
    private final Set<String> excluded = new TreeSet<>();
    private final Map<String, Budgets> budgets = new HashMap<>();

    private ConsolidationSearch(Snapshot snapshot, Timers timers, BlockedReasons blocked) {
        this.timers = timers;
        this.snapshot = snapshot;
        this.blocked = blocked;
        this.threshold = new SavingsThreshold(snapshot);
    }

    /** @param maySearch false only notes why each node stays */
    public static Decision plan(
            Snapshot snapshot, List<Candidate> candidates, Timers timers, BlockedReasons blocked, boolean maySearch) {
        var consolidation = new ConsolidationSearch(snapshot, timers, blocked);
        consolidation.findEligible(candidates);

        long underWay = snapshot.state().all(Move.class).stream()
                .filter(other -> other.cause() == METHOD.cause())
                .count();
        boolean searching = maySearch
                && !consolidation.eligible.isEmpty()
                && underWay <= snapshot.claims().size() / NODES_FOR_EACH_MOVE;
        if (searching) {
            consolidation.resumeSearch();
        } else {
            consolidation.eligible.forEach(candidate ->
                    blocked.because(candidate.claim(), Blocker.Kind.MOVE_UNDER_WAY.because("other moves come first")));
        }
        return new Decision(consolidation.effects, consolidation.move, searching);
    }

    private void findEligible(List<Candidate> candidates) {
        var eligibility = new DisruptionEligibility(snapshot);
        var settling = new HashMap<String, NavigableSet<Instant>>();
        candidates.stream()
                .filter(candidate -> !candidate.empty() && snapshot.now().isBefore(candidate.quietAt()))
                .forEach(candidate -> settling.computeIfAbsent(candidate.pool().name(), pool -> new TreeSet<>())
                        .add(candidate.quietAt()));

        for (Candidate candidate : candidates) {
            NodeClaim claim = candidate.claim();
            Duration after = candidate.pool().disruption().consolidateAfter();
            // An empty node is about to go, which saves as much as moving pods onto it would.
            boolean busy = after != null
                    && (!after.isZero() || candidate.empty())
                    && snapshot.now().isBefore(candidate.quietAt());
            if (busy || claim.rebalanceAt() != null) excluded.add(claim.name());
            if (candidate.empty()) continue;
            Budgets budget =
                    budgets.computeIfAbsent(claim.pool(), pool -> eligibility.budget(candidate, METHOD, other -> true));
            Consolidation.againstPolicy(candidate)
                    .or(() -> candidate.node().ready()
                            ? Optional.empty()
                            : Optional.of(Blocker.Kind.NOT_READY.because("it is not ready")))
                    .or(() -> eligibility.objection(candidate, candidate.pods(), METHOD))
                    .or(() -> candidate.unsettled(snapshot))
                    .or(() -> awaitsOthers(candidate, settling.get(claim.pool())))
                    .or(() -> DisruptionBackoffs.fromConsolidation(claim, snapshot))
                    .or(() -> Shortfalls.objection(candidate.pods(), Set.of(), snapshot))
                    .or(() -> budget.left() > 0 ? Optional.empty() : Optional.of(budget.spent()))
                    .ifPresentOrElse(reason -> blocked.because(claim, reason), () -> eligible.add(candidate));
        }
    }

    /** One scale-in reaches the nodes over several seconds. A move of the first would buy the room that the next is about to offer. */
    private static Optional<Blocker> awaitsOthers(Candidate candidate, @Nullable NavigableSet<Instant> quietTimes) {
        return Optional.ofNullable(quietTimes)
                .map(times -> times.floor(candidate.quietAt().plus(ONE_CHANGE)))
                .map(last -> new Blocker(
                        Blocker.Kind.PODS_ARRIVING,
                        "it waits for other nodes whose pods changed at about the same time as its own",
                        last));
    }

    private void resumeSearch() {
        ConsolidationCursor cursor = snapshot.state()
                .find(ConsolidationCursor.NONE.key(), ConsolidationCursor.class)
                .orElse(ConsolidationCursor.NONE);
        String digest = digest();
        if (!digest.equals(cursor.digest()) || cursor.left() > 0) cursor = search(cursor, digest);
        var unmet = new HashMap<String, String>();
        for (Candidate candidate : eligible) {
            String otherwise = cursor.left() > 0
                    ? "the search for moves is still going on"
                    : unmet.computeIfAbsent(candidate.pool().name(), name -> threshold.unmet(candidate.pool()));
            blocked.because(
                    candidate.claim(),
                    Blocker.Kind.NO_PLAN.because(cursor.obstacles().getOrDefault(candidate.name(), otherwise)));
        }
    }

    private ConsolidationCursor search(ConsolidationCursor last, String digest) {
        BooleanSupplier outOfTime = timers.timer(TIME_SLICE);
        var simulated = new SimulatedCluster(snapshot, null, excluded);
        List<NodePoolSupply> supplies = ReplacementPlanner.supplies(snapshot, false);
        var planner = new ReplacementPlanner(snapshot, simulated, supplies, timers.timer(TIME_SLICE));
        var savingsBound = new SavingsUpperBound(simulated, new PriceLowerBound(supplies), threshold);
        List<List<Candidate>> groups = CandidateSets.of(
                savingsBound.ranked(eligible), simulated.hosts().size());

        // A cluster that never stops changing must not keep the search from ever reaching its later groups.
        int next = last.left() > 0 && last.next() < groups.size() ? last.next() : 0;
        boolean resuming = digest.equals(last.digest());
        int left = resuming ? Math.min(last.left(), groups.size()) : groups.size();
        var obstacles = new TreeMap<>(resuming ? last.obstacles() : Map.of());
        ReplacementPlan.Viable best = null;
        double bestSurplus = -1;
        for (int packings = 0; left > 0; left--, next = (next + 1) % groups.size()) {
            if (packings >= (best == null ? MAX_PACKINGS : PACKINGS_TO_COMPARE)
                    || (packings > 0 && outOfTime.getAsBoolean())) break;
            List<Candidate> group = groups.get(next);
            double max = threshold.price(group) - threshold.of(group);
            if (savingsBound.floor(group) > max - Math.max(0, bestSurplus)) continue;
            packings++;
            ReplacementPlan plan = planner.replace(group, max);
            if (plan instanceof ReplacementPlan.Viable viable && max - viable.hourlyCost() > bestSurplus) {
                ReplacementPlan.Viable trimmed =
                        ReplacementPriceFilter.within(viable, max).orElse(null);
                if (trimmed == null) continue;
                best = trimmed;
                bestSurplus = max - viable.hourlyCost();
            } else if (plan instanceof ReplacementPlan.Impossible impossible
                    && group.size() == 1
                    && obstacles.size() < MAX_OBSTACLES) {
                obstacles.put(group.get(0).name(), impossible.reason());
            }
        }

        if (best == null) {
            var cursor = new ConsolidationCursor(digest, next, left, obstacles);
            effects.commit(new StateChange().put(cursor));
            // While pods keep changing the search has no end, and the tick is soon enough for it.
            if (left > 0 && (resuming || last.left() == 0)) effects.wakeIn(RESUME_AFTER);
            return cursor;
        }
        best = withoutIdleSources(best, simulated, supplies);
        String reason = "moving the pods of %s saves %s"
                .formatted(
                        TextFormat.count(best.sources().size(), "node"),
                        TextFormat.hourly(threshold.price(best.sources()) - best.hourlyCost()));
        move = new Command.StartMove(best, METHOD.cause(), reason, new StateChange().put(ConsolidationCursor.NONE));
        return new ConsolidationCursor("", 0, 1, Map.of());
    }

    /** Leaves out each node whose part in the move does not pay for its own evictions, such as one that would get its twin. */
    private ReplacementPlan.Viable withoutIdleSources(
            ReplacementPlan.Viable found, SimulatedCluster simulated, List<NodePoolSupply> supplies) {
        ReplacementPlan.Viable best = found;
        for (Candidate source : found.sources()) {
            List<Candidate> rest = best.sources().stream()
                    .filter(other -> !other.name().equals(source.name()))
                    .toList();
            if (rest.isEmpty()) break;
            double surplus = threshold.price(best.sources()) - threshold.of(best.sources()) - best.hourlyCost();
            double max = threshold.price(rest) - threshold.of(rest);
            if (max < surplus - ROUNDING) continue;
            var planner = new ReplacementPlanner(snapshot, simulated, supplies, timers.timer(TIME_SLICE));
            if (planner.replace(rest, max - surplus + ROUNDING) instanceof ReplacementPlan.Viable smaller)
                best = ReplacementPriceFilter.within(smaller, max).orElse(best);
        }
        return best;
    }

    /** Changes whenever a search might end otherwise. */
    private String digest() {
        var text = new StringBuilder().append(excluded).append(snapshot.registration());
        eligible.forEach(candidate -> text.append(candidate.name()));
        for (NodeClaim claim : snapshot.claims()) {
            text.append(claim.name())
                    .append(claim.phase())
                    .append(claim.podDigest())
                    .append(claim.terminating())
                    .append(claim.moveId());
        }
        ClusterView cluster = snapshot.cluster();
        for (Node node : cluster.nodes().values()) {
            text.append(node.labels().hashCode())
                    .append(node.taints())
                    .append(node.cordoned())
                    .append(node.ready());
            text.append(node.allocatable().hashCode())
                    .append(cluster.podsOn(node.name()).stream()
                            .mapToInt(pod -> pod.spec().requests().hashCode())
                            .sum());
        }
        for (NodePool pool : snapshot.pools()) {
            String specDigest = snapshot.specDigestOf(pool.name());
            DisruptionPolicy policy = pool.disruption();
            text.append(specDigest)
                    .append(pool.priceTerms())
                    .append(pool.consolidatesSpotToSpot())
                    .append(policy.minSavingPerPod())
                    .append(threshold.multiple(pool.name()))
                    .append(policy.minSavingPercent());
            text.append(DriftCircuitBreaker.halted(snapshot, pool.name()).isPresent());
            text.append(snapshot.state().health(pool.name()).waiting(specDigest, snapshot.now()));
        }
        snapshot.classes().values().stream()
                .flatMap(resolved -> resolved.types().stream())
                .flatMap(type -> type.offerings().stream())
                .map(offering -> Math.round(offering.hourlyPrice() * 1e6)
                        + (offering.reservation() == null
                                ? 0
                                : offering.reservation().available()))
                .reduce((hash, price) -> 31 * hash + price)
                .ifPresent(text::append);
        snapshot.state().outages(snapshot.now()).forEach(outage -> text.append(outage.key()));
        snapshot.state()
                .all(DisruptionBackoff.class)
                .forEach(backoff -> text.append(DisruptionBackoffs.inForce(backoff, snapshot)));
        return Digest.of(
                text.append(HeadroomPods.all(snapshot).stream()
                                .mapToLong(pod -> 1 + pod.spec().requests().hashCode())
                                .sum())
                        .toString(),
                16);
    }
}
