package sh.tenon.core.provisioning.launch;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.TextFormat;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.TypeLabels;
import sh.tenon.core.fleet.FleetReply;
import sh.tenon.core.fleet.FleetRequest;
import sh.tenon.core.state.Launch;
import sh.tenon.core.state.UnavailableOfferings;

/** What the errors in a fleet reply mean: which things to avoid for a while, and which errors are the pool's own fault. */
record FleetErrors(List<UnavailableOfferings> outages, Optional<String> fault) {
    private static final Duration AVOID_ZONE_FOR = Duration.ofMinutes(1);
    private static final Duration THROTTLE_PAUSE = Duration.ofSeconds(5);

    /** When this many types fail in a zone and nothing launches, trying the next sixty only delays the fallback. */
    private static final int TYPES_FOR_ZONE_OUTAGE = 10;

    private static final String NO_SPOT_ROLE = "AuthFailure.ServiceLinkedRoleCreationNotPermitted";

    /** @param types those of the launch's class */
    static FleetErrors of(
            Launch launch, List<FleetReply.Failure> errors, boolean launchedAny, List<NodeType> types, Instant now) {
        var outages = new ArrayList<UnavailableOfferings>();
        var faults = new ArrayList<String>();
        errors.stream()
                .collect(Collectors.groupingBy(FleetReply.Failure::code, TreeMap::new, Collectors.toList()))
                .forEach((code, alike) -> {
                    UnavailableOfferings.Kind kind = kindOf(code);
                    if (kind == null
                            && launch.request().overrides().stream().allMatch(option -> concernedBy(alike, option))) {
                        faults.add(code + ": " + alike.get(0).message());
                    } else if (kind == null) {
                        outages.addAll(refusals(launch, alike, types, now));
                    } else {
                        outages.addAll(outages(launch, kind, alike, launchedAny, types, now));
                    }
                });
        return new FleetErrors(outages, faults.stream().findFirst());
    }

    private static UnavailableOfferings.@Nullable Kind kindOf(String code) {
        return switch (code) {
            case "InsufficientInstanceCapacity",
                    "InsufficientCapacity",
                    "UnfulfillableCapacity",
                    "Unsupported",
                    "InvalidFleetConfiguration",
                    "ReservationCapacityExceeded",
                    "SpotMaxPriceTooLow" -> UnavailableOfferings.Kind.STOCK_OUT;
            case "VcpuLimitExceeded",
                    "MaxSpotInstanceCountExceeded",
                    "InstanceLimitExceeded",
                    "MaxFleetCountExceeded",
                    NO_SPOT_ROLE -> UnavailableOfferings.Kind.QUOTA;
            case "InsufficientFreeAddressesInSubnet" -> UnavailableOfferings.Kind.SUBNET_FULL;
            case "RequestLimitExceeded", "Throttling", "ThrottlingException", "RequestResourceCountExceeded" ->
                UnavailableOfferings.Kind.THROTTLED;
            default -> null;
        };
    }

    /** An unknown error that spares some overrides is about the others alone, such as a reservation for another tenancy. */
    private static List<UnavailableOfferings> refusals(
            Launch launch, List<FleetReply.Failure> errors, List<NodeType> types, Instant now) {
        List<String> scopes = distinct(
                launch.request().overrides().stream()
                        .filter(option -> concernedBy(errors, option))
                        .toList(),
                option -> scope(launch, option, types));
        FleetReply.Failure first = errors.get(0);
        return scopes.isEmpty()
                ? List.of()
                : List.of(new UnavailableOfferings(
                        UnavailableOfferings.Kind.STOCK_OUT,
                        scopes,
                        now.plus(UnavailableOfferings.TERM),
                        "EC2 refuses %s (%s: %s)".formatted(TextFormat.some(scopes), first.code(), first.message())));
    }

    private static List<UnavailableOfferings> outages(
            Launch launch,
            UnavailableOfferings.Kind kind,
            List<FleetReply.Failure> errors,
            boolean launchedAny,
            List<NodeType> types,
            Instant now) {
        String code = errors.get(0).code();
        String bought = launch.request().capacityType().label();
        if (kind == UnavailableOfferings.Kind.THROTTLED)
            return List.of(new UnavailableOfferings(
                    kind, List.of(), now.plus(THROTTLE_PAUSE), "EC2 is throttling launches (%s)".formatted(code)));
        if (code.equals(NO_SPOT_ROLE)) {
            return List.of(new UnavailableOfferings(
                    kind,
                    List.of(bought),
                    now.plus(UnavailableOfferings.TERM),
                    "the account lacks the service-linked role for spot (%s)".formatted(code)));
        }
        List<FleetRequest.Option> failed = launch.request().overrides().stream()
                .filter(option -> concernedBy(errors, option))
                .toList();
        if (failed.isEmpty()) return List.of();
        if (kind == UnavailableOfferings.Kind.SUBNET_FULL) {
            List<String> subnets = distinct(failed, FleetRequest.Option::subnetId);
            return List.of(new UnavailableOfferings(
                    kind,
                    subnets,
                    now.plus(UnavailableOfferings.TERM),
                    "subnet %s has no free addresses (%s)".formatted(String.join(", ", subnets), code)));
        }
        boolean quota = kind == UnavailableOfferings.Kind.QUOTA;
        int others = distinct(failed, FleetRequest.Option::instanceType).size() - 1;
        String what = bought + " " + failed.get(0).instanceType()
                + (others == 0 ? "" : " and " + TextFormat.count(others, "other type"));
        String message = quota
                ? "an EC2 quota stops %s (%s)".formatted(what, code)
                : "EC2 is out of stock of %s in %s%s (%s)"
                        .formatted(
                                what,
                                String.join(", ", distinct(failed, FleetRequest.Option::zone)),
                                group(types)
                                        .map(id -> " for placement group " + id)
                                        .orElse(""),
                                code);
        var outages = new ArrayList<UnavailableOfferings>();
        outages.add(new UnavailableOfferings(
                kind,
                quota
                        ? VcpuQuotas.alsoStopped(distinct(failed, FleetRequest.Option::instanceType), types).stream()
                                .map(type -> UnavailableOfferings.everyZone(type, bought))
                                .toList()
                        : distinct(failed, option -> scope(launch, option, types)),
                now.plus(UnavailableOfferings.TERM),
                message));
        Map<String, Long> typesByZone = failed.stream()
                .collect(Collectors.groupingBy(FleetRequest.Option::zone, TreeMap::new, Collectors.counting()));
        // A quota may still have room for a smaller type.
        if (!quota && !launchedAny && Collections.max(typesByZone.values()) >= TYPES_FOR_ZONE_OUTAGE) {
            outages.add(new UnavailableOfferings(
                    kind,
                    typesByZone.keySet().stream()
                            .map(zone -> UnavailableOfferings.poolInZone(launch.pool(), zone, bought))
                            .toList(),
                    now.plus(AVOID_ZONE_FOR),
                    message));
        }
        return outages;
    }

    /** A placement group has only some of a zone's hardware, so a failure in it says nothing of launches outside. */
    private static String scope(Launch launch, FleetRequest.Option option, List<NodeType> types) {
        return UnavailableOfferings.inGroup(
                UnavailableOfferings.offering(
                        option.instanceType(),
                        option.zone(),
                        launch.request().capacityType().label()),
                group(types).orElse(null));
    }

    private static Optional<String> group(List<NodeType> types) {
        return types.stream().findFirst().map(type -> type.labels().get(TypeLabels.PLACEMENT_GROUP));
    }

    /** An error that names no override is about the whole request. */
    private static boolean concernedBy(List<FleetReply.Failure> errors, FleetRequest.Option option) {
        return errors.stream()
                .anyMatch(error -> (error.instanceType().isEmpty()
                                || error.instanceType().equals(option.instanceType()))
                        && (error.subnetId().isEmpty() || error.subnetId().equals(option.subnetId())));
    }

    private static List<String> distinct(
            List<FleetRequest.Option> options, Function<FleetRequest.Option, String> part) {
        return options.stream().map(part).distinct().sorted().toList();
    }
}
