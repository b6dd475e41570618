package sh.tenon.cli;

import static java.util.Objects.requireNonNull;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;
import sh.tenon.infra.manifest.Finding;
import sh.tenon.infra.manifest.ManifestFiles;
import sh.tenon.infra.manifest.Manifests;

/** The {@code -f} option, as a mixin. */
final class FileOption {
    @Option(
            names = {"-f", "--filename"},
            paramLabel = "FILE",
            description = "A YAML or JSON file, a directory of them, or - for standard input. Repeatable.")
    private List<Path> files = new ArrayList<>();

    @Spec(Spec.Target.MIXEE)
    private @Nullable CommandSpec command;

    /** Prints the findings to standard error, and fails if any is an error. */
    static void report(List<Finding> findings, Terminal terminal) {
        findings.forEach(finding -> terminal.note(finding.toString()));
        long errors = findings.stream().filter(Finding::isError).count();
        if (errors > 0) throw new Failure("the input has " + (errors == 1 ? "1 error" : errors + " errors"));
    }

    boolean given() {
        return !files.isEmpty();
    }

    /** Having none is wrong usage. */
    List<String> sources() {
        if (!given()) {
            throw new ParameterException(
                    requireNonNull(command).commandLine(), "give -f with a file, a directory, or - for standard input");
        }
        return files.stream().map(Path::toString).toList();
    }

    /** Prints the warnings, and fails unless the files are valid. */
    Manifests read(Terminal terminal) {
        Manifests manifests = ManifestFiles.read(sources(), terminal.in());
        report(manifests.findings(), terminal);
        return manifests;
    }
}
