package sh.tenon.cli.command;

import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import sh.tenon.cli.option.ClusterOptions;
import sh.tenon.cli.option.OutputOption;
import sh.tenon.cli.output.CommandFailure;
import sh.tenon.cli.top.LiveTop;
import sh.tenon.cli.top.NodeOrder;
import sh.tenon.cli.top.Screen;
import sh.tenon.cli.top.TopLayout;
import sh.tenon.cli.top.TopView;
import sh.tenon.core.GoDuration;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.explain.ControllerHealth;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;
import sh.tenon.ops.connect.ClusterSession;

/** {@code tenon top}: a live view of the nodes, from the API server and the table. */
@Command(
        name = "top",
        description = "Watch nodes with their fill and price, pending pods and disruptions.",
        footer = {
            "",
            "Keys: arrows or j and k scroll, space and b turn pages, g and G jump, s sorts, q quits.",
            "",
            "Examples:",
            "  tenon top",
            "  tenon top --pool batch --sort cpu",
            "  tenon top --once"
        })
public final class TopCommand extends Subcommand {
    @Option(names = "--pool", paramLabel = "NAME", description = "Only this pool's nodes.")
    @Nullable
    String pool;

    @Option(
            names = "--sort",
            paramLabel = "ORDER",
            description = "One of state, cpu, memory, cost, pool, name. Default: state.")
    NodeOrder order = NodeOrder.STATE;

    @Option(names = "--interval", paramLabel = "DURATION", description = "The time between two reads. Default: 2s.")
    String interval = "2s";

    @Option(names = "--once", description = "Print everything once and end, as is done without a terminal.")
    boolean once;

    @Mixin
    final ClusterOptions options = new ClusterOptions();

    @Mixin
    final OutputOption output = OutputOption.text();

    @Override
    public Integer call() throws InterruptedException {
        Duration every = GoDuration.parse(interval)
                .filter(given -> given.toSeconds() >= 1)
                .orElseThrow(() -> wrongUsage(
                        "--interval is '%s'; give a duration of 1s or more, such as 10s".formatted(interval)));
        try (ClusterSession session = options.open()) {
            ClusterRegistration registration = session.registration();
            Supplier<TopView> reader = () -> read(session, registration);
            if (pool != null) requireKnown(pool, session.state());
            if (output.json()) terminal().json(reader.get().sorted(order));
            else if (once || !Screen.available(terminal()))
                TopLayout.print(reader.get().sorted(order), terminal());
            else new LiveTop(terminal(), reader, every, order).run();
        }
        return DONE;
    }

    private TopView read(ClusterSession session, ClusterRegistration registration) {
        List<Node> nodes = session.cluster().nodes();
        List<Pod> pods = session.cluster().pods();
        var controller = new ControllerHealth(
                registration, session.state(), session.clock().instant());
        TopView view = TopView.of(controller, nodes, pods, session.catalog());
        return pool == null ? view : view.ofPool(pool);
    }

    private static void requireKnown(String pool, StoredState state) {
        List<String> pools = Stream.concat(
                        state.status().pools().stream().map(PassStatus.PoolSummary::name),
                        state.all(NodeClaim.class).stream().map(NodeClaim::pool))
                .distinct()
                .toList();
        if (!pools.contains(pool))
            throw new CommandFailure("Tenon knows no pool named %s; it knows %s"
                    .formatted(pool, pools.isEmpty() ? "none" : TextFormat.some(pools)));
    }
}
