/** What an operator's credentials do to a cluster: connect it to a stack, take it off again, and steer it meanwhile. */
@NullMarked
package sh.tenon.infra.connect;

import org.jspecify.annotations.NullMarked;
