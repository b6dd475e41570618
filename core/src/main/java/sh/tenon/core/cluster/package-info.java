/** Kubernetes objects, cut down to what an autoscaler reads. */
@NullMarked
package sh.tenon.core.cluster;

import org.jspecify.annotations.NullMarked;
