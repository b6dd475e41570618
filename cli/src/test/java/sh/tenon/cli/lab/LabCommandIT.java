package sh.tenon.cli.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import sh.tenon.cli.Run;
import sh.tenon.lab.local.Await;
import sh.tenon.lab.local.Lab;

/** A newcomer's session. It comes first, so that the shared lab is not yet there to compete for the cores. */
@Order(0)
class LabCommandIT {
    @TempDir
    Path folder;

    @AfterEach
    void stop() {
        lab("down").exits(0);
    }

    @Test
    void upGivesAWorkingLabAndDownLeavesNoProcess() {
        String kubectl = NeedsTools.orSkip(Lab::install).resolve("kubectl").toString();
        assertThat(lab("interrupt", "any").exits(1).err()).contains("tenon lab up");

        String exports = lab("up").exits(0).out();
        assertThat(exports.lines()).allMatch(line -> line.startsWith("export "));
        assertThat(exports)
                .contains("PATH=", "KUBECONFIG=", "AWS_ENDPOINT_URL='http://127.0.0.1:", "TENON_CLUSTER='lab'");
        assertThat(lab("up").exits(0).out()).isEqualTo(exports);
        assertThat(shell(exports + "command -v kubectl")).isEqualTo(kubectl);

        shell(
                exports
                        + "kubectl apply -f examples/lab && kubectl wait --for=condition=Available --timeout=90s deployment/web");
        String node = shell(exports
                + "kubectl get nodes -l karpenter.sh/capacity-type=spot -o jsonpath='{.items[0].metadata.name}'");
        assertThat(lab("interrupt", "nobody").exits(1).err()).contains("no node nobody");
        lab("interrupt", node, "--kind", "flood").exits(2);
        lab("interrupt", node).exits(0);
        shell(exports + "kubectl wait --for=delete --timeout=90s node/" + node);

        assertThat(processes()).hasSizeGreaterThan(8);
        lab("down").exits(0);
        Await.until(
                "the last process to go",
                Duration.ofSeconds(10),
                () -> processes().isEmpty());
        assertThat(lab("down", "-o", "json").exits(0).json().path("stopped").asBoolean())
                .isFalse();
    }

    private Run lab(String... arguments) {
        return Run.tenon(
                Map.of("TENON_LAB_DIR", folder.toString()),
                "",
                Stream.concat(Stream.of("lab"), Stream.of(arguments)).toArray(String[]::new));
    }

    /** Every program of the lab has the folder among its arguments. */
    private List<ProcessHandle> processes() {
        return ProcessHandle.allProcesses()
                .filter(process -> process.info().commandLine().orElse("").contains(folder.toString()))
                .toList();
    }

    private static String shell(String script) {
        try {
            Process shell = new ProcessBuilder("sh", "-c", script)
                    .directory(SharedLab.HOME.toFile())
                    .redirectErrorStream(true)
                    .start();
            String printed = new String(shell.getInputStream().readAllBytes(), UTF_8).strip();
            assertThat(shell.onExit().join().exitValue()).as(printed).isZero();
            return printed;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
