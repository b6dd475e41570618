/** Checks of a stack and a cluster, each failure with its fix. */
@NullMarked
package sh.tenon.infra.doctor;

import org.jspecify.annotations.NullMarked;
