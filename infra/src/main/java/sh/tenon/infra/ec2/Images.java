package sh.tenon.infra.ec2;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static sh.tenon.infra.aws.Ec2Tags.filter;

import java.time.Instant;
import java.time.InstantSource;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.nodeclass.AmiAlias;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.BlockDevice;
import sh.tenon.core.nodeclass.ImageChoice;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.nodeclass.Selected;
import sh.tenon.core.nodeclass.SelectorTerm;
import sh.tenon.infra.aws.AwsCalls;
import sh.tenon.infra.aws.AwsClients;
import software.amazon.awssdk.services.ec2.model.ArchitectureValues;
import software.amazon.awssdk.services.ec2.model.BlockDeviceMapping;
import software.amazon.awssdk.services.ec2.model.BootModeValues;
import software.amazon.awssdk.services.ec2.model.DescribeImagesRequest;
import software.amazon.awssdk.services.ec2.model.Filter;
import software.amazon.awssdk.services.ec2.model.Image;
import software.amazon.awssdk.services.ec2.model.VirtualizationType;
import software.amazon.awssdk.services.ssm.model.Parameter;

/** Finds the AMIs that an {@code EC2NodeClass} selects, through SSM's public parameters or {@code DescribeImages}. */
record Images(AwsClients aws, InstantSource clock) {
    private static final Map<String, String> ARCHITECTURES = Map.of("x86_64", "amd64", "arm64", "arm64");
    private static final String HYPERVISOR = "karpenter.k8s.aws/instance-hypervisor";

    /** By DescribeInstanceTypes: no Xen or bare metal type has it, and all Nitro families but these do. */
    private static final List<Requirement> X86_WITH_UEFI = List.of(
            Requirement.in(HYPERVISOR, "nitro"),
            Requirement.of(
                    Keys.INSTANCE_FAMILY,
                    Requirement.Operator.NOT_IN,
                    "dl1 g4ad p4d p4de trn1 trn1n u-3tb1 u-6tb1 vt1".split(" ")));

    /** One for each variant that is published. */
    Selected<ResolvedClass.Image> of(AmiAlias alias, String kubernetesVersion, List<BlockDevice> volumes) {
        Optional<String> refusal = alias.refusal(kubernetesVersion);
        if (refusal.isPresent()) throw new NodeClassNotReadyException("UnsupportedAlias", refusal.get());
        List<AmiAlias.Variant> variants = alias.variants(kubernetesVersion);
        Map<String, String> ids = parameters(
                variants.stream().map(AmiAlias.Variant::parameter).distinct().toList());
        var described = new HashMap<String, Image>();
        if (!ids.isEmpty()) {
            describe(
                            List.of(filter(
                                    "image-id",
                                    ids.values().stream().distinct().sorted().toArray(String[]::new))),
                            List.of())
                    .forEach(image -> described.put(image.imageId(), image));
        }
        var images = new ArrayList<ResolvedClass.Image>();
        for (AmiAlias.Variant variant : variants) {
            Image image = described.get(ids.getOrDefault(variant.parameter(), ""));
            if (image != null) images.add(model(image, variant.requirements()));
        }
        if (images.isEmpty()) {
            throw new NodeClassNotReadyException(
                    "AMINotFound",
                    "%s has no release %s for Kubernetes %s (looked in SSM at %s); name one that is published"
                            .formatted(
                                    alias.family().spelling(),
                                    alias.version(),
                                    kubernetesVersion,
                                    variants.get(0).parameter()));
        }
        return fitting(Selected.all(images), described.values(), volumes);
    }

    /**
     * The best for each kind of instance type, of those that a node of this family could boot.
     *
     * @param userData may install a driver that the images lack
     */
    Selected<ResolvedClass.Image> of(
            List<SelectorTerm> terms, AmiFamily family, @Nullable String userData, List<BlockDevice> volumes) {
        Selected<Image> found = ResourceSelectors.usable(
                ResourceSelectors.select(terms, "image-id", Image::imageId, Image::tags, this::search),
                Image::imageId,
                image -> mismatch(image, family));
        ResourceSelectors.requireAny(found, "AMINotFound", "available AMI", "amiSelectorTerms", terms);
        Selected<ResolvedClass.Image> chosen = ImageChoice.of(
                found.usable().stream()
                        .map(image -> new ImageChoice.Candidate(
                                requireNonNull(ARCHITECTURES.get(image.architectureAsString())),
                                model(image, bootRequirements(image))))
                        .toList(),
                userData);
        return fitting(chosen.alsoLeftOut(found.leftOut()), found.usable(), volumes);
    }

    /**
     * Without those that have a larger disk than the class's volume for it, which EC2 refuses. No other image takes
     * their place, or running nodes would drift back to an older one.
     */
    private static Selected<ResolvedClass.Image> fitting(
            Selected<ResolvedClass.Image> chosen, Collection<Image> described, List<BlockDevice> volumes) {
        Map<String, Image> byId = described.stream().collect(Collectors.toMap(Image::imageId, image -> image));
        Selected<ResolvedClass.Image> fit = ResourceSelectors.usable(
                chosen.usable(),
                ResolvedClass.Image::id,
                image -> tooLarge(requireNonNull(byId.get(image.id())), volumes));
        if (fit.usable().isEmpty())
            throw new NodeClassNotReadyException(
                    "VolumeTooSmall",
                    "No AMI fits the class's volumes; raise volumeSize in spec.blockDeviceMappings. " + fit.note());
        return fit.alsoLeftOut(chosen.leftOut());
    }

    private static Optional<String> tooLarge(Image image, List<BlockDevice> volumes) {
        for (BlockDeviceMapping disk : image.blockDeviceMappings()) {
            int needed = disk.ebs() == null ? 0 : requireNonNullElse(disk.ebs().volumeSize(), 0);
            for (BlockDevice volume : volumes) {
                Integer size = volume.sizeGib();
                if (volume.deviceName().equals(disk.deviceName())
                        && volume.snapshotId() == null
                        && size != null
                        && size < needed)
                    return Optional.of(
                            "needs %d GiB on %s and would get %d".formatted(needed, disk.deviceName(), size));
            }
        }
        return Optional.empty();
    }

    private static Optional<String> mismatch(Image image, AmiFamily family) {
        if (!ARCHITECTURES.containsKey(String.valueOf(image.architectureAsString())))
            return Optional.of("is for " + image.architectureAsString());
        if (image.virtualizationType() == VirtualizationType.PARAVIRTUAL) return Optional.of("is paravirtual");
        return ResourceSelectors.otherPlatform("windows".equalsIgnoreCase(image.platformAsString()), family);
    }

    /** EC2 refuses an image on a type that lacks its boot mode, and one without the ENA driver on all but Xen. */
    private static List<Requirement> bootRequirements(Image image) {
        if (Boolean.FALSE.equals(image.enaSupport())) return List.of(Requirement.in(HYPERVISOR, "xen"));
        boolean uefiOnly = image.bootMode() == BootModeValues.UEFI && image.architecture() == ArchitectureValues.X86_64;
        return uefiOnly ? X86_WITH_UEFI : List.of();
    }

    private List<Image> search(SelectorTerm term, List<Filter> filters) {
        if (term.ssmParameter() != null) {
            Optional<String> id =
                    parameters(List.of(term.ssmParameter())).values().stream().findFirst();
            if (id.isEmpty() || !id.get().startsWith("ami-")) return List.of();
            filters.add(filter("image-id", id.get()));
        }
        if (term.name() != null) filters.add(filter("name", term.name()));
        // Anybody can publish an image under any name.
        return describe(
                filters,
                term.owner() != null
                        ? List.of(term.owner())
                        : term.name() != null ? List.of("self", "amazon") : List.of());
    }

    /** At most ten names. Those that do not exist are left out. */
    private Map<String, String> parameters(List<String> names) {
        return AwsCalls.call("ssm:GetParameters", () -> aws.ssm().getParameters(request -> request.names(names)))
                .parameters()
                .stream()
                .collect(Collectors.toMap(Parameter::name, Parameter::value));
    }

    private List<Image> describe(List<Filter> filters, List<String> owners) {
        var all = new ArrayList<>(filters);
        all.add(filter("state", "available"));
        var request = DescribeImagesRequest.builder()
                .filters(all)
                .owners(owners.isEmpty() ? null : owners)
                .includeDeprecated(true)
                .maxResults(1000)
                .build();
        return AwsCalls.call(
                "ec2:DescribeImages",
                () -> aws.ec2Lookups().describeImagesPaginator(request).images().stream()
                        .toList());
    }

    private ResolvedClass.Image model(Image image, List<Requirement> requirements) {
        return new ResolvedClass.Image(
                image.imageId(),
                requireNonNullElse(image.name(), ""),
                time(image.creationDate()).orElse(Instant.EPOCH),
                time(image.deprecationTime())
                        .filter(from -> !from.isAfter(clock.instant()))
                        .isPresent(),
                requirements);
    }

    /** Some old public images have an empty date. */
    private static Optional<Instant> time(@Nullable String text) {
        try {
            return Optional.ofNullable(text).map(Instant::parse);
        } catch (DateTimeParseException e) {
            return Optional.empty();
        }
    }
}
