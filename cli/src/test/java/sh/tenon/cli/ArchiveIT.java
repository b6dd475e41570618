package sh.tenon.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ArchiveIT {
    @Test
    void plansOutsideTheCheckout(@TempDir Path folder) throws IOException {
        assumeTrue(System.getProperty("quick") == null, "-Dquick builds no archive");
        Path home = Archive.unpack(folder);
        String name = home.getFileName().toString();
        assertThat(List.of(
                        "template.yaml",
                        "functions/target/function/lib",
                        "functions/sam/Makefile",
                        "terraform/main.tf",
                        "grafana/tenon.json",
                        "infra/src/main/resources/sh/tenon/infra/stack/cluster.yaml"))
                .allMatch(path -> Files.exists(home.resolve(path)));
        Process plan = new ProcessBuilder("bash", name + "/tenon", "plan", "-f", name + "/examples/lab", "-o", "json")
                .directory(folder.toFile())
                .start();
        Run run = LauncherTest.finish(plan).exits(0);
        assertThat(run.err()).isEmpty();
        assertThat(run.json().path("nodes")).isNotEmpty();
    }
}
