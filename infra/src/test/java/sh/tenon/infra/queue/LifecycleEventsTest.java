package sh.tenon.infra.queue;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.infra.aws.ScriptedAws;
import sh.tenon.infra.aws.ScriptedAws.Answer;
import tools.jackson.databind.json.JsonMapper;

class LifecycleEventsTest {
    private static final AuditRecord RECORD = AuditRecord.about(
                    List.of(), AuditRecord.Kind.LAUNCH, "pending-pods", "Launching")
            .build();

    private final ScriptedAws aws = new ScriptedAws().on("PutEvents", Answer.json(200, "{'FailedEntryCount':0}"));
    private final LifecycleEvents events = new LifecycleEvents(aws.clients("us-east-1"), "tenon");

    @Test
    void aRequestHoldsTenEvents() {
        events.publish("prod", Collections.nCopies(21, RECORD));

        assertThat(requests()).extracting(List::size).containsExactlyInAnyOrder(10, 10, 1);
    }

    @Test
    void aRequestStaysUnder256Kilobytes() {
        List<String> names = Collections.nCopies(60, "n".repeat(253));
        events.publish(
                "prod",
                Collections.nCopies(
                        10, RECORD.withClaims(names).withNodes(names).withPools(names)));

        assertThat(requests()).flatMap(details -> details).hasSize(10);
        assertThat(requests())
                .allSatisfy(
                        details -> assertThat(String.join("", details).length()).isLessThan(256_000));
    }

    @Test
    void onlyTheEventsThatFailedInsideA200AreSentAgainAndOnlyOnce() {
        aws.on(
                "PutEvents",
                Answer.json(200, "{'FailedEntryCount':1,'Entries':[{'ErrorCode':'InternalFailure'},{'EventId':'a'}]}"));

        assertThatThrownBy(() -> events.publish("prod", List.of(RECORD.withId("first"), RECORD)))
                .isInstanceOf(PortFailure.class);
        assertThat(requests()).hasSize(2);
        assertThat(requests().get(1)).singleElement().asString().contains("first");
    }

    private List<List<String>> requests() {
        return aws.calls().stream()
                .map(call -> JsonMapper.shared().readTree(call.get("body")).findValuesAsString("Detail"))
                .toList();
    }
}
