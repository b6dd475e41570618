package sh.tenon.core.disruption;

import sh.tenon.core.state.Termination;

/**
 * Why a node is to be replaced whatever that costs.
 *
 * @param kind for drift, what has drifted; otherwise empty
 */
record Motive(Candidate candidate, Termination.Cause cause, String kind, String reason) {}
