/** A deployed stack: its resources, the clusters that are registered with it, and their ports. */
@NullMarked
package sh.tenon.infra.stack;

import org.jspecify.annotations.NullMarked;
