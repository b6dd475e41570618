package sh.tenon.infra.aws;

import static java.util.Objects.requireNonNullElse;

import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import sh.tenon.core.port.PortFailure;
import software.amazon.awssdk.awscore.exception.AwsServiceException;
import software.amazon.awssdk.core.exception.SdkException;

/** Turns the SDK's exceptions into {@link PortFailure}s. */
public final class AwsCalls {
    private static final Set<String> DENIALS =
            Set.of("AccessDenied", "AccessDeniedException", "UnauthorizedOperation", "AuthFailure");

    private AwsCalls() {}

    /** @param action as IAM names it, such as {@code ec2:DescribeSubnets} */
    public static <T> T call(String action, Supplier<T> request) {
        try {
            return request.get();
        } catch (SdkException | UncheckedIOException e) {
            throw failure(action, e);
        }
    }

    /** Empty if the service answers with one of the codes that mean "there is no such thing". */
    public static <T> Optional<T> find(String action, Supplier<T> request, String... absentCodes) {
        try {
            return Optional.of(call(action, request));
        } catch (PortFailure e) {
            if (List.of(absentCodes).contains(code(e))) return Optional.empty();
            throw e;
        }
    }

    public static PortFailure failure(String action, RuntimeException cause) {
        if (!(cause instanceof AwsServiceException refusal)) {
            return new PortFailure(PortFailure.Kind.UNREACHABLE, action + ": " + cause.getMessage(), cause);
        }
        String code = code(refusal);
        String said = refusal.awsErrorDetails() == null
                ? null
                : refusal.awsErrorDetails().errorMessage();
        String message = "%s: %s%s"
                .formatted(
                        action,
                        code.isEmpty() ? "HTTP " + refusal.statusCode() : code,
                        said == null ? "" : ": " + said);
        return new PortFailure(kind(refusal, code), message, refusal);
    }

    /** The service's error code in an SDK exception or in the failure made from one; empty if it gave none. */
    public static String code(Throwable error) {
        Throwable cause = error instanceof PortFailure ? error.getCause() : error;
        return cause instanceof AwsServiceException refusal && refusal.awsErrorDetails() != null
                ? requireNonNullElse(refusal.awsErrorDetails().errorCode(), "")
                : "";
    }

    private static PortFailure.Kind kind(AwsServiceException refusal, String code) {
        if (refusal.isThrottlingException()) return PortFailure.Kind.THROTTLED;
        if (refusal.statusCode() >= 500) return PortFailure.Kind.UNREACHABLE;
        if (DENIALS.contains(code) || refusal.statusCode() == 403) return PortFailure.Kind.DENIED;
        return PortFailure.Kind.REFUSED;
    }
}
