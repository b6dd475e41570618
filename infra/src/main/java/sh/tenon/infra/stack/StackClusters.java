package sh.tenon.infra.stack;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Supplier;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.core.port.Clusters;
import sh.tenon.core.port.Connection;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.port.Store;
import sh.tenon.core.state.SavedLookups;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.catalog.StoredCatalog;
import sh.tenon.infra.dynamo.DynamoCatalogStorage;
import sh.tenon.infra.dynamo.DynamoStore;
import sh.tenon.infra.dynamo.InstanceIndex;
import sh.tenon.infra.dynamo.SavedRegistrations;
import sh.tenon.infra.ec2.Ec2CloudProvider;
import sh.tenon.infra.kubernetes.EksToken;
import sh.tenon.infra.kubernetes.KubeApi;
import sh.tenon.infra.kubernetes.KubernetesCluster;
import software.amazon.awssdk.regions.Region;

/** The clusters of a deployed stack. Their adapters hold warm caches, so the most recently used are kept. */
public final class StackClusters implements Clusters, AutoCloseable {
    private static final Duration ROUTERS_REGISTRATION_LIFE = Duration.ofSeconds(5);
    /** The copy is written when the registration changes. This is for a table that has been restored. */
    private static final Duration SAVED_CHECKED_EVERY = Duration.ofMinutes(10);

    private static final int MAX_CLUSTERS = 32;
    /** Heap for each cached Kubernetes object: several times its size, which leaves most of the heap to the pass. */
    private static final long BYTES_PER_OBJECT = 12_000;

    private record Warm(KubernetesCluster cluster, Connection connection, Instant registeredAt, Instant savedAt) {}

    private final AwsClients aws;
    private final StackResources stack;
    private final InstantSource clock;
    private final long maxObjects;
    private final boolean forPasses;
    private final Consumer<PortFailure> listingFailures;
    private final SavedRegistrations saved;
    private final Registrations registrations;
    private final InstanceIndex instances;
    private final Supplier<Catalog> catalog;
    private final Map<String, Warm> warm = new LinkedHashMap<>(16, 0.75f, true);

    private StackClusters(
            AwsClients aws,
            StackResources stack,
            InstantSource clock,
            long maxObjects,
            boolean forPasses,
            Consumer<PortFailure> listingFailures) {
        this.maxObjects = maxObjects;
        this.forPasses = forPasses;
        this.listingFailures = listingFailures;
        this.saved = new SavedRegistrations(aws, stack.table());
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
    public static StackClusters forPasses(AwsClients aws, StackResources stack, InstantSource clock, long maxObjects) {
        return new StackClusters(aws, stack, clock, maxObjects, true, failure -> {
            throw failure;
        });
    }

    /**
     * A storm of notices would exceed SSM's request rate, so a registration is reused for a few seconds. The router
     * acts only on stored claims whose instances EC2 is taking away.
     *
     * @param listingFailures is told when {@link #names} has to do without SSM
     */
    public static StackClusters forRouter(
            AwsClients aws, StackResources stack, InstantSource clock, Consumer<PortFailure> listingFailures) {
        return new StackClusters(aws, stack, clock, objectsThatFit(), false, listingFailures);
    }

    /**
     * Those that SSM lists, and those whose registration is saved. So a cluster keeps its passes while its parameter is
     * damaged or SSM is down, and has a last one after it is disconnected, which removes what was saved.
     */
    @Override
    public List<String> names() {
        var names = new TreeSet<>(saved.clusters());
        try {
            registrations.all().stream().filter(this::ours).forEach(found -> names.add(found.cluster()));
        } catch (PortFailure failure) {
            if (names.isEmpty()) throw failure;
            listingFailures.accept(failure);
        }
        return List.copyOf(names);
    }

    /** While its registration cannot be read, a cluster is served by the last one that could, and the connection says so. */
    @Override
    public synchronized Optional<Connection> connect(String name) {
        Warm held = warm.get(name);
        if (held != null
                && !forPasses
                && Duration.between(held.registeredAt(), clock.instant()).abs().compareTo(ROUTERS_REGISTRATION_LIFE)
                        < 0) return Optional.of(held.connection());
        Optional<ClusterRegistration> found;
        List<String> problems = List.of();
        try {
            found = registrations.find(name).filter(this::ours);
        } catch (PortFailure failure) {
            found = saved.find(name)
                    .or(() -> Optional.ofNullable(held)
                            .map(last -> last.connection().registration()));
            if (found.isEmpty()) throw failure;
            problems = List.of("the cluster's settings could not be read, so the last that could are in use: "
                    + failure.getMessage());
        }
        boolean same = held != null
                && found.equals(Optional.of(held.connection().registration()))
                && clock.instant().isBefore(held.savedAt().plus(SAVED_CHECKED_EVERY));
        if (forPasses && problems.isEmpty() && !same) found.ifPresentOrElse(saved::save, () -> saved.delete(name));
        if (found.isEmpty()) {
            if (held != null) held.cluster().close();
            warm.remove(name);
            return Optional.empty();
        }
        var store = new DynamoStore(aws, stack.table(), name, stack.auditRetention());
        KubernetesCluster cluster;
        CloudProvider cloud;
        if (held == null) {
            var provider = new Ec2CloudProvider(aws, catalog, stack.name(), name, clock);
            cluster = kubernetes(name, provider, store);
            cloud = provider;
        } else {
            cluster = held.cluster();
            cloud = held.connection().cloud();
        }
        var connection = new Connection(found.get(), cluster, cloud, store, problems);
        warm.put(
                name,
                new Warm(
                        cluster, connection, clock.instant(), same && held != null ? held.savedAt() : clock.instant()));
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
                warm.size() > 1 && (warm.size() > MAX_CLUSTERS || held > maxObjects); ) {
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

    private boolean ours(ClusterRegistration registration) {
        return registration.stack().equals(stack.name());
    }

    /** The router runs no pass, so it fetches the saved address of the API server itself. */
    private KubernetesCluster kubernetes(String name, Ec2CloudProvider cloud, Store store) {
        var token = new EksToken(
                name, Region.of(aws.region()), () -> aws.credentials().resolveCredentials(), clock);
        return new KubernetesCluster(
                KubeApi.eks(
                        () -> {
                            if (!forPasses)
                                cloud.lookups()
                                        .restore(new StoredState(
                                                        store
                                                                .item(SavedLookups.NONE.key())
                                                                .map(Store.Stored::item)
                                                                .stream()
                                                                .toList())
                                                .lookups()
                                                .answers());
                            return cloud.endpoint();
                        },
                        token),
                clock);
    }
}
