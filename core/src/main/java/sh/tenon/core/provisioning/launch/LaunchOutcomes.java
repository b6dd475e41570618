package sh.tenon.core.provisioning.launch;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import sh.tenon.core.TextFormat;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.fleet.FleetReply;
import sh.tenon.core.fleet.FleetRequest;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.Launch;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PodRef;
import sh.tenon.core.state.UnavailableOfferings;

/** Turns what EC2 said of launches into claims with instances, outages and back-offs. */
final class LaunchOutcomes {
    private final ReconcileContext pass;
    private final Snapshot snapshot;
    private final List<StateChange> changes = new ArrayList<>();
    private final PoolHealthUpdates health;

    LaunchOutcomes(ReconcileContext pass) {
        this.pass = pass;
        this.snapshot = pass.snapshot();
        this.health = new PoolHealthUpdates(snapshot);
    }

    /** No earlier call had this token, so a refusal is the whole answer too. */
    void firstReply(Launch launch, FleetReply reply) {
        if (reply.outcome() == FleetReply.Outcome.UNKNOWN) {
            pass.problem("the outcome of launch %s is unknown: %s".formatted(launch.id(), describe(reply.errors())));
            pass.watch(launch.createdAt());
        } else {
            settle(launch, reply.instances(), reply.errors());
        }
    }

    /** Gives the instances to the launch's claims, and drops the launch and the claims that are left over. */
    void settle(Launch launch, List<FleetReply.Launched> instances, List<FleetReply.Failure> errors) {
        var unfilled = new ArrayDeque<>(snapshot.state().all(NodeClaim.class).stream()
                .filter(claim -> claim.launchId().equals(launch.id()) && claim.machine() == null)
                .toList());
        var change = new StateChange().delete(launch);
        for (FleetReply.Launched instance : instances) {
            if (unfilled.isEmpty() || snapshot.claimOf(instance.instanceId()).isPresent()) continue;
            NodeClaim claim = filled(unfilled.remove(), launch, instance);
            String summary = "Launched %s (%s %s in %s) for claim %s"
                    .formatted(
                            instance.instanceId(),
                            claim.capacityType(),
                            claim.instanceType(),
                            claim.zone(),
                            claim.name());
            change.put(claim)
                    .audit(AuditRecord.about(List.of(claim), AuditRecord.Kind.LAUNCHED, "fleet", summary)
                            .choice(NodeClaimFactory.option(claim))
                            .hourlyCostChange(claim.hourlyCost())
                            .details(Map.of("launch", launch.id())));
            pass.watch(pass.now());
        }
        List<NodeType> types = snapshot.pool(launch.pool())
                .flatMap(pool -> snapshot.nodeClass(pool.template().nodeClass()))
                .map(ResolvedClass::types)
                .orElse(List.of());
        FleetErrors meaning = FleetErrors.of(launch, errors, !instances.isEmpty(), types, pass.now());
        meaning.outages().forEach(change::put);
        if (!instances.isEmpty()) change.put(health.update(launch.pool(), known -> known.withFailures(0)));
        if (!unfilled.isEmpty()) {
            String cause = meaning.fault()
                    .or(() -> meaning.outages().stream()
                            .map(UnavailableOfferings::message)
                            .findFirst())
                    .orElseGet(() -> describe(errors));
            // Without an outage the same request would be planned again at once, so the pool has to wait instead.
            if (instances.isEmpty()
                    && (meaning.fault().isPresent() || meaning.outages().isEmpty())) {
                change.put(health.update(
                        launch.pool(),
                        known -> known.afterFailure(snapshot.specDigestOf(launch.pool()), cause, pass.now())));
            }
            drop(launch, List.copyOf(unfilled), cause, errors, change);
        }

        changes.add(change);
    }

    void commit() {
        pass.writer().commit(changes);
    }

    private void drop(
            Launch launch, List<NodeClaim> claims, String cause, List<FleetReply.Failure> errors, StateChange change) {
        claims.forEach(change::delete);
        String summary = "%d of %s in pool %s did not launch: %s"
                .formatted(claims.size(), TextFormat.count(launch.request().count(), "node"), launch.pool(), cause);
        Map<String, Pod> pods = snapshot.cluster().pods().stream()
                .filter(pod -> pod.nodeName() == null)
                .collect(Collectors.toMap(Pod::key, pod -> pod, (a, b) -> a));
        change.audit(AuditRecord.about(claims, AuditRecord.Kind.LAUNCH_FAILED, "fleet", summary)
                .pods(claims.stream()
                        .flatMap(claim -> claim.podReservations().stream())
                        .map(reservation -> pods.get(reservation.pod()))
                        .filter(Objects::nonNull)
                        .map(PodRef::of)
                        .toList())
                .choice(NodeClaimFactory.option(claims.get(0)))
                .details(Map.of(
                        "launch",
                        launch.id(),
                        "codes",
                        errors.stream()
                                .map(FleetReply.Failure::code)
                                .distinct()
                                .sorted()
                                .collect(Collectors.joining(",")))));
        String reason =
                errors.stream().anyMatch(error -> error.code().matches("Insufficient.*Capacity|UnfulfillableCapacity"))
                        ? "InsufficientCapacityError"
                        : "LaunchFailed";
        snapshot.pool(launch.pool()).ifPresent(pool -> pass.event(ClusterEvent.on(pool, true, reason, cause)));
        pass.wakeIn(Duration.ZERO);
    }

    private NodeClaim filled(NodeClaim claim, Launch launch, FleetReply.Launched instance) {
        List<FleetRequest.Option> overrides = launch.request().overrides();
        String zone = overrides.stream()
                .filter(option -> option.subnetId().equals(instance.subnetId()))
                .map(FleetRequest.Option::zone)
                .findFirst()
                .orElse(claim.zone());
        String image = overrides.stream()
                .filter(option -> option.instanceType().equals(instance.instanceType()))
                .map(FleetRequest.Option::imageId)
                .findFirst()
                .orElse("");
        String placementGroup = snapshot.nodeClass(claim.template().nodeClass())
                .map(ResolvedClass::placementGroupId)
                .orElse(null);
        NodeClaim launched = claim.with()
                .phase(NodeClaim.Phase.LAUNCHED)
                .machine(new NodeClaim.InstanceDetails(
                        instance.instanceId(), image, instance.subnetId(), List.of(), placementGroup, pass.now()))
                .build();
        return NodeClaimFactory.describing(
                launched,
                launch.pickedLabels(),
                instance.instanceType(),
                Offering.of(zone, launch.request().capacityType(), 0),
                snapshot);
    }

    private static String describe(List<FleetReply.Failure> errors) {
        return errors.stream()
                .findFirst()
                .map(error -> error.code() + ": " + error.message())
                .orElse("EC2 gave no instance and no error");
    }
}
