package sh.tenon.lab.sim.scenario;

import java.util.Locale;

/**
 * The kinds of fault that {@link ChaosScenario} can inject. Each seed picks only some, so that no kind always hides
 * another.
 */
public enum Fault {
    CRASH_BEFORE_CALL,
    CRASH_AFTER_CALL,
    /** The call takes effect, and its caller sees a timeout. */
    TIMEOUT,
    FAILED_CALL,
    THROTTLING,
    SLOW_CALL,
    /** A pass hangs until its lease has gone to another, and then carries on. */
    TWO_PASSES,
    LOST_MESSAGE,
    REPEATED_MESSAGE,
    /** Later messages overtake it. */
    LATE_MESSAGE,
    LAGGING_READS,
    CLOCK_SKEW,
    /** A pass cannot read every pod in time, as in a cold execution environment of a large cluster. */
    PARTIAL_VIEW,
    API_SERVER_DOWN,
    /** IAM, SSM and EKS fail every call. On some days they also stay down for as long as the obstacles do. */
    LOOKUPS_DOWN,
    NODE_WRITES_REFUSED,
    ZONE_OUTAGE,
    STOCK_OUT,
    QUOTA,
    BROKEN_IMAGE,
    SPOT_INTERRUPTION,
    REBALANCE,
    /** An event about an instance that is not this cluster's. */
    FOREIGN_EVENT,
    INSTANCE_KILLED,
    KUBELET_DEAD,
    /** Somebody deletes a Node, or its NodeClaim. */
    NODE_DELETED,
    /** A pod that may not be disrupted binds to a node just before Tenon taints it. */
    PROTECTED_POD_RACE,
    TABLE_LOST,
    TABLE_RESTORED,
    /** The pools vanish with their CRD, which is installed again some minutes before they are. */
    CRD_DELETED,

    /** One of the other faults strikes while pools go to sleep. */
    WHILE_GOING_TO_SLEEP,
    WHILE_WAKING,
    // The rest are obstacles: they stay when the other faults stop.

    PODS_REFUSED,
    POD_QUOTA,
    PODS_RESIZED,
    DAEMONS_RESIZED,
    RESIZED_IN_PLACE,
    NEVER_READY,
    NODES_TAINTED,
    NO_LOCAL_VOLUMES,
    PROVISIONER_SILENT,
    /** By a filter that shows only in the scheduler's message. */
    SCHEDULER_REFUSES,
    /** A node is deleted that holds a pod which may not be evicted. */
    DRAIN_BLOCKED;

    public String label() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
