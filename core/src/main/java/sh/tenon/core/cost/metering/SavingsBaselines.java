package sh.tenon.core.cost.metering;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.List;
import java.util.TreeMap;
import sh.tenon.core.cost.LineLimit;
import sh.tenon.core.cost.Period;
import sh.tenon.core.cost.Savings;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.state.Termination;
import sh.tenon.core.state.cost.BilledNode;
import sh.tenon.core.state.cost.CostMeter;

/**
 * Works out what would have been spent without spot, consolidation or sleep.
 *
 * <p>Without consolidation, a node that it removed would have stayed, and later pods would have used that room. So a
 * removal saves its price until as much has been launched again, and for a day at most. If two nodes at $1 are replaced with one at
 * $1.20, that saves $0.80 an hour. A launch at $0.50 then leaves $0.30.
 */
final class SavingsBaselines {
    /** Without a limit, one burst would count as a saving for ever. */
    private static final Duration REMOVAL_COUNTS_FOR = Duration.ofHours(24);

    private SavingsBaselines() {}

    /** The baselines now, given those of the last sample that was stored. */
    static CostMeter.Baselines next(CostMeter meter, List<BilledNode> nodes, Snapshot snapshot) {
        CostMeter.Baselines last = meter.baselines();
        Instant now = snapshot.now();
        double staying = 0;
        double changing = 0;
        double consolidating = 0;
        double consolidatedAway = 0;
        var asleep = new TreeMap<>(last.asleep());
        for (BilledNode node : nodes) {
            double price = node.claimedHourlyCost();
            boolean consolidated =
                    node.cause() == Termination.Cause.EMPTY || node.cause() == Termination.Cause.UNDERUTILIZED;
            if (!node.endedBy(now)) {
                boolean replacement = snapshot.state()
                        .claim(node.name())
                        .filter(claim -> claim.moveId() != null)
                        .isPresent();
                if (node.cause() == null && !replacement) staying += price;
                else changing += price;
                if (consolidated) consolidating += price;
            } else if (!node.endedBy(meter.until())) {
                if (consolidated) consolidatedAway += price;
                if (slept(node)) asleep.merge(node.pool(), node.hourlyCost(), Double::sum);
            }
        }
        asleep.keySet().removeIf(pool -> !snapshot.asleep(pool));
        double removed = Math.max(0, LineLimit.rounded(consolidating + consolidatedAway - last.consolidating()));
        double launched = Math.max(0, LineLimit.rounded(staying - last.staying() + removed));
        // The nodes that consolidation removed would have gone to sleep with the rest.
        List<CostMeter.Removed> consolidated =
                nodes.stream().anyMatch(node -> slept(node) && !node.endedBy(meter.until()))
                        ? List.of()
                        : outstanding(last.consolidated(), removed, launched, now);
        return new CostMeter.Baselines(staying, changing, consolidating, consolidated, asleep);
    }

    /** What was saved in a period that lies within one hour, and after the meter's last sample. */
    static Savings savedIn(Period period, CostMeter meter, List<BilledNode> nodes) {
        CostMeter.Baselines last = meter.baselines();
        double spot = 0;
        double sleep = period.hours()
                * last.asleep().values().stream().mapToDouble(price -> price).sum();
        for (BilledNode node : nodes) {
            spot += (node.onDemandHourlyCost() - node.hourlyCost()) * node.hoursIn(period);
            if (slept(node) && node.until() != null && !node.endedBy(meter.until()))
                sleep += node.hourlyCost()
                        * new Period(node.until(), period.until())
                                .within(period)
                                .hours();
        }
        double removed = last.consolidated().stream()
                .filter(entry -> counts(entry, period.from()))
                .mapToDouble(CostMeter.Removed::hourlyCost)
                .sum();
        return new Savings(spot, Math.max(0, removed - last.changing()) * period.hours(), sleep);
    }

    /** Launches take the room of the latest removals first. */
    private static List<CostMeter.Removed> outstanding(
            List<CostMeter.Removed> earlier, double removed, double launched, Instant now) {
        var byHour = new TreeMap<Instant, Double>();
        earlier.stream()
                .filter(entry -> counts(entry, now))
                .forEach(entry -> byHour.put(entry.hour(), entry.hourlyCost()));
        byHour.merge(now.truncatedTo(ChronoUnit.HOURS), removed, Double::sum);
        var left = new ArrayDeque<CostMeter.Removed>();
        double unmatched = launched;
        for (var entry : byHour.descendingMap().entrySet()) {
            double rest = LineLimit.rounded(entry.getValue() - unmatched);
            if (rest > 0) left.addFirst(new CostMeter.Removed(entry.getKey(), rest));
            unmatched = Math.max(0, -rest);
        }
        return List.copyOf(left);
    }

    private static boolean counts(CostMeter.Removed entry, Instant time) {
        return time.isBefore(entry.hour().plus(REMOVAL_COUNTS_FOR));
    }

    private static boolean slept(BilledNode node) {
        return node.cause() == Termination.Cause.SLEEP;
    }
}
