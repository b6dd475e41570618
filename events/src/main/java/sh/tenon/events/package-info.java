/** What arrives at the functions and what they send out, as typed values. */
@NullMarked
package sh.tenon.events;

import org.jspecify.annotations.NullMarked;
