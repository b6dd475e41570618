package sh.tenon.lab.report;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import sh.tenon.core.cost.Period;

/** Dollars for each step of time, as the coordinates of an SVG chart in which the series lie on top of each other. */
final class StackedBars {
    private static final int TOP = 10;
    private static final int BOTTOM = 250;
    private static final double BAR_SHARE = 0.86;

    record Series(String name, String style, List<Double> values) {
        Series plus(Series other) {
            return new Series(
                    name,
                    style,
                    IntStream.range(0, values.size())
                            .mapToObj(step -> values.get(step) + other.values.get(step))
                            .toList());
        }
    }

    record Box(String style, String x, String y, String width, String height, String tip) {}

    private final TimeAxis axis;
    private final Duration step;
    private final List<Series> series;
    private final List<Period> noData;
    /** Dollars between two lines of the grid: 1, 2 or 5 times a power of ten. */
    private final double gridStep;

    private final int gridSteps;

    StackedBars(Instant from, Duration step, Instant until, List<Series> series, List<Period> noData) {
        int steps = (int) Duration.between(from, until).minusNanos(1).dividedBy(step) + 1;
        this.axis = new TimeAxis(from, from.plus(step.multipliedBy(steps)));
        this.step = step;
        this.series = series;
        this.noData = noData;
        double highest = IntStream.range(0, steps)
                .mapToDouble(index -> series.stream()
                        .mapToDouble(one -> one.values.get(index))
                        .sum())
                .reduce(0.001, Math::max);
        double power = Math.pow(10, Math.floor(Math.log10(highest / 5)));
        this.gridStep = power
                * IntStream.of(1, 2, 5)
                        .filter(times -> times * power * 5 >= highest)
                        .findFirst()
                        .orElse(10);
        this.gridSteps = (int) Math.ceil(highest / gridStep);
    }

    TimeAxis axis() {
        return axis;
    }

    List<Series> series() {
        return series;
    }

    int top() {
        return TOP;
    }

    int bottom() {
        return BOTTOM;
    }

    int height() {
        return BOTTOM + TimeAxis.LABEL_HEIGHT;
    }

    List<Chart.Level> levels() {
        String format = gridStep >= 1 ? "$%,.0f" : gridStep >= 0.01 ? "$%.2f" : "$%.4f";
        return IntStream.rangeClosed(0, gridSteps)
                .mapToObj(level -> new Chart.Level(
                        Formats.decimal(y(level * gridStep)), String.format(Locale.ROOT, format, level * gridStep)))
                .toList();
    }

    boolean hasGaps() {
        return !noData.isEmpty();
    }

    /** The periods without data first, so that they lie behind the bars. */
    List<Box> boxes() {
        var boxes = new ArrayList<Box>();
        noData.forEach(period ->
                boxes.add(box("no-data", axis.x(period.from()), axis.x(period.until()), TOP, BOTTOM, "No data")));
        int index = 0;
        for (Instant at = axis.from(); at.isBefore(axis.to()); at = at.plus(step), index++) {
            double margin = (axis.x(at.plus(step)) - axis.x(at)) * (1 - BAR_SHARE) / 2;
            String when = Formats.time(at, step.toDays() == 0 ? "uuuu-MM-dd HH:mm" : "uuuu-MM-dd");
            double below = 0;
            for (Series one : series) {
                double value = one.values.get(index);
                if (value <= 0) continue;
                String tip = "%s, %s: %s".formatted(when, one.name, Formats.dollars(value));
                boxes.add(box(
                        one.style,
                        axis.x(at) + margin,
                        axis.x(at.plus(step)) - margin,
                        y(below + value),
                        y(below),
                        tip));
                below += value;
            }
        }
        return boxes;
    }

    private double y(double dollars) {
        return BOTTOM - (BOTTOM - TOP) * dollars / (gridSteps * gridStep);
    }

    private static Box box(String style, double left, double right, double top, double bottom, String tip) {
        return new Box(
                style,
                Formats.decimal(left),
                Formats.decimal(top),
                Formats.decimal(right - left),
                Formats.decimal(bottom - top),
                tip);
    }
}
