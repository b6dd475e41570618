package sh.tenon.cli.command;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;
import sh.tenon.cli.option.TimeConverter;
import sh.tenon.cli.output.CommandFailure;
import sh.tenon.cli.output.Terminal;
import sh.tenon.cli.output.TerminalProvider;
import sh.tenon.core.GoDuration;

/** A command at any depth under {@code tenon}. It returns {@link #DONE} or {@link #FAILED}, or throws {@link CommandFailure}. */
public abstract class Subcommand implements Callable<Integer>, TerminalProvider {
    public static final int DONE = 0;
    public static final int FAILED = 1;

    @Spec
    private @Nullable CommandSpec spec;

    final CommandSpec spec() {
        return requireNonNull(spec);
    }

    @Override
    public final Terminal terminal() {
        return ((TerminalProvider) spec().root().userObject()).terminal();
    }

    /** To be thrown: ends the command with exit code 2. */
    final ParameterException wrongUsage(String message) {
        return new ParameterException(spec().commandLine(), message);
    }

    /** The value of an option such as {@code --since}, as {@link TimeConverter#parse} reads it. */
    final Instant moment(String flag, String text, Instant now, boolean end) {
        return TimeConverter.parse(text, now, end)
                .orElseThrow(() -> wrongUsage(
                        "%s is '%s'; write it like 2h, 7d, 2026-03-01 or 2026-03-01T14:30:00Z".formatted(flag, text)));
    }

    final Duration duration(String option, @Nullable String text, Duration usual) {
        return text == null
                ? usual
                : GoDuration.parse(text)
                        .orElseThrow(() ->
                                wrongUsage("%s is '%s'; give a duration such as 90s or 10m".formatted(option, text)));
    }
}
