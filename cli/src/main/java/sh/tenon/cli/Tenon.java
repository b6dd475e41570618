package sh.tenon.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.InputStream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Help;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;
import sh.tenon.cli.command.AdoptCommand;
import sh.tenon.cli.command.AuditCommand;
import sh.tenon.cli.command.ClaimsCommand;
import sh.tenon.cli.command.CompletionCommand;
import sh.tenon.cli.command.ConnectCommand;
import sh.tenon.cli.command.ConvertCommand;
import sh.tenon.cli.command.CostCommand;
import sh.tenon.cli.command.DisconnectCommand;
import sh.tenon.cli.command.DoctorCommand;
import sh.tenon.cli.command.ExplainCommand;
import sh.tenon.cli.command.LabCommand;
import sh.tenon.cli.command.PauseCommand;
import sh.tenon.cli.command.PlanCommand;
import sh.tenon.cli.command.RenderCommand;
import sh.tenon.cli.command.ResumeCommand;
import sh.tenon.cli.command.SimulateCommand;
import sh.tenon.cli.command.SleepCommand;
import sh.tenon.cli.command.SmokeCommand;
import sh.tenon.cli.command.StatusCommand;
import sh.tenon.cli.command.Subcommand;
import sh.tenon.cli.command.TopCommand;
import sh.tenon.cli.command.ValidateCommand;
import sh.tenon.cli.command.WakeCommand;
import sh.tenon.cli.option.OptionConverters;
import sh.tenon.cli.output.CommandFailure;
import sh.tenon.cli.output.Terminal;
import sh.tenon.cli.output.TerminalProvider;
import sh.tenon.cli.top.NodeOrder;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.ClusterSettings;

/** The entry point. Exit code 0 means done, 1 that the input is invalid or a check failed, and 2 wrong usage. */
@Command(
        name = "tenon",
        description = "A node autoscaler for Amazon EKS that runs in Lambda.",
        versionProvider = Tenon.Version.class,
        subcommands = {
            SimulateCommand.class,
            PlanCommand.class,
            ValidateCommand.class,
            RenderCommand.class,
            ConvertCommand.class,
            LabCommand.class,
            ConnectCommand.class,
            DisconnectCommand.class,
            DoctorCommand.class,
            SmokeCommand.class,
            StatusCommand.class,
            TopCommand.class,
            ClaimsCommand.class,
            AuditCommand.class,
            CostCommand.class,
            ExplainCommand.class,
            AdoptCommand.class,
            PauseCommand.class,
            ResumeCommand.class,
            SleepCommand.class,
            WakeCommand.class,
            CompletionCommand.class
        },
        synopsisSubcommandLabel = "COMMAND",
        footer = {
            "",
            "Examples:",
            "  tenon simulate                     watch it work, with no cluster or account",
            "  tenon plan -f manifests/           see what it would launch for your workloads",
            "  tenon COMMAND --help               flags and examples of a command"
        })
public final class Tenon implements TerminalProvider {
    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Option(names = "--version", versionHelp = true, description = "Show the version.")
    boolean version;

    private final Terminal terminal;

    Tenon(Terminal terminal) {
        this.terminal = terminal;
    }

    public static void main(String[] args) {
        System.exit(run(Terminal.system(), args));
    }

    /** Runs one command to its end, and returns the exit code. */
    public static int run(Terminal terminal, String... args) {
        var tenon = new Tenon(terminal);
        try {
            int code = tenon.commandLine().execute(args);
            return code == Subcommand.DONE && terminal.out().checkError()
                    ? tenon.failed(new CommandFailure("the result was cut short: standard output is full or closed"))
                    : code;
        } catch (OutOfMemoryError e) {
            return tenon.failed(
                    new CommandFailure("out of memory; give Java more, as with JDK_JAVA_OPTIONS=-Xmx8g", e));
        } finally {
            terminal.out().flush();
            terminal.err().flush();
        }
    }

    @Override
    public Terminal terminal() {
        return terminal;
    }

    CommandLine commandLine() {
        var commands = new CommandLine(this);
        OptionConverters.readByLabel(commands, AuditRecord.Kind.class);
        OptionConverters.readByLabel(commands, ClusterSettings.Mode.class);
        OptionConverters.readByLabel(commands, ExplainCommand.Subject.class);
        OptionConverters.readByLabel(commands, CompletionCommand.Shell.class);
        OptionConverters.readByLabel(commands, NodeOrder.class);
        return commands.setOut(terminal.out())
                .setErr(terminal.err())
                .setColorScheme(Help.defaultColorScheme(terminal.colour() ? Help.Ansi.ON : Help.Ansi.OFF))
                .setUsageHelpWidth(110)
                .setUsageHelpLongOptionsMaxWidth(32)
                .setExpandAtFiles(false)
                .setParameterExceptionHandler((problem, args) -> misused(problem, args.length == 0))
                .setExecutionExceptionHandler((problem, command, parsed) -> failed(problem));
    }

    private int misused(ParameterException problem, boolean bare) {
        CommandLine command = problem.getCommandLine();
        if (bare) {
            command.usage(terminal.err(), Help.Ansi.OFF);
        } else {
            terminal.note("error: " + String.valueOf(problem.getMessage()).replaceFirst("^Error: ", ""));
            UnmatchedArgumentException.printSuggestions(problem, terminal.err());
            terminal.note("See '" + command.getCommandSpec().qualifiedName() + " --help'.");
        }
        return ExitCode.USAGE;
    }

    private int failed(Exception problem) {
        terminal.note("error: " + requireNonNullElse(problem.getMessage(), problem.toString()));
        if (terminal.variable("TENON_DEBUG").isPresent()) problem.printStackTrace(terminal.err());
        return Subcommand.FAILED;
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() throws IOException {
            try (InputStream in = requireNonNull(Tenon.class.getResourceAsStream("version.txt"))) {
                return new String[] {"tenon " + new String(in.readAllBytes(), UTF_8).strip()};
            }
        }
    }
}
