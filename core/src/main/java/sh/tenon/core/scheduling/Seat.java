package sh.tenon.core.scheduling;

import sh.tenon.core.cluster.Pod;

/** A pod that is to go on a new node, and the stance that it keeps whichever new node that turns out to be. */
record Seat(Pod pod, Stance stance, long[] request) {}
