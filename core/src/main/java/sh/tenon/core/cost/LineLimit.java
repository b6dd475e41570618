package sh.tenon.core.cost;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.Deflater;

/**
 * Keeps an hour's lines small enough for one DynamoDB item, however many short-lived workloads ran in it. The cheapest
 * lines are merged, and no money is dropped. They lose their workload and their rare labels first, then all labels, and
 * only then their namespace. Pool and capacity type always stay.
 */
public final class LineLimit {
    private static final int MAX_LINES = 5_000;
    /** Compressed. An item holds 400 KB, and a write is billed by the kilobyte. */
    private static final int MAX_BYTES = 150_000;
    /** A label with more values than this names single runs or workloads, and not teams. */
    private static final int MAX_LABEL_VALUES = 200;

    private static final Comparator<CostLine> BY_OWNER = Comparator.comparing(
            CostLine::owner,
            Comparator.comparing(CostOwner::namespace)
                    .thenComparing(CostOwner::workload)
                    .thenComparing(CostOwner::pool)
                    .thenComparing(CostOwner::capacityType)
                    .thenComparing(CostOwner::kind)
                    .thenComparing(owner -> new TreeMap<>(owner.labels()).toString()));

    private LineLimit() {}

    /** One line for each owner, in order of their names. */
    public static List<CostLine> fit(Collection<CostLine> all) {
        List<CostLine> lines = merged(all.stream());
        if (fits(lines)) return lines;
        List<CostLine> dearestFirst = lines.stream()
                .sorted(Comparator.comparingDouble(line -> -line.dollars()))
                .toList();
        Set<String> common = commonLabels(lines);
        int most = Math.min(lines.size(), MAX_LINES);
        for (UnaryOperator<CostOwner> coarser : List.<UnaryOperator<CostOwner>>of(
                owner -> other(owner, owner.namespace(), common),
                owner -> other(owner, owner.namespace(), Set.of()),
                owner -> other(owner, CostOwner.OTHER, Set.of()))) {
            for (int kept : List.of(most * 3 / 4, most / 3, most / 10)) {
                lines = folded(dearestFirst, kept, coarser);
                if (fits(lines)) return lines;
            }
        }
        return folded(dearestFirst, 0, owner -> other(owner, CostOwner.OTHER, Set.of()));
    }

    private static List<CostLine> folded(List<CostLine> lines, int kept, UnaryOperator<CostOwner> coarser) {
        return merged(Stream.concat(
                lines.stream().limit(kept),
                lines.stream()
                        .skip(kept)
                        .map(line -> new CostLine(coarser.apply(line.owner()), line.dollars(), line.hourlyCost()))));
    }

    private static CostOwner other(CostOwner owner, String namespace, Set<String> labelKeys) {
        if (owner.namespace().isEmpty()) return owner;
        var labels = new TreeMap<>(owner.labels());
        labels.keySet().retainAll(labelKeys);
        return new CostOwner(owner.kind(), owner.pool(), owner.capacityType(), namespace, CostOwner.OTHER, labels);
    }

    private static Set<String> commonLabels(List<CostLine> lines) {
        var values = new HashMap<String, Set<String>>();
        lines.forEach(line -> line.owner()
                .labels()
                .forEach((key, value) ->
                        values.computeIfAbsent(key, any -> new HashSet<>()).add(value)));
        values.values().removeIf(all -> all.size() > MAX_LABEL_VALUES);
        return values.keySet();
    }

    private static List<CostLine> merged(Stream<CostLine> lines) {
        return lines
                .collect(Collectors.toMap(CostLine::owner, line -> line, CostLine::plus, LinkedHashMap::new))
                .values()
                .stream()
                .map(line -> new CostLine(line.owner(), rounded(line.dollars()), rounded(line.hourlyCost())))
                .sorted(BY_OWNER)
                .toList();
    }

    /** To a billionth of a dollar, since further digits do not compress. */
    public static double rounded(double dollars) {
        return Math.round(dollars * 1e9) / 1e9;
    }

    /** Their text has the same names and digits as their stored form, and compresses to about the same size. */
    private static boolean fits(List<CostLine> lines) {
        if (lines.size() > MAX_LINES) return false;
        var deflater = new Deflater();
        try {
            deflater.setInput(lines.toString().getBytes(UTF_8));
            deflater.finish();
            var discarded = new byte[8192];
            while (!deflater.finished() && deflater.getBytesWritten() <= MAX_BYTES) deflater.deflate(discarded);
            return deflater.getBytesWritten() <= MAX_BYTES;
        } finally {
            deflater.end();
        }
    }
}
