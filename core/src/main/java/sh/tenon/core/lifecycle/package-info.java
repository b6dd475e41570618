/** A node from the moment it has an instance: joining, opening, repair, and the one path by which every node goes. */
@NullMarked
package sh.tenon.core.lifecycle;

import org.jspecify.annotations.NullMarked;
