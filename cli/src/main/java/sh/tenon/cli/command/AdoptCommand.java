package sh.tenon.cli.command;

import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import sh.tenon.cli.option.ClusterOptions;
import sh.tenon.cli.option.OutputOption;
import sh.tenon.core.TextFormat;
import sh.tenon.ops.adopt.AdoptFromKarpenter;
import sh.tenon.ops.adopt.ReturnToKarpenter;
import sh.tenon.ops.connect.ClusterSession;

/** {@code tenon adopt}: takes one pool's running nodes over from Karpenter, or with {@code --undo} gives them back. */
@Command(
        name = "adopt",
        description = "Take over a pool's nodes from Karpenter, which must be stopped.",
        footer = {
            "",
            "No pod restarts. If it is cut short, run it again.",
            "",
            "Examples:",
            "  kubectl -n kube-system scale deployment karpenter --replicas 0",
            "  tenon adopt default",
            "  tenon adopt default --undo     give the pool's nodes back"
        })
public final class AdoptCommand extends Subcommand {
    @Parameters(paramLabel = "POOL", description = "The NodePool.")
    String pool = "";

    @Option(
            names = "--undo",
            description = "Hand the pool and all its nodes to Karpenter, and only observe it from now on.")
    boolean undo;

    @Option(
            names = "--accept-changes",
            description = "Go on although some of Karpenter's settings have no equivalent in Tenon.")
    boolean acceptChanges;

    @Mixin
    final ClusterOptions options = new ClusterOptions();

    @Mixin
    final OutputOption output = OutputOption.text();

    record Result(String nodePool, String owner, List<String> nodes) {}

    @Override
    public Integer call() {
        if (!pool.matches("[a-z0-9]([-a-z0-9.]*[a-z0-9])?"))
            throw wrongUsage("'" + pool + "' is not the name of a pool");
        try (ClusterSession session = options.open()) {
            List<String> nodes = undo
                    ? new ReturnToKarpenter(session, pool, terminal()::note).run()
                    : new AdoptFromKarpenter(session, pool, terminal()::note).run(acceptChanges);
            if (output.json()) terminal().json(new Result(pool, undo ? "karpenter" : "tenon", nodes));
            else
                terminal()
                        .out()
                        .printf(
                                "Pool %s is %s's, with %s.%n",
                                pool, undo ? "Karpenter" : "Tenon", TextFormat.count(nodes.size(), "node"));
            List<String> served = session.state().settings().adoptedPools();
            if (undo && !served.isEmpty())
                terminal()
                        .warn("Tenon still serves %s; hand those back too before you start Karpenter"
                                .formatted(String.join(", ", served)));
        }
        return DONE;
    }
}
