package sh.tenon.functions;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.port.Store;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.events.Message;
import sh.tenon.events.Messages;
import sh.tenon.functions.consumer.Dependencies;
import sh.tenon.functions.consumer.WorkQueueConsumer;
import sh.tenon.functions.priming.PrimingStubServer;
import sh.tenon.functions.telemetry.Telemetry;
import sh.tenon.infra.kubernetes.ApiPaths;
import sh.tenon.infra.stack.StackClusters;

/** One stack, the real adapters, and sandboxes that can each keep only a few of its clusters. */
@Tag("slow")
class FiftyClustersTest {
    private static final Pattern CLUSTER = Pattern.compile("cluster-\\d+");
    private static final int CLUSTERS = 50;
    private static final int SANDBOXES = 3;
    private static final int PASSES_A_CLUSTER = 3;
    private static final int PODS = 100;
    private static final int MAX_OBJECTS = 20 * PODS;

    private static final String ONE_TYPE = """
            <r><instanceTypeOfferingSet><item><instanceType>m5.large</instanceType><location>us-east-1a</location></item>
            </instanceTypeOfferingSet></r>""";

    private final HandlerHarness bench = new HandlerHarness();
    private final Map<String, Integer> launches = new ConcurrentHashMap<>();

    /** Without TLS, whose hundreds of handshakes would be most of the test's time. */
    private HttpServer apiServers;

    @BeforeEach
    void listen() throws IOException {
        // The first server of a JVM fixes this for all, the backdrop included.
        System.setProperty("sun.net.httpserver.nodelay", "true");
        apiServers = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    }

    @AfterEach
    void stop() {
        apiServers.stop(0);
    }

    @Test
    void eachGetsItsOneNodeWhereverItsPassesLandAndNoCacheOutgrowsItsBound() throws Exception {
        List<String> names =
                IntStream.range(0, CLUSTERS).mapToObj(n -> "cluster-" + n).toList();
        var random = new Random(1);
        try (var stubServer = new PrimingStubServer(this::stage)) {
            var dependencies = new Dependencies(
                    stubServer.clients(),
                    bench.dependencies.stack(),
                    Telemetry.Metrics.ALARMS,
                    /* prometheus= */ false,
                    () -> bench.now,
                    bench.log);
            List<StackClusters> sandboxes = IntStream.range(0, SANDBOXES)
                    .mapToObj(n -> StackClusters.forPasses(
                            dependencies.aws(), dependencies.stack(), dependencies.clock(), MAX_OBJECTS))
                    .toList();
            List<WorkQueueConsumer> functions = sandboxes.stream()
                    .map(clusters -> WorkQueueConsumer.of(dependencies, clusters))
                    .toList();
            var held = new ArrayList<Long>();

            for (int round = 0; round < PASSES_A_CLUSTER; round++) {
                bench.now = bench.now.plusSeconds(2);
                var waiting = new ArrayList<>(names);
                while (!waiting.isEmpty()) {
                    String[] batch = IntStream.range(0, Math.min(waiting.size(), 1 + random.nextInt(10)))
                            .mapToObj(n -> waiting.remove(random.nextInt(waiting.size())))
                            .map(name -> Messages.write(new Message.Pass(name, bench.now, false)))
                            .toArray(String[]::new);
                    int execution = random.nextInt(SANDBOXES);
                    functions.get(execution).answer(HandlerHarness.batch(batch), () -> Duration.ofSeconds(90));
                    held.add(sandboxes.get(execution).cachedObjects());
                }
            }

            assertThat(bench.lines())
                    .filteredOn(line -> line.path("message").asString().equals("pass"))
                    .hasSize(CLUSTERS * PASSES_A_CLUSTER)
                    .allMatch(line -> line.path("outcome").asString().equals("done"));
            assertThat(launches)
                    .containsOnlyKeys(names)
                    .allSatisfy((name, count) -> assertThat(count).isOne());
            for (String name : names) {
                Store store = sandboxes.get(0).connect(name).orElseThrow().store();
                assertThat(new StoredState(store.items().stream()
                                        .map(Store.Stored::item)
                                        .toList())
                                .all(NodeClaim.class))
                        .flatMap(NodeClaim::podReservations)
                        .extracting(NodeClaim.PodReservation::pod)
                        .containsExactly("default/pod-of-" + name);
            }
            assertThat(held)
                    .allMatch(objects -> objects <= MAX_OBJECTS)
                    .anyMatch(objects -> objects > MAX_OBJECTS - 2 * PODS);
            functions.forEach(WorkQueueConsumer::close);
        }
    }

    private PrimingStubServer.Replies stage(PrimingStubServer.Replies canned) {
        apiServers.createContext("/", exchange -> {
            try (exchange) {
                URI uri = exchange.getRequestURI();
                byte[] reply = reply(canned, uri.getPath(), uri, "").getBytes(UTF_8);
                exchange.sendResponseHeaders(200, reply.length);
                exchange.getResponseBody().write(reply);
            }
        });
        apiServers.start();
        return (name, uri, body) -> reply(canned, name, uri, body);
    }

    /** The canned cluster under each name, with an address of its own, a pending pod of its own and some that run. */
    private String reply(PrimingStubServer.Replies canned, String name, URI uri, String body) {
        if (name.equals("DescribeInstanceTypeOfferings")) return ONE_TYPE;
        Matcher named = CLUSTER.matcher(name + " " + body);
        if (!named.find()) return canned.to(name, uri, body);
        String cluster = named.group();
        if (name.equals("DescribeInstances")) return "<r/>";
        if (name.equals("CreateFleet")) launches.merge(cluster, 1, Integer::sum);
        if (name.equals("GetParameter")) {
            return canned.to(name, uri, body)
                    .replace("clusters/priming", "clusters/" + cluster)
                    .replace("priming", bench.dependencies.stack().name());
        }
        if (name.startsWith("/clusters/")) {
            return canned.to(name.replace(cluster, "priming"), uri, body)
                    .replace("priming", cluster)
                    .replaceFirst(
                            "https://[\\d.:]+",
                            "http://127.0.0.1:" + apiServers.getAddress().getPort() + "/" + cluster);
        }
        String path = name.replace("/" + cluster, "");
        String reply = canned.to(path, uri, body);
        if (!path.equals(ApiPaths.PODS)) return reply;
        String running =
                IntStream.range(1, PODS).mapToObj(n -> """
                        {"metadata": {"name": "p%d", "uid": "p%1$d", "resourceVersion": "1"}, "spec": {"nodeName": "other"}},""".formatted(n)).collect(Collectors.joining());
        return reply.replace("web-a", "pod-of-" + cluster).replace("\"items\":[", "\"items\":[" + running);
    }
}
