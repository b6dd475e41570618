package sh.tenon.cli.lab;

import java.net.URI;
import java.util.Optional;
import sh.tenon.lab.local.LocalStack;

/** The emulator that {@code -Dtenon.lab.endpoint} names: a URL, or {@code localstack} to start one in host mode. */
final class Upstream {
    static final String PROPERTY = "tenon.lab.endpoint";

    /** It ends with the JVM. */
    private static LocalStack started;

    private Upstream() {}

    static Optional<URI> endpoint() {
        return own().map(LocalStack::endpoint)
                .or(() -> Optional.ofNullable(System.getProperty(PROPERTY)).map(Upstream::url));
    }

    static synchronized Optional<LocalStack> own() {
        if (started == null && "localstack".equals(System.getProperty(PROPERTY)))
            started = LocalStack.start(SharedLab.HOME.resolve("cli/target/localstack"));
        return Optional.ofNullable(started);
    }

    private static URI url(String text) {
        if (!text.matches("https?://[^/\\s]+/?"))
            throw new IllegalArgumentException(
                    "-D%s is '%s'; give localstack, or a URL such as http://127.0.0.1:4566".formatted(PROPERTY, text));
        return URI.create(text);
    }
}
