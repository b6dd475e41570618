package sh.tenon.cli;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** A command at any depth under {@code tenon}. It returns {@link #DONE} or {@link #FAILED}, or throws {@link Failure}. */
abstract class Subcommand implements Callable<Integer> {
    static final int DONE = 0;
    static final int FAILED = 1;

    @Spec
    private @Nullable CommandSpec spec;

    final CommandSpec spec() {
        return requireNonNull(spec);
    }

    final Terminal terminal() {
        return ((Tenon) spec().root().userObject()).terminal();
    }

    /** To be thrown: ends the command with exit code 2. */
    final ParameterException wrongUsage(String message) {
        return new ParameterException(spec().commandLine(), message);
    }
}
