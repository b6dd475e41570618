/** What {@code top} shows, how it is laid out in a window, and the terminal that it draws on. */
@NullMarked
package sh.tenon.cli.top;

import org.jspecify.annotations.NullMarked;
