package sh.tenon.infra.ec2;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.fleet.FleetReply;
import sh.tenon.core.fleet.FleetRequest;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.fleet.InterruptionNotice;
import sh.tenon.core.fleet.LaunchTemplate;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.LookupCache;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.scheduling.model.LaunchOption;
import sh.tenon.infra.Parallel;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.kubernetes.KubeApi;
import sh.tenon.infra.userdata.UserData;
import tools.jackson.core.type.TypeReference;

/**
 * The {@link CloudProvider} of one cluster on AWS. It repeats no look-up until its {@link #lookups} are refreshed. Making one calls nothing.
 */
public final class Ec2CloudProvider implements CloudProvider {
    private static final Lookups.Kind<EksCluster> CLUSTER = new Lookups.Kind<>("cluster", new TypeReference<>() {});
    private static final Lookups.Kind<Map<String, Instant>> ZONAL_SHIFTS =
            new Lookups.Kind<>("zonal-shifts", new TypeReference<>() {});
    private static final Duration TEMPLATES_LAST = Duration.ofHours(1);
    /** Inside EC2's burst of 50 calls. The rest wait for the next collection. */
    private static final int TEMPLATES_A_COLLECTION = 40;

    private final AwsClients aws;
    private final OwnershipTags owner;
    private final InstantSource clock;
    private final Lookups lookups = new Lookups(new LookupCache());
    private final InstanceProfiles profiles;
    private final ClassResolver classes;
    private final LaunchTemplates templates;
    private final Fleets fleets;
    private final Instances instances;

    public Ec2CloudProvider(
            AwsClients aws, Supplier<Catalog> catalog, String stack, String cluster, InstantSource clock) {
        this.aws = aws;
        this.clock = clock;
        owner = new OwnershipTags(stack, cluster);

        profiles = new InstanceProfiles(aws, owner);
        classes = new ClassResolver(aws, catalog, profiles, lookups, clock);
        templates = new LaunchTemplates(aws, owner, clock);
        fleets = new Fleets(aws, templates);
        instances = new Instances(aws, owner);
    }

    @Override
    public LookupCache lookups() {
        return lookups.cache();
    }

    @Override
    public Optional<ControlPlane> controlPlane() {
        return describe()
                .map(cluster -> new ControlPlane(
                        cluster.id(),
                        cluster.version(),
                        cluster.scoring(),
                        cluster.zonalShift()
                                ? lookups.getAssuming(
                                        Map.of(),
                                        ZONAL_SHIFTS,
                                        List.of(cluster.id()),
                                        () -> ZonalShifts.of(aws, cluster.arn()))
                                : null));
    }

    public KubeApi.Endpoint endpoint() {
        return cluster().endpoint();
    }

    @Override
    public ResolvedClass resolve(NodeClass nodeClass, @Nullable String clusterDns, boolean mayCreate) {
        return classes.resolve(nodeClass, cluster(), clusterDns, mayCreate);
    }

    @Override
    public List<LaunchTemplate> templates(
            ResolvedClass nodeClass, @Nullable String clusterDns, Boot boot, List<LaunchOption> choices) {
        LaunchTemplate own = nodeClass.ownTemplate();
        if (own != null) return Collections.nCopies(choices.size(), own);
        EksCluster cluster = cluster();
        var userData = new UserData(nodeClass.spec(), cluster.access(), clusterDns);
        Map<String, String> tags = owner.tags(cluster.id());
        return templates.ensure(choices.stream()
                .map(choice -> LaunchTemplateSpec.of(nodeClass, userData, boot, choice, tags))
                .toList());
    }

    @Override
    public List<FleetReply> launch(List<FleetRequest> requests) {
        List<FleetReply> replies = Parallel.map(requests, fleets::send);
        if (requests.stream().anyMatch(request -> request.capacityType() == CapacityType.RESERVED))
            lookups.forget(ClassResolver.RESERVATIONS);
        return replies;
    }

    @Override
    public List<Instance> instances() {
        return instances.all();
    }

    @Override
    public List<Instance> instances(Collection<String> ids) {
        return instances.withIds(ids);
    }

    @Override
    public List<InterruptionNotice> statusCheckFailures(Collection<String> instanceIds) {
        return instances.statusCheckFailures(instanceIds, clock.instant());
    }

    @Override
    public Map<String, String> terminate(Collection<String> instanceIds) {
        return instances.terminate(instanceIds);
    }

    @Override
    public void name(String instanceId, String nodeName) {
        instances.name(instanceId, nodeName);
    }

    /** A profile also stays while a template names it, which covers an instance that EC2 does not list yet. */
    @Override
    public void collectGarbage(Set<String> templateIdsInUse, List<NodeClass> nodeClasses) {
        String clusterId = cluster().id();
        Instant old = clock.instant().minus(TEMPLATES_LAST);
        var needed = new HashSet<String>();
        var spent = new ArrayList<String>();
        for (LaunchTemplates.Made template : templates.list()) {
            boolean idle = template.createdAt().isBefore(old) && !templateIdsInUse.contains(template.id());
            if (idle && spent.size() < TEMPLATES_A_COLLECTION) spent.add(template.id());
            else needed.add(template.tags().getOrDefault(LaunchTemplateSpec.PROFILE_TAG, ""));
        }
        Parallel.each(spent, templates::delete);
        for (NodeClass spec : nodeClasses) {
            if (spec.role() != null) needed.add(profiles.nameFor(spec.role(), clusterId));
            if (spec.instanceProfile() != null) needed.add(spec.instanceProfile());
        }
        var unused = new TreeSet<String>();
        try {
            profiles.managed().forEach(profile -> unused.add(profile.instanceProfileName()));
        } catch (PortFailure e) {
            // An unused profile costs nothing, and some VPCs never reach IAM.
            if (e.kind() != PortFailure.Kind.UNREACHABLE) throw e;
        }
        unused.removeAll(needed);
        if (!unused.isEmpty()) unused.removeAll(instances.profilesInUse());
        if (!unused.isEmpty()) lookups.forget(ClassResolver.PROFILE);
        unused.forEach(profiles::delete);
    }

    /** Why EC2 would refuse the {@code CreateFleet}, and why the {@code RunInstances} behind it. */
    public record DryRun(Optional<String> fleetRefusal, Optional<String> instanceRefusal) {}

    /**
     * Asks EC2, by a dry run with the caller's credentials, whether a node of this ready class could be launched. It may
     * make one launch template, which is collected like any other.
     */
    public DryRun dryRun(ResolvedClass nodeClass) {
        Optional<LaunchOption> cheapest = nodeClass.types().stream()
                .flatMap(type -> type.offerings().stream().map(offering -> new LaunchOption(type, offering)))
                .filter(choice -> choice.offering().capacityType() == CapacityType.ON_DEMAND)
                .min(Comparator.comparingDouble(choice -> choice.offering().hourlyPrice()));
        if (cheapest.isEmpty())
            return new DryRun(Optional.of("The class has no instance type that is sold on demand"), Optional.empty());
        LaunchOption choice = cheapest.get();
        String zone = choice.offering().zone();
        String subnet = nodeClass.subnets().stream()
                .filter(it -> it.zone().equals(zone))
                .findFirst()
                .orElseThrow()
                .id();
        LaunchTemplate template = templates(
                        nodeClass, null, new Boot(Map.of(), List.of(Taint.UNREGISTERED)), List.of(choice))
                .get(0);
        var tags = new TreeMap<>(nodeClass.spec().tags());
        tags.putAll(owner.tags(cluster().id()));
        var option = new FleetRequest.Option(
                template, choice.type().name(), zone, subnet, choice.type().imageId());
        var request = new FleetRequest(
                UUID.randomUUID().toString(),
                CapacityType.ON_DEMAND,
                1,
                List.of(option),
                false,
                tags,
                nodeClass.spec().plain().context());
        return new DryRun(
                fleets.dryRun(request),
                fleets.dryRunInstance(request, nodeClass.spec().metadataOptions()));
    }

    /** Why the class would have no AMI if the cluster ran this version of Kubernetes. */
    public Optional<String> missingImages(NodeClass nodeClass, String kubernetesVersion) {
        if (nodeClass.launchTemplate() != null) return Optional.empty();
        try {
            classes.images(nodeClass, nodeClass.userData(), kubernetesVersion);
            return Optional.empty();
        } catch (NodeClassNotReadyException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    private EksCluster cluster() {
        return describe()
                .orElseThrow(() -> new PortFailure(
                        PortFailure.Kind.REFUSED,
                        "EKS has no cluster named %s in %s".formatted(owner.cluster(), aws.region())));
    }

    private Optional<EksCluster> describe() {
        return lookups.find(CLUSTER, List.of(), () -> EksCluster.describe(aws, owner.cluster()));
    }
}
