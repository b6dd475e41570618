package sh.tenon.infra.catalog;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import sh.tenon.core.port.PortFailure;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.aws.SignedCall;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.retries.api.BackoffStrategy;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** Linux on-demand prices from the AWS Price List API.  */
record PriceList(AwsClients aws) {
    private static final String ACTION = "pricing:GetProducts";
    private static final int ATTEMPTS = 3;
    private static final BackoffStrategy PAUSE =
            BackoffStrategy.exponentialDelayHalfJitter(Duration.ofMillis(200), Duration.ofSeconds(2));

    /** USD an hour, by type. Never empty, and never a part of the list. */
    Map<String, Double> onDemand() {
        if (aws.region().matches("(cn|us-gov|us-iso.?|eu-isoe|eusc)-.*")) {
            throw new PortFailure(
                    PortFailure.Kind.REFUSED, ACTION + ": there is no price list in USD for " + aws.region());
        }
        var prices = new HashMap<String, Double>();
        try {
            collect(Map.of("tenancy", "Shared"), prices);
            // Some bare-metal types are listed only as dedicated.
            collect(Map.of("tenancy", "Dedicated", "productFamily", "Compute Instance (bare metal)"), prices);
        } catch (IOException | UncheckedIOException | SdkException | JacksonException e) {
            throw new PortFailure(PortFailure.Kind.UNREACHABLE, ACTION + ": " + e.getMessage(), e);
        }
        if (prices.isEmpty())
            throw new PortFailure(PortFailure.Kind.REFUSED, ACTION + ": no prices for " + aws.region());
        return prices;
    }

    private void collect(Map<String, String> terms, Map<String, Double> prices) throws IOException {
        var all = new TreeMap<>(terms);
        all.putAll(Map.of(
                "regionCode",
                aws.region(),
                "operatingSystem",
                "Linux",
                "preInstalledSw",
                "NA",
                "capacitystatus",
                "Used",
                "marketoption",
                "OnDemand"));
        ObjectNode query = CatalogFile.JSON
                .createObjectNode()
                .put("ServiceCode", "AmazonEC2")
                .put("MaxResults", 100);
        ArrayNode filters = query.putArray("Filters");
        all.forEach((field, value) -> filters.addObject()
                .put("Type", "TERM_MATCH")
                .put("Field", field)
                .put("Value", value));
        String token;
        do {
            JsonNode page = page(query.toString());
            for (JsonNode text : page.path("PriceList")) {
                JsonNode product = CatalogFile.JSON.readTree(text.asString());
                String type = product.at("/product/attributes/instanceType").asString("");
                for (JsonNode price : product.at("/terms/OnDemand").findValues("USD")) {
                    InstanceTypeJson.quoted(price.asString("")).ifPresent(hourly -> prices.putIfAbsent(type, hourly));
                }
            }
            token = page.path("NextToken").asString("");
            query.put("NextToken", token);
        } while (!token.isEmpty());
    }

    /** Any failure is tried again: the service throttles with a 400, and one lost page would lose the whole list. */
    private JsonNode page(String body) throws IOException {
        for (int attempt = 1; ; attempt++) {
            try {
                return post(body);
            } catch (IOException e) {
                if (attempt == ATTEMPTS) throw e;
                LockSupport.parkNanos(PAUSE.computeDelay(attempt + 1).toNanos());
            }
        }
    }

    private JsonNode post(String body) throws IOException {
        String region = aws.region().startsWith("ap-")
                ? "ap-south-1"
                : aws.region().startsWith("eu-") ? "eu-central-1" : "us-east-1";
        SdkHttpRequest request = SdkHttpRequest.builder()
                .method(SdkHttpMethod.POST)
                .uri(aws.endpoint()
                        .orElse(URI.create("https://api.pricing." + region + ".amazonaws.com"))
                        .resolve("/"))
                .putHeader("Content-Type", "application/x-amz-json-1.1")
                .putHeader("X-Amz-Target", "AWSPriceListService.GetProducts")
                .build();
        return CatalogFile.JSON.readTree(
                new SignedCall(aws, "pricing", region, /* patient= */ true).send(request, body));
    }
}
