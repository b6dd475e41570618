/** What nodes have cost and who used them: the hourly totals that are stored, and the report that adds them up. */
@NullMarked
package sh.tenon.core.cost;

import org.jspecify.annotations.NullMarked;
