/** Removes and replaces nodes by choice: because they are empty, too dear, drifted, old or at risk. */
@NullMarked
package sh.tenon.core.disruption;

import org.jspecify.annotations.NullMarked;
