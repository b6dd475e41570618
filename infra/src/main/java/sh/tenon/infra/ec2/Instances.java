package sh.tenon.infra.ec2;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static sh.tenon.infra.aws.Ec2Tags.filter;

import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.fleet.InstanceBuilder;
import sh.tenon.core.fleet.InterruptionNotice;
import sh.tenon.core.port.PortFailure;
import sh.tenon.infra.Batches;
import sh.tenon.infra.Parallel;
import sh.tenon.infra.aws.AwsCalls;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.aws.Ec2Tags;
import sh.tenon.infra.aws.EksIamLookups;
import software.amazon.awssdk.services.ec2.model.CapacityReservationPreference;
import software.amazon.awssdk.services.ec2.model.DescribeInstanceStatusRequest;
import software.amazon.awssdk.services.ec2.model.DescribeInstancesRequest;
import software.amazon.awssdk.services.ec2.model.Filter;
import software.amazon.awssdk.services.ec2.model.GroupIdentifier;
import software.amazon.awssdk.services.ec2.model.InstanceLifecycleType;
import software.amazon.awssdk.services.ec2.model.InstanceStateName;
import software.amazon.awssdk.services.ec2.model.InstanceStatus;
import software.amazon.awssdk.services.ec2.model.InstanceStatusDetails;
import software.amazon.awssdk.services.ec2.model.Placement;
import software.amazon.awssdk.services.ec2.model.SummaryStatus;

/**
 * The EC2 calls on a cluster's instances: listing them, reading their status checks, tagging them with their node's
 * name, and terminating them.
 */
record Instances(AwsClients aws, OwnershipTags owner) {
    /** A request takes 200 filter values in all, and the owner's tags are among them. */
    private static final int IDS_A_FILTER = 190;

    private static final int IDS_A_TERMINATION = 1000;
    /** Of the 100 that EC2 allows in a burst. */
    private static final int MAX_TERMINATE_CALLS = 60;

    private static final String DESCRIBE_STATUS = "ec2:DescribeInstanceStatus";
    private static final int IDS_A_STATUS_REQUEST = 100;
    private static final List<Filter> TROUBLED = List.of(
            filter("instance-status.status", "impaired"),
            filter("system-status.status", "impaired"),
            filter(
                    "event.code",
                    "instance-reboot",
                    "system-reboot",
                    "system-maintenance",
                    "instance-retirement",
                    "instance-stop"));

    /** Ids go in a filter and not in {@code InstanceIds}, where one that EC2 does not know would fail the call. */
    List<Instance> withIds(Collection<String> ids) {
        return Parallel.map(
                        batches(ids, IDS_A_FILTER),
                        batch -> describe(filter("instance-id", batch.toArray(String[]::new))))
                .stream()
                .flatMap(List::stream)
                .map(Instances::model)
                .toList();
    }

    /** Those of any cluster that has had this name. */
    List<Instance> all() {
        return describe().stream().map(Instances::model).toList();
    }

    Set<String> profilesInUse() {
        return describe().stream()
                .filter(found ->
                        found.iamInstanceProfile() != null && found.state().name() != InstanceStateName.TERMINATED)
                .map(found -> EksIamLookups.iamName(found.iamInstanceProfile().arn()))
                .collect(Collectors.toSet());
    }

    /** Asks about each of ours while one call can, and otherwise for the region's few troubled instances. One id that EC2 does not know fails that call. */
    List<InterruptionNotice> statusCheckFailures(Collection<String> instanceIds, Instant now) {
        if (instanceIds.isEmpty()) return List.of();
        Set<String> ours = Set.copyOf(instanceIds);
        Optional<List<InstanceStatus>> byId = ours.size() > IDS_A_STATUS_REQUEST
                ? Optional.empty()
                : AwsCalls.find(
                        DESCRIBE_STATUS,
                        () -> statuses(DescribeInstanceStatusRequest.builder().instanceIds(instanceIds)),
                        "InvalidInstanceID.NotFound");
        return byId.orElseGet(this::troubled).stream()
                .filter(status -> ours.contains(status.instanceId()))
                .flatMap(status -> notices(status, now).stream())
                .distinct()
                .toList();
    }

    /**
     * One bad id fails a whole call. So a refused batch is split, setting apart the ids that the error names or else
     * halving it, until the refusals are single.
     */
    Map<String, String> terminate(Collection<String> instanceIds) {
        var failures = new TreeMap<String, String>();
        var batches = new ArrayDeque<>(batches(instanceIds, IDS_A_TERMINATION));
        for (int calls = 1; !batches.isEmpty(); calls++) {
            List<String> batch = batches.remove();
            try {
                AwsCalls.call(
                        "ec2:TerminateInstances",
                        () -> aws.ec2().terminateInstances(request -> request.instanceIds(batch)));
            } catch (PortFailure e) {
                boolean aboutAnId = e.kind() == PortFailure.Kind.REFUSED || e.kind() == PortFailure.Kind.DENIED;
                Map<Boolean, List<String>> named =
                        batch.stream().collect(Collectors.partitioningBy(id -> names(e, id)));
                List<String> blamed = requireNonNull(named.get(true));
                List<String> others = requireNonNull(named.get(false));
                if (!aboutAnId || batch.size() == 1) {
                    batch.forEach(id -> failures.put(id, codeOf(e)));
                } else if (calls + batches.size() + 2 > MAX_TERMINATE_CALLS) {
                    // Not EC2's code, which could say of a running instance that it does not exist.
                    batch.forEach(id -> failures.put(id, "RequestLimitExceeded"));
                } else if (!blamed.isEmpty() && !others.isEmpty()) {
                    blamed.forEach(id -> failures.put(id, codeOf(e)));
                    batches.push(others);
                } else {
                    batches(batch, (batch.size() + 1) / 2).forEach(batches::push);
                }
            }
        }
        return failures;
    }

    void name(String instanceId, String name) {
        AwsCalls.call(
                "ec2:CreateTags",
                () -> aws.ec2()
                        .createTags(
                                request -> request.resources(instanceId).tags(Ec2Tags.toEc2(Map.of("Name", name)))));
    }

    /** EC2's code, or a word for why it gave none. */
    static String codeOf(PortFailure failure) {
        String code = AwsCalls.code(failure);
        return code.isEmpty() ? "Unavailable" : code;
    }

    private static boolean names(PortFailure failure, String id) {
        return Pattern.compile("\\b" + Pattern.quote(id) + "\\b")
                .matcher(String.valueOf(failure.getMessage()))
                .find();
    }

    private List<software.amazon.awssdk.services.ec2.model.Instance> describe(Filter... more) {
        List<Filter> filters = owner.filters();
        filters.addAll(List.of(more));
        var request = DescribeInstancesRequest.builder()
                .filters(filters)
                .maxResults(1000)
                .build();
        return AwsCalls.call(
                "ec2:DescribeInstances",
                () -> aws.ec2().describeInstancesPaginator(request).reservations().stream()
                        .flatMap(reservation -> reservation.instances().stream())
                        .toList());
    }

    private List<InstanceStatus> troubled() {
        return Parallel.map(
                        TROUBLED,
                        filter -> AwsCalls.call(
                                DESCRIBE_STATUS,
                                () -> statuses(DescribeInstanceStatusRequest.builder()
                                        .filters(filter)
                                        .maxResults(1000))))
                .stream()
                .flatMap(List::stream)
                .toList();
    }

    private List<InstanceStatus> statuses(DescribeInstanceStatusRequest.Builder request) {
        return aws.ec2().describeInstanceStatusPaginator(request.build()).instanceStatuses().stream()
                .toList();
    }

    private static List<InterruptionNotice> notices(InstanceStatus status, Instant now) {
        var notices = new ArrayList<InterruptionNotice>();
        Stream.of(status.instanceStatus(), status.systemStatus())
                .filter(check -> check != null && check.status() == SummaryStatus.IMPAIRED)
                .map(check -> check.details().stream()
                        .map(InstanceStatusDetails::impairedSince)
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElse(now))
                .min(Comparator.naturalOrder())
                .ifPresent(since -> notices.add(
                        new InterruptionNotice(InterruptionNotice.Kind.IMPAIRED, status.instanceId(), since, 0)));
        // An event stays listed for a week after it is over, marked only in its description.
        if (status.events().stream()
                .anyMatch(event -> !String.valueOf(event.description()).matches("(?s)\\[(Completed|Cancell?ed)].*"))) {
            notices.add(new InterruptionNotice(InterruptionNotice.Kind.MAINTENANCE, status.instanceId(), now, 0));
        }
        return notices;
    }

    private static Instance model(software.amazon.awssdk.services.ec2.model.Instance found) {
        // An instance that drifted into an open reservation by itself was still bought on demand.
        boolean reserved = found.capacityReservationId() != null
                && (found.capacityReservationSpecification() == null
                        || found.capacityReservationSpecification().capacityReservationPreference()
                                != CapacityReservationPreference.OPEN);
        Placement placement =
                requireNonNullElse(found.placement(), Placement.builder().build());
        return InstanceBuilder.builder()
                .id(found.instanceId())
                .state(Instance.Lifecycle.valueOf(found.state().name().name()))
                .type(found.instanceTypeAsString())
                .zone(requireNonNullElse(placement.availabilityZone(), ""))
                .capacityType(
                        found.instanceLifecycle() == InstanceLifecycleType.SPOT
                                ? CapacityType.SPOT
                                : reserved ? CapacityType.RESERVED : CapacityType.ON_DEMAND)
                .imageId(requireNonNullElse(found.imageId(), ""))
                .subnetId(requireNonNullElse(found.subnetId(), ""))
                .securityGroupIds(found.securityGroups().stream()
                        .map(GroupIdentifier::groupId)
                        .sorted()
                        .toList())
                .stateReason(
                        found.stateReason() == null ? null : found.stateReason().message())
                .reservationId(reserved ? found.capacityReservationId() : null)
                .placementGroupId(
                        placement.groupId() == null || placement.groupId().isEmpty() ? null : placement.groupId())
                .partition(placement.partitionNumber())
                .tags(Ec2Tags.fromEc2(found.tags()))
                .launchedAt(found.launchTime())
                .build();
    }

    private static List<List<String>> batches(Collection<String> ids, int size) {
        return Batches.of(ids.stream().distinct().toList(), size);
    }
}
