/** Decides which nodes to buy for which pods. Pure: a {@code Problem} goes in and a {@code Plan} comes out. */
@NullMarked
package sh.tenon.core.scheduling;

import org.jspecify.annotations.NullMarked;
