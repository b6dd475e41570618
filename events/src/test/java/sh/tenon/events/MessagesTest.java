package sh.tenon.events;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MessagesTest {
    private static final String INSTANCE = "i-0123456789abcdef0";
    private static final Instant SENT = Instant.parse("2026-01-27T01:43:21Z");

    static byte[] sample(String name) {
        try {
            return Files.readAllBytes(Path.of("samples", name + ".json"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String body(String name) {
        return Delivery.batch(sample(name)).get(0).body();
    }

    @ParameterizedTest
    @CsvSource({
        "spot,SPOT_INTERRUPTION",
        "rebalance,REBALANCE",
        "state-change,STOPPED",
        "reservation,RESERVATION_INTERRUPTION",
        "health,MAINTENANCE"
    })
    void readsEachNoticeWithItsOwnTime(String name, InstanceNotice.Kind kind) {
        assertThat(Messages.parse(body("router-" + name)))
                .isEqualTo(new Message.Notices(List.of(new InstanceNotice(kind, INSTANCE, SENT, 0))));
    }

    @Test
    void tellsSchedulesFromWork() {
        assertThat(Messages.parse(body("router-tick"))).isEqualTo(new Message.Tick());
        assertThat(Delivery.batch(sample("catalog-schedule"))).isEmpty();
        assertThat(WebhookCall.parse(sample("catalog-schedule"))).isEmpty();
    }

    @Test
    void findsInstancesAmongHealthEntitiesByArnOrBareId() {
        String entities =
                "[{\"entityValue\":\"i-0aa\"},{\"entityValue\":\"h-0bb\"},{\"entityValue\":\"i-0cc\",\"status\":\"RESOLVED\"},{},";
        var message = (Message.Notices) Messages.parse(
                body("router-health").replace("\"affectedEntities\":[", "\"affectedEntities\":" + entities));

        assertThat(message.notices()).extracting(InstanceNotice::instanceId).containsExactly("i-0aa", INSTANCE);
    }

    @ParameterizedTest
    @CsvSource({
        "health,\"open\",\"closed\"",
        "health,scheduledChange,issue",
        "health,\"EC2\",\"RDS\"",
        "health,\"false\",\"true\"",
        "state-change,shutting-down,running"
    })
    void findsNothingInEventsThatCallForNothing(String name, String from, String to) {
        assertThat(Messages.parse(body("router-" + name).replace(from, to))).isEqualTo(new Message.Notices(List.of()));
    }

    @Test
    void readsWhatItWrites() {
        var pass = new Message.Pass("lab", SENT.plusMillis(250), true);
        var drain = new Message.Drain("lab", "default-x7k2p");
        var notice = new InstanceNotice(InstanceNotice.Kind.IMPAIRED, INSTANCE, SENT, 3);

        assertThat(Messages.write(pass)).isEqualTo(body("reconciler-pass"));
        assertThat(Messages.parse(Messages.write(pass))).isEqualTo(pass);
        assertThat(Messages.parse(Messages.write(drain))).isEqualTo(drain);
        assertThat(Messages.parse(Messages.write(notice))).isEqualTo(new Message.Notices(List.of(notice)));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''                                                                 | not a JSON object
            []                                                                 | not a JSON object
            {"type":                                                           | not valid JSON
            {"type":"reboot"}                                                  | /type
            {"type":"pass","cluster":"a#b","notBefore":"2026-01-01T00:00:00Z"} | /cluster
            {"type":"pass","cluster":"a","notBefore":"soon"}                   | /notBefore
            {"type":"pass","cluster":"a","notBefore":"+999999999-01-01T00:00:00Z"} | out of range
            {"type":"drain","cluster":"a","claim":7}                           | /claim
            {"source":"aws.s3","detail-type":"Object Created"}                 | /detail-type
            """)
    void namesWhatIsWrong(String body, String cause) {
        assertThatThrownBy(() -> Messages.parse(body))
                .isInstanceOf(MalformedEvent.class)
                .hasMessageContaining(cause);
    }

    @Test
    void listsOnlyTheFailedOfABatch() {
        assertThat(Delivery.failures(List.of(new Delivery("m-2", "r", 1, ""))))
                .isEqualTo("{\"batchItemFailures\":[{\"itemIdentifier\":\"m-2\"}]}");
    }

    @Property(tries = 3000)
    void damagedInputIsReadOrRefusedAndNeverCrashes(@ForAll @IntRange(max = 7) int which, @ForAll long seed) {
        var random = new Random(seed);
        String name = List.of(
                        "router-spot",
                        "router-rebalance",
                        "router-state-change",
                        "router-reservation",
                        "router-health",
                        "router-tick",
                        "reconciler-pass",
                        "webhook-failed-scheduling")
                .get(which);
        boolean webhook = name.startsWith("webhook");
        String whole = webhook
                ? new String(WebhookCall.parse(sample(name)).orElseThrow().body(), UTF_8)
                : body(name);
        List<String> parts = new ArrayList<>(List.of(whole.split("(?<=[:,{\\[])|(?=[,}\\]])")));
        List<String> junk =
                List.of("null", "[]", "{}", "1e999", "-1", "true", "\"\"", "\"\\ud800\"", "[".repeat(2000), "");
        parts.set(random.nextInt(parts.size()), junk.get(random.nextInt(junk.size())));
        String damaged = String.join("", parts);

        Throwable thrown = catchThrowable(() -> {
            if (webhook) AdmissionReview.parse(damaged.getBytes(UTF_8));
            else Messages.parse(damaged);
        });

        if (thrown != null) assertThat(thrown).isInstanceOf(MalformedEvent.class);
    }
}
