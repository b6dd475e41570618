package sh.tenon.lab.report;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Locale;
import java.util.function.DoubleFunction;
import java.util.function.ToDoubleFunction;

/** Nodes, cost and waiting pods over time, as step charts on one axis. */
final class Charts {
    private static final double TOP = 26;
    private static final double BOTTOM = 96;

    private Charts() {}

    static void draw(Markup page, List<Sample> samples, TimeAxis axis) {
        chart(page, samples, axis, "Nodes", "nodes", Sample::nodes, Formats::count);
        chart(page, samples, axis, "Cost an hour", "cost", Sample::hourlyCost, Formats::dollars);
        if (samples.stream().allMatch(sample -> sample.pendingPods() != null)) {
            chart(
                    page,
                    samples,
                    axis,
                    "Pods waiting for a node",
                    "waiting",
                    sample -> requireNonNull(sample.pendingPods()),
                    Formats::count);
        }
    }

    private static void chart(
            Markup page,
            List<Sample> samples,
            TimeAxis axis,
            String title,
            String style,
            ToDoubleFunction<Sample> value,
            DoubleFunction<String> format) {
        var range = samples.stream().mapToDouble(value).summaryStatistics();
        double low = Math.min(0, range.getMin());
        double high = Math.max(0, range.getMax());
        double scale = high > low ? (BOTTOM - TOP) / (high - low) : 0;
        double zero = BOTTOM + low * scale;
        page.open(
                "svg",
                "viewBox",
                "0 0 " + TimeAxis.WIDTH + " " + (BOTTOM + 22),
                "class",
                style,
                "role",
                "img",
                "aria-label",
                title + " over time");
        page.leaf("text", title, "class", "name", "x", TimeAxis.LEFT, "y", 15);
        axis.draw(page, TOP, BOTTOM);
        for (double level : new double[] {low, high}) {
            double y = BOTTOM - (level - low) * scale;
            page.leaf("line", "", "class", "grid", "x1", TimeAxis.LEFT, "x2", TimeAxis.RIGHT, "y1", y, "y2", y);
            page.leaf("text", format.apply(level), "x", TimeAxis.LEFT - 10, "y", y + 4, "text-anchor", "end");
        }
        var steps = new StringBuilder(String.format(Locale.ROOT, "M%.1f %.1f", TimeAxis.LEFT, zero));
        double drawn = 0;
        for (Sample sample : samples) {
            double level = value.applyAsDouble(sample);
            if (level != drawn)
                steps.append(String.format(Locale.ROOT, "H%.1fV%.1f", axis.x(sample.at()), zero - level * scale));
            drawn = level;
        }
        steps.append('H').append(TimeAxis.RIGHT);
        page.leaf("path", "", "class", "area", "d", steps + "V" + zero + "Z");
        page.leaf("path", "", "class", "line", "d", steps).close();
    }
}
