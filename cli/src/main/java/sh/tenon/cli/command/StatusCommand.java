package sh.tenon.cli.command;

import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import sh.tenon.cli.option.ClusterOptions;
import sh.tenon.cli.option.OutputOption;
import sh.tenon.cli.output.Terminal;
import sh.tenon.cli.output.TextTable;
import sh.tenon.core.TextFormat;
import sh.tenon.core.explain.ControllerHealth;
import sh.tenon.core.explain.Overview;
import sh.tenon.core.resource.Quantity;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.PassStatus;
import sh.tenon.ops.connect.ClusterSession;

/** {@code tenon status}: summarises a cluster's pools, cost, waiting pods and problems, from the table alone. */
@Command(
        name = "status",
        description = "Show a cluster's pools, limits, cost, work in flight and last pass.",
        footer = {"", "Examples:", "  tenon status", "  tenon status --cluster prod -o json"})
public final class StatusCommand extends Subcommand {
    private static final int MAX_CAUSES = 10;

    @Mixin
    final ClusterOptions options = new ClusterOptions();

    @Mixin
    final OutputOption output = OutputOption.text();

    @Override
    public Integer call() {
        try (ClusterSession session = options.open()) {
            ControllerHealth controller = session.controller();
            Overview overview = Overview.of(controller);
            if (output.json()) terminal().json(overview);
            else print(overview, controller);
        }
        return DONE;
    }

    private void print(Overview overview, ControllerHealth controller) {
        Overview.LastPass pass = overview.lastPass();
        line("Cluster", overview.cluster() + ", on stack " + overview.stack());
        line(
                "Mode",
                overview.mode()
                        + (overview.paused() ? ", paused" : "")
                        + (overview.adoptedPools().isEmpty()
                                ? ""
                                : "; serving " + String.join(", ", overview.adoptedPools())));
        overview.sleep().lines().stream().limit(MAX_CAUSES).forEach(text -> line("Sleep", text));
        line(
                "Last pass",
                pass == null
                        ? "none yet"
                        : controller.age(pass.at()) + " ago, " + (pass.succeeded() ? "succeeded" : "failed"));
        line(
                "Nodes",
                overview.nodes() + ", at " + TextFormat.hourly(overview.hourlyCost())
                        + (overview.maxHourlyCost() == null
                                ? ""
                                : " of at most " + TextFormat.hourly(overview.maxHourlyCost())));
        line(
                "In flight",
                overview.inFlight().isEmpty()
                        ? "nothing"
                        : overview.inFlight().entrySet().stream()
                                .map(phase -> phase.getValue() + " " + phase.getKey())
                                .collect(Collectors.joining(", ")));
        PassStatus.Comparison comparison = overview.comparison();
        if (comparison != null) {
            line(
                    "Running now",
                    TextFormat.count(comparison.runningNodes(), "node") + " at "
                            + TextFormat.hourly(comparison.runningHourlyCost()));
            line(
                    "With Tenon",
                    TextFormat.count(comparison.plannedNodes(), "node") + " at "
                            + TextFormat.hourly(comparison.plannedHourlyCost()) + ", packed afresh"
                            + (comparison.unplacedPods() == 0
                                    ? ""
                                    : ", leaving " + TextFormat.count(comparison.unplacedPods(), "pod")
                                            + " without a node"));
        }
        terminal().out().println();
        var pools = new TextTable("POOL", "READY", "NODES", "CPU", "MEMORY", "USD/H", "LIMITS")
                .alignRight("NODES", "CPU", "MEMORY", "USD/H");
        for (Overview.Pool pool : overview.pools()) {
            pools.row(
                    pool.name(),
                    pool.ready() ? "yes" : "no",
                    pool.nodes(),
                    pool.used().getOrDefault(Resources.CPU, "0"),
                    gibibytes(pool),
                    pool.hourlyCost(),
                    pool.limits().entrySet().stream()
                            .map(limit -> limit.getKey() + "=" + limit.getValue())
                            .collect(Collectors.joining(",")));
        }
        pools.print(terminal());
        if (!overview.waiting().isEmpty()) {
            terminal().out().println();
            var waiting = new TextTable("WAITING", "PODS", "FOR", "REASON").alignRight("PODS");
            overview.waiting()
                    .forEach(entry ->
                            waiting.row(entry.workload(), entry.pods(), controller.age(entry.since()), entry.reason()));
            waiting.print(terminal());
        }
        if (!overview.drifted().isEmpty()) {
            terminal().out().println();
            var drifted = new TextTable("DRIFTED IN", "NODES", "HELD BY").alignRight("NODES");
            overview.drifted()
                    .forEach(entry -> drifted.row(
                            entry.pool(),
                            entry.nodes(),
                            entry.heldBy().isEmpty() ? "nothing; being replaced" : entry.heldBy()));
            drifted.print(terminal());
        }
        ExplainCommand.print(
                terminal(), overview.attention().stream().limit(MAX_CAUSES).toList());
        if (overview.attention().size() > MAX_CAUSES)
            terminal()
                    .out()
                    .printf("%n%d more with -o json.%n", overview.attention().size() - MAX_CAUSES);
    }

    private static String gibibytes(Overview.Pool pool) {
        return Math.round((double) Quantity.parse(Resources.MEMORY, pool.used().getOrDefault(Resources.MEMORY, "0"))
                        / Resources.GIB)
                + "Gi";
    }

    private void line(String label, String text) {
        terminal().out().printf("%-13s%s%n", label + ":", Terminal.printable(text));
    }
}
