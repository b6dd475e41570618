/** Answers for operators, worked out from stored state and the audit trail, so that none needs the API server. */
@NullMarked
package sh.tenon.core.explain;

import org.jspecify.annotations.NullMarked;
