package sh.tenon.core.cluster;

import java.time.Instant;

/**
 * A status condition of a node, a pool or a class.
 *
 * @param status {@code True}, {@code False} or {@code Unknown}
 * @param since the last transition
 */
public record Condition(String type, String status, String reason, String message, Instant since) {
    public static final String READY = "Ready";

    public static Condition holds(String type, Instant since) {
        return new Condition(type, "True", type, "", since);
    }

    public static Condition fails(String type, String reason, String message, Instant since) {
        return new Condition(type, "False", reason, message, since);
    }

    public boolean isTrue() {
        return status.equals("True");
    }
}
