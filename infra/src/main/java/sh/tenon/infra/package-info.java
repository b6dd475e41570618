/** The ports on real services, one package for each subject. */
@NullMarked
package sh.tenon.infra;

import org.jspecify.annotations.NullMarked;
