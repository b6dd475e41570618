package sh.tenon.core.cost.metering;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.PriceAdjustments;
import sh.tenon.core.scheduling.model.LaunchOption;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;
import sh.tenon.core.state.cost.BilledNode;

/** Says what a claim's instance costs at today's prices, and from when until when EC2 bills it. */
public final class NodeBilling {
    /** EC2 bills by the second, and for no less than this. */
    private static final Duration MINIMUM = Duration.ofMinutes(1);

    private final Snapshot snapshot;
    private final Map<List<String>, Optional<NodeType>> types = new HashMap<>();

    public NodeBilling(Snapshot snapshot) {
        this.snapshot = snapshot;
    }

    /**
     * The claim must have an instance. One in a reservation costs nothing to plan with, but is billed as if on demand. A
     * type that the class no longer offers keeps the price that it had at launch.
     */
    public BilledNode of(NodeClaim claim) {
        Instant from = requireNonNull(claim.machine()).launchedAt();
        double onDemand = price(claim, CapacityType.ON_DEMAND).orElse(claim.hourlyCost());
        Termination termination = claim.termination();
        Instant end = termination == null ? null : end(termination);
        return new BilledNode(
                claim.name(),
                claim.pool(),
                claim.capacityType(),
                claim.capacityType().equals(CapacityType.SPOT.label())
                        ? price(claim, CapacityType.SPOT).orElse(claim.hourlyCost())
                        : onDemand,
                onDemand,
                claim.hourlyCost(),
                from,
                end == null ? null : Collections.max(List.of(end, from.plus(MINIMUM))),
                termination == null ? null : termination.cause());
    }

    /** EC2 keeps its own deadline, and word that an instance has stopped becomes the deadline too. Any other may be missed. */
    private static @Nullable Instant end(Termination termination) {
        Instant terminatedAt = termination.terminatedAt();
        Instant deadline = termination.deadline();
        if (terminatedAt == null) return termination.cause().interruption() ? deadline : null;
        return deadline != null && deadline.isBefore(terminatedAt) ? deadline : terminatedAt;
    }

    private Optional<Double> price(NodeClaim claim, CapacityType capacityType) {
        PriceAdjustments terms =
                snapshot.pool(claim.pool()).map(NodePool::priceTerms).orElse(PriceAdjustments.LIST);
        return typeOf(claim)
                .flatMap(type -> type.offerings().stream()
                        .filter(offering ->
                                offering.zone().equals(claim.zone()) && offering.capacityType() == capacityType)
                        .findFirst()
                        .map(offering -> new LaunchOption(type, offering).hourlyCost(terms)));
    }

    private Optional<NodeType> typeOf(NodeClaim claim) {
        String nodeClass = claim.template().nodeClass();
        return types.computeIfAbsent(
                List.of(nodeClass, claim.instanceType()),
                any -> snapshot.nodeClass(nodeClass).stream()
                        .flatMap(resolved -> resolved.types().stream())
                        .filter(type -> type.name().equals(claim.instanceType()))
                        .findFirst());
    }
}
