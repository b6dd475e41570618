/** Karpenter's {@code NodePool}, with Tenon's annotations on it read into settings. */
@NullMarked
package sh.tenon.core.pool;

import org.jspecify.annotations.NullMarked;
