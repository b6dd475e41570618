package sh.tenon.systemtest.contract;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.core.Digest;
import sh.tenon.core.cost.CostHour;
import sh.tenon.core.cost.CostLine;
import sh.tenon.core.cost.CostOwner;
import sh.tenon.core.cost.CostReport;
import sh.tenon.core.cost.Grouping;
import sh.tenon.core.cost.Period;
import sh.tenon.core.cost.Savings;
import sh.tenon.core.port.Store;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.PodRef;
import sh.tenon.infra.dynamo.AuditQuery;
import sh.tenon.infra.dynamo.AuditQueryBuilder;
import sh.tenon.infra.dynamo.AuditTrail;
import sh.tenon.infra.dynamo.CostHistory;
import sh.tenon.infra.dynamo.DynamoStore;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestLab;

/** The store's contract, and the trail's queries, on the emulator's DynamoDB. Each test has a cluster of its own. */
@ExtendWith(SharedLab.class)
class DynamoStoreIT extends StoreContract {
    private static final AuditQuery ALL = AuditQueryBuilder.builder().build();

    private Store store;
    private AuditTrail trail;
    private CostHistory costs;

    @BeforeEach
    void open(TestLab lab) {
        String cluster = "contract-" + UUID.randomUUID();
        store = new DynamoStore(lab.aws().clients(), lab.outputs().get("TableName"), cluster, Duration.ofDays(36_500));
        trail = new AuditTrail(lab.aws().clients(), lab.outputs().get("TableName"), cluster);
        costs = new CostHistory(lab.aws().clients(), lab.outputs().get("TableName"), cluster, InstantSource.system());
    }

    @Override
    protected Store store() {
        return store;
    }

    @Override
    protected List<String> trail() {
        return trail.find(ALL).map(AuditRecord::id).toList();
    }

    @Test
    void findsAPodAmongManyAndPagesBothWays() {
        Instant start = Instant.parse("2026-03-01T00:00:00Z");
        List<AuditRecord> records = IntStream.range(0, 120)
                .mapToObj(n -> AuditRecord.about(List.of(), AuditRecord.Kind.LAUNCH, "test", "record")
                        .id(Digest.of("id" + n, 32))
                        .at(start.plusSeconds(n))
                        .pools(List.of("default"))
                        .pods(IntStream.range(0, n % 40 == 0 ? 2000 : 0)
                                .mapToObj(pod -> new PodRef("shop/web-" + n + "x" + pod, "shop/web", null))
                                .toList())
                        .build())
                .toList();
        store.commit(List.of(), records.subList(0, 60), null);
        store.commit(List.of(), records.subList(60, 120), null);

        assertThat(trail.find(ALL.withPod("shop/web-40x1999"))).containsExactly(records.get(40));
        assertThat(trail.find(ALL.withPool("default"))).containsExactlyElementsOf(records);
        assertThat(trail.find(ALL.withUntil(start.plusSeconds(50)).withNewestFirst(true))
                        .limit(2))
                .containsExactly(records.get(49), records.get(48));
    }

    @Test
    void readsTheArchivedHoursOfAPeriodAndEachOnce() {
        Instant start = Instant.parse("2025-03-01T00:00:00Z");
        var idle = new CostLine(CostOwner.nobody(CostOwner.Kind.IDLE, "default", "spot"), 1, 0);
        List<CostHour> hours = IntStream.range(0, 30)
                .mapToObj(n -> new Period(start.plusSeconds(3600L * n), start.plusSeconds(3600L * (n + 1))))
                .map(period -> new CostHour(period, List.of(idle), Savings.NONE, List.of()))
                .toList();
        store.archive(hours);
        store.archive(hours.subList(0, 5));

        CostReport report =
                costs.report(start.plusSeconds(3600), start.plusSeconds(3600L * 28), Grouping.parse("pool"));

        assertThat(report.total()).isEqualTo(27);
        assertThat(report.noData()).isEmpty();
        assertThat(store.items()).isEmpty();
    }
}
