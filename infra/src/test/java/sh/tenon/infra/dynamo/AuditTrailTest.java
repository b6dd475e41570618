package sh.tenon.infra.dynamo;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import sh.tenon.core.Digest;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.AuditRecord.Kind;
import sh.tenon.core.state.PodRef;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;

class AuditTrailTest {
    private static final Instant START = Instant.parse("2026-03-01T00:00:00Z");
    private static final Duration RETENTION = Duration.ofDays(90);
    private static final AuditQuery ALL = AuditQueryBuilder.builder().build();
    private static final List<Kind> KINDS = List.of(Kind.values());

    private final MemoryDynamo dynamo = new MemoryDynamo();
    private final DynamoStore store = new DynamoStore(dynamo.table(), "lab", RETENTION);
    private Instant now = START;
    private final AuditTrail trail = new AuditTrail(dynamo.table(), "lab", () -> now);

    /** Past the first few thousand, a record has only its kind and pool, which keeps a large trail quick to build. */
    private static AuditRecord record(int n, Instant at) {
        if (n >= 5000) {
            return AuditRecord.about(List.of(), KINDS.get(n % KINDS.size()), "test", "")
                    .id(Integer.toHexString(n))
                    .at(at)
                    .pools(List.of("pool-" + n % 7))
                    .build();
        }
        return AuditRecord.about(List.of(), KINDS.get(n % KINDS.size()), "test", "record " + n)
                .id(Digest.of("id" + n, 32))
                .at(at)
                .pools(List.of("pool-" + n % 7))
                .claims(List.of("claim-" + n / 5))
                .nodes(List.of("node-" + n / 5))
                .instances(List.of("i-" + n / 5))
                .pods(List.of(new PodRef("shop/web" + n % 50 + "-" + n / 200, "shop/web" + n % 50, null)))
                .build();
    }

    private static List<PodRef> pods(int count, int endingLength) {
        return IntStream.range(0, count)
                .mapToObj(n -> new PodRef(
                        "shop/web-5d9c7b6f4-" + Digest.of("pod" + n, endingLength),
                        "shop/web",
                        "default-" + Digest.of("n" + n / 30, 5)))
                .toList();
    }

    private void commit(AuditRecord... records) {
        store.commit(List.of(), List.of(records), null);
    }

    private static List<AuditQuery> filters() {
        return List.of(
                ALL.withSince(START.plusMillis(50_500)).withUntil(START.plusMillis(150_250)),
                ALL.withPool("pool-3").withSince(START.plusSeconds(20)).withUntil(START.plusSeconds(900)),
                ALL.withNode("node-77"),
                ALL.withClaim("claim-77"),
                ALL.withInstance("i-77"),
                ALL.withWorkload("shop/web7"),
                ALL.withPod("shop/web7-2"),
                ALL.withKinds(Set.of(Kind.LAUNCH)).withUntil(START.plusSeconds(2000)),
                ALL.withKinds(Set.of(Kind.MOVE, Kind.TERMINATED)).withUntil(START.plusSeconds(600)));
    }

    @Test
    void everyFilterOverAHundredThousandRecordsReadsLittleMoreThanItReturns() {
        List<AuditRecord> all = IntStream.range(0, 100_000)
                .mapToObj(n -> record(n, START.plusMillis(250L * n)))
                .toList();
        var rows = new AuditRows("lab");
        all.forEach(record -> dynamo.store(rows.record(record, RETENTION)));
        for (int from = 0; from < all.size(); from += 4) {
            rows.index(all.subList(from, from + 4), RETENTION).forEach(dynamo::store);
        }

        for (AuditQuery query : filters()) {
            dynamo.rowsRead = 0;
            List<AuditRecord> found = trail.find(query).toList();

            assertThat(found)
                    .as("%s", query)
                    .isNotEmpty()
                    .isEqualTo(all.stream().filter(query::matches).toList());
            // An entry and a record for each, and the rest of the seconds at the two ends.
            assertThat(dynamo.rowsRead).as("%s", query).isLessThanOrEqualTo(2 * found.size() + 16);
        }
        for (AuditQuery query : List.of(ALL, ALL.withPool("pool-3"))) {
            dynamo.rowsRead = 0;
            assertThat(trail.find(query.withNewestFirst(true)).limit(20))
                    .hasSize(20)
                    .isSortedAccordingTo(Comparator.comparing(AuditRecord::at).reversed());
            assertThat(dynamo.rowsRead).isLessThanOrEqualTo(400);
        }
    }

    @Test
    void aNamespaceMatchesTheRecordsThatNameOneOfItsPods() {
        AuditRecord shop = record(0, START);
        PodRef similar = new PodRef("shop-test/web-0", "shop-test/web", null);
        AuditRecord other = record(1, START.plusSeconds(1)).withPods(List.of(similar));
        AuditRecord both = record(2, START.plusSeconds(2))
                .withPods(List.of(similar, shop.pods().get(0)));
        commit(shop, other, both, record(3, START.plusSeconds(3)).withPods(List.of()));

        assertThat(trail.find(ALL.withNamespace("shop"))).containsExactly(shop, both);
        assertThat(trail.find(ALL.withNamespace("shop-test").withPool("pool-1")))
                .containsExactly(other);
    }

    @Test
    void keepsOrderWhenCommitsInterleaveAndBatchesComeBackInPart() {
        dynamo.batchShare = 20;
        List<AuditRecord> all = IntStream.range(0, 600)
                .mapToObj(n -> record(n, START.plusMillis(300L * n)))
                .toList();
        for (int lane = 0; lane < 20; lane++) {
            int offset = lane;
            commit(IntStream.range(0, 30)
                    .mapToObj(n -> all.get(n * 20 + offset))
                    .toArray(AuditRecord[]::new));
        }

        for (AuditQuery query : filters()) {
            var expected = new ArrayList<>(all.stream().filter(query::matches).toList());
            assertThat(trail.find(query)).containsExactlyElementsOf(expected);
            Collections.reverse(expected);
            assertThat(trail.find(query.withNewestFirst(true))).containsExactlyElementsOf(expected);
        }
    }

    @Test
    void storesFiveThousandPodsWholeInFewWritesAndFindsEach() {
        AuditRecord large = record(0, START).withPods(pods(5000, 8));
        commit(large, record(1, START).withPods(pods(6, 7)));

        assertThat(dynamo.requests).isEqualTo(2);
        assertThat(StoredJson.size(new AuditRows("lab").record(large, RETENTION)))
                .isLessThan(100_000);
        assertThat(trail.find(ALL.withPod(large.pods().get(4321).pod()))).containsExactly(large);
        assertThat(trail.find(ALL.withPod("shop/web-5d9c7b6f4-other"))).isEmpty();
    }

    @Test
    void cutsARecordThatCannotFitAndSaysSo() {
        commit(record(0, START).withPods(pods(40_000, 16)));

        AuditRecord kept = trail.find(ALL).findFirst().orElseThrow();
        assertThat(kept.pods()).hasSize(20_000);
        assertThat(kept.details()).containsEntry("podsOmitted", "20000");
    }

    @Test
    void spreadsABurstSoThatNoPartitionTakesMoreThanAThirdOfIt() {
        for (int from = 0; from < 900; from += 45) {
            commit(IntStream.range(from, from + 45)
                    .mapToObj(n -> record(n * 5, START).withKind(Kind.LAUNCHED).withPools(List.of("default")))
                    .toArray(AuditRecord[]::new));
        }

        assertThat(dynamo.partitions.values()).allMatch(partition -> partition.size() <= 300);
        assertThat(dynamo.partitions.get("audit#lab#pool#default")).hasSize(20);
    }

    @Test
    void passesOverEntriesWhoseCommitFailed() {
        dynamo.transactionFailures.add(DynamoStoreTest.cancelled("ConditionalCheckFailed"));
        commit(record(0, START));
        commit(record(1, START));

        assertThat(dynamo.partitions.get("audit#lab#node#node-0")).hasSize(2);
        assertThat(trail.find(ALL.withNode("node-0"))).containsExactly(record(1, START));
    }

    @Test
    void hidesWhatHasExpiredAndGivesEveryRowItsExpiry() {
        commit(record(0, START).withPods(pods(10, 5)));
        now = START.plus(RETENTION);

        assertThat(trail.find(ALL)).isEmpty();
        assertThat(dynamo.partitions.values().stream().flatMap(partition -> partition.values().stream()))
                .extracting(row -> row.get("expiresAt"))
                .containsOnly(AttributeValue.fromN("" + now.getEpochSecond()));
    }

    @Test
    void keepsClustersApart() {
        new DynamoStore(dynamo.table(), "other", RETENTION).commit(List.of(), List.of(record(0, START)), null);

        assertThat(trail.find(ALL)).isEmpty();
        assertThat(trail.find(ALL.withNode("node-0"))).isEmpty();
    }

    @Test
    void followsEachRecordOnceEvenIfItIsCommittedLate() {
        Supplier<List<AuditRecord>> follow = trail.follow(ALL);
        commit(record(0, START));
        now = START.plusSeconds(100);
        commit(record(1, now));
        assertThat(follow.get()).containsExactly(record(0, START), record(1, now));

        commit(record(2, now.minusSeconds(20)));
        assertThat(follow.get()).containsExactly(record(2, now.minusSeconds(20)));
        assertThat(follow.get()).isEmpty();
    }

    /** As records have always been written: each names what was known at the time. */
    private static AuditRecord step(int n, Kind kind, List<String> claims, List<String> instances, List<String> nodes) {
        return record(n, START.plusSeconds(100L * n))
                .with()
                .kind(kind)
                .claims(claims)
                .instances(instances)
                .nodes(nodes)
                .build();
    }

    @Test
    void aNodeOrAnInstanceHasTheRecordsFromBeforeItHadAName() {
        AuditRecord launch = step(0, Kind.LAUNCH, List.of("a", "b"), List.of(), List.of());
        AuditRecord launched = step(1, Kind.LAUNCHED, List.of("a"), List.of("i-a"), List.of());
        AuditRecord sibling = step(2, Kind.REGISTERED, List.of("b"), List.of("i-b"), List.of("node-b"));
        AuditRecord joined = step(3, Kind.REGISTERED, List.of("a"), List.of("i-a"), List.of("node-a"));
        AuditRecord move = step(4, Kind.MOVE, List.of("a", "b"), List.of("i-a", "i-b"), List.of("node-a", "node-b"));
        commit(launch, launched, sibling, joined, move);

        for (AuditQuery query : List.of(ALL.withNode("node-a"), ALL.withInstance("i-a"), ALL.withClaim("a"))) {
            assertThat(trail.find(query)).containsExactly(launch, launched, joined, move);
            assertThat(trail.find(query.withKinds(Set.of(Kind.LAUNCH)))).containsExactly(launch);
            assertThat(trail.find(query.withUntil(launched.at()))).containsExactly(launch);
        }
        assertThat(trail.find(ALL.withNode("node-a").withInstance("i-b"))).containsExactly(launch, move);
    }

    @Test
    void followingANodeGivesItsLaunchOnceItHasJoined() {
        Supplier<List<AuditRecord>> follow = trail.follow(ALL.withNode("node-a"));
        AuditRecord launch = step(0, Kind.LAUNCH, List.of("a"), List.of(), List.of());
        AuditRecord joined = step(1, Kind.REGISTERED, List.of("a"), List.of("i-a"), List.of("node-a"));
        commit(launch);
        now = joined.at();
        assertThat(follow.get()).isEmpty();

        commit(joined);
        assertThat(follow.get()).containsExactly(launch, joined);
        assertThat(follow.get()).isEmpty();
    }

    @Test
    void findsNothingInABackwardRange() {
        commit(record(0, START));

        assertThat(trail.find(ALL.withSince(START.plusSeconds(5)).withUntil(START.minusSeconds(5))))
                .isEmpty();
    }
}
