package sh.tenon.infra.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.sun.net.httpserver.HttpServer;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import sh.tenon.infra.Gzip;

/** A loopback server that gives scripted answers in turn, for what a real API server cannot be made to do on cue. */
final class FakeServer implements AutoCloseable {
    record Call(String method, String uri, String authorization, String body) {}

    private record Answer(int code, String body) {}

    final List<Call> calls = new CopyOnWriteArrayList<>();
    private final Deque<Answer> answers = new java.util.concurrent.ConcurrentLinkedDeque<>();
    private volatile Answer usual = new Answer(201, "{}");
    private final HttpServer server;

    /** Sent with each 429. */
    volatile String retryAfter;

    volatile boolean compresses;
    final AtomicInteger bytesSent = new AtomicInteger();

    FakeServer() {
        try {
            server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        server.createContext("/", exchange -> {
            calls.add(new Call(
                    exchange.getRequestMethod(),
                    exchange.getRequestURI().toString(),
                    exchange.getRequestHeaders().getFirst("Authorization"),
                    new String(exchange.getRequestBody().readAllBytes(), UTF_8)));
            Answer answer = requireNonNullElse(answers.poll(), usual);
            byte[] body = answer.body().getBytes(UTF_8);
            if (compresses && "gzip".equals(exchange.getRequestHeaders().getFirst("Accept-Encoding"))) {
                exchange.getResponseHeaders().set("Content-Encoding", "gzip");
                body = Gzip.pack(body);
            }
            bytesSent.addAndGet(body.length);
            if (answer.code() == 429 && retryAfter != null)
                exchange.getResponseHeaders().set("Retry-After", retryAfter);
            // On a connection that is kept, each body would wait 40 ms for the acknowledgement of its headers.
            exchange.getResponseHeaders().set("Connection", "close");
            exchange.sendResponseHeaders(answer.code(), body.length == 0 ? -1 : body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        server.start();
    }

    FakeServer then(int code, String body) {
        answers.add(new Answer(code, body.replace('\'', '"')));
        return this;
    }

    /** The answer once the script has run out. */
    FakeServer always(String body) {
        usual = new Answer(200, body);
        return this;
    }

    Config config() {
        Config config = Config.empty();
        config.setMasterUrl("http://127.0.0.1:" + server.getAddress().getPort());
        return config;
    }

    KubeApi api() {
        return KubeApi.of(config());
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
