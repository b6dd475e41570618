/** A real Kubernetes control plane, emulated AWS and the packaged functions, all on loopback. */
@NullMarked
package sh.tenon.lab.local;

import org.jspecify.annotations.NullMarked;
