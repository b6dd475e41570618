package sh.tenon.functions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.port.Connection;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.port.Registration;
import sh.tenon.core.state.Controls;
import sh.tenon.infra.stack.StackClusters;
import tools.jackson.databind.node.ObjectNode;

/** Here rather than beside the class, because the bench has the canned transport. */
class StackClustersTest {
    private final Bench bench = new Bench();
    private final StackClusters clusters = bench.wiring.clusters();

    private void register(String value) {
        bench.replies.put("GetParameter", request -> {
            ObjectNode reply = Bench.JSON.createObjectNode();
            reply.putObject("Parameter")
                    .put("Name", request.path("Name").asString())
                    .put("Value", value.replace('\'', '"'));
            return reply.toString();
        });
    }

    private Connection connect(String name) {
        return clusters.connect(name).orElseThrow();
    }

    @Test
    void seesAChangedRegistrationAtOnceAndKeepsTheWarmAdapters() {
        register("{'stack':'tenon','mode':'active','steering':true,'maxHourlyCost':''}");
        Connection first = connect("a");
        register("{'stack':'tenon','mode':'observe','steering':false,'maxHourlyCost':'12.5'}");
        Connection second = connect("a");

        assertThat(first.registration()).isEqualTo(Registration.of("tenon", "a"));
        assertThat(second.registration()).isEqualTo(new Registration("tenon", "a", Controls.Mode.OBSERVE, false, 12.5));
        assertThat(second.cluster()).isSameAs(first.cluster());
        assertThat(second.cloud()).isSameAs(first.cloud());
    }

    @Test
    void theRouterReadsARegistrationAgainAfterFiveSeconds() {
        var routers = StackClusters.forRouter(bench.wiring.aws(), bench.wiring.stack(), bench.wiring.clock());
        register("{'stack':'tenon','mode':'active'}");
        assertThat(routers.connect("a")).isPresent();
        register("{'stack':'other','mode':'active'}");

        bench.now = bench.now.plusSeconds(4);
        assertThat(routers.connect("a")).isPresent();
        bench.now = bench.now.plusSeconds(1);
        assertThat(routers.connect("a")).isEmpty();
    }

    @Test
    void doesNotServeAClusterThatIsAnotherStacksOrHasGone() {
        register("{'stack':'tenon','mode':'active'}");
        connect("a");
        register("{'stack':'other','mode':'active'}");
        assertThat(clusters.connect("a")).isEmpty();

        bench.replies.put("GetParameter", request -> "{\"__type\":\"ParameterNotFound\"}");
        assertThat(clusters.connect("a")).isEmpty();
    }

    @Test
    void ridesOutThrottlingAndNotADenial() {
        register("{'stack':'tenon','mode':'active'}");
        Registration known = connect("a").registration();

        bench.replies.put("GetParameter", request -> "{\"__type\":\"ThrottlingException\"}");
        assertThat(connect("a").registration()).isEqualTo(known);

        bench.replies.put("GetParameter", request -> "{\"__type\":\"AccessDeniedException\",\"message\":\"no\"}");
        assertThatThrownBy(() -> connect("a"))
                .isInstanceOfSatisfying(
                        PortFailure.class, failure -> assertThat(failure.kind()).isEqualTo(PortFailure.Kind.DENIED))
                .hasMessage("ssm:GetParameter: AccessDeniedException: no");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "[]",
                "{'stack':'tenon'}",
                "{'stack':'tenon','mode':'asleep'}",
                "{'stack':'tenon','mode':'active','maxHourlyCost':'NaN'}"
            })
    void namesARegistrationThatIsDamaged(String value) {
        register(value);

        assertThatThrownBy(() -> connect("a"))
                .isInstanceOf(PortFailure.class)
                .hasMessageContaining("/tenon/clusters/a");
    }

    @Test
    void ofFiftyClustersKeepsOnlyTheMostRecentlyUsed() {
        register("{'stack':'tenon','mode':'active'}");
        List<Connection> first =
                IntStream.range(0, 50).mapToObj(n -> connect("c" + n)).toList();
        connect("c0");

        clusters.trim();

        assertThat(IntStream.range(0, 50)
                        .filter(n ->
                                connect("c" + n).cluster().equals(first.get(n).cluster())))
                .hasSize(32)
                .contains(0, 49)
                .doesNotContain(1);
    }
}
