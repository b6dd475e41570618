package sh.tenon.infra.dynamo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.Digest;
import sh.tenon.core.cost.CostHour;
import sh.tenon.core.cost.CostLine;
import sh.tenon.core.cost.CostOwner;
import sh.tenon.core.cost.CostReport;
import sh.tenon.core.cost.Grouping;
import sh.tenon.core.cost.LineLimit;
import sh.tenon.core.cost.Period;
import sh.tenon.core.cost.Savings;
import sh.tenon.core.port.Store;
import sh.tenon.core.state.cost.CostMeter;

class CostHistoryTest {
    /** {@code -Dtenon.cost.hours=720} makes it a month. */
    private static final int HOURS = Integer.getInteger("tenon.cost.hours", 6);

    private static final Instant START = Instant.parse("2026-03-01T00:00:00Z");
    private static final Duration RETENTION = Duration.ofDays(90);
    private static final int ITEM_LIMIT = 400 * 1024;

    private final MemoryDynamo dynamo = new MemoryDynamo();
    private final DynamoStore store = new DynamoStore(dynamo.table(), "lab", RETENTION);
    private Instant now = at(HOURS + 24);
    private final CostHistory history = new CostHistory(dynamo.table(), "lab", () -> now);

    /** 1,500 workloads on two capacity types, as 1,000 nodes might hold, and pods that each have a name and a label of their own. */
    @ParameterizedTest
    @ValueSource(ints = {0, 20_000})
    void readsOneRowAnHourWhateverTheChurn(int podsAnHour) {
        var random = new Random(1);
        var lines = new ArrayList<CostLine>();
        for (int n = 0; n < 3000; n++)
            lines.add(
                    line("service-" + Digest.of("w" + n / 2, 8), n / 2, n % 2 == 0, random.nextDouble() / 4, Map.of()));
        for (int n = 0; n < podsAnHour; n++)
            lines.add(line(
                    "run-" + Digest.of("p" + n, 16),
                    n,
                    true,
                    random.nextDouble() / 1000,
                    Map.of("run", Digest.of("r" + n, 32))));
        List<CostLine> kept = LineLimit.fit(lines);
        store.archive(
                IntStream.range(0, HOURS).mapToObj(hour -> hour(hour, kept)).toList());

        long started = System.nanoTime();
        CostReport report = history.report(START, at(HOURS), Grouping.parse("label:team"));

        System.out.printf(
                "%d pods an hour: %d lines and %d bytes a row, %d rows read in %d ms%n",
                podsAnHour, kept.size(), largestRow(), dynamo.rowsRead, (System.nanoTime() - started) / 1_000_000);
        assertThat(dynamo.rowsRead).isEqualTo(HOURS);
        assertThat(largestRow()).isLessThan(ITEM_LIMIT / 2);
        assertThat(report.rows())
                .hasSize(20)
                .allSatisfy(row -> assertThat(row.dollars() / HOURS)
                        .isCloseTo(
                                sum(
                                        lines,
                                        owner ->
                                                row.name().equals(owner.labels().get("team"))),
                                within(1e-4)));
        assertThat(sum(kept, owner -> owner.workload().startsWith("service-")))
                .isCloseTo(sum(lines, owner -> owner.workload().startsWith("service-")), within(0.1));
    }

    @Test
    void anHourFitsInAnItemWhateverItsNamesAndLabels() {
        var lines = new ArrayList<CostLine>();
        for (int n = 0; n < 6000; n++) {
            var labels = new HashMap<String, String>();
            for (int label = 0; label < 10; label++)
                labels.put(Digest.of(n + "k" + label, 60), Digest.of(n + "v" + label, 60));
            String name = Digest.of("n" + n, 63);
            lines.add(new CostLine(
                    new CostOwner(CostOwner.Kind.WORKLOAD, "default", "spot", name, name, labels), 0.001 + n / 1e9, 0));
        }

        store.archive(List.of(hour(0, LineLimit.fit(lines))));

        assertThat(largestRow()).isLessThan(ITEM_LIMIT / 2);
        assertThat(history.report(START, at(1), Grouping.parse("pool")).total("default"))
                .isCloseTo(sum(lines, owner -> true), within(1e-6));
    }

    @Test
    void anHourThatWasArchivedByAPassThatThenCrashedCountsOnce() {
        List<CostLine> dollar = List.of(line("web", 0, true, 1, Map.of()));
        store.archive(List.of(hour(0, dollar), hour(1, dollar), hour(2, dollar)));
        var open = new CostHour(new Period(at(1), at(2).minusSeconds(60)), dollar, Savings.NONE, List.of());
        store.commit(
                List.of(new Store.Write(CostMeter.KEY, new CostMeter(open, CostMeter.Baselines.NONE), 0)),
                List.of(),
                null);
        now = at(2).plusSeconds(60);

        CostReport report = history.report(START, now, Grouping.parse("namespace"));

        assertThat(report.total()).isEqualTo(2);
        assertThat(report.period()).isEqualTo(new Period(START, open.period().until()));
        assertThat(report.noData()).isEmpty();
    }

    @Test
    void namesThePeriodsThatAreMissingOrHaveExpired() {
        List<CostLine> dollar = List.of(line("web", 0, true, 1, Map.of()));
        store.archive(List.of(hour(0, dollar), hour(1, dollar), hour(4, dollar), hour(6, dollar)));
        now = at(1).plus(RETENTION);

        CostReport report = history.report(START.plusSeconds(1), at(5).plusSeconds(1), Grouping.parse("namespace"));

        assertThat(report.total()).isEqualTo(2);
        assertThat(report.noData())
                .containsExactly(new Period(at(0), at(1)), new Period(at(2), at(4)), new Period(at(5), at(6)));
    }

    private int largestRow() {
        return dynamo.partitions.get("audit#lab#cost").values().stream()
                .mapToInt(StoredJson::size)
                .max()
                .orElseThrow();
    }

    private static double sum(List<CostLine> lines, Predicate<CostOwner> which) {
        return lines.stream()
                .filter(line -> which.test(line.owner()))
                .mapToDouble(CostLine::dollars)
                .sum();
    }

    private static CostLine line(String name, int number, boolean spot, double dollars, Map<String, String> more) {
        var labels = new TreeMap<>(more);
        labels.putAll(Map.of(
                "team", "team-" + number % 20, "app.kubernetes.io/name", name, "app.kubernetes.io/managed-by", "Helm"));
        var owner = new CostOwner(
                CostOwner.Kind.WORKLOAD, "default", spot ? "spot" : "on-demand", "space-" + number % 100, name, labels);
        return new CostLine(owner, dollars, 0);
    }

    private static CostHour hour(int number, List<CostLine> lines) {
        return new CostHour(new Period(at(number), at(number + 1)), lines, Savings.NONE, List.of());
    }

    private static Instant at(int hour) {
        return START.plus(Duration.ofHours(hour));
    }
}
