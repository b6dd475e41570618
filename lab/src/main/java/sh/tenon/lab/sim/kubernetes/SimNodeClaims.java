package sh.tenon.lab.sim.kubernetes;

import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import sh.tenon.core.port.Crd;
import sh.tenon.core.port.NodeClaimObject;
import sh.tenon.core.port.NodeClaimStatus;

/** The NodeClaim objects of a simulated cluster. Each has Tenon's finalizer, so one that is deleted stays until Tenon lets it go. */
public final class SimNodeClaims {
    private final Runnable hint;
    private final Map<String, NodeClaimStatus> objects = new TreeMap<>();
    private final Set<String> deleting = new HashSet<>();
    private boolean crdDeleted;

    SimNodeClaims(Runnable hint) {
        this.hint = hint;
    }

    public List<NodeClaimStatus> all() {
        return List.copyOf(objects.values());
    }

    /** As {@code kubectl delete nodeclaim} does. */
    public void delete(String name) {
        if (objects.containsKey(name)) deleting.add(name);
        hint.run();
    }

    /** The CRD goes once its objects have. */
    public void deleteCrd() {
        crdDeleted = true;
        objects.keySet().forEach(this::delete);
    }

    Optional<Crd> crd() {
        return crdDeleted && objects.isEmpty()
                ? Optional.empty()
                : Optional.of(new Crd("nodeclaims", Instant.EPOCH, crdDeleted));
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
                        deleting.contains(claim.name()) ? claim.createdAt() : null))
                .toList());
    }

    void write(List<NodeClaimStatus> wanted, List<String> gone) {
        for (NodeClaimStatus status : wanted) {
            objects.put(status.claim().name(), status);
            if (status.claim().terminating()) deleting.add(status.claim().name());
        }
        gone.forEach(objects::remove);
        gone.forEach(deleting::remove);
    }
}
