package sh.tenon.lab.local;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Keeps Python programs on loopback, so that a setting which fails to switch off some outside call is found out. */
public final class Confinement {
    private final Path folder;

    /** The folder is emptied. */
    public Confinement(Path folder) {
        this.folder = Disk.fresh(folder);
        Disk.extract("sitecustomize.py", this.folder.resolve("sitecustomize.py"));
    }

    /** A program that has these variables is confined. */
    public Map<String, String> environment() {
        return Map.of(
                "PYTHONPATH", folder.toString(),
                "LOOPBACK_REFUSALS", folder.resolve("refusals").toString());
    }

    /** Each attempt to leave loopback so far. */
    public List<String> refusals() {
        return Disk.read(folder.resolve("refusals")).lines().toList();
    }
}
