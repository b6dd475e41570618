/** Dynamic resource allocation: devices, the claims for them, and how both become amounts that can be added up. */
@NullMarked
package sh.tenon.core.device;

import org.jspecify.annotations.NullMarked;
