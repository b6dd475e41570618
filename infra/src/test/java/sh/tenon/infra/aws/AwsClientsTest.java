package sh.tenon.infra.aws;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import sh.tenon.core.port.PortFailure;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.services.ec2.Ec2Client;
import software.amazon.awssdk.utils.IoUtils;

class AwsClientsTest {
    private final AtomicInteger requests = new AtomicInteger();

    @Test
    void aRequestWithoutRetriesIsNotSentAgainWhenItsConnectionBreaks() throws IOException {
        assertThat(afterABrokenConnection(AwsClients::ec2WithoutRetries))
                .isInstanceOfSatisfying(
                        PortFailure.class,
                        failure -> assertThat(failure.kind()).isEqualTo(PortFailure.Kind.UNREACHABLE));
        assertThat(requests).hasValue(2);
    }

    @Test
    void anyOtherIs() throws IOException {
        assertThat(afterABrokenConnection(AwsClients::ec2)).isNull();
        assertThat(requests).hasValue(3);
    }

    @Test
    void anHttpsCallGoesThroughTheProxyThatTheEnvironmentNames() throws Exception {
        try (var proxy = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            var java = new ProcessBuilder(
                    Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                    "-XX:TieredStopAtLevel=1",
                    "-cp",
                    System.getProperty("java.class.path"),
                    Caller.class.getName());
            java.environment()
                    .keySet()
                    .removeIf(name -> name.toLowerCase(Locale.ROOT).endsWith("_proxy"));
            java.environment().put("HTTPS_PROXY", "http://127.0.0.1:" + proxy.getLocalPort());
            Process caller = java.redirectError(ProcessBuilder.Redirect.DISCARD).start();
            // A caller that goes round the proxy ends by itself, and that ends the wait.
            var unused = caller.onExit().thenRun(() -> IoUtils.closeQuietlyV2(proxy, null));
            try (Socket call = proxy.accept()) {
                assertThat(new String(call.getInputStream().readNBytes(20), UTF_8))
                        .isEqualTo("CONNECT 127.0.0.1:9 ");
            } finally {
                caller.destroyForcibly();
            }
        }
    }

    static final class Caller {
        public static void main(String[] arguments) {
            at("https://127.0.0.1:9").sts().getCallerIdentity();
        }
    }

    private static AwsClients at(String url) {
        return AwsClients.at(URI.create(url), "us-east-1", () -> AwsBasicCredentials.create("testing", "testing"));
    }

    /** The server answers every request but the second, on which it hangs up. */
    private Throwable afterABrokenConnection(Function<AwsClients, Ec2Client> client) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            try (exchange) {
                exchange.getRequestBody().readAllBytes();
                if (requests.incrementAndGet() == 2) return;
                byte[] reply = "<Response/>".getBytes(UTF_8);
                exchange.sendResponseHeaders(200, reply.length);
                exchange.getResponseBody().write(reply);
            }
        });
        server.start();
        try {
            Ec2Client ec2 =
                    client.apply(at("http://127.0.0.1:" + server.getAddress().getPort()));
            ec2.createFleet(request -> request.clientToken("first"));
            return catchThrowable(() ->
                    AwsCalls.call("ec2:CreateFleet", () -> ec2.createFleet(request -> request.clientToken("second"))));
        } finally {
            server.stop(0);
        }
    }
}
