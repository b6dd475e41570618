package sh.tenon.cli.lab;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import sh.tenon.lab.local.Confinement;
import sh.tenon.lab.local.Tools;

/** The real SAM CLI, with settings of its own. A run fails the test if it tries to leave loopback. */
final class Sam {
    private final Path bin = Tools.orSkip(Tools::sam, Assumptions::abort);
    private final Map<String, String> environment;
    private final Confinement confinement;

    Sam(Path folder, Map<String, String> variables) throws IOException {
        confinement = new Confinement(folder.resolve("confinement"));
        // Or SAM asks PyPI for a newer version of itself. It ignores a number without a fraction.
        Files.writeString(
                folder.resolve("metadata.json"),
                "{\"lastVersionCheck\": " + Instant.now().getEpochSecond() + ".0}");
        environment = new HashMap<>(variables);
        environment.putAll(confinement.environment());
        environment.putAll(Map.of(
                "__SAM_CLI_APP_DIR", folder.toString(),
                "SAM_CLI_TELEMETRY", "0",
                "SAM_CLI_POLL_DELAY", "1",
                "AWS_DEFAULT_REGION", "us-east-1"));
    }

    /** Runs {@code sam}, or another program of its installation, and gives what it printed. */
    String run(String program, Object... arguments) {
        String printed = Shell.run(
                environment,
                "",
                Stream.concat(Stream.of(bin.resolve(program)), Stream.of(arguments))
                        .toArray());
        assertThat(confinement.refusals()).isEmpty();
        return printed;
    }
}
