package sh.tenon.core.cluster;

import org.jspecify.annotations.Nullable;

/**
 * A pod's toleration.
 *
 * @param key empty for every key
 * @param value null for the {@code Exists} operator
 * @param effect null for every effect
 */
public record Toleration(String key, @Nullable String value, Taint.@Nullable Effect effect) {
    public static final Toleration EVERYTHING = new Toleration("", null, null);

    public boolean tolerates(Taint taint) {
        return (effect == null || effect == taint.effect())
                && (key.isEmpty() || key.equals(taint.key()))
                && (value == null || value.equals(taint.value()));
    }
}
