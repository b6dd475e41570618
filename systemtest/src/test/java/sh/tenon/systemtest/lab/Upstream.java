package sh.tenon.systemtest.lab;

import java.net.URI;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Assumptions;

/** The emulator that {@code -Dtenon.lab.endpoint} names: a URL, or {@code localstack} to start one in host mode. */
public final class Upstream {
    public static final String PROPERTY = "tenon.lab.endpoint";

    /** It ends with the JVM. */
    private static LocalStack started;

    private Upstream() {}

    public static Optional<URI> endpoint() {
        return Optional.ofNullable(System.getProperty(PROPERTY))
                .map(named -> named.equals("localstack") ? localStack().endpoint() : url(named));
    }

    /** Starts it at the first call. */
    public static synchronized LocalStack localStack() {
        if (started == null) {
            TestTools.orSkip(TestTools::localStack, Assumptions::abort);
            started = LocalStack.start(SharedLab.HOME.resolve("systemtest/target/localstack"));
        }
        return started;
    }

    public static synchronized Optional<LocalStack> started() {
        return Optional.ofNullable(started);
    }

    private static URI url(String text) {
        if (!text.matches("https?://[^/\\s]+/?"))
            throw new IllegalArgumentException(
                    "-D%s is '%s'; give localstack, or a URL such as http://127.0.0.1:4566".formatted(PROPERTY, text));
        return URI.create(text);
    }

    /** Points a tool at the emulator, and at nothing else. */
    public static Map<String, String> environment(URI endpoint) {
        return Map.of(
                "AWS_ENDPOINT_URL", endpoint.toString(),
                "AWS_REGION", "us-east-1",
                "AWS_DEFAULT_REGION", "us-east-1",
                "AWS_ACCESS_KEY_ID", "testing",
                "AWS_SECRET_ACCESS_KEY", "testing",
                "AWS_EC2_METADATA_DISABLED", "true");
    }
}
