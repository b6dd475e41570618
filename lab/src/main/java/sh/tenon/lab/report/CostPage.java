package sh.tenon.lab.report;

import com.github.mustachejava.DefaultMustacheFactory;
import com.github.mustachejava.Mustache;
import java.io.StringWriter;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import sh.tenon.core.cost.CostOwner;
import sh.tenon.core.cost.CostReport;
import sh.tenon.core.cost.Period;

/** What the template {@code cost.mustache} is filled with: the page of {@code tenon cost}. The engine escapes all text. */
public final class CostPage {
    private static final Mustache TEMPLATE = new DefaultMustacheFactory("sh/tenon/lab/report").compile("cost.mustache");
    private static final int COLOURS = 9;
    private static final String MINUTE = "uuuu-MM-dd HH:mm";

    /** @param width of its bar, in percent of the longest */
    record Line(String title, String style, String dollars, String share, String width, String remark) {}

    private final String cluster;
    private final CostReport report;
    /** The style of each row that has a colour of its own, by its name. */
    private final Map<String, String> colours = new HashMap<>();

    private CostPage(String cluster, CostReport report) {
        this.cluster = cluster;
        this.report = report;
        report.rows().stream()
                .filter(row -> row.kind() == CostOwner.Kind.WORKLOAD)
                .limit(COLOURS)
                .forEachOrdered(row -> colours.put(row.name(), "w" + colours.size()));
    }

    public static String html(String cluster, CostReport report) {
        return TEMPLATE.execute(new StringWriter(), new CostPage(cluster, report))
                .toString();
    }

    String title() {
        return "Cost of " + cluster;
    }

    String grouping() {
        return report.grouping().label();
    }

    boolean hasData() {
        return report.hasData();
    }

    List<String> notes() {
        return List.of("From %s UTC.".formatted(text(report.period())), CostReport.PRICES);
    }

    List<String> gaps() {
        return Stream.concat(
                        report.noData().stream().map(period -> "No data from %s.".formatted(text(period))),
                        report.unobserved().stream()
                                .map(period -> "Pods were not observed from %s. The nodes are counted."
                                        .formatted(text(period))))
                .toList();
    }

    List<Report.Figure> figures() {
        double total = report.total();
        double hours = report.period().hours()
                - report.noData().stream().mapToDouble(Period::hours).sum();
        double idle = report.total(CostOwner.Kind.IDLE);
        double daemons = report.total(CostOwner.Kind.DAEMONSET);
        return List.of(
                new Report.Figure("in all", amount(total)),
                new Report.Figure("an hour, where there is data", Formats.dollars(total / hours)),
                new Report.Figure("for idle room, " + percent(idle, total), amount(idle)),
                new Report.Figure("for DaemonSets, " + percent(daemons, total), amount(daemons)));
    }

    StackedBars chart() {
        var series = new LinkedHashMap<String, StackedBars.Series>();
        report.rows().stream()
                .sorted(Comparator.comparing(CostReport.Row::kind))
                .forEachOrdered(row -> series.merge(
                        style(row),
                        new StackedBars.Series(legend(row), style(row), row.steps()),
                        StackedBars.Series::plus));
        return new StackedBars(
                report.firstStep(),
                report.step(),
                report.period().until(),
                List.copyOf(series.values()),
                report.noData());
    }

    String step() {
        long days = report.step().toDays();
        return days == 0 ? "hour" : days == 1 ? "day" : days + " days";
    }

    List<Line> lines() {
        double total = report.total();
        double most = report.rows().stream()
                .mapToDouble(CostReport.Row::dollars)
                .max()
                .orElse(0);
        return report.rows().stream()
                .map(row -> new Line(
                        row.title(),
                        style(row),
                        amount(row.dollars()),
                        percent(row.dollars(), total),
                        width(row.dollars(), most),
                        ""))
                .toList();
    }

    List<Line> savings() {
        double most = report.savings().stream()
                .mapToDouble(CostReport.Saving::dollars)
                .max()
                .orElse(0);
        return report.savings().stream()
                .map(saving -> new Line(
                        saving.kind(),
                        "cost",
                        amount(saving.dollars()),
                        "",
                        width(saving.dollars(), most),
                        saving.baseline()))
                .toList();
    }

    private String style(CostReport.Row row) {
        return switch (row.kind()) {
            case WORKLOAD -> colours.getOrDefault(row.name(), "others");
            case DAEMONSET -> "daemons";
            case IDLE -> "idle";
            case UNOBSERVED -> "unobserved";
        };
    }

    private String legend(CostReport.Row row) {
        return switch (row.kind()) {
            case WORKLOAD -> colours.containsKey(row.name()) ? row.title() : "the rest";
            case DAEMONSET -> "DaemonSets";
            case IDLE -> "idle room";
            case UNOBSERVED -> "pods not observed";
        };
    }

    /** With as many decimals in every row, so that a column lines up. */
    private String amount(double dollars) {
        return String.format(Locale.ROOT, report.total() < 1 ? "$%.4f" : "$%,.2f", dollars);
    }

    private static String percent(double part, double whole) {
        return width(part, whole) + "%";
    }

    private static String width(double part, double whole) {
        return Formats.decimal(whole > 0 ? Math.max(0, 100 * part / whole) : 0);
    }

    private static String text(Period period) {
        return Formats.time(period.from(), MINUTE) + " to " + Formats.time(period.until(), MINUTE);
    }
}
