package sh.tenon.functions.consumer;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.amazonaws.services.lambda.runtime.events.APIGatewayV2HTTPEvent;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.GZIPOutputStream;
import sh.tenon.core.Digest;
import sh.tenon.core.explain.ControllerHealth;
import sh.tenon.core.metrics.Exposition;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.port.Store;
import sh.tenon.events.HttpEvents;
import sh.tenon.events.MalformedEvent;
import sh.tenon.functions.telemetry.JsonLog;
import sh.tenon.infra.dynamo.DynamoSamples;
import sh.tenon.infra.dynamo.DynamoStore;
import sh.tenon.infra.dynamo.SavedRegistrations;
import sh.tenon.infra.stack.StackResources;

/** Answers Prometheus' scrapes from the table. A call without the token reads nothing, and learns nothing of any cluster. */
public final class PrometheusEndpoint implements FunctionBody {
    /** The stack knows only a hash, which guards nothing if the token can be guessed, or was empty by mistake. */
    private static final Pattern BEARER = Pattern.compile("(?i:Bearer) +(\\S{32,})");

    private static final Pattern CLUSTER = Pattern.compile("[\\w-]{1,100}");

    /** Lambda returns 6 MiB at most, and base64 adds a third. */
    private static final int MAX_BYTES = 4_700_000;

    private final List<String> hashes;
    private final Function<String, Optional<Exposition>> metrics;
    private final JsonLog log;

    /** @param hashes the SHA-256 of each token that is accepted */
    public PrometheusEndpoint(List<String> hashes, Function<String, Optional<Exposition>> metrics, JsonLog log) {
        this.hashes = hashes;
        this.metrics = metrics;
        this.log = log;
    }

    public static PrometheusEndpoint of(Dependencies dependencies, Map<String, String> environment) {
        StackResources stack = dependencies.stack();
        var registrations = new SavedRegistrations(dependencies.aws(), stack.table());
        var samples = new DynamoSamples(dependencies.aws(), stack.table(), dependencies.clock());
        return new PrometheusEndpoint(
                List.of(environment.getOrDefault("TENON_TOKEN_SHA256", "").split(",", -1)),
                cluster -> registrations.find(cluster).map(registration -> {
                    var store = new DynamoStore(dependencies.aws(), stack.table(), cluster, stack.auditRetention());
                    var state = new StoredState(
                            store.items().stream().map(Store.Stored::item).toList());
                    return new Exposition(
                            new ControllerHealth(
                                    registration, state, dependencies.clock().instant()),
                            samples.read(cluster));
                }),
                dependencies.log());
    }

    @Override
    public String answer(byte[] event, Supplier<Duration> timeLeft) {
        try {
            return HttpEvents.request(event).map(this::answer).orElse("{}");
        } catch (MalformedEvent e) {
            return HttpEvents.error(400, "The request is malformed: " + e.getMessage());
        } catch (PortFailure e) {
            log.failure("the metrics could not be read", e, line -> {});
            return HttpEvents.error(503, "Tenon cannot read its table just now");
        }
    }

    /** Refusals are not logged: anyone can cause them, and logs are paid for. */
    private String answer(APIGatewayV2HTTPEvent call) {
        if (!authorized(HttpEvents.header(call, "authorization")))
            return HttpEvents.error(401, "Send the stack's token, of 32 characters or more, as a bearer token");
        String cluster = HttpEvents.pathParameter(call, "cluster");
        Optional<Exposition> found = CLUSTER.matcher(cluster).matches() ? metrics.apply(cluster) : Optional.empty();
        if (found.isEmpty()) return HttpEvents.error(404, "No cluster of that name is connected to this stack");
        boolean gzip = HttpEvents.header(call, "accept-encoding").contains("gzip");
        byte[] body = encode(found.get(), gzip);
        if (body.length > MAX_BYTES)
            return gzip
                    ? HttpEvents.error(500, "The metrics are too large for a Lambda response, even compressed")
                    : HttpEvents.error(
                            406, "The metrics are too large to send uncompressed; send Accept-Encoding: gzip");
        var headers = new TreeMap<>(Map.of("content-type", Exposition.CONTENT_TYPE, "cache-control", "no-store"));
        if (gzip) headers.put("content-encoding", "gzip");
        return HttpEvents.response(200, headers, body);
    }

    private boolean authorized(String header) {
        Matcher bearer = BEARER.matcher(header);
        if (!bearer.matches()) return false;
        byte[] given = Digest.of(bearer.group(1), 64).getBytes(UTF_8);
        return hashes.stream().anyMatch(hash -> MessageDigest.isEqual(given, hash.getBytes(UTF_8)));
    }

    private static byte[] encode(Exposition exposition, boolean gzip) {
        var bytes = new ByteArrayOutputStream();
        try (var out = new PrintWriter(gzip ? new GZIPOutputStream(bytes) : bytes, false, UTF_8)) {
            exposition.text().forEach(out::print);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }
}
