package sh.tenon.cli.output;

import static java.util.Objects.requireNonNullElse;

import java.io.PrintWriter;
import java.time.temporal.ChronoUnit;
import java.util.Iterator;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.PodRef;
import tools.jackson.databind.json.JsonMapper;

/** Prints records as they come, so that neither a long query nor one that follows is held in memory. */
public final class AuditFormats {
    private static final String ROW = "%-20s   %-13s   %-20s   %8s   %s";
    /** What makes a spreadsheet take a cell for a formula, also behind white space and in full-width forms. */
    private static final Pattern FORMULA =
            Pattern.compile("[\\t\\r\\n]|[\\s\\p{Z}]*[=+\\-@\\uFF1D\\uFF0B\\uFF0D\\uFF20]");

    private AuditFormats() {}

    public static void table(Terminal terminal, Iterator<AuditRecord> records) {
        terminal.out()
                .println(terminal.styled(
                        Terminal.Style.BOLD, ROW.formatted("TIME", "KIND", "TRIGGER", "USD/H", "SUMMARY")));
        records.forEachRemaining(record -> terminal.out()
                .println(Terminal.printable(ROW.formatted(
                                record.at().truncatedTo(ChronoUnit.SECONDS),
                                record.kind().label(),
                                record.trigger().isEmpty() ? "-" : record.trigger(),
                                record.hourlyCostChange() == 0
                                        ? "-"
                                        : String.format(Locale.ROOT, "%+.4f", record.hourlyCostChange()),
                                record.summary()))
                        .replace('\n', ' ')));
    }

    /** One document, with a record a line. */
    public static void json(PrintWriter out, Iterator<AuditRecord> records) {
        out.print("{\"records\": [");
        for (String separator = "\n"; records.hasNext(); separator = ",\n") out.print(separator + line(records.next()));
        out.println("\n]}");
    }

    /** A document a line, for a stream that has no end. */
    public static void jsonLines(PrintWriter out, Iterator<AuditRecord> records) {
        records.forEachRemaining(record -> out.println(line(record)));
    }

    public static void csv(PrintWriter out, Iterator<AuditRecord> records) {
        out.print(
                "time,kind,trigger,summary,pools,claims,nodes,instances,workloads,instanceType,zone,capacityType,id,pods,hourlyCostChange\r\n");
        records.forEachRemaining(record -> {
            AuditRecord.Option choice = requireNonNullElse(record.choice(), new AuditRecord.Option("", "", "", 0, ""));
            String texts = Stream.of(
                            record.at().toString(),
                            record.kind().label(),
                            record.trigger(),
                            record.summary(),
                            String.join(" ", record.pools()),
                            String.join(" ", record.claims()),
                            String.join(" ", record.nodes()),
                            String.join(" ", record.instances()),
                            record.pods().stream()
                                    .map(PodRef::workload)
                                    .distinct()
                                    .collect(Collectors.joining(" ")),
                            choice.instanceType(),
                            choice.zone(),
                            choice.capacityType(),
                            record.id())
                    .map(AuditFormats::cell)
                    .collect(Collectors.joining(","));
            out.print(String.format(
                    Locale.ROOT, "%s,%d,%.6f\r\n", texts, record.pods().size(), record.hourlyCostChange()));
        });
    }

    /** Always quoted, since some spreadsheets also split at semicolons. */
    static String cell(String text) {
        String plain = Terminal.printable(text);
        return '"' + (FORMULA.matcher(plain).lookingAt() ? "'" : "") + plain.replace("\"", "\"\"") + '"';
    }

    private static String line(AuditRecord record) {
        return JsonMapper.shared().writeValueAsString(AuditEntry.of(record));
    }
}
