/** The stack's two queues, and the events that it publishes. */
@NullMarked
package sh.tenon.infra.queue;

import org.jspecify.annotations.NullMarked;
