package sh.tenon.systemtest.command;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import sh.tenon.cli.Run;
import sh.tenon.lab.local.Lab;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.lab.TestTools;
import sh.tenon.testkit.Manual;
import tools.jackson.databind.json.JsonMapper;

/** A newcomer's session.  */
class LabCommandIT {
    @TempDir
    Path folder;

    @AfterEach
    void stop() {
        lab("down").exits(0);
    }

    @Test
    void theManualsSessionWorksAndDownLeavesNoProcess(@TempDir Path work) throws IOException {
        Path kubectl = TestTools.orSkip(Lab::installTools, Assumptions::abort).resolve("kubectl");
        assertThat(lab("interrupt", "any").exits(1).err()).contains("tenon lab up");

        assertThat(lab("up", "--boot-time", "soon").exits(2).err()).contains("--boot-time is 'soon'");
        String exports = lab("up", "--boot-time", "4s").exits(0).out();
        assertThat(exports).contains("TENON_LAB_DIR='" + folder + "'");
        assertThat(lab("up", "--boot-time", "9s").exits(1).err()).contains("already running with a boot time of 4s");
        assertThat(exports.lines()).allMatch(line -> line.startsWith("export "));
        assertThat(exports)
                .contains("PATH=", "KUBECONFIG=", "AWS_ENDPOINT_URL='http://127.0.0.1:", "TENON_CLUSTER='lab'");
        assertThat(lab("up").exits(0).out()).isEqualTo(exports);
        assertThat(lab("interrupt", "nobody").exits(1).err()).contains("no node nobody");
        lab("interrupt", "nobody", "--kind", "flood").exits(2);
        assertThat(processes()).hasSizeGreaterThan(8);

        List<String> session = session("docs/lab.md");
        assertThat(session).containsSubsequence(session("README.md"));
        var environment = new HashMap<String, String>();
        lab("up", "-o", "json").json().forEachEntry((name, value) -> environment.put(name, value.asString()));
        environment.remove("PATH");
        Path boots = work.resolve("boots.json");
        try (var shell = new ShellSession(work, environment)) {
            // Where the reader would watch, the script waits.
            String printed = shell.run(String.join("\n", session)
                    .replace("kubectl get nodes --watch", """
                            command -v kubectl
                            kubectl wait --for=condition=Available --timeout=90s deployment/web
                            ./tenon audit --kind launch,registered -o json >%s
                            node=$(kubectl get nodes -l karpenter.sh/capacity-type=spot -o jsonpath='{.items[0].metadata.name}')""".formatted(boots))
                    .replace("NODE", "$node; kubectl wait --for=delete --timeout=90s node/$node"));
            assertThat(printed)
                    .containsSubsequence(kubectl.toString(), "Sent a spot notice", "interruption", "has stopped");
        }

        Map<String, Instant> first = JsonMapper.shared()
                .readTree(boots)
                .path("records")
                .valueStream()
                .collect(Collectors.toMap(
                        record -> record.path("kind").asString(),
                        record -> Instant.parse(record.path("at").asString()),
                        (earlier, later) -> earlier));
        assertThat(first.get("registered")).isAfter(first.get("launch").plusSeconds(4));

        Await.until("the last process to go", () -> processes().isEmpty());
        assertThat(lab("down", "-o", "json").exits(0).json().path("stopped").asBoolean())
                .isFalse();
    }

    /** The lines of the page's block that starts a lab, without their comments. */
    private static List<String> session(String page) {
        return Manual.blocks(page, "sh").stream()
                .filter(block -> block.contains("tenon lab up"))
                .flatMap(String::lines)
                .map(line -> line.replaceFirst(" +#.*", ""))
                .toList();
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
}
