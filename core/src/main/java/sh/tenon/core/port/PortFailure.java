package sh.tenon.core.port;

import org.jspecify.annotations.Nullable;

/** A call to the outside that did not succeed. The message names the call and the cause, and holds no secret. */
public final class PortFailure extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public enum Kind {
        /** A timeout, a broken connection or a server error. A write may have taken effect. */
        UNREACHABLE,
        THROTTLED,
        /** IAM or RBAC does not allow it. */
        DENIED,
        /** The service, or an admission webhook in the cluster, turned it down. */
        REFUSED
    }

    private final Kind kind;

    public PortFailure(Kind kind, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.kind = kind;
    }

    public PortFailure(Kind kind, String message) {
        this(kind, message, null);
    }

    public Kind kind() {
        return kind;
    }
}
