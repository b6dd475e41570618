package sh.tenon.infra.stack;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.port.Cloud;
import sh.tenon.core.port.Clusters;
import sh.tenon.core.port.Connection;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.port.Registration;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.aws.Lookups;
import sh.tenon.infra.catalog.StoredCatalog;
import sh.tenon.infra.dynamo.DynamoCatalogStorage;
import sh.tenon.infra.dynamo.DynamoStore;
import sh.tenon.infra.dynamo.InstanceIndex;
import sh.tenon.infra.ec2.Ec2Cloud;
import sh.tenon.infra.kubernetes.EksToken;
import sh.tenon.infra.kubernetes.KubeApi;
import sh.tenon.infra.kubernetes.KubernetesCluster;
import software.amazon.awssdk.regions.Region;

/** The clusters of a deployed stack. Their adapters hold warm caches, so the most recently used are kept. */
public final class StackClusters implements Clusters, AutoCloseable {
    private static final Duration ROUTERS_REGISTRATION_LIFE = Duration.ofSeconds(5);
    private static final int MAX_CLUSTERS = 32;
    /** Heap for each cached Kubernetes object: several times its size, which leaves most of the heap to the pass. */
    private static final long BYTES_PER_OBJECT = 12_000;

    private record Warm(KubernetesCluster cluster, Connection connection, Instant registeredAt) {}

    private final AwsClients aws;
    private final StackResources stack;
    private final InstantSource clock;
    private final long mostObjects;
    private final Duration registrationLife;
    private final Registrations registrations;
    private final InstanceIndex instances;
    private final Supplier<Catalog> catalog;
    private final Map<String, Warm> warm = new LinkedHashMap<>(16, 0.75f, true);

    private StackClusters(
            AwsClients aws, StackResources stack, InstantSource clock, long mostObjects, Duration registrationLife) {
        this.mostObjects = mostObjects;
        this.registrationLife = registrationLife;
        this.aws = aws;
        this.stack = stack;
        this.clock = clock;
        this.registrations = new Registrations(aws);
        this.instances = new InstanceIndex(aws, stack.table());
        this.catalog = new StoredCatalog(aws, new DynamoCatalogStorage(aws, stack.table()), clock);
    }

    /** Every pass reads its cluster's registration, since the mode and the cost cap are in it. */
    public static StackClusters forPasses(AwsClients aws, StackResources stack, InstantSource clock) {
        return forPasses(aws, stack, clock, objectsThatFit());
    }

    /** Keeps no more than so many Kubernetes objects between passes, over all clusters. */
    public static StackClusters forPasses(AwsClients aws, StackResources stack, InstantSource clock, long mostObjects) {
        return new StackClusters(aws, stack, clock, mostObjects, Duration.ZERO);
    }

    /**
     * A storm of notices would exceed SSM's request rate, so a registration is reused for a few seconds. The router
     * acts only on stored claims whose instances EC2 is taking away.
     */
    public static StackClusters forRouter(AwsClients aws, StackResources stack, InstantSource clock) {
        return new StackClusters(aws, stack, clock, objectsThatFit(), ROUTERS_REGISTRATION_LIFE);
    }

    @Override
    public List<String> names() {
        return registrations.all().stream()
                .filter(this::ours)
                .map(Registration::cluster)
                .toList();
    }

    /** While SSM is down or throttling, a cluster is served as it was last registered. */
    @Override
    public synchronized Optional<Connection> connect(String name) {
        Warm held = warm.get(name);
        if (held != null
                && Duration.between(held.registeredAt(), clock.instant()).abs().compareTo(registrationLife) < 0)
            return Optional.of(held.connection());
        Optional<Registration> found;
        try {
            found = registrations.find(name).filter(this::ours);
        } catch (PortFailure failure) {
            boolean passing =
                    failure.kind() == PortFailure.Kind.UNREACHABLE || failure.kind() == PortFailure.Kind.THROTTLED;
            if (held == null || !passing) throw failure;
            found = Optional.of(held.connection().registration());
        }
        if (found.isEmpty()) {
            if (held != null) held.cluster().close();
            warm.remove(name);
            return Optional.empty();
        }
        KubernetesCluster cluster = held == null ? kubernetes(name) : held.cluster();
        Cloud cloud = held == null
                ? new Ec2Cloud(aws, catalog, stack.name(), name, clock)
                : held.connection().cloud();
        var connection = new Connection(
                found.get(), cluster, cloud, new DynamoStore(aws, stack.table(), name, stack.auditRetention()));
        warm.put(name, new Warm(cluster, connection, clock.instant()));
        return Optional.of(connection);
    }

    @Override
    public Optional<Owning> find(String instanceId) {
        return instances.find(instanceId);
    }

    public synchronized long cachedObjects() {
        return warm.values().stream()
                .mapToLong(entry -> entry.cluster().cachedObjects())
                .sum();
    }

    /** Drops the least recently used clusters, never the last, until the rest are within bounds. Call it between passes. */
    public synchronized void trim() {
        long held = cachedObjects();
        for (Iterator<Warm> oldest = warm.values().iterator();
                warm.size() > 1 && (warm.size() > MAX_CLUSTERS || held > mostObjects); ) {
            KubernetesCluster dropped = oldest.next().cluster();
            held -= dropped.cachedObjects();
            dropped.close();
            oldest.remove();
        }
    }

    @Override
    public synchronized void close() {
        warm.values().forEach(entry -> entry.cluster().close());
        warm.clear();
    }

    private static long objectsThatFit() {
        return Runtime.getRuntime().maxMemory() / BYTES_PER_OBJECT;
    }

    private boolean ours(Registration registration) {
        return registration.stack().equals(stack.name());
    }

    private KubernetesCluster kubernetes(String name) {
        var token = new EksToken(
                name, Region.of(aws.region()), () -> aws.credentials().resolveCredentials(), clock);
        return new KubernetesCluster(KubeApi.eks(() -> endpoint(name), token), clock);
    }

    private KubeApi.Endpoint endpoint(String name) {
        var cluster = Lookups.cluster(aws, name)
                .orElseThrow(() -> new PortFailure(PortFailure.Kind.REFUSED, "EKS has no cluster named " + name));
        if (cluster.endpoint() == null
                || cluster.certificateAuthority() == null
                || cluster.certificateAuthority().data() == null) {
            throw new PortFailure(
                    PortFailure.Kind.UNREACHABLE,
                    "The cluster %s has no endpoint: it is %s".formatted(name, cluster.statusAsString()));
        }
        return new KubeApi.Endpoint(
                cluster.endpoint(), cluster.certificateAuthority().data());
    }
}
