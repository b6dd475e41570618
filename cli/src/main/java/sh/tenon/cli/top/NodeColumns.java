package sh.tenon.cli.top;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Stream;
import sh.tenon.cli.output.Terminal;

/** The table of nodes. In a narrow window it shortens the names and the bars, and then leaves out the least needed columns. */
final class NodeColumns {
    private static final int GAP = 2;
    private static final int MAX_CELL = 48;

    /** The order in which columns give way. */
    private static final List<String> DISPENSABLE =
            List.of("ZONE", "AGE", "POOL", "PODS", "CAPACITY", "TYPE", "USD/H", "STATE");

    private record Column(String heading, boolean right, List<Line> cells, int width) {
        static Column of(String heading, boolean right, List<TopView.Row> nodes, Function<TopView.Row, Line> cell) {
            List<Line> cells = Stream.concat(
                            Stream.of(Line.of(heading, Terminal.Style.BOLD)),
                            nodes.stream().map(cell))
                    .map(line -> line.width() == 0 ? Line.of("-") : line.within(MAX_CELL))
                    .toList();
            return new Column(
                    heading,
                    right,
                    cells,
                    cells.stream().mapToInt(Line::width).max().orElseThrow());
        }
    }

    private NodeColumns() {}

    /** The headings, and a line for each node. */
    static List<Line> of(TopView view, int width) {
        List<Column> columns = columns(view, true, 10);
        if (width(columns) > width) columns = columns(view, false, 10);
        if (width(columns) > width + "us-east-1a".length() + GAP) columns = columns(view, false, width < 60 ? 0 : 5);
        for (String heading : DISPENSABLE) {
            if (width(columns) > width)
                columns = columns.stream()
                        .filter(column -> !column.heading.equals(heading))
                        .toList();
        }
        var lines = new ArrayList<Line>();
        for (int row = 0; row <= view.nodes().size(); row++) {
            var line = new Line();
            for (Column column : columns) {
                if (line.width() > 0) line.add(" ".repeat(GAP));
                Line cell = column.cells.get(row);
                String padding = " ".repeat(column.width - cell.width());
                if (column.right) line.add(padding).add(cell);
                else line.add(cell).add(padding);
            }
            lines.add(line);
        }
        return lines;
    }

    /** Green where the room is well used, and red where most of it is paid for in vain. */
    static Line bar(TopView.Fill fill, int length) {
        double share = fill.share();
        int full = (int) Math.round(Math.min(1, share) * length);
        Terminal.Style style =
                share >= 0.7 ? Terminal.Style.GREEN : share >= 0.4 ? Terminal.Style.YELLOW : Terminal.Style.RED;
        return Line.of("█".repeat(full), style)
                .add("░".repeat(length - full), Terminal.Style.DIM)
                .add(String.format(Locale.ROOT, length == 0 ? "%3.0f%%" : " %3.0f%%", 100 * share));
    }

    /** In one unit, as kubectl's short ages are. */
    static String age(Instant since, Instant now) {
        long seconds = Math.max(0, Duration.between(since, now).toSeconds());
        if (seconds < 120) return seconds + "s";
        if (seconds < 7200) return seconds / 60 + "m";
        return seconds < 172_800 ? seconds / 3600 + "h" : seconds / 86_400 + "d";
    }

    /** Without the domain that EC2 gives every node. */
    static String shortName(String node) {
        return node.replaceFirst("\\.(ec2|[\\w-]+\\.compute)\\.internal$", "");
    }

    private static List<Column> columns(TopView view, boolean wholeNames, int bar) {
        List<TopView.Row> nodes = view.nodes();
        return List.of(
                Column.of("NODE", false, nodes, node -> Line.of(wholeNames ? node.name() : shortName(node.name()))),
                Column.of("POOL", false, nodes, node -> Line.of(node.nodePool())),
                Column.of("TYPE", false, nodes, node -> Line.of(node.instanceType())),
                Column.of("CAPACITY", false, nodes, node -> Line.of(node.capacityType())),
                Column.of("ZONE", false, nodes, node -> Line.of(node.zone())),
                Column.of("CPU", false, nodes, node -> bar(node.millicores(), bar)),
                Column.of("MEMORY", false, nodes, node -> bar(node.memoryBytes(), bar)),
                Column.of("PODS", true, nodes, node -> Line.of(Integer.toString(node.pods()))),
                Column.of("USD/H", true, nodes, NodeColumns::price),
                Column.of("AGE", true, nodes, node -> Line.of(age(node.createdAt(), view.at()))),
                Column.of(
                        "STATE",
                        false,
                        nodes,
                        node -> new Line()
                                .add(node.state(), node.state().equals("ready") ? null : Terminal.Style.YELLOW)));
    }

    private static Line price(TopView.Row node) {
        if (node.hourlyCost() == null && node.listPrice() == null) return new Line();
        return Line.of(String.format(Locale.ROOT, node.hourlyCost() == null ? "~%.4f" : "%.4f", node.price()));
    }

    private static int width(List<Column> columns) {
        return columns.stream().mapToInt(column -> column.width + GAP).sum() - GAP;
    }
}
