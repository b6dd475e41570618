/** The AWS clients, and what their failures mean. */
@NullMarked
package sh.tenon.infra.aws;

import org.jspecify.annotations.NullMarked;
