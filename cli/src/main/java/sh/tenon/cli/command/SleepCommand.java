package sh.tenon.cli.command;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import sh.tenon.cli.option.ClusterOptions;
import sh.tenon.cli.option.OutputOption;
import sh.tenon.cli.output.CommandFailure;
import sh.tenon.cli.output.Terminal;
import sh.tenon.core.GoDuration;
import sh.tenon.core.TextFormat;
import sh.tenon.core.explain.Overview;
import sh.tenon.core.pool.SleepSchedule;
import sh.tenon.core.pool.SleepSettings;
import sh.tenon.core.sleep.SleepController;
import sh.tenon.core.sleep.SleepPreview;
import sh.tenon.core.state.SleepState;
import sh.tenon.ops.connect.ClusterSession;
import sh.tenon.ops.connect.SleepEditor;

/** {@code tenon sleep}: takes a cluster to zero nodes, now or on a schedule. */
@Command(
        name = "sleep",
        description = "Stop every pod and remove every node, now or on a schedule. No workload is edited.",
        sortOptions = false,
        footer = {
            "",
            "Examples:",
            "  tenon sleep dev",
            "  tenon sleep dev --at '0 19 * * *' --wake-at '0 8 * * mon-fri' --time-zone Europe/Berlin",
            "  tenon sleep dev --no-schedule"
        })
public final class SleepCommand extends Subcommand {
    @Parameters(
            arity = "0..1",
            paramLabel = "CLUSTER",
            description = "The EKS cluster. It is never taken from kubectl's context.")
    @Nullable
    String cluster;

    @Option(names = "--at", paramLabel = "CRON", description = "Set a schedule: when to go to sleep.")
    @Nullable
    String at;

    @Option(names = "--wake-at", paramLabel = "CRON", description = "With --at: when to be awake again.")
    @Nullable
    String wakeAt;

    @Option(names = "--time-zone", paramLabel = "NAME", description = "With --at: such as Europe/Berlin. Default: UTC.")
    @Nullable
    String timeZone;

    @Option(
            names = "--lead",
            paramLabel = "DURATION",
            description = "With --at: how long before --wake-at to launch the nodes. Default: 10m.")
    @Nullable
    String lead;

    @Option(names = "--no-schedule", description = "Remove the cluster's schedule.")
    boolean noSchedule;

    @Option(
            names = "--deadline",
            paramLabel = "DURATION",
            description = "When to stop waiting for PodDisruptionBudgets. Default: 5m.")
    @Nullable
    String deadline;

    @Option(
            names = "--force",
            description = "Also stop do-not-disrupt pods, pods without a controller, and pods with local volumes.")
    boolean force;

    @Option(names = "--yes", description = "Do not ask.")
    boolean yes;

    @Mixin
    final ClusterOptions options = new ClusterOptions();

    @Mixin
    final OutputOption output = OutputOption.text();

    @Override
    public Integer call() throws IOException {
        if (noSchedule && (at != null || deadline != null || force))
            throw wrongUsage("--no-schedule only removes the schedule; give it without --at, --deadline and --force");
        Duration patience = duration("--deadline", deadline, SleepSchedule.DEFAULT_DEADLINE);
        SleepSchedule schedule = schedule(patience);
        try (ClusterSession session = options.openNamed(cluster)) {
            session.registration();
            var editor = new SleepEditor(session);
            if (!noSchedule) confirm(session, editor.preview(force), schedule, patience);
            if (noSchedule || schedule != null) editor.schedule(schedule);
            else editor.sleep(patience, force);
            report(session, terminal(), output);
        }
        return DONE;
    }

    static void report(ClusterSession session, Terminal terminal, OutputOption output) {
        Overview overview = Overview.of(session.controller());
        if (output.json()) terminal.json(overview);
        else if (overview.sleep().lines().isEmpty()) terminal.out().printf("Cluster %s is awake.%n", session.name());
        else overview.sleep().lines().forEach(line -> terminal.out().println(Terminal.printable(line)));
        if (overview.paused()) terminal.warn("Tenon is paused here: pending pods get no node until `tenon resume`");
        if (session.state().status().alarms().contains(SleepController.NOT_ALLOWED))
            terminal.warn(SleepController.NOT_ALLOWED);
    }

    private @Nullable SleepSchedule schedule(Duration patience) {
        if (at == null && wakeAt == null && timeZone == null && lead == null) return null;
        if (at == null || wakeAt == null) throw wrongUsage("a schedule needs both --at and --wake-at");
        var schedule = new SleepSchedule(
                at,
                wakeAt,
                requireNonNullElse(timeZone, ""),
                duration("--lead", lead, SleepSchedule.DEFAULT_LEAD),
                patience,
                force);
        Optional<String> problem = schedule.problem();
        if (problem.isPresent()) throw wrongUsage("the schedule cannot be used: " + problem.get());
        return schedule;
    }

    private void confirm(
            ClusterSession session, SleepPreview preview, @Nullable SleepSchedule schedule, Duration patience)
            throws IOException {
        terminal()
                .note("Sleep removes %s of cluster %s, at %s, and stops %s%s"
                        .formatted(
                                TextFormat.count(preview.nodes(), "node"),
                                session.name(),
                                TextFormat.hourly(preview.hourlyCost()),
                                TextFormat.count(
                                        preview.stopping().values().stream()
                                                .mapToLong(pods -> pods)
                                                .sum(),
                                        "pod"),
                                preview.stopping().isEmpty() ? "." : ":"));
        preview.stopping().forEach((workload, pods) -> terminal().note("  %s (%d)".formatted(workload, pods)));
        preview.kept().forEach((node, reason) -> terminal().note("Node %s stays, as %s.".formatted(node, reason)));
        terminal()
                .note("After %s, pods are deleted whatever their PodDisruptionBudgets say."
                        .formatted(GoDuration.format(patience)));
        if (force) terminal().note("Pods without a controller, and the data on local volumes, are lost for good.");
        terminal()
                .note(when(
                        session.state().settings().sleepOrNone(),
                        schedule,
                        session.clock().instant()));
        if (!yes && !terminal().ask("Type the cluster's name to go on:").equals(session.name()))
            throw new CommandFailure("not confirmed, so nothing was changed; --yes skips the question");
    }

    private static String when(SleepSettings stored, @Nullable SleepSchedule given, Instant now) {
        SleepSchedule schedule = given == null ? stored.schedule() : given;
        if (schedule == null) return "It begins now, and lasts until `tenon wake`.";
        Instant begins = given == null || stored.asleepBy(given, now)
                ? now
                : schedule.nextSleep(now).orElse(now);
        return "It begins %s, and lasts until %s."
                .formatted(
                        begins.equals(now) ? "now" : SleepState.hour(begins, schedule.shownIn()),
                        schedule.nextWake(begins)
                                .map(time -> SleepState.hour(time, schedule.shownIn()))
                                .orElse("`tenon wake`"));
    }
}
