package sh.tenon.infra.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pool.NodeTemplate;

/** The expected values are what Karpenter 1.15.2's {@code NodePool.Hash} gives. */
class NodePoolHashTest {
    private static final NodeTemplate PLAIN = NodeTemplate.of("default");

    @Test
    void isKarpentersForABareTemplate() {
        assertThat(NodePoolHash.of(PLAIN.withExpireAfter(Duration.ofDays(30)))).isEqualTo("6821555240594823858");
        assertThat(NodePoolHash.of(PLAIN.withExpireAfter(null))).isEqualTo("17369979337536258260");
    }

    @Test
    void isKarpentersForAFullOne() {
        var template = new NodeTemplate(
                "default",
                Map.of("team", "shop", "tier", "web"),
                Map.of("a", "b"),
                List.of(
                        new Taint("gpu", "true", Taint.Effect.NO_SCHEDULE),
                        new Taint("b", "", Taint.Effect.NO_EXECUTE)),
                List.of(new Taint("agent", "", Taint.Effect.NO_SCHEDULE)),
                Duration.ofHours(24),
                Duration.ofHours(1));
        assertThat(NodePoolHash.of(template)).isEqualTo("6333665182683229066");
    }
}
