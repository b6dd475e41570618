/** The stored items that hold the cost of the hour under way. */
@NullMarked
package sh.tenon.core.state.cost;

import org.jspecify.annotations.NullMarked;
