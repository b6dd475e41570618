/** Keeps the hourly totals of cost, from the claims and from a sample of the pods each minute. */
@NullMarked
package sh.tenon.core.cost.metering;

import org.jspecify.annotations.NullMarked;
