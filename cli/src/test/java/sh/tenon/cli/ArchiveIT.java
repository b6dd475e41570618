package sh.tenon.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ArchiveIT {
    @Test
    void plansOutsideTheCheckout(@TempDir Path folder) throws IOException {
        assumeTrue(System.getProperty("quick") == null, "-Dquick builds no archive");
        String name = Run.tenon("--version").out().strip().replace(' ', '-');
        try (var archive = new ZipFile(Path.of(System.getProperty("tenon.home"), "cli/target", name + ".zip")
                .toFile())) {
            for (ZipEntry entry :
                    archive.stream().filter(each -> !each.isDirectory()).toList()) {
                Path file = folder.resolve(entry.getName());
                Files.createDirectories(file.getParent());
                Files.copy(archive.getInputStream(entry), file);
            }
        }
        Path home = folder.resolve(name);
        assertThat(List.of("template.yaml", "functions/target/function/lib"))
                .allMatch(path -> Files.exists(home.resolve(path)));
        Process plan = new ProcessBuilder("bash", name + "/tenon", "plan", "-f", name + "/examples/lab", "-o", "json")
                .directory(folder.toFile())
                .start();
        Run run = LauncherTest.finish(plan).exits(0);
        assertThat(run.err()).isEmpty();
        assertThat(run.json().path("nodes")).isNotEmpty();
    }
}
