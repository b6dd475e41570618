package sh.tenon.systemtest.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.ProcessBuilder.Redirect;
import java.lang.management.ManagementFactory;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import sh.tenon.events.Message;
import sh.tenon.events.Messages;
import sh.tenon.functions.consumer.Dependencies;
import sh.tenon.functions.consumer.WorkQueueConsumer;
import sh.tenon.functions.priming.LoopbackIdentity;
import sh.tenon.functions.priming.Priming;
import sh.tenon.functions.priming.PrimingStubServer;
import sh.tenon.functions.telemetry.JsonLog;
import sh.tenon.functions.telemetry.Telemetry;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.stack.StackResources;
import tools.jackson.dataformat.yaml.YAMLMapper;

/** The reconciler function in a JVM of its own: primed, with empty caches, and with the heap that Lambda would give it. */
final class ReconcilerProcess implements AutoCloseable {
    static final String NAME = "priming";

    private final Process process;
    private final PrintStream commands;
    private final BufferedReader answers;

    ReconcilerProcess(PrimingStubServer stubServer) throws IOException {
        String heap = memoryMb() * 85 / 100 + "m";
        List<String> command = List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx" + heap,
                "-Xms" + heap,
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                ReconcilerProcess.class.getName(),
                stubServer.endpoint(),
                stubServer.authority());
        var builder = new ProcessBuilder(command).redirectError(Redirect.INHERIT);
        builder.environment().clear();
        builder.environment()
                .putAll(Map.of("AWS_EC2_METADATA_DISABLED", "true", "AWS_ENDPOINT_URL", stubServer.endpoint()));
        process = builder.start();
        commands = new PrintStream(process.getOutputStream(), true, UTF_8);
        answers = new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8));
        ask("heap");
    }

    /** The template's default. */
    static int memoryMb() {
        return YAMLMapper.shared()
                .readTree(Path.of(System.getProperty("tenon.home"), "template.yaml"))
                .requiredAt("/Parameters/ReconcilerMemory/Default")
                .asInt();
    }

    Duration pass() throws IOException {
        return Duration.ofNanos(ask("pass"));
    }

    /** What is left after a collection. */
    long heapMb() throws IOException {
        return ask("heap") >> 20;
    }

    /** The most memory that the process has had, which is what Lambda limits. */
    long peakMb() throws IOException {
        return Files.readAllLines(Path.of("/proc", Long.toString(process.pid()), "status")).stream()
                        .filter(line -> line.startsWith("VmHWM"))
                        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                        .sum()
                >> 10;
    }

    @Override
    public void close() {
        commands.close();
        process.onExit().join();
    }

    private long ask(String command) throws IOException {
        commands.println(command);
        while (true) {
            String line = answers.readLine();
            if (line == null) throw new IOException("The sandbox has ended");
            if (line.matches("\\d+")) return Long.parseLong(line);
        }
    }

    static Dependencies dependencies(AwsClients clients, InstantSource clock) {
        return new Dependencies(
                clients,
                new StackResources(NAME, NAME, "work.fifo", "events", Duration.ofDays(1)),
                Telemetry.Metrics.ALARMS,
                /* prometheus= */ false,
                clock,
                new JsonLog(new PrintStream(OutputStream.nullOutputStream(), false, UTF_8), clock));
    }

    static void pass(WorkQueueConsumer passes, String cluster, Instant now) {
        passes.answer(
                Priming.batch(Messages.write(new Message.Pass(cluster, now, false))), () -> Duration.ofSeconds(90));
    }

    /** Answers each line with a number, and ends with its input. */
    public static void main(String[] arguments) throws IOException, GeneralSecurityException {
        InstantSource clock = InstantSource.system();
        Priming.RECONCILER.run(new JsonLog(System.err, clock));
        AwsClients clients =
                PrimingStubServer.clients(URI.create(arguments[0]), LoopbackIdentity.trusting(arguments[1]));
        var lines = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        try (WorkQueueConsumer passes = WorkQueueConsumer.of(dependencies(clients, clock))) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                if (line.equals("pass")) {
                    long start = System.nanoTime();
                    pass(passes, NAME, clock.instant());
                    System.out.println(System.nanoTime() - start);
                } else {
                    ManagementFactory.getMemoryMXBean().gc();
                    System.out.println(ManagementFactory.getMemoryMXBean()
                            .getHeapMemoryUsage()
                            .getUsed());
                }
            }
        }
    }
}
