/** Exact amounts of CPU, memory and the other things that pods ask for. */
@NullMarked
package sh.tenon.core.resource;

import org.jspecify.annotations.NullMarked;
