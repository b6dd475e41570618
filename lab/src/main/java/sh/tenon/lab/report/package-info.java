/** The self-contained page that {@code -o html} writes. It has no script and loads nothing. */
@NullMarked
package sh.tenon.lab.report;

import org.jspecify.annotations.NullMarked;
