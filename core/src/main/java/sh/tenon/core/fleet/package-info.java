/** Instances, and the requests that launch them. */
@NullMarked
package sh.tenon.core.fleet;

import org.jspecify.annotations.NullMarked;
