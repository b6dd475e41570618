package sh.tenon.infra.dynamo;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import org.junit.jupiter.api.Test;

class WebhookSecretsTest {
    private final MemoryDynamo dynamo = new MemoryDynamo();
    private Instant now = Instant.parse("2026-03-01T00:00:00Z");
    private final WebhookSecrets operator = new WebhookSecrets(dynamo.table(), () -> now);
    private final WebhookSecrets function = new WebhookSecrets(dynamo.table(), () -> now);

    @Test
    void aSecretOpensOnlyItsOwnClusterAndIsNotStored() {
        String secret = operator.rotate("a");
        operator.rotate("b");

        assertThat(function.matches("a", secret)).isTrue();
        assertThat(function.matches("b", secret)).isFalse();
        assertThat(function.matches("unknown", "")).isFalse();
        assertThat(dynamo.partitions.toString()).doesNotContain(secret);
    }

    @Test
    void wrongSecretsCostOneReadASecond() {
        operator.rotate("a");
        for (int n = 0; n < 3000; n++, now = now.plusMillis(1))
            assertThat(function.matches("cluster" + n, "wrong")).isFalse();

        assertThat(dynamo.requests).isEqualTo(3);
    }

    @Test
    void aNewSecretWorksWithinASecondAndEndsTheOldOne() {
        String old = operator.rotate("a");
        assertThat(function.matches("a", old)).isTrue();
        String fresh = operator.rotate("a");
        now = now.plusSeconds(1);

        assertThat(function.matches("a", fresh)).isTrue();
        assertThat(function.matches("a", old)).isFalse();
    }

    @Test
    void aReplacedSecretEndsWithinHalfAMinuteEvenIfTheNewOneIsNeverUsed() {
        String old = operator.rotate("a");
        assertThat(function.matches("a", old)).isTrue();
        operator.rotate("a");
        now = now.plusSeconds(30);

        assertThat(function.matches("a", old)).isFalse();
    }
}
