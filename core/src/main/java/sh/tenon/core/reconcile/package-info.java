/** The use cases that the functions, the simulator and the command call. */
@NullMarked
package sh.tenon.core.reconcile;

import org.jspecify.annotations.NullMarked;
