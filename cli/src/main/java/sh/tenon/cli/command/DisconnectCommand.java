package sh.tenon.cli.command;

import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import sh.tenon.cli.option.ClusterOptions;
import sh.tenon.cli.option.OutputOption;
import sh.tenon.cli.output.CommandFailure;
import sh.tenon.infra.ec2.Purge;
import sh.tenon.ops.connect.ClusterSession;
import sh.tenon.ops.connect.Disconnector;

/** {@code tenon disconnect}: takes a cluster off its stack, after draining its nodes if that is asked for. */
@Command(
        name = "disconnect",
        description = "Undo connect. It refuses while the cluster has nodes of Tenon's. The audit trail is kept.",
        sortOptions = false,
        footer = {
            "",
            "Examples:",
            "  tenon disconnect prod --drain --deadline 10m     empty the cluster first",
            "  tenon disconnect prod --purge                    the cluster was deleted; terminate what it left"
        })
public final class DisconnectCommand extends Subcommand {
    private static final Duration USUAL_DEADLINE = Duration.ofMinutes(15);

    @Parameters(
            arity = "0..1",
            paramLabel = "CLUSTER",
            description = "The EKS cluster. It is never taken from kubectl's context.")
    @Nullable
    String cluster;

    @Option(names = "--drain", description = "Launch nothing more, and drain and terminate every node.")
    boolean drain;

    @Option(
            names = "--deadline",
            paramLabel = "DURATION",
            description = "With --drain: when to stop waiting for disruption budgets. Default: 15m.")
    @Nullable
    String deadline;

    @Option(
            names = "--purge",
            description = "Remove the instances, launch templates and instance profiles of a deleted cluster.")
    boolean purge;

    @Option(names = "--yes", description = "With --purge: do not ask.")
    boolean yes;

    @Mixin
    final ClusterOptions options = new ClusterOptions();

    @Mixin
    final OutputOption output = OutputOption.text();

    @Override
    public Integer call() throws IOException {
        if (drain && purge)
            throw wrongUsage("--drain is for a cluster that exists, and --purge for one that does not; give one");
        if (deadline != null && !drain) throw wrongUsage("--deadline needs --drain");
        if (yes && !purge) throw wrongUsage("--yes needs --purge");
        Duration time = duration("--deadline", deadline, USUAL_DEADLINE);
        try (ClusterSession session = options.openNamed(cluster)) {
            var disconnector = new Disconnector(session, terminal()::note);
            if (drain) disconnector.drain(time);
            boolean stays = purge && disconnector.purge(confirmed(session, disconnector.leftovers()));
            if (!stays) disconnector.disconnect();
            if (output.json()) terminal().json(new Result(session.stack().name(), session.name(), !stays));
            else if (stays)
                terminal()
                        .out()
                        .printf(
                                "The earlier cluster's resources are gone. The present cluster %s was not touched.%n",
                                session.name());
            else
                terminal()
                        .out()
                        .printf(
                                "Cluster %s is disconnected from stack %s.%n",
                                session.name(), session.stack().name());
        }
        return DONE;
    }

    record Result(String stack, String cluster, boolean disconnected) {}

    private Purge.Leftovers confirmed(ClusterSession session, Purge.Leftovers leftovers) throws IOException {
        if (leftovers.isEmpty()) {
            if (session.clusterId().isEmpty()) return leftovers;
            throw new CommandFailure(
                    "cluster %s exists, and no earlier one of that name has left anything to purge; to empty it, use --drain"
                            .formatted(session.name()));
        }
        terminal().note("The deleted cluster %s left %s:".formatted(session.name(), Disconnector.describe(leftovers)));
        Stream.of(leftovers.instanceIds(), leftovers.launchTemplateIds(), leftovers.instanceProfiles())
                .flatMap(Collection::stream)
                .forEach(name -> terminal().note("  " + name));
        if (yes) return leftovers;
        if (!terminal().ask("Type the cluster's name to remove them for good:").equals(session.name()))
            throw new CommandFailure("not confirmed, so nothing was removed; --yes skips the question");
        return leftovers;
    }
}
