package sh.tenon.cli.command;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;
import sh.tenon.cli.option.ClusterOptions;
import sh.tenon.cli.option.OutputOption;
import sh.tenon.ops.connect.ClusterSession;
import sh.tenon.ops.connect.SleepEditor;

/** {@code tenon wake}: ends the sleep of a cluster and of its pools. */
@Command(
        name = "wake",
        description = "Launch nodes for a sleeping cluster's pods. Schedules apply again from their next sleep.",
        footer = {"", "Example:", "  tenon wake dev"})
public final class WakeCommand extends Subcommand {
    @Parameters(
            arity = "0..1",
            paramLabel = "CLUSTER",
            description = "The EKS cluster. It is never taken from kubectl's context.")
    @Nullable
    String cluster;

    @Mixin
    final ClusterOptions options = new ClusterOptions();

    @Mixin
    final OutputOption output = OutputOption.text();

    @Override
    public Integer call() {
        try (ClusterSession session = options.openNamed(cluster)) {
            session.registration();
            new SleepEditor(session).wake();
            SleepCommand.report(session, terminal(), output);
        }
        return DONE;
    }
}
