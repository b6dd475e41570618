package sh.tenon.core.scheduling;

import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One constraint of a pod, asked in the four ways that planning needs. Equal rules answer alike, so pods with equal
 * rules share their work.
 */
interface Rule {
    /**
     * Whether an existing node passes.
     *
     * @param asItStands true to answer as kube-scheduler would now; false to allow for nodes that could yet be added
     */
    boolean admits(Host host, boolean asItStands);

    /** Clears the offers that can never pass. */
    void narrow(Shelf shelf, BitSet offers);

    /** Whether a new node in these domains passes, given where pods are planned so far. */
    default boolean admits(Map<Axis, String> domains) {
        return true;
    }

    /** Whether a new node with these pods aboard passes, beyond what {@link #quota} says. */
    default boolean admits(Company company) {
        return true;
    }

    /** Whether a host that it refuses could pass once more pods are placed. */
    default boolean relents() {
        return false;
    }

    /** The ceiling that the rule sets on the pod's own node. */
    default Company.@Nullable Quota quota() {
        return null;
    }

    /** The tallies that it reads. */
    default List<Tally> tallies() {
        return List.of();
    }

    /** Why a shelf fails, of which only the given offers were still in the running. It reads on from the pod's name. */
    String miss(Shelf shelf, BitSet offers);
}
