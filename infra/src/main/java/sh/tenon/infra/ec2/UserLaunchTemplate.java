package sh.tenon.infra.ec2;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import sh.tenon.core.fleet.LaunchTemplate;
import sh.tenon.core.nodeclass.BlockDevice;
import sh.tenon.core.nodeclass.BlockDeviceBuilder;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.SelectorTerm;
import sh.tenon.core.nodeclass.SelectorTermBuilder;
import sh.tenon.infra.aws.AwsCalls;
import sh.tenon.infra.aws.AwsClients;
import software.amazon.awssdk.services.ec2.model.DescribeLaunchTemplateVersionsRequest;
import software.amazon.awssdk.services.ec2.model.LaunchTemplateEbsBlockDevice;
import software.amazon.awssdk.services.ec2.model.LaunchTemplateIamInstanceProfileSpecification;
import software.amazon.awssdk.services.ec2.model.LaunchTemplateVersion;
import software.amazon.awssdk.services.ec2.model.ResponseLaunchTemplateData;

/** A version of a user's launch template. Tenon reads it to know what nodes it makes, and changes nothing in it. */
record UserLaunchTemplate(LaunchTemplate version, ResponseLaunchTemplateData data) {
    /** @param reference a name or an id, and optionally a colon and a number, {@code $Latest} or {@code $Default} */
    static UserLaunchTemplate find(AwsClients aws, String reference) {
        String[] parts = reference.split(":", 2);
        var request = DescribeLaunchTemplateVersionsRequest.builder()
                .versions(parts.length > 1 ? parts[1] : "$Default")
                .resolveAlias(true);
        if (parts[0].matches("lt-[0-9a-f]{8,}")) request.launchTemplateId(parts[0]);
        else request.launchTemplateName(parts[0]);
        LaunchTemplateVersion found = AwsCalls.find(
                        "ec2:DescribeLaunchTemplateVersions",
                        () -> aws.ec2Lookups()
                                .describeLaunchTemplateVersions(request.build())
                                .launchTemplateVersions(),
                        "InvalidLaunchTemplateId.NotFound",
                        "InvalidLaunchTemplateName.NotFoundException",
                        "InvalidLaunchTemplateId.VersionNotFound")
                .flatMap(versions -> versions.stream().findFirst())
                .orElseThrow(() -> new NodeClassNotReadyException(
                        "LaunchTemplateNotFound",
                        "There is no launch template %s in %s; correct the annotation tenon.sh/launch-template"
                                .formatted(reference, aws.region())));
        return new UserLaunchTemplate(
                new LaunchTemplate(
                        found.launchTemplateId(), found.versionNumber().toString()),
                found.launchTemplateData());
    }

    boolean hasImage() {
        return data.imageId() != null;
    }

    String userData() {
        return new String(Base64.getMimeDecoder().decode(requireNonNullElse(data.userData(), "")), UTF_8);
    }

    /** The class that would make the same nodes, as far as readiness and allocatable go. */
    NodeClass asClass(NodeClass spec) {
        LaunchTemplateIamInstanceProfileSpecification profile = data.iamInstanceProfile();
        if (profile == null) {
            throw new NodeClassNotReadyException(
                    "InstanceProfileNotFound",
                    "Launch template %s has no instance profile, so its nodes could not join; add one to it"
                            .formatted(spec.launchTemplate()));
        }
        return NodeClass.builder(spec.name(), spec.family())
                .amiTerms(
                        hasImage()
                                ? List.of(SelectorTermBuilder.builder()
                                        .id(data.imageId())
                                        .build())
                                : spec.amiTerms())
                .subnetTerms(spec.subnetTerms())
                .securityGroupTerms(securityGroups())
                .instanceProfile(profile.name() != null ? profile.name() : profile.arn())
                .kubelet(spec.kubelet())
                .podNetwork(spec.podNetwork())
                .raid0(spec.raid0())
                .blockDevices(data.blockDeviceMappings().stream()
                        .filter(mapping -> mapping.ebs() != null)
                        .map(mapping -> device(mapping.deviceName(), mapping.ebs()))
                        .toList())
                .launchTemplate(spec.launchTemplate())
                .build();
    }

    private List<SelectorTerm> securityGroups() {
        return Stream.concat(
                        data.securityGroupIds().stream(),
                        data.networkInterfaces().stream()
                                .filter(nic -> requireNonNullElse(nic.deviceIndex(), 0) == 0
                                        && requireNonNullElse(nic.networkCardIndex(), 0) == 0)
                                .flatMap(nic -> nic.groups().stream()))
                .map(id -> SelectorTermBuilder.builder().id(id).build())
                .toList();
    }

    private static BlockDevice device(String name, LaunchTemplateEbsBlockDevice ebs) {
        return BlockDeviceBuilder.builder()
                .deviceName(name)
                .sizeGib(ebs.volumeSize())
                .snapshotId(ebs.snapshotId())
                .volumeType(ebs.volumeTypeAsString())
                .iops(ebs.iops())
                .throughput(ebs.throughput())
                .build();
    }
}
