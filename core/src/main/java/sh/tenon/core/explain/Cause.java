package sh.tenon.core.explain;

/**
 * One reason that things are as they are.
 *
 * @param code a short label for scripts, such as {@code quota}
 * @param fix empty if there is nothing to do
 */
public record Cause(String code, String cause, String fix) {}
