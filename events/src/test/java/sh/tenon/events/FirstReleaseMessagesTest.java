package sh.tenon.events;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Messages wait in the queues across an upgrade and a rollback. These are the first release's: never edit them. */
class FirstReleaseMessagesTest {
    private static final Instant AT = Instant.parse("2026-01-27T01:43:21.250Z");
    private static final Message.Pass PASS = new Message.Pass("prod", AT, true);
    private static final Message.Drain DRAIN = new Message.Drain("prod", "default-x7k2p");
    private static final InstanceNotice NOTICE =
            new InstanceNotice(InstanceNotice.Kind.SPOT_INTERRUPTION, "i-0123456789abcdef0", AT, 2);

    private static final String PASS_TEXT = """
            {"type":"pass","cluster":"prod","notBefore":"2026-01-27T01:43:21.250Z","hinted":true}""";
    private static final String DRAIN_TEXT = """
            {"type":"drain","cluster":"prod","claim":"default-x7k2p"}""";
    private static final String NOTICE_TEXT = """
            {"type":"notice","kind":"SPOT_INTERRUPTION","instanceId":"i-0123456789abcdef0","at":"2026-01-27T01:43:21.250Z","attempt":2}""";

    @Test
    void areReadAsTheyWereAndWithFieldsThatALaterVersionAdds() {
        Map.of(PASS_TEXT, PASS, DRAIN_TEXT, DRAIN, NOTICE_TEXT, new Message.Notices(List.of(NOTICE)))
                .forEach((text, message) -> {
                    assertThat(Messages.parse(text)).isEqualTo(message);
                    assertThat(Messages.parse("{\"added\":{\"type\":[1]}," + text.substring(1)))
                            .isEqualTo(message);
                });
    }

    @Test
    void theirFieldsAreStillWritten() {
        Map.of(PASS_TEXT, Messages.write(PASS), DRAIN_TEXT, Messages.write(DRAIN), NOTICE_TEXT, Messages.write(NOTICE))
                .forEach((first, now) -> assertThat(Json.parse(now).properties())
                        .containsAll(Json.parse(first).properties()));
    }
}
