package sh.tenon.core.scheduling;

import sh.tenon.core.cluster.Pod;

/**
 * A pod that is to go on a new node, and the stance that it keeps whichever new node that turns out to be.
 *
 * @param rank how many pods were seated before it
 */
record Seat(Pod pod, int rank, Stance stance, long[] request) {}
