package sh.tenon.ops.connect;

import static sh.tenon.infra.aws.Ec2Tags.filter;

import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import sh.tenon.core.explain.ControllerHealth;
import sh.tenon.core.lifecycle.health.MissingPools;
import sh.tenon.core.pass.SnapshotLoader;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.Cluster;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.core.port.Connection;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.port.NodeClaimObject;
import sh.tenon.core.port.Store;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.infra.aws.AwsCalls;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.catalog.StoredCatalog;
import sh.tenon.infra.dynamo.AuditTrail;
import sh.tenon.infra.dynamo.CostHistory;
import sh.tenon.infra.dynamo.DynamoCatalogStorage;
import sh.tenon.infra.dynamo.DynamoStore;
import sh.tenon.infra.dynamo.WebhookSecrets;
import sh.tenon.infra.ec2.Ec2CloudProvider;
import sh.tenon.infra.kubernetes.KubeApi;
import sh.tenon.infra.kubernetes.KubernetesCluster;
import sh.tenon.infra.manifest.objects.Admission;
import sh.tenon.infra.queue.SqsRequeuer;
import sh.tenon.infra.stack.Registrations;
import software.amazon.awssdk.services.ec2.model.Filter;
import software.amazon.awssdk.services.ec2.model.Instance;

/**
 * An operator's connection to one cluster of one stack: the AWS clients, the API server and the stored state. Nothing
 * is called until it is asked for.
 */
public final class ClusterSession implements AutoCloseable {
    public static final String APPLY_POOLS_AGAIN =
            "Apply the pools and their classes again. The nodes stay meanwhile, and none is added.";

    private final AwsClients aws;
    private final TenonStack stack;
    private final String name;
    private final TypedClient kubernetes;
    private final InstantSource clock;
    private final KubernetesCluster cluster;
    private final Store store;
    private final StoredCatalog catalog;
    private final Ec2CloudProvider cloud;

    public ClusterSession(
            AwsClients aws, TenonStack stack, String name, Supplier<KubeApi.SignIn> signIn, InstantSource clock) {
        this.aws = aws;
        this.stack = stack;
        this.name = name;

        this.clock = clock;
        kubernetes = new TypedClient(signIn);
        cluster = new KubernetesCluster(KubeApi.signingIn(signIn), clock);
        store = new DynamoStore(aws, table(), name, stack.resources().auditRetention());
        catalog = new StoredCatalog(aws, new DynamoCatalogStorage(aws, table()), clock);
        cloud = new Ec2CloudProvider(aws, catalog, stack.name(), name, clock);
    }

    public StoredCatalog catalog() {
        return catalog;
    }

    public AwsClients aws() {
        return aws;
    }

    public TenonStack stack() {
        return stack;
    }

    public String name() {
        return name;
    }

    public TypedClient kubernetes() {
        return kubernetes;
    }

    public InstantSource clock() {
        return clock;
    }

    public Cluster cluster() {
        return cluster;
    }

    public Admission admission() {
        return cluster.admission();
    }

    public Ec2CloudProvider cloud() {
        return cloud;
    }

    /** Tells this cluster from an earlier one of the same name. Empty if EKS has no such cluster. */
    public Optional<String> clusterId() {
        return cloud.controlPlane().map(CloudProvider.ControlPlane::id);
    }

    /** Removes the NodeClaim objects that Tenon made for these pools. Their nodes stay. */
    public void removeNodeClaimObjects(Predicate<String> pools) {
        List<String> names = cluster().nodeClaims().orElse(List.of()).stream()
                .filter(object -> object.own() && pools.test(object.pool()))
                .map(NodeClaimObject::name)
                .toList();
        cluster().writeNodeClaims(List.of(), names, () -> false);
    }

    public String requireClusterId() {
        return clusterId().orElseThrow(() -> new OperationRefusedException("EKS has no cluster named " + name));
    }

    public Store store() {
        return store;
    }

    public StoredState state() {
        return new StoredState(store.items().stream().map(Store.Stored::item).toList());
    }

    public ControllerHealth controller() {
        return new ControllerHealth(registration(), state(), clock.instant());
    }

    public AuditTrail auditTrail() {
        return new AuditTrail(aws, table(), name);
    }

    public CostHistory costHistory() {
        return new CostHistory(aws, table(), name, clock);
    }

    public WebhookSecrets secrets() {
        return new WebhookSecrets(aws, table());
    }

    /** The cluster's instances that have these tags and are not terminated, whoever launched them. */
    public List<Instance> instances(Map<String, String> tags) {
        var filters = new ArrayList<Filter>();
        filters.add(filter("tag-key", "kubernetes.io/cluster/" + name));
        filters.add(filter("instance-state-name", "pending", "running", "stopping", "stopped"));
        tags.forEach((key, value) -> filters.add(filter("tag:" + key, value)));
        var pages = aws.ec2()
                .describeInstancesPaginator(request -> request.filters(filters).maxResults(1000));
        return AwsCalls.call(
                "ec2:DescribeInstances",
                () -> pages.reservations().stream()
                        .flatMap(reservation -> reservation.instances().stream())
                        .toList());
    }

    /** A sentence for each pool that was lost with its CRD, and whose nodes stay. The pods are read only if one is absent. */
    public List<String> missingPools() {
        List<NodeClaim> claims = state().all(NodeClaim.class);
        if (claims.isEmpty()) return List.of();
        KarpenterResources present = cluster.definitions();
        return claims.stream().allMatch(claim -> present.pool(claim.pool()).isPresent())
                ? List.of()
                : MissingPools.alarms(SnapshotLoader.of(connection(), clock.instant()));
    }

    /** Asks for a pass now. */
    public void wake() {
        new SqsRequeuer(aws, stack.resources(), clock).pass(name, Duration.ZERO);
    }

    /** Empty if no stack serves the cluster; declined if another one does. */
    public Optional<ClusterRegistration> findRegistration() {
        Optional<ClusterRegistration> found = new Registrations(aws).find(name);
        if (found.isPresent() && !found.get().stack().equals(stack.name())) {
            throw new OperationRefusedException(
                    "cluster %s belongs to stack %s, not %s; use --stack %2$s, or disconnect it from there first"
                            .formatted(name, found.get().stack(), stack.name()));
        }
        return found;
    }

    public ClusterRegistration registration() {
        return findRegistration()
                .orElseThrow(() -> new OperationRefusedException(
                        "cluster %s is not connected to stack %s; run `tenon connect %1$s`"
                                .formatted(name, stack.name())));
    }

    public Connection connection() {
        return new Connection(registration(), cluster, cloud, store);
    }

    @Override
    public void close() {
        cluster.close();
        kubernetes.close();
    }

    private String table() {
        return stack.resources().table();
    }
}
