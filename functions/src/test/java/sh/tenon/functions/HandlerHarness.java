package sh.tenon.functions;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.Supplier;
import sh.tenon.functions.consumer.Dependencies;
import sh.tenon.functions.telemetry.JsonLog;
import sh.tenon.functions.telemetry.Telemetry;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.stack.StackResources;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.http.AbortableInputStream;
import software.amazon.awssdk.http.ExecutableHttpRequest;
import software.amazon.awssdk.http.HttpExecuteRequest;
import software.amazon.awssdk.http.HttpExecuteResponse;
import software.amazon.awssdk.http.SdkHttpClient;
import software.amazon.awssdk.http.SdkHttpResponse;
import software.amazon.awssdk.utils.Md5Utils;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** A function's wiring with no network: it notes each request and log line, and its clock stands still. */
final class HandlerHarness implements SdkHttpClient {
    static final JsonMapper JSON = JsonMapper.shared();
    static final Supplier<Duration> A_MINUTE = () -> Duration.ofMinutes(1);

    private final List<Map.Entry<String, JsonNode>> requests = new CopyOnWriteArrayList<>();
    private final ByteArrayOutputStream logged = new ByteArrayOutputStream();
    /** By action. A reply with a {@code __type} is an error. */
    final Map<String, Function<JsonNode, String>> replies = new ConcurrentHashMap<>();

    volatile Instant now = Instant.parse("2026-03-01T00:00:00.010Z");
    final JsonLog log = new JsonLog(new PrintStream(logged, true, UTF_8), () -> now);
    final Dependencies dependencies = new Dependencies(
            AwsClients.at(URI.create("http://127.0.0.1:9"), "us-east-1", () -> AwsBasicCredentials.create("a", "b"))
                    .over(this),
            new StackResources("tenon", "table", "work.fifo", "events", Duration.ofDays(1)),
            Telemetry.Metrics.ALARMS,
            /* prometheus= */ false,
            () -> now,
            log);

    HandlerHarness() {
        replies.put(
                "SendMessage",
                request -> "{\"MD5OfMessageBody\":\"%s\"}"
                        .formatted(HexFormat.of()
                                .formatHex(Md5Utils.computeMD5Hash(
                                        request.path("MessageBody").asString().getBytes(UTF_8)))));
    }

    /** Messages are named m0, m1 and so on. */
    static byte[] batch(String... bodies) {
        ObjectNode event = JSON.createObjectNode();
        ArrayNode records = event.putArray("Records");
        for (int n = 0; n < bodies.length; n++)
            records.addObject()
                    .put("messageId", "m" + n)
                    .put("receiptHandle", "r" + n)
                    .put("body", bodies[n]);
        return event.toString().getBytes(UTF_8);
    }

    static List<String> failed(String reply) {
        return JSON.readTree(reply).required("batchItemFailures").findValuesAsString("itemIdentifier");
    }

    List<JsonNode> requests(String action) {
        return requests.stream()
                .filter(request -> request.getKey().equals(action))
                .map(Map.Entry::getValue)
                .toList();
    }

    List<JsonNode> lines() {
        return logged.toString(UTF_8).lines().map(JSON::readTree).toList();
    }

    @Override
    public ExecutableHttpRequest prepareRequest(HttpExecuteRequest request) {
        String target =
                request.httpRequest().firstMatchingHeader("X-Amz-Target").orElseThrow();
        String action = target.substring(target.indexOf('.') + 1);
        JsonNode body =
                JSON.readTree(request.contentStreamProvider().orElseThrow().newStream());
        return new ExecutableHttpRequest() {
            @Override
            public HttpExecuteResponse call() {
                requests.add(Map.entry(action, body));
                String reply = replies.getOrDefault(action, any -> "{}").apply(body);
                return HttpExecuteResponse.builder()
                        .response(SdkHttpResponse.builder()
                                .statusCode(reply.contains("__type") ? 400 : 200)
                                .build())
                        .responseBody(AbortableInputStream.create(new ByteArrayInputStream(reply.getBytes(UTF_8))))
                        .build();
            }

            @Override
            public void abort() {}
        };
    }

    @Override
    public void close() {}
}
