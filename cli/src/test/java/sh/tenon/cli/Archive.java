package sh.tenon.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** The release archive that the build has made. */
public final class Archive {
    private Archive() {}

    /** Unpacks it into the folder, and returns its top. */
    public static Path unpack(Path folder) throws IOException {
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
        return folder.resolve(name);
    }
}
