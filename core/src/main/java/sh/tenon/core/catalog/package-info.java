/** What EC2 sells, where, and at what price. */
@NullMarked
package sh.tenon.core.catalog;

import org.jspecify.annotations.NullMarked;
