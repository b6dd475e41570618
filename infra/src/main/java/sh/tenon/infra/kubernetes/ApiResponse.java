package sh.tenon.infra.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.jspecify.annotations.Nullable;
import sh.tenon.core.port.PortFailure;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/**
 * The API server's answer to one call, and what an error in it means.
 *
 * @param call the method and path, for messages
 */
public record ApiResponse(String call, int code, byte[] body) {
    private static final int MAX_MESSAGE = 600;

    public boolean ok() {
        return code / 100 == 2;
    }

    public boolean notFound() {
        return code == 404;
    }

    public boolean conflict() {
        return code == 409;
    }

    /** This reply, if it is a success. */
    public ApiResponse orThrow() {
        if (!ok()) throw failure();
        return this;
    }

    /** The body of a success. */
    public JsonNode json() {
        try {
            return KubeApi.JSON.readTree(orThrow().body);
        } catch (JacksonException e) {
            throw unreadable(e);
        }
    }

    /** Why the call failed, in the server's words. */
    public String message() {
        String text = new String(body, UTF_8).strip();
        try {
            text = KubeApi.JSON.readTree(body).path("message").asString(text);
        } catch (JacksonException fromAProxy) {
            // The text stands as it is.
        }
        return text.length() > MAX_MESSAGE ? text.substring(0, MAX_MESSAGE) + "..." : text;
    }

    PortFailure.Kind kind() {
        return kind(code, message());
    }

    private static PortFailure.Kind kind(int code, String message) {
        boolean admission = message.contains("admission webhook")
                || message.contains("failed calling webhook")
                || message.contains("ValidatingAdmissionPolicy");
        if (admission) return PortFailure.Kind.REFUSED;
        if (code == 401 || (code == 403 && message.contains(" cannot "))) return PortFailure.Kind.DENIED;
        if (code == 429) return PortFailure.Kind.THROTTLED;
        return code >= 500 ? PortFailure.Kind.UNREACHABLE : PortFailure.Kind.REFUSED;
    }

    PortFailure failure() {
        return failure(call, code, message(), null);
    }

    /** What an error from the API server means, with its remedy if it has one. */
    public static PortFailure failure(String call, int code, String message, @Nullable Throwable cause) {
        String fix = message.contains("cannot") && message.contains("User \"tenon:")
                ? ". Tenon's RBAC is missing or older than its code: run `tenon connect` again"
                : "";
        if (code == 401) fix = ". The role may have no access entry; `tenon connect` restores those of the functions";
        return new PortFailure(
                kind(code, message), "Kubernetes %s: %d %s%s".formatted(call, code, message, fix), cause);
    }

    static boolean isNotFound(PortFailure failure) {
        return String.valueOf(failure.getMessage()).matches("(?s)Kubernetes GET \\S+: 404 .*");
    }

    PortFailure unreadable(@Nullable Throwable cause) {
        return new PortFailure(
                PortFailure.Kind.UNREACHABLE,
                "Kubernetes " + call + ": the reply is cut short or is not the JSON expected",
                cause);
    }
}
