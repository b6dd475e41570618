package sh.tenon.infra.ec2;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.fleet.FleetReply;
import sh.tenon.core.fleet.FleetRequest;
import sh.tenon.core.fleet.LaunchTemplate;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.port.PortFailure;
import sh.tenon.infra.aws.AwsCalls;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.aws.Ec2Tags;
import software.amazon.awssdk.services.ec2.model.CreateFleetInstance;
import software.amazon.awssdk.services.ec2.model.CreateFleetRequest;
import software.amazon.awssdk.services.ec2.model.CreateFleetResponse;
import software.amazon.awssdk.services.ec2.model.DefaultTargetCapacityType;
import software.amazon.awssdk.services.ec2.model.FleetLaunchTemplateConfigRequest;
import software.amazon.awssdk.services.ec2.model.FleetLaunchTemplateOverrides;
import software.amazon.awssdk.services.ec2.model.FleetLaunchTemplateOverridesRequest;
import software.amazon.awssdk.services.ec2.model.FleetOnDemandAllocationStrategy;
import software.amazon.awssdk.services.ec2.model.FleetReservationType;
import software.amazon.awssdk.services.ec2.model.FleetType;
import software.amazon.awssdk.services.ec2.model.InstanceNetworkInterfaceSpecification;
import software.amazon.awssdk.services.ec2.model.LaunchTemplateAndOverridesResponse;
import software.amazon.awssdk.services.ec2.model.ResourceType;
import software.amazon.awssdk.services.ec2.model.RunInstancesRequest;
import software.amazon.awssdk.services.ec2.model.SpotAllocationStrategy;
import software.amazon.awssdk.services.ec2.model.TagSpecification;

/**
 * Calls EC2's {@code CreateFleet} for an instant fleet, and turns its answer into the instances and errors of a {@link
 * FleetReply}.
 */
record Fleets(AwsClients aws, LaunchTemplates templates) {
    private static final int MAX_TEMPLATES = 50;
    /** A spot request is tagged by its launch template. */
    private static final List<ResourceType> TAGGED =
            List.of(ResourceType.FLEET, ResourceType.INSTANCE, ResourceType.VOLUME, ResourceType.NETWORK_INTERFACE);

    /** One attempt, never more. */
    FleetReply send(FleetRequest request) {
        CreateFleetRequest wire;
        try {
            wire = toEc2(request);
        } catch (PortFailure unsent) {
            return failed(FleetReply.Outcome.REFUSED, unsent);
        }
        FleetReply reply;
        try {
            reply = fromEc2(
                    AwsCalls.call(
                            "ec2:CreateFleet", () -> aws.ec2WithoutRetries().createFleet(wire)),
                    request);
        } catch (PortFailure e) {
            reply = failed(
                    e.kind() == PortFailure.Kind.UNREACHABLE ? FleetReply.Outcome.UNKNOWN : FleetReply.Outcome.REFUSED,
                    e);
        }
        if (reply.errors().stream().anyMatch(error -> error.code().startsWith("InvalidLaunchTemplate")))
            templates.forget();
        return reply;
    }

    /** Why EC2 would turn the request down; empty if it would not. */
    Optional<String> dryRun(FleetRequest request) {
        return refusal(
                "ec2:CreateFleet",
                () -> aws
                        .ec2()
                        .createFleet(toEc2(request).toBuilder().dryRun(true).build())
                        .errors()
                        .stream()
                        .findFirst()
                        .map(error -> error.errorCode() + ": " + error.errorMessage()));
    }

    /** The same for the {@code RunInstances} that the fleet would make, which is what service control policies are written on. */
    Optional<String> dryRunInstance(FleetRequest request, NodeClass.MetadataOptions metadata) {
        FleetRequest.Option option = request.overrides().get(0);
        var run = RunInstancesRequest.builder()
                .dryRun(true)
                .minCount(1)
                .maxCount(1)
                .instanceType(option.instanceType())
                .launchTemplate(
                        template -> template.launchTemplateId(option.template().id())
                                .version(option.template().version()))
                .imageId(option.imageId().isEmpty() ? null : option.imageId())
                .networkInterfaces(InstanceNetworkInterfaceSpecification.builder()
                        .deviceIndex(0)
                        .subnetId(option.subnetId())
                        .build())
                // A dry run does not take these from the template, and a policy that demands IMDSv2 would then deny it.
                .metadataOptions(options -> options.httpTokens(metadata.tokensRequired() ? "required" : "optional")
                        .httpPutResponseHopLimit(metadata.hopLimit()))
                .tagSpecifications(tagged(request)
                        .filter(tags -> tags.resourceType() != ResourceType.FLEET)
                        .toList())
                .build();
        return refusal("ec2:RunInstances", () -> {
            aws.ec2().runInstances(run);
            return Optional.empty();
        });
    }

    private static Optional<String> refusal(String action, Supplier<Optional<String>> dryRun) {
        try {
            return AwsCalls.find(action, dryRun, "DryRunOperation").flatMap(error -> error);
        } catch (PortFailure e) {
            if (e.kind() == PortFailure.Kind.UNREACHABLE || e.kind() == PortFailure.Kind.THROTTLED) throw e;
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    private static Stream<TagSpecification> tagged(FleetRequest request) {
        return TAGGED.stream()
                .map(type -> TagSpecification.builder()
                        .resourceType(type)
                        .tags(Ec2Tags.toEc2(request.tags()))
                        .build());
    }

    private CreateFleetRequest toEc2(FleetRequest request) {
        LaunchTemplateSpec.Market market = marketOf(request, request.overrides().get(0));
        var fleet = CreateFleetRequest.builder()
                .type(FleetType.INSTANT)
                .clientToken(request.clientToken())
                .context(request.context())
                .launchTemplateConfigs(configs(request, market))
                .tagSpecifications(tagged(request).toList());
        DefaultTargetCapacityType target;
        if (request.capacityType() == CapacityType.SPOT) {
            target = DefaultTargetCapacityType.SPOT;
            fleet.spotOptions(spot -> spot.allocationStrategy(SpotAllocationStrategy.PRICE_CAPACITY_OPTIMIZED));
        } else if (market == LaunchTemplateSpec.Market.CAPACITY_BLOCK) {
            target = DefaultTargetCapacityType.CAPACITY_BLOCK;
        } else if (market == LaunchTemplateSpec.Market.INTERRUPTIBLE) {
            target = DefaultTargetCapacityType.RESERVED_CAPACITY;
            fleet.reservedCapacityOptions(
                    reserved -> reserved.reservationTypes(FleetReservationType.INTERRUPTIBLE_CAPACITY_RESERVATION));
        } else {
            target = DefaultTargetCapacityType.ON_DEMAND;
            fleet.onDemandOptions(onDemand -> onDemand.allocationStrategy(
                    request.prioritized()
                            ? FleetOnDemandAllocationStrategy.PRIORITIZED
                            : FleetOnDemandAllocationStrategy.LOWEST_PRICE));
        }
        return fleet.targetCapacitySpecification(capacity ->
                        capacity.totalTargetCapacity(request.count()).defaultTargetCapacityType(target))
                .build();
    }

    /** EC2 refuses a whole fleet over a pool named twice, mixed kinds of reservation or a 51st template: the later ones go. */
    private List<FleetLaunchTemplateConfigRequest> configs(FleetRequest request, LaunchTemplateSpec.Market market) {
        var byTemplate = new LinkedHashMap<LaunchTemplate, List<FleetLaunchTemplateOverridesRequest>>();
        var pools = new HashSet<List<String>>();
        boolean ranked = request.prioritized() && request.capacityType() != CapacityType.SPOT;
        for (FleetRequest.Option option : request.overrides()) {
            if (marketOf(request, option) != market
                    || (byTemplate.size() == MAX_TEMPLATES && !byTemplate.containsKey(option.template()))
                    || !pools.add(List.of(option.instanceType(), option.zone()))) {
                continue;
            }
            byTemplate
                    .computeIfAbsent(option.template(), template -> new ArrayList<>())
                    .add(FleetLaunchTemplateOverridesRequest.builder()
                            .instanceType(option.instanceType())
                            .subnetId(option.subnetId())
                            .availabilityZone(option.zone())
                            .imageId(option.imageId().isEmpty() ? null : option.imageId())
                            .priority(ranked ? Double.valueOf(pools.size()) : null)
                            .build());
        }
        return byTemplate.entrySet().stream()
                .map(entry -> FleetLaunchTemplateConfigRequest.builder()
                        .launchTemplateSpecification(template -> template.launchTemplateId(
                                        entry.getKey().id())
                                .version(entry.getKey().version()))
                        .overrides(entry.getValue())
                        .build())
                .toList();
    }

    private LaunchTemplateSpec.Market marketOf(FleetRequest request, FleetRequest.Option option) {
        return request.capacityType() == CapacityType.RESERVED
                ? templates.marketOf(option.template())
                : LaunchTemplateSpec.Market.USUAL;
    }

    private static FleetReply fromEc2(CreateFleetResponse response, FleetRequest request) {
        var launched = new ArrayList<FleetReply.Launched>();
        for (CreateFleetInstance group : response.instances()) {
            FleetLaunchTemplateOverrides override = override(group.launchTemplateAndOverrides());
            String type = requireNonNullElse(
                    group.instanceTypeAsString(), requireNonNullElse(override.instanceTypeAsString(), ""));
            group.instanceIds()
                    .forEach(id -> launched.add(new FleetReply.Launched(id, type, subnet(override, request))));
        }
        List<FleetReply.Failure> errors = response.errors().stream()
                .map(error -> {
                    FleetLaunchTemplateOverrides override = override(error.launchTemplateAndOverrides());
                    return new FleetReply.Failure(
                            requireNonNullElse(error.errorCode(), ""),
                            requireNonNullElse(error.errorMessage(), ""),
                            requireNonNullElse(override.instanceTypeAsString(), ""),
                            subnet(override, request));
                })
                .toList();
        return new FleetReply(FleetReply.Outcome.ANSWERED, launched, errors);
    }

    private static FleetLaunchTemplateOverrides override(@Nullable LaunchTemplateAndOverridesResponse used) {
        return used == null || used.overrides() == null
                ? FleetLaunchTemplateOverrides.builder().build()
                : used.overrides();
    }

    private static String subnet(FleetLaunchTemplateOverrides override, FleetRequest request) {
        if (override.subnetId() != null) return override.subnetId();
        return request.overrides().stream()
                .filter(option -> option.zone().equals(override.availabilityZone()))
                .map(FleetRequest.Option::subnetId)
                .findFirst()
                .orElse("");
    }

    private static FleetReply failed(FleetReply.Outcome outcome, PortFailure failure) {
        return new FleetReply(
                outcome,
                List.of(),
                List.of(new FleetReply.Failure(
                        Instances.codeOf(failure), String.valueOf(failure.getMessage()), "", "")));
    }
}
