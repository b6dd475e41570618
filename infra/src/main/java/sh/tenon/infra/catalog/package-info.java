/** Where instance types and prices come from: a file, the bundled copy, or AWS. */
@NullMarked
package sh.tenon.infra.catalog;

import org.jspecify.annotations.NullMarked;
