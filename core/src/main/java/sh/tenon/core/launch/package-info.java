/** From waiting pods to instances: who needs room, what room there is, what can be bought, and buying it exactly once. */
@NullMarked
package sh.tenon.core.launch;

import org.jspecify.annotations.NullMarked;
