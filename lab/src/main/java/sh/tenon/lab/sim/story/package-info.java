/** Scripted runs of the simulator, told chapter by chapter: an ordinary day, and a day of faults. */
@NullMarked
package sh.tenon.lab.sim.story;

import org.jspecify.annotations.NullMarked;
