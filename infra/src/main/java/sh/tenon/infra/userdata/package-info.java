/** The user data that joins a node to its cluster, in each AMI family's own language. */
@NullMarked
package sh.tenon.infra.userdata;

import org.jspecify.annotations.NullMarked;
