/** One pass over one cluster: what it has seen, and the only ways in which its steps change stored state and nodes. */
@NullMarked
package sh.tenon.core.pass;

import org.jspecify.annotations.NullMarked;
