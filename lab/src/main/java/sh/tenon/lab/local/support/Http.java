package sh.tenon.lab.local.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.Executors;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** The JDK's HTTP server on loopback, with a thread for each request. */
public final class Http {
    private static final int BACKLOG = 256;

    static {
        // Otherwise every reply waits 40 ms for an acknowledgement of its headers.
        System.setProperty("sun.net.httpserver.nodelay", "true");
    }

    private Http() {}

    public static HttpServer serve(int port, @Nullable SSLContext tls, HttpHandler handler) {
        try {
            HttpServer server;
            if (tls == null) {
                server = HttpServer.create(Loopback.address(port), BACKLOG);
            } else {
                HttpsServer secure = HttpsServer.create(Loopback.address(port), BACKLOG);
                secure.setHttpsConfigurator(new HttpsConfigurator(tls));
                server = secure;
            }
            server.createContext("/", handler);
            server.setExecutor(Executors.newCachedThreadPool(Background.threads("http")));
            server.start();
            return server;
        } catch (IOException e) {
            throw new LabFailure("cannot listen on port " + port, e);
        }
    }

    public static void reply(HttpExchange exchange, int status, String json) throws IOException {
        reply(exchange, status, Map.of("Content-Type", "application/json"), json.getBytes(UTF_8));
    }

    public static void reply(HttpExchange exchange, int status, Map<String, String> headers, byte[] body)
            throws IOException {
        try (exchange) {
            headers.forEach(exchange.getResponseHeaders()::set);
            exchange.sendResponseHeaders(status, body.length == 0 ? -1 : body.length);
            exchange.getResponseBody().write(body);
        }
    }
}
