package sh.tenon.lab.local;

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
import java.util.stream.Stream;

/** The programs that the lab runs, at pinned versions. Each is installed into the cache folder when first needed. */
public final class Tools {
    static final String KUBERNETES_VERSION = "1.34.3";

    /** There is nothing to install a program with. The message says what to get. */
    public static final class Missing extends LabFailure {
        private static final long serialVersionUID = 1;

        Missing(String message) {
            super(message);
        }
    }

    private Tools() {}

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
        return conda(
                "kubernetes-" + KUBERNETES_VERSION,
                "kubernetes-server=" + KUBERNETES_VERSION,
                "kubernetes-client=" + KUBERNETES_VERSION,
                "etcd=3.4.16");
    }

    /** The folder that holds a {@code python} with Moto. */
    public static Path moto() {
        return pip("moto-5.1.22", "moto[dynamodb,ssm]==5.1.22", "jsonpath-ng==1.8.0", "tomli==2.2.1");
    }

    /** The folder that holds {@code sam}. */
    public static Path sam() {
        return pip("sam-1.170.0", "aws-sam-cli==1.170.0");
    }

    /** The {@code node} on the PATH if npm is beside it, else conda-forge's. */
    public static Path node() {
        return onPath("node")
                .filter(node -> Files.exists(node.resolveSibling("npm")))
                .orElseGet(() -> conda("nodejs-20", "nodejs=20").resolve("node"));
    }

    /** A folder whose {@code node_modules} holds the package. */
    public static Path npm(String name, String version) {
        return install(name.replace("@", "").replace('/', '-') + "-" + version, folder -> {
            Path bin = node().resolveSibling("");
            String path = "PATH=" + bin + File.pathSeparator + variable("PATH").orElse("");
            String npm = bin.resolve("npm").toString();
            return List.of(List.of(
                    "env",
                    path,
                    npm,
                    "install",
                    "--prefix",
                    folder,
                    "--ignore-scripts",
                    "--no-audit",
                    "--no-fund",
                    name + "@" + version));
        });
    }

    private static Path conda(String name, String... packages) {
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

    private static Path pip(String name, String... packages) {
        return install(name, folder -> {
                    Path python = onPath("python3")
                            .filter(Tools::canMakeEnvironments)
                            .orElseThrow(() -> new Missing(
                                    "The lab gets %s with pip. Put Python 3.10 or later, with its venv module, on the PATH."
                                            .formatted(name)));
                    var command = new ArrayList<>(List.of(
                            folder + "/bin/python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"));
                    command.addAll(List.of(packages));
                    return List.of(List.of(python.toString(), "-m", "venv", folder), command);
                })
                .resolve("bin");
    }

    private static boolean canMakeEnvironments(Path python) {
        String probe =
                "import sys, importlib.util as u; print(sys.version_info >= (3, 10) and bool(u.find_spec('ensurepip')))";
        return Program.run(List.of(python.toString(), "-c", probe), "").strip().equals("True");
    }

    /** Runs the commands unless an earlier run finished them. Other threads and processes wait their turn. */
    private static Path install(String name, Function<String, List<List<String>>> commands) {
        Path folder = cache().resolve(name);
        Path finished = folder.resolve(".installed");
        if (Files.exists(finished)) {
            return folder;
        }
        List<List<String>> steps = commands.apply(folder.toString());
        synchronized (Tools.class) {
            try {
                Files.createDirectories(cache());
                try (var lock = FileChannel.open(
                        cache().resolve(name + ".lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
                    lock.lock();
                    if (!Files.exists(finished)) {
                        System.err.println("Installing " + name + " into " + folder);
                        Disk.remove(folder);
                        steps.forEach(step -> Program.run(step, ""));
                        Disk.write(finished, "");
                    }
                }
            } catch (IOException e) {
                throw new LabFailure("cannot install into " + folder + "; set TENON_CACHE to another folder", e);
            }
        }
        return folder;
    }

    private static Optional<Path> onPath(String... programs) {
        List<String> folders = List.of(variable("PATH").orElse("").split(File.pathSeparator));
        return Stream.of(programs)
                .flatMap(program ->
                        folders.stream().map(folder -> Path.of(folder, program).toAbsolutePath()))
                .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
                .findFirst();
    }

    private static Optional<String> variable(String name) {
        return Optional.ofNullable(System.getenv(name)).filter(value -> !value.isBlank());
    }
}
