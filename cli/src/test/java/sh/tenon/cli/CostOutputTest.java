package sh.tenon.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.cli.output.CostFormats;
import sh.tenon.cli.output.Terminal;
import sh.tenon.core.cost.CostHour;
import sh.tenon.core.cost.CostLine;
import sh.tenon.core.cost.CostOwner;
import sh.tenon.core.cost.CostReport;
import sh.tenon.core.cost.Grouping;
import sh.tenon.core.cost.Period;
import sh.tenon.core.cost.Savings;
import sh.tenon.lab.report.CostPage;

class CostOutputTest {
    private static final Instant START = Instant.parse("2026-03-01T00:00:00Z");
    private static final String HOSTILE = "=<script>\"x\",\u001b[2J";
    private static final List<CostLine> LINES = List.of(
            line(CostOwner.Kind.WORKLOAD, "gpu", "ml", "train", Map.of("team", HOSTILE), 5),
            line(CostOwner.Kind.WORKLOAD, "default", "shop", "web", Map.of(), 2),
            line(CostOwner.Kind.DAEMONSET, "default", "kube-system", "aws-node", Map.of(), 0.5),
            line(CostOwner.Kind.IDLE, "default", "", "", Map.of(), 1.5),
            line(CostOwner.Kind.IDLE, "gpu", "", "", Map.of(), 1));

    @Test
    void theTableHasLinesForIdleRoomAndDaemonSetsAndSaysWhatIsMissing() {
        assertThat(table(report("namespace", LINES))).isEqualToNormalizingNewlines("""
                Cost of prod from 2026-03-01T00:00:00Z to 2026-03-01T02:00:00Z

                NAMESPACE       USD    SHARE
                ml             5.00    50.0%
                shop           2.00    20.0%
                (daemonset)    0.50     5.0%
                (idle)         2.50    25.0%
                (total)       10.00   100.0%

                SAVED BY         USD   BASELINE
                spot            3.00   The same nodes at on-demand prices
                consolidation   2.00   Each removed node had stayed until as much was launched again, for a day at most
                sleep           1.00   The nodes that went to sleep had run until their pool woke

                No data from 2026-03-01T01:00:00Z to 2026-03-01T02:00:00Z
                These are list prices less the declared discounts, for Tenon's nodes and their disks. They are not the invoice.
                """);
    }

    @Test
    void eachPoolHasItsOwnIdleRoomAndTotal() {
        assertThat(table(report("pool", LINES)).replaceAll(" +", " "))
                .containsSubsequence(
                        "gpu 5.00",
                        "gpu (idle) 1.00",
                        "gpu (total) 6.00",
                        "default 2.00",
                        "default (daemonset) 0.50",
                        "default (total) 4.00");
    }

    @Test
    void aLabelStaysTextInEveryFormat() {
        CostReport report = report("label:team", LINES);
        var csv = new StringWriter();
        CostFormats.csv(new PrintWriter(csv), report);

        assertThat(csv.toString())
                .contains(",\"workload\",\"'=<script>\"\"x\"\", [2J\",5.000000,,\"\"\r\n")
                .contains(",\"saving\",\"spot\",,3.000000,", "\"2026-03-01T02:00:00Z\",\"no-data\",\"\",,,");
        assertThat(table(report)).contains("(no label)").doesNotContain("\u001b");
        assertThat(CostPage.html(HOSTILE, report))
                .contains("&lt;script&gt;", "No data from")
                .doesNotContain("<script");
    }

    @Test
    void aClusterWithoutNodesCostsNothing() {
        CostReport report = report("workload", List.of());

        assertThat(table(report)).containsPattern("\\(total\\) +0.0000");
        assertThat(CostPage.html("prod", report)).contains("$0.00").doesNotContain("NaN", "Infinity");
    }

    @Test
    void aPeriodWithoutDataHasNoTotal() {
        var period = new Period(START, START.plusSeconds(7200));
        CostReport report = CostReport.of(period, Grouping.parse("pool"), Stream.empty(), null, period.until());

        assertThat(table(report)).contains("No data from").doesNotContain("total");
        assertThat(CostPage.html("prod", report)).contains("No data from").doesNotContain("$");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            cost --by team                     | not one of namespace
            cost --by label:                   | like label:team
            cost --by label:pod-template-hash  | try workload
            cost --since yesterday             | write it like 2h
            cost --since 1h --until 2h         | is not before --until
            cost --since 2999-01-01            | in the future
            cost --since 99999d                | before 1970
            audit --namespace shop/web         | not the name of a namespace
            """)
    void refusesWrongUsageWithTheRemedy(String arguments, String says) {
        assertThat(Run.tenon(arguments.split(" ")).exits(2).err()).contains(says);
    }

    /** Two hours, of which the first has data. */
    private static CostReport report(String by, List<CostLine> lines) {
        var hour = new CostHour(new Period(START, START.plusSeconds(3600)), lines, new Savings(3, 2, 1), List.of());
        return CostReport.of(
                new Period(START, START.plusSeconds(7200)),
                Grouping.parse(by),
                Stream.of(hour),
                null,
                START.plusSeconds(86_400));
    }

    private static String table(CostReport report) {
        var text = new StringWriter();
        var out = new PrintWriter(text);
        CostFormats.table(new Terminal(InputStream.nullInputStream(), out, out, Map.of(), false), "prod", report);
        return text.toString();
    }

    private static CostLine line(
            CostOwner.Kind kind,
            String pool,
            String namespace,
            String workload,
            Map<String, String> labels,
            double dollars) {
        return new CostLine(new CostOwner(kind, pool, "spot", namespace, workload, labels), dollars, 0);
    }
}
