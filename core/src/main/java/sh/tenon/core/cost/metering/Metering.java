package sh.tenon.core.cost.metering;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.cost.CostHour;
import sh.tenon.core.cost.CostLine;
import sh.tenon.core.cost.CostOwner;
import sh.tenon.core.cost.LineLimit;
import sh.tenon.core.cost.Period;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.state.cost.BilledNode;
import sh.tenon.core.state.cost.CostMeter;

/**
 * Advances the {@link CostMeter} to the present. A node is charged for exactly the time that its claim gives. Its pods are
 * sampled, and those that a sample finds stand for the time since the sample before.
 *
 * <p>A sample that is the same as the stored one is not written. The meter then lags, and the next write first carries its
 * lines on at their stored rates, up to the last sample that was the same.
 *
 * @param finished the hours that have ended, to be archived before the change is stored
 */
public record Metering(List<CostHour> finished, StateChange change) {
    /** A sample stands for no longer than this. Before that, only the pods that were bound all along are known. */
    private static final Duration SAMPLE_REACH = Duration.ofMinutes(10);
    /** Each hour of pods is a large row, and one pass can write only a few. */
    private static final Duration PODS_FILLED_IN_FOR = Duration.ofHours(6);
    /** After a longer gap the claims say too little about it, and it is left without data. */
    private static final Duration NODES_FILLED_IN_FOR = Duration.ofDays(7);
    /** Well within one commit. */
    private static final int MAX_DELETIONS = 50;

    /** @param lastSample when a pass last sampled the cluster, whether or not it wrote the meter */
    public static Metering of(Snapshot snapshot, Instant lastSample) {
        Instant now = snapshot.now();
        CostMeter stored = snapshot.state().find(CostMeter.KEY, CostMeter.class).orElse(null);
        if (stored != null && !now.isAfter(stored.until())) return new Metering(List.of(), new StateChange());
        var finished = new ArrayList<CostHour>();
        CostMeter meter = stored;
        if (meter == null || now.isAfter(meter.until().plus(NODES_FILLED_IN_FOR))) {
            if (meter != null) finished.add(meter.hour());
            meter = new CostMeter(CostHour.startingAt(now), CostMeter.Baselines.NONE);
        }
        var fleet = new FleetSample(snapshot);
        var shares = fleet.shares(pod -> true, CostOwner.Kind.IDLE);
        List<CostLine> rates = lines(
                shares,
                (node, owner, share) -> new CostLine(owner, 0, node.endedBy(now) ? 0 : share * node.hourlyCost()));
        CostMeter.Baselines baselines = SavingsBaselines.next(meter, fleet.nodes(), snapshot);
        List<BilledNode> passed = snapshot.state().all(BilledNode.class).stream()
                .filter(node -> node.endedBy(now))
                .limit(MAX_DELETIONS)
                .toList();
        if (meter.equals(stored) && passed.isEmpty() && unchanged(meter, fleet, rates, baselines, now))
            return new Metering(List.of(), new StateChange());

        var unsampled = new Period(lastSample, now).within(new Period(meter.until(), now));
        CostHour hour = advanced(meter, unsampled, fleet, shares, finished);
        var change = new StateChange()
                .put(new CostMeter(
                        withLines(
                                hour,
                                Stream.concat(hour.lines().stream(), rates.stream())
                                        .toList()),
                        baselines));
        passed.forEach(change::delete);
        return new Metering(finished, change);
    }

    private static boolean unchanged(
            CostMeter meter, FleetSample fleet, List<CostLine> rates, CostMeter.Baselines baselines, Instant now) {
        return now.isBefore(meter.hour().end())
                && now.isBefore(meter.until().plus(CostHour.STORED_EVERY))
                && fleet.nodes().stream()
                        .noneMatch(node ->
                                node.from().isAfter(meter.until()) || node.endedBy(now) != node.endedBy(meter.until()))
                && baselines.equals(meter.baselines())
                && ratesOf(rates).equals(ratesOf(meter.hour().lines()));
    }

    private static Map<CostOwner, Double> ratesOf(List<CostLine> lines) {
        return lines.stream()
                .filter(line -> LineLimit.rounded(line.hourlyCost()) > 0)
                .collect(Collectors.toMap(CostLine::owner, line -> LineLimit.rounded(line.hourlyCost())));
    }

    /** The hour that is open at the end of the unsampled period, without rates. Those that end before are added to the list. */
    private static CostHour advanced(
            CostMeter meter,
            Period unsampled,
            FleetSample fleet,
            Map<BilledNode, Map<CostOwner, Double>> sampled,
            List<CostHour> finished) {
        Instant now = unsampled.until();
        Duration gap = Duration.between(unsampled.from(), now);
        boolean observed = gap.compareTo(SAMPLE_REACH) <= 0;
        var shares = observed
                ? sampled
                : fleet.shares(
                        pod -> gap.compareTo(PODS_FILLED_IN_FOR) <= 0
                                && pod.scheduledAt() != null
                                && !pod.scheduledAt().isAfter(unsampled.from()),
                        CostOwner.Kind.UNOBSERVED);
        for (CostHour hour = meter.hour(); ; hour = CostHour.startingAt(hour.end())) {
            Period step = new Period(hour.period().until(), hour.end()).within(new Period(meter.until(), now));
            Period changed = step.within(unsampled);
            double unchangedHours = step.hours() - changed.hours();
            var lines = new ArrayList<CostLine>();
            hour.lines().forEach(line -> lines.add(new CostLine(line.owner(), line.dollars(), 0)));
            meter.hour()
                    .lines()
                    .forEach(line -> lines.add(new CostLine(line.owner(), line.hourlyCost() * unchangedHours, 0)));
            lines.addAll(lines(
                    shares,
                    (node, owner, share) -> new CostLine(owner, share * node.hourlyCost() * node.hoursIn(changed), 0)));
            var unobserved = new ArrayList<>(hour.unobserved());
            if (!observed && fleet.nodes().stream().anyMatch(node -> node.hoursIn(changed) > 0))
                unobserved.add(changed);
            var total = new CostHour(
                    new Period(hour.period().from(), step.until()),
                    lines,
                    hour.saved().plus(SavingsBaselines.savedIn(step, meter, fleet.nodes())),
                    unobserved);
            if (now.isBefore(hour.end())) return total;
            finished.add(withLines(total, lines));
        }
    }

    private static CostHour withLines(CostHour hour, List<CostLine> lines) {
        List<CostLine> charged = lines.stream()
                .filter(line -> line.dollars() > 0 || line.hourlyCost() > 0)
                .toList();
        return new CostHour(hour.period(), LineLimit.fit(charged), hour.saved(), hour.unobserved());
    }

    private interface Charge {
        CostLine of(BilledNode node, CostOwner owner, double share);
    }

    /** One line for each owner. */
    private static List<CostLine> lines(Map<BilledNode, Map<CostOwner, Double>> shares, Charge charge) {
        var lines = new LinkedHashMap<CostOwner, CostLine>();
        shares.forEach((node, owners) ->
                owners.forEach((owner, share) -> lines.merge(owner, charge.of(node, owner, share), CostLine::plus)));
        return List.copyOf(lines.values());
    }
}
