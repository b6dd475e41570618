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
import java.util.function.Supplier;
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

    /** Installs all that {@code mvn verify} needs, in the order in which it does. */
    public static void main(String[] arguments) {
        kubernetes();
        moto();
        awsCli();
        jq();
        sam();
        iamSimulate();
    }

    /** For a test, which is skipped if its programs cannot be installed. With {@code CI=true} it fails instead. */
    public static Path orSkip(Supplier<Path> install, Function<String, Path> skip) {
        try {
            return install.get();
        } catch (Missing missing) {
            if (Boolean.parseBoolean(System.getenv("CI"))) {
                throw missing;
            }
            System.err.println("Skipped: " + missing.getMessage());
            return skip.apply(missing.getMessage());
        }
    }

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
        return pip("moto-5.1.22", Tools::python, "moto[dynamodb,ssm]==5.1.22", "jsonpath-ng==1.8.0", "tomli==2.2.1");
    }

    /** The folder that holds {@code sam}. */
    public static Path sam() {
        return pip("sam-1.170.0", Tools::python, "aws-sam-cli==1.170.0");
    }

    /** The folder that holds {@code aws}. */
    public static Path awsCli() {
        return pip("awscli-1.45.11", Tools::python, "awscli==1.45.11");
    }

    /** The {@code jq} on the PATH, else conda-forge's. */
    public static Path jq() {
        return onPath("jq").orElseGet(() -> conda("jq-1", "jq=1").resolve("jq"));
    }

    /**
     * The folder that holds a {@code python} with the last LocalStack under the Apache License. Its extra {@code runtime}
     * downloads jars while it installs, so only what Tenon's services import is taken from that.
     */
    static Path localStack() {
        return pip(
                "localstack-4.14.0",
                () -> conda("python-3.13", "python=3.13").resolve("python"),
                "localstack-core[base-runtime]==4.14.0",
                "moto-ext[dynamodb,ssm]==5.1.22",
                "apispec==6.10.1",
                "aws-sam-translator==1.115.0",
                "crontab==1.0.5",
                "jinja2==3.1.6",
                "jsonpath-ng==1.8.0",
                // Later versions of these break it.
                "cbor2==5.8.0",
                "pyopenssl==25.3.0",
                "localstack-twisted==25.5.0");
    }

    /** The {@code node} on the PATH if npm is beside it, else conda-forge's. */
    public static Path node() {
        return onPath("node")
                .filter(node -> Files.exists(node.resolveSibling("npm")))
                .orElseGet(() -> conda("nodejs-20", "nodejs=20").resolve("node"));
    }

    /** A folder whose {@code node_modules} holds an evaluator of IAM policies. */
    public static Path iamSimulate() {
        return npm("@cloud-copilot/iam-simulate", "0.1.173");
    }

    private static Path npm(String name, String version) {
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

    private static Path pip(String name, Supplier<Path> python, String... packages) {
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

    private static Path python() {
        return onPath("python3")
                .filter(Tools::canMakeEnvironments)
                .orElseThrow(
                        () -> new Missing(
                                "The lab gets some programs with pip. Put Python 3.10 or later, with its venv module, on the PATH."));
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
