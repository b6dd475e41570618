package sh.tenon.infra.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.PortFailure;
import software.amazon.awssdk.auth.credentials.AwsCredentials;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.regions.Region;

class KubeApiTest {
    @AutoClose
    final FakeServer server = new FakeServer();

    Instant now = Instant.parse("2026-03-01T12:00:00Z");
    AwsCredentials credentials = AwsSessionCredentials.create("AKIDONE", "secret", "session");
    final EksToken token = new EksToken("prod", Region.EU_WEST_1, () -> credentials, () -> now);

    @Test
    void tokenIsAPresignedIdentityCallThatNamesTheCluster() {
        assertThat(token.get()).startsWith("k8s-aws-v1.").doesNotContain("=");
        assertThat(url(token.get()))
                .startsWith("https://sts.eu-west-1.amazonaws.com/?")
                .contains(
                        "Action=GetCallerIdentity",
                        "X-Amz-Date=20260301T120000Z",
                        "X-Amz-Security-Token=session",
                        // As botocore signs the same request.
                        "X-Amz-Signature=e4fc0d86a985818510c938aa70e9d3ccee2fe02f33daa95186d04e5561c1f6ac",
                        "X-Amz-SignedHeaders=host%3Bx-k8s-aws-id",
                        "X-Amz-Credential=AKIDONE%2F20260301%2Feu-west-1%2Fsts");
        assertThat(new EksToken("other", Region.EU_WEST_1, () -> credentials, () -> now).get())
                .isNotEqualTo(token.get());
    }

    @Test
    void tokenIsRenewedBeforeItExpiresAndWithNewCredentials() {
        String first = token.get();
        now = now.plus(Duration.ofMinutes(9));
        assertThat(token.get()).isEqualTo(first);
        now = now.plus(Duration.ofMinutes(1));
        assertThat(url(token.get())).contains("20260301T121000Z");
        credentials = AwsSessionCredentials.create("AKIDTWO", "secret", "session");
        assertThat(url(token.get())).contains("AKIDTWO");
    }

    @Test
    void readsALongListCompressed() {
        String name = "a".repeat(200_000);
        server.compresses = true;
        server.then(200, "{'items':[{'name':'" + name + "'}]}");
        try (KubeApi api = server.api()) {
            assertThat(api.get("/api/v1/pods").json().at("/items/0/name").asString())
                    .isEqualTo(name);
        }
        assertThat(server.bytesSent).hasValueLessThan(name.length() / 10);
    }

    @Test
    void asksForNothingUntilTheFirstCall() {
        var asked = new AtomicInteger();
        KubeApi api = KubeApi.signingIn(() -> {
            asked.incrementAndGet();
            return new KubeApi.SignIn(server.config(), token);
        });
        try (var cluster = new KubernetesCluster(api, () -> now)) {
            KubernetesCluster.prime();
            assertThat(asked).hasValue(0);
            server.then(404, "{}");
            assertThat(cluster.node("a")).isEmpty();
            assertThat(asked).hasValue(1);
        }
    }

    @Test
    void signsAfreshAfterA401AndThenGivesUp() {
        String stale = token.get();
        now = now.plusSeconds(5);
        KubeApi api = KubeApi.signingIn(() -> new KubeApi.SignIn(server.config(), token));
        server.then(401, "{}").then(200, "{}");
        assertThat(api.get("/x").ok()).isTrue();
        assertThat(server.calls)
                .extracting(FakeServer.Call::authorization)
                .containsExactly("Bearer " + stale, "Bearer " + token.get())
                .doesNotHaveDuplicates();

        server.then(401, "{}").then(401, "{}");
        assertThat(api.get("/x").kind()).isEqualTo(PortFailure.Kind.DENIED);
    }

    @Test
    void looksTheEndpointUpAgainWhenItDoesNotAnswer() {
        var gone = new FakeServer();
        var endpoints = new ArrayDeque<>(List.of(gone.config(), server.config()));
        gone.close();
        assertThat(KubeApi.signingIn(() -> new KubeApi.SignIn(endpoints.remove(), null))
                        .get("/x")
                        .ok())
                .isTrue();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            500 | Internal error occurred: failed calling webhook x: no endpoints | REFUSED
            403 | admission webhook x denied the request: you cannot do that      | REFUSED
            403 | nodes is forbidden: User x cannot patch resource                | DENIED
            429 | too many requests                                               | THROTTLED
            503 | etcd is down                                                    | UNREACHABLE
            """)
    void tellsFailuresApartAndSendsEachOnce(int code, String message, PortFailure.Kind kind) {
        server.then(code, "{'message': '" + message + "'}");
        PortFailure failure = server.api().merge("/x", KubeApi.object()).failure();
        assertThat(failure.kind()).isEqualTo(kind);
        assertThat(failure).hasMessageContaining(message);
        assertThat(server.calls).hasSize(1);
    }

    @Test
    void namesTheCommandThatUpdatesOldRbac() {
        byte[] body = "{\"message\": \"pods is forbidden: User \\\"tenon:reconciler\\\" cannot list resource\"}"
                .getBytes(UTF_8);
        assertThat(new ApiResponse("GET /pods", 403, body).failure()).hasMessageContaining("tenon connect");
    }

    @Test
    void eventsAreBoundedPerCallAndNotRepeatedForFiveMinutes() {
        var log = new EventRecorder(server.api(), () -> now);
        var events = new ArrayList<ClusterEvent>();
        for (int i = 0; i < 40; i++)
            events.add(new ClusterEvent("Pod", "shop", "web-" + i, "u" + i, true, "FailedScheduling", "why"));
        events.add(new ClusterEvent("Node", "", "node-a", "u", false, "Registered", "joined"));
        log.record(events);
        assertThat(server.calls)
                .hasSize(EventRecorder.MAX_PER_CALL)
                .anyMatch(call -> call.body().contains("node-a"));
        log.record(events);
        log.record(events);
        assertThat(server.calls).hasSize(events.size());
        now = now.plus(Duration.ofMinutes(5));
        log.record(events.subList(0, 1));
        assertThat(server.calls).hasSize(events.size() + 1);
    }

    private static String url(String token) {
        return new String(Base64.getUrlDecoder().decode(token.substring("k8s-aws-v1.".length())), UTF_8);
    }
}
