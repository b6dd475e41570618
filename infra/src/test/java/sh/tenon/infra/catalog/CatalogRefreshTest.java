package sh.tenon.infra.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.catalog.InstanceType;
import sh.tenon.core.port.PortFailure;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.aws.ScriptedAws;
import sh.tenon.infra.aws.ScriptedAws.Answer;
import tools.jackson.databind.node.ObjectNode;

class CatalogRefreshTest {
    private static final String ZONE = "eu-west-1a";
    private static final Answer DENIED = Answer.ec2Error(403, "UnauthorizedOperation", "no");

    private final ScriptedAws aws = sellingThreeTypes();
    private final AwsClients clients = aws.clients("eu-west-1");
    private Instant now = Instant.parse("2026-12-01T00:00:00Z");
    private final CatalogStorage storage = new MemoryStorage();

    static ScriptedAws sellingThreeTypes() {
        return new ScriptedAws()
                .on(
                        "DescribeInstanceTypes",
                        Answer.ec2("<instanceTypeSet>" + hardware("m5.large", "x86_64") + hardware("m9z.large", "arm64")
                                + hardware("mac1.metal", "x86_64_mac") + "</instanceTypeSet>"))
                .on(
                        "DescribeInstanceTypeOfferings",
                        Answer.ec2(Stream.of("m5.large", "m9z.large", "mac1.metal")
                                .map(type -> "<item><instanceType>%s</instanceType><location>%s</location></item>"
                                        .formatted(type, ZONE))
                                .collect(Collectors.joining(
                                        "", "<instanceTypeOfferingSet>", "</instanceTypeOfferingSet>"))))
                .on(
                        "DescribeSpotPriceHistory",
                        Answer.ec2("<spotPriceHistorySet>" + quote("0.04", "02") + quote("0.09", "01")
                                + "</spotPriceHistorySet>"))
                .on(
                        "GetProducts",
                        call -> call.get("body").contains("NextToken")
                                ? page("m9z.large", "0.15", null)
                                : page("m5.large", "0.107", "more"));
    }

    @Test
    void storesTheRegionsTypesWithListAndLatestSpotPrices() {
        Catalog catalog = refresh();
        assertThat(catalog.types()).extracting(InstanceType::onDemandPrice).containsExactly(0.107, 0.15);
        assertThat(catalog.types()).extracting(InstanceType::spotPrices).containsExactly(Map.of(ZONE, 0.04), Map.of());
        assertThat(catalog.spotModelled()).isFalse();
        assertThat(catalog.notes()).isEmpty();
        assertThat(new StoredCatalog(clients, storage, () -> now).get()).isEqualTo(catalog);
        assertThat(aws.calls("GetProducts").get(0).get("authorization")).contains("/eu-central-1/pricing/aws4_request");
        assertThat(aws.calls("GetProducts").get(0).get("body")).contains("eu-west-1");
    }

    @Test
    void asksAgainForAPageOfPricesThatWasThrottled() {
        var failed = new AtomicBoolean();
        aws.on(
                "GetProducts",
                call -> failed.getAndSet(true)
                        ? page("m5.large", "0.107", null)
                        : Answer.json(400, "{'__type':'ThrottlingException'}"));

        assertThat(refresh().type("m5.large").orElseThrow().onDemandPrice()).isEqualTo(0.107);
    }

    @Test
    void keepsTheLastGoodPricesAndSaysSo() {
        Catalog good = refresh();
        aws.on("GetProducts", Answer.TIMEOUT).on("DescribeSpotPriceHistory", DENIED);
        for (int day = 0; day < 2; day++) {
            now = now.plus(Duration.ofDays(1));
            Catalog kept = refresh();
            assertThat(kept.types()).isEqualTo(good.types());
            assertThat(kept.notes()).hasSize(2).allMatch(note -> note.contains("last good"));
        }
    }

    @Test
    void fallsBackToBundledPricesAndPricesUnknownTypesHigh() {
        aws.on("GetProducts", Answer.json(500, "{}")).on("DescribeSpotPriceHistory", DENIED);
        Catalog catalog = refresh();
        assertThat(catalog.types())
                .extracting(InstanceType::onDemandPrice)
                .satisfiesExactly(
                        bundled -> assertThat(bundled).isEqualTo(0.096),
                        estimate -> assertThat(estimate).isBetween(0.12, 0.1201));
        assertThat(catalog.spotModelled()).isTrue();
        assertThat(String.join("\n", catalog.notes())).contains("bundled", "HTTP 500", "no known price", "modelled");
    }

    @Test
    void storesNothingWithoutTheTypes() {
        aws.on("DescribeInstanceTypes", DENIED);
        assertThatThrownBy(this::refresh).isInstanceOf(PortFailure.class);
        assertThat(storage.load()).isEmpty();
    }

    @Test
    void servesTheBundledTypesInThisRegionsZonesUntilTheFirstRefresh() {
        var catalogs = new StoredCatalog(clients, storage, () -> now);
        Catalog early = catalogs.get();
        assertThat(early.zones()).containsExactly(ZONE);
        assertThat(early.notes()).singleElement().asString().contains("not been refreshed");
        Catalog fresh = refresh();
        now = now.plusSeconds(60);
        Catalog loaded = catalogs.get();
        assertThat(loaded).isEqualTo(fresh);
        now = now.plusSeconds(600);
        assertThat(catalogs.get()).isSameAs(loaded);
    }

    private Catalog refresh() {
        return new CatalogRefresh(clients, storage, () -> now).run();
    }

    private static String hardware(String name, String arch) {
        return ("<item><instanceType>%s</instanceType><processorInfo><supportedArchitectures><item>%s</item></supportedArchitectures></processorInfo>"
                        + "<vCpuInfo><defaultVCpus>2</defaultVCpus></vCpuInfo><memoryInfo><sizeInMiB>8192</sizeInMiB></memoryInfo><networkInfo>"
                        + "<maximumNetworkInterfaces>3</maximumNetworkInterfaces><ipv4AddressesPerInterface>10</ipv4AddressesPerInterface></networkInfo></item>")
                .formatted(name, arch);
    }

    private static String quote(String price, String day) {
        return "<item><instanceType>m5.large</instanceType><availabilityZone>%s</availabilityZone><spotPrice>%s</spotPrice><timestamp>2026-11-%sT00:00:00Z</timestamp></item>"
                .formatted(ZONE, price, day);
    }

    private static Answer page(String type, String price, String nextToken) {
        ObjectNode page = CatalogFile.JSON.createObjectNode().put("NextToken", nextToken);
        page.putArray("PriceList").add(product(type, price));
        return new Answer(200, page.toString());
    }

    static String product(String type, String price) {
        return "{'product':{'attributes':{'instanceType':'%s'}},'terms':{'Reserved':{'a':{'priceDimensions':{'b':{'pricePerUnit':{'USD':'0.01'}}}}},'OnDemand':{'a':{'priceDimensions':{'b':{'pricePerUnit':{'USD':'%s'}}}}}}}"
                .formatted(type, price)
                .replace('\'', '"');
    }
}
