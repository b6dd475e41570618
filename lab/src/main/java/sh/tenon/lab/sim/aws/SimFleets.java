package sh.tenon.lab.sim.aws;

import static java.util.Objects.requireNonNull;

import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.fleet.FleetReply;
import sh.tenon.core.fleet.FleetRequest;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.state.UnavailableOfferings;
import sh.tenon.lab.sim.engine.TokenBucket;

/** Instant {@code CreateFleet}: client tokens, rate limits, stock, quotas and addresses, with errors inside the answer. */
public final class SimFleets {
    record Template(ResolvedClass nodeClass, CloudProvider.Boot boot, Offering.@Nullable Reservation reservation) {}

    private record Answered(FleetRequest request, FleetReply reply) {}

    private record Candidate(FleetRequest.Option option, Template template, NodeType type, Offering offering) {}

    private final SimEc2 ec2;
    private final TokenBucket callRate;
    private final TokenBucket instanceRate;
    private final Map<String, Answered> byToken = new HashMap<>();

    final Map<String, Template> templates = new HashMap<>();
    final Map<String, Instant> templatesMadeAt = new HashMap<>();
    final List<FleetRequest> requests = new ArrayList<>();
    /** Instances left, by {@code type/zone/capacity-type} with {@code *} for any. What is not here is plentiful. */
    final Map<String, Integer> stock = new TreeMap<>();

    final Map<CapacityType, Integer> vcpuQuotas = new EnumMap<>(CapacityType.class);
    Function<FleetRequest, Optional<String>> errors = request -> Optional.empty();

    SimFleets(SimEc2 ec2, InstantSource clock) {
        this.ec2 = ec2;
        this.callRate = new TokenBucket(clock, 50, 5);
        this.instanceRate = new TokenBucket(clock, 1000, 2);
    }

    public static FleetReply failed(FleetReply.Outcome outcome, String code) {
        return new FleetReply(outcome, List.of(), List.of(new FleetReply.Failure(code, code, "", "")));
    }

    FleetReply create(FleetRequest request) {
        requests.add(request);
        if (!callRate.take(1)) return failed(FleetReply.Outcome.REFUSED, "RequestLimitExceeded");
        Answered earlier = byToken.get(request.clientToken());
        if (earlier != null) {
            return earlier.request.equals(request)
                    ? earlier.reply
                    : failed(FleetReply.Outcome.REFUSED, "IdempotentParameterMismatch");
        }
        long pools = request.overrides().stream()
                .map(option -> option.instanceType() + option.zone())
                .distinct()
                .count();
        if (pools == 0 || pools < request.overrides().size())
            return failed(FleetReply.Outcome.REFUSED, "InvalidFleetConfig");
        if (!request.overrides().stream()
                .allMatch(option -> templates.containsKey(option.template().id()))) {
            return failed(FleetReply.Outcome.REFUSED, "InvalidLaunchTemplateId.NotFound");
        }
        FleetReply reply = fill(request);
        byToken.put(request.clientToken(), new Answered(request, reply));
        return reply;
    }

    private FleetReply fill(FleetRequest request) {
        var launched = new ArrayList<FleetReply.Launched>();
        var failures = new ArrayList<FleetReply.Failure>();
        var candidates = new ArrayList<Candidate>();
        for (FleetRequest.Option option : request.overrides()) {
            candidate(option, request.capacityType())
                    .ifPresentOrElse(candidates::add, () -> failures.add(failure("InvalidFleetConfiguration", option)));
        }
        if (!request.prioritized())
            candidates.sort(Comparator.comparingDouble(candidate -> candidate.offering.hourlyPrice()));
        for (Candidate candidate : candidates) {
            while (launched.size() < request.count()) {
                Optional<String> code = errors.apply(request).or(() -> shortage(candidate));
                if (code.isPresent()) {
                    failures.add(failure(code.get(), candidate.option));
                    break;
                }
                stockKeys(candidate).forEach(key -> stock.computeIfPresent(key, (held, left) -> left - 1));
                String id =
                        ec2.start(request, candidate.option, candidate.template, candidate.type, candidate.offering);
                launched.add(new FleetReply.Launched(id, candidate.type.name(), candidate.option.subnetId()));
            }
        }
        return new FleetReply(FleetReply.Outcome.ANSWERED, launched, failures);
    }

    private Optional<Candidate> candidate(FleetRequest.Option option, CapacityType capacityType) {
        Template template = requireNonNull(templates.get(option.template().id()));
        return template.nodeClass.types().stream()
                .filter(type -> type.name().equals(option.instanceType()))
                .findFirst()
                .flatMap(type -> type.offerings().stream()
                        .filter(offering ->
                                offering.zone().equals(option.zone()) && offering.capacityType() == capacityType)
                        .filter(offering -> Objects.equals(offering.reservation(), template.reservation))
                        .findFirst()
                        .map(offering -> new Candidate(option, template, type, offering)));
    }

    private Optional<String> shortage(Candidate candidate) {
        CapacityType capacityType = candidate.offering.capacityType();
        Integer quota = vcpuQuotas.get(capacityType);
        if (quota != null
                && ec2.millicoresInUse(capacityType) + candidate.type.capacity().millicores() > quota * 1000L) {
            return Optional.of(
                    capacityType == CapacityType.SPOT ? "MaxSpotInstanceCountExceeded" : "VcpuLimitExceeded");
        }
        if (stockKeys(candidate).anyMatch(key -> stock.getOrDefault(key, 1) <= 0)) {
            return Optional.of(
                    capacityType == CapacityType.RESERVED
                            ? "ReservationCapacityExceeded"
                            : "InsufficientInstanceCapacity");
        }
        if (ec2.freeAddresses(candidate.option.subnetId(), candidate.option.zone()) < 1)
            return Optional.of("InsufficientFreeAddressesInSubnet");
        return instanceRate.take(1) ? Optional.empty() : Optional.of("RequestLimitExceeded");
    }

    private static Stream<String> stockKeys(Candidate candidate) {
        return Stream.of(candidate.type.name(), SimEc2.ANY)
                .flatMap(type -> Stream.of(candidate.option.zone(), SimEc2.ANY)
                        .flatMap(zone -> Stream.of(
                                        candidate.offering.capacityType().label(), SimEc2.ANY)
                                .map(capacityType -> UnavailableOfferings.offering(type, zone, capacityType))));
    }

    private static FleetReply.Failure failure(String code, FleetRequest.Option option) {
        return new FleetReply.Failure(
                code,
                code + " for " + option.instanceType() + " in " + option.zone(),
                option.instanceType(),
                option.subnetId());
    }
}
