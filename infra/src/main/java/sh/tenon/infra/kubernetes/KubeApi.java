package sh.tenon.infra.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.http.AsyncBody;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLEncoder;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.port.PortFailure;
import sh.tenon.infra.Gzip;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/**
 * JSON over HTTPS to one API server. fabric8 supplies configuration, TLS and transport; its object model is left out,
 * because binding a pod to it costs far more than reading the few fields that matter.
 *
 * <p>A call is sent once more after a 401, with a new token, and after a broken connection, which is what a frozen
 * execution environment wakes up to. That is safe because each of Tenon's writes carries a precondition or sets absolute values.
 */
public final class KubeApi implements AutoCloseable {
    /** Where a cluster answers, as {@code DescribeCluster} gives it: the certificate authority is base64 of PEM. */
    public record Endpoint(String url, String certificateAuthority) {}

    static final JsonMapper JSON = JsonMapper.shared();
    static final String PLAIN = "application/json";

    private static final int THROTTLED_REPEATS = 3;
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(3);
    private static final Duration READ_TIMEOUT = Duration.ofSeconds(8);
    /** Longer than an admission webhook's default of 10 s, so that a dead one is reported as the refusal it is. */
    private static final Duration WRITE_TIMEOUT = Duration.ofSeconds(12);

    /** An address and how to be let in there: with the token, or without one by what the configuration holds. */
    public record SignIn(Config config, @Nullable EksToken token) {
        public static SignIn eks(Endpoint endpoint, EksToken token) {
            Config config = Config.empty();
            config.setMasterUrl(endpoint.url());
            config.setCaCertData(endpoint.certificateAuthority());
            return new SignIn(config, token);
        }
    }

    private record Link(
            HttpClient client, String url, @Nullable EksToken token) {}

    private final Supplier<SignIn> signIn;
    private @Nullable Link link;

    private KubeApi(Supplier<SignIn> signIn) {
        this.signIn = signIn;
    }

    /** The supplier is asked at the first call, and again after a failed one: the name may be a new cluster's. */
    public static KubeApi signingIn(Supplier<SignIn> signIn) {
        return new KubeApi(signIn);
    }

    public static KubeApi eks(Supplier<Endpoint> endpoint, EksToken token) {
        return signingIn(() -> SignIn.eks(endpoint.get(), token));
    }

    /** With the address and credentials of a kubeconfig. */
    public static KubeApi of(Config config) {
        return signingIn(() -> new SignIn(config, null));
    }

    public static ObjectNode object() {
        return JSON.createObjectNode();
    }

    /** The path with one more query parameter. */
    public static String with(String path, String parameter, String value) {
        return path + (path.contains("?") ? "&" : "?") + parameter + "=" + URLEncoder.encode(value, UTF_8);
    }

    /** Empty if RBAC forbids the read, as it does a new kind until {@code tenon connect} has been run again. */
    static <T> Optional<T> ifAllowed(Supplier<T> read) {
        try {
            return Optional.of(read.get());
        } catch (PortFailure e) {
            if (e.kind() == PortFailure.Kind.DENIED) return Optional.empty();
            throw e;
        }
    }

    /** As {@link #ifAllowed}, and empty too if the server does not know the kind. */
    static <T> Optional<List<T>> ifServed(ListWatchCache<T> kind) {
        try {
            return ifAllowed(kind::read);
        } catch (PortFailure e) {
            if (ApiResponse.isNotFound(e)) return Optional.empty();
            throw e;
        }
    }

    public ApiResponse get(String path) {
        return send("GET", path, PLAIN, null);
    }

    /** Empty if there is no such object. */
    public Optional<JsonNode> find(String path) {
        ApiResponse reply = get(path);
        return reply.notFound() ? Optional.empty() : Optional.of(reply.json());
    }

    /** Every object of a collection, less its managed fields; none if the server does not know the kind. */
    public List<JsonNode> list(String path) {
        if (get(with(path, "limit", "1")).notFound()) return List.of();
        return new ListWatchCache<JsonNode>(this, path, object -> object).read();
    }

    public ApiResponse create(String path, JsonNode object) {
        return send("POST", path, PLAIN, object);
    }

    /** Server-side apply: fields that Tenon set earlier and no longer names are removed. */
    public ApiResponse apply(String path, JsonNode object) {
        return send(
                "PATCH",
                with(with(path, "fieldManager", "tenon"), "force", "true"),
                "application/apply-patch+yaml",
                object);
    }

    public ApiResponse merge(String path, JsonNode patch) {
        return send("PATCH", path, "application/merge-patch+json", patch);
    }

    /** A JSON patch, whose tests are its preconditions. */
    ApiResponse patch(String path, JsonNode operations) {
        return send("PATCH", path, "application/json-patch+json", operations);
    }

    public ApiResponse delete(String path, JsonNode options) {
        return send("DELETE", path, PLAIN, options);
    }

    /**
     * Hands over each event of a watch until one is the last that is wanted.
     *
     * @return false if the watch was refused, broke or ended first
     */
    boolean watch(String path, Predicate<JsonNode> last, Duration timeout) {
        Link current = link();
        var events = new WatchStream(last);
        AsyncBody body = null;
        try {
            HttpResponse<AsyncBody> response = current.client()
                    .consumeBytes(request(current, path).forStreaming().build(), events)
                    .get(timeout.toMillis(), TimeUnit.MILLISECONDS);
            body = response.body();
            return response.isSuccessful() && events.follow(body, timeout);
        } catch (ExecutionException | TimeoutException e) {
            return false;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        } finally {
            if (body != null) body.cancel();
        }
    }

    @Override
    public synchronized void close() {
        if (link != null) link.client().close();
        link = null;
    }

    private ApiResponse send(String method, String path, String contentType, @Nullable JsonNode body) {
        int throttled = 0;
        String call = method + " " + path.split("\\?", 2)[0];
        Duration timeout = body == null ? READ_TIMEOUT : WRITE_TIMEOUT;
        for (boolean first = true; ; first = false) {
            Link current = link();
            HttpRequest.Builder request = request(current, path).timeout(timeout.toMillis(), TimeUnit.MILLISECONDS);
            // The server compresses only replies of over 128 KB.
            if (body == null) request.header("Accept-Encoding", "gzip");
            else request.method(method, contentType, body.toString());
            CompletableFuture<HttpResponse<byte[]>> pending = current.client().sendAsync(request.build(), byte[].class);
            try {
                HttpResponse<byte[]> response = pending.get(timeout.toMillis(), TimeUnit.MILLISECONDS);
                if (response.code() == 401 && current.token() != null) {
                    current.token().discard();
                    if (first) continue;
                }
                // An eviction's 429 is a budget's answer, and is not about to change.
                if (response.code() == 429
                        && !path.endsWith("/eviction")
                        && throttled++ < THROTTLED_REPEATS
                        && waitedOut(response)) continue;
                return new ApiResponse(call, response.code(), decoded(response));
            } catch (ExecutionException | TimeoutException | IOException e) {
                pending.cancel(true);
                forget(current);
                Throwable cause = requireNonNullElse(e.getCause(), e);
                boolean slow = cause instanceof TimeoutException || cause instanceof HttpTimeoutException;
                if (first && !slow) continue;
                throw new PortFailure(
                        PortFailure.Kind.UNREACHABLE,
                        "Kubernetes %s: %s from %s".formatted(call, slow ? "no answer in time" : cause, current.url()),
                        cause);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new PortFailure(PortFailure.Kind.UNREACHABLE, "Kubernetes " + call + ": interrupted", e);
            }
        }
    }

    private static byte[] decoded(HttpResponse<byte[]> response) throws IOException {
        byte[] body = requireNonNullElse(response.body(), new byte[0]);
        if (!"gzip".equals(response.header("Content-Encoding"))) return body;
        try (InputStream in = Gzip.open(body)) {
            return in.readAllBytes();
        }
    }

    /** Priority and fairness turns a call away before it has any effect, and says when to come back. */
    private static boolean waitedOut(HttpResponse<?> throttled) throws InterruptedException {
        String seconds = throttled.header("Retry-After");
        if (seconds == null) return false;
        if (!seconds.equals("0")) TimeUnit.SECONDS.sleep(1);
        return true;
    }

    private HttpRequest.Builder request(Link current, String path) {
        HttpRequest.Builder request = current.client()
                .newHttpRequestBuilder()
                .uri(current.url() + path)
                .header("Accept", PLAIN);
        return current.token() == null
                ? request
                : request.header("Authorization", "Bearer " + current.token().get());
    }

    private synchronized Link link() {
        if (link == null) {
            SignIn found = signIn.get();
            Config config = found.config();
            config.setConnectionTimeout((int) CONNECT_TIMEOUT.toMillis());
            config.setRequestRetryBackoffLimit(0);
            // One stalled HTTP/2 connection would stall every call that shares it.
            config.setHttp2Disable(true);
            config.setUserAgent("tenon");
            try {
                link = new Link(
                        new JdkHttpClientFactory().newBuilder(config).build(),
                        config.getMasterUrl().replaceAll("/+$", ""),
                        found.token());
            } catch (KubernetesClientException e) {
                throw new PortFailure(
                        PortFailure.Kind.UNREACHABLE,
                        "Kubernetes: the certificates for %s cannot be used: %s"
                                .formatted(
                                        config.getMasterUrl(),
                                        requireNonNullElse(e.getCause(), e).getMessage()),
                        e);
            }
        }
        return link;
    }

    /** Calls beside the failed one may still be using the client, so it is left to the garbage collector. */
    private synchronized void forget(Link failed) {
        if (failed.equals(link)) link = null;
    }
}
