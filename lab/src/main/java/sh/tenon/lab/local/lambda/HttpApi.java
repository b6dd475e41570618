package sh.tenon.lab.local.lambda;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.URI;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.function.BooleanSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import sh.tenon.lab.local.support.Http;
import sh.tenon.lab.local.support.Json;
import sh.tenon.lab.local.support.LabFailure;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Stands in for the HTTP APIs, at one address: TLS, their routes and throttles, and events in payload format 2.0. */
public final class HttpApi implements AutoCloseable {
    private static final int LAMBDA_PAYLOAD_BYTES = 6 << 20;
    private static final Pattern VARIABLE = Pattern.compile("\\{(\\w+)}");

    /** The one route of an API. */
    static final class Route {
        private final HostedFunction function;
        private final String method;
        private final String path;
        private final Pattern pattern;
        private final double burst;
        private final double perSecond;
        private double tokens;
        private long countedAt = System.nanoTime();

        Route(HostedFunction function, JsonNode api) {
            this.function = function;
            JsonNode event = function.events("HttpApi").get(0);
            method = Json.text(event, "/Method");
            path = Json.text(event, "/Path");
            pattern = Pattern.compile(VARIABLE.matcher(path).replaceAll("(?<$1>[^/]+)"));
            burst = api.at("/Properties/DefaultRouteSettings/ThrottlingBurstLimit")
                    .asDouble();
            perSecond = api.at("/Properties/DefaultRouteSettings/ThrottlingRateLimit")
                    .asDouble();
            tokens = burst;
        }

        private synchronized boolean admit() {
            long now = System.nanoTime();
            tokens = Math.min(burst, tokens + (now - countedAt) / 1e9 * perSecond);
            countedAt = now;
            if (tokens < 1) {
                return false;
            }
            tokens--;
            return true;
        }
    }

    private final URI url;
    private final SSLContext tls;
    private final List<Route> routes;
    private final BooleanSupplier duplicating;
    private final HttpServer server;
    private volatile boolean reachable;

    /** It starts unreachable. */
    HttpApi(URI url, SSLContext tls, List<Route> routes, BooleanSupplier duplicating) {
        this.url = url;
        this.tls = tls;
        this.routes = routes;
        this.duplicating = duplicating;
        server = Http.serve(url.getPort(), tls, this::handle);
    }

    public URI url() {
        return url;
    }

    public SSLContext tls() {
        return tls;
    }

    /** While it is unreachable, connections are dropped unanswered. */
    public void reachable(boolean on) {
        reachable = on;
    }

    @Override
    public void close() {
        server.stop(0);
    }

    private void handle(HttpExchange exchange) throws IOException {
        byte[] body = exchange.getRequestBody().readAllBytes();
        if (!reachable) {
            exchange.close();
            return;
        }
        for (Route route : routes) {
            Matcher path = route.pattern.matcher(exchange.getRequestURI().getPath());
            if (!path.matches() || !exchange.getRequestMethod().equals(route.method)) continue;
            if (!route.admit()) {
                Http.reply(exchange, 429, "{\"message\":\"Too Many Requests\"}");
            } else if (body.length > LAMBDA_PAYLOAD_BYTES) {
                Http.reply(exchange, 413, "{\"message\":\"Request Entity Too Large\"}");
            } else {
                JsonNode reply = invoke(
                        route.function, event(exchange, route, path, body).toString());
                String text = Json.text(reply, "/body");
                Http.reply(
                        exchange,
                        reply.path("statusCode").asInt(),
                        Json.strings(reply.path("headers")),
                        reply.path("isBase64Encoded").asBoolean(false)
                                ? Base64.getDecoder().decode(text)
                                : text.getBytes(UTF_8));
            }
            return;
        }
        Http.reply(exchange, 404, "{\"message\":\"Not Found\"}");
    }

    private JsonNode invoke(HostedFunction function, String event) {
        try {
            if (duplicating.getAsBoolean()) {
                function.invoke(event);
            }
            return Json.MAPPER.readTree(function.invoke(event));
        } catch (LabFailure notedInItsLog) {
            return Json.of("statusCode", 500, "body", "{\"message\":\"Internal Server Error\"}");
        }
    }

    private static JsonNode event(HttpExchange exchange, Route route, Matcher path, byte[] body) {
        ObjectNode headers = Json.of();
        exchange.getRequestHeaders()
                .forEach((name, values) -> headers.put(name.toLowerCase(Locale.ROOT), String.join(",", values)));
        ObjectNode variables = Json.of();
        VARIABLE.matcher(route.path).results().forEach(name -> variables.put(name.group(1), path.group(name.group(1))));
        boolean text = Json.text(headers, "/content-type").matches("(application/json|text/).*");
        return Json.of(
                "version",
                "2.0",
                "routeKey",
                route.method + " " + route.path,
                "rawPath",
                path.group(),
                "rawQueryString",
                requireNonNullElse(exchange.getRequestURI().getRawQuery(), ""),
                "headers",
                headers,
                "pathParameters",
                variables,
                "requestContext",
                Json.of(
                        "http",
                        Json.of("method", route.method, "path", path.group()),
                        "timeEpoch",
                        Instant.now().toEpochMilli()),
                "body",
                text ? new String(body, UTF_8) : Base64.getEncoder().encodeToString(body),
                "isBase64Encoded",
                !text);
    }
}
