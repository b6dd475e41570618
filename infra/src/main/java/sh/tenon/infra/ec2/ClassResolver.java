package sh.tenon.infra.ec2;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.nodeclass.AmiAlias;
import sh.tenon.core.nodeclass.BlockDevice;
import sh.tenon.core.nodeclass.DriftHashes;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.NodeTypes;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.nodeclass.ResolvedClassBuilder;
import sh.tenon.core.nodeclass.Selected;
import sh.tenon.core.nodeclass.SelectorTerm;
import sh.tenon.core.nodeclass.Volumes;
import sh.tenon.infra.Parallel;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.userdata.UserData;
import sh.tenon.infra.userdata.UserDataCheck;
import tools.jackson.core.type.TypeReference;

/** Turns a class into what it selects, its conditions and its node types. Classes that select the same things share a look-up. */
final class ClassResolver {
    static final Lookups.Kind<String> PROFILE = new Lookups.Kind<>("profile", new TypeReference<>() {});
    static final Lookups.Kind<Selected<ResolvedClass.CapacityReservation>> RESERVATIONS =
            new Lookups.Kind<>("reservations", new TypeReference<>() {});
    private static final Lookups.Kind<Selected<ResolvedClass.Subnet>> SUBNETS =
            new Lookups.Kind<>("subnets", new TypeReference<>() {});
    private static final Lookups.Kind<Selected<ResolvedClass.SecurityGroup>> SECURITY_GROUPS =
            new Lookups.Kind<>("security-groups", new TypeReference<>() {});
    private static final Lookups.Kind<Selected<ResolvedClass.Image>> IMAGES =
            new Lookups.Kind<>("images", new TypeReference<>() {});
    private static final Lookups.Kind<List<BlockDevice>> DEVICES =
            new Lookups.Kind<>("devices", new TypeReference<>() {});
    private static final Lookups.Kind<NodeTypes.PlacementGroup> PLACEMENT_GROUP =
            new Lookups.Kind<>("placement-group", new TypeReference<>() {});

    /** Each list holds about 3 MB. */
    private static final int TYPE_LISTS = 48;

    private record Question(
            NodeClass spec, EksCluster cluster, @Nullable String clusterDns, boolean mayCreate) {}

    private final AwsClients aws;
    private final Supplier<Catalog> catalogs;
    private final InstantSource clock;
    private final InstanceProfiles profiles;
    private final ResourceSelectors selectors;
    private final Images images;
    private final Lookups lookups;

    /** In memory only, since a template's user data may hold secrets. */
    private final Cache<String, UserLaunchTemplate> userTemplates;

    private final Cache<NodeTypes, List<NodeType>> typeLists;
    private @Nullable Catalog catalogOfTypeLists;

    ClassResolver(
            AwsClients aws,
            Supplier<Catalog> catalogs,
            InstanceProfiles profiles,
            Lookups lookups,
            InstantSource clock) {
        this.lookups = lookups;
        this.aws = aws;
        this.catalogs = catalogs;
        this.clock = clock;
        this.profiles = profiles;
        selectors = new ResourceSelectors(aws);
        images = new Images(aws, clock);
        userTemplates = LookupCaches.expiring(clock, TYPE_LISTS, Duration.ofSeconds(50));
        typeLists = LookupCaches.expiring(clock, TYPE_LISTS, Duration.ofHours(2));
    }

    ResolvedClass resolve(NodeClass spec, EksCluster cluster, @Nullable String clusterDns, boolean mayCreate) {
        return lookUp(new Question(spec, cluster, clusterDns, mayCreate));
    }

    /** @param userData the class's, or its launch template's */
    Selected<ResolvedClass.Image> images(NodeClass spec, @Nullable String userData, String kubernetesVersion) {
        // A user's template gets none of the family's default volumes.
        List<BlockDevice> volumes = spec.launchTemplate() == null ? Volumes.of(spec) : spec.blockDevices();
        Optional<AmiAlias> alias = AmiAlias.of(spec);
        return alias.isPresent()
                ? lookups.get(
                        IMAGES,
                        List.of(alias.get(), kubernetesVersion, volumes),
                        () -> images.of(alias.get(), kubernetesVersion, volumes))
                : lookups.get(
                        IMAGES,
                        Arrays.asList(spec.amiTerms(), spec.family(), userData, volumes),
                        () -> images.of(spec.amiTerms(), spec.family(), userData, volumes));
    }

    private ResolvedClass lookUp(Question question) {
        NodeClass spec = question.spec();
        var findings = new NodeClassConditions(clock.instant());
        var ignored = new LinkedHashSet<>(spec.ignoredFields());
        ignored.addAll(UserDataCheck.ineffective(spec));
        SortedMap<String, String> fingerprint = DriftHashes.of(spec);
        fingerprint.put(
                "clusterCA", DriftHashes.digest(question.cluster().access().certificateAuthority()));
        var resolved = ResolvedClassBuilder.builder()
                .spec(spec.withIgnoredFields(List.copyOf(ignored)))
                .fingerprint(fingerprint);

        String reference = spec.launchTemplate();
        List<NodeType> types;
        if (reference == null) {
            types = select(question, spec, null, resolved, findings);
        } else {
            types = findings.take(ResolvedClass.VALIDATION_SUCCEEDED, () -> {
                        UserLaunchTemplate own =
                                userTemplates.get(reference, key -> UserLaunchTemplate.find(aws, reference));
                        fingerprint.put(
                                "launchTemplateVersion",
                                DriftHashes.digest(List.of(
                                        own.version().id(), own.version().version())));
                        return select(
                                question,
                                own.asClass(spec),
                                own,
                                resolved.ownTemplate(own.version()).fingerprint(fingerprint),
                                findings);
                    })
                    .orElse(List.of());
        }
        ResolvedClass built = resolved.conditions(findings.conditions()).build();
        // The builder would wrap the types anew, and callers index them by identity.
        return new ResolvedClass(
                built.spec(),
                built.subnets(),
                built.securityGroups(),
                built.images(),
                built.reservations(),
                built.placementGroupId(),
                built.partitions(),
                built.clusterPlacement(),
                built.instanceProfile(),
                built.ownTemplate(),
                built.conditions(),
                types,
                built.fingerprint());
    }

    /** Fills in what the selectors find, and returns the types; none unless all is well. */
    private List<NodeType> select(
            Question question,
            NodeClass spec,
            @Nullable UserLaunchTemplate own,
            ResolvedClassBuilder resolved,
            NodeClassConditions findings) {
        EksCluster cluster = question.cluster();
        boolean discovery =
                spec.podNetwork().subnetDiscovery() && !spec.podNetwork().customNetworking();
        SelectorTerm groupTerm = spec.placementGroup();
        var together = new Parallel.Group();
        var foundImages =
                together.add(() -> images(spec, own == null ? spec.userData() : own.userData(), cluster.version()));
        var foundSubnets = together.add(() -> lookups.get(
                SUBNETS,
                List.of(spec.subnetTerms(), cluster.id(), discovery),
                () -> selectors.subnets(spec.subnetTerms(), cluster, discovery)));
        var foundGroups = together.add(() -> securityGroups(spec, cluster));
        var foundProfile = together.add(() -> profile(spec, cluster, question.mayCreate()));
        var foundReservations = together.add(() -> lookups.get(
                RESERVATIONS,
                List.of(spec.reservationTerms(), spec.family()),
                () -> selectors.reservations(spec.reservationTerms(), spec.family())));
        var foundDevices = together.add(
                () -> lookups.get(DEVICES, spec.blockDevices(), () -> selectors.sized(spec.blockDevices())));
        var catalog = together.add(catalogs);
        together.run();

        NodeTypes.PlacementGroup group = groupTerm == null
                ? null
                : findings.take(
                                ResolvedClass.PLACEMENT_GROUP_READY,
                                () -> lookups.get(
                                        PLACEMENT_GROUP, List.of(groupTerm), () -> selectors.placementGroup(groupTerm)))
                        .orElse(null);
        UserDataCheck.fault(new UserData(spec, cluster.access(), question.clusterDns()), null)
                .ifPresent(fault -> findings.fail(
                        ResolvedClass.VALIDATION_SUCCEEDED, "UserDataInvalid", "spec.userData: " + fault));
        List<BlockDevice> devices =
                findings.take(ResolvedClass.VALIDATION_SUCCEEDED, foundDevices).orElse(List.of());
        ResolvedClass found = resolved.images(findings.takeUsable(ResolvedClass.AMIS_READY, foundImages))
                .subnets(findings.takeUsable(ResolvedClass.SUBNETS_READY, foundSubnets))
                .securityGroups(findings.takeUsable(ResolvedClass.SECURITY_GROUPS_READY, foundGroups))
                .instanceProfile(findings.take(ResolvedClass.INSTANCE_PROFILE_READY, foundProfile)
                        .orElse(null))
                .reservations(findings.takeUsable(ResolvedClass.RESERVATIONS_READY, foundReservations))
                .placementGroupId(group == null ? null : group.id())
                .partitions(group == null ? 0 : group.partitions())
                .clusterPlacement(group != null && group.strategy().equals("cluster"))
                .build();
        if (findings.anyFailed()) return List.of();

        var zoneIds = new TreeMap<String, String>();
        found.subnets().forEach(subnet -> zoneIds.put(subnet.zone(), subnet.zoneId()));
        List<ResolvedClass.Image> toBoot = own != null && own.hasImage()
                ? found.images().stream().map(ClassResolver::leftToTemplate).toList()
                : found.images();
        List<NodeType> types = types(
                new NodeTypes(
                        spec.withBlockDevices(devices)
                                .withPodNetwork(spec.podNetwork()
                                        .inCluster(cluster.access().ipv6())),
                        zoneIds,
                        toBoot,
                        found.reservations(),
                        group),
                catalog.get());
        if (types.isEmpty()) {
            findings.fail(
                    ResolvedClass.VALIDATION_SUCCEEDED,
                    "NoInstanceTypes",
                    "No instance type in " + zoneIds.keySet()
                            + " suits the class's AMIs, kubelet, networkInterfaces and cpuOptions together; loosen one of them");
        }
        return types;
    }

    private static ResolvedClass.Image leftToTemplate(ResolvedClass.Image image) {
        return new ResolvedClass.Image("", image.name(), image.createdAt(), image.deprecated(), image.requirements());
    }

    /** A user's template may have none, and its nodes then get the VPC's default group. None of its own can be left out. */
    private Selected<ResolvedClass.SecurityGroup> securityGroups(NodeClass spec, EksCluster cluster) {
        List<SelectorTerm> terms = spec.securityGroupTerms();
        if (terms.isEmpty() && spec.launchTemplate() != null) return Selected.all(List.of());
        Selected<ResolvedClass.SecurityGroup> found = lookups.get(
                SECURITY_GROUPS, List.of(terms, cluster.id()), () -> selectors.securityGroups(terms, cluster));
        if (spec.launchTemplate() != null && !found.leftOut().isEmpty()) {
            throw new NodeClassNotReadyException(
                    "SecurityGroupsNotFound",
                    "Launch template %s has the security group %s; remove it"
                            .formatted(spec.launchTemplate(), found.leftOut().get(0)));
        }
        return found;
    }

    private String profile(NodeClass spec, EksCluster cluster, boolean mayCreate) {
        String role = spec.role();
        String named = role != null ? role : requireNonNull(spec.instanceProfile());
        return lookups.get(
                PROFILE,
                List.of(role != null, named, spec.family().windows(), cluster.id(), mayCreate),
                () -> role != null
                        ? profiles.forRole(role, spec.family(), cluster, mayCreate)
                        : profiles.given(named, spec.family()));
    }

    @SuppressWarnings("ReferenceEquality") // A catalog is replaced only when it changes, and is costly to compare.
    private synchronized List<NodeType> types(NodeTypes inputs, Catalog catalog) {
        if (catalog != catalogOfTypeLists) typeLists.invalidateAll();
        catalogOfTypeLists = catalog;
        return typeLists.get(inputs, key -> inputs.from(catalog));
    }
}
