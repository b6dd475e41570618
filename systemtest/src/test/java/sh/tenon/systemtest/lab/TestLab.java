package sh.tenon.systemtest.lab;

import static java.util.Objects.requireNonNull;

import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import sh.tenon.infra.dynamo.SavedRegistrations;
import sh.tenon.infra.manifest.yaml.Yaml;
import sh.tenon.infra.stack.Registrations;
import sh.tenon.infra.stack.StackResources;
import sh.tenon.lab.local.Lab;
import sh.tenon.lab.local.kubernetes.ControlPlane;
import sh.tenon.lab.local.kubernetes.LabCluster;
import sh.tenon.lab.local.lambda.FunctionCode;
import sh.tenon.lab.local.lambda.LabFunction;
import sh.tenon.lab.local.support.Await;
import sh.tenon.lab.local.support.Background;
import sh.tenon.lab.local.support.Disk;
import sh.tenon.lab.local.support.Loopback;
import software.amazon.awssdk.services.cloudformation.model.Capability;
import software.amazon.awssdk.services.cloudformation.model.Parameter;

/** The lab as tests use it: it can be reset between tests, and its account, cluster and functions can be made to misbehave. */
public final class TestLab implements AutoCloseable {
    /** Messages due later than this do not count as work in hand. */
    private static final Duration QUIET = Duration.ofSeconds(3);

    private final Lab lab;
    private final Path folder;
    private final TestAws aws;
    private final TestFunctions functions;
    private final TestCluster cluster;
    private final List<TestCluster> added = new ArrayList<>();

    TestLab(Path home, Path folder, Lab.Options options) {
        this.folder = folder;
        lab = Lab.start(home, folder, options);
        aws = new TestAws(lab.moto(), folder.resolve(Lab.JOURNAL));
        functions = new TestFunctions(lab.functions(), lab.moto());
        cluster = new TestCluster(lab, lab.cluster());
        install();
        lab.open();
    }

    public TestCluster cluster() {
        return cluster;
    }

    public TestAws aws() {
        return aws;
    }

    public TestFunctions functions() {
        return functions;
    }

    public String stackName() {
        return Lab.STACK;
    }

    public Map<String, String> environment() {
        return lab.environment();
    }

    /** Another cluster in the same account, not yet connected. It goes at the next reset. */
    public TestCluster addCluster(String name) {
        LabCluster started = lab.addCluster(name);
        var another = new TestCluster(lab, started);
        started.applyAddOns();
        added.add(another);
        return another;
    }

    /** A cluster that is registered with the stack, and whose API server does not listen. */
    public void addUnreachableCluster(String name) {
        URI nobody = Loopback.url("https", Loopback.freePort());
        lab.moto()
                .call(
                        "create_cluster",
                        name,
                        nobody.toString(),
                        lab.cluster().plane().caPem(),
                        LabCluster.VERSION,
                        ControlPlane.SERVICE_CIDR);
        var parameter = Parameter.builder()
                .parameterKey("ClusterName")
                .parameterValue(name)
                .build();
        aws.cloudFormation()
                .createStack(request -> request.stackName(Lab.STACK + "-" + name)
                        .templateBody(StackResources.clusterTemplate())
                        .parameters(parameter)
                        .capabilities(Capability.CAPABILITY_NAMED_IAM));
    }

    public Path prometheusConfig() {
        return folder.resolve(Lab.PROMETHEUS_CONFIG);
    }

    public String prometheusToken() {
        return Yaml.parse(Disk.read(prometheusConfig()))
                .get(0)
                .at("/scrape_configs/0/authorization/credentials")
                .asString();
    }

    public Map<String, String> outputs() {
        return lab.stack().outputs().stream()
                .collect(Collectors.toMap(output -> output.outputKey(), output -> output.outputValue()));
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

    /** Waits until no function is running and no message is due in the next few seconds. */
    public void awaitQuiet() {
        // Two looks, because a message may be on its way from the queue not yet looked at to the other.
        Await.until("the queues to be empty", () -> IntStream.range(0, 2).noneMatch(look -> functions.busy(QUIET)));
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
        lab.schedules().fireRules();
    }

    /** Whether schedules also fire by themselves. They do after every reset. */
    public void schedules(boolean on) {
        lab.schedules().turn(on);
    }

    /** Puts everything back as it was when the lab became ready. Functions stay warm unless their caches would now mislead them. */
    public void reset() {
        functions.shut();
        added.forEach(TestCluster::close);
        added.clear();
        if (lab.moto().call("reset").asBoolean() || functions.invocations(LabFunction.CATALOG) > 0) {
            lab.functions().hosted(LabFunction.RECONCILER).kill();
            lab.functions().hosted(LabFunction.ROUTER).kill();
        }
        CompletableFuture<Void> warm = lab.functions().warm();
        if (!cluster.empty()) install();
        Background.join(warm);
        aws.forgetRequests();
        schedules(true);
        lab.open();
    }

    @Override
    public void close() {
        lab.close();
    }

    private void install() {
        cluster.install();
        // A warm reconciler saves it only when it changes, so it has to be in the table that each reset brings back.
        new Registrations(aws.clients())
                .find(cluster.name())
                .ifPresent(new SavedRegistrations(aws.clients(), outputs().get("TableName"))::save);
        lab.moto().call("save");
    }
}
