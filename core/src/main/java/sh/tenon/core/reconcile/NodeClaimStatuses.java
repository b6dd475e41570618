package sh.tenon.core.reconcile;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.lifecycle.registration.UncordonGate;
import sh.tenon.core.nodeclass.DriftHashes;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.port.NodeClaimStatus;
import sh.tenon.core.provisioning.reservation.StateNodes;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;

/** What the NodeClaim object of each claim says: Karpenter's conditions, and for a drifted node what holds it. */
final class NodeClaimStatuses {
    private final Snapshot snapshot;
    private final Instant now;
    private final DriftedNodes drifted;

    NodeClaimStatuses(Snapshot snapshot, DriftedNodes drifted) {
        this.snapshot = snapshot;
        this.now = snapshot.now();
        this.drifted = drifted;
    }

    static String hashOf(ResolvedClass nodeClass) {
        return DriftHashes.digest(nodeClass.fingerprint());
    }

    NodeClaimStatus of(NodeClaim claim) {
        Optional<Node> node = snapshot.nodeOf(claim);
        List<Condition> started = List.of(
                Condition.holds("Launched", requireNonNull(claim.machine()).launchedAt()),
                claim.registeredAt() != null
                        ? Condition.holds("Registered", claim.registeredAt())
                        : awaited(
                                "Registered",
                                "NodeNotFound",
                                requireNonNullElse(claim.problem(), "the instance has not joined the cluster")),
                claim.initializedAt() != null
                        ? Condition.holds("Initialized", claim.initializedAt())
                        : awaited(
                                "Initialized",
                                node.map(found -> uninitialized(found, claim)).orElse("NodeNotFound"),
                                node.flatMap(found -> UncordonGate.lacks(found, claim, snapshot))
                                        .orElse("the node is starting")));
        var conditions = new ArrayList<>(started);
        conditions.add(
                claim.initializedAt() != null
                        ? Condition.holds(Condition.READY, claim.initializedAt())
                        : awaited(Condition.READY, "ReconcilingDependents", "the node is starting"));
        drifted.drift(claim)
                .ifPresent(drift -> conditions.add(
                        new Condition("Drifted", "True", driftReason(drift.kind()), drift.reason(), now)));
        drifted.holding(claim)
                .ifPresent(why ->
                        conditions.add(new Condition("DisruptionBlocked", "True", "DisruptionBlocked", why, now)));
        Candidate.of(claim, snapshot)
                .filter(candidate -> candidate.neverConsolidated().isEmpty() && !now.isBefore(candidate.quietAt()))
                .ifPresent(candidate -> conditions.add(Condition.holds("Consolidatable", candidate.quietAt())));
        Termination termination = claim.termination();
        if (termination != null) conditions.addAll(going(termination, claim));
        // A claim of an earlier release lacks the digests of newer fields, and has not drifted for that.
        String classHash = snapshot.nodeClass(claim.template().nodeClass())
                .filter(current -> current.fingerprint().entrySet().stream()
                        .allMatch(field -> claim.classFingerprint()
                                .getOrDefault(field.getKey(), field.getValue())
                                .equals(field.getValue())))
                .map(NodeClaimStatuses::hashOf)
                .orElseGet(() -> DriftHashes.digest(claim.classFingerprint()));
        return new NodeClaimStatus(
                claim,
                node.map(Node::capacity).orElse(claim.charge().with(Resources.NODES, 0)),
                claim.allocatable(),
                classHash,
                conditions);
    }

    private List<Condition> going(Termination termination, NodeClaim claim) {
        String cause = Arrays.stream(termination.cause().name().split("_"))
                .map(word -> word.charAt(0) + word.substring(1).toLowerCase(Locale.ROOT))
                .collect(Collectors.joining());
        var conditions = new ArrayList<>(List.of(
                new Condition("DisruptionReason", "True", cause, termination.reason(), termination.startedAt()),
                termination.drainedAt() != null
                        ? Condition.holds("Drained", termination.drainedAt())
                        : awaited(
                                "Drained",
                                "Draining",
                                requireNonNullElse(claim.problem(), "its pods are being evicted"))));
        // An empty node goes in the pass that finds it quiet, before its object could say so.
        if (termination.cause() == Termination.Cause.EMPTY || termination.cause() == Termination.Cause.UNDERUTILIZED)
            conditions.add(Condition.holds("Consolidatable", termination.startedAt()));
        if (termination.terminatedAt() != null)
            conditions.add(Condition.holds("InstanceTerminating", termination.terminatedAt()));
        return conditions;
    }

    private Condition awaited(String type, String reason, String message) {
        return new Condition(type, "Unknown", reason, message, now);
    }

    /** Karpenter's word for each kind of drift that it has too. */
    private static String driftReason(String kind) {
        return switch (kind) {
            case "template" -> "NodePoolDrifted";
            case "requirements" -> "RequirementsDrifted";
            case "AMI" -> "AMIDrift";
            case "class" -> "NodeClassDrift";
            case "subnet" -> "SubnetDrift";
            case "security groups" -> "SecurityGroupDrift";
            case "placement group" -> "PlacementGroupDrift";
            case "reservation" -> "CapacityReservationDrift";
            default -> "Drifted";
        };
    }

    private static String uninitialized(Node node, NodeClaim claim) {
        if (!node.ready()) return "NodeNotReady";
        if (node.taints().stream().anyMatch(taint -> StateNodes.passing(taint, claim))) return "StartupTaintsExist";
        return claim.awaitedResources().isEmpty() && claim.awaitedDrivers().isEmpty()
                ? "AwaitingReconciliation"
                : "ResourceNotRegistered";
    }
}
