package sh.tenon.lab.report;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Stream;
import sh.tenon.core.TextFormat;
import sh.tenon.core.state.AuditRecord;

/**
 * The audit records of a report, in the two forms that its page shows: a strip of marks over time, and a list whose
 * entries open to give their reasons.
 */
final class Decisions {
    static final int MAX_LISTED = 2000;

    private static final int MAX_PODS = 40;
    private static final int ROW_HEIGHT = 18;
    private static final int TOP = 24;

    private enum Category {
        LAUNCHES("Launches"),
        MOVES("Moves"),
        REMOVALS("Removals"),
        TROUBLE("Trouble"),
        OTHER("Other");

        final String title;

        Category(String title) {
            this.title = title;
        }

        static Category of(AuditRecord entry) {
            return switch (entry.kind()) {
                case LAUNCH, LAUNCHED, REGISTERED, OPENED, ADOPTED, REQUEST -> LAUNCHES;
                case MOVE -> MOVES;
                case TERMINATION, TERMINATED -> REMOVALS;
                case LAUNCH_FAILED, INTERRUPTION, WARNING -> TROUBLE;
                case OBSERVED, SLEEP, CONTROL -> OTHER;
            };
        }

        String style() {
            return TextFormat.label(this);
        }
    }

    /** The drawing: a row for each category, and a mark for each record that has room for one. */
    record Strip(List<Chart.Level> rows, List<Mark> marks, int top, int bottom, int height) {}

    /** @param index of the entry that it links to */
    record Mark(int index, String style, String x, int y, String summary) {}

    /** @param day the date, on the first entry of each day; else empty */
    record Entry(
            int index,
            String day,
            String time,
            String style,
            String kind,
            String summary,
            String costChange,
            List<Term> terms) {}

    record Term(String name, List<String> lines) {}

    private final List<AuditRecord> records;
    private final int firstListed;

    Decisions(List<AuditRecord> records) {
        this.records =
                records.stream().sorted(Comparator.comparing(AuditRecord::at)).toList();
        this.firstListed = Math.max(0, records.size() - MAX_LISTED);
    }

    Strip strip(TimeAxis axis) {
        List<Category> categories =
                records.stream().map(Category::of).distinct().sorted().toList();
        var marks = new ArrayList<Mark>();
        var taken = new HashSet<String>();
        for (int i = 0; i < records.size(); i++) {
            AuditRecord entry = records.get(i);
            Category category = Category.of(entry);
            double x = axis.x(entry.at());
            if (taken.add(category.title + Math.round(x / 3)))
                marks.add(new Mark(
                        Math.max(i, firstListed),
                        category.style(),
                        Formats.decimal(x - 1.5),
                        TOP + ROW_HEIGHT * categories.indexOf(category) + 3,
                        entry.summary()));
        }
        List<Chart.Level> rows = categories.stream()
                .map(category -> new Chart.Level(
                        Formats.decimal(TOP + ROW_HEIGHT * categories.indexOf(category)), category.title))
                .toList();
        int bottom = TOP + ROW_HEIGHT * categories.size();
        return new Strip(rows, marks, TOP, bottom, bottom + TimeAxis.LABEL_HEIGHT);
    }

    /** Empty if every record is listed. */
    String cutNote() {
        return firstListed == 0
                ? ""
                : "The last %s of %s records. The charts show them all."
                        .formatted(Formats.count(MAX_LISTED), Formats.count(records.size()));
    }

    List<Entry> entries() {
        var entries = new ArrayList<Entry>();
        String day = "";
        for (int i = firstListed; i < records.size(); i++) {
            AuditRecord entry = records.get(i);
            String itsDay = Formats.time(entry.at(), "yyyy-MM-dd");
            double change = entry.hourlyCostChange();
            entries.add(new Entry(
                    i,
                    itsDay.equals(day) ? "" : itsDay,
                    Formats.time(entry.at(), "HH:mm:ss"),
                    Category.of(entry).style(),
                    entry.kind().label(),
                    entry.summary(),
                    change == 0 ? "" : (change > 0 ? "+" : "") + Formats.dollars(change) + "/h",
                    terms(entry)));
            day = itsDay;
        }
        return entries;
    }

    private static List<Term> terms(AuditRecord entry) {
        var terms = new LinkedHashMap<String, List<String>>();
        terms.put("Trigger", List.of(entry.trigger()));
        terms.put("Pools", joined(entry.pools()));
        terms.put("Claims", joined(entry.claims()));
        terms.put("Nodes", joined(entry.nodes()));
        terms.put("Instances", joined(entry.instances()));
        terms.put(
                "Choice",
                Stream.ofNullable(entry.choice()).map(Decisions::describe).toList());
        terms.put(
                "Passed over",
                entry.alternatives().stream().map(Decisions::describe).toList());
        var pods = new ArrayList<String>();
        entry.pods().stream()
                .limit(MAX_PODS)
                .forEach(pod -> pods.add(pod.pod() + (pod.destination() == null ? "" : " → " + pod.destination())));
        if (entry.pods().size() > MAX_PODS) pods.add("and " + (entry.pods().size() - MAX_PODS) + " more");
        terms.put("Pods", joined(pods));
        new TreeMap<>(entry.details()).forEach((name, value) -> terms.put(name, List.of(value)));
        return terms.entrySet().stream()
                .filter(term -> !term.getValue().isEmpty())
                .map(term -> new Term(term.getKey(), term.getValue()))
                .toList();
    }

    private static List<String> joined(List<String> names) {
        return names.isEmpty() ? names : List.of(String.join(", ", names));
    }

    private static String describe(AuditRecord.Option option) {
        return "%s, %s, %s, %s/h%s"
                .formatted(
                        option.instanceType(),
                        option.zone(),
                        option.capacityType(),
                        Formats.dollars(option.hourlyCost()),
                        option.note().isEmpty() ? "" : ": " + option.note());
    }
}
