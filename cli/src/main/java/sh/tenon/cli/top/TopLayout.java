package sh.tenon.cli.top;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Stream;
import sh.tenon.cli.output.Terminal;
import sh.tenon.core.TextFormat;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.resource.Resources;

/** Lays a {@link TopView} out in a window: the totals, what is under way, and as many nodes as there is room for. */
public final class TopLayout {
    /** No window is this large, and it is small enough to add to. */
    private static final int UNLIMITED = 1_000_000;

    private final TopView view;
    private final int width;
    private final int height;
    private final List<Line> top = new ArrayList<>();
    private final List<Line> table;

    TopLayout(TopView view, int width, int height) {
        this.view = view;
        this.width = width;
        this.height = height;
        table = NodeColumns.of(view, width);
        top.add(totals());
        if (height >= 6) top.add(fill());
        List<List<Line>> sections = Stream.of(attention(), pending(), disruptions())
                .filter(lines -> !lines.isEmpty())
                .toList();
        // The nodes keep two thirds of the window, if they need them.
        int room = Math.max(height / 3, height - top.size() - table.size() - 3);
        for (List<Line> section : sections) {
            int share = room / sections.size();
            if (section.size() <= share) {
                top.addAll(section);
            } else if (share > 0) {
                top.addAll(section.subList(0, Math.max(1, share - 1)));
                if (share > 1)
                    top.add(Line.of("%-11sand %d more".formatted("", section.size() - share + 1), Terminal.Style.DIM));
            }
        }
        if (height >= 12) top.add(new Line());
    }

    /** All of it, once, with no line cut short. */
    public static void print(TopView view, Terminal terminal) {
        var layout = new TopLayout(view, UNLIMITED, UNLIMITED);
        Stream.concat(layout.top.stream(), layout.table.stream())
                .forEach(line -> terminal.out().println(line.on(terminal)));
    }

    /** How many nodes the window shows at once. */
    int page() {
        return Math.max(1, height - top.size() - 2);
    }

    /** The furthest that the list can be scrolled. */
    int lastOffset() {
        return Math.max(0, view.nodes().size() - page());
    }

    /**
     * Exactly as many lines as the window has, and none wider.
     *
     * @param problem why the view is not being renewed; empty while it is
     */
    List<Line> frame(int offset, NodeOrder order, String problem) {
        int end = Math.min(view.nodes().size(), offset + page());
        var lines = new ArrayList<>(top);
        lines.add(table.get(0));
        lines.addAll(table.subList(offset + 1, end + 1));
        while (lines.size() < height - 1) lines.add(new Line());
        String position = end == 0
                ? "no nodes"
                : "%d-%d of %d".formatted(offset + 1, end, view.nodes().size());
        lines.add(
                problem.isEmpty()
                        ? Line.of(
                                "q quit  s sort: %s  ↑↓ %s".formatted(TextFormat.label(order), position),
                                Terminal.Style.DIM)
                        : Line.of(problem, Terminal.Style.RED));
        return lines.stream().limit(height).map(line -> line.within(width)).toList();
    }

    private Line totals() {
        List<TopView.Row> nodes = view.nodes();
        double own = nodes.stream()
                .filter(node -> node.hourlyCost() != null)
                .mapToDouble(TopView.Row::price)
                .sum();
        double others = nodes.stream()
                .filter(node -> node.hourlyCost() == null)
                .mapToDouble(TopView.Row::price)
                .sum();
        int pending = view.pending().stream().mapToInt(TopView.Pending::pods).sum();
        Line line = Line.of(view.cluster(), Terminal.Style.BOLD).add("  " + TextFormat.count(nodes.size(), "node"));
        if (width >= 60)
            line.add("  "
                    + TextFormat.count(
                            nodes.stream().mapToInt(TopView.Row::pods).sum(), "pod"));
        line.add("  " + pending + " pending", pending > 0 ? Terminal.Style.YELLOW : null)
                .add("  " + TextFormat.hourly(own));
        Line month = Line.of(String.format(Locale.ROOT, " ($%,.0f a month)", own * Catalog.HOURS_A_MONTH));
        Line foreign = Line.of(others == 0 ? "" : " + ~" + TextFormat.hourly(others) + " not Tenon's");
        if (line.width() + month.width() + foreign.width() <= width) line.add(month);
        return line.add(foreign);
    }

    private Line fill() {
        TopView.Fill cpu = total(TopView.Row::millicores);
        TopView.Fill memory = total(TopView.Row::memoryBytes);
        int bar = Math.max(0, Math.min(20, (width - 50) / 2));
        return Line.of("CPU ")
                .add(NodeColumns.bar(cpu, bar))
                .add(String.format(Locale.ROOT, " of %.1f  Memory ", cpu.allocatable() / 1000.0))
                .add(NodeColumns.bar(memory, bar))
                .add(String.format(Locale.ROOT, " of %.0fGi", (double) memory.allocatable() / Resources.GIB));
    }

    private TopView.Fill total(Function<TopView.Row, TopView.Fill> of) {
        return view.nodes().stream().map(of).reduce(new TopView.Fill(0, 0), TopView.Fill::plus);
    }

    private List<Line> attention() {
        return view.attention().stream()
                .map(cause -> entry("Attention", Terminal.Style.RED, cause.cause(), ""))
                .toList();
    }

    private List<Line> pending() {
        return view.pending().stream()
                .map(each -> entry(
                        "Pending",
                        Terminal.Style.YELLOW,
                        "%s, %s, %s"
                                .formatted(
                                        each.workload(),
                                        TextFormat.count(each.pods(), "pod"),
                                        NodeColumns.age(each.since(), view.at())),
                        each.reason()))
                .toList();
    }

    private List<Line> disruptions() {
        return view.disruptions().stream()
                .map(each -> entry(
                        "Disrupting",
                        Terminal.Style.YELLOW,
                        "%s, %s %s: %s"
                                .formatted(
                                        each.cause(),
                                        each.step(),
                                        NodeColumns.age(each.since(), view.at()),
                                        TextFormat.some(each.nodes().stream()
                                                .map(NodeColumns::shortName)
                                                .toList())),
                        each.reason()))
                .toList();
    }

    private static Line entry(String kind, Terminal.Style style, String what, String why) {
        return Line.of("%-11s".formatted(kind), style)
                .add(what)
                .add(why.isEmpty() ? "" : "  " + why, Terminal.Style.DIM);
    }
}
