package sh.tenon.infra.ec2;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Digest;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.catalog.TypeLabels;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.BlockDevice;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.NodeTypes;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.nodeclass.Volumes;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.LaunchOption;
import sh.tenon.infra.aws.Ec2Tags;
import sh.tenon.infra.aws.SdkJson;
import sh.tenon.infra.userdata.UserData;
import software.amazon.awssdk.services.ec2.model.CapacityReservationPreference;
import software.amazon.awssdk.services.ec2.model.CreateLaunchTemplateRequest;
import software.amazon.awssdk.services.ec2.model.LaunchTemplateBlockDeviceMappingRequest;
import software.amazon.awssdk.services.ec2.model.LaunchTemplateCapacityReservationSpecificationRequest;
import software.amazon.awssdk.services.ec2.model.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest;
import software.amazon.awssdk.services.ec2.model.LaunchTemplateTagSpecificationRequest;
import software.amazon.awssdk.services.ec2.model.MarketType;
import software.amazon.awssdk.services.ec2.model.RequestLaunchTemplateData;
import software.amazon.awssdk.services.ec2.model.ResourceType;
import software.amazon.awssdk.services.ec2.model.TagSpecification;

/**
 * All that goes into one launch template. Choices that differ in nothing here share the template.
 *
 * @param ownerTags the stack's and the cluster's
 * @param efaInterfaces to attach because pods asked for them; the class's own {@code networkInterfaces} come first
 */
public record LaunchTemplateSpec(
        UserData userData,
        CloudProvider.Boot boot,
        Map<String, String> ownerTags,
        List<String> securityGroupIds,
        String instanceProfile,
        String imageId,
        String imageName,
        long maxPods,
        long efaInterfaces,
        String tenancy,
        @Nullable String placementGroupId,
        @Nullable String partition,
        @Nullable String reservationId,
        Market market) {
    /** Says which profile the template needs, so that the profile outlives it. */
    static final String PROFILE_TAG = "tenon.sh/instance-profile";

    /** How a reservation is launched into. It ends the template's name, where a fleet request can find it again. */
    public enum Market {
        USUAL(""),
        CAPACITY_BLOCK("-block"),
        INTERRUPTIBLE("-interruptible");

        private final String suffix;

        Market(String suffix) {
            this.suffix = suffix;
        }

        static Market ofTemplate(String name) {
            return name.endsWith(CAPACITY_BLOCK.suffix)
                    ? CAPACITY_BLOCK
                    : name.endsWith(INTERRUPTIBLE.suffix) ? INTERRUPTIBLE : USUAL;
        }

        private static Market of(Offering.@Nullable Reservation reservation) {
            if (reservation == null) return USUAL;
            return reservation.kind().equals(Offering.Reservation.CAPACITY_BLOCK)
                    ? CAPACITY_BLOCK
                    : reservation.interruptible() ? INTERRUPTIBLE : USUAL;
        }
    }

    public static LaunchTemplateSpec of(
            ResolvedClass nodeClass,
            UserData userData,
            CloudProvider.Boot boot,
            LaunchOption choice,
            Map<String, String> ownerTags) {
        NodeType type = choice.type();
        Offering.Reservation reservation = choice.offering().reservation();
        return new LaunchTemplateSpec(
                userData.forType(type),
                boot,
                ownerTags,
                nodeClass.securityGroups().stream()
                        .map(ResolvedClass.SecurityGroup::id)
                        .toList(),
                requireNonNull(nodeClass.instanceProfile(), "Only a ready class can be launched"),
                type.imageId(),
                nodeClass.images().stream()
                        .filter(image -> image.id().equals(type.imageId()))
                        .map(ResolvedClass.Image::name)
                        .findFirst()
                        .orElse(""),
                nodeClass.spec().family() == AmiFamily.CUSTOM
                        ? 0
                        : type.capacity().get(Resources.PODS),
                boot.labels().containsKey(NodeTypes.EFA_LABEL) ? type.capacity().get(NodeTypes.EFA) : 0,
                type.labels().getOrDefault(TypeLabels.TENANCY, "default"),
                nodeClass.placementGroupId(),
                boot.labels().get(TypeLabels.PARTITION),
                reservation == null ? null : reservation.id(),
                Market.of(reservation));
    }

    /**
     * The request, named by a digest of all the rest of it.
     *
     * @throws IllegalArgumentException if the user data is malformed or too long
     */
    public CreateLaunchTemplateRequest request() {
        Map<String, String> tags = tags();
        tags.put(PROFILE_TAG, instanceProfile);
        CreateLaunchTemplateRequest unnamed = CreateLaunchTemplateRequest.builder()
                .launchTemplateData(data())
                .tagSpecifications(TagSpecification.builder()
                        .resourceType(ResourceType.LAUNCH_TEMPLATE)
                        .tags(Ec2Tags.toEc2(tags))
                        .build())
                .build();
        return unnamed.toBuilder()
                .launchTemplateName("tenon-" + Digest.of(SdkJson.of(unnamed).toString(), 24) + market.suffix)
                .build();
    }

    private Map<String, String> tags() {
        var tags = new TreeMap<>(userData.spec().tags());
        tags.putAll(ownerTags);
        tags.put(Keys.NODE_CLASS, userData.spec().name());
        return tags;
    }

    private RequestLaunchTemplateData data() {
        NodeClass spec = userData.spec();
        NodeClass.MetadataOptions metadata = spec.metadataOptions();
        String text = userData.render(boot, maxPods, imageName);
        var data = RequestLaunchTemplateData.builder()
                .imageId(imageId)
                .iamInstanceProfile(profile -> profile.name(instanceProfile))
                .userData(text.isEmpty() ? null : Base64.getEncoder().encodeToString(text.getBytes(UTF_8)))
                .networkInterfaces(interfaces(spec))
                .monitoring(monitoring -> monitoring.enabled(spec.plain().detailedMonitoring()))
                .metadataOptions(options -> options.httpEndpoint(switched(metadata.httpEndpoint()))
                        .httpProtocolIpv6(switched(metadata.httpProtocolIpv6()))
                        .httpPutResponseHopLimit(metadata.hopLimit())
                        .httpTokens(metadata.tokensRequired() ? "required" : "optional")
                        // An account may default to enabled, and EC2 then refuses every tag key with a slash.
                        .instanceMetadataTags("disabled"))
                .capacityReservationSpecification(reservation());
        List<BlockDevice> volumes = Volumes.of(spec);
        if (!volumes.isEmpty())
            data.blockDeviceMappings(
                    volumes.stream().map(LaunchTemplateSpec::mapping).toList());
        // Not in the fleet request, where tags for a spot request make an on-demand launch fail.
        if (CapacityType.SPOT.label().equals(boot.labels().get(Keys.CAPACITY_TYPE)))
            data.tagSpecifications(LaunchTemplateTagSpecificationRequest.builder()
                    .resourceType(ResourceType.SPOT_INSTANCES_REQUEST)
                    .tags(Ec2Tags.toEc2(tags()))
                    .build());
        if (spec.plain().enclaves()) data.enclaveOptions(options -> options.enabled(true));
        Boolean nested = spec.nestedVirtualization();
        if (nested != null) data.cpuOptions(cpu -> cpu.nestedVirtualization(switched(nested)));
        if (placementGroupId != null || !tenancy.equals("default")) {
            data.placement(placement -> placement
                    .tenancy(tenancy)
                    .groupId(placementGroupId)
                    .partitionNumber(partition == null ? null : Integer.valueOf(partition)));
        }
        if (market != Market.USUAL) {
            data.instanceMarketOptions(options -> options.marketType(
                    market == Market.CAPACITY_BLOCK
                            ? MarketType.CAPACITY_BLOCK
                            : MarketType.INTERRUPTIBLE_CAPACITY_RESERVATION));
        }
        return data.build();
    }

    /** Other launches stay out of open reservations, whose room would otherwise be miscounted. */
    private LaunchTemplateCapacityReservationSpecificationRequest reservation() {
        var specification = LaunchTemplateCapacityReservationSpecificationRequest.builder();
        if (reservationId == null)
            return specification
                    .capacityReservationPreference(CapacityReservationPreference.NONE)
                    .build();
        return specification
                .capacityReservationPreference(CapacityReservationPreference.CAPACITY_RESERVATIONS_ONLY)
                .capacityReservationTarget(target -> target.capacityReservationId(reservationId))
                .build();
    }

    private List<LaunchTemplateInstanceNetworkInterfaceSpecificationRequest> interfaces(NodeClass spec) {
        if (!spec.networkInterfaces().isEmpty()) {
            return spec.networkInterfaces().stream()
                    .map(nic -> (nic.efaOnly()
                                    ? bare().interfaceType("efa-only")
                                    : addressed(spec, nic.networkCardIndex() + nic.deviceIndex() == 0)
                                            .interfaceType("interface"))
                            .networkCardIndex(nic.networkCardIndex())
                            .deviceIndex(nic.deviceIndex())
                            .build())
                    .toList();
        }
        if (efaInterfaces == 0)
            return List.of(addressed(spec, true).deviceIndex(0).build());
        return IntStream.range(0, (int) efaInterfaces)
                .mapToObj(card -> addressed(spec, card == 0)
                        .interfaceType("efa")
                        .networkCardIndex(card)
                        .deviceIndex(Math.min(card, 1))
                        .build())
                .toList();
    }

    private LaunchTemplateInstanceNetworkInterfaceSpecificationRequest.Builder bare() {
        return LaunchTemplateInstanceNetworkInterfaceSpecificationRequest.builder()
                .groups(securityGroupIds)
                .deleteOnTermination(true);
    }

    private LaunchTemplateInstanceNetworkInterfaceSpecificationRequest.Builder addressed(
            NodeClass spec, boolean primary) {
        var nic = bare().associatePublicIpAddress(primary ? spec.plain().associatePublicIPAddress() : null);
        if (userData.cluster().ipv6())
            nic.primaryIpv6(true)
                    .ipv6AddressCount(1)
                    .ipv6PrefixCount(spec.plain().ipPrefixCount());
        else nic.ipv4PrefixCount(spec.plain().ipPrefixCount());
        NodeClass.ConnectionTracking tracking = spec.connectionTracking();
        if (tracking != null) {
            nic.connectionTrackingSpecification(timeouts -> timeouts.tcpEstablishedTimeout(tracking.tcpEstablished())
                    .udpStreamTimeout(tracking.udpStream())
                    .udpTimeout(tracking.udp()));
        }
        return nic;
    }

    private static LaunchTemplateBlockDeviceMappingRequest mapping(BlockDevice device) {
        return LaunchTemplateBlockDeviceMappingRequest.builder()
                .deviceName(device.deviceName())
                .ebs(ebs -> ebs.volumeSize(device.sizeGib())
                        .snapshotId(device.snapshotId())
                        .volumeType(device.volumeType())
                        .iops(device.iops())
                        .throughput(device.throughput())
                        // EC2 refuses a key unless it is also told to encrypt.
                        .encrypted(
                                (device.encrypted() == null && device.kmsKeyId() != null)
                                        ? Boolean.TRUE
                                        : device.encrypted())
                        .kmsKeyId(device.kmsKeyId())
                        .deleteOnTermination(device.deleteOnTermination())
                        .volumeInitializationRate(device.initializationRate()))
                .build();
    }

    private static String switched(boolean on) {
        return on ? "enabled" : "disabled";
    }
}
