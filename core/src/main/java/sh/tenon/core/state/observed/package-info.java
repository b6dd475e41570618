/** The stored items that hold what nodes have reported about themselves. */
@NullMarked
package sh.tenon.core.state.observed;

import org.jspecify.annotations.NullMarked;
