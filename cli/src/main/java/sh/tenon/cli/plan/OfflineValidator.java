package sh.tenon.cli.plan;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.nodeclass.AmiAlias;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.Kubelet;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.catalog.CatalogFile;
import sh.tenon.infra.manifest.files.ManifestValidator;
import sh.tenon.infra.manifest.yaml.Finding.Severity;
import sh.tenon.infra.userdata.UserDataCheck;

/** What {@code validate} can say beyond the fields: what cannot work on a node, settings without effect, and pools that fit no type. */
public final class OfflineValidator implements ManifestValidator {
    private static final Pattern FIELD_THEN_TEXT = Pattern.compile("(spec[\\w.]*)[,:]? (.*)", Pattern.DOTALL);

    private static final int AL2023_IMAGE_GIB = 20;

    private final Catalog catalog = CatalogFile.bundled();

    @Override
    public List<Problem> of(@Nullable NodePool pool, @Nullable NodeClass nodeClass) {
        var problems = new ArrayList<Problem>();
        if (nodeClass != null) {
            UserDataCheck.fault(nodeClass, pool)
                    .ifPresent(fault -> problems.add(about(nodeClass, Severity.ERROR, "spec.userData", fault)));
            imageGcFault(nodeClass)
                    .or(() -> noRoom(pool, nodeClass))
                    .ifPresent(fault -> problems.add(about(nodeClass, Severity.ERROR, "spec.kubelet", fault)));
            rootVolumeFault(nodeClass)
                    .ifPresent(
                            fault -> problems.add(about(nodeClass, Severity.ERROR, "spec.blockDeviceMappings", fault)));
            for (String note : UserDataCheck.ineffective(nodeClass)) {
                Matcher parts = FIELD_THEN_TEXT.matcher(note);
                problems.add(
                        parts.matches()
                                ? about(nodeClass, Severity.WARNING, parts.group(1), parts.group(2))
                                : about(nodeClass, Severity.WARNING, "spec", note));
            }
            if (nodeClass.family() == AmiFamily.AL2) {
                AmiAlias.of(nodeClass)
                        .flatMap(alias -> alias.refusal("1.33"))
                        .ifPresent(refusal ->
                                problems.add(about(nodeClass, Severity.WARNING, "spec.amiSelectorTerms", refusal)));
            }
        }
        if (pool != null && nodeClass != null) {
            decidingRequirement(pool, OfflineCluster.resolve(nodeClass, catalog).typesFor(pool))
                    .filter(requirement -> noRoom(pool, nodeClass).isEmpty())
                    .ifPresent(requirement -> problems.add(new Problem(
                            Severity.WARNING,
                            KarpenterResources.POOL,
                            pool.name(),
                            "spec.template.spec.requirements",
                            "no instance type in the bundled catalog is left after %s; check its values, unless they are newer than the catalog"
                                    .formatted(requirement))));
        }
        return problems;
    }

    /** The reader compares the two thresholds if both are set. One alone meets the kubelet's default for the other. */
    private static Optional<String> imageGcFault(NodeClass nodeClass) {
        int high = requireNonNullElse(nodeClass.kubelet().imageGcHighThresholdPercent(), 85);
        int low = requireNonNullElse(nodeClass.kubelet().imageGcLowThresholdPercent(), 80);
        boolean setElsewhere = !bootsAsTenonSays(nodeClass)
                || requireNonNullElse(nodeClass.userData(), "").matches("(?is).*image-?gc.*");
        return low < high || setElsewhere
                ? Optional.empty()
                : Optional.of(
                        "the kubelet does not start with imageGCLowThresholdPercent at %d and imageGCHighThresholdPercent at %d, one of which is its default; set both"
                                .formatted(low, high));
    }

    /** Present if there are types for the pool, or for any pool, and the kubelet's settings alone rule them all out. */
    private Optional<String> noRoom(@Nullable NodePool pool, NodeClass nodeClass) {
        if (nodeClass.kubelet().equals(Kubelet.DEFAULT)) return Optional.empty();
        NodePool user = pool != null
                ? pool
                : NodePool.builder("any", NodeTemplate.of(nodeClass.name())).build();
        List<NodeType> all = OfflineCluster.resolve(nodeClass.withKubelet(Kubelet.DEFAULT), catalog)
                .typesFor(user);
        // Only an alias tells how large a disk is that the class does not size.
        boolean knownDisk = AmiAlias.of(nodeClass).isPresent()
                && nodeClass.blockDevices().stream().allMatch(device -> device.snapshotId() == null);
        Set<String> withRoom = OfflineCluster.resolve(nodeClass, catalog).types().stream()
                .filter(type -> !knownDisk || type.allocatable().get(Resources.EPHEMERAL_STORAGE) > 0)
                .map(NodeType::name)
                .collect(Collectors.toSet());
        List<NodeType> allowed = new ArrayList<>(all);
        ofTypes(user, all).forEach(requirement -> allowed.removeIf(type -> !admits(requirement, type)));
        return allowed.isEmpty() || allowed.stream().anyMatch(type -> withRoom.contains(type.name()))
                ? Optional.empty()
                : Optional.of(
                        "the reservations, eviction thresholds and pod limit leave no CPU, memory, disk or pod slot on any instance type%s%s; lower them, or allow larger types or disks"
                                .formatted(
                                        pool == null ? "" : " of the pool " + pool.name(),
                                        nodeClass.kubelet().expressions().isEmpty()
                                                ? ""
                                                : ", or the expression in "
                                                        + String.join(
                                                                " or ",
                                                                new TreeSet<>(nodeClass
                                                                        .kubelet()
                                                                        .expressions()
                                                                        .keySet()))
                                                        + " fails or gives a negative number"));
    }

    private static Optional<String> rootVolumeFault(NodeClass nodeClass) {
        boolean published =
                nodeClass.family() == AmiFamily.AL2023 && AmiAlias.of(nodeClass).isPresent();
        return nodeClass.blockDevices().stream()
                .filter(device -> published
                        && nodeClass.launchTemplate() == null
                        && device.deviceName().equals("/dev/xvda"))
                .filter(device -> requireNonNullElse(device.sizeGib(), AL2023_IMAGE_GIB) < AL2023_IMAGE_GIB)
                .findFirst()
                .map(device -> "EC2 refuses a root volume that is smaller than its image; give /dev/xvda at least %dGi"
                        .formatted(AL2023_IMAGE_GIB));
    }

    private static boolean bootsAsTenonSays(NodeClass nodeClass) {
        return nodeClass.launchTemplate() == null && nodeClass.family() != AmiFamily.CUSTOM;
    }

    /** The first requirement that no type passes along with those before it. */
    private static Optional<Requirement> decidingRequirement(NodePool pool, List<NodeType> types) {
        List<NodeType> left = types;
        for (Requirement requirement : ofTypes(pool, types)) {
            left = left.stream().filter(type -> admits(requirement, type)).toList();
            if (left.isEmpty()) return Optional.of(requirement);
        }
        return Optional.empty();
    }

    /** The pool's requirements that an instance type settles. Zones and the like depend on the account. */
    private static List<Requirement> ofTypes(NodePool pool, List<NodeType> types) {
        Set<String> keys =
                types.stream().flatMap(type -> type.labels().keySet().stream()).collect(Collectors.toSet());
        return pool.requirements().stream()
                .filter(requirement -> keys.contains(requirement.key())
                        && !requirement.key().endsWith("/region")
                        && !requirement.key().contains("placement-group"))
                .toList();
    }

    private static boolean admits(Requirement requirement, NodeType type) {
        return requirement.admits(type.labels().get(requirement.key()));
    }

    private static Problem about(NodeClass nodeClass, Severity severity, String field, String message) {
        return new Problem(severity, KarpenterResources.CLASS, nodeClass.name(), field, message);
    }
}
