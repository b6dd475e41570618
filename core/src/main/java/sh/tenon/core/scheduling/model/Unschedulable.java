package sh.tenon.core.scheduling.model;

import sh.tenon.core.cluster.Pod;

/**
 * A pod that gets no node.
 *
 * @param reason names the constraint and the nearest miss, in words for the pod's owner
 */
public record Unschedulable(Pod pod, Kind kind, String reason) {
    public enum Kind {
        /** No pool could hold it, whatever is in remaining item. */
        CONSTRAINT,
        /** A pool might hold it, but is not ready, is backing off or has no offering available. */
        UNAVAILABLE,
        POOL_LIMIT,
        COST_CAP,
        /** It has to wait for a pool to wake. */
        ASLEEP,
        /** It is gated, is another scheduler's, or has a constraint that Tenon cannot plan for. */
        NOT_HANDLED
    }
}
