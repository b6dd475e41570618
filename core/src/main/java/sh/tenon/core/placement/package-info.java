/** A model of kube-scheduler. It shares no code with the packer, so that each can check the other. */
@NullMarked
package sh.tenon.core.placement;

import org.jspecify.annotations.NullMarked;
