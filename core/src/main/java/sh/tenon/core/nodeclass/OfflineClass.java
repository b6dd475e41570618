package sh.tenon.core.nodeclass;

import static java.util.Objects.requireNonNullElse;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Digest;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.Requirement;

/** Resolves a class without an account: every zone of the catalog has a subnet, and every selector finds something. */
public final class OfflineClass {
    /** Of a /16. */
    private static final int FREE_ADDRESSES = 65_531;

    private static final String MADE_UP_GROUP = "sg-offline";

    /** The most that EC2 allows. Offline, a placement group is taken to have them all. */
    private static final int MAX_PARTITIONS = 7;

    private OfflineClass() {}

    /** Not ready only if the class's alias has no images for this version of Kubernetes. */
    public static ResolvedClass resolve(NodeClass spec, Catalog catalog, String kubernetesVersion) {
        NodeTypes types = nodeTypes(spec, catalog, kubernetesVersion);
        Optional<String> refusal = AmiAlias.of(spec).flatMap(alias -> alias.refusal(kubernetesVersion));
        return ResolvedClassBuilder.builder()
                .spec(spec)
                .subnets(types.zoneIds().entrySet().stream()
                        .map(zone -> new ResolvedClass.Subnet(
                                "subnet-" + zone.getKey(), zone.getKey(), zone.getValue(), FREE_ADDRESSES))
                        .toList())
                .securityGroups(securityGroups(spec))
                .images(refusal.isPresent() ? List.of() : types.images())
                .placementGroupId(
                        types.placementGroup() == null
                                ? null
                                : types.placementGroup().id())
                .partitions(
                        types.placementGroup() == null
                                ? 0
                                : types.placementGroup().partitions())
                .instanceProfile(requireNonNullElse(spec.instanceProfile(), spec.name()))
                .conditions(ResolvedClass.CONDITION_TYPES.stream()
                        .map(type -> type.equals(ResolvedClass.AMIS_READY) && refusal.isPresent()
                                ? Condition.fails(type, "UnsupportedAlias", refusal.get(), Instant.EPOCH)
                                : Condition.holds(type, Instant.EPOCH))
                        .toList())
                .types(refusal.isPresent() ? List.of() : types.from(catalog))
                .fingerprint(DriftHashes.of(spec))
                .build();
    }

    /** The made-up surroundings themselves. An image that comes from an SSM parameter has the parameter as its name. */
    public static NodeTypes nodeTypes(NodeClass spec, Catalog catalog, String kubernetesVersion) {
        var zoneIds = new TreeMap<String, String>();
        String region = abbreviation(catalog.region());
        for (String zone : catalog.zones()) zoneIds.put(zone, region + "-az" + (zoneIds.size() + 1));
        SelectorTerm group = spec.placementGroup();
        boolean ipv6 = spec.kubelet().clusterDns().stream().limit(1).anyMatch(address -> address.contains(":"));
        return new NodeTypes(
                spec.withPodNetwork(spec.podNetwork().inCluster(ipv6)),
                zoneIds,
                images(spec, kubernetesVersion),
                List.of(),
                group == null
                        ? null
                        : new NodeTypes.PlacementGroup(
                                requireNonNullElse(group.id(), "pg-offline"), "spread", MAX_PARTITIONS));
    }

    private static List<ResolvedClass.SecurityGroup> securityGroups(NodeClass spec) {
        List<ResolvedClass.SecurityGroup> groups = spec.securityGroupTerms().stream()
                .map(term -> requireNonNullElse(term.id(), MADE_UP_GROUP))
                .distinct()
                .map(id -> new ResolvedClass.SecurityGroup(id, id))
                .toList();
        return groups.isEmpty() ? List.of(new ResolvedClass.SecurityGroup(MADE_UP_GROUP, MADE_UP_GROUP)) : groups;
    }

    private static List<ResolvedClass.Image> images(NodeClass spec, String kubernetesVersion) {
        Optional<AmiAlias> alias = AmiAlias.of(spec);
        if (alias.isPresent()) {
            return alias.get().variants(kubernetesVersion).stream()
                    .map(variant -> image(null, variant.parameter(), variant.requirements()))
                    .toList();
        }
        if (spec.amiTerms().isEmpty()) return List.of(image(null, kubernetesVersion, List.of()));
        var candidates = new ArrayList<ImageChoice.Candidate>();
        for (SelectorTerm term : spec.amiTerms()) {
            String name = requireNonNullElse(
                    term.ssmParameter(), requireNonNullElse(term.name(), new TreeMap<>(term.tags()).toString()));
            ResolvedClass.Image image = image(term.id(), name, List.of());
            boolean x86 = name.contains("x86_64");
            boolean arm = name.contains("arm64") || name.contains("aarch64");
            if (x86 || !arm) candidates.add(new ImageChoice.Candidate("amd64", image));
            if (arm || !x86) candidates.add(new ImageChoice.Candidate("arm64", image));
        }
        return ImageChoice.of(candidates, spec.userData()).usable();
    }

    private static ResolvedClass.Image image(@Nullable String id, String name, List<Requirement> requirements) {
        return new ResolvedClass.Image(
                requireNonNullElse(id, "ami-" + Digest.of(name, 17)), name, Instant.EPOCH, false, requirements);
    }

    /** {@code apse2} for {@code ap-southeast-2}. */
    private static String abbreviation(String region) {
        return region.replaceAll("(n)orth|(s)outh|(e)ast|(w)est|(c)entral|(g)ov|-", "$1$2$3$4$5$6");
    }
}
