package sh.tenon.core.disruption.method;

import org.jspecify.annotations.Nullable;
import sh.tenon.core.disruption.move.Command;
import sh.tenon.core.pass.Effects;

/**
 * The result of a search for a move.
 *
 * @param move null if none was found
 * @param searched whether any replacement was planned, which uses up the pass's time for searching
 */
public record Decision(Effects effects, @Nullable Command move, boolean searched) {}
