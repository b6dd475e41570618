package sh.tenon.cli.command;

import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import sh.tenon.cli.option.ClusterOptions;
import sh.tenon.cli.option.OutputOption;
import sh.tenon.cli.output.CostFormats;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cost.CostOwner;
import sh.tenon.core.cost.CostReport;
import sh.tenon.core.cost.Grouping;
import sh.tenon.core.cost.Period;
import sh.tenon.lab.report.CostPage;
import sh.tenon.ops.connect.ClusterSession;

/** {@code tenon cost}: adds up the stored hourly totals of what a cluster's nodes cost. */
@Command(
        name = "cost",
        description = "Show what the nodes cost, who used them, and what spot, consolidation and sleep saved.",
        sortOptions = false,
        footer = {
            "",
            "Examples:",
            "  tenon cost --by label:team",
            "  tenon cost --since 2026-03-01 --until 2026-03-31 -o csv > march.csv",
            "  tenon cost --since 30d --by workload -o html > month.html"
        })
public final class CostCommand extends Subcommand {
    @Option(
            names = "--since",
            paramLabel = "WHEN",
            description =
                    "A time ago (2h, 7d), a date or a time, in UTC. Its whole hour counts. Default: 7 days before the end.")
    @Nullable
    String since;

    @Option(names = "--until", paramLabel = "WHEN", description = "The same. A date includes that day. Default: now.")
    @Nullable
    String until;

    @Option(
            names = "--by",
            paramLabel = "GROUPING",
            description =
                    "One of namespace, workload, pool, capacity-type, or label:KEY for a label of pods. Default: namespace.")
    String by = "namespace";

    @Mixin
    final ClusterOptions options = new ClusterOptions();

    @Mixin
    final OutputOption output = OutputOption.table("csv", "html");

    record Result(
            String cluster,
            String by,
            Period period,
            double total,
            List<Line> lines,
            List<Saving> savings,
            List<Period> noData,
            List<Period> podsNotObserved,
            String note) {}

    record Line(String kind, String name, double cost) {}

    record Saving(String kind, double saved, String baseline) {}

    @Override
    public Integer call() {
        Grouping grouping = grouping();
        Instant now = Instant.now();
        Instant to = until == null ? now : moment("--until", until, now, true);
        Instant from = since == null
                ? Collections.min(List.of(to, now)).minus(Duration.ofDays(7))
                : moment("--since", since, now, false);
        if (from.isAfter(now)) throw wrongUsage("--since (%s) is in the future".formatted(from));
        if (!from.isBefore(to)) throw wrongUsage("--since (%s) is not before --until (%s)".formatted(from, to));
        if (from.isBefore(Instant.EPOCH)) throw wrongUsage("the period starts before 1970, at " + from);
        try (ClusterSession session = options.open()) {
            CostReport report = session.costHistory().report(from, to, grouping);
            // The totals outlive a connection, so only an empty answer is a reason to doubt the cluster's name.
            if (!report.hasData()) session.registration();
            switch (output.format()) {
                case "json" -> terminal().json(result(session.name(), report));
                case "html" -> terminal().out().print(CostPage.html(session.name(), report));
                case "csv" -> {
                    CostFormats.csv(terminal().out(), report);
                    terminal().note(CostReport.PRICES);
                }
                default -> CostFormats.table(terminal(), session.name(), report);
            }
            if (grouping.by() == Grouping.By.LABEL
                    && report.total(CostOwner.Kind.WORKLOAD) > 0
                    && report.rows().stream().allMatch(row -> row.name().isEmpty()))
                terminal()
                        .warn("no pod had the label %s; the labels of namespaces and nodes do not count"
                                .formatted(grouping.labelKey()));
        }
        return DONE;
    }

    private Grouping grouping() {
        try {
            return Grouping.parse(by);
        } catch (IllegalArgumentException e) {
            throw wrongUsage("--by: " + e.getMessage());
        }
    }

    private static Result result(String cluster, CostReport report) {
        return new Result(
                cluster,
                report.grouping().label(),
                report.period(),
                rounded(report.total()),
                report.rows().stream()
                        .map(row -> new Line(TextFormat.label(row.kind()), row.name(), rounded(row.dollars())))
                        .toList(),
                report.savings().stream()
                        .map(saving -> new Saving(saving.kind(), rounded(saving.dollars()), saving.baseline()))
                        .toList(),
                report.noData(),
                report.unobserved(),
                CostReport.PRICES);
    }

    private static double rounded(double dollars) {
        return Math.round(dollars * 1e6) / 1e6;
    }
}
