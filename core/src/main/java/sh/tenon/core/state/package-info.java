/**
 * What Tenon remembers between passes. These records are the stored format: a field may be added, and one that has been
 * released is never renamed or given another meaning without a migration.
 */
@NullMarked
package sh.tenon.core.state;

import org.jspecify.annotations.NullMarked;
