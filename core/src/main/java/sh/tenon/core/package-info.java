/** What every subject shares. Like all of Tenon's Java, it is internal and may change in any release. */
@NullMarked
package sh.tenon.core;

import org.jspecify.annotations.NullMarked;
