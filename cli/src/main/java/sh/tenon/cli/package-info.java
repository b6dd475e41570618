/** The {@code tenon} command. Each subcommand parses its flags, calls the other modules and prints the result. */
@NullMarked
package sh.tenon.cli;

import org.jspecify.annotations.NullMarked;
