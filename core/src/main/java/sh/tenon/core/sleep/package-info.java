/**
 * Takes pools, or the whole cluster, to zero nodes and back. {@link sh.tenon.core.sleep.SleepTransitions} says which pools are asleep,
 * and {@link sh.tenon.core.sleep.SleepPlan} what to stop next. Waking is ordinary provisioning.
 */
@NullMarked
package sh.tenon.core.sleep;

import org.jspecify.annotations.NullMarked;
