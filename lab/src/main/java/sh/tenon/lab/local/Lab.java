package sh.tenon.lab.local;

import io.fabric8.kubernetes.client.Config;
import java.io.File;
import java.net.URI;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Digest;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.kubernetes.KubeApi;
import sh.tenon.lab.local.aws.LabInstance;
import sh.tenon.lab.local.aws.MotoControl;
import sh.tenon.lab.local.kubernetes.ControlPlane;
import sh.tenon.lab.local.kubernetes.LabCluster;
import sh.tenon.lab.local.lambda.FunctionCode;
import sh.tenon.lab.local.lambda.LabFunctions;
import sh.tenon.lab.local.lambda.Schedules;
import sh.tenon.lab.local.support.Background;
import sh.tenon.lab.local.support.ChildProcess;
import sh.tenon.lab.local.support.Disk;
import sh.tenon.lab.local.support.LabFailure;
import sh.tenon.lab.local.support.Loopback;
import sh.tenon.lab.local.support.TlsIdentity;
import sh.tenon.lab.local.support.ToolInstaller;
import sh.tenon.ops.connect.CloudFormationStacks;
import sh.tenon.ops.connect.ClusterSession;
import sh.tenon.ops.connect.Connector;
import sh.tenon.ops.connect.TenonStack;
import software.amazon.awssdk.services.cloudformation.model.Capability;
import software.amazon.awssdk.services.cloudformation.model.Parameter;
import software.amazon.awssdk.services.cloudformation.model.Stack;
import software.amazon.awssdk.services.cloudformation.model.StackStatus;

/** Tenon deployed on this machine: the template's stack on emulated AWS, its packaged functions, and a connected cluster. */
public final class Lab implements AutoCloseable {
    public static final String STACK = "tenon";
    static final String CLUSTER = "lab";

    /** The file, in the lab's folder, with a line for each request to its AWS. */
    public static final String JOURNAL = "aws-requests.jsonl";

    /** The file, in the lab's folder, with which Prometheus scrapes the lab's cluster. */
    public static final String PROMETHEUS_CONFIG = "prometheus.yml";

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
    private final MotoControl moto = new MotoControl(Loopback.url("http", Loopback.freePort()));
    private final AwsClients aws = moto.clients();
    private final Path folder;
    private final ControlPlane.Options planeOptions;

    private final LabFunctions functions;
    private final Schedules schedules;
    private final CompletableFuture<Void> warm;
    private volatile boolean closed;

    private Lab(Path home, Path scratch, Options wanted) {
        installTools();
        folder = Disk.fresh(scratch);
        URI gateway = Loopback.url("https", Loopback.freePort());
        Path catalog = folder.resolve("catalog.json");
        Path journal = Disk.write(folder.resolve(JOURNAL), "");

        try {
            ChildProcess server = moto.start(folder, gateway, catalog, journal, wanted.upstream());
            stops.push(server::close);
            TlsIdentity identity = TlsIdentity.create(folder);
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
            server.awaitReady(moto::answers);
            String token = UUID.randomUUID().toString();
            deploy(Disk.read(home.resolve("template.yaml")), token);
            Disk.write(folder.resolve(PROMETHEUS_CONFIG), """
        scrape_configs:
          - job_name: karpenter
            scheme: https
            scrape_interval: 15s
            metrics_path: /metrics/%s
            authorization: {credentials: %s}
            tls_config: {ca_file: %s}
            static_configs: [{targets: ["%s"]}]
        """.formatted(
                            CLUSTER, token, identity.certificate().getFileName(), gateway.getAuthority()));
            functions = new LabFunctions(moto, moto.resources(STACK), code, gateway, identity.tls(), folder);
            stops.push(functions::close);
            warm = functions.warm();
            MotoControl.writeCatalog(catalog);
            clusters.add(new LabCluster(CLUSTER, Background.join(plane), moto));
            schedules = new Schedules(moto, moto.resources(STACK), functions);
            stops.push(schedules::close);
            Background.loop("instances", () -> !closed, this::bootInstances);
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    /**
     * Returns with an empty cluster, and functions that get no events yet. {@link #install} and {@link #open} complete it.
     *
     * @param home holds {@code template.yaml} and the packaged functions
     * @param folder is emptied, and gets the logs
     */
    public static Lab start(Path home, Path folder, Options options) {
        return new Lab(home, folder, options);
    }

    /** Installs whatever the lab lacks, and gives the folder that holds kubectl. */
    public static Path installTools() {
        if (!System.getProperty("os.name").equals("Linux")) {
            throw new ToolInstaller.Missing(
                    "The lab needs Linux, as Lambda's runtime interface client does. Run it in a virtual machine or a container.");
        }
        ToolInstaller.moto();
        return ToolInstaller.kubernetes();
    }

    public LabCluster cluster() {
        return clusters.get(0);
    }

    /** Another cluster in the same account, not yet connected.  */
    public LabCluster addCluster(String name) {
        var added = new LabCluster(name, startControlPlane(name), moto);
        clusters.add(added);
        return added;
    }

    public void remove(LabCluster added) {
        clusters.remove(added);
        added.close();
    }

    /** Gives a cluster EKS's add-ons, and connects it. */
    public void install(LabCluster cluster) {
        cluster.applyAddOns();
        connect(cluster);
    }

    /** Does what {@code tenon connect} does. The node role is the cluster's name followed by {@code -node}. */
    public void connect(LabCluster cluster) {
        var signIn = new KubeApi.SignIn(
                Config.fromKubeconfig(cluster.plane().kubeconfig().toFile()), null);
        try (var session = new ClusterSession(
                aws, TenonStack.find(aws, STACK), cluster.name(), () -> signIn, InstantSource.system())) {
            new Connector(session, line -> {})
                    .connect(Connector.Request.of(Map.of("NodeRoleName", cluster.name() + "-node")));
        }
    }

    /** Starts delivering events to the functions. */
    public void open() {
        Background.join(warm);
        functions.open();
    }

    public MotoControl moto() {
        return moto;
    }

    public Schedules schedules() {
        return schedules;
    }

    public LabFunctions functions() {
        return functions;
    }

    /** What points kubectl, the AWS CLI and the tenon command at the lab. */
    public Map<String, String> environment() {
        var variables = new TreeMap<>(moto.environment(MotoControl.OPERATOR));
        variables.put("KUBECONFIG", cluster().plane().kubeconfig().toString());
        variables.put("PATH", ToolInstaller.kubernetes() + File.pathSeparator + System.getenv("PATH"));
        variables.put("TENON_STACK", STACK);
        variables.put("TENON_CLUSTER", CLUSTER);
        return variables;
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
                planeOptions.withAuthenticator(moto.endpoint().resolve("/authenticate/" + cluster)));
    }

    private void deploy(String template, String prometheusToken) {
        var parameter = Parameter.builder()
                .parameterKey("PrometheusTokenSha256")
                .parameterValue(Digest.of(prometheusToken, 64))
                .build();
        CloudFormationStacks.client(aws)
                .createStack(request -> request.stackName(STACK)
                        .templateBody(template)
                        .parameters(parameter)
                        .capabilities(Capability.CAPABILITY_NAMED_IAM));
        if (stack().stackStatus() != StackStatus.CREATE_COMPLETE) {
            throw new LabFailure("template.yaml does not deploy: " + stack().stackStatusReason());
        }
    }

    public Stack stack() {
        return CloudFormationStacks.client(aws)
                .describeStacks(request -> request.stackName(STACK))
                .stacks()
                .get(0);
    }

    private void bootInstances() {
        for (LabInstance instance : LabInstance.listOf(moto.call("await_news"))) {
            clusters.forEach(cluster -> cluster.kubelets().onInstance(instance));
        }
    }
}
