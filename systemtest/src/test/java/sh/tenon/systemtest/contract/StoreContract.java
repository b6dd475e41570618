package sh.tenon.systemtest.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.port.Store;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.PoolHealth;

/** What every {@link Store} promises. */
public abstract class StoreContract {
    private static final Instant NOW = Instant.parse("2026-01-05T12:00:00Z");
    private static final Duration TERM = Duration.ofSeconds(90);

    /** The same empty store throughout one test. */
    protected abstract Store store();

    /** The ids of the records in that store's trail. */
    protected abstract List<String> trail();

    @Test
    void leaseHasOneHolderUntilItsTermEndsOrItIsReleased() {
        Store.Lease first = store().acquire("a", NOW, TERM).orElseThrow();
        assertThat(store().acquire("b", NOW.plus(TERM).minusMillis(1), TERM)).isEmpty();

        Store.Lease second = store().acquire("b", NOW.plus(TERM), TERM).orElseThrow();
        assertThat(second.token()).isGreaterThan(first.token());
        store().release(first);
        assertThat(store().acquire("c", NOW.plus(TERM), TERM))
                .as("after a former holder's release")
                .isEmpty();

        store().release(second);
        assertThat(store().acquire("c", NOW.plus(TERM), TERM).orElseThrow().token())
                .isGreaterThan(second.token());
    }

    @Test
    void theLastCommitReleasesTheLeaseOnlyIfItHolds() {
        Store.Lease lease = store().acquire("a", NOW, TERM).orElseThrow();
        assertThat(store().commitAndRelease(List.of(put("x", 1, 9)), List.of(), lease))
                .isEqualTo(Store.Result.CONFLICT);
        assertThat(store().acquire("b", NOW, TERM)).isEmpty();

        assertThat(store().commitAndRelease(List.of(put("x", 1, 0)), List.of(), lease))
                .isEqualTo(Store.Result.COMMITTED);
        assertThat(store().acquire("b", NOW, TERM)).isPresent();
        assertThat(store().commitAndRelease(List.of(put("x", 2, 1)), List.of(), lease))
                .isEqualTo(Store.Result.LEASE_LOST);
        assertThat(store().acquire("c", NOW, TERM)).isEmpty();
    }

    @Test
    void formerHolderCommitsNothingEvenOnceTheLeaseIsFreeAgain() {
        Store.Lease former = store().acquire("a", NOW, TERM).orElseThrow();
        assertThat(store().commit(List.of(put("x", 1, 0)), List.of(), former)).isEqualTo(Store.Result.COMMITTED);
        store().release(store().acquire("b", NOW.plus(TERM), TERM).orElseThrow());

        assertThat(store().commit(List.of(put("x", 2, 1)), List.of(entry("late")), former))
                .isEqualTo(Store.Result.LEASE_LOST);
        assertThat(store().commit(List.of(put("x", 2, 9)), List.of(), former)).isEqualTo(Store.Result.LEASE_LOST);
        assertThat(store().items()).containsExactly(new Store.Stored(health("x", 1), 1));
        assertThat(trail()).isEmpty();
    }

    @Test
    void writeHoldsOnlyAtTheExpectedVersion() {
        String key = health("x", 0).key();
        assertThat(commit(put("x", 1, 1))).isEqualTo(Store.Result.CONFLICT);
        assertThat(commit(put("x", 1, 0))).isEqualTo(Store.Result.COMMITTED);
        assertThat(commit(put("x", 2, 0))).isEqualTo(Store.Result.CONFLICT);
        assertThat(commit(put("x", 2, 1))).isEqualTo(Store.Result.COMMITTED);
        assertThat(commit(new Store.Write(key, null, 1))).isEqualTo(Store.Result.CONFLICT);
        assertThat(store().item(key)).contains(new Store.Stored(health("x", 2), 2));
        assertThat(commit(new Store.Write(key, null, 2))).isEqualTo(Store.Result.COMMITTED);
        assertThat(store().item(key)).isEmpty();
        assertThat(commit(new Store.Write(key, null, 0))).isEqualTo(Store.Result.COMMITTED);
    }

    @Test
    void writesAndRecordsAreStoredTogetherOrNotAtAll() {
        assertThat(store().commit(List.of(put("x", 1, 0), put("y", 1, 7)), List.of(entry("refused")), null))
                .isEqualTo(Store.Result.CONFLICT);
        assertThat(store().items()).isEmpty();

        assertThat(store().commit(List.of(put("x", 1, 0), put("y", 1, 0)), List.of(entry("kept")), null))
                .isEqualTo(Store.Result.COMMITTED);
        assertThat(store().items()).hasSize(2);
        assertThat(trail()).containsExactly("kept");
    }

    @Test
    void commitThatIsTooLargeOrWritesAnItemTwiceIsRefused() {
        List<Store.Write> max = IntStream.range(0, Store.MAX_COMMIT_SIZE)
                .mapToObj(i -> put("p" + i, 0, 0))
                .toList();
        assertThatThrownBy(() -> store().commit(max, List.of(entry("over")), null))
                .isInstanceOf(IllegalArgumentException.class);
        assertThatThrownBy(() -> commit(put("x", 1, 0), put("x", 2, 0))).isInstanceOf(PortFailure.class);
        assertThat(store().items()).isEmpty();
    }

    private Store.Result commit(Store.Write... writes) {
        return store().commit(List.of(writes), List.of(), null);
    }

    private static Store.Write put(String pool, int failures, long expectedVersion) {
        return new Store.Write(health(pool, failures).key(), health(pool, failures), expectedVersion);
    }

    private static PoolHealth health(String pool, int failures) {
        return PoolHealth.fresh(pool).withFailures(failures);
    }

    private static AuditRecord entry(String id) {
        return AuditRecord.about(List.of(), AuditRecord.Kind.WARNING, "test", "A record")
                .id(id)
                .at(Instant.now())
                .build();
    }
}
