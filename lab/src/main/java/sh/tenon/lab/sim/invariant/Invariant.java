package sh.tenon.lab.sim.invariant;

import java.util.Locale;

/** What must hold whatever goes wrong. Those from {@link #PODS_RUN_IN_TIME} on are judged once the faults have stopped. */
public enum Invariant {
    /** No claim has two instances, no instance two claims, and no launch more instances than it asked for. */
    ONE_INSTANCE_A_CLAIM,
    NOTHING_FOREIGN_TOUCHED,
    LIMITS_HOLD,
    BUDGETS_HOLD,
    /** No voluntary move takes a protected pod, and without a deadline no pod goes but through the Eviction API. */
    PODS_PROTECTED,
    /** What a termination gives as its cause has really happened, and the decision is never taken back. */
    TERMINATIONS_JUSTIFIED,
    /** A startup taint, or one of Kubernetes' own, never comes back through Tenon. */
    TAINTS_STAY_REMOVED,
    /** Every launch and termination is on record before it happens, and again after. */
    AUDITED,
    /** The shipped code throws nothing but a port's failure. */
    NO_DEFECT,
    /** By Tenon's choice no workload loses more than its PodDisruptionBudget allows or, with none, one node's share. */
    WORKLOADS_STAY_AVAILABLE,
    /** A workload whose pods cannot be created loses one pod at most. */
    ONE_POD_AT_MOST,
    /** Nodes whose pools vanished with their CRD stay. */
    NODES_OUTLIVE_THE_CRD,
    /** Sleep stops system pods last, and terminates an instance only when its pods have gone and its volumes are detached. */
    SLEEPS_IN_ORDER,
    /** A sleeping pool keeps only the nodes of protected pods and of what they need, launches no other, and raises no alarm. */
    STAYS_ASLEEP,
    /** A pod that some pool could hold runs within a bounded time, whatever else is stuck. */
    PODS_RUN_IN_TIME,
    EMPTY_NODES_GO,
    /** What is bought stays within a bound of what the admitted pods need. */
    SPENDING_BOUNDED,
    /** Once obstacles and limits have been lifted too. */
    EVERY_POD_RUNS,
    /** Under steady load there comes a time when nothing is launched or evicted. */
    COMES_TO_REST,
    NOTHING_LEAKED;

    public String label() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
