/** Karpenter's {@code EC2NodeClass}, and the nodes that it makes of instance types. */
@NullMarked
package sh.tenon.core.nodeclass;

import org.jspecify.annotations.NullMarked;
