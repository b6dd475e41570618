package sh.tenon.cli.output;

import java.io.PrintWriter;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cost.CostReport;
import sh.tenon.core.cost.Grouping;
import sh.tenon.core.cost.Period;

/** Prints a report of cost as a table or as CSV. */
public final class CostFormats {
    private static final int MAX_PERIODS = 10;

    private CostFormats() {}

    public static void table(Terminal terminal, String cluster, CostReport report) {
        PrintWriter out = terminal.out();
        out.println("Cost of %s from %s".formatted(cluster, text(report.period())));
        if (report.hasData()) {
            out.println();
            lines(report).print(terminal);
            out.println();
            var savings = new TextTable("SAVED BY", "USD", "BASELINE").alignRight("USD");
            report.savings()
                    .forEach(
                            saving -> savings.row(saving.kind(), dollars(saving.dollars(), report), saving.baseline()));
            savings.print(terminal);
        }
        out.println();
        periods(terminal, "No data", report.noData());
        periods(terminal, "Pods not observed", report.unobserved());
        out.println(CostReport.PRICES);
    }

    /** The column {@code cost} adds up to the total. Savings have a column of their own, and periods without data have no amount. */
    public static void csv(PrintWriter out, CostReport report) {
        out.print("from,until,kind,name,cost,saved,baseline\r\n");
        for (CostReport.Row row : report.rows())
            csvRow(out, report.period(), TextFormat.label(row.kind()), row.name(), exact(row.dollars()) + ",", "");
        for (CostReport.Saving saving : report.savings())
            csvRow(out, report.period(), "saving", saving.kind(), "," + exact(saving.dollars()), saving.baseline());
        report.noData().forEach(period -> csvRow(out, period, "no-data", "", ",", ""));
        report.unobserved().forEach(period -> csvRow(out, period, "pods-not-observed", "", ",", ""));
    }

    private static TextTable lines(CostReport report) {
        Grouping grouping = report.grouping();
        var table = new TextTable(
                        grouping.by() == Grouping.By.LABEL
                                ? grouping.label()
                                : grouping.label().toUpperCase(Locale.ROOT),
                        "USD",
                        "SHARE")
                .alignRight("USD", "SHARE");
        double total = report.total();
        BiConsumer<String, Double> line = (title, amount) -> table.row(
                title,
                dollars(amount, report),
                total > 0 ? String.format(Locale.ROOT, "%.1f%%", 100 * amount / total) : "");
        List<CostReport.Row> rows = report.rows();
        for (int i = 0; i < rows.size(); i++) {
            String name = rows.get(i).name();
            line.accept(rows.get(i).title(), rows.get(i).dollars());
            if (grouping.ofNodes()
                    && (i + 1 == rows.size() || !rows.get(i + 1).name().equals(name)))
                line.accept(name + " (total)", report.total(name));
        }
        line.accept("(total)", total);
        return table;
    }

    private static void periods(Terminal terminal, String what, List<Period> periods) {
        periods.stream()
                .limit(MAX_PERIODS)
                .forEach(period ->
                        terminal.out().println(terminal.styled(Terminal.Style.YELLOW, what + " from " + text(period))));
        if (periods.size() > MAX_PERIODS)
            terminal.out()
                    .println("%s in %s, which -o json lists"
                            .formatted(what, TextFormat.count(periods.size() - MAX_PERIODS, "more period")));
    }

    private static String text(Period period) {
        return period.from().truncatedTo(ChronoUnit.SECONDS) + " to "
                + period.until().truncatedTo(ChronoUnit.SECONDS);
    }

    /** In cents, unless the whole report is under a dollar. */
    private static String dollars(double amount, CostReport report) {
        return String.format(Locale.ROOT, report.total() < 1 ? "%.4f" : "%.2f", amount);
    }

    private static String exact(double amount) {
        return String.format(Locale.ROOT, "%.6f", amount);
    }

    private static void csvRow(
            PrintWriter out, Period period, String kind, String name, String amounts, String baseline) {
        String texts = Stream.of(period.from().toString(), period.until().toString(), kind, name)
                .map(AuditFormats::cell)
                .collect(Collectors.joining(","));
        out.print(texts + "," + amounts + "," + AuditFormats.cell(baseline) + "\r\n");
    }
}
