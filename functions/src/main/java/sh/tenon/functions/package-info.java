/** The four Lambda handlers. Each parses its event, calls one use case and reports. */
@NullMarked
package sh.tenon.functions;

import org.jspecify.annotations.NullMarked;
