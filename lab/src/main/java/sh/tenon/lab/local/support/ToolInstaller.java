package sh.tenon.lab.local.support;

import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The programs that the lab runs, at pinned versions. Each is installed into the cache folder when first needed. */
public final class ToolInstaller {
    /** {@code $TENON_LAB_KUBERNETES} chooses another that conda-forge has, such as {@code 1.30} or {@code 1.32.2}. */
    public static final String KUBERNETES_VERSION =
            variable("TENON_LAB_KUBERNETES").orElse("1.34.3");

    /** There is nothing to install a program with. The message says what to get. */
    public static final class Missing extends LabFailure {
        private static final long serialVersionUID = 1;

        public Missing(String message) {
            super(message);
        }
    }

    private ToolInstaller() {}

    /** {@code $TENON_CACHE}, else {@code tenon} in the user's cache folder. */
    public static Path cache() {
        return variable("TENON_CACHE")
                .map(Path::of)
                .or(() -> variable("XDG_CACHE_HOME").map(folder -> Path.of(folder, "tenon")))
                .orElseGet(() -> Path.of(System.getProperty("user.home"), ".cache", "tenon"))
                .toAbsolutePath();
    }

    /** The folder that holds etcd, the control plane's programs and kubectl. */
    public static Path kubernetes() {
        if (!KUBERNETES_VERSION.matches("1\\.\\d\\d(\\.\\d+)?"))
            throw new LabFailure(
                    "TENON_LAB_KUBERNETES is '%s'; give a version such as 1.32".formatted(KUBERNETES_VERSION));
        return conda(
                "kubernetes-" + KUBERNETES_VERSION,
                "kubernetes-server=" + KUBERNETES_VERSION,
                "kubernetes-client=" + KUBERNETES_VERSION,
                "etcd=3.4.16");
    }

    /** The folder that holds a {@code python} with Moto. */
    public static Path moto() {
        return pip(
                "moto-5.1.22",
                ToolInstaller::python,
                "moto[dynamodb,ssm]==5.1.22",
                "jsonpath-ng==1.8.0",
                "tomli==2.2.1");
    }

    public static Path conda(String name, String... packages) {
        return install(name, folder -> {
                    Path installer = onPath("micromamba", "mamba", "conda")
                            .orElseThrow(() -> new Missing(
                                    "The lab gets %s from conda-forge. Put micromamba, mamba or conda on the PATH."
                                            .formatted(name)));
                    var command = new ArrayList<>(List.of(
                            installer.toString(),
                            "create",
                            "--yes",
                            "--quiet",
                            "--prefix",
                            folder,
                            "--override-channels",
                            "--channel",
                            "conda-forge"));
                    command.addAll(List.of(packages));
                    return List.of(command);
                })
                .resolve("bin");
    }

    public static Path pip(String name, Supplier<Path> python, String... packages) {
        return install(name, folder -> {
                    var command = new ArrayList<>(List.of(
                            folder + "/bin/python",
                            "-m",
                            "pip",
                            "install",
                            "--quiet",
                            "--no-compile",
                            "--disable-pip-version-check"));
                    command.addAll(List.of(packages));
                    return List.of(List.of(python.get().toString(), "-m", "venv", folder), command);
                })
                .resolve("bin");
    }

    public static Path python() {
        return onPath("python3")
                .filter(ToolInstaller::canMakeEnvironments)
                .orElseThrow(
                        () -> new Missing(
                                "The lab gets some programs with pip. Put Python 3.10 or later, with its venv module, on the PATH."));
    }

    private static boolean canMakeEnvironments(Path python) {
        String probe =
                "import sys, importlib.util as u; print(sys.version_info >= (3, 10) and bool(u.find_spec('ensurepip')))";
        return ChildProcess.run(List.of(python.toString(), "-c", probe), "")
                .strip()
                .equals("True");
    }

    /** Runs the commands unless an earlier run finished them. Other threads and processes wait their turn. */
    public static Path install(String name, Function<String, List<List<String>>> commands) {
        Path folder = cache().resolve(name);
        Path finished = folder.resolve(".installed");
        if (Files.exists(finished)) {
            return folder;
        }
        List<List<String>> steps = commands.apply(folder.toString());
        synchronized (ToolInstaller.class) {
            try {
                Files.createDirectories(cache());
                try (var lock = FileChannel.open(
                        cache().resolve(name + ".lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
                    lock.lock();
                    if (!Files.exists(finished)) {
                        System.err.println("Installing " + name + " into " + folder);
                        Disk.remove(folder);
                        steps.forEach(step -> ChildProcess.run(step, ""));
                        Disk.write(finished, "");
                    }
                }
            } catch (IOException e) {
                throw new LabFailure("cannot install into " + folder + "; set TENON_CACHE to another folder", e);
            }
        }
        return folder;
    }

    public static Optional<Path> onPath(String... programs) {
        List<String> folders = List.of(variable("PATH").orElse("").split(File.pathSeparator));
        return Stream.of(programs)
                .flatMap(program ->
                        folders.stream().map(folder -> Path.of(folder, program).toAbsolutePath()))
                .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
                .findFirst();
    }

    public static Optional<String> variable(String name) {
        return Optional.ofNullable(System.getenv(name)).filter(value -> !value.isBlank());
    }
}
