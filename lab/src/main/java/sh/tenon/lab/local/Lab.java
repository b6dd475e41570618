package sh.tenon.lab.local;

import static java.util.Objects.requireNonNull;

import java.io.File;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import sh.tenon.infra.stack.StackResources;
import software.amazon.awssdk.services.cloudformation.model.Capability;
import software.amazon.awssdk.services.cloudformation.model.Parameter;
import software.amazon.awssdk.services.cloudformation.model.Stack;
import software.amazon.awssdk.services.cloudformation.model.StackStatus;

/** Tenon deployed on this machine: the template's stack on emulated AWS, its packaged functions, and a connected cluster. */
public final class Lab implements AutoCloseable {
    static final String STACK = "tenon";
    static final String CLUSTER = "lab";

    /** Messages due later than this do not count as work in hand. */
    private static final Duration QUIET = Duration.ofSeconds(3);

    /**
     * How a lab differs from the usual one.
     *
     * @param fastClients whether the scheduler and the controllers may exceed their default request rates
     * @param upstream another emulator, to serve SQS, DynamoDB and EventBridge's rules
     */
    public record Options(boolean fastClients, @Nullable URI upstream) {
        public static final Options USUAL = new Options(false, null);
    }

    private final Deque<Runnable> stops = new ConcurrentLinkedDeque<>();
    private final List<LabCluster> clusters = new CopyOnWriteArrayList<>();
    private final Layer layer = new Layer(Loopback.url("http", Loopback.freePort()));
    private final Path folder;
    private final ControlPlane.Options planeOptions;
    private final LabAws aws;
    private final LabFunctions functions;
    private final Schedules schedules;
    private volatile boolean closed;

    private Lab(Path home, Path scratch, Options wanted) {
        install();
        folder = Disk.fresh(scratch);
        URI gateway = Loopback.url("https", Loopback.freePort());
        Path catalog = folder.resolve("catalog.json");
        Path journal = Disk.write(folder.resolve("aws-requests.jsonl"), "");
        aws = new LabAws(layer, journal);
        try {
            Program server = layer.start(folder, gateway, catalog, journal, wanted.upstream());
            stops.push(server::close);
            Identity identity = Identity.create(folder);
            planeOptions = ControlPlane.Options.standard()
                    .withFastClients(wanted.fastClients())
                    .withWebhookCa(identity.certificate());
            CompletableFuture<ControlPlane> plane =
                    Background.supply("control-plane", () -> startControlPlane(CLUSTER));
            stops.push(() -> plane.handle((started, failure) -> Optional.ofNullable(started))
                    .join()
                    .ifPresent(ControlPlane::close));
            FunctionCode code = FunctionCode.unpack(home, folder.resolve("task"));
            stops.addLast(() -> Disk.remove(folder.resolve("task")));
            server.awaitReady(layer::answers);
            deploy(Disk.read(home.resolve("template.yaml")));
            functions = new LabFunctions(layer, aws.resources(STACK), code, gateway, identity.tls(), folder);
            stops.push(functions::close);
            CompletableFuture<Void> warm = functions.warm();
            LabAws.writeCatalog(catalog);
            clusters.add(new LabCluster(CLUSTER, Background.join(plane), layer, aws));
            cluster().install();
            layer.call("save");
            Background.join(warm);
            schedules = new Schedules(layer, aws.resources(STACK), functions);
            stops.push(schedules::close);
            Background.loop("instances", () -> !closed, this::bootInstances);
            functions.open();
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    /**
     * Returns when the lab is ready.
     *
     * @param home holds {@code template.yaml} and the packaged functions
     * @param folder is emptied, and gets the logs
     */
    public static Lab start(Path home, Path folder, Options options) {
        return new Lab(home, folder, options);
    }

    /** Installs whatever the lab lacks, and gives the folder that holds kubectl. */
    public static Path install() {
        if (!System.getProperty("os.name").equals("Linux")) {
            throw new Tools.Missing(
                    "The lab needs Linux, as Lambda's runtime interface client does. Run it in a virtual machine or a container.");
        }
        Tools.moto();
        return Tools.kubernetes();
    }

    public LabCluster cluster() {
        return clusters.get(0);
    }

    /** Another cluster in the same account, not yet connected. It goes at the next reset. */
    public LabCluster addCluster(String name) {
        var added = new LabCluster(name, startControlPlane(name), layer, aws);
        clusters.add(added);
        return added;
    }

    /** A cluster that is registered with the stack, and whose API server does not listen. */
    public void addUnreachableCluster(String name) {
        URI nobody = Loopback.url("https", Loopback.freePort());
        layer.call(
                "create_cluster",
                name,
                nobody.toString(),
                cluster().caPem(),
                LabCluster.VERSION,
                ControlPlane.SERVICE_CIDR);
        var parameter = Parameter.builder()
                .parameterKey("ClusterName")
                .parameterValue(name)
                .build();
        aws.cloudFormation()
                .createStack(request -> request.stackName(STACK + "-" + name)
                        .templateBody(StackResources.clusterTemplate())
                        .parameters(parameter)
                        .capabilities(Capability.CAPABILITY_NAMED_IAM));
    }

    public LabAws aws() {
        return aws;
    }

    public LabFunctions functions() {
        return functions;
    }

    public String stackName() {
        return STACK;
    }

    public Map<String, String> outputs() {
        return stack().outputs().stream()
                .collect(Collectors.toMap(output -> output.outputKey(), output -> output.outputValue()));
    }

    /** What points kubectl, the AWS CLI and the tenon command at the lab. */
    public Map<String, String> environment() {
        var variables = new TreeMap<>(layer.environment(LabAws.OPERATOR));
        variables.put("KUBECONFIG", cluster().kubeconfig().toString());
        variables.put("PATH", Tools.kubernetes() + File.pathSeparator + System.getenv("PATH"));
        variables.put("TENON_STACK", STACK);
        variables.put("TENON_CLUSTER", CLUSTER);
        return variables;
    }

    /**
     * Deploys the functions that are packaged under this home, as {@code sam deploy} does: invocations under way finish
     * on the old version, and all later ones go to the new. Returns once that has started. A reset does not undo it.
     */
    public void deployFunctions(Path home) {
        functions.publish(FunctionCode.unpack(home, folder.resolve("task")));
    }

    /** Fires the one-minute schedule now. */
    public void tick() {
        schedules.fireRules();
    }

    /** Waits for a condition, with a tick every two seconds in place of every minute. */
    public void tickUntil(String what, BooleanSupplier condition) {
        var next = new AtomicReference<>(Instant.MIN);
        Await.until(what, () -> {
            if (Instant.now().isAfter(requireNonNull(next.get()))) {
                next.set(Instant.now().plusSeconds(2));
                tick();
            }
            return condition.getAsBoolean();
        });
    }

    /** Whether schedules also fire by themselves. They do after every reset. */
    public void schedules(boolean on) {
        schedules.turn(on);
    }

    /** Waits until no function is running and no message is due in the next few seconds. */
    public void awaitQuiet() {
        // Two looks, because a message may be on its way from the queue not yet looked at to the other.
        Await.until("the queues to be empty", () -> IntStream.range(0, 2).noneMatch(look -> functions.busy(QUIET)));
    }

    /** Puts everything back as it was when the lab became ready. Functions stay warm unless their caches would now mislead them. */
    public void reset() {
        functions.shut();
        while (clusters.size() > 1) {
            clusters.remove(1).close();
        }
        boolean outdated = layer.call("reset").asBoolean() || functions.invocations(LabFunction.CATALOG) > 0;
        if (outdated) {
            functions.hosted(LabFunction.RECONCILER).kill();
            functions.hosted(LabFunction.ROUTER).kill();
        }
        CompletableFuture<Void> warm = functions.warm();
        if (!cluster().empty()) {
            cluster().install();
            layer.call("save");
        }
        Background.join(warm);
        aws.forgetRequests();
        schedules.turn(true);
        functions.open();
    }

    @Override
    public synchronized void close() {
        closed = true;
        clusters.forEach(LabCluster::close);
        clusters.clear();
        while (!stops.isEmpty()) {
            stops.pop().run();
        }
    }

    private ControlPlane startControlPlane(String cluster) {
        return ControlPlane.start(
                folder.resolve(cluster),
                planeOptions.withAuthenticator(layer.endpoint().resolve("/authenticate/" + cluster)));
    }

    private void deploy(String template) {
        aws.cloudFormation()
                .createStack(request ->
                        request.stackName(STACK).templateBody(template).capabilities(Capability.CAPABILITY_NAMED_IAM));
        if (stack().stackStatus() != StackStatus.CREATE_COMPLETE) {
            throw new LabFailure("template.yaml does not deploy: " + stack().stackStatusReason());
        }
    }

    private Stack stack() {
        return aws.cloudFormation()
                .describeStacks(request -> request.stackName(STACK))
                .stacks()
                .get(0);
    }

    private void bootInstances() {
        for (LabInstance instance : LabInstance.listOf(layer.call("await_news"))) {
            clusters.forEach(cluster -> cluster.kubelets().onInstance(instance));
        }
    }
}
