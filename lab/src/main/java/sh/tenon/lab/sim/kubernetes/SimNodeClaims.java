package sh.tenon.lab.sim.kubernetes;

import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import sh.tenon.core.port.Crd;
import sh.tenon.core.port.NodeClaimObject;
import sh.tenon.core.port.NodeClaimStatus;
import sh.tenon.lab.sim.engine.VirtualClock;

/** The NodeClaim objects of a simulated cluster. Each has Tenon's finalizer, so one that is deleted stays until Tenon lets it go. */
public final class SimNodeClaims {
    private final VirtualClock clock;
    private final Runnable hint;
    private final Map<String, NodeClaimStatus> objects = new TreeMap<>();
    private final Map<String, Instant> deletedAt = new HashMap<>();
    private final Set<String> deletedOnPurpose = new HashSet<>();
    private final Set<String> deletedByUser = new HashSet<>();
    private Crd crd = new Crd("nodeclaims", Instant.EPOCH, false);

    SimNodeClaims(VirtualClock clock, Runnable hint) {
        this.clock = clock;
        this.hint = hint;
    }

    public List<NodeClaimStatus> all() {
        return List.copyOf(objects.values());
    }

    /** As {@code kubectl delete nodeclaim} does. */
    public void delete(String name) {
        Optional.ofNullable(objects.get(name))
                .ifPresent(object -> deletedByUser.add(object.claim().instanceId()));
        markDeleted(name);
        hint.run();
    }

    /** Whether the instance's object was ever deleted, other than with the CRD. */
    public boolean deleted(String instanceId) {
        return deletedOnPurpose.contains(instanceId);
    }

    public boolean deletedByUser(String instanceId) {
        return deletedByUser.contains(instanceId);
    }

    /** The CRD goes once its objects have. */
    public void deleteCrd() {
        crd = new Crd(crd.uid(), crd.createdAt(), true);
        objects.keySet().forEach(name -> deletedAt.putIfAbsent(name, clock.instant()));
        hint.run();
    }

    /** Objects that were still being deleted come back with it, as they do when a CRD's finalizer was removed by hand. */
    public void installCrd() {
        crd = new Crd(crd.uid(), clock.instant(), false);
    }

    Optional<Crd> crd() {
        return crd.terminating() && objects.isEmpty() ? Optional.empty() : Optional.of(crd);
    }

    Optional<List<NodeClaimObject>> list() {
        return crd().map(any -> objects.values().stream()
                .map(NodeClaimStatus::claim)
                .map(claim -> new NodeClaimObject(
                        claim.name(),
                        claim.name(),
                        true,
                        claim.pool(),
                        claim.instanceId(),
                        deletedAt.get(claim.name()),
                        Set.of()))
                .toList());
    }

    void write(List<NodeClaimStatus> wanted, List<String> gone) {
        for (NodeClaimStatus status : wanted) {
            if (!crd.terminating()) objects.put(status.claim().name(), status);
            if (status.claim().terminating()) markDeleted(status.claim().name());
        }
        gone.forEach(objects::remove);
        gone.forEach(deletedAt::remove);
    }

    private void markDeleted(String name) {
        NodeClaimStatus object = objects.get(name);
        if (object == null) return;
        deletedAt.putIfAbsent(name, clock.instant());
        deletedOnPurpose.add(object.claim().instanceId());
    }
}
