package sh.tenon.core.cost;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.TextFormat;

/**
 * What a cluster's nodes cost in a period, by one grouping.
 *
 * @param step the length of each of a row's {@link Row#steps}, which count from {@code firstStep}
 * @param rows the dearest first, and then those of DaemonSets and of room that nobody used
 * @param noData when nothing was recorded; the totals leave these periods out
 * @param unobserved when nodes were counted and their pods were not seen
 */
public record CostReport(
        Period period,
        Grouping grouping,
        Instant firstStep,
        Duration step,
        List<Row> rows,
        Savings saved,
        List<Period> noData,
        List<Period> unobserved) {
    public static final String PRICES =
            "These are list prices less the declared discounts, for Tenon's nodes and their disks. They are not the invoice.";

    private static final Duration HOUR = Duration.ofHours(1);
    private static final Duration HOURLY_UP_TO = Duration.ofDays(8);
    private static final int MAX_STEPS = 400;
    /** Totals that are no older than this are up to date, and a report ends with them. */
    private static final Duration LAG = CostHour.STORED_EVERY.plusMinutes(5);

    /** @param name empty where the line belongs to no group */
    public record Row(CostOwner.Kind kind, String name, double dollars, List<Double> steps) {
        /** As operators read it: {@code shop}, {@code (idle)}, {@code gpu (daemonset)}. */
        public String title() {
            if (kind == CostOwner.Kind.WORKLOAD) return name.isEmpty() ? "(no label)" : name;
            return (name + " (" + TextFormat.label(kind) + ")").strip();
        }
    }

    /** One kind of saving, and what it is measured against. */
    public record Saving(String kind, double dollars, String baseline) {}

    private record RowKey(CostOwner.Kind kind, String name) {}

    /** The whole hours that a period touches, up to the present. */
    public static Period wholeHours(Instant since, Instant until, Instant now) {
        Instant end =
                Collections.min(List.of(until, now)).plus(HOUR).minusNanos(1).truncatedTo(ChronoUnit.HOURS);
        return new Period(since.truncatedTo(ChronoUnit.HOURS), end.isBefore(now) ? end : now);
    }

    /**
     * @param asked as {@link #wholeHours} gives it
     * @param archived oldest first. None is held after it has been added
     * @param open the meter's hour. A pass that crashed may have archived it already, and later ones
     */
    public static CostReport of(
            Period asked, Grouping grouping, Stream<CostHour> archived, @Nullable CostHour open, Instant now) {
        Iterator<CostHour> hours = Stream.concat(
                        archived.filter(hour -> open == null
                                || hour.period().from().isBefore(open.period().from())),
                        Stream.ofNullable(open))
                .filter(hour -> hour.period().within(asked).hours() > 0)
                .iterator();
        Duration length = Duration.between(asked.from(), asked.until());
        boolean hourly = length.compareTo(HOURLY_UP_TO) <= 0;
        Duration step = hourly ? HOUR : Duration.ofDays(length.toDays() / MAX_STEPS + 1);
        Instant firstStep = asked.from().truncatedTo(hourly ? ChronoUnit.HOURS : ChronoUnit.DAYS);
        int steps =
                (int) Duration.between(firstStep, asked.until()).minusNanos(1).dividedBy(step) + 1;
        var sums = new HashMap<RowKey, double[]>();
        var noData = new ArrayList<Period>();
        var unobserved = new ArrayList<Period>();
        Savings saved = Savings.NONE;
        Instant reached = asked.from();
        while (hours.hasNext()) {
            CostHour hour = hours.next();
            int index = (int) Duration.between(firstStep, hour.period().from()).dividedBy(step);
            for (CostLine line : hour.lines()) {
                var key = new RowKey(line.owner().kind(), grouping.nameOf(line.owner()));
                if (line.dollars() > 0) sums.computeIfAbsent(key, any -> new double[steps])[index] += line.dollars();
            }
            saved = saved.plus(hour.saved());
            hour.unobserved().forEach(period -> append(unobserved, period));
            append(noData, new Period(reached, hour.period().from()));
            reached = hour.period().until();
        }
        boolean current = reached.isAfter(asked.from()) && reached.isAfter(now.minus(LAG));
        if (!current) append(noData, new Period(reached, asked.until()));
        return new CostReport(
                new Period(asked.from(), current ? reached : asked.until()),
                grouping,
                firstStep,
                step,
                rows(sums, grouping),
                saved,
                noData,
                unobserved);
    }

    public double total() {
        return rows.stream().mapToDouble(Row::dollars).sum();
    }

    public double total(CostOwner.Kind kind) {
        return rows.stream()
                .filter(row -> row.kind == kind)
                .mapToDouble(Row::dollars)
                .sum();
    }

    /** Of the rows of this name, such as a pool's workloads, DaemonSets and idle room. */
    public double total(String name) {
        return rows.stream()
                .filter(row -> row.name.equals(name))
                .mapToDouble(Row::dollars)
                .sum();
    }

    /** Whether any of the period was recorded. */
    public boolean hasData() {
        return !noData.equals(List.of(period));
    }

    public List<Saving> savings() {
        return List.of(
                new Saving("spot", saved.spot(), "The same nodes at on-demand prices"),
                new Saving(
                        "consolidation",
                        saved.consolidation(),
                        "Each removed node had stayed until as much was launched again, for a day at most"),
                new Saving("sleep", saved.sleep(), "The nodes that went to sleep had run until their pool woke"));
    }

    private static List<Row> rows(Map<RowKey, double[]> sums, Grouping grouping) {
        List<Row> rows = sums.entrySet().stream()
                .map(sum -> new Row(
                        sum.getKey().kind(),
                        sum.getKey().name(),
                        DoubleStream.of(sum.getValue()).sum(),
                        DoubleStream.of(sum.getValue()).boxed().toList()))
                .toList();
        Map<String, Double> byName =
                rows.stream().collect(Collectors.groupingBy(Row::name, Collectors.summingDouble(Row::dollars)));
        Comparator<Row> order = grouping.ofNodes()
                ? Comparator.comparingDouble((Row row) -> -byName.getOrDefault(row.name, 0.0))
                        .thenComparing(Row::name)
                        .thenComparing(Row::kind)
                : Comparator.comparing(Row::kind)
                        .thenComparingDouble(row -> -row.dollars)
                        .thenComparing(Row::name);
        return rows.stream().sorted(order).toList();
    }

    /** Joins a period to the last one if they touch. */
    private static void append(List<Period> periods, Period next) {
        if (next.hours() == 0) return;
        int last = periods.size() - 1;
        if (last >= 0 && periods.get(last).until().equals(next.from()))
            periods.set(last, new Period(periods.get(last).from(), next.until()));
        else periods.add(next);
    }
}
