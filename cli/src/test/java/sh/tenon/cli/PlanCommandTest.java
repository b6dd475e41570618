package sh.tenon.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static sh.tenon.cli.ManifestText.CLASS;
import static sh.tenon.cli.ManifestText.deployment;
import static sh.tenon.cli.ManifestText.pool;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class PlanCommandTest {
    private static final String ON_DEMAND = CLASS + pool("on-demand");
    private static final double DISK = 20 * 0.08 / 730;

    @Test
    void printsTheFieldsOfTheContract() {
        Run run = plan(ON_DEMAND + deployment("web", 3, "1") + deployment("db", 1, "80"), "json");
        JsonNode plan = run.json();
        JsonNode node = plan.path("nodes").path(0);
        assertThat(run.err()).isEmpty();
        assertThat(plan.path("nodes")).hasSize(1);
        assertThat(Stream.of("name", "nodePool", "instanceType", "capacityType", "hourlyPrice")
                        .map(field -> node.path(field).asString()))
                .containsExactly("default-1", "default", "m5.xlarge", "on-demand", "0.192");
        assertThat(node.path("zone").asString()).startsWith("us-east-1");
        assertThat(node.path("pods"))
                .extracting(JsonNode::asString)
                .containsExactly("shop/web-0", "shop/web-1", "shop/web-2");
        assertThat(plan.at("/unschedulable/0/pod").asString()).isEqualTo("shop/db-0");
        assertThat(plan.at("/unschedulable/0/reason").asString()).contains("80");
        assertThat(plan.path("hourlyCost").asDouble())
                .isCloseTo(0.192 + DISK, within(1e-6))
                .isBetween(
                        plan.path("lowerBoundHourlyCost").asDouble(),
                        plan.path("firstFitHourlyCost").asDouble());
        assertThat(plan.path("solveMillis").isIntegralNumber()).isTrue();
        assertThat(plan.path("spotPricesModelled").asBoolean()).isFalse();
    }

    @Test
    void showsATableWithTheCostBesideItsYardsticks() {
        assertThat(plan(ON_DEMAND + deployment("web", 3, "1") + deployment("db", 2, "80"), "table")
                        .out())
                .containsPattern("default-1 +m5.xlarge +us-east-1. +on-demand +0.1942 +3 +77% +0% +shop/web x3")
                .containsPattern("shop/db +2 +.*80")
                .contains("1 node for 3 pods: $0.1942 an hour, $141.76 a month", "First fit", "Lower bound")
                .doesNotContain("modelled");
    }

    @ParameterizedTest
    @CsvSource({
        "table, Spot prices are modelled",
        "html, Spot prices are modelled",
        "json, '\"spotPricesModelled\": true'"
    })
    void saysThatSpotPricesAreModelled(String format, String words) {
        assertThat(plan(CLASS + pool("spot") + deployment("web", 1, "1"), format)
                        .out())
                .contains(words);
    }

    @Test
    void refusesAStaticPoolLargerThanAnyCluster() {
        for (String command : List.of("plan", "simulate")) {
            assertThat(Run.withInput(ON_DEMAND + "  replicas: 2000000000\n", command, "-f", "-")
                            .exits(1)
                            .err())
                    .contains("2000000000 replicas");
        }
    }

    @Test
    void reservationsTooLargeToAddUpLeaveNoRoom() {
        String greedy = CLASS + "  kubelet: {kubeReserved: {memory: 7Ei}, systemReserved: {memory: 7Ei}}\n";
        assertThat(plan(greedy + pool("on-demand") + deployment("web", 1, "1"), "json")
                        .json()
                        .path("nodes"))
                .isEmpty();
    }

    @Test
    void chargesWhatTheUserSaysTheyPay() {
        String terms =
                "metadata: {name: default, annotations: {tenon.sh/discounts: m5=50, tenon.sh/node-hourly-cost: '0.01'}}";
        JsonNode plan = plan(
                        CLASS
                                + pool("on-demand").replace("metadata: {name: default}", terms)
                                + deployment("web", 1, "1"),
                        "json")
                .json();
        assertThat(plan.at("/nodes/0/hourlyPrice").asDouble()).isEqualTo(0.096);
        assertThat(plan.path("hourlyCost").asDouble()).isCloseTo(0.048 + 0.01 + DISK, within(1e-6));
    }

    @Test
    void leavesRoomForDaemonSetsWithoutListingThem() {
        String agent = deployment("agent", 1, "1500m").replace("Deployment", "DaemonSet");
        JsonNode node = plan(ON_DEMAND + agent + deployment("web", 1, "1"), "json")
                .json()
                .at("/nodes/0");
        assertThat(node.path("instanceType").asString()).isEqualTo("m5.xlarge");
        assertThat(node.path("pods")).hasSize(1);
    }

    @Test
    void buysHeadroomWithoutListingItAsPods() {
        String headroom =
                "metadata: {name: default, annotations: {tenon.sh/headroom: '[{pods: 3, resources: {cpu: 1}}]'}}";
        JsonNode node = plan(CLASS + pool("on-demand").replace("metadata: {name: default}", headroom), "json")
                .json()
                .at("/nodes/0");
        assertThat(node.path("instanceType").asString()).isEqualTo("m5.xlarge");
        assertThat(node.path("pods")).isEmpty();
    }

    @Test
    void givesAStaticPoolItsReplicasAndNoMore() {
        JsonNode plan = plan(ON_DEMAND + "  replicas: 2\n" + deployment("web", 3, "1"), "json")
                .json();
        assertThat(plan.path("nodes"))
                .extracting(node -> node.path("pods").size())
                .containsExactly(1, 1);
        assertThat(plan.path("unschedulable")).hasSize(1);
        assertThat(plan.path("placements")).isEmpty();
    }

    @Test
    void saysWhatItAssumesOfAMissingClassAndWhenThereIsNoPool() {
        Run classless = plan(pool("on-demand") + deployment("web", 1, "1"), "json");
        assertThat(classless.err()).contains("as if the EC2NodeClass default were al2023@latest");
        assertThat(classless.json().path("nodes")).hasSize(1);
        Run poolless = plan(deployment("web", 1, "1"), "json");
        assertThat(poolless.err()).contains("no NodePool");
        assertThat(poolless.json().path("unschedulable")).hasSize(1);
    }

    @Test
    void keepsNamesAsTextInThePage() {
        assertThat(plan(ON_DEMAND + deployment("<script>alert(1)</script>", 1, "1"), "html")
                        .out())
                .contains("&lt;script&gt;alert")
                .doesNotContain("<script>alert");
    }

    @Test
    void printsNoPlanForBadInputOrUsage() {
        Run invalid = Run.withInput(ON_DEMAND + deployment("web", 1, "lots"), "plan", "-f", "-", "-o", "json")
                .exits(1);
        assertThat(invalid.out()).isEmpty();
        assertThat(invalid.err()).contains("<stdin>:28: error: Deployment web").doesNotContain("Exception");
        assertThat(Run.withInput(ON_DEMAND, "plan", "-f", "-", "--catalog", "nowhere.json")
                        .exits(1)
                        .err())
                .contains("nowhere.json");
        assertThat(Run.tenon("plan").exits(2).err()).contains("-f");
    }

    private static Run plan(String manifests, String format) {
        return Run.withInput(manifests, "plan", "-f", "-", "-o", format).exits(0);
    }
}
